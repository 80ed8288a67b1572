"""Where a task stands. Command-line reads load this, so it imports nothing heavy."""

from enum import StrEnum


class Status(StrEnum):
    STAGED = "staged"
    PENDING = "pending"
    BLOCKED = "blocked"
    PAUSED_QUOTA = "paused_quota"
    CONTEXT = "context"
    PLANNING = "planning"
    IMPLEMENTING = "implementing"
    TESTING = "testing"
    REVIEWING = "reviewing"
    DELIVERING = "delivering"
    AWAITING_INPUT = "awaiting_input"
    ESCALATED = "escalated"
    AWAITING_APPROVAL = "awaiting_approval"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


PARKED = (Status.BLOCKED, Status.PAUSED_QUOTA)
ASKING = (Status.AWAITING_INPUT, Status.ESCALATED)

WAITING = (Status.STAGED, Status.PENDING, *PARKED)
WORKING = (Status.CONTEXT, Status.PLANNING, Status.IMPLEMENTING, Status.TESTING, Status.REVIEWING, Status.DELIVERING)
NEEDS_YOU = (*ASKING, Status.AWAITING_APPROVAL)
ENDED = (Status.DONE, Status.FAILED, Status.CANCELLED)

AT_REST = (Status.AWAITING_APPROVAL, *ENDED)
"""A task needs no working folder in these."""
OPEN = (*WAITING, *WORKING, *NEEDS_YOU)
LANES = {"waiting": WAITING, "working": WORKING, "needs you": NEEDS_YOU, "ended": ENDED}


def lane_of(status: Status) -> str:
    return next(lane for lane, statuses in LANES.items() if status in statuses)
