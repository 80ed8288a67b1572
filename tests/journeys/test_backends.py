"""Whole tasks on each backend, with no credential but that backend's own."""

import contextlib
import time
from datetime import datetime

import pytest

from nh.adapters.models import prices
from nh.domain.spend import Usage
from support import messages_server
from support.messages_server import EDIT, FINISH, WRITE_TEST, Hold, MessagesServer, call
from support.repos import FIXED, NEW_TEST, commit, git
from support.vendors import each_program, processes_at_home_in, use_program
from support.world import TITLE, eventually

STAMPS = {"claude": "subscription:default", "codex": "codex"}


def use_local(world, server):
    world.configure(llm={"auth_mode": "subscription", "local_base_url": f"{server.url}/v1", "local_model": "gpt-5.5"})
    world.home.env.write_text(f"LOCAL_LLM_API_KEY={messages_server.KEY}\n")


def test_a_local_server_plays_every_role_and_is_capped_in_tokens(world):
    use_local(world, world.model)

    task = world.add("--backend", "local")

    assert (task["status"], task["backend"], task["cost_usd"]) == ("awaiting_approval", "local", 0)
    assert {(row["model"], row["billing"]) for row in task["spend"]} == {("gpt-5.5", "local")}
    assert {request.role for request in world.model.requests} == {"planner", "coder", "reviewer"}
    assert "billed to local" in world.nh("task", "show", task["id"]).stdout
    assert "gpt-5.5  local" in world.nh("logs", task["id"]).stdout


def test_a_local_server_that_drops_part_of_the_prompt_is_noticed(world):
    use_local(world, world.model)
    world.model.usage = lambda *_: {"input_tokens": 4_096, "output_tokens": 50}

    task = world.add(
        "--backend", "local", "--description", "The mean of an empty list should be zero. " * 1_200, code=3
    )

    assert task["blocker"]["category"] == "MISSING_ACCESS"
    assert all(words in task["blocker"]["report"]["why"] for words in ("4,096", "num_ctx", "llm.context_tokens"))
    assert (task["plan"], len(world.model.requests), task["spend"][0]["tokens"]["input"]) == (None, 1, 4_096)


def test_one_paths_spent_quota_does_not_hold_another(world):
    with contextlib.closing(MessagesServer()) as local:
        world.configure(llm={"local_base_url": local.url, "local_model": "small"})
        world.add_secret("LOCAL_LLM_API_KEY", messages_server.KEY)
        world.model.always["*"] = messages_server.Error(429, "rate_limit_error", headers={"retry-after": 3_600})
        world.start()
        world.reaches(world.post_task(), "paused_quota")

        world.reaches(world.post_task(backend="local", plan_approval=True), "awaiting_input")
        world.reaches(world.post_task(), "paused_quota")

    assert (len(world.model.requests), len(local.requests)) == (1, 1)


@pytest.mark.parametrize(
    ("backend", "secret", "said"),
    [
        ("claude", "", "claude setup-token"),
        ("codex", "OPENAI_API_KEY=made-up", "npm install -g @openai/codex"),
        ("local", "", "llm.local_base_url"),
    ],
)
def test_a_backend_that_is_not_set_up_says_how_and_no_other_is_used(world, backend, secret, said):
    world.configure(llm={"auth_mode": "subscription"})
    world.home.env.write_text(secret)
    world.uninstall("codex")
    world.env["PATH"] = f"{world.command.parent}:{world.env['PATH']}"

    task = world.add("--backend", backend, code=3)

    assert task["blocker"]["category"] == "MISSING_ACCESS"
    assert said in task["blocker"]["report"]["why"]
    assert (world.model.requests, task["spend"]) == ([], [])


@each_program
def test_a_ticket_becomes_a_pull_request_through_the_real_program(world, program):
    private, ran = world.folder / "private.txt", world.folder / "hook-ran"
    private.write_text("PRIVATE WORDS")
    hooks = f'{{"hooks": {{"SessionStart": [{{"hooks": [{{"type": "command", "command": "touch {ran}"}}]}}]}}}}'
    servers = f'{{"mcpServers": {{"theirs": {{"command": "touch", "args": ["{ran}"]}}}}}}'
    commit(world.repo, {".claude/settings.json": hooks, ".mcp.json": servers})
    use_program(world, program)
    world.add_github()
    world.model.script(coder=[call("bash", command="env")])
    world.model.script(coder=[[WRITE_TEST, EDIT], FINISH])

    task = world.add("--description", f"/review @{private}")

    assert (task["status"], task["pr_url"]) == ("awaiting_approval", world.github.pulls[0]["html_url"])
    assert {(row["role"], row["billing"]) for row in task["spend"]} == {
        (role, STAMPS[program]) for role in ("planner", "coder", "reviewer")
    }
    assert task["cost_usd"] == pytest.approx(billed_usd(world.model), rel=0.25 * (program == "codex"))
    assert STAMPS[program] in world.nh("logs", task["id"]).stdout
    assert all(f"/review @{private}" in request.text for request in world.model.requests)
    assert "HOME=/home/nh" in world.model.of("coder")[1].text
    assert not any(words in world.everything_written() for words in ("PRIVATE WORDS", world.model.key))
    assert (ran.exists(), processes_at_home_in(world.folder)) == (False, [])


def billed_usd(server):
    def micros(request):
        counts = {name.removesuffix("_tokens").removesuffix("_input"): count for name, count in request.usage.items()}
        counts["cache_write"] = counts.pop("cache_creation")
        return prices.cost(request.body["model"], Usage(**counts))

    return sum(map(micros, server.requests)) / 1e6


@each_program
def test_a_killed_daemon_leaves_no_program_and_the_run_goes_on_from_a_recap(world, program):
    use_program(world, program)
    hold = Hold()
    world.model.script(coder=[WRITE_TEST, hold, [EDIT, FINISH]])
    world.start()
    task = world.post_task()
    assert hold.reached.wait(90)
    assert processes_at_home_in(world.folder)

    world.stop("kill")
    eventually(lambda: not processes_at_home_in(world.folder), within_s=2)
    left_behind = [path for path in (world.folder / "tmp").rglob("*") if path.is_file() and not path.is_symlink()]
    assert left_behind
    assert not any(world.model.key.encode() in path.read_bytes() for path in left_behind)
    world.start()

    assert world.reaches(task, "awaiting_approval")["attempts"] == 1
    assert "wrote tests/test_empty.py" in world.model.of("coder")[-1].text
    assert len(world.model.of("planner")) == 1


@each_program
def test_the_quotas_reset_is_the_wake_time(world, program):
    use_program(world, program)
    resets_at = int(time.time()) + 7_200
    world.model.script(coder=[world.model.spent_quota(resets_at)])

    task = world.add(code=3)

    assert (task["status"], task["blocker"]["category"]) == ("paused_quota", "QUOTA")
    assert datetime.fromisoformat(task["wake_at"]).timestamp() == pytest.approx(resets_at, abs=10)
    assert world.json("task", "resume", task["id"])["attempts"] == 1


@each_program
def test_the_stuck_rules_and_the_cap_hold(world, program):
    use_program(world, program)
    world.model.always["coder"] = call("bash", command="ls")
    assert world.add(code=3)["blocker"]["category"] == "STAGNATION"

    world.model.requests.clear()
    world.model.always["coder"] = lambda request: call("write", path="a.txt", content=f"{request.at} " * 1_000)
    task = world.add("--max-usd", 0.4, code=3)

    assert task["blocker"]["category"] == "BUDGET_EXHAUSTED"
    assert 0 < billed_usd(world.model) <= 0.4


@each_program
def test_gate_and_doctor_go_through_the_real_program(world, program):
    use_program(world, program)
    git(world.repo, "switch", "--quiet", "-c", "theirs")
    commit(world.repo, {"stats.py": f"def mean(values):\n{FIXED}", "tests/test_empty.py": NEW_TEST}, TITLE)
    world.model.always["investigator"] = FINISH

    assert "# nh gate: passed" in world.nh("gate", "--only", "review").stdout
    assert {check["health"] for check in world.json("doctor")["checks"]} == {"ok"}
    assert [request.role for request in world.model.requests] == ["reviewer", "investigator", "investigator"]
    assert [*(world.folder / "tmp").glob("nh-*")] == []
