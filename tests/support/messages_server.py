"""A scripted Messages API on loopback that refuses what Anthropic's refuses.

Each role has a queue of replies. Once a queue is empty, the role plays its part in fixing `mean([])`.
"""

import contextlib
import json
import re
import threading
import time
import uuid
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.repos import BUGGY, FIXED, NEW_TEST

KEY = "sk-ant-api03-made-up-for-tests"
FIELDS = {"model", "max_tokens", "messages", "system", "tools", "stream", "cache_control", "thinking", "tool_choice"}


def call(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def text(words):
    return {"type": "text", "text": words}


def finding(passed=True, severity="nit", file="stats.py", line=1, evidence="The guard comes first.", **more):
    return {"passed": passed, "severity": severity, "file": file, "line": line, "evidence": evidence, **more}


def approval(request, **place):
    criteria = re.search(r"<criteria>\n(.*?)\n</criteria>", request.text, re.DOTALL)[1]
    numbers = re.findall(r"^(\d+)\. ", criteria, re.MULTILINE)
    return call("submit_review", findings=[finding(criterion=int(number), **place) for number in numbers])


PLAN = call(
    "submit_plan",
    criteria=["mean([]) returns 0.0"],
    files=["stats.py", "tests/test_empty.py"],
    approach="Guard the division in mean().",
    test_plan="tests/test_empty.py fails before the fix and passes after it.",
)
FINISH = call("finish", summary="mean([]) now returns 0.0, with a regression test.")
WRITE_TEST = call("write", path="tests/test_empty.py", content=NEW_TEST)
EDIT = call("edit", path="stats.py", old=BUGGY, new=FIXED)
FIX = [call("read", path="stats.py"), WRITE_TEST, EDIT, call("bash", command="python -m pytest -q"), FINISH]


@dataclass
class Error:
    status: int
    kind: str = "api_error"
    message: str = "scripted"
    headers: dict = field(default_factory=dict)


@dataclass
class Page:
    """Something that is not the API, such as a proxy's error page."""

    status: int = 200


@dataclass
class Stop:
    reason: str | None
    blocks: list


@dataclass
class Broken:
    """Half a tool call, and then the connection stalls, is cut, or carries an error event."""

    how: str


@dataclass
class Hold:
    """Waits to be released, then gives `reply`, or else the role's usual one."""

    reply: object = None
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


@dataclass
class Request:
    body: dict
    at: float
    usage: dict | None = None
    """Set once it has been answered in full."""

    @property
    def role(self):
        names = {tool["name"] for tool in self.body["tools"]}
        roles = {"submit_plan": "planner", "submit_review": "reviewer", "edit": "coder", "finish": "investigator"}
        return next(role for name, role in roles.items() if name in names)

    @property
    def turn(self):
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def blocks(self):
        return [block for message in self.body["messages"] for block in message["content"]]

    @property
    def results(self):
        return [block["content"] for block in self.blocks if block["type"] == "tool_result"]

    @property
    def text(self):
        return "\n".join([*(block.get("text", "") for block in self.blocks), *self.results])

    @property
    def prompt(self):
        """The bytes that the provider reads, in the order in which it caches them."""
        parts = [self.body["tools"], self.body["system"], *self.body["messages"]]
        return "".join(json.dumps(part, separators=(",", ":"), ensure_ascii=False) for part in parts).encode()


def why_invalid(body):
    if unknown := body.keys() - FIELDS:
        return f"{unknown}: Extra inputs are not permitted"
    if not (isinstance(body.get("model"), str) and 1 <= body.get("max_tokens", 0) <= 128_000):
        return "model and max_tokens are required"
    names = [tool["name"] for tool in body["tools"]]
    if len(set(names)) < len(names) or any(tool["input_schema"]["type"] != "object" for tool in body["tools"]):
        return "tools: names must be unique and schemas must be objects"
    if json.dumps(body).count('"cache_control": {') > 4:
        return "A maximum of 4 blocks with cache_control may be provided"
    roles = [message["role"] for message in body["messages"]]
    if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
        return "messages: roles must alternate, from user to user"
    pending, seen = [], set()
    for message in body["messages"]:
        if problem := _why_message_is_invalid(message["content"], pending):
            return problem
        pending = [block["id"] for block in message["content"] if block["type"] == "tool_use"]
        if seen & set(pending):
            return "tool_use ids must be unique"
        seen |= set(pending)
    return None


def _why_message_is_invalid(blocks, pending):
    if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        return "messages: content must be non-empty"
    results = [block for block in blocks if block["type"] == "tool_result"]
    if sorted(block["tool_use_id"] for block in results) != sorted(pending) or blocks[: len(results)] != results:
        return "each tool_use must have one tool_result, at the start of the next message"
    if any(block.get("is_error") and not block["content"] for block in results):
        return "tool_result: content cannot be empty if is_error is true"
    if any(block["type"] == "thinking" and block["signature"] != f"signed:{block['thinking']}" for block in blocks):
        return "thinking: invalid signature"
    if any(block["type"] == "tool_use" and not isinstance(block["input"], dict) for block in blocks):
        return "tool_use.input: must be an object"
    return None


class MessagesServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler=None):
        super().__init__(("127.0.0.1", 0), handler or Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.queues = defaultdict(deque)
        self.always = {}
        """By role, or "*": a reply, or a function of the request, that replaces the usual one."""
        self.requests = []
        self.violations = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, **replies):
        for role, queue in replies.items():
            self.queues[role].extend(queue)

    def of(self, role):
        return [request for request in self.requests if request.role == role]

    def usual(self, request):
        if request.role == "coder":
            return FIX[min(request.turn, len(FIX) - 1)]
        return PLAN if request.role == "planner" else approval(request)

    def next_reply(self, request):
        queue = self.queues[request.role]
        reply = queue.popleft() if queue else self.always.get(request.role) or self.always.get("*")
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Hold):
            reply.reached.set()
            while not (reply.released.wait(0.05) or self.closing.is_set()):
                pass
            reply = reply.reply
        return reply or self.usual(request)

    def usage(self, request, blocks):
        """Four bytes a token, with whatever an earlier request began with read from the cache."""
        prompt = request.prompt
        earlier = (other.prompt for other in reversed(self.requests[-50:]) if other.usage)
        cached = len(next((other for other in earlier if prompt.startswith(other)), b""))
        return {
            "input_tokens": 3,
            "cache_read_input_tokens": cached // 4,
            "cache_creation_input_tokens": (len(prompt) - cached) // 4,
            "output_tokens": min(len(json.dumps(blocks)) // 4, request.body["max_tokens"]),
        }

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if {self.headers["x-api-key"], self.headers["Authorization"]} - {None, KEY} != {f"Bearer {KEY}"}:
            return self._error(Error(401, "authentication_error", "invalid key"))
        headed = self.path == "/v1/messages" and self.headers["anthropic-version"]
        if problem := why_invalid(body) if headed else "wrong path, or no anthropic-version":
            self.server.violations.append(problem)
            return self._error(Error(400, "invalid_request_error", problem))
        return self.respond(Request(body, time.time()))

    def respond(self, request):
        self.server.requests.append(request)
        match self.server.next_reply(request):
            case Error() as error:
                return self._error(error)
            case Page(status):
                return self._send(status, "<html><h1>Bad gateway</h1></html>", "text/html")
            case Broken(how):
                return self._break(request, how)
            case Stop(reason, blocks):
                return self._answer(request, blocks, reason)
            case reply:
                blocks = reply if isinstance(reply, list) else [reply]
                uses_tools = any(block["type"] == "tool_use" for block in blocks)
                return self._answer(request, blocks, "tool_use" if uses_tools else "end_turn")

    def _answer(self, request, blocks, stop_reason):
        usage = self.server.usage(request, blocks)
        request.usage = usage
        self._send(200, _as_stream(_events(request, blocks, stop_reason, usage)), "text/event-stream")

    def _break(self, request, how):
        blocks = [call("bash", command="echo never finished")]
        events = [*_events(request, blocks, "tool_use", self.server.usage(request, blocks))][:4]
        if how == "error":
            events.append({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        data = _as_stream(events)
        self._send(200, data, "text/event-stream", {"Content-Length": len(data) + 1000 * (how != "error")})
        self.close_connection = True
        if how == "stall":
            self.server.closing.wait()

    def _error(self, error):
        body = json.dumps({"type": "error", "error": {"type": error.kind, "message": error.message}})
        self._send(error.status, body, "application/json", error.headers)

    def _send(self, status, body, kind, headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


def _events(request, blocks, stop_reason, usage):
    message = {"type": "message", "role": "assistant", "model": request.body["model"], "content": []}
    message["id"] = f"msg_{uuid.uuid4().hex[:24]}"
    yield {"type": "message_start", "message": {**message, "stop_reason": None, "usage": {**usage, "output_tokens": 1}}}
    yield {"type": "ping"}
    for index, block in enumerate(blocks):
        if block["type"] == "tool_use":
            empty = {**block, "id": f"toolu_{uuid.uuid4().hex[:24]}", "input": {}}
            whole = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
            kind, name = "input_json_delta", "partial_json"
        else:
            kind, name, whole = f"{block['type']}_delta", block["type"], block[block["type"]]
            empty = {"type": name, name: ""}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        deltas = [{"type": kind, name: piece} for piece in (whole[: len(whole) // 2], whole[len(whole) // 2 :])]
        deltas += [{"type": "signature_delta", "signature": f"signed:{whole}"}] * (name == "thinking")
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    if stop_reason:
        output = {"output_tokens": usage["output_tokens"]}
        yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": output}
        yield {"type": "message_stop"}


def _as_stream(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
