"""Scripted servers for the real `claude` and `codex` programs. Both take the Messages server's scripts."""

import contextlib
import json
import shutil
import time
import uuid
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from nh.adapters.agent.roles import TOOLS
from support.messages_server import FIX, Error, Handler, MessagesServer, Request, text, why_invalid
from support.needs import needs

TOKEN = "sk-ant-oat01-made-up-for-tests"
OPENAI_KEY = "sk-made-up-for-tests"

_OUR_TOOLS = {name for names in TOOLS.values() for name in names}
_CLAUDE_ADDS = ("metadata", "context_management", "output_config")

each_program = pytest.mark.parametrize(
    "program", [pytest.param(name, marks=[pytest.mark.toolchains, needs(name, "node")]) for name in ("claude", "codex")]
)


class VendorServer(MessagesServer):
    """Also the program's proxy, so that a call to any other host is refused, and counts as a violation."""

    def __init__(self, program):
        super().__init__({"claude": _ClaudeHandler, "codex": _CodexHandler}[program])
        self.program = program
        self.key = {"claude": TOKEN, "codex": OPENAI_KEY}[program]
        self.key_name = {"claude": "CLAUDE_CODE_OAUTH_TOKEN", "codex": "OPENAI_API_KEY"}[program]

    @property
    def settings(self):
        llm = {"auth_mode": "subscription", "base_url": self.url, "codex_base_url": f"{self.url}/v1"}
        return {"worker": {"backend": self.program}, "llm": llm}

    def environment(self, path="/usr/bin:/bin"):
        folders = [str(Path(shutil.which(name)).parent) for name in (self.program, "node")]
        proxies = {"HTTPS_PROXY": self.url, "HTTP_PROXY": self.url, "NO_PROXY": "127.0.0.1"}
        return {"PATH": ":".join([path, *folders]), **proxies}

    def usual(self, request):
        if request.role == "coder":
            return FIX[min(request.turn + request.text.count("<you_called>"), len(FIX) - 1)]
        return super().usual(request)

    def spent_quota(self, resets_at):
        if self.program == "codex":
            headers = {"x-codex-primary-used-percent": 100, "x-codex-primary-reset-at": resets_at}
            return Error(429, "usage_limit_reached", headers=headers)
        told = {"status": "rejected", "reset": resets_at, "representative-claim": "five_hour"}
        return Error(429, "rate_limit_error", headers={f"anthropic-ratelimit-unified-{k}": v for k, v in told.items()})

    def too_long(self):
        if self.program == "codex":
            return Error(200, "context_length_exceeded", "Your input exceeds the context window of this model.")
        return Error(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum")


def use_program(world, program):
    """Gives the world that program's credential and server, and no other."""
    world.model.close()
    world.model = VendorServer(program)
    world.configure(**world.model.settings)
    world.home.env.write_text(f"{world.model.key_name}={world.model.key}\n")
    (world.folder / "tmp").mkdir()
    world.env |= {**world.model.environment(world.env["PATH"]), "TMPDIR": str(world.folder / "tmp")}


def processes_at_home_in(folder):
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if f"HOME={folder}/tmp/nh-model-".encode() in environ.read_bytes():
                found.append(int(environ.parent.name))
    return found


class _VendorHandler(Handler, BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.violations.append(f"{self.command} {self.path}")
        self._error(Error(403))

    def do_GET(self):
        self.do_CONNECT()

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["x-api-key"] or self.headers["Authorization"] != f"Bearer {self.server.key}":
            return self._error(Error(401, "authentication_error", "invalid key"))
        if self.path.partition("?")[0] != self.route:
            return self.do_CONNECT()
        body = self.as_messages(sent)
        foreign = {tool["name"] for tool in body["tools"]} - _OUR_TOOLS
        if problem := f"tools that are not ours: {foreign}" if foreign else why_invalid(body):
            self.server.violations.append(problem)
            return self._error(Error(400, "invalid_request_error", problem))
        return self.respond(Request(body, time.time()))


class _ClaudeHandler(_VendorHandler):
    route = "/v1/messages"

    def as_messages(self, sent):
        turns = ((message["role"], map(_plain, _as_blocks(message["content"]))) for message in sent["messages"])
        return {name: sent[name] for name in sent if name not in _CLAUDE_ADDS} | {"messages": _merged(turns)}


class _CodexHandler(_VendorHandler):
    route = "/v1/responses"

    def as_messages(self, sent):
        tools = [{"name": t.get("name", t["type"]), "input_schema": t.get("parameters")} for t in sent["tools"]]
        messages = _merged(map(_from_item, sent["input"]))
        return {"model": sent["model"], "max_tokens": 128_000, "system": [], "tools": tools, "messages": messages}

    def _answer(self, request, blocks, stop_reason):
        usage = request.usage = self.server.usage(request, blocks)
        read, written = sum(usage.values()) - usage["output_tokens"], usage["output_tokens"]
        counts = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        counts["input_tokens_details"] = {"cached_tokens": usage["cache_read_input_tokens"]}
        done = {"type": "response.completed", "response": {"id": f"resp_{uuid.uuid4().hex}", "usage": counts}}
        self._stream([*map(_item_done, blocks), done])

    def _break(self, request, how):
        self._stream([{"type": "response.output_text.delta", "delta": "never fini"}])

    def _error(self, error):
        if error.status != 200:
            return super()._error(error)
        return self._stream(
            [{"type": "response.failed", "response": {"error": {"code": error.kind, "message": error.message}}}]
        )

    def _stream(self, events):
        events = [{"type": "response.created", "response": {"id": "resp"}}, *events]
        lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self._send(200, "".join(lines), "text/event-stream")


def _as_blocks(content):
    return [text(content)] if isinstance(content, str) else content


def _plain(block):
    block = {name: value for name, value in block.items() if name != "cache_control"}
    if block["type"] == "tool_result":
        block["content"] = "".join(part["text"] for part in _as_blocks(block["content"]))
    return block


def _merged(turns):
    """What a program says in its own name counts as the user's, so that tests see that too."""
    messages = []
    for role, blocks in turns:
        role = "assistant" if role == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += blocks
    return messages


def _from_item(item):
    if item["type"] == "function_call":
        call = {"type": "tool_use", "id": item["call_id"], "name": item["name"]}
        return "assistant", [{**call, "input": {"arguments": item["arguments"]}}]
    if item["type"] == "function_call_output":
        return "user", [_plain({"type": "tool_result", "tool_use_id": item["call_id"], "content": item["output"]})]
    return item["role"], [text(part["text"]) for part in item["content"]]


def _item_done(block):
    if block["type"] == "text":
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": block["text"]}]}
    else:
        arguments = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
        item = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}", "name": block["name"]}
        item["arguments"] = arguments
    return {"type": "response.output_item.done", "item": item}
