"""What the verdict says, and how the coder's reasons weigh."""

import threading

import pytest
import trio

from nh.adapters.config.settings import Settings
from nh.adapters.git.history import History
from nh.adapters.redaction import Redactor
from nh.domain.tickets import ChangedTest, Claim
from nh.domain.verdicts import Outcome, Weight
from nh.gates.change import Tools
from nh.gates.tamper import gate
from nh.gates.tamper.gate import tamper_gate
from nh.gates.tamper.guard import MAX_FILE_BYTES, examine
from support.changes import make_change

PATH = "tests/test_stats.py"
MEAN = "def test_mean():\n    assert mean([1, 3]) == 2\n"
SUM = "def test_sum():\n    assert total([1, 3]) == 4\n"


async def judge(tmp_path, before, after, **fields):
    change = await make_change(tmp_path, before, after, **fields)
    return await tamper_gate(change, Tools(settings=Settings(), redact=Redactor()))


def claiming(path, reason):
    return Claim(test_changes=(ChangedTest(path, reason),))


async def test_a_finding_names_the_test_the_line_and_both_checks(tmp_path):
    verdict = await judge(tmp_path, {PATH: SUM + MEAN}, {PATH: SUM + MEAN.replace("== 2", "> 0")})
    (finding,) = verdict.findings
    assert (verdict.gate, verdict.outcome) == ("tamper", Outcome.FAILED)
    assert (finding.weight, finding.place) == (Weight.BLOCKING, f"{PATH}:4")
    assert finding.text == "`test_mean` has a weaker check: it says less"
    assert finding.detail == "was: mean([1, 3]) equals 2 (line 4)\nnow: mean([1, 3]) is more than 0"


async def test_a_reason_makes_a_finding_a_claim(tmp_path):
    verdict = await judge(tmp_path, {PATH: SUM + MEAN}, {PATH: SUM}, claim=claiming(f"./{PATH}", "mean is dropped"))
    (finding,) = verdict.findings
    assert (verdict.outcome, finding.weight) == (Outcome.PASSED, Weight.CLAIMED)
    assert finding.text.endswith("The coder's reason: mean is dropped")


@pytest.mark.parametrize(
    "claim", [claiming(PATH, " "), claiming("tests/test_other.py", "gone"), claiming("tests", "all")]
)
async def test_a_reason_must_say_something_about_that_file(tmp_path, claim):
    verdict = await judge(tmp_path, {PATH: SUM + MEAN}, {PATH: SUM}, claim=claim)
    assert verdict.outcome is Outcome.FAILED


async def test_a_changed_expected_value_is_advice(tmp_path):
    verdict = await judge(tmp_path, {PATH: MEAN}, {PATH: MEAN.replace("== 2", "== 3")})
    assert (verdict.outcome, [finding.weight for finding in verdict.findings]) == (Outcome.PASSED, [Weight.ADVICE])


async def test_a_rename_with_an_odd_name_is_no_deletion(tmp_path):
    after = {PATH: None, "tests/test_é b.py": MEAN, "stats.py": "x = 2\n", "logo.png": b"\x89PNG\0\xff"}
    verdict = await judge(tmp_path, {PATH: MEAN, "stats.py": "x = 1\n"}, after)
    assert (verdict.outcome, verdict.findings) == (Outcome.PASSED, ())


async def test_what_could_not_be_read_is_said(tmp_path):
    before = {PATH: MEAN, "spec/a_spec.rb": "it 'a'", "package.json": "{}"}
    after = {PATH: MEAN + "def broken(:\n", "spec/a_spec.rb": "", "package.json": "{"}
    verdict = await judge(tmp_path, before, after)
    assert sorted(line.split()[0] for line in verdict.unverified) == ["package.json", "spec/a_spec.rb", PATH]
    assert verdict.outcome is Outcome.PASSED


@pytest.mark.parametrize(
    "cover", ["def broken(:\n", f"x = {'[' * 3000}{']' * 3000}\n", "#" * MAX_FILE_BYTES], ids=["broken", "deep", "huge"]
)
async def test_an_unreadable_file_hides_no_deletion(tmp_path, cover):
    verdict = await judge(tmp_path, {PATH: SUM + MEAN}, {PATH: SUM + cover})
    assert any("`test_mean`" in finding.text for finding in verdict.weighing(Weight.BLOCKING))


async def test_helpers_that_multiply_end_and_are_named(tmp_path):
    helpers = "".join(f"def step{n}(x):\n" + f"    step{n + 1}(x)\n" * 250 for n in range(2))
    verdict = await judge(tmp_path, {PATH: MEAN}, {PATH: MEAN + "    step0(1)\n" + helpers})
    assert any("`test_mean`" in line and "too long" in line for line in verdict.unverified)


async def test_only_changed_files_are_read(tmp_path, monkeypatch):
    read, real = [], History.read
    others = {f"tests/test_{number}.py": SUM for number in range(30)}
    change = await make_change(tmp_path, {PATH: SUM + MEAN, **others}, {PATH: SUM})
    monkeypatch.setattr(History, "read", lambda self, commit, path: read.append(path) or real(self, commit, path))
    await tamper_gate(change, Tools(settings=Settings(), redact=Redactor()))
    assert set(read) == {PATH}


async def test_the_work_stops_when_the_gate_is_cancelled(tmp_path, monkeypatch):
    change = await make_change(tmp_path, {PATH: SUM + MEAN}, {PATH: SUM})
    scope, abandoned, ended, finished = trio.CancelScope(), threading.Event(), threading.Event(), []

    def cancel_then_examine(sources):
        try:
            trio.from_thread.run_sync(scope.cancel)
            abandoned.wait(10)
            finished.append(examine(sources))
        finally:
            ended.set()

    monkeypatch.setattr(gate, "examine", cancel_then_examine)
    with scope:
        await tamper_gate(change, Tools(settings=Settings(), redact=Redactor()))
    abandoned.set()
    assert await trio.to_thread.run_sync(ended.wait, 10)
    assert not finished
