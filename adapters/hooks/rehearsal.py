"""Takes a clean checkout through what `git commit` does before it commits."""

from collections.abc import Sequence

import trio
from attrs import evolve, frozen

from ...domain.failures import Cause, Trouble
from ..git.program import MAX_OUTPUT_BYTES
from ..process import Finished
from ..sandbox.shell import Shell
from .installed import Hooks

_STAGE = """
git checkout --quiet -B "$1"
git reset --quiet --soft "$2"
cat > .git/COMMIT_EDITMSG
for path in "${@:5}"; do
    git rm -r --quiet --force --ignore-unmatch -- "$path"
    if git cat-file -e "$3:$path" 2>/dev/null; then git checkout --quiet "$3" -- "$path"; fi
done
cp -RPf "$4/." .
"""
_ARGUMENTS = {"prepare-commit-msg": (".git/COMMIT_EDITMSG", "message"), "commit-msg": (".git/COMMIT_EDITMSG",)}
_MOST_ROUNDS = 3
"""A formatter fails the commit that it has just repaired, and one formatter's result may call for another's."""
_OUTPUT_BYTES = 12_000
_GIT_TIMEOUT_S = 900


@frozen(kw_only=True)
class Refusal:
    hook: str
    finished: Finished


@frozen(kw_only=True)
class Rehearsed:
    refusal: Refusal | None
    message: str
    patch: bytes
    """What the hooks changed."""


@frozen(kw_only=True)
class Rehearsal:
    shell: Shell
    hooks: Hooks
    timeout_s: float

    async def run(self, *, branch: str, parent: str, base: str, message: str, installed: Sequence[str]) -> Rehearsed:
        """The checkout's commit is staged on top of `parent`. Changes to `installed` paths are left out."""
        files = self.shell.folder / "hooks"
        await trio.to_thread.run_sync(self.hooks.write_files, files)
        staging = evolve(self, shell=evolve(self.shell, reads=(*self.shell.reads, files)))
        await staging._git(_STAGE, branch, parent, base, str(files), *self.hooks.from_base, stdin=message.encode())
        before, refusal = await self._tree(), None
        for name in self.hooks.names:
            refusal = refusal or await self._settle(name)
        left_out = (f":(exclude,literal){path}" for path in (*self.hooks.from_base, *installed))
        patch = await self._git('git diff-tree -p --binary "$@"', before, await self._tree(), "--", *left_out)
        message = (await self._git("git stripspace < .git/COMMIT_EDITMSG")).decode(errors="replace")
        return Rehearsed(refusal=refusal, message=message, patch=patch)

    async def _settle(self, name: str, rounds: int = _MOST_ROUNDS) -> Refusal | None:
        argv = [f"./{self.hooks.folder / name}", *_ARGUMENTS.get(name, ())]
        env = {"GIT_INDEX_FILE": ".git/index", "GIT_EDITOR": ":"}
        before = await self._tree()
        finished = await self.shell.run(argv, env=env, timeout_s=self.timeout_s, keep_bytes=_OUTPUT_BYTES)
        if finished.ok:
            return None
        if rounds > 1 and not finished.timed_out and await self._tree() != before:
            return await self._settle(name, rounds - 1)
        return Refusal(hook=name, finished=finished)

    async def _tree(self) -> str:
        """With whatever a hook has rewritten staged."""
        return (await self._git("rm -f .git/index.lock; git add --update; git write-tree")).decode().strip()

    async def _git(self, script: str, *arguments: str, stdin: bytes = b"") -> bytes:
        """Hooks can rewrite this checkout's git config, so git runs in the sandbox too."""
        finished = await self.shell.run(
            ["bash", "-ec", script, "bash", *arguments],
            stdin=stdin,
            timeout_s=_GIT_TIMEOUT_S,
            keep_bytes=MAX_OUTPUT_BYTES,
            merge_stderr=False,
        )
        if not finished.ok:
            said = finished.stderr.text.strip()[-1000:]
            raise Trouble(f"git failed around the commit hooks ({said}); see git.run_hooks", Cause.UNKNOWN)
        return finished.stdout.data
