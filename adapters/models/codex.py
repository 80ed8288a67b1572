"""OpenAI's `codex app-server`, with no tool of its own, and ours given to it as dynamic tools."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import define, field

from ...domain.failures import Cause
from ...domain.spend import Usage
from .failures import refusal, spent_quota
from .model import Block, CallFailed, Reply, Request
from .program import Lines
from .routes import OPENAI_KEY, Route
from .stream import arguments_in

_NO_SUCH_METHOD = {"code": -32601, "message": "nh answers only tool calls"}
_STATUSES = {
    **dict.fromkeys(("usageLimitExceeded", "apiKeySpendLimitExceeded"), 402),
    **dict.fromkeys(("projectSpendLimitExceeded", "organizationSpendLimitExceeded"), 402),
    **dict.fromkeys(("badRequest", "cyberPolicy", "bioPolicy", "misalignmentPolicyViolation"), 400),
    "unauthorized": 401,
    "modelNotFound": 404,
    "contextWindowExceeded": 413,
    "rateLimitExceeded": 429,
    "internalServerError": 500,
    "serverOverloaded": 503,
}


@define
class Codex:
    route: Route
    key: str = field(repr=False)
    request: Request
    begun: bool = False
    _tool_calls: dict[str, int | str] = field(factory=dict[str, int | str])
    """The program's requests that wait for a tool's result, by the call's id."""

    def prepare(self, folder: Path) -> tuple[list[str], dict[str, str]]:
        shutil.copyfile(Path(__file__).with_name("codex.toml"), folder / "config.toml")
        catalog = folder / "models.json"
        catalog.write_text(json.dumps({"models": [_plain_model(self.request.model)]}))
        settings = {"model_catalog_json": str(catalog), "model_providers.nh.base_url": self.route.base_url}
        arguments = [f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]
        return ["app-server", *arguments], {"CODEX_HOME": str(folder), OPENAI_KEY: self.key}

    async def begin(self, lines: Lines, prompt: str) -> None:
        client = {"name": "nh", "version": "1"}
        await _ask(lines, "initialize", clientInfo=client, capabilities={"experimentalApi": True})
        await lines.send({"method": "initialized"})
        started = await _ask(
            lines,
            "thread/start",
            model=self.request.model,
            baseInstructions=self.request.system,
            dynamicTools=[*map(_as_dynamic_tool, self.request.tools)],
            # With no environment it has nowhere to run a command or open a file.
            environments=[],
            sandbox="read-only",
            approvalPolicy="never",
            ephemeral=True,
            experimentalRawEvents=True,
        )
        await _ask(lines, "turn/start", threadId=started["thread"]["id"], input=[{"type": "text", "text": prompt}])

    async def reply(self, lines: Lines, results: Mapping[str, Block]) -> Reply:
        self.begun = False
        content: list[Block] = []
        limits: Any = {}
        while True:
            for call in results.keys() & self._tool_calls.keys():
                items = [{"type": "inputText", "text": results[call]["content"]}]
                result = {"contentItems": items, "success": not results[call].get("is_error")}
                await lines.send({"id": self._tool_calls.pop(call), "result": result})
            line = await lines.receive()
            given: Any = line.get("params")
            match line.get("method"):
                case "item/tool/call":
                    self._tool_calls[given["callId"]] = line["id"]
                case "rawResponseItem/completed":
                    content += _blocks(given["item"])
                    self.begun = self.begun or bool(content) or given["item"]["type"] == "reasoning"
                case "rawResponse/completed":
                    stop_reason = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
                    return Reply(content=content, stop_reason=stop_reason, usage=_usage(given["usage"] or {}))
                case "account/rateLimits/updated":
                    limits = given["rateLimits"]
                case "turn/completed":
                    raise self._failure(given["turn"]["error"] or {}, limits)
                case str() if "id" in line:
                    await lines.send({"id": line["id"], "error": _NO_SUCH_METHOD})
                case _:
                    pass

    def _failure(self, error: Any, limits: Any) -> CallFailed:
        said, kind = error.get("message", "its turn ended"), error.get("codexErrorInfo")
        windows = (window for name in ("primary", "secondary") if (window := limits.get(name)))
        resets = [window["resetsAt"] for window in windows if window["usedPercent"] >= 100 and window["resetsAt"]]
        if kind == "usageLimitExceeded" and resets:
            return spent_quota(said, max(resets) - time.time())
        # The program gives a 400 no kind of its own, only the server's JSON as the message.
        status = _status_of(kind) or (400 if said.startswith("{") else None)
        if status is None:
            billed = self.begun or said.startswith("stream disconnected")
            return CallFailed(f"codex got no whole reply ({said[:500]})", Cause.OUTAGE, billed=billed)
        return refusal(status, said, key_name=self.route.key_name, model=self.request.model, billed=self.begun)


async def _ask(lines: Lines, method: str, **given: object) -> Any:
    await lines.send({"id": method, "method": method, "params": given})
    while (line := await lines.receive()).get("id") != method:
        pass
    if "error" in line:
        said = f"codex refused {method} ({line['error']['message'][:500]}); `nh doctor` names a version that works"
        raise CallFailed(said, Cause.ACCESS)
    return line["result"]


def _plain_model(name: str) -> Block:
    """Under the program's own entry, most models would reach our tools only through JavaScript that it runs."""
    return {
        "slug": name,
        "display_name": name,
        "base_instructions": "",
        "default_reasoning_level": "medium",
        "supported_reasoning_levels": [],
        "experimental_supported_tools": [],
        "shell_type": "disabled",
        "truncation_policy": {"mode": "bytes", "limit": 1 << 20},
        "support_verbosity": False,
        "supported_in_api": True,
        "visibility": "list",
        "priority": 1,
    }


def _as_dynamic_tool(tool: Block) -> Block:
    described = {"name": tool["name"], "description": tool["description"], "inputSchema": tool["input_schema"]}
    return {"type": "function", **described}


def _blocks(item: Any) -> Iterator[Block]:
    if item["type"] == "message" and item["role"] == "assistant":
        yield from ({"type": "text", "text": part["text"]} for part in item["content"] if "text" in part)
    elif item["type"] in ("function_call", "custom_tool_call"):
        arguments = arguments_in(item.get("arguments", ""))
        yield {"type": "tool_use", "id": item["call_id"], "name": item["name"], "input": arguments}


def _usage(counts: Any) -> Usage:
    # Here input includes the cached tokens.
    read, written = counts.get("cachedInputTokens", 0), counts.get("cacheWriteInputTokens", 0)
    fresh = max(counts.get("inputTokens", 0) - read - written, 0)
    return Usage(input=fresh, output=counts.get("outputTokens", 0), cache_read=read, cache_write=written)


def _status_of(kind: Any) -> int | None:
    """An error's kind is a name, or else a name with the HTTP status under it."""
    if kind is None or isinstance(kind, str):
        return _STATUSES.get(kind or "")
    return next(iter(kind.values())).get("httpStatusCode")
