"""What holds for every command, with the sandbox on or off."""

import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import pytest
import trio

import support
from support.checkouts import make_shell, output_of
from support.needs import needs_sandbox
from support.processes import unique_sleep, wait_until_running

DAEMON = """
import pathlib, sys, trio
from support.checkouts import make_shell
shell = make_shell(pathlib.Path(sys.argv[1]), enabled=sys.argv[2] == "True")
trio.run(lambda: shell.run(sys.argv[3], timeout_s=60))
"""


@pytest.fixture(params=[pytest.param(True, marks=needs_sandbox, id="on"), pytest.param(False, id="off")])
def shell(request, tmp_path):
    return make_shell(tmp_path, enabled=request.param)


async def test_a_command_works_in_the_tree_with_a_home_and_a_tmp_of_its_own(shell):
    (shell.tree / "sub").mkdir()
    await shell.run('echo "$WORD" | tee here ~/home "$TMPDIR/tmp"', cwd="sub", env={"WORD": "hi"}, timeout_s=20)
    written = (shell.tree / "sub/here", shell.home / "home", shell.tmp / "tmp")
    assert [file.read_text() for file in written] == ["hi\n"] * 3


async def test_arguments_reach_the_program_as_they_are(shell):
    assert await output_of(shell, ["printf", "%s|", "a b", "$HOME", "*"]) == "a b|$HOME|*|"


async def test_a_missing_program_is_exit_code_127(shell):
    assert (await shell.run(["no-such-program"], timeout_s=20)).exit_code == 127


async def test_a_closed_pipe_ends_its_writer_quietly(shell):
    assert await output_of(shell, "yes | head -1") == "y"


@pytest.mark.parametrize(
    ("command", "succeeds"),
    [
        ("read x", False),
        ("read x < /dev/tty", False),
        ("git commit --allow-empty", False),
        ('git commit -qm "$(seq 500)" --allow-empty && git --paginate log', True),
    ],
)
async def test_nothing_waits_for_a_person(shell, command, succeeds):
    await output_of(shell, "git init -q && git config user.name a && git config user.email a@example.test")
    finished = await shell.run(command, timeout_s=20)
    assert (finished.ok, finished.timed_out) == (succeeds, False)


async def test_a_command_that_runs_too_long_is_stopped_with_its_output_so_far(shell):
    finished = await shell.run("echo started; sleep 300", timeout_s=1)
    assert (finished.timed_out, finished.ok, finished.stdout.text) == (True, False, "started\n")


async def test_huge_output_takes_little_memory(shell):
    tracemalloc.start()
    finished = await shell.run("echo first; head -c 200000000 /dev/zero; echo last", timeout_s=60, keep_bytes=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert finished.stdout.text.replace("\0", "") == "first\n\n[... 199,999,911 bytes dropped ...]\nlast\n"
    assert peak < 5_000_000


async def test_the_daemons_environment_stays_out(shell, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up-value")
    assert "made-up-value" not in await output_of(shell, "env")


@pytest.mark.parametrize("ending", ["finish", "cancel"])
async def test_background_processes_end_with_the_command(shell, ending):
    sleep = unique_sleep()
    command = f"{sleep} & setsid {sleep} & until [ -e finish ]; do sleep 0.01; done"
    async with trio.open_nursery() as nursery:
        nursery.start_soon(partial(shell.run, command, timeout_s=60))
        await wait_until_running(sleep, 2)
        (shell.tree / ending).touch()
        if ending == "cancel":
            nursery.cancel_scope.cancel()
        asked = trio.current_time()
    await wait_until_running(sleep, 0)
    assert trio.current_time() - asked < 2


async def test_everything_dies_with_a_daemon_that_is_killed(shell, tmp_path):
    sleep = unique_sleep()
    argv = [sys.executable, "-c", DAEMON, tmp_path / "other", str(shell.sandbox.enabled), f"setsid {sleep} & {sleep}"]
    with subprocess.Popen(argv, cwd=Path(support.__file__).parent.parent) as daemon:
        try:
            await wait_until_running(sleep, 2)
        finally:
            daemon.kill()
    await wait_until_running(sleep, 0)
