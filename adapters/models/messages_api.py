"""One streamed call to the Messages API, through Anthropic's SDK. The SDK is slow to import, so this is too."""

import json
import os
import re
from collections import defaultdict
from typing import Any

import anthropic
import trio
from attrs import define, field

from ...domain.failures import Cause
from ...domain.spend import Usage
from .model import Block, CallFailed, ContextTooLong, Reply, Request

DEFAULT_URL = "https://api.anthropic.com"
LONGEST_CALL_S = 30 * 60
LONGEST_RATE_LIMIT_S = 60
"""A longer wait than this is spent quota: the task gives up its slot and parks."""

_CACHE = {"type": "ephemeral"}
_TOO_LONG = re.compile(r"too long|context (window|length|limit|size)|maximum context|too many tokens", re.IGNORECASE)
_NO_CREDIT = re.compile(r"credit|billing|usage limit|spend limit", re.IGNORECASE)


class MessagesApi:
    def __init__(self, *, key: str, key_name: str, base_url: str | None, idle_timeout_s: float) -> None:
        # The SDK would add these to every call, and could bill another account or send the key elsewhere.
        for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
            del os.environ[name]
        self._key_name = key_name
        self._idle_timeout_s = idle_timeout_s
        self._client = anthropic.AsyncAnthropic(
            api_key=key,
            base_url=(base_url or DEFAULT_URL).rstrip("/").removesuffix("/v1"),
            max_retries=0,
            timeout=idle_timeout_s,
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def close(self) -> None:
        await self._client.close()

    async def reply(self, request: Request) -> Reply:
        message = _Assembly()
        try:
            with trio.fail_after(LONGEST_CALL_S):
                await self._stream(request, message)
        except (anthropic.APITimeoutError, trio.TooSlowError) as error:
            said = f"the model sent nothing for {self._idle_timeout_s:g} s, or never finished"
            raise CallFailed(said, Cause.OUTAGE, billed=True, wait_s=1) from error
        except anthropic.APIConnectionError as error:
            said = "the model's reply was cut off" if message.begun else "the model's server cannot be reached"
            raise CallFailed(f"{said} ({error.__cause__!r})", Cause.OUTAGE, billed=message.begun) from error
        except anthropic.APIStatusError as error:
            raise self._refusal(error, request.model, billed=message.begun) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            said = "the model's server sent a stream that is not the Messages API's"
            raise CallFailed(said, Cause.OUTAGE, billed=message.begun) from error
        return message.finished()

    async def _stream(self, request: Request, message: "_Assembly") -> None:
        body = {
            "model": request.model,
            "max_tokens": request.max_tokens,
            "stream": True,
            # Marking the whole request caches the conversation without changing a byte of it between turns.
            "cache_control": _CACHE,
            "tools": request.tools,
            "system": [{"type": "text", "text": request.system, "cache_control": _CACHE}],
            "messages": request.messages,
        }
        # Plain JSON both ways: the typed route walks the whole conversation on every call, on the event loop.
        stream = await self._client.post(
            "/v1/messages", body=body, cast_to=object, stream=True, stream_cls=anthropic.AsyncStream[object]
        )
        async with stream:
            async for event in stream:
                message.add(event)

    def _refusal(self, error: anthropic.APIStatusError, model: str, *, billed: bool) -> CallFailed:
        status = error.status_code
        body: Any = error.body
        try:
            said = str(body["error"]["message"])[:500]
        except (KeyError, TypeError):
            return CallFailed(f"the model's server answered {status} with a page that is not the API's", Cause.OUTAGE)
        told = f"the model's server answered {status if status != 200 else error.type}: {said}"
        after = error.response.headers.get("retry-after", "")
        wait_s = float(after) if re.fullmatch(r"\d{1,9}(\.\d+)?", after) else None
        if status == 413 or (status == 400 and _TOO_LONG.search(said)):
            return ContextTooLong(told, Cause.UNKNOWN)
        if status == 402 or (400 <= status < 500 and wait_s is None and _NO_CREDIT.search(said)):
            return CallFailed(f"the account of {self._key_name} is out of credit; add some ({told})", Cause.ACCESS)
        if status in (401, 403):
            return CallFailed(f"{self._key_name} was refused; put a working one in .env ({told})", Cause.ACCESS)
        if status == 429:
            spent = wait_s is not None and wait_s > LONGEST_RATE_LIMIT_S
            return CallFailed(told, Cause.QUOTA if spent else Cause.OUTAGE, wait_s=wait_s, limited=True)
        if status in (200, 408, 409) or status >= 500:
            return CallFailed(told, Cause.OUTAGE, billed=billed, wait_s=wait_s and min(wait_s, LONGEST_RATE_LIMIT_S))
        return CallFailed(f"{told} (model {model})", Cause.UNKNOWN)


@define
class _Assembly:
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
                block["input"] = _arguments(text)
            else:
                block[name] = (block.get(name) or "") + text
        usage = Usage(
            input=self.usage.get("input_tokens", 0),
            output=self.usage.get("output_tokens", 0),
            cache_read=self.usage.get("cache_read_input_tokens", 0),
            cache_write=self.usage.get("cache_creation_input_tokens", 0),
        )
        return Reply(content=[*self.blocks.values()], stop_reason=self.stop_reason, usage=usage)

    def _count(self, usage: dict[str, Any]) -> None:
        self.usage |= {name: count for name, count in usage.items() if isinstance(count, int) and count > 0}


def _arguments(text: str) -> Block:
    """Broken JSON becomes no arguments, which every tool answers with an error that the model can act on."""
    try:
        arguments: Any = json.loads(text)
        return {**arguments}
    except (ValueError, TypeError):
        return {}
