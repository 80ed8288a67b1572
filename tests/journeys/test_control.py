"""Stepping into a running task, with and without a daemon."""

import signal

import pytest

from support.messages_server import EDIT, FINISH, PLAN, WRITE_TEST, Broken, Hold, call
from support.world import TITLE, eventually, processes_with


def test_a_steer_reaches_a_foreground_runs_coder_before_its_next_call_and_then_the_reviewer(world):
    hold = Hold()
    world.model.script(coder=[hold])
    running = world.spawn("task", "add", TITLE)
    assert hold.reached.wait(60)
    [task] = world.json("task", "list")
    assert [(agent["role"], agent["running"]) for agent in world.json("agents")] == [("coder", True)]

    world.nh("steer", task["id"], "Keep it to one guard.")
    hold.released.set()

    running.communicate(timeout=120)
    assert running.returncode == 0
    assert [request.text.count("Keep it to one guard.") for request in world.model.of("coder")] == [0, 1, 1, 1, 1]
    assert "Keep it to one guard." in world.model.of("reviewer")[0].text
    assert world.task(task)["acceptance_criteria"] == task["acceptance_criteria"]


@pytest.mark.parametrize("role", ["coder", "reviewer"])
def test_a_steer_that_comes_too_late_for_the_coder_brings_it_back_at_no_cost_in_attempts(world, role):
    hold = Hold([WRITE_TEST, EDIT, FINISH])
    world.model.script(coder=[hold if role == "coder" else hold.reply, FINISH], reviewer=[hold] * (role == "reviewer"))
    world.start()
    task = world.add()
    assert hold.reached.wait(60)

    world.nh("steer", task["id"], "Mind the docs.")
    hold.released.set()

    assert world.reaches(task, "awaiting_approval")["attempts"] == 1
    assert "Mind the docs." in world.model.of("coder")[1].text


@pytest.mark.parametrize(("stop", "status", "go"), [("pause", "blocked", "resume"), ("cancel", "cancelled", "retry")])
def test_pause_and_cancel_leave_no_process_and_lose_no_work(world, stop, status, go):
    marker = f"300.{world.model.server_port}"
    stubborn = call("bash", command=f"echo kept > half.txt; trap '' TERM; setsid sleep {marker} & sleep {marker}")
    world.model.script(coder=[WRITE_TEST, stubborn, [EDIT, FINISH]])
    world.start()
    task = world.add()
    eventually(lambda: len(processes_with(f"sleep\0{marker}")) == 2)

    keys = world.home.env.read_text()
    world.home.env.write_text(f"{keys}a line with a typo\n")

    assert world.json("task", stop, task["id"])["status"] == status

    eventually(lambda: not processes_with(marker), within_s=10)
    eventually(lambda: world.events(task, "work_saved" if stop == "pause" else "workspace_removed"))
    assert "+kept" in world.nh("diff", task["id"]).stdout
    world.home.env.write_text(keys)
    world.restart()
    task = world.reaches(world.json("task", go, task["id"]), "awaiting_approval")
    assert "+kept" in world.nh("diff", task["id"]).stdout


def test_cancel_reaches_a_foreground_run_that_waits_on_a_stalled_model(world):
    world.model.script(coder=[Broken("stall")])
    running = world.spawn("task", "add", TITLE)
    eventually(lambda: world.model.of("coder"))

    world.nh("task", "cancel", world.json("task", "list")[0]["id"])

    running.communicate(timeout=30)
    assert running.returncode == 1


def test_ctrl_c_keeps_the_work_and_watch_carries_on(world):
    hold = Hold()
    world.model.script(reviewer=[hold])
    running = world.spawn("task", "add", TITLE)
    assert hold.reached.wait(60)

    running.send_signal(signal.SIGINT)

    assert "nh watch" in running.communicate(timeout=30)[1]
    task = world.json("watch", world.json("task", "list")[0]["id"])
    assert (task["status"], len(world.model.of("coder"))) == ("awaiting_approval", 5)


def test_a_foreground_run_starts_only_its_own_task_and_a_second_waits_its_turn(world):
    staged, hold = world.add("--no-run"), Hold()
    world.model.script(planner=[hold])
    first = world.spawn("task", "add", TITLE)
    assert hold.reached.wait(60)
    second = world.spawn("task", "add", TITLE)
    assert "waiting for another nh command" in second.stderr.readline()

    hold.released.set()

    for running in (first, second):
        running.communicate(timeout=120)
        assert running.returncode == 0
    assert world.task(staged)["status"] == "staged"
    for _ in range(2):
        assert world.json("watch", staged["id"])["status"] == "awaiting_approval"
    assert len(world.model.of("planner")) == 3


def test_slots_go_to_the_highest_priority_first(world):
    hold = Hold()
    world.model.script(planner=[hold])
    world.model.always["coder"] = call("blocked", category="IMPOSSIBLE", why="no")
    world.start("--workers", 1)
    tasks = [world.add(title="first")]
    assert hold.reached.wait(60)
    tasks += [world.add("--priority", priority, title=priority) for priority in ("low", "medium", "high")]
    assert world.json("status")["lanes"] == {"waiting": 3, "working": 1, "needs you": 0, "ended": 0}

    hold.released.set()

    world.reaches(tasks[1], "escalated")
    order = [request.text.partition("<ticket>\n")[2].split()[0] for request in world.model.requests]
    assert order == ["first", "first", "high", "high", "medium", "medium", "low", "low"]
    assert world.json("unblock", tasks[0]["id"], "--fail")["status"] == "failed"


def test_a_plan_can_be_sent_back_and_then_approved_before_any_code_is_written(world):
    world.model.script(planner=[PLAN, call("submit_plan", **{**PLAN["input"], "approach": "A BETTER WAY"})])

    task = world.add("--approve-plan", code=3)
    assert "Guard the division" in world.nh("task", "show", task["id"]).stdout
    task = world.json("reject", task["id"], "--reason", "Think again.", code=3)

    assert (task["status"], task["plan"]["approach"], world.model.of("coder")) == ("awaiting_input", "A BETTER WAY", [])
    assert "Think again." in world.model.of("planner")[1].text
    assert world.json("reply", task["id"], "Yes.")["status"] == "awaiting_approval"
    assert world.json("approve", task["id"])["status"] == "done"


def test_an_investigation_changes_nothing_and_its_citations_are_checked(world):
    report = call("finish", summary="It divides at stats.py:2, see also stats.py:99. Ran at 12:30.")
    world.model.script(investigator=[call("bash", command="touch x"), report, report])

    task = world.json("investigate", "Why does mean([]) raise?")

    assert (task["status"], task["kind"], task["head_commit"]) == ("done", "investigation", None)
    assert "Read-only" in world.model.requests[1].text
    assert "name no real line: stats.py:99" in world.model.requests[2].text
    assert "1 of 2 citations" in task["report"]
    assert task["report"].endswith("NOT VERIFIED: stats.py:99.")
