import json
import re
import socket

import pytest
import trio
from trio_websocket import open_websocket_url

from nh.adapters.lock import find_holder
from nh.api.routes import ROUTES
from support.world import TITLE

TASK_FIELDS = "id title status lane kind external_id repo_path branch pr_url pr_body cost_usd attempts blocker"
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


@pytest.fixture
def daemon(world):
    world.start()
    return world


def websocket(world, query):
    headers = [(b"Authorization", f"Bearer {world.home.token.read_text()}".encode())]
    return open_websocket_url(f"ws://{find_holder(world.home).address}/ws{query}", extra_headers=headers)


def test_a_foreign_origin_a_foreign_host_and_a_missing_token_are_refused_everywhere(daemon):
    port = find_holder(daemon.home).port
    refusals = [
        (401, {"Authorization": None}),
        (401, {"Authorization": "Bearer wr\xf6ng"}),
        (403, {"Origin": "http://example.test"}),
        (403, {"Origin": f"http://127.0.0.1:{port + 1}"}),
        (403, {"Origin": "null"}),
        (403, {"Host": f"example.test:{port}"}),
    ]
    guarded = [(route.method, route.path.replace("{id}", "ab")) for route in ROUTES[1:]]
    for status, headers in refusals:
        for method, path in (*guarded, ("GET", "/openapi.json"), ("GET", "/nothing")):
            answer = daemon.http(method, path, **headers)
            assert (answer[0], [*answer[1]]) == (status, ["detail"])
        assert daemon.http("GET", "/ws", **UPGRADE, **headers)[0] == status
    assert daemon.http("GET", "/ws", **UPGRADE)[0] == 101
    assert daemon.http("GET", "/healthz", Authorization=None) == (200, {"ok": True})
    assert daemon.http("GET", "/api/tasks", Origin=f"http://localhost:{port}") == (200, [])
    assert (daemon.home.root.stat().st_mode & 0o777, daemon.home.token.stat().st_mode & 0o777) == (0o700, 0o600)


def test_bad_requests_name_their_cause_and_create_nothing(daemon):
    good = {"title": TITLE, "repo_path": str(daemon.repo)}
    for status, said, body in [
        (422, "not JSON", b"{"),
        (422, "not JSON", b"[" * 100_000),
        (422, "JSON object", []),
        (422, "title", {"repo_path": "/"}),
        (422, "string at title", {**good, "title": None}),
        (422, "empty", {**good, "title": " "}),
        (422, "limit is 500", {**good, "title": "x" * 501}),
        (422, "256 KiB", {**good, "description": "x" * 300_000}),
        (422, "list at acceptance_criteria", {**good, "acceptance_criteria": "abc"}),
        (422, "true or false", {**good, "staged": "false"}),
        (422, "one of feature", {**good, "kind": "chore"}),
        (422, "above zero", {**good, "max_usd": -1}),
        (422, "not a git checkout", {**good, "repo_path": str(daemon.home.root)}),
        (422, "absolute path", {**good, "repo_path": "."}),
        (413, "1 MiB", {**good, "description": "x" * (1 << 20)}),
    ]:
        answer = daemon.http("POST", "/api/tasks", body)
        assert (answer[0], said in answer[1]["detail"]) == (status, True), answer
    for query in ("limit=0", "limit=x", "offset=-1", f"offset={'9' * 30}", "status=nope"):
        assert daemon.http("GET", f"/api/tasks?{query}")[0] == 422
    assert daemon.http("GET", "/api/tasks/%25")[0] == 404
    assert daemon.http("GET", "/api/tasks") == (200, [])


def test_tasks_are_listed_newest_first_and_commands_check_the_status(daemon):
    first, second = (daemon.post_task(staged=True, external_id=name) for name in ("A-1", "A-2"))
    path = f"/api/tasks/{first['id'][:8]}"

    assert {*TASK_FIELDS.split(), "created_at", "updated_at"} <= first.keys()
    assert daemon.http("GET", path)[1] == daemon.json("task", "show", first["id"]) == first
    assert daemon.http("GET", "/api/tasks")[1] == [second, first]
    assert daemon.http("GET", "/api/tasks?limit=1&offset=1")[1] == [first]
    assert (
        daemon.http("POST", "/api/tasks", {"title": "x", "repo_path": str(daemon.repo), "external_id": "A-1"})[0] == 409
    )
    assert daemon.http("GET", f"{path}/diff") == (200, "")
    assert daemon.http("POST", f"{path}/send-back", {"message": "no"})[0] == 409
    assert daemon.http("POST", f"{path}/steer", {"message": " "})[0] == 422
    assert daemon.http("POST", f"{path}/cancel")[1]["status"] == "cancelled"
    assert daemon.http("POST", f"{path}/cancel")[0] == 409
    assert daemon.http("GET", "/api/tasks?status=staged")[1] == [second]


async def test_the_websocket_sends_every_event_after_its_cursor_in_order_and_once(daemon):
    daemon.post_task(staged=True)
    received = []
    async with websocket(daemon, "?after=3") as link:
        task = await trio.to_thread.run_sync(daemon.post_task)
        while not any(event["kind"] == "workspace_removed" for event in received):
            frame = json.loads(await link.get_message())
            received += frame["events"]

    assert [event["seq"] for event in received] == list(range(4, 4 + len(received)))
    own = [event for event in received if event["task_id"] == task["id"]]
    assert own == daemon.http("GET", f"/api/tasks/{task['id']}/events")[1][: len(own)]
    assert [event["status"] for event in own if event["kind"] == "status_changed"] == [
        *("pending", "context", "planning", "implementing", "testing", "reviewing", "delivering", "awaiting_approval")
    ]
    assert "+        return 0.0" in daemon.http("GET", f"/api/tasks/{task['id']}/diff")[1]


def test_broken_and_stalled_clients_harm_neither_the_server_nor_its_shutdown(daemon):
    holder = find_holder(daemon.home)
    headers = {"Host": holder.address, "Authorization": f"Bearer {daemon.home.token.read_text()}", **UPGRADE}
    handshake = "".join(("GET /ws HTTP/1.1\r\n", *(f"{name}: {value}\r\n" for name, value in headers.items()))).encode()
    for rest in (b"Sec-WebSocket-Protocol: \xff\r\n\r\n", b"\r\n\x81\x81\0\0\0\0x"):
        with socket.create_connection((holder.host, holder.port)) as broken:
            broken.sendall(handshake + rest)
            broken.recv(100)
    with socket.create_connection((holder.host, holder.port)) as stalled:
        stalled.sendall(handshake + b"\r\n")
        for _ in range(40):
            daemon.post_task(staged=True, description="x" * 250_000)

        assert daemon.http("GET", "/api/actors")[1]["recent_crashes"] == []
        assert daemon.nh("stop").stdout == "stopped\n"
        daemon.daemon.wait(30)


def test_openapi_gives_every_operation_concrete_types(daemon):
    document = daemon.http("GET", "/openapi.json")[1]

    schemas = document["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document))) <= set(schemas)
    for route in ROUTES:
        operation = document["paths"][route.path][route.method.lower()]
        assert all(media["schema"] for media in operation["responses"][str(route.status)]["content"].values())
        assert ("requestBody" in operation) is bool(route.request)
    assert schemas["TaskView"]["properties"].keys() == daemon.post_task(staged=True).keys()
