"""`sandbox.allow_ports`, with a server of the test's own for the database."""

import socket
from functools import partial

import pytest
import trio
from attrs import evolve

from nh.adapters.config.loading import load_settings
from nh.adapters.config.settings import SandboxSettings, Server, Settings
from nh.adapters.home import Home
from nh.adapters.lock import announce, hold_lock
from nh.adapters.sandbox.confine import sandbox_for
from nh.domain.failures import Trouble
from support.checkouts import make_shell, output_of
from support.needs import needs_sandbox


async def start_database(nursery):
    """Like many, it speaks first."""

    async def answer(stream):
        await stream.send_all(b"ready\n")
        async for query in stream:
            await stream.send_all(query.upper())

    (listener,) = await nursery.start(partial(trio.serve_tcp, answer, 0, host="127.0.0.1"))
    return listener.socket.getsockname()[1]


def query(port):
    return f"exec 3<>/dev/tcp/localhost/{port} && read a <&3 && echo select >&3 && read b <&3 && echo $a $b"


@needs_sandbox
@pytest.mark.parametrize("online", [True, False])
async def test_the_listed_ports_are_reached_and_no_other(tmp_path, nursery, online):
    first, second, other = [await start_database(nursery) for _ in range(3)]
    shell = evolve(make_shell(tmp_path, allow_ports=(first, second)), online=online)
    assert await output_of(shell, f"{query(first)}; {query(second)}") == "ready SELECT\nready SELECT"
    assert "Connection refused" in (await shell.run(query(other), timeout_s=20)).stdout.text
    assert not shell.sandbox.keeps_runs_apart


@needs_sandbox
async def test_a_database_that_is_not_running_is_named(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        finished = await make_shell(tmp_path, allow_ports=(port,)).run(query(port), timeout_s=20)
    assert f"nothing on this machine answers on port {port}" in finished.stdout.text


def test_our_own_port_is_never_allowed_wherever_the_daemon_really_listens(tmp_path):
    home = Home(tmp_path)
    settings = Settings(server=Server(port=8420), sandbox=SandboxSettings(allow_ports=(5432, 8420, 9000)))
    with hold_lock(home) as lock:
        announce(lock, "127.0.0.1", 9000, foreground=False)
        assert sandbox_for(settings, home, tmp_path, {}).allow_ports == (5432,)


def test_a_port_that_cannot_be_served_is_refused_with_the_range(tmp_path):
    home = Home(tmp_path)
    home.config.write_text("sandbox: {allow_ports: [5432, 80]}")
    with pytest.raises(Trouble, match=r"sandbox.allow_ports .* 1024 to 65535"):
        load_settings(home, print)
