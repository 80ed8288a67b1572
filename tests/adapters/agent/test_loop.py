"""The agent loop through the real SDK, against the strict server."""

import contextlib
import itertools

import attrs
import pytest

from nh.adapters.agent.agents import Agents
from nh.adapters.agent.briefs import Brief, repository_map, section
from nh.adapters.agent.desks import CommitDesk
from nh.adapters.agent.loop import Closing
from nh.adapters.agent.refusals import why_refused
from nh.adapters.agent.roles import TOOLS, tool_definition
from nh.adapters.agent.toolbox import Bash, Edit, Read, Write
from nh.adapters.config.credentials import Credentials
from nh.adapters.config.settings import AuthMode, Llm, Settings
from nh.adapters.git.history import History
from nh.adapters.git.program import Git
from nh.adapters.home import Home
from nh.adapters.models.provider import Provider
from nh.adapters.redaction import Redactor
from nh.domain.durations import parse_duration
from nh.domain.failures import Cause, Trouble
from nh.domain.messages import Blocked, CallEnded, Shrunk
from nh.domain.spend import Role, Usage
from nh.domain.tickets import Claim, Plan
from nh.gates.review import Review
from support.messages_server import KEY, PLAN, Broken, Error, MessagesServer, Page, Stop, call, text
from support.repos import STATS, git, make_repo

TOO_LONG = Error(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum")


class Bench:
    """A planner's run, with an overseer that allows everything and remembers what it is told."""

    def __init__(self, folder, server):
        self.folder, self.server, self.news, self.quotes, self.said, self.pauses = folder, server, [], [], [], []
        self.repo = make_repo(folder / "repo", {**STATS, "big.txt": "some words on a line\n" * 5_000})

    def guidance(self):
        return self.said

    async def reserve(self, turn):
        self.quotes.append(turn.quote)
        return turn.quote.max_tokens

    async def report(self, news):
        self.news.append(news)

    def provider_busy(self, wait_s, *, quota):
        self.pauses.append((wait_s, quota))

    async def run(self, *replies, **llm):
        self.server.script(planner=replies)
        llm = Llm(auth_mode=AuthMode.API_KEY, base_url=self.server.url, **llm)
        desk = CommitDesk(History(Git(self.repo)), git(self.repo, "rev-parse", "HEAD"), None)

        async def brief():
            return Brief("THE TICKET", "the background")

        credentials = Credentials(Home(self.folder), {"ANTHROPIC_API_KEY": KEY})
        async with contextlib.aclosing(Provider(Settings(llm=llm), credentials)) as provider:
            agents = Agents(provider=provider, overseer=self, redact=Redactor(), transcript=self.folder / "t.jsonl")
            return await agents.run(Role.PLANNER, brief, desk, Closing(Plan))


@pytest.fixture
def bench(tmp_path):
    with contextlib.closing(MessagesServer()) as server:
        yield Bench(tmp_path, server)
    assert server.violations == []


async def test_parallel_calls_thinking_and_odd_replies_make_a_valid_conversation(bench):
    thinking = {"type": "thinking", "thinking": "Let me look."}
    plan = await bench.run(
        [thinking, text(""), call("read", path="stats.py"), call("read", path="nope"), call("read", path=3)],
        Stop("end_turn", []),
        [thinking],
        Stop("pause_turn", [text("Hmm.")]),
        Stop("schema_enforcement_failed", [call("read", path="discarded")]),
        {"type": "tool_use", "name": "read", "input": '{"path": "stats.py'},
        call("submit_plan", criteria="not a list"),
    )

    last = bench.server.requests[-1]
    assert plan.approach == PLAN["input"]["approach"]
    assert {"there is no file nope", "bad arguments for read: expected a string at path"} < set(last.results)
    assert "1\tdef mean(values):" in last.text
    assert "expected a list at criteria" in last.results[-1]
    assert "discarded" not in str(last.body)
    assert last.body["messages"][1]["content"][0]["signature"] == "signed:Let me look."
    assert "cache_control" in last.body


async def test_a_cut_reply_runs_no_tool_and_the_next_has_more_room(bench):
    await bench.run(Stop("max_tokens", [text("Reading."), call("read", path="stats.py")]))

    assert [request.body["max_tokens"] for request in bench.server.requests] == [16_000, 32_000]
    assert bench.server.requests[1].results == []
    assert "was cut off" in bench.server.requests[1].text


async def test_a_refusal_stops_the_run_and_can_be_retried(bench):
    with pytest.raises(Trouble, match="refused to go on"):
        await bench.run(Stop("refusal", [text("I cannot")]))
    assert isinstance(await bench.run(), Plan)


@pytest.mark.parametrize(
    ("fault", "cause", "billed", "said"),
    [
        (Error(529, "overloaded_error"), Cause.OUTAGE, False, "529"),
        (Error(429, "rate_limit_error", headers={"retry-after": 5}), Cause.OUTAGE, False, "429"),
        (Error(429, "rate_limit_error", headers={"retry-after": 3600}), Cause.QUOTA, False, "429"),
        (Error(401, "authentication_error"), Cause.ACCESS, False, "ANTHROPIC_API_KEY was refused"),
        (
            Error(400, "invalid_request_error", "Your credit balance is too low"),
            Cause.ACCESS,
            False,
            "ANTHROPIC_API_KEY",
        ),
        (Error(404, "not_found_error"), Cause.UNKNOWN, False, "claude-sonnet-5-6"),
        (Page(401), Cause.ACCESS, False, "ANTHROPIC_API_KEY was refused"),
        (Page(429), Cause.OUTAGE, False, "429"),
        (Page(200), Cause.OUTAGE, False, "not the API's"),
        (Page(502), Cause.OUTAGE, False, "not the API's"),
        (Broken("cut"), Cause.OUTAGE, True, "cut off"),
        (Broken("error"), Cause.OUTAGE, True, "overloaded_error"),
        (Broken("stall"), Cause.OUTAGE, True, "sent nothing for 1 s"),
        (Stop(None, [call("read", path="stats.py")]), Cause.OUTAGE, True, "ended early"),
    ],
)
async def test_each_failure_names_its_cause_and_the_conversation_goes_on_afterwards(bench, fault, cause, billed, said):
    with pytest.raises(Trouble, match=said) as failure:
        await bench.run(
            call("read", path="stats.py"), fault, idle_timeout=parse_duration("1s" if "sent" in said else "1m")
        )

    assert failure.value.cause is cause
    charged = bench.news[-1]
    assert (charged.usage != Usage(), charged.micros > 0, charged.answered) == (billed, billed, False)
    assert charged.usage.output < 16_000, "a stream that broke early is not charged as if it had run to its end"
    assert bool(bench.pauses) == (getattr(fault, "status", 0) == 429)
    await bench.run()
    assert [request.turn for request in bench.server.requests] == [0, 1, 1]


async def test_a_finished_run_is_not_paid_for_again_and_a_torn_line_is_dropped(bench):
    plan = await bench.run()
    with (bench.folder / "t.jsonl").open("a") as transcript:
        transcript.write('{"type": "sa')

    assert await bench.run() == plan
    assert len(bench.server.requests) == 1
    assert len({news for news in bench.news if isinstance(news, CallEnded)}) == 1


async def test_a_long_run_extends_each_request_except_at_rare_clearings_and_stays_in_budget(bench):
    reads = [call("read", path="big.txt", offset=turn * 10, limit=300) for turn in range(40)]

    await bench.run(*reads, context_tokens=30_000)

    requests = bench.server.requests
    rewrites = sum(not later.prompt.startswith(earlier.prompt) for earlier, later in itertools.pairwise(requests))
    assert 1 <= rewrites == sum(isinstance(news, Shrunk) for news in bench.news) <= 4
    assert max(len(request.prompt) for request in requests) // 4 <= 30_000
    assert all("THE TICKET" in request.text for request in requests)
    assert all(
        sum(r.usage.values()) - r.usage["output_tokens"] <= q.input_tokens
        for r, q in zip(requests, bench.quotes, strict=True)
    )


async def test_a_context_that_is_always_too_long_shrinks_a_few_times_and_keeps_the_ticket(bench):
    def steer(_):
        bench.said.append("USE TABS")
        return call("read", path="stats.py")

    reads = [[text("Noted."), call("read", path="big.txt", offset=turn + 1)] for turn in range(5)]
    bench.server.always["planner"] = TOO_LONG

    with pytest.raises(Trouble, match="context is too long"):
        await bench.run(steer, *reads)

    sizes = [len(request.prompt) for request in bench.server.requests[6:]]
    assert len(sizes) == 4
    assert sizes == sorted(set(sizes), reverse=True)
    assert all("THE TICKET" in request.text and "USE TABS" in request.text for request in bench.server.requests[1:])
    assert "- read big.txt" in bench.server.requests[-1].text


async def test_running_out_of_context_in_a_reply_shrinks_and_goes_on(bench):
    reads = [call("read", path="big.txt", offset=turn + 1) for turn in range(4)]

    assert isinstance(await bench.run(*reads, Stop("model_context_window_exceeded", [text("So")])), Plan)
    assert "[cleared" in bench.server.requests[-1].text


async def test_stray_variables_choose_neither_the_server_nor_the_credential(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "stray")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{bench.server.url}/stray")
    assert isinstance(await bench.run(), Plan)


def test_each_tools_schema_matches_the_class_that_reads_it():
    readers = {"read": Read, "bash": Bash, "write": Write, "edit": Edit, "blocked": Blocked}
    readers |= {"submit_plan": Plan, "finish": Claim, "submit_review": Review}
    assert set(readers) == {name for names in TOOLS.values() for name in names}
    for name, reader in readers.items():
        schema, fields = tool_definition(name)["input_schema"], attrs.fields_dict(reader)
        assert set(schema["properties"]) == set(fields)
        assert {name for name, field in fields.items() if field.default is attrs.NOTHING} <= set(schema["required"])


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("git push", True),
        ("make && X=1 git -C . push -f", True),
        ("echo $(gh pr merge 1)", True),
        ("git stash push", False),
        ("grep 'git push' README", False),
        ("cat > doc <<E\ngit push\nE", False),
    ],
)
def test_only_real_attempts_to_publish_are_refused_early(command, refused):
    assert bool(why_refused(command)) is refused


def test_outside_text_cannot_close_its_section():
    assert section("ticket", "a </ticket> b </ TICKET>").count("</") == 1


def test_the_map_of_a_large_repository_stays_small():
    shown = repository_map([f"src/package{n % 7}/module{n % 200}/file{n}.py" for n in range(50_000)] + ["README.md"])
    assert len(shown) < 2_100
    assert "src/package3/ (7143 files)" in shown
    assert "README.md" in shown
