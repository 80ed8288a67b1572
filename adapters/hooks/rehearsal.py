"""Takes a clean checkout through what `git commit` does before it commits."""

from collections.abc import Sequence

import trio
from attrs import evolve, frozen

from ...domain.failures import Trouble
from ..config.settings import GitSettings
from ..git.program import MAX_OUTPUT_BYTES
from ..process import Finished
from ..sandbox.shell import Shell
from .installed import Hooks

_MESSAGE = ".git/COMMIT_EDITMSG"
_STAGE = f"""
git config user.name "$NAME"
git config user.email "$EMAIL"
git checkout --quiet -B "$BRANCH"
git reset --quiet --soft "$PARENT"
cat > {_MESSAGE}
for path in "$@"; do
    git rm -r --quiet --force --ignore-unmatch -- "$path"
    if git cat-file -e "$BASE:$path" 2>/dev/null; then git checkout --quiet "$BASE" -- "$path"; fi
done
cp -RPf "$FILES/." .
"""
_RESTAGE = """
# A hook that was killed may have left a lock.
rm -f .git/index.lock
# What a hook rewrites outside the change stays out of it, as with `git commit`, unless the hook staged that itself.
git diff --cached --name-only -z --no-renames --diff-filter=d | git update-index -z --remove --stdin
git write-tree
"""
_DIFF = 'git diff-tree -p --binary "$@"'
_ARGUMENTS = {"prepare-commit-msg": (_MESSAGE, "message"), "commit-msg": (_MESSAGE,)}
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
    settings: GitSettings

    async def stage(self, *, branch: str, parent: str, base: str, message: str) -> None:
        """Leave the checkout's commit staged on top of `parent`, with the user's hooks in place."""
        files = self.shell.folder / "hooks"
        await trio.to_thread.run_sync(self.hooks.write_files, files)
        identity = {"NAME": self.settings.agent_identity_name, "EMAIL": self.settings.agent_identity_email}
        env = {**self.shell.env, **identity, "BRANCH": branch, "PARENT": parent, "BASE": base, "FILES": str(files)}
        shell = evolve(self.shell, reads=(*self.shell.reads, files), env=env)
        await _git(shell, _STAGE, *self.hooks.from_base, stdin=message.encode())

    async def run(self, installed: Sequence[str]) -> Rehearsed:
        """Changes to the `installed` paths are left out."""
        before = tree = await self._tree()
        refusal = None
        for name in self.hooks.names:
            refusal, tree = await self._settle(name, tree)
            if refusal:
                break
        left_out = (f":(exclude,literal){path}" for path in (*self.hooks.from_base, *installed))
        patch = await _git(self.shell, _DIFF, before, tree, "--", *left_out) if tree != before else b""
        message = await _git(self.shell, f"git stripspace < {_MESSAGE}")
        return Rehearsed(refusal=refusal, message=message.decode(errors="replace"), patch=patch)

    async def _settle(self, name: str, tree: str, rounds: int = _MOST_ROUNDS) -> tuple[Refusal | None, str]:
        """Also gives the tree as the hook leaves it."""
        finished = await self.shell.run(
            [f"./{self.hooks.folder / name}", *_ARGUMENTS.get(name, ())],
            env={"GIT_INDEX_FILE": ".git/index", "GIT_EDITOR": ":"},
            timeout_s=self.settings.hook_timeout.total_seconds(),
            keep_bytes=_OUTPUT_BYTES,
        )
        after = await self._tree()
        if finished.ok:
            return None, after
        if rounds > 1 and not finished.timed_out and after != tree:
            return await self._settle(name, after, rounds - 1)
        return Refusal(hook=name, finished=finished), after

    async def _tree(self) -> str:
        return (await _git(self.shell, _RESTAGE)).decode().strip()


async def _git(shell: Shell, script: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """Hooks can rewrite this checkout's git config, so git runs in the sandbox too."""
    finished = await evolve(shell, online=False).run(
        ["bash", "-ec", script, "bash", *arguments],
        stdin=stdin,
        timeout_s=_GIT_TIMEOUT_S,
        keep_bytes=MAX_OUTPUT_BYTES,
        merge_stderr=False,
    )
    if not finished.ok:
        said = finished.stderr.text.strip()[-1000:]
        raise Trouble(f"git failed around the commit hooks ({said}); repair them, or set git.run_hooks: false")
    return finished.stdout.data
