"""The repro gate's rules. test_repro_runners.py tries it with each runner."""

from functools import partial

import pytest
from attrs import evolve

from nh.adapters.config.settings import ReproGate, ReproMode, Settings
from nh.adapters.runners.suite import Suite
from nh.domain.failures import Cause, Trouble
from nh.domain.tickets import Claim, Kind
from nh.domain.verdicts import Outcome, Weight
from nh.gates import repro
from nh.gates.health import run_baseline
from nh.gates.proof import trial
from nh.gates.proof.missing import Gaps
from nh.gates.proof.trial import Seen
from nh.gates.suite.layout import Layout
from support.needs import needs_sandbox
from support.verdicts import cases, make_bench, texts

pytestmark = needs_sandbox

OLD = {"two": "assert app.half(4) == 2"}
APP = {"app.py": "def half(n):\n    return n // 2\n", "test_app.py": cases(**OLD)}
FIX = {"app.py": "def half(n):\n    return n / 2\n"}
PROOF = {"test_app.py": cases(**OLD, odd="assert app.half(3) == 1.5")}
NO_PROOF = {"test_app.py": cases(**OLD, even="assert app.half(6) == 3")}


def in_mode(bench, mode, **fields):
    tools = evolve(bench.tools, settings=Settings(repro_gate=ReproGate(mode=mode)))
    return evolve(bench, tools=tools, change=evolve(bench.change, **fields))


async def test_a_proof_is_reported_per_test_with_its_failure_on_the_base(tmp_path):
    tests = cases(**OLD, even="assert app.half(6) == 3", odd="self.assertEqual(app.half(3), 1.5)")
    verdict = await (await make_bench(tmp_path, APP, FIX | {"test_app.py": tests})).repro()
    assert (verdict.outcome, verdict.summary) == (Outcome.PASSED, f"proved: test_app.Cases.test_odd {Seen.FAILS.value}")
    odd, even = verdict.weighing(Weight.ADVICE)
    assert (odd.place, "1 != 1.5" in odd.detail) == ("test_app.py:13", True)
    assert even.text.endswith(Seen.PASSES.value)


@pytest.mark.parametrize("after", [FIX, FIX | NO_PROOF], ids=["no test", "a test that always passed"])
async def test_a_missing_proof_fails_only_where_it_binds(tmp_path, after):
    bench = await make_bench(tmp_path, APP, after)
    for mode, kind, outcome in [
        (ReproMode.ADVISORY, Kind.BUGFIX, Outcome.FAILED),
        (ReproMode.ADVISORY, Kind.FEATURE, Outcome.NOT_RUN),
        (ReproMode.REQUIRED, Kind.FEATURE, Outcome.FAILED),
        (ReproMode.OFF, Kind.BUGFIX, Outcome.NOT_RUN),
    ]:
        verdict = await in_mode(bench, mode, kind=kind).repro()
        assert verdict.outcome is outcome
        assert bool(verdict.weighing(Weight.BLOCKING)) == (outcome is Outcome.FAILED)


async def test_a_reason_for_no_proof_goes_to_the_reviewer(tmp_path):
    bench = await make_bench(tmp_path, APP, FIX, claim=Claim(why_no_proof="it needs a printer"))
    verdict = await bench.repro()
    assert verdict.outcome is Outcome.NOT_RUN
    assert texts(verdict, Weight.CLAIMED) == ["The coder gives no proof, because: it needs a printer"]
    assert not (await in_mode(bench, ReproMode.ADVISORY, kind=Kind.FEATURE).repro()).weighing(Weight.CLAIMED)
    assert (await (await bench.instead(FIX | PROOF)).repro()).outcome is Outcome.PASSED
    assert (await (await bench.instead(FIX, claim=Claim(why_no_proof=" "))).repro()).outcome is Outcome.FAILED


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (APP, NO_PROOF | {"README.md": "Halves.\n"}, "touches no source file"),
        (APP, {"app.py": "# Rounds down.\n" + APP["app.py"]}, "only comments"),
        ({"app.py": ""}, FIX, "no test command"),
        (APP | {".no_human.yml": "test_cmd: 'true'"}, FIX, "reports no single tests"),
    ],
)
async def test_with_nothing_to_prove_or_to_prove_it_with_it_is_not_run(tmp_path, before, after, why):
    verdict = await (await make_bench(tmp_path, before, after)).repro()
    assert verdict.outcome is Outcome.NOT_RUN
    assert why in verdict.summary


@pytest.mark.parametrize(
    "body",
    [
        "from app import third",
        "import helper",
        "assert app.third(3) == 1",
        "assert app.half(4, exact=True) == 2",
        "from unittest import mock; mock.patch('app.third').start()",
        "assert open('table.csv').read()",
    ],
)
async def test_a_test_that_only_lacks_something_new_proves_nothing(tmp_path, body):
    source = "def half(n, exact=False):\n    return n / 2\ndef third(n):\n    return n / 3\n"
    after = {"app.py": source, "helper.py": "", "table.csv": "1\n", "test_new.py": cases(new=body)}
    verdict = await (await make_bench(tmp_path, APP, after)).repro()
    assert verdict.outcome is Outcome.FAILED
    assert texts(verdict, Weight.BLOCKING)[-1].endswith(Seen.LACKS_A_NAME.value)


LOGGED = "def logged(f):\n    def decorated(*a, **k):\n        return f(*a, **k)\n    return decorated\n@logged\n"


@pytest.mark.parametrize(
    ("source", "addition", "body"),
    [
        ("import enum\nclass C(enum.Enum):\n    A = 1\n{}", "    B = 2\n", "assert app.C.B"),
        (LOGGED + "def one(a{}):\n    return 1\n", ", x=0", "assert app.one(0, x=1)"),
        (LOGGED + "def one(a{}):\n    return 1\n", ", x=0", "assert app.one(0, 1)"),
    ],
)
async def test_a_new_name_is_known_whatever_the_message_and_the_frames(tmp_path, source, addition, body):
    before = {"app.py": source.format(""), "test_app.py": cases(old="assert app")}
    verdict = await (
        await make_bench(tmp_path, before, {"app.py": source.format(addition), "test_b.py": cases(new=body)})
    ).repro()
    assert texts(verdict, Weight.BLOCKING)[-1].endswith(Seen.LACKS_A_NAME.value)


UNDEFINED = "TypeError: Cannot read properties of undefined (reading 'g')"


@pytest.mark.parametrize(
    ("reason", "tests", "lacking"),
    [
        (UNDEFINED, "a.util.g()", True),
        (UNDEFINED, "const { util } = require('./a'); util.g()", True),
        (UNDEFINED, "const u = require('./a').util; u.g()", True),
        (UNDEFINED, "a.find(1).g", False),
        (UNDEFINED, "const util = a.find(1); util.g", False),
        ("TypeError: (0 , _a.util) is not a function", "util()", True),
        ("TypeError: a.find(...).map is not a function", "a.find(1).map(f)", False),
        ("Error: Cannot find module './util'", "", True),
        ('failed on setup with "AttributeError: util"', "", True),
        ("AttributeError: 'Row' object has no attribute 'old'", "", False),
        ("AssertionError: assert 'ok' == 'key does not exist in store'", "", False),
        ("AssertionError: assert 'ok' == 'NameError: No module named util'", "", False),
        ("AssertionError: 'ok' !== 'util is not a function'", "equal(why(), 'util is not a function')", False),
    ],
)
def test_a_missing_name_goes_by_the_errors_type_and_the_diff(reason, tests, lacking):
    assert Gaps(added_names=frozenset({"util", "g"}), tests=tests).explain(reason, reason) is lacking


async def test_a_folder_named_like_tests_that_holds_none_is_source(tmp_path):
    before = APP | {"app.py": "from lib.specs.maths import half\n", "lib/specs/maths.py": APP["app.py"]}
    bench = await make_bench(tmp_path, before, PROOF | {"lib/specs/maths.py": FIX["app.py"]})
    assert (await bench.repro()).outcome is Outcome.PASSED
    others = ["lib/test/client.py", "test/a.txt", "tests/specs/a.txt", "spec/helper.rb", "spec/a_spec.rb"]
    layout = Layout(bench.change, others)
    assert [path for path in others if not layout.is_test(path)] == ["lib/test/client.py"]


async def test_an_import_error_on_the_base_proves_nothing(tmp_path):
    tests = "from app import EXACT\n" + cases(odd="assert app.half(3) == 1.5")
    after = {"app.py": FIX["app.py"] + "EXACT = True\n", "test_new.py": tests}
    refused = (await (await make_bench(tmp_path, APP, after)).repro()).weighing(Weight.BLOCKING)[-1]
    assert refused.text.endswith(Seen.DOES_NOT_LOAD.value)
    assert "cannot import name 'EXACT'" in refused.detail


@pytest.mark.parametrize("bug", ["return nn / 2", "return n.halve()", "return None"])
async def test_a_wrong_name_inside_the_product_is_a_real_bug(tmp_path, bug):
    before = APP | {"app.py": f"def half(n):\n    {bug}\n"}
    after = FIX | {"test_new.py": cases(new="assert app.half(3).real == 1.5")}
    assert (await (await make_bench(tmp_path, before, after)).repro()).outcome is Outcome.PASSED


async def test_a_changed_test_and_a_changed_data_file_each_prove(tmp_path):
    from_file = "n, wanted = map(float, open('tests/case.txt').read().split()); assert app.half(n) == wanted"
    before = APP | {"test_file.py": cases(file=from_file), "tests/case.txt": "4 2"}
    bench = await make_bench(tmp_path, before, FIX | {"tests/case.txt": "3 1.5"})
    assert "test_file" in (await bench.repro()).summary
    edited = await bench.instead(FIX | {"test_app.py": cases(two="assert app.half(4) == 2; assert app.half(1)")})
    assert (await edited.repro()).summary.startswith("proved: test_app.Cases.test_two")


async def test_the_rows_of_a_table_share_a_finding_and_chance_ids_are_left_out(tmp_path):
    def rows(values, body):
        return f"import os\n        for n in {values}:\n            with self.subTest(n=n): {body}"

    before = APP | {"test_odd.py": cases(chance=rows("[object(), os.urandom(8)]", "pass"))}
    after = FIX | {"test_new.py": cases(odd=rows("[1, 3]", "assert app.half(n) % 1"))}
    verdict = await (await make_bench(tmp_path, before, after)).repro()
    assert texts(verdict, Weight.ADVICE) == [
        f"test_new.Cases.test_odd (n=1) (and 2 more of its cases) {Seen.FAILS.value}"
    ]


async def test_an_old_red_test_turning_green_is_shown_but_is_no_proof(tmp_path):
    verdict = await (await make_bench(tmp_path, APP | PROOF, FIX)).repro()
    assert verdict.outcome is Outcome.FAILED
    assert texts(verdict, Weight.ADVICE) == [
        "test_app.Cases.test_odd was failing on the base and passes with the change"
    ]


async def test_a_test_that_needs_the_rest_of_the_suite_is_not_judged_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "QUICK_S", 0)
    before = APP | {"pytest.ini": "", "test_a.py": cases(first="app.ready = 1")}
    after = FIX | {"test_z.py": cases(last="assert vars(app).get('ready')")}
    verdict = await (await make_bench(tmp_path, before, after)).repro()
    assert texts(verdict, Weight.BLOCKING)[-1].endswith(Seen.PASSES.value)


async def test_a_command_with_no_report_proves_by_exit_code_and_says_so(tmp_path):
    before = APP | {".no_human.yml": "test_cmd: sh all.sh", "all.sh": "python3 -m unittest"}
    bench = await make_bench(tmp_path, before, FIX | PROOF)
    verdict = await bench.repro()
    assert (verdict.outcome, verdict.summary[:25]) == (Outcome.PASSED, "proved by exit code only:")
    new_name = {"app.py": FIX["app.py"] + "X = 1\n", "test_new.py": "from app import X\n"}
    for after in (FIX | NO_PROOF, new_name):
        assert (await (await bench.instead(after)).repro()).outcome is Outcome.FAILED


async def test_a_hang_on_the_base_is_an_error_not_a_proof(tmp_path):
    before = APP | {"app.py": "def half(n):\n    while n % 2: pass\n    return n // 2\n"}
    before[".no_human.yml"] = "test_timeout: 3s"
    verdict = await (await make_bench(tmp_path, before, FIX | PROOF)).repro()
    assert verdict.outcome is Outcome.ERRORED
    assert "timed out after 3s on the base's source" in verdict.summary


async def test_an_error_stands_wherever_the_proof_binds_and_is_told_elsewhere(tmp_path, monkeypatch):
    async def trouble(*_):
        raise Trouble("the disk is full", Cause.UNKNOWN)

    monkeypatch.setattr(repro, "try_on_base", trouble)
    bench = await make_bench(tmp_path, APP, FIX, claim=Claim(why_no_proof="it needs a printer"))
    assert (await bench.repro()).outcome is Outcome.ERRORED
    verdict = await in_mode(bench, ReproMode.ADVISORY, kind=Kind.FEATURE).repro()
    assert verdict.outcome is Outcome.NOT_RUN
    assert verdict.summary == "the proof errored, and this change needs none: the disk is full"


async def test_a_small_fix_costs_two_runs_after_the_baseline(tmp_path, monkeypatch):
    bench = await make_bench(tmp_path, APP, FIX | PROOF)
    monkeypatch.setattr(trial, "QUICK_S", 1e9)
    await run_baseline(bench.tools.checkouts)
    await bench.tests()
    assert len(list(tmp_path.glob("*/test-runs/*"))) == 3
    monkeypatch.delattr(Suite, "afresh")
    assert (await bench.repro()).outcome is Outcome.PASSED


THREE_PARTS = """def half(n):
    return n {0} 2


def double(n):
    return {1}


def end():
    '{2}'
    return 0  # {2}
"""
BEFORE_HUNKS = APP | {"app.py": THREE_PARTS.format("//", "n * 2", "Old."), "gone.py": "X = 1\n"}
AFTER_HUNKS = PROOF | {"app.py": THREE_PARTS.format("/", "n + n", "New."), "gone.py": None, "new é.py": "Y = 2\n"}


@pytest.mark.parametrize("kind", [Kind.BUGFIX, Kind.FEATURE])
async def test_hunks_that_no_test_notices_are_listed_and_never_block(tmp_path, kind):
    verdict = await (await make_bench(tmp_path, BEFORE_HUNKS, AFTER_HUNKS, kind=kind)).repro()
    assert verdict.outcome is Outcome.PASSED
    assert verdict.summary.endswith("; no test notices 3 of 4 source hunks")
    unnoticed = [finding for finding in verdict.weighing(Weight.ADVICE) if "reverted" in finding.text]
    assert [finding.place for finding in unnoticed] == ["app.py:6", "gone.py", "new é.py"]
    assert unnoticed[0].detail == "-    return n * 2\n+    return n + n\n"


async def test_hunks_past_the_budget_are_counted_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(repro, "revert_each_hunk", partial(repro.revert_each_hunk, budget_s=0))
    verdict = await (await make_bench(tmp_path, BEFORE_HUNKS, AFTER_HUNKS)).repro()
    assert verdict.outcome is Outcome.PASSED
    assert verdict.unverified == ("Time ran out before 4 of the 4 source hunks could be reverted and tested.",)


async def test_a_copy_that_the_install_builds_is_built_again_for_each_revert(tmp_path):
    def built(files):
        return {"source.py" if path == "app.py" else path: text for path, text in files.items()}

    config = {".no_human.yml": "install_cmd: cp source.py app.py", ".gitignore": "app.py\n"}
    verdict = await (await make_bench(tmp_path, built(BEFORE_HUNKS) | config, built(AFTER_HUNKS))).repro()
    assert (verdict.outcome, verdict.unverified) == (Outcome.PASSED, ())
    assert "no test notices 3 of 4 source hunks" in verdict.summary
