"""We compute the verdict from the reviewer's findings, and it fails closed."""

import attrs
import pytest

from nh.adapters.conversion import structure
from nh.adapters.sandbox.shell import TREE
from nh.domain.task import Guidance
from nh.domain.tickets import Ticket
from nh.domain.verdicts import Finding, Outcome, Weight
from nh.gates.review import Review, verdict_of
from nh.gates.review_brief import readable_diff
from support.changes import make_change
from support.messages_server import finding
from support.repos import FIXED, STATS

MET = finding(criterion=1)


@pytest.fixture
async def change(tmp_path):
    before = {**STATS, "old.py": "a\nb\nc\n", "uv.lock": "a\n"}
    after = {"stats.py": f"def mean(values):\n{FIXED}", "old.py": None, "uv.lock": "b\n" * 9_000, "logo.png": b"\0\1"}
    return await make_change(tmp_path, before, after)


def judge(change, *findings):
    return verdict_of(change, structure({"findings": findings}, Review))


@pytest.mark.parametrize(
    ("findings", "outcome"),
    [
        ([MET], Outcome.PASSED),
        ([MET, finding(False, "minor")], Outcome.PASSED),
        ([MET, finding(False, "major", line=4)], Outcome.FAILED),
        ([MET, finding(False, "BLOCKER", file=f"{TREE}/./stats.py")], Outcome.FAILED),
        ([MET, finding(False, "major", file="old.py", line=3)], Outcome.FAILED),
        ([MET, finding(False, "major", line=5)], Outcome.PASSED),
        ([MET, finding(False, "blocker", file="invented.py")], Outcome.PASSED),
        ([MET, finding(False, "blocker", file="../repo/stats.py")], Outcome.PASSED),
        ([finding(False, "nit", file="invented.py", criterion=1)], Outcome.FAILED),
        ([MET, finding(False, "major", file="invented.py", criterion=1)], Outcome.FAILED),
        ([MET, finding(False, "nit", criterion=1)], Outcome.PASSED),
    ],
)
async def test_only_an_unmet_criterion_or_a_serious_finding_at_a_real_place_fails(change, findings, outcome):
    verdict = judge(change, *findings)

    assert verdict.outcome is outcome
    assert len(verdict.findings) == sum(not each["passed"] for each in findings)


async def test_evidence_at_an_invented_place_is_disclosed(change):
    verdict = judge(change, finding(criterion=1, line=99))
    assert (verdict.judgements[0].place, "cites no line that exists" in verdict.unverified[0]) == ("", True)


@pytest.mark.parametrize(
    ("criterion", "tie", "outcome"),
    [
        ("Drop the old test", {"criterion": 1}, Outcome.PASSED),
        ("The planner wrote this", {"criterion": 1}, Outcome.FAILED),
        ("The planner wrote this", {"quote": "remove the LEGACY mode"}, Outcome.PASSED),
        ("The planner wrote this", {"quote": "yes, delete that test"}, Outcome.PASSED),
        ("The planner wrote this", {"quote": "may I weaken the tests"}, Outcome.FAILED),
        ("Drop the old test", {"criterion": 1, "file": "stats.py"}, Outcome.FAILED),
        ("Drop the old test", {"criterion": 1, "quote": "words that nobody said"}, Outcome.FAILED),
        ("Drop the old test", {}, Outcome.FAILED),
    ],
)
async def test_a_weakened_test_stands_only_when_tied_to_the_users_own_words(change, criterion, tie, outcome):
    weakened = Finding(text="test_mean was removed", weight=Weight.CLAIMED, file="tests/test_stats.py", line=4)
    change = attrs.evolve(
        change,
        ticket=Ticket(title="T", description="Remove the legacy mode.", criteria=("Drop the old test",), repo_path=""),
        criteria=(criterion,),
        guidance=(Guidance(question="May I weaken the tests?", said="Yes, delete that test."),),
        earlier=(change.verdict("tamper", Outcome.PASSED, "claimed", [weakened]),),
    )

    remark = finding(**{"file": "tests/test_stats.py", **tie})
    doubt = finding(False, "minor", file="tests/test_stats.py", line=99)

    assert judge(change, MET, remark).outcome is outcome
    assert judge(change, MET, remark, doubt).outcome is Outcome.FAILED


async def test_the_diff_has_line_numbers_and_names_whatever_it_leaves_out(change):
    diff = await readable_diff(change)

    assert "3\t+        return 0.0\n4\t     return sum" in diff.text
    assert [sentence.split()[0] for sentence in diff.left_out] == ["logo.png", "The"]
    assert "uv.lock" in diff.left_out[1]
