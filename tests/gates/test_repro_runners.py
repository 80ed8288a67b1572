"""Both gates, with each real runner."""

import pytest

from nh.domain.verdicts import Outcome, Weight
from nh.gates.baseline import suites_for
from nh.gates.proof import trial
from nh.gates.proof.missing import Gaps
from nh.gates.proof.trial import Seen
from nh.gates.suite.edits import read_edits
from support.needs import needs, needs_sandbox
from support.samples import SAMPLES
from support.verdicts import make_bench, texts

pytestmark = [needs_sandbox, pytest.mark.timeout(600)]
EACH_SAMPLE = [
    pytest.param(sample, id=name, marks=[pytest.mark.toolchains, needs(*sample.programs)] if sample.programs else [])
    for name, sample in SAMPLES.items()
]


@pytest.mark.parametrize("sample", EACH_SAMPLE)
async def test_only_a_true_fix_is_proved(tmp_path, monkeypatch, sample):
    """One test for all the cases, since they share a set-up that takes longer than any of them."""
    monkeypatch.setattr(trial, "QUICK_S", 1e9)
    bench = await make_bench(tmp_path, sample.files(), sample.files(fixed=True, Nothing=("nothing", 0)))
    passed = await bench.tests()
    assert passed.outcome is Outcome.PASSED, passed
    assert passed.summary == f"`{sample.command}`: 2 passed, 1 failed, 1 skipped (1 already failing)"
    [old] = passed.findings
    assert (old.weight, "AlreadyRed" in old.text, "2" in old.detail) == (Weight.ADVICE, True, True)
    assert passed.unverified == ()

    proved = await bench.repro()
    assert proved.outcome is Outcome.PASSED, proved
    [proof] = proved.findings
    assert ("Nothing" in proof.text, proof.file, proof.line > 1) == (True, sample.test_path, True)
    assert "zero" in proof.detail or "empty array" in proof.detail

    with monkeypatch.context() as patch:
        patch.setattr(trial, "QUICK_S", 0)
        [suite] = await suites_for(bench.tools.checkouts)
        selected = await trial.try_on_base(suite, read_edits(bench.change), Gaps(frozenset(), frozenset()))
    assert selected.only is not None
    assert [each.test.id in proof.text for each in selected.proofs] == [True]

    weak = await (await bench.instead(sample.files(fixed=True, Again=("pair", 2)))).repro()
    assert weak.outcome is Outcome.FAILED, weak
    assert Seen.PASSES.value in texts(weak, Weight.BLOCKING)[-1]

    new_name = await (await bench.instead(sample.files(fixed=True, median=True, Median=("median", 0)))).repro()
    assert new_name.outcome is Outcome.FAILED, new_name
    [refused] = [finding for finding in new_name.weighing(Weight.BLOCKING) if "Median" in finding.text]
    assert refused.text.endswith((Seen.LACKS_A_NAME.value, Seen.DOES_NOT_LOAD.value))
    assert "median" in refused.detail.lower()

    unloadable = await (await bench.instead(sample.files(divide="/ /"))).tests()
    assert unloadable.outcome is Outcome.FAILED, unloadable
    [broken] = unloadable.weighing(Weight.BLOCKING)
    assert "does not load" in broken.text
    assert sample.source_path.rpartition("/")[2] in broken.detail, broken
