from nh.domain.verdicts import Outcome
from nh.gates import repro, tests
from support.changes import make_change, make_tools
from support.repos import FIXED, NEW_TEST, STATS


async def test_a_true_fix_passes_and_is_proved(tmp_path):
    after = {"stats.py": f"def mean(values):\n{FIXED}", "tests/test_empty.py": NEW_TEST}
    change = await make_change(tmp_path, STATS, after)
    tools = await make_tools(tmp_path, change)
    for gate in (tests.tests_gate, repro.repro_gate):
        verdict = await gate(change, tools)
        print(verdict)
        assert verdict.outcome is Outcome.PASSED
