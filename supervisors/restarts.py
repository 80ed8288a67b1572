"""When a child is started again, how soon, and how often."""

from enum import StrEnum

from attrs import frozen


class Restart(StrEnum):
    PERMANENT = "permanent"
    """Started again however it ends."""
    TRANSIENT = "transient"
    """Started again only after a crash."""
    TEMPORARY = "temporary"
    """Never started again."""

    def applies(self, *, crashed: bool) -> bool:
        return self is Restart.PERMANENT or (self is Restart.TRANSIENT and crashed)


class Strategy(StrEnum):
    ONE_FOR_ONE = "one_for_one"
    REST_FOR_ONE = "rest_for_one"
    """The children that were started after the one that ended are restarted with it."""


@frozen(kw_only=True)
class RestartLimit:
    restarts: int = 5
    within_s: float = 300
    first_delay_s: float = 0.05
    longest_delay_s: float = 5

    def delay_s(self, recent_restarts: int) -> float | None:
        """How long to wait before one more restart; None when there may be no more."""
        if recent_restarts >= self.restarts:
            return None
        return min(self.first_delay_s * 2 ** min(recent_restarts, 32), self.longest_delay_s)
