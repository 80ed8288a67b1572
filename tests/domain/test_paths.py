import pytest

from nh.adapters.config.settings import Safety
from nh.domain.paths import is_ci_definition, is_forbidden


@pytest.mark.parametrize("path", [".env", "app/.env", "secrets/db", "app/secrets/a/b", "tls/server.key", "CA.PEM"])
def test_the_default_patterns_hold_at_any_depth_and_in_any_case(path):
    assert is_forbidden(path, Safety().forbidden_paths)


@pytest.mark.parametrize("path", [".env.example", "secrets.py", "docs/secrets", "my-secrets/a", "monkey", "a.pem.md"])
def test_a_similar_name_is_not_forbidden(path):
    assert not is_forbidden(path, Safety().forbidden_paths)


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("/Makefile", "Makefile", "docs/Makefile"),
        ("./deploy", "deploy/prod/a.yml", "src/deploy/a.yml"),
        ("db/migrations/", "db/migrations/1.sql", "old/db/migrations/1.sql"),
        ("infra/*", "infra/a/b.tf", "infrastructure/b.tf"),
        ("**/generated/*.ts", "generated/a.ts", "generated/a.js"),
        ("app/**/auth.py", "app/auth.py", "lib/auth.py"),
        ("app/[id]/", "app/[id]/page.tsx", "app/new/page.tsx"),
    ],
)
def test_a_pattern_with_a_slash_starts_at_the_top(pattern, inside, outside):
    assert is_forbidden(inside, [pattern])
    assert not is_forbidden(outside, [pattern])


def test_an_empty_pattern_forbids_nothing():
    assert not is_forbidden("a/b", ["", "/"])


@pytest.mark.parametrize(
    "path",
    [".github/workflows/a.yml", ".github/actions/a/run.js", ".gitlab-ci.yml", "ci/Jenkinsfile", ".circleci/c.yml"],
)
def test_ci_definitions_are_known(path):
    assert is_ci_definition(path)


@pytest.mark.parametrize("path", [".github/CODEOWNERS", "docs/ci.md", "tests/data/.github/workflows/a.yml"])
def test_what_no_service_runs_is_no_ci_definition(path):
    assert not is_ci_definition(path)
