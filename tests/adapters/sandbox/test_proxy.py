"""The way out of the sandbox. Every server here is the test's own, on loopback."""

import base64
import contextlib

import pytest
import trio
from attrs import evolve

from nh.adapters.sandbox.bubblewrap import PROXY_PORT
from nh.adapters.sandbox.network import ANY_HOST, Network, is_listed, is_outside
from support.checkouts import make_shell, output_of
from support.needs import needs, needs_sandbox

pytestmark = [needs_sandbox, needs("curl")]

# Without the last option, curl would look for a loopback server inside the sandbox.
CURL = "curl --silent --show-error --noproxy ''"


class Server:
    def __init__(self):
        self.port, self.requests = 0, []

    async def answer(self, stream):
        with contextlib.suppress(trio.BrokenResourceError):
            self.requests.append((await stream.receive_some()).decode())
            body = b"x" * 5_000_000 if "/large" in self.requests[-1] else b"hello"
            await stream.send_all(b"HTTP/1.0 200 OK\r\n\r\n" + body)


@pytest.fixture
async def server(nursery, monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    server = Server()
    (listener,) = await nursery.start(
        lambda task_status: trio.serve_tcp(server.answer, 0, host="127.0.0.1", task_status=task_status)
    )
    server.port = listener.socket.getsockname()[1]
    return server


def taking_loopback_for_outside(shell, *allowed):
    return evolve(shell, network=Network(allowed, accepts_address=lambda _: True))


async def test_a_server_on_this_machine_is_out_of_direct_reach(tmp_path, server):
    finished = await make_shell(tmp_path).run(f"curl --silent http://127.0.0.1:{server.port}", timeout_s=20)
    assert (finished.exit_code, server.requests) == (7, [])


async def test_a_command_has_a_loopback_of_its_own(tmp_path, server):
    script = f"import socket; s = socket.create_server(a := ('127.0.0.1', {server.port})); socket.create_connection(a)"
    await output_of(make_shell(tmp_path), ["python", "-c", script])
    assert server.requests == []


@pytest.mark.parametrize("mode", ["", "--proxytunnel"])
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
async def test_this_machine_is_refused_even_when_any_host_is_allowed(tmp_path, server, mode, host):
    shell = evolve(make_shell(tmp_path, allow_hosts=(host,)), network=Network((ANY_HOST,)))
    finished = await shell.run(f"{CURL} {mode} http://{host}:{server.port} >/dev/null", timeout_s=20)
    assert f"refused {host}:{server.port}, which is this machine" in finished.stdout.text
    assert (server.requests, shell.network.reached) == ([], set())


@pytest.mark.parametrize("mode", ["", "--proxytunnel"])
async def test_a_listed_host_is_reached_and_remembered(tmp_path, server, mode):
    shell = taking_loopback_for_outside(make_shell(tmp_path), f"localhost:{server.port}")
    assert await output_of(shell, f"{CURL} {mode} 'http://localhost:{server.port}/large?a=1' | wc -c") == "5000000"
    assert server.requests[0].startswith("GET /large?a=1 HTTP/1.1\r\n")
    assert shell.network.reached == {f"localhost:{server.port}"}


async def test_the_users_hosts_are_allowed_too(tmp_path, server):
    shell = taking_loopback_for_outside(make_shell(tmp_path, allow_hosts=("localhost",)))
    assert await output_of(shell, f"{CURL} http://localhost:{server.port}") == "hello"


async def test_a_refused_host_is_named_even_when_the_command_hides_it(tmp_path, server):
    shell = taking_loopback_for_outside(make_shell(tmp_path), "127.0.0.1")
    finished = await shell.run(f"{CURL} https://localhost:{server.port} &>/dev/null", timeout_s=20, merge_stderr=False)
    assert (finished.stdout.text, server.requests) == ("", [])
    assert f"refused localhost:{server.port}; to allow it, add localhost to sandbox.allow_hosts" in finished.stderr.text


async def test_a_request_that_makes_no_sense_harms_nothing(tmp_path, server):
    shell = taking_loopback_for_outside(make_shell(tmp_path), "localhost")
    for request in ("nonsense", "GET / HTTP/1.1", "CONNECT localhost:99999 HTTP/1.1", r"CONNECT \xff:1 HTTP/1.1"):
        script = rf"exec 3<>/dev/tcp/127.0.0.1/{PROXY_PORT}; printf '{request}\r\n\r\n' >&3; head -1 <&3"
        assert await output_of(shell, script) == "HTTP/1.1 400 Bad Request"


async def test_the_daemons_own_proxy_is_used_and_its_login_stays_outside(tmp_path, server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:p%40ss@127.0.0.1:{server.port}")
    shell = taking_loopback_for_outside(make_shell(tmp_path), "localhost")
    output = await output_of(shell, f"{CURL} http://localhost:{server.port}/a; env")
    assert output.startswith("hello")
    assert "p%40ss" not in output
    assert server.requests[0].startswith(f"GET http://localhost:{server.port}/a HTTP/1.1")
    assert base64.b64encode(b"me:p@ss").decode() in server.requests[0]


@pytest.mark.parametrize("address", ["127.8.8.8", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::", "169.254.1.1", "fe80::1"])
def test_loopback_and_link_local_addresses_are_not_outside(address):
    assert not is_outside(address)


@pytest.mark.parametrize("address", ["198.51.100.7", "2001:db8::7"])
def test_other_addresses_are_outside(address):
    assert is_outside(address)


def test_a_pattern_names_a_host_a_port_or_a_domain():
    patterns = ("A.test", "b.test:443", "*.c.test")
    assert all(is_listed(*place, patterns) for place in (("a.test", 22), ("b.test", 443), ("x.c.test", 80)))
    assert not any(is_listed(*place, patterns) for place in (("x.a.test", 22), ("b.test", 22), ("xc.test", 80)))
