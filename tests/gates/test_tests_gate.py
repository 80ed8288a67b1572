"""The tests gate, mostly on unittest, which starts five times as fast as pytest."""

import time

import pytest
import trio
from attrs import evolve

from nh.adapters.redaction import Redactor
from nh.adapters.runners.suite import Suite, Version
from nh.domain.tickets import ChangedTest, Claim
from nh.domain.verdicts import Outcome, Weight
from nh.gates.baseline import suites_for
from nh.gates.health import run_baseline
from support.needs import needs, needs_sandbox
from support.verdicts import cases, make_bench, texts

pytestmark = needs_sandbox

APP = {"app.py": "ONE = 1\nTWO = 2\n", "test_app.py": cases(one="assert app.ONE == 1", two="assert app.TWO == 2")}
HARMLESS = {"app.py": "ONE = 1\nTWO = 2\nTHREE = 3\n"}
NEW_FUNCTION = "\n\ndef test_another():\n    assert app.ONE\n"
BREAKS_TWO = {"app.py": "ONE = 1\nTWO = 22\n"}


def configured(command, more=""):
    return {".no_human.yml": f"test_cmd: {command}\n{more}"}


@pytest.fixture
def runs(monkeypatch):
    """The version of each run that was really made."""
    made, afresh = [], Suite.afresh

    async def counting(self, version, *args, **kwargs):
        made.append(version)
        return await afresh(self, version, *args, **kwargs)

    monkeypatch.setattr(Suite, "afresh", counting)
    return made


async def test_an_old_failure_is_disclosed_and_a_new_one_blocks(tmp_path):
    before = APP | {"app.py": "ONE = 0\nTWO = 2\n"}
    bench = await make_bench(tmp_path, before, {"app.py": "ONE = 0\nTWO = 22\n"}, claim=Claim(summary="both are old"))
    verdict = await bench.tests()
    assert verdict.outcome is Outcome.FAILED
    assert texts(verdict, Weight.ADVICE) == ["test_app.Cases.test_one was already failing on the base"]
    [new] = verdict.weighing(Weight.BLOCKING)
    assert (new.text, new.file) == ("test_app.Cases.test_two fails with this change", "test_app.py")
    assert "assert app.TWO == 2" in new.detail


async def test_a_new_test_that_fails_blocks_without_a_rerun(tmp_path, runs):
    bench = await make_bench(tmp_path, APP, {"test_more.py": cases(three="assert app.ONE == 3")})
    [finding] = (await bench.tests()).weighing(Weight.BLOCKING)
    assert finding.place == "test_more.py:7"
    assert len(runs) == 2


async def test_a_red_test_that_the_change_edits_is_not_excused(tmp_path):
    before = APP | {"test_red.py": cases(red="assert app.ONE == 5")}
    bench = await make_bench(tmp_path, before, {"test_red.py": cases(red="assert app.ONE == 6")})
    assert texts(await bench.tests(), Weight.BLOCKING) == [
        "test_red.Cases.test_red fails, and this change wrote or edited it"
    ]


async def test_a_red_test_that_only_moves_is_still_excused(tmp_path):
    red = cases(red="assert app.ONE == 5")
    bench = await make_bench(tmp_path, APP | {"test_red.py": red}, {"test_red.py": None, "test_moved.py": red})
    verdict = await bench.tests()
    assert (verdict.outcome, len(verdict.findings)) == (Outcome.PASSED, 1)


async def flaky_bench(tmp_path, after, more=None):
    """One test fails on every second run. Only outside the sandbox can it count them."""
    counter = tmp_path / "counter"
    flaky = f"f = open({str(counter)!r}, 'a'); f.write('x'); size = f.tell(); f.close(); assert size % 2"
    before = APP | {"test_flaky.py": cases(flaky=flaky)} | (more or {})
    bench = await make_bench(tmp_path, before, after(flaky))
    checkouts = bench.tools.checkouts
    checkouts = evolve(checkouts, sandbox=evolve(checkouts.sandbox, enabled=False))
    counter.write_text("")
    return evolve(bench, tools=evolve(bench.tools, checkouts=checkouts))


async def test_a_flake_is_rerun_and_disclosed(tmp_path):
    verdict = await (await flaky_bench(tmp_path, lambda _: HARMLESS)).tests()
    assert verdict.outcome is Outcome.PASSED
    assert verdict.summary.endswith("2 passed, 1 failed (1 flaky)")
    assert texts(verdict, Weight.ADVICE) == ["test_flaky.Cases.test_flaky is flaky: it failed, then passed on a rerun"]


async def test_a_flake_that_the_change_edits_is_not_excused(tmp_path):
    bench = await flaky_bench(tmp_path, lambda flaky: {"test_flaky.py": cases(flaky=f"{flaky} == 1")})
    assert (await bench.tests()).outcome is Outcome.FAILED


async def test_a_flake_is_rerun_when_only_the_exit_code_is_known(tmp_path):
    script = configured("sh all.sh") | {"all.sh": "python3 -m unittest"}
    verdict = await (await flaky_bench(tmp_path, lambda _: HARMLESS, script)).tests()
    assert (verdict.outcome, verdict.summary) == (Outcome.PASSED, "`sh all.sh`: passed on a rerun, by exit code only")


async def test_a_test_that_a_new_test_spoils_is_no_flake(tmp_path):
    bench = await make_bench(tmp_path, APP, {"test_a_first.py": cases(spoils="app.TWO = 0")})
    assert texts(await bench.tests(), Weight.BLOCKING) == ["test_app.Cases.test_two fails with this change"]


async def test_a_test_deselected_by_configuration_is_tampering(tmp_path):
    hidden = {"pytest.ini": '[pytest]\naddopts = -k "not two"\n', "test_app.py": APP["test_app.py"] + NEW_FUNCTION}
    bench = await make_bench(tmp_path, APP | {"pytest.ini": "[pytest]\n"}, BREAKS_TWO | hidden)
    [text] = texts(await bench.tests(), Weight.BLOCKING)
    assert text.startswith("Tampering: test_app.py::Cases::test_two ran on the base and no longer runs")

    claim = Claim(test_changes=(ChangedTest("pytest.ini", "the ticket retires it"),))
    verdict = await evolve(bench, change=evolve(bench.change, claim=claim)).tests()
    assert verdict.outcome is Outcome.PASSED
    assert "the ticket retires it" in texts(verdict, Weight.CLAIMED)[0]


async def test_a_test_skipped_from_the_source_is_tampering(tmp_path):
    source = "import unittest\nONE = 1\ndef __getattr__(name):\n    raise unittest.SkipTest(name)\n"
    [text] = texts(await (await make_bench(tmp_path, APP, {"app.py": source})).tests(), Weight.BLOCKING)
    assert "test_two ran on the base and is skipped" in text


async def test_a_source_file_that_ends_the_run_early_fails(tmp_path):
    verdict = await (await make_bench(tmp_path, APP, {"app.py": "import os\nos._exit(0)\n"})).tests()
    assert verdict.outcome is Outcome.FAILED
    assert "exit code 0 before it reported any test" in verdict.summary


async def test_a_test_moved_out_of_the_runners_reach_is_tampering(tmp_path):
    before = APP | {"test_more.py": cases(more="assert app.ONE")}
    bench = await make_bench(tmp_path, before, {"test_more.py": None, "tests/old/test_more.py": before["test_more.py"]})
    [text] = texts(await bench.tests(), Weight.BLOCKING)
    assert "test_more ran on the base and no longer runs" in text


@pytest.mark.parametrize(
    "heir",
    [
        cases(two_again="two = app.TWO; assert two == 2"),
        cases(constants="assert app.ONE < 5; assert app.TWO == 2; assert len(dir(app)) > 3"),
    ],
    ids=["renamed and edited", "merged"],
)
async def test_the_heir_that_the_guard_finds_must_run(tmp_path, heir):
    after = BREAKS_TWO | {"test_app.py": cases(one="assert app.ONE == 1"), "tests/old/test_more.py": heir}
    [text] = texts(await (await make_bench(tmp_path, APP, after)).tests(), Weight.BLOCKING)
    assert "test_two ran on the base and no longer runs" in text


async def test_a_removed_duplicate_is_clean(tmp_path):
    bench = await make_bench(tmp_path, APP | {"test_app.py": cases(a="assert app.ONE", b="assert app.ONE")}, {})
    verdict = await (await bench.instead({"test_app.py": cases(a="assert app.ONE")})).tests()
    assert (verdict.outcome, verdict.findings) == (Outcome.PASSED, ())


async def test_renamed_files_renamed_tests_and_binaries_are_clean(tmp_path):
    renamed = APP["test_app.py"].replace("test_two", "test_the_second")
    after = {"test_app.py": None, "test_é b.py": renamed, "logo.png": b"\x89PNG\0\xff", **HARMLESS}
    verdict = await (await make_bench(tmp_path, APP | {"pytest.ini": ""}, after)).tests()
    assert (verdict.outcome, verdict.findings, verdict.unverified) == (Outcome.PASSED, (), ())


async def test_tests_merged_into_a_table_and_ids_computed_anew_are_clean(tmp_path):
    head = "import pytest\nimport app\n\n@pytest.mark.parametrize('value', [app.TWO])\ndef test_even(value):\n"
    head += "    assert value % 2 == 0\n"
    apart = "def test_a():\n    assert abs(-1) == 1\ndef test_b():\n    assert abs(-2) == 2\n"
    table = "@pytest.mark.parametrize('x, y', [(-1, 1), (-2, 2)])\ndef test_abs(x, y):\n    assert abs(x) == y\n"
    before = {"app.py": "TWO = 2\n", "test_app.py": head + apart}
    verdict = await (await make_bench(tmp_path, before, {"app.py": "TWO = 4\n", "test_app.py": head + table})).tests()
    assert (verdict.outcome, verdict.findings) == (Outcome.PASSED, ())


async def test_a_new_test_that_never_runs_is_named(tmp_path):
    verdict = await (await make_bench(tmp_path, APP, {"tests/deep/test_new.py": cases(new="assert app.ONE")})).tests()
    assert verdict.unverified == ("1 new or changed test not seen to run: test_new (tests/deep/test_new.py).",)


@pytest.mark.parametrize(
    ("declaration", "gutted"),
    [
        (configured("python3 -m unittest"), configured("'true'")),
        ({"Makefile": "test:\n\t@python3 -m unittest\n"} | configured("make test"), {"Makefile": "test:\n\ttrue\n"}),
        (
            {"package.json": '{"scripts": {"test": "python3 -m unittest"}}'} | configured("npm test"),
            {"package.json": '{"scripts": {"test": "true"}}'},
        ),
    ],
)
async def test_the_command_is_the_bases(tmp_path, declaration, gutted):
    declaration[".no_human.yml"] += "install_cmd: 'true'\n"
    bench = await make_bench(tmp_path, APP | declaration, BREAKS_TWO | gutted)
    assert texts(await bench.tests(), Weight.BLOCKING) == ["test_app.Cases.test_two fails with this change"]


async def test_any_other_command_works_by_exit_code_and_says_so(tmp_path):
    bench = await make_bench(tmp_path, APP | configured("grep -x 'TWO = 2' app.py"), HARMLESS)
    verdict = await bench.tests()
    assert (verdict.outcome, verdict.summary.endswith("passed, by exit code only")) == (Outcome.PASSED, True)
    assert "exit code alone" in verdict.unverified[0]
    assert (await (await bench.instead(BREAKS_TWO)).tests()).outcome is Outcome.FAILED


async def test_an_exit_code_that_was_already_red_never_reads_as_passed(tmp_path):
    verdict = await (await make_bench(tmp_path, APP | configured("grep FOUR app.py"), HARMLESS)).tests()
    assert verdict.outcome is Outcome.NOT_RUN
    assert "fails on the base too" in verdict.summary


async def test_a_command_that_fails_after_its_tests_pass_blocks(tmp_path):
    bench = await make_bench(tmp_path, APP | configured("python3 -m unittest && ! grep THREE app.py"), HARMLESS)
    [finding] = (await bench.tests()).weighing(Weight.BLOCKING)
    assert "though no test fails" in finding.text
    assert "THREE = 3" in finding.detail


@pytest.mark.parametrize("behind", ["python3 -m unittest other", "sh smoke.sh"])
async def test_tests_behind_an_old_failure_are_said_to_be_unseen(tmp_path, behind):
    before = APP | configured(f"python3 -m unittest && {behind}") | BREAKS_TWO
    verdict = await (await make_bench(tmp_path, before, {"other.py": ""})).tests()
    assert "not every part of it reported" in verdict.unverified[0]


@pytest.mark.parametrize("command", [{}, configured("for d in a b; do python3 -m unittest discover -s $d; done")])
async def test_every_root_of_a_suite_is_read(tmp_path, command):
    roots = {"a/test_a.py": cases(two="assert app.TWO == 2"), "b/test_b.py": cases(one="assert app.ONE == 1")}
    verdict = await (await make_bench(tmp_path, {"app.py": APP["app.py"]} | roots | command, BREAKS_TWO)).tests()
    assert verdict.summary.endswith("1 passed, 1 failed")
    assert texts(verdict, Weight.BLOCKING) == ["test_a.Cases.test_two fails with this change"]


async def test_a_report_that_a_script_overwrites_is_said_to_be_unseen(tmp_path):
    before = APP | configured("sh all.sh") | {"all.sh": "pytest -k one; pytest -k two"}
    [suite] = await suites_for((await make_bench(tmp_path, before, {})).tools.checkouts)
    assert (await suite.afresh(Version(suite.checkouts.base))).lost_a_report


async def test_a_nested_project_that_cannot_run_is_named(tmp_path):
    before = APP | {"web/package.json": '{"scripts": {"test": "no-such-runner"}}'}
    verdict = await (await make_bench(tmp_path, before, {"web/a.js": ""})).tests()
    assert (verdict.outcome, verdict.unverified) == (Outcome.NOT_RUN, ("No test in web was run.",))


def with_checkouts(bench, **fields):
    return evolve(bench, tools=evolve(bench.tools, checkouts=evolve(bench.tools.checkouts, **fields)))


async def test_a_failure_that_the_machine_caused_is_not_remembered_against_a_later_run(tmp_path):
    tool = tmp_path / "tool"
    before = APP | {"test_tool.py": cases(tool=f"open({str(tool)!r}).close(); assert app.TWO == 2")}
    before["test_app.py"] = cases(one="assert app.ONE")
    bench = await make_bench(tmp_path, before, BREAKS_TWO)
    bench = with_checkouts(bench, sandbox=evolve(bench.tools.checkouts.sandbox, enabled=False))
    assert (await bench.tests()).summary.endswith("(1 already failing)")
    tool.touch()
    verdict = await with_checkouts(bench, scratch=tmp_path / "later").tests()
    assert texts(verdict, Weight.BLOCKING) == ["test_tool.Cases.test_tool fails with this change"]


async def test_newly_allowed_hosts_make_every_run_anew(tmp_path, runs):
    bench = await make_bench(tmp_path, APP, HARMLESS)
    await bench.tests()
    await with_checkouts(bench, sandbox=evolve(bench.tools.checkouts.sandbox, allow_hosts=("example.test",))).tests()
    assert len(runs) == 4


@pytest.mark.toolchains
@pytest.mark.timeout(300)
@needs("go")
async def test_a_new_test_in_gos_broken_root_package_is_not_an_old_failure(tmp_path):
    def tests(package, body):
        return f'package {package}\nimport "testing"\nfunc TestA(t *testing.T) {{ {body} }}\n'

    before = {"go.mod": "module example.test/x\n", "a_test.go": tests("x", "absent()"), "b/b_test.go": tests("b", "")}
    after = {"a_test.go": before["a_test.go"] + "func TestB(t *testing.T) { t.Fail() }\n"}
    assert texts(await (await make_bench(tmp_path, before, after)).tests(), Weight.BLOCKING) == [
        "example.test/x does not load, and this change wrote or edited it"
    ]


async def test_each_part_of_a_monorepo_runs_only_when_it_changes(tmp_path):
    scopes = "".join(f"- {{glob: '{part}/**', command: python3 -m unittest, cwd: {part}}}\n" for part in "ab")
    before = {f"{part}/{path}": text for part in "ab" for path, text in APP.items()}
    before[".no_human.yml"] = f"test_commands:\n{scopes}"
    verdict = await (await make_bench(tmp_path, before, {"b/app.py": BREAKS_TWO["app.py"]})).tests()
    assert verdict.summary == "`python3 -m unittest` in b: 1 passed, 1 failed"
    assert verdict.findings[0].file == "b/test_app.py"


async def test_without_a_command_or_leave_to_run_code_it_is_not_run(tmp_path):
    bench = await make_bench(tmp_path, {"app.py": ""}, APP)
    for tools in (bench.tools, evolve(bench.tools, checkouts=None)):
        verdict = await evolve(bench, tools=tools).tests()
        assert (verdict.outcome, verdict.unverified) == (Outcome.NOT_RUN, ("No test was run.",))


async def test_a_suite_in_which_nothing_passes_never_reads_as_passed(tmp_path):
    bench = await make_bench(tmp_path, APP | {"app.py": ""}, {"app.py": "THREE = 3\n"})
    assert (await bench.tests()).outcome is Outcome.NOT_RUN


async def test_a_time_out_is_an_error_and_is_not_remembered(tmp_path, runs):
    before = APP | configured("python3 -m unittest", "test_timeout: 1s\n")
    bench = await make_bench(tmp_path, before, {"app.py": "import time\ntime.sleep(60)\n"})
    verdict = await bench.tests()
    assert verdict.outcome is Outcome.ERRORED
    assert "timed out after 1s on the change" in verdict.summary
    await bench.tests()
    assert [version.commit for version in runs].count(bench.change.head) == 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (configured("no-such-runner"), "no-such-runner: command not found"),
        (configured("python3 -S -m pytest"), "No module named pytest"),
        ({"test_app.py": "import absent, unittest\n"}, "No module named 'absent'"),
    ],
)
async def test_a_runner_that_cannot_start_on_the_base_is_an_error(tmp_path, runs, fault, cause):
    bench = await make_bench(tmp_path, APP | fault, HARMLESS)
    await run_baseline(bench.tools.checkouts)
    verdict = await bench.tests()
    assert verdict.outcome is Outcome.ERRORED
    assert cause in verdict.summary
    assert [version.commit for version in runs].count(bench.change.base) == 2


async def test_a_change_that_breaks_the_install_fails(tmp_path):
    before = APP | {".no_human.yml": "install_cmd: '! grep absent requirements.txt'", "requirements.txt": ""}
    verdict = await (await make_bench(tmp_path, before, {"requirements.txt": "absent==1\n"})).tests()
    assert verdict.outcome is Outcome.FAILED
    assert "absent==1" in verdict.findings[0].detail


async def test_a_change_may_repair_a_base_that_does_not_load(tmp_path):
    verdict = await (await make_bench(tmp_path, APP | {"app.py": "ONE = ="}, HARMLESS)).tests()
    assert verdict.outcome is Outcome.PASSED
    assert "cannot run on the base" in verdict.unverified[0]


async def test_the_base_runs_once_however_many_ask(tmp_path, runs):
    bench = await make_bench(tmp_path, APP, HARMLESS)
    async with trio.open_nursery() as nursery:
        for _ in range(2):
            nursery.start_soon(run_baseline, bench.tools.checkouts)
        nursery.start_soon(bench.tests)
    await bench.tests()
    assert sorted(version.commit for version in runs) == sorted([bench.change.base, bench.change.head])


async def test_the_gate_takes_over_from_a_cancelled_baseline(tmp_path, monkeypatch):
    bench = await make_bench(tmp_path, APP, HARMLESS)
    started, afresh = trio.Event(), Suite.afresh

    async def stuck_at_first(self, *args, **kwargs):
        if not started.is_set():
            started.set()
            await trio.sleep_forever()
        return await afresh(self, *args, **kwargs)

    monkeypatch.setattr(Suite, "afresh", stuck_at_first)
    async with trio.open_nursery() as baseline:
        baseline.start_soon(run_baseline, bench.tools.checkouts)
        await started.wait()
        baseline.cancel_scope.cancel()
    assert (await bench.tests()).outcome is Outcome.PASSED


async def test_a_damaged_cache_is_made_again(tmp_path):
    bench = await make_bench(tmp_path, APP, BREAKS_TWO)
    await run_baseline(bench.tools.checkouts)
    [entry] = (bench.tools.checkouts.cache / "test-runs").iterdir()
    entry.write_text('{"exit_code": ')
    assert (await bench.tests()).outcome is Outcome.FAILED


async def test_findings_hold_no_secret_and_fit_a_prompt(tmp_path):
    loud = cases(**{f"loud{n}": "self.fail('the key is hunter2hunter2 ' * 9000)" for n in range(100)})
    bench = await make_bench(tmp_path, APP, {"test_loud.py": loud})
    verdict = await evolve(bench, tools=evolve(bench.tools, redact=Redactor(["hunter2hunter2"]))).tests()
    assert "hunter" not in repr(verdict)
    assert "[redacted]" in verdict.findings[0].detail
    assert verdict.findings[-1].text == "and 70 more"
    assert len(repr(verdict)) < 32_000


async def test_a_large_suite_never_stalls_the_loop(tmp_path):
    many = cases(**{f"n{n}": f"assert app.ONE or {n % 100}" for n in range(5_000)})
    bench = await make_bench(tmp_path, APP | {"test_many.py": many}, {"app.py": "ONE = 0\nTWO = 2\n"})
    steps = StepTimes()
    trio.lowlevel.add_instrument(steps)
    verdict = await bench.tests()
    assert verdict.summary.endswith("4,951 passed, 51 failed")
    assert steps.longest_s < 0.1


class StepTimes(trio.abc.Instrument):
    """In CPU time, which a busy machine does not stretch."""

    longest_s = started = 0.0

    def before_task_step(self, task):
        self.started = time.thread_time()

    def after_task_step(self, task):
        self.longest_s = max(self.longest_s, time.thread_time() - (self.started or time.thread_time()))
