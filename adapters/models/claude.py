"""The user's own `claude` program, with its tools, settings and commands off, and our tools served over its stdio."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import define, field

from ...domain.failures import Cause
from .failures import refusal, spent_quota
from .model import Block, CallFailed, Reply, Request
from .program import Lines
from .routes import OAUTH_TOKEN, Route
from .stream import Assembly

_LONGEST_HOLD_S = 7 * 86_400
_RATE_LIMIT_WAIT_S = 10
"""The program does not pass on how long the server asked for."""
_LONGEST_RESULT = 500_000
"""Past its own, lower limit, the program would show the model a file's name instead of our tool's output."""

_ARGUMENTS = (
    *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
    *("--include-partial-messages", "--no-session-persistence"),
    *("--tools=", "--setting-sources=", "--strict-mcp-config", "--disable-slash-commands"),
    f"--mcp-config={json.dumps({'mcpServers': {'nh': {'type': 'sdk', 'name': 'nh'}}})}",
)
_VARIABLES = {
    # It may make no call but the one that was reserved.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_COMPACT": "1",
    # It adds nothing to the prompt from the disk.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    # Our tools keep their names, are always listed, and may take as long and say as much as they do elsewhere.
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1",
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "0",
    "MCP_TOOL_TIMEOUT": str(_LONGEST_HOLD_S * 1000),
    "MAX_MCP_OUTPUT_TOKENS": str(_LONGEST_RESULT),
    # The ledger's prices are those of the five-minute cache.
    "FORCE_PROMPT_CACHING_5M": "1",
}
_ELSEWHERE = "Your tools work in the checkout. Ignore any other working directory that you are told of."


@define
class Claude:
    route: Route
    key: str = field(repr=False)
    request: Request
    _message: Assembly = field(factory=Assembly)
    _tool_calls: dict[str, Any] = field(factory=dict[str, Any])
    """The program's requests that wait for a tool's result, by the call's id."""

    @property
    def begun(self) -> bool:
        return self._message.begun

    def prepare(self, folder: Path) -> tuple[list[str], dict[str, str]]:
        request = self.request
        arguments = [f"--model={request.model}", f"--system-prompt={request.system}\n\n{_ELSEWHERE}"]
        variables = {OAUTH_TOKEN: self.key, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens)}
        if self.route.base_url:
            variables["ANTHROPIC_BASE_URL"] = self.route.base_url.rstrip("/").removesuffix("/v1")
        return [*_ARGUMENTS, "--allowedTools=mcp__nh", *arguments], {**_VARIABLES, **variables}

    async def begin(self, lines: Lines, prompt: str) -> None:
        # This hook holds the next call even when the program has answered every tool call by itself.
        hooks = {"PostToolBatch": [{"hookCallbackIds": ["hold"], "timeout": _LONGEST_HOLD_S}]}
        start = {"subtype": "initialize", "hooks": hooks}
        await lines.send({"type": "control_request", "request_id": "start", "request": start})
        # Without `client_composed`, `@path` in a ticket would send that file, and a leading `/` run a command.
        await lines.send({"type": "user", "client_composed": True, "message": {"role": "user", "content": prompt}})

    async def reply(self, lines: Lines, results: Mapping[str, Block]) -> Reply:
        self._message = Assembly()
        quota: Any = {}
        while True:
            for call in results.keys() & self._tool_calls.keys():
                content = [{"type": "text", "text": results[call]["content"]}]
                answer = {"content": content, "isError": results[call].get("is_error", False)}
                await _answer_mcp(lines, self._tool_calls.pop(call), answer)
            line = await lines.receive()
            match line["type"]:
                case "control_request":
                    await self._serve(lines, line)
                case "stream_event":
                    self._message.add(line["event"])
                    if line["event"]["type"] == "message_stop":
                        return self._message.finished()
                case "rate_limit_event":
                    quota = line["rate_limit_info"]
                case "result":
                    raise self._failure(line, quota)
                case _:
                    pass

    async def _serve(self, lines: Lines, asked: Any) -> None:
        if asked["request"]["subtype"] != "mcp_message":
            return await _answer(lines, asked, {})
        message = asked["request"]["message"]
        match message.get("method"):
            case "tools/call":
                self._tool_calls[message["params"]["_meta"]["claudecode/toolUseId"]] = asked
            case "tools/list":
                await _answer_mcp(lines, asked, {"tools": [*map(_as_mcp_tool, self.request.tools)]})
            case "initialize":
                about: Block = {"capabilities": {"tools": {}}, "serverInfo": {"name": "nh", "version": "1"}}
                await _answer_mcp(lines, asked, {"protocolVersion": message["params"]["protocolVersion"], **about})
            case _:
                await _answer_mcp(lines, asked, {})
        return None

    def _failure(self, result: Any, quota: Any) -> CallFailed:
        said, status = str(result.get("result") or result.get("errors")), result.get("api_error_status")
        resets_at = quota.get("resetsAt") if quota.get("status") == "rejected" else None
        if status == 429 and (resets_at or result.get("api_error") == "usage_limit_reached"):
            return spent_quota(said, resets_at and resets_at - time.time())
        # When a connection breaks, the program may drop the events that it had already been sent.
        billed = self.begun or "was lost" in said
        if status is None:
            return CallFailed(f"claude got no whole reply ({said[:500]})", Cause.OUTAGE, billed=billed)
        wait_s = _RATE_LIMIT_WAIT_S if status == 429 else None
        key_name, model = self.route.key_name, self.request.model
        return refusal(status, said, key_name=key_name, model=model, wait_s=wait_s, billed=billed)


def _as_mcp_tool(tool: Block) -> Block:
    described = {"name": tool["name"], "description": tool["description"], "inputSchema": tool["input_schema"]}
    return {**described, "_meta": {"anthropic/maxResultSizeChars": _LONGEST_RESULT}}


async def _answer_mcp(lines: Lines, asked: Any, result: Block) -> None:
    number = asked["request"]["message"].get("id")
    await _answer(lines, asked, {"mcp_response": {"jsonrpc": "2.0", "id": number, "result": result}})


async def _answer(lines: Lines, asked: Any, response: Block) -> None:
    answer = {"subtype": "success", "request_id": asked["request_id"], "response": response}
    await lines.send({"type": "control_response", "response": answer})
