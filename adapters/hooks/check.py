"""Puts the coder's work to the repository's commit hooks, and tells a complaint from a hook that is broken."""

import re

from attrs import evolve, field, frozen

from ...domain.durations import show_duration
from ...domain.failures import Trouble
from ..config.settings import GitSettings
from ..git.source import Source
from ..setup.installer import InstallFailed
from ..workspace import Workspace
from .framework import fetch_framework, with_framework
from .installed import Hooks, find_hooks
from .rehearsal import Refusal, Rehearsal, Rehearsed

_CANNOT_RUN = (126, 127)
_LACKS_SOMETHING = re.compile(
    r"no such (file|device)|not (found|installed)|can(no|')t open|cannot find module", re.IGNORECASE
)


@frozen
class Complaint:
    text: str
    """For the coder."""


@frozen(kw_only=True)
class CommitHooks:
    workspace: Workspace
    hooks: Hooks
    branch: str
    settings: GitSettings
    _refused: set[tuple[str, str]] = field(factory=set[tuple[str, str]], init=False)
    """Each tree and message that the coder has already been told about."""

    @classmethod
    async def find(
        cls, source: Source, workspace: Workspace, branch: str, settings: GitSettings
    ) -> "CommitHooks | None":
        checkouts = workspace.checkouts
        hooks = await find_hooks(source, checkouts.history, checkouts.base) if settings.run_hooks else None
        return hooks and cls(workspace=workspace, hooks=hooks, branch=branch, settings=settings)

    async def prepare(self) -> None:
        if self.hooks.framework_config:
            await fetch_framework(self.workspace.checkouts, self.hooks.framework_config)

    async def check(self, parent: str, message: str) -> str | Complaint:
        """The message to commit with, once the hooks accept. What they rewrite is saved as the coder's own work."""
        work = await self.workspace.checkpoint()
        if work.tree == await self.workspace.tree_of(parent):
            return message
        try:
            rehearsed = await self._rehearse(self.hooks, work.commit, parent, message)
        except InstallFailed as failure:
            return Complaint(f"The commit hooks cannot run, because {failure}")
        if rehearsed.patch:
            work = await self.workspace.apply(rehearsed.patch)
        refusal = rehearsed.refusal
        if refusal is None:
            return rehearsed.message or message
        regardless = await self._fails_regardless(refusal)
        insisted = (work.tree, message) in self._refused
        self._refused.add((work.tree, message))
        lacks_something = refusal.finished.timed_out or bool(_LACKS_SOMETHING.search(refusal.finished.stdout.text))
        # Two of the three signs are asked for, since an honest complaint can show any one.
        signs = regardless + lacks_something + insisted
        if signs > 1 or await self._lacks_a_program(refusal, work.commit):
            raise Trouble(
                f"the repository's {refusal.hook} hook is broken in itself, and the work is kept; "
                f"repair the hook, or set git.run_hooks: false. {self._quote(refusal)}"
            )
        return Complaint(
            self._advice(refusal, rewrote=bool(rehearsed.patch), regardless=regardless, lacks_something=lacks_something)
        )

    async def _rehearse(self, hooks: Hooks, commit: str, parent: str, message: str) -> Rehearsed:
        checkouts, config = self.workspace.checkouts, hooks.framework_config
        async with checkouts.clean(commit) as shell:
            # With the tree on it, a module in the change could take the place of a hook's own.
            shell = evolve(shell, env={**shell.env, "PYTHONPATH": ""}, online=True)
            if config:
                shell = with_framework(shell, await fetch_framework(checkouts, config))
            rehearsal = Rehearsal(shell=shell, hooks=hooks, settings=self.settings)
            await rehearsal.stage(branch=self.branch, parent=parent, base=checkouts.base, message=message)
            return await rehearsal.run(checkouts.installed_paths())

    async def _fails_regardless(self, refusal: Refusal) -> bool:
        """Whether the hook says the same of the base, with nothing staged and the base's own message."""
        base = self.workspace.checkouts.base
        message = (await self.workspace.git.run("log", "-1", "--format=%B", base, "--")).decode(errors="replace")
        control = (await self._rehearse(evolve(self.hooks, names=(refusal.hook,)), base, base, message)).refusal
        return control is not None and _gist(control) == _gist(refusal)

    async def _lacks_a_program(self, refusal: Refusal, commit: str) -> bool:
        """Many hooks call their programs only when files are staged. The change may have removed one itself."""
        if refusal.finished.exit_code not in _CANNOT_RUN:
            return False
        checkouts = self.workspace.checkouts
        changed = await checkouts.history.changed_files(checkouts.base, commit)
        return all(file.before in (None, file.after) for file in changed)

    def _advice(self, refusal: Refusal, *, rewrote: bool, regardless: bool, lacks_something: bool) -> str:
        sentences = (
            f"Not accepted: the repository's {refusal.hook} hook refuses this commit.",
            "Put that right and call `finish` again; editing the hook has no effect.",
            "To word the commit differently, pass `commit_message`." * (refusal.hook != "pre-commit"),
            "Hooks have rewritten some files, so read them again before editing." * rewrote,
            "It says the same without your change. If it is not yours to fix, call `finish` again as it is."
            * regardless,
            "If it lacks a program, call `finish` again as it is." * lacks_something,
            self._quote(refusal),
        )
        return " ".join(filter(None, sentences))

    def _quote(self, refusal: Refusal) -> str:
        finished = refusal.finished
        limit = f"git.hook_timeout ({show_duration(self.settings.hook_timeout.total_seconds())})"
        ending = f"ran past {limit}" if finished.timed_out else f"exited with {finished.exit_code}"
        return f"It {ending} and said:\n{finished.stdout.text.strip() or '(nothing)'}"


def _gist(refusal: Refusal) -> tuple[bool, str]:
    """Timings and temporary folders differ between runs that fail alike."""
    return refusal.finished.timed_out, re.sub(r"/\S*/|[\d.]+ ?m?s\b", "", refusal.finished.stdout.text)
