import json

import pytest
import trio

from nh.adapters.config.repo import RepoConfig, ScopedTests
from nh.adapters.git.history import History
from nh.adapters.git.program import Git
from nh.adapters.runners import commands
from nh.adapters.runners.known import RUNNERS
from nh.adapters.runners.scripts import find_program, rewrite_calls
from support.repos import commit, git, make_repo

UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
PYTEST = "python3 -m pytest"


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


def found(tmp_path, files, config=None, changed=()):
    repo = make_repo(tmp_path / "repo", files)
    base = git(repo, "rev-parse", "HEAD")
    commit(repo, {"go.mod": "module later\n", **package(test="true")})
    return trio.run(
        trio.to_thread.run_sync, commands.test_commands, History(Git(repo)), base, config or RepoConfig(), changed
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"app.py": "", "pyproject.toml": "# no pytest here\n"}, []),
        ({"tests/test_a.py": "def test_a(): pass\n"}, [PYTEST]),
        ({"tests/test_a.py": UNITTEST, "requirements-dev.txt": "pytest>=8\n"}, [PYTEST]),
        ({"tests/test_a.py": UNITTEST, "tests/conftest.py": ""}, [PYTEST]),
        ({"test_a.py": UNITTEST}, ["python3 -m unittest discover"]),
        ({"tests/test_a.py": UNITTEST, "tests/__init__.py": ""}, ["python3 -m unittest discover"]),
        ({"my tests/test_a.py": UNITTEST}, ["python3 -m unittest discover -s 'my tests'"]),
        ({"a/b/__init__.py": "", "a/b/c_test.py": UNITTEST}, ["python3 -m unittest discover -s a -p '*_test.py'"]),
        ({"manage.py": "", "shop/tests.py": "from django.test import TestCase\n"}, ["python3 manage.py test"]),
        (package(test="jest"), ["npm test"]),
        (package(test="jest") | {"pnpm-lock.yaml": ""}, ["pnpm test"]),
        (package(test='echo "Error: no test specified" && exit 1'), []),
        ({"package.json": "[not json"}, []),
        ({"a.test.mjs": "import test from 'node:test';"}, ["node --test"]),
        ({"go.mod": "module a\n", "Makefile": "test:\n\tdocker run x\n"}, ["go test ./..."]),
        ({"go.mod": "module a\n", "testdata/test_a.py": "def test_a(): pass\n"}, ["go test ./..."]),
        ({"go.mod": "module a\n", "tools/test_a.py": "def test_a(): pass\n"}, ["go test ./..."]),
        ({"Cargo.toml": "[workspace]\n"}, ["cargo test --workspace"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw test"]),
        ({"build.gradle.kts": ""}, ["gradle test"]),
        ({"Makefile": "check: all\n\t./run\n"}, ["make check"]),
        ({"pytest.ini": "", **package(test="jest")}, [PYTEST, "npm test"]),
    ],
)
def test_the_command_comes_from_what_the_base_declares(tmp_path, files, expected):
    assert [each.command for each in found(tmp_path, files)] == expected


def test_projects_in_folders_are_found_when_the_top_declares_nothing(tmp_path):
    files = {"api/pyproject.toml": "", "api/test_a.py": "def test_a(): pass\n", "cli/go.mod": "", "docs/go.mod": ""}
    assert [(each.command, each.cwd) for each in found(tmp_path, files)] == [(PYTEST, "api"), ("go test ./...", "cli")]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [("a.py", []), ("lib/a.py", []), ("x/svc/a.go", ["x/svc"]), ("x/svc/v2/a.go", ["x/svc", "x/svc/v2"])],
)
def test_a_nested_project_that_the_top_does_not_reach_runs_when_it_changes(tmp_path, changed, expected):
    files = dict.fromkeys(["pytest.ini", "lib/setup.py", "lib/pytest.ini", "x/svc/go.mod", "x/svc/v2/go.mod"], "")
    assert [each.cwd for each in found(tmp_path, files, changed=[changed])] == [".", *expected]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [((), ["all", "web"]), (["web/a.js"], ["web"]), (["b.py"], ["all"]), (["web/x/a.js", "b.py"], ["all", "web"])],
)
def test_scoped_commands_replace_the_general_one_only_where_they_match(tmp_path, changed, expected):
    config = RepoConfig(test_cmd="all", test_commands=(ScopedTests(glob="web/**/*.js", command="web", cwd="web/"),))
    assert [each.command for each in found(tmp_path, {}, config, changed)] == expected


def calls_in(script):
    calls = []
    rewrite_calls(script, lambda words: calls.append(" ".join(words)))
    return [call for call in calls if not call.startswith("[")]


@pytest.mark.parametrize(
    ("files", "command", "expected"),
    [
        (package(pretest="tsc", test="npm run unit -- --ci", unit="jest"), "npm test", ["tsc", "jest --ci"]),
        (package(test="jest"), "yarn test --ci", ["jest --ci"]),
        (package(test="npm test"), "npm test", ["npm test"]),
        (package(test="jest"), "cd web && npm test", ["cd web", "npm test"]),
        (package(test="jest"), "CI=1 npm test", ["jest"]),
        (package(test="jest $npm_package_name"), "npm test", ["npm test"]),
        ({"Makefile": "test:\n\t@ruff .\n\t# now\n\tpytest\nall:\n\tcc\n"}, "make test", ["ruff .", "pytest"]),
        ({"Makefile": "test: build\n\tpytest\n"}, "make test", ["make test"]),
        ({"Makefile": "test:\n\t$(PYTHON) -m pytest\n"}, "make test", ["make test"]),
    ],
)
def test_an_alias_stands_for_what_it_meant_on_the_base(tmp_path, files, command, expected):
    [only] = found(tmp_path, files, RepoConfig(test_cmd=command))
    assert calls_in(only.script) == expected


@pytest.mark.parametrize(
    ("command", "start"),
    [
        (".venv/bin/pytest -q", 0),
        ("uv run --with pytest pytest", 4),
        ("coverage run -m unittest", 2),
        ("cross-env A=1 nyc mocha", 3),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", 2),
        ("node --import tsx --test", 0),
        ("cargo +nightly test", 0),
        ("./gradlew :app:unitTest", 0),
        ("python -m pip install pytest", None),
        ("tox -e pytest", None),
        ("echo go test", None),
        ("mvn compile", None),
        ("pytest-watch", None),
    ],
)
def test_a_runner_is_recognised_only_where_it_is_run(command, start):
    starts = {find_program(tuple(command.split()), runner.program) for runner in RUNNERS} - {None}
    assert starts == {start} - {None}
