"""One streamed call to the Messages API, through Anthropic's SDK. The SDK is slow to import, so this is too."""

import os
import re
from typing import Any

import anthropic
import trio

from ...domain.failures import Cause
from .failures import refusal
from .model import LONGEST_CALL_S, CallFailed, Reply, Request
from .stream import Assembly

DEFAULT_URL = "https://api.anthropic.com"

_MEANT_BY_ANY_GATEWAY = (401, 402, 413, 429)
_CACHE = {"type": "ephemeral"}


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
        message, started = Assembly(), trio.current_time()
        try:
            return await self._reply(request, message)
        except CallFailed as failure:
            if failure.billed:
                failure.usage = message.most_used(trio.current_time() - started, request.max_tokens)
            raise

    async def _reply(self, request: Request, message: Assembly) -> Reply:
        try:
            with trio.fail_after(LONGEST_CALL_S):
                await self._stream(request, message)
        except (anthropic.APITimeoutError, trio.TooSlowError) as error:
            if type(error.__cause__).__name__ == "ConnectTimeout":
                raise CallFailed("the model's server cannot be reached", Cause.OUTAGE, wait_s=1) from error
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

    async def _stream(self, request: Request, message: Assembly) -> None:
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
            said = str(body["error"]["message"])
        except (KeyError, TypeError):
            said = "a page that is not the API's"
            if status not in _MEANT_BY_ANY_GATEWAY:
                return CallFailed(f"the model's server answered {status} with {said}", Cause.OUTAGE)
        after = error.response.headers.get("retry-after", "")
        wait_s = float(after) if re.fullmatch(r"\d{1,9}(\.\d+)?", after) else None
        said = f"{error.type}: {said}" if status == 200 else said
        return refusal(status, said, key_name=self._key_name, model=model, wait_s=wait_s, billed=billed)
