"""Reads the Messages API's stream of events, whether it came over HTTP or through the `claude` program."""

import json
import math
from collections import defaultdict
from typing import Any

from attrs import define, evolve, field

from ...domain.failures import Cause
from ...domain.spend import Usage
from .model import Block, CallFailed, Reply

_FASTEST_TOKENS_PER_S = 500
"""Thinking is billed but may not be sent, so only the time bounds it."""


@define
class Assembly:
    """A message, put together from its stream."""

    begun: bool = False
    stop_reason: str | None = None
    blocks: dict[int, Block] = field(factory=dict[int, Block])
    pieces: defaultdict[tuple[int, str], list[str]] = field(factory=lambda: defaultdict(list))
    usage: dict[str, int] = field(factory=dict[str, int])

    def add(self, event: Any) -> None:
        match event["type"]:
            case "message_start":
                self.begun = True
                self._count(event["message"]["usage"])
            case "content_block_start":
                self.blocks[event["index"]] = {**event["content_block"]}
            case "content_block_delta":
                for name in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                    self.pieces[event["index"], name].append(str(event["delta"][name]))
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason")
                self._count(event.get("usage") or {})
            case _:
                pass

    def finished(self) -> Reply:
        if self.stop_reason is None or any(index not in self.blocks for index, _ in self.pieces):
            said = (
                "the model's reply ended early"
                if self.begun
                else "the model's server sent a page that is not the API's"
            )
            raise CallFailed(said, Cause.OUTAGE, billed=self.begun)
        for (index, name), pieces in self.pieces.items():
            block, text = self.blocks[index], "".join(pieces)
            if name == "partial_json":
                block["input"] = arguments_in(text)
            else:
                block[name] = (block.get(name) or "") + text
        return Reply(content=[*self.blocks.values()], stop_reason=self.stop_reason, usage=self._counted)

    def most_used(self, seconds: float, max_tokens: int) -> Usage | None:
        """The most that a stream which broke after `seconds` can have cost; None if it had reported no usage."""
        received = sum(len(piece.encode(errors="replace")) for pieces in self.pieces.values() for piece in pieces)
        output = max(self._counted.output, min(received + math.ceil(seconds * _FASTEST_TOKENS_PER_S), max_tokens))
        return evolve(self._counted, output=output) if self.usage else None

    @property
    def _counted(self) -> Usage:
        return Usage(
            input=self.usage.get("input_tokens", 0),
            output=self.usage.get("output_tokens", 0),
            cache_read=self.usage.get("cache_read_input_tokens", 0),
            cache_write=self.usage.get("cache_creation_input_tokens", 0),
        )

    def _count(self, usage: dict[str, Any]) -> None:
        self.usage |= {name: count for name, count in usage.items() if isinstance(count, int) and count > 0}


def arguments_in(text: str) -> Block:
    """Broken JSON becomes no arguments, which every tool answers with an error that the model can act on."""
    try:
        arguments: Any = json.loads(text)
        return {**arguments}
    except (ValueError, TypeError):
        return {}
