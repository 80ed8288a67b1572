"""Everything that one step of one task works with, built from the task's state when it is first needed."""

import contextlib
from functools import cached_property
from pathlib import Path

from attrs import evolve, frozen

from ...adapters.agent.agents import Agents
from ...adapters.checkouts import Checkouts
from ...adapters.config.repo import RepoConfig
from ...adapters.conversion import well_formed
from ...adapters.forges.projects import Project, find_token, github_project
from ...adapters.git.history import History
from ...adapters.git.mirror import repo_folder
from ...adapters.git.program import Git
from ...adapters.git.remote import Remote
from ...adapters.git.source import Source
from ...adapters.hooks.check import CommitHooks
from ...adapters.redaction import Redactor
from ...adapters.sandbox.confine import sandbox_for
from ...adapters.setup.onboarding import config_in_force
from ...adapters.workspace import Workspace
from ...domain.failures import Trouble
from ...domain.linked import part, prefix_of, repo_name
from ...domain.task import Base, Task
from ..line import Line
from ..services import Services


@frozen(kw_only=True, slots=False)
class Job:
    services: Services
    task: Task
    """As it was when the step began."""
    line: Line
    repo: int = 0
    """Which of the task's repositories this stands for. Linked ones count from 1."""

    @cached_property
    def repos(self) -> tuple["Job", ...]:
        count = 1 + len(self.task.ticket.linked_repos)
        return tuple(self if index == self.repo else evolve(self, repo=index) for index in range(count))

    @property
    def repo_path(self) -> str:
        return (self.task.ticket.repo_path, *self.task.ticket.linked_repos)[self.repo]

    @property
    def name(self) -> str:
        return repo_name(self.repo_path)

    @property
    def prefix(self) -> str:
        """What goes before this repository's paths, wherever they stand beside another's."""
        return prefix_of(self.name) if self.repo else ""

    def about(self, text: str) -> str:
        return f"{self.name}: {text}" if self.repo else text

    def own(self, joint: str) -> str:
        """This repository's part of one of the task's commits."""
        return part(joint, self.repo)

    @property
    def base(self) -> Base:
        base = self.task.base
        assert base is not None, "every step but the first has a base"
        return evolve(base, branch=self.own(base.branch), commit=self.own(base.commit))

    @property
    def last_pushed(self) -> str:
        """The base, until something has gone out."""
        return self.own(self.task.pushed) if self.task.pushed else self.base.commit

    @property
    def repo_folder(self) -> Path:
        return repo_folder(self.services.home.repos, self.repo_path)

    @property
    def folder(self) -> Path:
        """The task's own repository's holds the others'."""
        return self.services.home.workspaces / self.task.id / (f"linked-{self.repo}" if self.repo else "")

    @property
    def rules(self) -> tuple[str, ...]:
        return tuple(rule["text"] for rule in self.services.log.read.rules(self.repo_path))

    @cached_property
    def history(self) -> History:
        return History(Git(self.services.home.task_git(self.task.id, self.repo)))

    @cached_property
    def config(self) -> RepoConfig:
        return config_in_force(self.history, self.base.commit, self.repo_folder)

    @cached_property
    def checkouts(self) -> Checkouts:
        ticket = self.task.ticket
        return Checkouts(
            history=self.history,
            checkout=Path(self.repo_path),
            sandbox=sandbox_for(self.services.settings, self.services.home, Path(self.repo_path), ticket.toolchain),
            base=self.base.commit,
            config=self.config,
            scratch=self.folder / "checks",
            cache=self.repo_folder / "cache",
        )

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(checkouts=self.checkouts, folder=self.folder / "coder", identity=self.services.settings.git)

    @cached_property
    def redact(self) -> Redactor:
        copied = (secret for repo in self.repos for secret in repo._copied_secrets())
        return self.services.credentials.redactor().including(copied)

    def _copied_secrets(self) -> set[str]:
        # Settings that cannot be read let no command run, and that trouble has to be shown in its turn.
        with contextlib.suppress(Trouble):
            if self.task.base and self.config.copy_files:
                return self.checkouts.copies.secrets(self.workspace.folder)
        return set()

    @cached_property
    def agents(self) -> Agents | None:
        conversation = self.task.conversation
        return conversation and Agents(
            provider=self.services.provider,
            backend=self.task.ticket.backend,
            overseer=self.line,
            redact=self.redact,
            transcript=self.services.home.transcripts(self.task.id)
            / f"{conversation.number}-{conversation.role}.jsonl",
        )

    def safe_to_show(self, text: str) -> str:
        return self.redact.for_publishing(well_formed(text))

    def safe_to_post(self, text: str) -> str:
        """Tracebacks name files in the user's home folder, which is nobody else's business."""
        return self.safe_to_show(text).replace(f"{Path.home()}/.", "~/.")

    async def source(self) -> Source:
        return await Source.open(Path(self.repo_path))

    async def hooks(self) -> CommitHooks | None:
        return await CommitHooks.find(await self.source(), self.workspace, self.task.branch, self.services.settings.git)

    def project(self, remote: Remote | None) -> Project | None:
        found = (github_project(url, self.services.settings.git) for url in remote.spellings()) if remote else ()
        return next(filter(None, found), None)

    async def remote(self, source: Source) -> Remote | None:
        """The user's remote, with the forge's token if git may need it."""
        remote = source.remote
        project = self.project(remote)
        if remote and project and (token := await find_token(project, self.services.credentials)):
            return remote.with_token(project.origin, token)
        return remote
