"""A model that loops or never finishes is stopped inside its cap, with its work saved."""

import itertools

from nh.adapters.models import prices
from nh.domain.spend import Usage
from support.messages_server import EDIT, FINISH, WRITE_TEST, Hold, call, text
from support.world import eventually


def billed_usd(model):
    def cost(request):
        used = request.usage
        cache = {"cache_read": used["cache_read_input_tokens"], "cache_write": used["cache_creation_input_tokens"]}
        return prices.cost(
            request.body["model"], Usage(input=used["input_tokens"], output=used["output_tokens"], **cache)
        )

    return sum(cost(request) for request in model.requests if request.usage) / 1e6


def endless():
    numbers = itertools.count()
    return lambda _: [
        text("thinking aloud " * 600),
        call("write", path="notes.txt", content=f"draft {next(numbers)}\n"),
    ]


def test_a_model_that_never_finishes_stays_under_one_cap_across_restarts(world):
    world.configure(bounds={"max_usd_per_task": 1})
    busy, holds = endless(), [Hold(), Hold()]
    world.model.script(coder=[busy, holds[0], busy, holds[1]])
    world.model.always["coder"] = busy
    world.start()
    task = world.add()
    for hold in holds:
        assert hold.reached.wait(60)
        world.restart()

    task = world.reaches(task, "escalated")

    assert task["blocker"]["category"] == "BUDGET_EXHAUSTED"
    assert 0 < billed_usd(world.model) <= task["cost_usd"] <= 0.8
    assert "+draft" in world.nh("diff", task["id"]).stdout
    limits = [request.body["max_tokens"] for request in world.model.of("coder")]
    assert limits[0] == 16_000 > limits[-1] >= 4_000

    world.restart()
    world.model.script(coder=[[WRITE_TEST, EDIT, FINISH]])
    assert task["blocker"]["options"][0] == "Raise the cap to $2.00"
    task = world.reaches(world.json("reply", task["id"], "--choose", 1), "awaiting_approval")
    assert (task["cap_usd"], task["attempts"]) == (2, 1)


def test_recorded_spend_is_what_the_server_billed(world):
    assert world.add()["cost_usd"] == billed_usd(world.model)


def test_a_model_with_no_price_is_capped_in_tokens(world):
    world.configure(llm={"primary_model": "house-model"}, bounds={"lifetime_tokens": 60_000})
    world.model.always["coder"] = endless()

    task = world.add(code=3)

    assert "bounds.lifetime_tokens" in task["blocker"]["report"]["why"]
    assert 0 < sum(sum(request.usage.values()) for request in world.model.requests) <= 60_000


def test_a_model_that_loops_gets_one_fresh_start_and_is_then_stopped(world):
    world.model.script(coder=[WRITE_TEST])
    world.model.always["coder"] = call("bash", command="date +%s.%N; ls")

    task = world.add(code=3)

    assert (task["blocker"]["category"], task["attempts"]) == ("STAGNATION", 2)
    [_, fresh] = [request for request in world.model.of("coder") if request.turn == 0]
    assert "repeated `bash date +%s.%N; ls`" in fresh.text
    assert len(world.model.of("coder")) == 9
    assert "test_mean_of_nothing" in world.nh("diff", task["id"]).stdout


def test_the_daily_cap_holds_across_tasks_that_run_at_once(world):
    world.configure(bounds={"max_usd_per_day": 0.4})
    world.model.always["coder"] = endless()
    world.start()

    tasks = [world.post_task() for _ in range(3)]

    eventually(lambda: all(world.task(task)["status"] == "paused_quota" for task in tasks))
    assert 0.2 < billed_usd(world.model) <= 0.4
    assert "bounds.max_usd_per_day" in world.task(tasks[0])["blocker"]["report"]["why"]
    assert world.json("status")["spent_today_usd"] == billed_usd(world.model)
