"""Which install commands a repository's declarations lead to."""

import os

import pytest

from nh.adapters.sandbox.toolchains import Toolchains
from nh.adapters.setup.plan import make_plan
from support.checkouts import checkouts_of
from support.repos import STATS, commit, make_repo

PIP = "python -m pip install"
PACKAGE = '[build-system]\n[project]\ndependencies = ["six"]\n'
GROUPS = '[dependency-groups]\ndev = ["a", {include-group = "b"}]\nb = ["c", {include-group = "dev"}]'
NPM = '{"scripts": {"test": "jest"}, "dependencies": {"jest": "29"}}'


async def plan_for(checkouts, version=None):
    facts = {"base": checkouts.base, "config": checkouts.config, "sandbox": checkouts.sandbox}
    return await make_plan(checkouts.history, version or checkouts.base, **facts)


@pytest.mark.parametrize(
    "files",
    [
        STATS,
        {**STATS, "requirements-dev.txt": "# for the tests\npytest>=8\n"},
        {**STATS, "setup.py": "setup(name='stats', python_requires='>=3.9')"},
        {"pyproject.toml": "not toml", "package.json": "[]"},
        {"package.json": '{"scripts": {"test": "node --test"}, "dependencies": {}}'},
        {**STATS, "docs/requirements.txt": "sphinx", "examples/package.json": NPM},
    ],
)
async def test_there_is_nothing_to_install(tmp_path, files):
    assert (await plan_for(checkouts_of(make_repo(tmp_path / "repo", files)))).steps == ()


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": PACKAGE}, f"{PIP} -e ."),
        ({"pyproject.toml": '[project]\ndependencies = ["six>1"]'}, f"{PIP} 'six>1'"),
        ({"pyproject.toml": f"{PACKAGE}optional-dependencies = {{test = [], dev = []}}"}, f"{PIP} -e '.[test]'"),
        ({"pyproject.toml": GROUPS}, f"{PIP} a c"),
        ({"tox.ini": "[testenv]\ndeps =\n  a>1 # why\n  py38: b\n[testenv:docs]\ndeps = c"}, f"{PIP} 'a>1'"),
        ({"setup.py": "setup(extras_require={'tests': ['a'], 'docs': []})"}, f"{PIP} -e '.[tests]'"),
        (
            dict.fromkeys(("requirements.txt", "requirements/test.txt", "requirements-docs.txt"), "a"),
            f"{PIP} -r requirements.txt -r requirements/test.txt",
        ),
        ({"pyproject.toml": '[tool.uv]\ndev-dependencies = ["six"]'}, f"{PIP} six"),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["six"]'}, f"{PIP} six"),
        ({"pyproject.toml": '[tool.setuptools.package-dir]\nmine = "lib"'}, f"{PIP} -e ."),
        ({"tox.ini": "[testenv]\ndeps = -r ci/deps.txt", "ci/deps.txt": "a"}, f"{PIP} -r ci/deps.txt"),
        ({"tox.ini": "[testenv]\ndeps =\n  -r{toxinidir}/d.txt\n  b", "d.txt": "a"}, f"{PIP} b -r d.txt"),
        ({"Pipfile": '[packages]\na = "*"\n[dev-packages]\nb = {version = ">1", extras = ["c"]}'}, f"{PIP} 'b[c]>1' a"),
        ({"Pipfile": '[packages]\na = "*"', "Pipfile.lock": '{"default": {"a": {"version": "==1"}}}'}, f"{PIP} a==1"),
        ({"pyproject.toml": PACKAGE, "uv.lock": ""}, "uv sync --inexact"),
        ({"pyproject.toml": '[tool.poetry.group.test.dependencies]\na = "1"', "poetry.lock": ""}, "--with=test"),
        ({"package.json": NPM}, "npm install"),
        ({"package.json": NPM, "package-lock.json": ""}, "npm ci"),
        ({"package.json": NPM, "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8"),
        ({"package.json": NPM, "yarn.lock": ""}, "yarn install --frozen-lockfile"),
        ({"package.json": NPM, "yarn.lock": "__metadata:"}, "@yarnpkg/cli-dist@4"),
        ({"go.mod": "module a"}, "go mod download"),
        ({"Cargo.toml": ""}, "cargo fetch"),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw --batch-mode validate"),
        ({"build.gradle.kts": ""}, "gradle --console=plain help"),
        ({"package.json": NPM, ".no_human.yml": "install_cmd: make deps"}, "make deps"),
    ],
)
async def test_the_install_follows_the_declarations(tmp_path, files, command):
    steps = (await plan_for(checkouts_of(make_repo(tmp_path / "repo", files)))).steps
    assert any(step.command.endswith(command) for step in steps), steps


@pytest.mark.parametrize(("top", "folder"), [("{}", "web"), ('{"workspaces": ["web"]}', ".")])
async def test_a_project_in_a_folder_is_installed_there_unless_a_workspace_covers_it(tmp_path, top, folder):
    repo = make_repo(tmp_path / "repo", {"package.json": top, "web/package.json": NPM})
    assert [(step.command, step.cwd) for step in (await plan_for(checkouts_of(repo))).steps] == [
        ("npm install", folder)
    ]


async def test_pytest_is_installed_for_a_caller_who_has_none(tmp_path):
    (tmp_path / "empty").mkdir()
    toolchains = Toolchains({"PATH": os.fspath(tmp_path / "empty")}, ())
    plan = await plan_for(checkouts_of(make_repo(tmp_path / "repo", STATS), toolchains=toolchains))
    assert "pip install pytest" in plan.steps[-1].command


@pytest.mark.parametrize(
    ("changed", "is_same"), [("index.js", True), ("web/yarn.lock", False), (".npmrc", False), ("deps.sh", False)]
)
async def test_the_key_follows_the_manifests_and_the_install_script(tmp_path, changed, is_same):
    repo = make_repo(tmp_path / "repo", {"package.json": NPM, ".no_human.yml": "install_cmd: sh deps.sh"})
    checkouts = checkouts_of(repo)
    head = commit(repo, {changed: "changed"})
    assert ((await plan_for(checkouts)).key == (await plan_for(checkouts, head)).key) == is_same


async def test_requirements_with_hashes_get_a_call_of_their_own(tmp_path):
    files = {"setup.py": "", "requirements.txt": "-r pins.txt", "pins.txt": "six==1 --hash=sha256:aa"}
    steps = (await plan_for(checkouts_of(make_repo(tmp_path / "repo", files)))).steps
    assert [step.command for step in steps[1:3]] == [f"{PIP} -r requirements.txt", f"{PIP} -e ."]


async def test_the_key_follows_a_requirements_file_of_any_name(tmp_path):
    repo = make_repo(tmp_path / "repo", {"tox.ini": "[testenv]\ndeps = -r ci/deps.txt", "ci/deps.txt": "a"})
    checkouts = checkouts_of(repo)
    assert (await plan_for(checkouts)).key != (await plan_for(checkouts, commit(repo, {"ci/deps.txt": "b"}))).key
