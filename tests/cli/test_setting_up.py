"""`nh init`, `nh auth` and `nh doctor`."""

import json
import os
import pty
import select
import subprocess

import pytest

from support.messages_server import FINISH, KEY, call, text
from support.vendors import TOKEN


@pytest.fixture
def new(world):
    world.home.config.unlink()
    world.home.env.unlink()
    return world


def piped(world, *arguments, stdin, code=0):
    process = world.spawn(*arguments, stdin=subprocess.PIPE, stderr=subprocess.STDOUT)
    said = process.communicate(stdin, timeout=60)[0]
    assert process.returncode == code, said
    return said


def at_a_terminal(world, *arguments, answers):
    """Types each answer once its question has been asked, and returns all that the screen showed."""
    ours, theirs = pty.openpty()
    process = world.spawn(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    screen = ""
    try:
        for question, answer in {**answers, "Next, ": ""}.items():
            while question not in screen:
                assert select.select([ours], [], [], 30)[0], screen
                screen += os.read(ours, 4096).decode()
            os.write(ours, f"{answer}\n".encode())
        assert process.wait(30) == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    return screen


def test_the_wizard_sets_up_a_subscription_and_asks_nothing_the_second_time(new):
    screen = at_a_terminal(new, "init", answers={"Which backend": "", "Do you pay": "", "(not shown)": f" {TOKEN} "})
    written = (new.home.config.read_text(), new.home.env.read_text())

    assert TOKEN not in screen
    assert new.home.env.stat().st_mode & 0o777 == 0o600
    status = new.json("auth", "status")
    assert (status["billing"], status["problem"]) == ("subscription:default", None)
    assert "is kept" in at_a_terminal(new, "init", answers={})
    assert (new.home.config.read_text(), new.home.env.read_text()) == written


def test_a_script_can_set_up_but_never_overwrite(new):
    new.home.config.write_text("# Mine.\nllm:\n  primary_model: mine  # Keep.\n")

    piped(new, "init", "--auth-mode", "api_key", "--token-stdin", stdin=f"{KEY}\r\n")
    assert "is kept" in piped(new, "init", "--auth-mode", "api_key", "--token-stdin", stdin="another")
    assert "never overwrites" in new.nh("init", "--backend", "codex", code=1).stderr

    assert new.home.env.read_text() == f"ANTHROPIC_API_KEY='{KEY}'\n"
    assert new.home.config.read_text() == (
        "# Mine.\nllm:\n  auth_mode: api_key\n  primary_model: mine  # Keep.\nworker:\n  backend: claude\n"
    )


def test_init_writes_nothing_until_it_has_all_that_a_local_server_needs(new):
    local = ("init", "--backend", "local", "--local-model", "qwen3:8b")

    assert "--local-base-url" in new.nh(*local, code=2).stderr
    assert "not a URL" in new.nh(*local, "--local-base-url", "localhost:11434", code=1).stderr
    assert not new.home.config.exists()
    assert new.nh(*local, "--local-base-url", new.model.url).stderr == ""
    assert new.json("config", "show", "--key", "llm.local_model") == "qwen3:8b"


def test_profiles_are_stored_and_chosen_and_no_value_is_shown(new):
    assert "set-token --profile work" in new.nh("auth", "use", "work", code=1).stderr
    assert "API key cannot be" in piped(new, "auth", "set-token", stdin=KEY, code=1)

    piped(new, "auth", "set-token", "--profile", "day-job", stdin=TOKEN)
    assert "there is no CLAUDE_CODE_OAUTH_TOKEN;" in new.nh("auth", "status").stderr
    new.nh("auth", "use", "day-job")

    status = new.json("auth", "status")
    assert (status["billing"], status["problem"]) == ("subscription:day_job", None)
    assert [each["name"] for each in status["credentials"] if each["set_in"]] == ["CLAUDE_CODE_OAUTH_TOKEN_DAY_JOB"]
    assert TOKEN not in json.dumps(status)


def checks_of(report):
    return {check["name"]: (check["health"], check["said"]) for check in report["checks"]}


def test_doctor_tries_each_part_and_counts_the_guards_that_fired(world):
    world.add_github()
    world.model.always["investigator"] = FINISH
    world.model.always["coder"] = call("read", path="stats.py")
    task = world.add(code=3)

    report = world.json("doctor")

    assert {name: health for name, (health, _) in checks_of(report).items()} == dict.fromkeys(
        ("git", "sandbox", "credential", "model", "reviewer", "forge"), "ok"
    )
    assert [each.body["model"] for each in world.model.of("investigator")] == ["claude-sonnet-5-6", "claude-opus-5-6"]
    fired = {guard["name"]: (guard["fired"], guard["last_task"]) for guard in report["guards"] if guard["fired"]}
    assert fired == {"stuck rules": (2, task["id"]), "stagnation": (1, task["id"])}


def test_doctor_gives_the_fix_for_each_failure(world):
    world.add_github()
    world.github.may_push = False
    world.uninstall("bwrap")
    world.configure(llm={"review_model": "claude-sonnet-5-6"})
    world.home.env.write_text(world.home.env.read_text().replace(KEY, "sk-ant-api03-revoked"))

    checks = checks_of(world.json("doctor", code=1))

    fixes = {"sandbox": "install bubblewrap", "model": "put a working one in .env", "forge": "GITHUB_TOKEN"}
    assert all(checks[name][0] == "failed" and fix in checks[name][1] for name, fix in fixes.items()), checks
    assert checks["reviewer"][0] == "warning"
    assert "llm.review_model" in checks["reviewer"][1]


def test_doctor_calls_nobody_when_offline_and_warns_of_a_model_that_uses_no_tool(world):
    world.add_github()
    world.model.always["investigator"] = text("ok")

    shown = world.nh("doctor", "--offline").stdout
    assert (world.model.requests, world.github.calls, "never" in shown) == ([], [], True)
    assert checks_of(world.json("doctor"))["model"][0] == "warning"
