"""nh as a user installs it, away from this checkout, on a bug in a real project."""

import contextlib
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support.messages_server import approval, call
from support.needs import needs_sandbox
from support.repos import commit, git
from support.world import World, fingerprint

pytestmark = [pytest.mark.toolchains, needs_sandbox, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
FIX = [
    call("edit", path="inflection/__init__.py", old="return string[0].lower()", new="return string[:1].lower()"),
    call(
        "write",
        path="test_empty.py",
        content='import inflection\n\n\ndef test_nothing():\n    assert inflection.camelize("", False) == ""\n',
    ),
    call("bash", command="python -m pytest -q test_empty.py"),
]


def python(*arguments):
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True)


def install(folder, how):
    source = folder / "source"
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    if how == "wheel":
        python("build", "--outdir", folder / "dist", source)
        [requirement] = folder.glob("dist/*.whl")
    else:
        git(source, "init", "--quiet")
        commit(source, {})
        requirement = f"git+file://{source}"
    python("venv", "--without-pip", folder / "venv")
    python("pip", "--python", folder / "venv/bin/python", "install", "--quiet", requirement)
    shutil.rmtree(source)
    return folder / "venv/bin/nh"


def files_of_sdist(folder, requirement):
    python(
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--no-binary",
        requirement.partition("=")[0],
        "-d",
        folder,
        requirement,
    )
    with tarfile.open(next(folder.glob("*.tar.gz"))) as sdist:
        members = [member for member in sdist if member.isfile() and ".egg-info" not in member.name]
        return {member.name.partition("/")[2]: sdist.extractfile(member).read() for member in members}


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_a_bug_in_a_real_project_becomes_one_pull_request(tmp_path, how):
    files = files_of_sdist(tmp_path / "sdist", "inflection==0.5.1")
    with contextlib.closing(World(tmp_path, files, install(tmp_path, how))) as world:
        world.add_github()
        world.model.script(
            coder=[FIX, call("finish", summary="An empty string stays empty.")],
            reviewer=[lambda request: approval(request, file="inflection/__init__.py", line=166)],
        )
        before, base = fingerprint(world.repo), git(world.origin, "rev-parse", "main")

        task = world.json("task", "add", 'Fix camelize("", False): it raises IndexError')

        assert (task["status"], len(world.github.pulls), world.model.violations) == ("awaiting_approval", 1, [])
        assert all(f"**{gate}** passed" in task["pr_body"] for gate in ("safety", "tamper", "tests", "repro", "review"))
        assert "IndexError" in task["pr_body"]
        assert (fingerprint(world.repo), git(world.origin, "rev-parse", "main")) == (before, base)
        assert "2 attempts" in world.nh("demo").stdout
