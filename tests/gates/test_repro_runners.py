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
        selected = await trial.try_on_base(suite, await read_edits(bench.change), Gaps())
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


@pytest.mark.toolchains
@needs("node", "npm")
async def test_a_new_row_of_a_javascript_table_proves_and_a_new_title_has_not_vanished(tmp_path):
    sample = SAMPLES["jest"]

    def table(title, rows):
        test = f"it.each({rows})('{title} %j is %d', (values, mean) => expect(stats.mean(values)).toBe(mean));"
        return {sample.test_path: f"const stats = require('../stats.js');\n{test}\n"}

    before = sample.files() | table("mean of", [[[1, 3], 2]])
    bench = await make_bench(tmp_path, before, sample.files(fixed=True) | table("average of", [[[1, 3], 2], [[], 0]]))
    verdict = await bench.tests()
    assert (verdict.outcome, verdict.findings, verdict.unverified) == (Outcome.PASSED, (), ())
    assert (await bench.repro()).summary.startswith("proved: test/stats.test.js > average of [] is 0 fails")


@pytest.mark.toolchains
@needs("go")
async def test_an_old_panic_does_not_hide_a_go_proof(tmp_path):
    sample = SAMPLES["go"]
    before = sample.files(Panics=("nothing", 0))
    bench = await make_bench(tmp_path, before, sample.files(fixed=True, Panics=("nothing", 0), Nothing=("nothing", 0)))
    assert (await bench.repro()).summary.startswith("proved: example.test/app/stats.TestNothing fails")


@pytest.mark.toolchains
@needs("cargo")
async def test_rust_hunks_are_reverted_around_the_inline_tests(tmp_path):
    sample = SAMPLES["cargo-inline"]
    bench = await make_bench(tmp_path, sample.files(), sample.files(fixed=True, median=True, Nothing=("nothing", 0)))
    verdict = await bench.repro()
    assert verdict.summary.endswith("no test notices 1 of 2 source hunks")
    assert "+pub fn median" in verdict.findings[0].detail
    only_tests = await (await bench.instead(sample.files(Again=("pair", 2)))).repro()
    assert only_tests.summary == "the change touches no source file"


@pytest.mark.toolchains
@needs("java", "gradle")
async def test_a_display_name_that_comes_or_goes_is_not_a_vanished_test(tmp_path):
    sample = SAMPLES["gradle"]

    def displaying(name):
        files = sample.files(Again=("pair", 2))
        method = f"void handles{name}"
        return files | {sample.test_path: files[sample.test_path].replace(method, f'@DisplayName("{name}!") {method}')}

    verdict = await (await make_bench(tmp_path, displaying("Pair"), displaying("Again"))).tests()
    assert verdict.outcome is Outcome.PASSED, verdict


@pytest.mark.toolchains
@needs("node", "npm")
async def test_a_plain_script_under_node_is_a_test(tmp_path):
    def script(value):
        return f"require('assert').ok(require('../a').{value});\n"

    before = {"package.json": '{"scripts": {"test": "node --test"}}', "a.js": "exports.f = (n) => n;\n"}
    before |= {"test/a.js": script("f(1)"), "test/helper.js": "exports.assert = require('assert');\n"}
    fix = {"a.js": "exports.f = (n) => n + 1;\nexports.util = { g: () => 1 };\n"}
    bench = await make_bench(tmp_path, before, fix | {"test/a.js": None, "test/b.js": script("f(1)")})
    verdict = await bench.tests()
    assert (verdict.outcome, verdict.summary) == (Outcome.PASSED, "`npm test`: 1 passed")
    assert (await (await bench.instead(fix | {"test/a.js": script("f(0)")})).repro()).outcome is Outcome.PASSED
    refused = await (await bench.instead(fix | {"test/a.js": script("util.g()")})).repro()
    assert texts(refused, Weight.BLOCKING)[-1].endswith(Seen.LACKS_A_NAME.value)
