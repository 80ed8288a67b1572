"""Every kind of stop, from its report to the resumed task's pull request, with a restart while it waits."""

import time

import pytest

from support.messages_server import EDIT, FINISH, KEY, WRITE_TEST, Error, Hold, Page, call
from support.world import eventually

REST = [EDIT, FINISH]
HEADINGS = (
    "Goal",
    "What happened",
    "Why it is blocked",
    "What was tried",
    "What is needed",
    "State, and how to resume",
)


def blocked(category, **more):
    return call("blocked", category=category, why="THE DIAGNOSIS", evidence="THE EVIDENCE", tried=["A TRY"], **more)


@pytest.mark.parametrize(
    ("category", "status"),
    [
        ("AMBIGUITY", "awaiting_input"),
        ("MISSING_ACCESS", "escalated"),
        ("SCOPE_EXPLOSION", "escalated"),
        ("IMPOSSIBLE", "escalated"),
        ("STAGNATION", "escalated"),
        ("BUDGET_EXHAUSTED", "escalated"),
        ("NOVEL_UNKNOWN", "escalated"),
    ],
)
def test_a_question_is_answered_and_the_task_resumes_in_a_fresh_context(world, category, status):
    stop = blocked(category, question="Zero or an error?", options=["Raise an error", "Return zero"])
    world.model.script(coder=[[WRITE_TEST, stop], REST])
    world.add_github()

    task = world.add(code=3)

    assert (task["status"], task["blocker"]["category"], task["blocker"]["question"]) == (
        status,
        category,
        "Zero or an error?",
    )
    assert "test_mean_of_nothing" in world.nh("diff", task["id"]).stdout
    report = world.nh("blocked", "--full").stdout
    assert all(part in report for part in (*HEADINGS, "THE DIAGNOSIS", "THE EVIDENCE", "A TRY", "2. Return zero"))

    world.start()
    assert "there is no option 9" in world.nh("reply", task["id"], "--choose", 9, code=1).stderr
    task = world.reaches(world.json("reply", task["id"], "--choose", 2), "awaiting_approval")

    resumed = world.model.of("coder")[1]
    assert (resumed.turn, task["attempts"], len(world.github.pulls)) == (0, 1, 1)
    assert all(part in resumed.text for part in ("THE DIAGNOSIS", "Return zero", "tests/test_empty.py"))
    assert "Return zero" in world.model.of("reviewer")[0].text
    assert (task["acceptance_criteria"] == ["Return zero"]) is (category == "SCOPE_EXPLOSION")


@pytest.mark.parametrize(
    ("stop", "status"),
    [
        (blocked("DEPENDENCY_WAIT", wake="after:6s"), "blocked"),
        (Error(429, "rate_limit_error", headers={"retry-after": 61}), "paused_quota"),
    ],
)
def test_a_parked_task_survives_a_restart_and_resumes(world, stop, status):
    world.model.script(coder=[WRITE_TEST, stop, REST])
    world.start()
    task = world.reaches(world.add(), status)

    world.restart()
    if status == "paused_quota":
        assert world.task(task)["wake_at"] == task["wake_at"]
        world.nh("task", "resume", task["id"])

    assert world.reaches(task, "awaiting_approval")["attempts"] == 1


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"wake": "after:1h", "confidence": 0.3}, "not sure"),
        ({"wake": "after:72h"}, "blockers.max_park_duration"),
        ({"wake": "when the stars align"}, "no wake rule"),
    ],
)
def test_a_doubtful_park_is_escalated_and_can_be_abandoned(world, more, why):
    world.model.script(coder=[blocked("DEPENDENCY_WAIT", **more)])

    task = world.add(code=3)

    assert task["status"] == "escalated"
    assert why in task["blocker"]["report"]["why"]
    assert world.json("reply", task["id"], "abandon the task")["status"] == "cancelled"
    assert not any(world.home.workspaces.iterdir())


def test_a_task_that_waits_on_a_person_is_reminded_and_never_resumed(world):
    world.configure(blockers={"remind_after": "0.2s"})
    world.model.script(planner=[blocked("AMBIGUITY", question="Which mean?")])
    world.start()
    task = world.reaches(world.add(), "awaiting_input")

    eventually(lambda: len(world.events(task, "user_reminded")) == 3)

    assert (world.task(task)["status"], world.model.of("coder")) == ("awaiting_input", [])
    assert "only a reply" in world.nh("unblock", task["id"], code=1).stderr
    world.reaches(world.json("reply", task["id"], "The arithmetic one."), "awaiting_approval")
    assert "The arithmetic one." in world.model.of("planner")[1].text


def test_an_outage_is_retried_visibly_and_then_escalated_without_using_an_attempt(world):
    world.configure(blockers={"max_retry_duration": "3s"})
    world.model.script(coder=[WRITE_TEST, Page(200), Error(529, "overloaded_error"), Page(502), REST])

    task = world.add(code=3)

    assert task["blocker"]["category"] == "TRANSIENT_INFRA"
    assert [event["delay_s"] for event in world.events(task, "retry_scheduled")] == [1, 2]
    assert "retrying in 2s: the model's server answered 529" in world.nh("logs", task["id"]).stdout
    task = world.json("task", "retry", task["id"])
    assert (task["status"], task["attempts"], world.model.of("coder")[-1].turn) == ("awaiting_approval", 1, 1)


def test_a_rate_limit_pauses_every_task_and_no_credit_asks_the_user(world):
    hold = Hold(call("read", path="stats.py"))
    world.model.script(planner=[hold, Error(429, "rate_limit_error", headers={"retry-after": 3})])
    world.model.always["*"] = Error(400, "invalid_request_error", "Your credit balance is too low")
    world.start("--workers", 3)
    tasks = [world.post_task()]
    assert hold.reached.wait(60)
    tasks.append(world.post_task())
    eventually(lambda: world.events(tasks[1], "retry_scheduled"))
    hold.released.set()
    tasks.append(world.post_task())

    tasks = [world.reaches(task, "escalated") for task in tasks]

    limited, *later = world.model.requests[1:]
    assert min(request.at for request in later) >= limited.at + 3
    assert all("ANTHROPIC_API_KEY is out of credit" in task["blocker"]["report"]["why"] for task in tasks)
    assert {task["attempts"] for task in tasks} == {0}


def test_spent_quota_parks_the_pool_and_it_reopens_with_one_probe(world):
    probe = Hold()
    world.model.script(planner=[Error(429, "rate_limit_error", headers={"retry-after": 3600}), probe])
    world.start("--workers", 3)
    tasks = [world.reaches(world.post_task(), "paused_quota") for _ in range(3)]
    assert len(world.model.requests) == 1

    for task in tasks[:2]:
        world.http("POST", f"/api/tasks/{task['id']}/resume")
    assert probe.reached.wait(60)
    eventually(lambda: all(world.task(task)["status"] == "planning" for task in tasks[:2]))
    released_at = time.time()
    probe.released.set()

    for task in tasks:
        world.reaches(task, "awaiting_approval")
    assert min(request.at for request in world.model.requests[2:]) >= released_at


def test_a_quota_too_long_to_wait_for_asks_the_user_and_yes_really_tries_again(world):
    world.model.script(planner=[Error(429, "rate_limit_error", headers={"retry-after": 259_200})])
    world.start()
    task = world.reaches(world.add(), "escalated")

    world.reaches(world.json("reply", task["id"], "yes"), "awaiting_approval")


def test_a_missing_or_refused_key_is_named_and_a_new_one_needs_no_restart(world):
    world.home.env.unlink()
    world.start()
    task = world.reaches(world.add(), "escalated")
    assert "no ANTHROPIC_API_KEY" in task["blocker"]["report"]["why"]

    world.home.env.write_text("ANTHROPIC_API_KEY=wrong-key-entirely")
    task = world.reaches(world.json("unblock", task["id"]), "escalated")
    assert "ANTHROPIC_API_KEY was refused" in task["blocker"]["report"]["why"]

    world.home.env.write_text(f"ANTHROPIC_API_KEY={KEY}")
    world.reaches(world.json("unblock", task["id"]), "awaiting_approval")
