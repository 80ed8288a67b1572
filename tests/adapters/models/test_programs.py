"""The agent loop through the real `claude` and `codex` programs, against strict servers."""

import contextlib
import json
import tempfile
import time

import pytest
import trio

from nh.adapters.agent.agents import Agents
from nh.adapters.agent.briefs import Brief
from nh.adapters.agent.desks import CommitDesk
from nh.adapters.agent.loop import Closing
from nh.adapters.config.credentials import Credentials
from nh.adapters.config.loading import load_settings
from nh.adapters.git.history import History
from nh.adapters.git.program import Git
from nh.adapters.home import Home
from nh.adapters.models.provider import Provider
from nh.adapters.redaction import Redactor
from nh.domain.failures import Cause, Trouble
from nh.domain.messages import CallEnded
from nh.domain.spend import Role, Usage
from nh.domain.tickets import Plan
from support.messages_server import Broken, Error, Hold, Stop, call, text
from support.repos import STATS, git, make_repo
from support.vendors import VendorServer, each_program, processes_at_home_in

pytestmark = each_program

READ = call("read", path="stats.py")


class OverCap(Exception):
    pass


class Bench:
    """A planner's run, with an overseer that takes its time and remembers what it is told."""

    def __init__(self, folder, server):
        self.folder, self.server, self.home = folder, server, Home(folder)
        self.repo = make_repo(folder / "repo", {**STATS, "big.txt": "some words on a line\n" * 5_000})
        self.home.config.write_text(json.dumps(server.settings))
        self.environment = {**server.environment(), server.key_name: server.key}
        self.ended, self.said, self.pauses, self.calls_when_reserved = [], [], [], []
        self.most_calls, self.wait_s = 99, 0

    def guidance(self):
        return self.said

    async def reserve(self, turn):
        await trio.sleep(self.wait_s)
        self.calls_when_reserved.append(len(self.server.requests))
        if len(self.calls_when_reserved) > self.most_calls:
            raise OverCap
        return turn.quote.max_tokens

    async def report(self, news):
        self.ended += [news] * (isinstance(news, CallEnded) and news not in self.ended)

    def provider_busy(self, wait_s, *, quota):
        self.pauses.append((wait_s, quota))

    async def run(self, *replies, job="THE TICKET"):
        self.server.script(planner=replies)
        desk = CommitDesk(History(Git(self.repo)), git(self.repo, "rev-parse", "HEAD"), None)
        provider = Provider(load_settings(self.home, pytest.fail), Credentials(self.home, self.environment))

        async def brief():
            return Brief(job, "")

        agents = Agents(provider=provider, overseer=self, redact=Redactor(), transcript=self.folder / "t.jsonl")
        return await agents.run(Role.PLANNER, brief, desk, Closing(Plan))


@pytest.fixture
def bench(tmp_path, program, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    with contextlib.closing(VendorServer(program)) as server:
        yield Bench(tmp_path, server)
    assert server.violations == []
    assert processes_at_home_in(tmp_path) == []
    assert [*tmp_path.glob("tmp/nh-model-*")] == []


async def test_one_program_serves_a_run_with_our_tools_and_every_token_is_counted(bench):
    reads = [call("read", path="big.txt", offset=start) for start in range(1, 9)]

    plan = await bench.run([text("Looking."), READ, call("read", path="nope")], reads, call("submit_plan", files=3))

    requests = bench.server.requests
    assert isinstance(plan, Plan)
    assert [request.turn for request in requests] == [0, 1, 2, 3]
    assert {tool["name"] for tool in requests[0].body["tools"]} == {"read", "blocked", "submit_plan"}
    first, missing, *long, malformed = requests[-1].results
    assert first.startswith("1\tdef mean(values):")
    assert "there is no file nope" in missing
    assert all(len(listing) > 32_000 and "go on with offset" in listing for listing in long)
    assert "bad arguments for submit_plan" in malformed
    assert [news.usage.total for news in bench.ended] == [sum(request.usage.values()) for request in requests]
    assert all(news.micros for news in bench.ended)


async def test_no_call_is_made_until_it_is_reserved(bench):
    bench.most_calls, bench.wait_s = 3, 0.5

    with pytest.raises(OverCap):
        await bench.run(*[READ] * 9)

    assert bench.calls_when_reserved == [0, 1, 2, 3]
    assert len(bench.server.requests) == 3


@pytest.mark.parametrize("form", ["@{file}", "/cost and @{file}", "/review", "!cat {file}", "$skill-creator @{file}"])
async def test_a_ticket_stays_text(bench, form):
    private = bench.folder / "private.txt"
    private.write_text("PRIVATE WORDS")
    job = form.format(file=private)

    await bench.run(job=job)

    [request] = bench.server.requests
    assert text(job) in request.blocks
    assert b"PRIVATE WORDS" not in request.prompt


async def test_nothing_of_the_users_or_the_folders_set_up_reaches_the_program(bench):
    for folder in (bench.folder / "tmp", bench.folder / "user/.claude", bench.folder / "user/.codex"):
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("CLAUDE.md", "AGENTS.md"):
            (folder / name).write_text("STRAY INSTRUCTIONS")
    bench.environment |= {
        "HOME": str(bench.folder / "user"),
        "CLAUDE_CONFIG_DIR": str(bench.folder / "user/.claude"),
        "CODEX_HOME": str(bench.folder / "user/.codex"),
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": f"{bench.server.url}/stray",
        "ANTHROPIC_AUTH_TOKEN": "stray",
        "OPENAI_BASE_URL": f"{bench.server.url}/stray",
    }

    await bench.run()

    assert b"STRAY" not in bench.server.requests[0].prompt


async def test_the_programs_own_shell_is_gone(bench):
    mark = bench.folder / "ran"
    own = [call("Bash", command=f"touch {mark}"), call("exec_command", cmd=f"touch {mark}")]

    await bench.run(own)

    assert not mark.exists()
    assert "no such tool" in bench.server.requests[-1].text


@pytest.mark.parametrize(
    ("odd", "told"),
    [
        (text("I am done."), "Go on, by calling a tool"),
        ({"type": "tool_use", "name": "read", "input": '{"path": "sta'}, "bad arguments for read"),
        (Stop("max_tokens", [text("I will")]), "<you_said>\nI will"),
    ],
)
async def test_after_an_odd_reply_the_run_goes_on_from_a_recap(bench, odd, told):
    assert isinstance(await bench.run(READ, odd), Plan)

    last = bench.server.requests[-1]
    assert all(words in last.text for words in ("THE TICKET", "def mean(values):", told))
    assert len(bench.server.requests) <= len(bench.ended) + 1


async def test_a_steer_arrives_as_the_users_own_words(bench):
    def steer(_):
        bench.said.append("USE TABS")
        return READ

    await bench.run(steer, READ)

    second, third = bench.server.requests[1:]
    assert "USE TABS" in second.text.rpartition("</tool_output>")[2]
    assert (second.turn, third.turn) == (0, 1)


async def test_spent_quota_says_when_it_resets(bench):
    with pytest.raises(Trouble, match="quota is spent") as failure:
        await bench.run(READ, bench.server.spent_quota(int(time.time()) + 5_000))

    assert failure.value.cause is Cause.QUOTA
    assert bench.pauses == [(pytest.approx(5_000, abs=60), True)]
    assert bench.ended[-1].usage == Usage()


@pytest.mark.parametrize(
    ("fault", "cause", "billed", "said"),
    [
        (Error(529, "overloaded_error"), Cause.OUTAGE, False, "529"),
        (Error(429, "rate_limit_error"), Cause.OUTAGE, False, "429"),
        (Error(401, "authentication_error"), Cause.ACCESS, False, "(TOKEN|KEY) was refused"),
        (Error(404, "not_found_error"), Cause.UNKNOWN, False, "model (claude|gpt)-"),
        (Error(400, "invalid_request_error", "no good"), Cause.UNKNOWN, False, "no good"),
        (Broken("cut"), Cause.OUTAGE, True, "reply"),
        (Broken("error"), Cause.OUTAGE, True, "reply"),
    ],
)
async def test_a_failure_names_its_cause_and_loses_nothing(bench, fault, cause, billed, said):
    bench.server.always["planner"] = fault

    with pytest.raises(Trouble, match=said) as failure:
        await bench.run(READ)

    assert failure.value.cause is cause
    assert bench.ended[-1].usage == (None if billed else Usage())
    assert len(bench.server.requests) == 2 or not billed
    bench.server.always.clear()
    await bench.run()
    assert "def mean(values):" in bench.server.requests[-1].text


async def test_a_server_that_is_down_costs_nothing(bench):
    bench.server.close()

    with pytest.raises(Trouble) as failure:
        await bench.run()

    assert failure.value.cause is Cause.OUTAGE
    assert bench.ended[-1].usage == Usage()


async def test_a_context_that_is_too_long_is_shrunk(bench):
    reads = [call("read", path="big.txt", offset=start) for start in range(1, 5)]

    assert isinstance(await bench.run(*reads, bench.server.too_long()), Plan)
    assert "[cleared" in bench.server.requests[-1].text


async def test_cancelling_in_mid_call_ends_the_program_at_once(bench):
    hold = Hold()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(bench.run, hold)
        assert await trio.to_thread.run_sync(hold.reached.wait, 60)
        assert processes_at_home_in(bench.folder)
        cancelled = trio.current_time()
        nursery.cancel_scope.cancel()

    assert trio.current_time() - cancelled < 2
