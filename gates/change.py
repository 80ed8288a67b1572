"""What every gate is given. A gate is `async (change, tools) -> Verdict`, and needs no actor."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from attrs import field, frozen

from ..adapters.config.repo import RepoConfig
from ..adapters.config.settings import Settings
from ..adapters.git.history import ChangedFile, History
from ..adapters.redaction import Redactor
from ..domain.task import Guidance
from ..domain.tickets import Claim, Kind, Ticket
from ..domain.verdicts import Finding, Outcome, Verdict

if TYPE_CHECKING:
    from ..adapters.agent.agents import Agents
    from ..adapters.checkouts import Checkouts


@frozen(kw_only=True)
class Change:
    history: History
    base: str
    head: str
    files: tuple[ChangedFile, ...]
    config: RepoConfig
    """As the base commit has it."""
    ticket: Ticket
    kind: Kind
    criteria: tuple[str, ...]
    guidance: tuple[Guidance, ...] = ()
    """What the user has said since filing the ticket."""
    rules: tuple[str, ...] = ()
    """What the user has taught for this repository."""
    claim: Claim = Claim()
    objections: tuple[Finding, ...] = ()
    """What the review of an earlier commit sent back."""
    most_reviewed_files: int | None = None
    """The reviewer is shown only this many of the files, and the rest are named."""
    linked: Mapping[str, "Change"] = field(factory=dict[str, "Change"])
    """For the review: the same change in each linked repository, by name."""
    earlier: tuple[Verdict, ...] = ()
    """The verdicts of the gates that ran before this one."""

    def verdict(
        self,
        gate: str,
        outcome: Outcome,
        summary: str,
        findings: Iterable[Finding] = (),
        unverified: Iterable[str] = (),
    ) -> Verdict:
        return Verdict(
            gate=gate,
            base=self.base,
            head=self.head,
            outcome=outcome,
            summary=summary,
            findings=tuple(findings),
            unverified=tuple(unverified),
        )


@frozen(kw_only=True)
class Tools:
    settings: Settings
    redact: Redactor
    checkouts: "Checkouts | None" = None
    """None when the change's code must not run, as with someone else's pull request."""
    agents: "Agents | None" = None
    """None when no model may be called."""
    linked: Mapping[str, "Tools"] = field(factory=dict[str, "Tools"])


Gate = Callable[[Change, Tools], Awaitable[Verdict]]
