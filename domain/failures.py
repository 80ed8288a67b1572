"""Failures that are expected, each naming its cause. Anything else is a bug, and crashes its actor."""

from enum import StrEnum


class Cause(StrEnum):
    """Why a step could not be done. None of these is the work's fault, so none uses an attempt."""

    OUTAGE = "outage"
    """A service or the network is down. Worth retrying."""
    QUOTA = "quota"
    """The provider will take no calls until a known time."""
    ACCESS = "access"
    """A credential, permission, program or setting is missing. Only the user can supply it."""
    UNKNOWN = "unknown"
    """Retrying will not help, and we cannot say what will."""


class Trouble(Exception):
    """An expected failure. Its message is for the user: the cause, then the next step."""

    def __init__(self, message: str, cause: Cause = Cause.ACCESS, *, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.cause = cause
        self.wait_s = wait_s

    @staticmethod
    def first_in(troubles: "BaseExceptionGroup[Trouble]") -> "Trouble":
        """Nurseries wrap even a single error in a group, once for each level."""
        first = troubles.exceptions[0]
        return first if isinstance(first, Trouble) else Trouble.first_in(first)
