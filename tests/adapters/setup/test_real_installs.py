"""Each package manager, with a real dependency from its registry."""

import json

import pytest
from attrs import evolve

from nh.adapters.sandbox.network import Network
from nh.adapters.setup.installer import InstallFailed
from support.checkouts import checkouts_of, output_at, output_of
from support.needs import needs, needs_sandbox
from support.repos import commit, git, make_repo

pytestmark = [pytest.mark.toolchains, needs_sandbox]

PYPROJECT = """
[project]
name = "answer"
version = "1"
description = "The answer"
requires-python = ">=3.9"
dependencies = ["six"]
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
"""
PYTHON = {
    "src/answer/__init__.py": "import six\nVALUE = 41\n",
    "tests/test_answer.py": "import answer\ndef test_it():\n    assert answer.VALUE == 42\n",
}
POETRY = """
[tool.poetry]
package-mode = false
[tool.poetry.dependencies]
python = "^3.9"
six = "*"
"""
PACKAGE = {"name": "answer", "scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}
NODE = {
    "index.js": "require('is-number'); exports.value = 41;\n",
    "index.test.js": "require('node:test')('it', () => require('assert').equal(require('./index').value, 42));\n",
}
YARN_LOCK = """
__metadata:
  version: 8
  cacheKey: 10c0
"answer@workspace:.":
  version: 0.0.0-use.local
  resolution: "answer@workspace:."
  dependencies:
    is-number: "npm:7.0.0"
  languageName: unknown
  linkType: soft
"is-number@npm:7.0.0":
  version: 7.0.0
  resolution: "is-number@npm:7.0.0"
  languageName: node
  linkType: hard
"""
YARN_BERRY = {"yarn.lock": YARN_LOCK, ".yarnrc.yml": "enableImmutableInstalls: false\n"}
GO = {
    "go.mod": "module answer\n\ngo 1.21\n\nrequire github.com/google/uuid v1.6.0\n",
    "go.sum": "github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=\n"
    "github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=\n",
    "answer.go": 'package answer\nimport _ "github.com/google/uuid"\nconst Value = 41\n',
    "answer_test.go": 'package answer\nimport "testing"\nfunc TestIt(t *testing.T) { if Value != 42 { t.Fail() } }\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "answer"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
    "src/lib.rs": "pub const VALUE: u8 = 41;\n",
    "tests/it.rs": '#[test]\nfn it() { assert_eq!(itoa::Buffer::new().format(answer::VALUE), "42"); }\n',
}
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
</dependencies></project>"""
JAVA = {
    "src/main/java/Answer.java": "class Answer { static int value() { return 41; } }\n",
    "src/test/java/AnswerTest.java": "public class AnswerTest {\n"
    "  @org.junit.Test public void it() { org.junit.Assert.assertEquals(42, Answer.value()); } }\n",
}


def node(manager=None):
    return {**NODE, "package.json": json.dumps({**PACKAGE, "packageManager": manager} if manager else PACKAGE)}


def project(name, files, test, *programs):
    return pytest.param(files, test, id=name, marks=needs(*programs))


def fixed(files):
    return {path: text.replace(" 41", " 42") for path, text in files.items()}


@pytest.mark.parametrize(
    ("files", "test"),
    [
        project("pip", {**PYTHON, "pyproject.toml": PYPROJECT}, "pytest", "python3"),
        project("requirements", {**PYTHON, "requirements.txt": "six\n"}, "pytest", "python3"),
        project(
            "uv",
            {**PYTHON, "pyproject.toml": PYPROJECT, "uv.lock": 'version = 1\nrequires-python = ">=3.9"\n'},
            "uv run pytest",
            "python3",
        ),
        project("poetry", {**PYTHON, "pyproject.toml": POETRY}, "poetry run pytest", "python3"),
        project("npm", node(), "npm test", "npm"),
        project("pnpm", node("pnpm@9.15.9"), "pnpm test", "npm"),
        project("yarn", node("yarn@1.22.22"), "yarn test", "npm"),
        project("yarn-berry", {**node("yarn@4.9.2"), **YARN_BERRY}, "yarn test", "npm"),
        project("go", GO, "go test ./...", "go"),
        project("cargo", RUST, "cargo test", "cargo"),
        project("maven", {**JAVA, "pom.xml": POM}, "mvn test", "mvn"),
    ],
)
async def test_the_bases_set_up_tests_another_commits_code_with_no_network(tmp_path, files, test):
    repo = make_repo(tmp_path / "repo", files)
    checkouts = checkouts_of(repo)
    head = commit(repo, fixed(files))
    # Checked out before set-up, so that whatever set-up builds is newer than the sources.
    await checkouts.check_out(head, tmp_path / "coder")
    coder = await checkouts.equip(head, tmp_path / "coder")
    await output_of(coder, test)

    for version, passes in ((head, True), (checkouts.base, False)):
        async with checkouts.clean(version) as shell:
            finished = await evolve(shell, network=Network()).run(test, timeout_s=200)
        assert finished.ok == passes, finished.stdout.text
    assert not (checkouts.scratch / "setups").exists()
    assert git(repo, "status", "--porcelain") == ""


@needs("npm")
async def test_a_change_can_add_a_dependency_from_the_registry_that_the_base_used(tmp_path):
    repo = make_repo(tmp_path / "repo", node())
    checkouts = checkouts_of(repo)
    head = commit(repo, {"package.json": json.dumps({**PACKAGE, "dependencies": {"isarray": "2.0.5"}})})

    assert await output_at(checkouts, head, "ls node_modules") == "isarray"
    assert await output_at(checkouts, checkouts.base, "ls node_modules") == "is-number"
    assert checkouts.installed_paths() == ("node_modules", "package-lock.json")


@needs("npm")
async def test_tests_that_fetched_on_the_base_can_fetch_in_the_gates(tmp_path):
    fetch = "npm view --prefer-online is-number@7.0.0 version"
    checkouts = checkouts_of(make_repo(tmp_path / "repo", {**node(), ".no_human.yml": f"test_cmd: {fetch}"}))
    assert await output_at(checkouts, checkouts.base, f"rm -rf ~/.npm; {fetch}") == "7.0.0"


@needs("npm")
async def test_a_registry_that_the_base_never_used_is_refused_by_name(tmp_path):
    repo = make_repo(tmp_path / "repo", NODE)
    checkouts = checkouts_of(repo)

    with pytest.raises(
        InstallFailed, match=r"the sandbox refused (\S+):443; to allow it, add \1 to sandbox.allow_hosts"
    ):
        await output_at(checkouts, commit(repo, node()), "true")


@needs("python3")
@pytest.mark.parametrize("enabled", [True, False])
async def test_an_installed_copy_of_the_project_is_never_the_bases(tmp_path, enabled):
    files = {**PYTHON, "pyproject.toml": PYPROJECT, ".no_human.yml": "install_cmd: pip install ."}
    repo = make_repo(tmp_path / "repo", files)
    checkouts = checkouts_of(repo, enabled=enabled)
    head = commit(repo, fixed(files))

    assert await output_at(checkouts, head, "python -I -c 'import answer; print(answer.VALUE)'") == "42"
