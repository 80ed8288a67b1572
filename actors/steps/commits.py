"""Turns what the coder left in its folders into the commit that the gates judge."""

from attrs import field, frozen

from ...adapters.git.signing import Signer
from ...adapters.hooks.check import CommitHooks, Complaint
from ...domain.linked import joined
from ...domain.messages import Coded
from ...domain.paths import is_ci_definition
from ...domain.task import Candidate
from ...domain.tickets import Claim
from .job import Job


@frozen
class Committer:
    repos: tuple[Job, ...]
    hooks: tuple[CommitHooks | None, ...]
    _accepted_messages: dict[int, str] = field(factory=dict[int, str], init=False)
    """By repository, as its hooks left them."""

    @classmethod
    async def open(cls, job: Job) -> "Committer":
        return cls(job.repos, tuple([await repo.hooks() for repo in job.repos]))

    async def ask_hooks(self, claim: Claim) -> str | None:
        """What the repositories' commit hooks have against the work."""
        complaints: list[str] = []
        for job, hooks in zip(self.repos, self.hooks, strict=True):
            message = _message(job, claim)
            answer = await hooks.check(job.last_pushed, message) if hooks else message
            if isinstance(answer, Complaint):
                complaints.append(f"In {job.name}: {answer.text}" if job.repo else answer.text)
            else:
                self._accepted_messages[job.repo] = job.safe_to_show(answer)
        return "\n\n".join(complaints) or None

    async def commit(self, claim: Claim) -> Coded:
        """Only after `ask_hooks` has found nothing."""
        commits: list[str] = []
        ci_files: list[str] = []
        for job in self.repos:
            message = self._accepted_messages[job.repo]
            commits.append(await job.workspace.commit(job.last_pushed, message, await _signer(job)))
            ci_files += await _ci_files(job, commits[-1])
        return Coded(Candidate(commit=joined(commits), claim=claim, ci_files=tuple(ci_files)))


def _message(job: Job, claim: Claim) -> str:
    words = (claim.commit_message or "").strip() or job.task.ticket.title
    return job.safe_to_show(f"{words}\n\nTask: {job.task.id[:8]}\n")


async def _signer(job: Job) -> Signer | None:
    git = job.services.settings.git
    return Signer((await job.source()).config, git.signing_timeout.total_seconds()) if git.sign_commits else None


async def _ci_files(job: Job, commit: str) -> list[str]:
    outgoing = await job.history.changed_files(job.last_pushed, commit)
    paths = {path for file in outgoing for path in (file.before, file.after) if path and is_ci_definition(path)}
    return [job.prefix + path for path in sorted(paths)]
