"""What the agent loop needs of a model. Requests and content blocks are in the Messages API's shape."""

from typing import Any, Protocol

from attrs import frozen

from ...domain.failures import Cause, Trouble
from ...domain.spend import Usage

LONGEST_CALL_S = 30 * 60

Block = dict[str, Any]


@frozen(kw_only=True)
class Request:
    model: str
    system: str
    tools: list[Block]
    messages: list[Block]
    max_tokens: int


@frozen(kw_only=True)
class Reply:
    content: list[Block]
    stop_reason: str
    usage: Usage


class CallFailed(Trouble):
    def __init__(
        self,
        message: str,
        cause: Cause,
        *,
        billed: bool = False,
        usage: Usage | None = None,
        wait_s: float | None = None,
        limited: bool = False,
    ) -> None:
        super().__init__(message, cause, wait_s=wait_s)
        self.limited = limited
        """Whether the provider has asked for a pause, which then holds for every task."""
        self.billed = billed
        """Whether the provider may have done the work, and charged for it."""
        self.usage = usage
        """What a whole reply that cannot be used cost, or with `billed`, the most that a broken one can have."""


class ContextTooLong(CallFailed):
    pass


class Model(Protocol):
    async def reply(self, request: Request) -> Reply:
        """Raises `CallFailed`. Makes one call, and never retries."""
        ...
