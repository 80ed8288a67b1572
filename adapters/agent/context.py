"""Turns a transcript into the messages of the next request. Pure.

The entries are: `brief`, `reply`, `result` (of one tool), `said` (by us or the user), `stepped` and `shrunk`.
Each request extends the last byte for byte, which keeps the cache warm, until a `shrunk` entry rewrites old turns.
"""

import json
from collections.abc import Iterator, Sequence
from enum import IntEnum

from attrs import frozen

from ..models.model import Block
from .toolbox import summary_of
from .transcript import Entry

BYTES_PER_TOKEN = 3
"""On the low side for code, so that estimates err towards shrinking early."""
_FRAMING_TOKENS = 1_000
"""More than the provider adds of its own for tool use."""
_WORTH_CLEARING = 300
_LONGEST_NOTE = 400
_LONGEST_DIGEST = 8_000
_CLEARED = "[cleared to save context; run it again if you need it]"


class Shrink(IntEnum):
    CLEAR = 1
    """Old tool output and long arguments go; the calls stay."""
    SUMMARISE = 2
    """Old turns become a list of what was said and done."""
    BARE = 3
    """Every turn does, and the brief loses its background."""


@frozen
class Context:
    messages: list[Block]
    most_tokens: int
    """An upper bound on the request's input."""
    likely_tokens: int


def context_of(entries: Sequence[Entry], fixed_bytes: int) -> Context:
    """`fixed_bytes` is the size of the system prompt and the tools."""
    messages: list[Block] = []
    for role, blocks in _turns(entries):
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": [*blocks]})
    # No token is shorter than a byte, and the provider has already counted everything up to its last reply.
    for index, entry in reversed([*enumerate(entries)]):
        if entry["type"] == "shrunk":
            break
        if entry["type"] == "reply" and (counted := sum(entry["usage"].values())):
            added = size_of(entries[index + 1 :])
            return Context(messages, counted + added + _FRAMING_TOKENS, counted + added // BYTES_PER_TOKEN)
    whole = fixed_bytes + size_of(messages)
    return Context(messages, whole + _FRAMING_TOKENS, whole // BYTES_PER_TOKEN)


def shrink(entries: Sequence[Entry], how: Shrink, keep_tokens: int) -> Entry:
    """The entry that shrinks everything before the latest turns, which are those that fit in `keep_tokens`."""
    replies = [index for index, entry in enumerate(entries) if entry["type"] == "reply"]
    before, kept = len(entries), 0
    if how is not Shrink.BARE:
        for index in reversed(replies):
            kept += size_of(entries[index:before]) // BYTES_PER_TOKEN
            # The model has not yet seen the last turn's results, so they stay whatever their size.
            if kept > keep_tokens and before < len(entries):
                break
            before = index
    return {"type": "shrunk", "how": how, "before": before}


def unanswered_calls(entries: Sequence[Entry]) -> list[Block]:
    turn = last_turn(entries)
    answered = {entry["id"] for entry in turn if entry["type"] == "result"}
    return [call for call in calls_in(turn[0]) if call["id"] not in answered] if turn else []


def last_turn(entries: Sequence[Entry]) -> Sequence[Entry]:
    """The latest reply and all that followed it."""
    start = next((index for index in reversed(range(len(entries))) if entries[index]["type"] == "reply"), len(entries))
    return entries[start:]


def calls_in(reply: Entry) -> list[Block]:
    return [block for block in reply["content"] if block["type"] == "tool_use"]


def size_of(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _turns(entries: Sequence[Entry]) -> Iterator[tuple[str, list[Block]]]:
    shrinks = [entry for entry in entries if entry["type"] == "shrunk"]
    cleared, summarised, bare = (
        max((entry["before"] for entry in shrinks if entry["how"] >= how), default=0) for how in Shrink
    )
    brief = entries[0]
    yield "user", [_text(text) for text in ("" if bare else brief["background"], brief["job"]) if text]
    yield "user", _digest(entries[1:summarised])
    last_shrunk = max((index for index, entry in enumerate(entries) if entry["type"] == "shrunk"), default=0)
    for index, entry in enumerate(entries[summarised:], summarised):
        old = index < cleared
        if entry["type"] == "reply":
            # Thinking was signed for a conversation that a shrink has since rewritten.
            kept = (block for block in entry["content"] if index > last_shrunk or "thinking" not in block["type"])
            yield "assistant", [_lightened(block) if old else block for block in kept]
        elif entry["type"] == "result":
            content = _CLEARED if old and len(entry["text"]) > _WORTH_CLEARING else entry["text"]
            error = {"is_error": True} if entry["failed"] else {}
            yield "user", [{"type": "tool_result", "tool_use_id": entry["id"], "content": content, **error}]
        elif entry["type"] == "said":
            yield "user", [_text(entry["text"])]


def _lightened(block: Block) -> Block:
    if block["type"] != "tool_use":
        return block
    arguments = {
        name: f"{value[:_WORTH_CLEARING]}\n[cut]" if isinstance(value, str) and len(value) > _WORTH_CLEARING else value
        for name, value in block["input"].items()
    }
    return {**block, "input": arguments}


def _digest(entries: Sequence[Entry]) -> list[Block]:
    """What was said and done, latest kept first. Whatever the user said is kept whole."""
    failed = {entry["id"] for entry in entries if entry["type"] == "result" and entry["failed"]}
    lines: list[str] = []
    for block in (block for entry in entries if entry["type"] == "reply" for block in entry["content"]):
        if block["type"] == "text":
            lines.append(f"You noted: {block['text'][:_LONGEST_NOTE]}")
        elif block["type"] == "tool_use":
            lines.append(f"- {summary_of(block)}{' (failed)' * (block['id'] in failed)}")
    done = "\n".join(lines)[-_LONGEST_DIGEST:]
    heading = "Earlier turns were removed to save context. Your edits are still in the files. Lately:"
    from_user = [_text(entry["text"]) for entry in entries if entry["type"] == "said" and "heard" in entry]
    return [*([_text(f"{heading}\n{done}")] if done else []), *from_user]


def _text(text: str) -> Block:
    return {"type": "text", "text": text}
