"""The coder's working folder. Its files can be lost at any time, because every turn is saved to a ref."""

import shutil
from pathlib import Path

from attrs import evolve, frozen

from ..domain.failures import Cause, Trouble
from .checkouts import Checkouts
from .config.settings import GitSettings
from .files import remove_tree
from .git.program import NO_USER_CONFIG, Git, settings_env
from .git.signing import Signer
from .sandbox.shell import Shell

CHECKPOINT = "refs/nh/checkpoint"

JUNK = (
    *("__pycache__/", "*.py[co]", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/"),
    *(".tox/", ".nox/", ".venv", ".coverage", "node_modules", ".gradle/", "*.orig", "*.rej", "*.bak", "*.swp", "*~"),
    *(
        ".DS_Store",
        "nohup.out",
        "/target/",
        "/build/classes/",
        "/build/reports/",
        "/build/test-results/",
        "/build/tmp/",
    ),
)
"""Left out of commits unless the base already tracks it."""

_SNAPSHOT = """
set -euo pipefail
# Git would record a nested repository as a link to nowhere, and its files would be lost.
git ls-files -z --others --exclude-standard | while IFS= read -rd '' path; do
    if [[ $path == */ ]]; then rm -rf -- "$path.git"; fi
done
# A test of permissions can leave a file that cannot be read.
git add --all || { chmod -R u+rX . ; git add --all; }
# Attributes newer than a file would rewrite its line endings, though nobody has touched it.
git diff-index -z --cached --diff-filter=M "$BASE" | while read -rd '' _ mode old _ && IFS= read -rd '' path; do
    if [[ $mode == 100* && $(git hash-object --no-filters -- "$path") == "$old" ]]; then
        git update-index --cacheinfo "$mode,$old,$path"
    fi
done
git write-tree
"""


def commit_ref(commit: str) -> str:
    return f"refs/nh/commits/{commit}"


@frozen
class Checkpoint:
    commit: str
    """The base, while nothing has changed."""
    tree: str


@frozen(kw_only=True)
class Workspace:
    checkouts: Checkouts
    folder: Path
    identity: GitSettings

    @property
    def git(self) -> Git:
        """Ours. The model's commands can read its objects and nothing more."""
        return self.checkouts.history.git

    @property
    def exists(self) -> bool:
        """False for a folder that was emptied from outside, which must not be saved as if the coder had done it."""
        tree = self.folder / "tree"
        return self._index.exists() and (tree / ".git/HEAD").exists() and any(tree.glob("[!.]*"))

    def give_up(self) -> None:
        """Call this before removing the folder, so that one which is half removed is rebuilt rather than used."""
        self._index.unlink(missing_ok=True)

    async def open(self) -> Shell:
        """The folder as it was left, or else rebuilt from the last checkpoint."""
        if self.exists:
            return await self.checkouts.shell(self.folder)
        await remove_tree(self.folder)
        commit = await self.git.answer("rev-parse", "--verify", "--quiet", CHECKPOINT) or self.checkouts.base
        await self.checkouts.check_out(commit, self.folder)
        tree = self.folder / "tree"
        # No code has run here yet, so this index can be trusted, and it saves hashing every file again.
        staged = Path(shutil.copy2(tree / ".git/index", self.folder))
        if commit != self.checkouts.base:
            await Git(tree).run("reset", "--quiet", self.checkouts.base)
        shell = await self.checkouts.equip(commit, self.folder)
        self._index.parent.mkdir()
        staged.replace(self._index)
        return shell

    async def checkpoint(self) -> Checkpoint:
        tree = await self._in_sandbox(_SNAPSHOT)
        saved = await self.git.answer("log", "-1", "--format=%H %T", CHECKPOINT, "--")
        commit, saved_tree = saved.split() if saved else (self.checkouts.base, await self.tree_of(self.checkouts.base))
        if tree != saved_tree:
            commit = await self._commit(tree, self.checkouts.base, "Checkpoint")
            await self.git.run("update-ref", CHECKPOINT, commit)
        return Checkpoint(commit, tree)

    async def apply(self, patch: bytes) -> Checkpoint:
        """`patch` is against the last checkpoint."""
        await self._in_sandbox("git apply --whitespace=nowarn", stdin=patch)
        return await self.checkpoint()

    async def commit(self, parent: str, message: str, signer: Signer | None = None) -> str:
        """The last checkpoint as one fresh commit, so no earlier mistake is in its history; `parent` if they match."""
        saved = await self.git.answer("rev-parse", "--verify", "--quiet", f"{CHECKPOINT}^{{tree}}")
        if saved is None or saved == await self.tree_of(parent):
            return parent
        commit = await self._commit(saved, parent, message, signer)
        await self.git.run("update-ref", commit_ref(commit), commit)
        return commit

    async def tree_of(self, commit: str) -> str:
        return await self.git.line("rev-parse", f"{commit}^{{tree}}")

    @property
    def _index(self) -> Path:
        return self.folder / "private" / "index"

    async def _in_sandbox(self, script: str, stdin: bytes = b"") -> str:
        """Reading files that the model wrote is done in the sandbox, where our config and refs are read-only."""
        shell = await self.checkouts.shell(self.folder)
        ours, private = self.git.folder, self._index.parent
        installed = (f"/{path}" for path in self.checkouts.installed_paths())
        (private / "exclude").write_text("\n".join((*JUNK, *installed)))
        # One task runs one command at a time, so a lock here was left by one that was killed.
        (private / "index.lock").unlink(missing_ok=True)
        env = {
            **NO_USER_CONFIG,
            **settings_env([("core.excludesFile", str(private / "exclude")), ("core.attributesFile", "/dev/null")]),
            "BASE": self.checkouts.base,
            "GIT_DIR": str(ours),
            "GIT_WORK_TREE": str(shell.inside(shell.tree)),
            "GIT_INDEX_FILE": str(self._index),
            "PATH": self.git.env["PATH"],
        }
        borrowed = tuple(path for path in shell.reads if path != ours / "objects")
        confined = evolve(shell, reads=(*borrowed, ours, ours / "objects/info"), writes=(ours / "objects", private))
        finished = await confined.run(script, stdin=stdin, timeout_s=900, env=env, merge_stderr=False)
        if not finished.ok:
            raise Trouble(f"the work could not be saved: {finished.stderr.text.strip()[-1000:]}", Cause.UNKNOWN)
        return finished.stdout.text.strip()

    async def _commit(self, tree: str, parent: str, message: str, signer: Signer | None = None) -> str:
        name, email = self.identity.agent_identity_name, self.identity.agent_identity_email
        env = {
            f"GIT_{who}_{what}": value
            for who in ("AUTHOR", "COMMITTER")
            for what, value in (("NAME", name), ("EMAIL", email))
        }
        text = message.replace("\0", "").encode()
        if signer:
            return await signer.commit(self.git, tree, "-p", parent, stdin=text, env=env)
        return await self.git.line("commit-tree", tree, "-p", parent, stdin=text, env=env)
