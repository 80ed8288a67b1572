import contextlib
import socket
import sqlite3
import subprocess
import sys

import pytest

from nh.cli.commands.add import KINDS
from nh.domain.tickets import Kind
from support.repos import git
from support.world import TITLE


@pytest.mark.parametrize("command", ["status", "task list", "--help"])
def test_quick_commands_import_nothing_heavy(world, command):
    world.add("--no-run")
    run = subprocess.run(
        [sys.executable, "-X", "importtime", world.command, *command.split()],
        env=world.env,
        capture_output=True,
        text=True,
        check=True,
    )

    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "nh.cli.main" in imported
    assert not imported & {"trio", "attrs", "attr", "yaml", "pygit2", "http.client", "anthropic", "quart"}


def test_reading_commands_work_on_an_empty_home_and_create_nothing(world):
    world.env["NH_HOME"] = str(world.folder / "elsewhere")

    assert "daemon not running" in world.nh("status").stdout
    assert [world.json(*command) for command in (("task", "list"), ("agents",), ("blocked",), ("rules",))] == [[]] * 4
    assert world.nh("stop").stdout == "nh is not running\n"
    assert world.nh("config", "show", "--key", "server.port").stdout == "8420\n"
    assert world.nh("config", "path").stdout == f"{world.folder}/elsewhere/config.yaml\n"
    assert not (world.folder / "elsewhere").exists()


def test_errors_are_one_line_with_the_next_step(world):
    git(world.folder, "init", "--quiet", "empty")
    for code, said, command in [
        (1, "`nh task list`", ("task", "show", "abc")),
        (1, "`nh start`", ("actors",)),
        (1, "the nearest is llm.base_url", ("config", "show", "--key", "llm.baseurl")),
        (1, "no commits yet", ("task", "add", TITLE, "--repo", world.folder / "empty")),
        (2, "nh task add --help", ("task", "add")),
        (2, "No such command", ("frobnicate",)),
    ]:
        [line] = world.nh(*command, code=code).stderr.splitlines()
        assert said in line


def test_a_second_daemon_and_a_busy_port_are_refused_but_a_foreground_run_finds_another(world):
    world.start()
    assert "already running" in world.nh("start", code=1).stderr
    world.stop()

    with socket.create_server(("127.0.0.1", 0)) as busy:
        world.configure(server={"port": busy.getsockname()[1]})
        assert "--port" in world.nh("start", code=1).stderr
        assert world.add("--no-run")["status"] == "staged"


def test_an_api_key_in_subscription_mode_stops_start_up(world):
    world.configure(llm={"auth_mode": "subscription"})
    assert "ANTHROPIC_API_KEY is set but llm.auth_mode is subscription" in world.nh("start", code=1).stderr


@pytest.mark.parametrize("said", ["cannot be read", "a newer version"])
def test_a_database_that_cannot_be_used_is_named_and_left_alone(world, said):
    if "newer" in said:
        with contextlib.closing(sqlite3.connect(world.home.database)) as db:
            db.execute("PRAGMA user_version = 999")
    else:
        world.home.database.write_bytes(b"not a database" * 100)
    before = world.home.database.read_bytes()

    for command in ("start", "status"):
        assert said in world.nh(command, code=1).stderr
    assert world.home.database.read_bytes() == before


def test_the_command_line_offers_every_kind():
    assert set(KINDS) == set(Kind)


def test_the_demo_needs_no_credential_and_leaves_the_home_alone(world):
    world.env["NH_HOME"] = str(world.folder / "unused")

    shown = world.nh("demo").stdout

    assert "Only the model's replies are scripted" in shown
    assert "attempt 1 sent back by review" in shown
    assert all(
        part in shown for part in ("**tests** passed", "**repro** passed", "- [x] median([1, 2, 3, 4])", "2 attempts")
    )
    assert not (world.folder / "unused").exists()
