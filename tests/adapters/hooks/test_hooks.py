"""Commit hooks, run on a coder's real working folder."""

import json
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest

from nh.adapters.config.settings import GitSettings
from nh.adapters.git.source import Source
from nh.adapters.hooks.check import CommitHooks, Complaint
from nh.adapters.workspace import Workspace
from nh.domain.failures import Cause, Trouble
from support.checkouts import checkouts_of
from support.needs import needs, needs_sandbox
from support.repos import GIT_ENV, commit, git, make_repo, write, write_program

pytestmark = needs_sandbox

FORBIDS = "! git diff --cached | grep FORBIDDEN"
SHOUTS = 'for f in $(git diff --cached --name-only); do tr a-z A-Z < "$f" > "$TMPDIR/x"; cp "$TMPDIR/x" "$f"; done'


class Coder:
    def __init__(self, repo, **settings):
        self.repo, self.settings, self.base = repo, GitSettings(**settings), git(repo, "rev-parse", "HEAD")
        # The task's own git folder, as far as these tests go.
        self.ours = repo.parent / "ours"
        git(repo.parent, "clone", "--quiet", "--bare", repo, self.ours)
        self.workspace = Workspace(
            checkouts=checkouts_of(self.ours), folder=repo.parent / "coder", identity=self.settings
        )
        self.hooks = None

    async def find_hooks(self):
        return await CommitHooks.find(await Source.open(self.repo), self.workspace, "no-human/1", self.settings)

    async def finish(self, files, message="Fix it\n"):
        self.hooks = self.hooks or await self.find_hooks()
        write((await self.workspace.open()).tree, files)
        return await self.hooks.check(self.base, message)

    async def committed(self, path):
        return git(self.ours, "show", f"{await self.workspace.commit(self.base, 'm')}:{path}")


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"a.txt": "one\n"})


def install(repo, script, name="pre-commit"):
    write_program(repo / ".git/hooks" / name, script)


async def test_only_hooks_that_a_commit_would_run_count(repo):
    for name in ("pre-push", "post-commit", "post-checkout", "post-merge", "pre-commit.sample"):
        install(repo, f"git lfs {name}", name)
    write(repo, {".git/hooks/commit-msg": "not executable"})
    assert await Coder(repo).find_hooks() is None


@pytest.mark.parametrize(("settings", "hooks_path"), [({"run_hooks": False}, ".git/hooks"), ({}, "/dev/null")])
async def test_hooks_can_be_turned_off(repo, settings, hooks_path):
    install(repo, "exit 1")
    git(repo, "config", "core.hooksPath", hooks_path)
    assert await Coder(repo, **settings).find_hooks() is None


async def test_a_complaint_goes_to_the_coder_until_it_is_put_right(repo):
    write(repo, {".git/hooks/lib/words.sh": FORBIDS})
    as_delivered = '[ "$(git branch --show-current) $(git config user.email)" = "no-human/1 a@b.test" ]'
    install(repo, f'{as_delivered} && . "$(dirname "$0")/lib/words.sh"')
    coder = Coder(repo, agent_identity_email="a@b.test")
    assert "+FORBIDDEN" in (await coder.finish({"b.txt": "FORBIDDEN\n"})).text
    assert await coder.finish({"b.txt": "fine\n"}) == "Fix it\n"


@pytest.mark.parametrize("ending", ["true", "git add --all", "git diff --quiet"])
async def test_what_a_hook_rewrites_is_committed_whether_it_stages_that_or_fails_for_it(repo, ending):
    install(repo, f"{SHOUTS}; {ending}")
    coder = Coder(repo)
    assert await coder.finish({"new.txt": b"caf\xe9\r\n"}) == "Fix it\n"
    assert (coder.workspace.folder / "tree/new.txt").read_bytes() == b"CAF\xe9\r\n"
    assert (await coder.committed("new.txt"))[:3] == "CAF"


async def test_message_hooks_can_refuse_and_edit_the_message(repo):
    install(
        repo, 'grep -q ^fix: "$1" || { echo start with a type; exit 1; }; echo "Change-Id: 1" >> "$1"', "commit-msg"
    )
    coder = Coder(repo)
    assert "`commit_message`" in (await coder.finish({"a.txt": "two\n"})).text
    assert await coder.finish({}, "fix: it\n") == "fix: it\nChange-Id: 1\n"


@pytest.mark.parametrize("how", ["hooks path", "link"])
async def test_a_tracked_hook_runs_as_the_base_has_it(repo, how):
    write_program(repo / "tools/pre-commit", FORBIDS)
    commit(repo, {})
    if how == "link":
        (repo / ".git/hooks/pre-commit").symlink_to("../../tools/pre-commit")
    else:
        git(repo, "config", "core.hooksPath", "tools")
    coder = Coder(repo)
    answer = await coder.finish({"tools/pre-commit": "exit 0", "a.txt": "FORBIDDEN\n"})
    assert isinstance(answer, Complaint)
    assert await coder.finish({"a.txt": "two\n"}) == "Fix it\n"
    assert await coder.committed("tools/pre-commit") == "exit 0"


async def test_what_a_hook_does_to_git_is_thrown_away(repo):
    install(repo, "git config nh.mark 1; git tag mark; touch .git/hooks/mark stray")
    coder = Coder(repo)
    assert await coder.finish({"a.txt": "two\n"}) == "Fix it\n"
    assert [*repo.parent.rglob("mark"), *repo.parent.rglob("stray")] == []
    assert all("mark" not in (folder / "config").read_text() for folder in (coder.ours, repo / ".git"))


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ('. "$(dirname "$0")/_/husky.sh"', "husky.sh"),
        ("git diff --cached --quiet || no-such-linter", "no-such-linter"),
        ("sleep 300", r"ran past git.hook_timeout \(1s\)"),
    ],
)
async def test_a_hook_that_is_broken_in_itself_is_a_set_up_fault_and_the_work_is_kept(repo, script, said):
    install(repo, script)
    coder = Coder(repo, hook_timeout=timedelta(seconds=1))
    with pytest.raises(Trouble, match=rf"(?s)broken in itself.*git.run_hooks: false.*{said}") as raised:
        await coder.finish({"a.txt": "two\n"})
    assert raised.value.cause is Cause.ACCESS
    assert await coder.committed("a.txt") == "two"


async def test_a_hook_that_lacks_its_tool_only_when_files_are_staged_is_put_to_the_coder_once(repo):
    install(repo, "git diff --cached --quiet || { echo 'scanner not found; install it'; exit 1; }")
    coder = Coder(repo)
    assert "If it lacks a program" in (await coder.finish({"a.txt": "two\n"})).text
    with pytest.raises(Trouble, match="scanner not found"):
        await coder.finish({})


async def test_a_hooks_unstaged_edit_to_another_file_is_not_committed(repo):
    install(repo, "echo meddled > a.txt")
    coder = Coder(repo)
    await coder.finish({"new.txt": "new\n"})
    assert await coder.committed("a.txt") == "one"


async def test_a_hook_that_refuses_everything_is_put_to_the_coder_once(repo):
    install(repo, "echo no; exit 1")
    coder = Coder(repo)
    assert "says the same without your change" in (await coder.finish({"a.txt": "two\n"})).text
    with pytest.raises(Trouble, match="broken in itself"):
        await coder.finish({})


async def test_removing_a_script_that_a_hook_calls_is_the_coders_fault(repo):
    write_program(repo / "lint", "true")
    commit(repo, {})
    install(repo, "./lint")
    assert "exited with 127" in (await Coder(repo).finish({"lint": None})).text


@pytest.mark.toolchains
@needs("npm")
async def test_husky_with_lint_staged(repo):
    tools = {"husky": "9", "lint-staged": "15", "prettier": "3"}
    package = json.dumps(
        {"scripts": {"prepare": "husky"}, "devDependencies": tools, "lint-staged": {"*.js": "prettier -w"}}
    )
    script = f"{FORBIDS} || exit 1\nlint-staged\n"
    commit(repo, {"package.json": package, ".husky/pre-commit": script, ".gitignore": "node_modules\n"})
    subprocess.run(["npm", "install", "--no-package-lock"], cwd=repo, check=True, capture_output=True)
    coder = Coder(repo)
    assert "FORBIDDEN" in (await coder.finish({"a.js": "FORBIDDEN", ".husky/pre-commit": None})).text
    assert await coder.finish({"a.js": "let  a=1"}) == "Fix it\n"
    assert await coder.committed("a.js") == "let a = 1;"
    assert coder.hooks.hooks.names == ("pre-commit",)


@pytest.mark.toolchains
async def test_the_pre_commit_framework_works_from_what_set_up_fetched(repo, tmp_path):
    theirs = tmp_path / "theirs"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-compile", "--target", theirs, "pre-commit"], check=True
    )
    fixer = "entry: end-of-file-fixer, language: python, additional_dependencies: [pre-commit-hooks]"
    hooks = f"[{{id: a, name: a, {fixer}}}, {{id: b, name: b, entry: FORBIDDEN, language: pygrep}}]"
    commit(repo, {".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: {hooks}}}]"})
    env = {**GIT_ENV, "HOME": str(theirs), "PYTHONPATH": str(theirs)}
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=repo, env=env, check=True)
    shutil.rmtree(theirs)
    coder = Coder(repo)
    await (await coder.find_hooks()).prepare()
    assert "a.txt:1:FORBIDDEN" in (await coder.finish({"a.txt": "FORBIDDEN", ".pre-commit-config.yaml": "{}"})).text
    assert await coder.finish({"a.txt": "two"}) == "Fix it\n"
    assert (coder.workspace.folder / "tree/a.txt").read_text() == "two\n"
