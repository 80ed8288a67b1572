"""What each real runner's report is read as, for the shapes of test that are easy to misread."""

import json

import pytest

from nh.adapters.runners.suite import Version
from nh.gates.baseline import suites_for
from support.needs import needs, needs_sandbox
from support.samples import SAMPLES
from support.verdicts import make_bench

pytestmark = needs_sandbox


async def run(tmp_path, files, command=None):
    config = {".no_human.yml": json.dumps({"test_cmd": command})} if command else {}
    bench = await make_bench(tmp_path, files | config, {})
    [suite] = await suites_for(bench.tools.checkouts)
    return await suite.afresh(Version(bench.change.base))


def statuses(done):
    return {result.id: result.status.value for result in done.results}


PYTEST = {
    "pytest.ini": "[pytest]\naddopts = -x\n",
    "tests/test_broken.py": "import absent\n",
    "tests/shared.py": "class Shared:\n    def test_inherited(self):\n        pass\n",
    "tests/test_shapes.py": """
import pytest
from shared import Shared

@pytest.fixture
def faulty():
    raise OSError

def test_set_up(faulty): pass

@pytest.mark.parametrize("text", ["a b", "$(x)::'.y"])
def test_rows(text): assert text == "a b"

@pytest.mark.xfail
def test_known(): assert False

class TestOuter(Shared):
    class TestInner:
        def test_nested(self): pass
""",
}


@pytest.mark.parametrize("command", ["pytest -q -x tests 2>&1 # all", "sh -c 'python3 -m pytest'"])
async def test_pytest(tmp_path, command):
    done = await run(tmp_path, PYTEST, command)
    assert statuses(done) == {
        "tests/test_broken.py": "broken",
        "tests/test_shapes.py::test_set_up": "failed",
        "tests/test_shapes.py::test_rows[a b]": "passed",
        "tests/test_shapes.py::test_rows[$(x)::'.y]": "failed",
        "tests/test_shapes.py::test_known": "skipped",
        "tests.test_shapes.TestOuter::test_inherited": "passed",
        "tests/test_shapes.py::TestOuter::TestInner::test_nested": "passed",
    }
    assert done.results[0].reason == "ModuleNotFoundError: No module named 'absent'"


async def test_unittest(tmp_path):
    shapes = """
import unittest

class Fine(unittest.TestCase):
    def test_noisy(self):
        print("test_other (x.Y) ... FAIL")
    def test_rows(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(n, 1)
    @unittest.expectedFailure
    def test_known(self):
        self.fail()

class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError
    def test_never(self): pass
"""
    done = await run(tmp_path, {"test_shapes.py": shapes, "test_broken.py": "def ("}, "python3 -m unittest -f")
    assert statuses(done) == {
        "test_broken": "broken",
        "test_shapes.Fine.test_known": "skipped",
        "test_shapes.Fine.test_noisy": "passed",
        "test_shapes.Fine.test_rows (n=1)": "passed",
        "test_shapes.Fine.test_rows (n=2)": "failed",
        "test_shapes.Fine.test_rows": "failed",
        "setUpClass (test_shapes.Unready)": "failed",
    }


async def test_two_calls_in_one_script_are_both_read(tmp_path):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
    script = "(cd a && python3 -m unittest); X=1 python3 -m unittest discover -s b"
    done = await run(tmp_path, {"a/test_a.py": case, "b/test_b.py": case}, script)
    assert statuses(done) == {"test_a.T.test_it": "passed", "test_b.T.test_it": "passed"}


REPORT = (
    '<testsuite><testcase classname="c" name="a"/><testcase name="b"><failure message="no"/></testcase></testsuite>'
)


async def test_any_command_may_leave_junit_xml(tmp_path):
    done = await run(tmp_path, {"mine.xml": REPORT}, 'cp mine.xml "$NH_JUNIT_DIR"')
    assert statuses(done) == {"c::a": "passed", "b": "failed"}


@pytest.mark.parametrize(
    "script",
    [
        "ln -s OUTSIDE/mine.xml $NH_JUNIT_DIR/",
        "rmdir $NH_JUNIT_DIR && ln -s OUTSIDE $NH_JUNIT_DIR",
        "mkfifo $NH_JUNIT_DIR/pipe.xml",
        "truncate -s 100M $NH_JUNIT_DIR/huge.xml",
        "echo '<testsuite><testcase' > $NH_JUNIT_DIR/cut.xml",
    ],
)
async def test_only_a_sound_report_inside_the_checkout_is_read(tmp_path, script):
    (tmp_path / "mine.xml").write_text(REPORT)
    done = await run(tmp_path, {}, script.replace("OUTSIDE", str(tmp_path)))
    assert (done.ok, done.reported) == (True, False)


JAVASCRIPT = """
describe('outer', () => {
  describe('inner é', () => {
    it('twin', () => {});
    it('twin', () => { throw new RangeError('second'); });
  });
  it('rejects', async () => { console.log('{"not": "json"'); await Promise.reject(new Error('later')); });
});
"""


@pytest.mark.toolchains
@needs("node", "npm")
@pytest.mark.parametrize(
    ("runner", "header"),
    [
        ("jest", ""),
        ("vitest", "import { describe, it } from 'vitest';"),
        ("mocha", ""),
        ("node", "const { describe, it } = require('node:test');"),
    ],
)
async def test_javascript(tmp_path, runner, header):
    done = await run(tmp_path, SAMPLES[runner].project | {"test/[id] a.test.js": header + JAVASCRIPT})
    assert statuses(done) == {
        "test/[id] a.test.js > outer > inner é > twin": "passed",
        "test/[id] a.test.js > outer > inner é > twin #2": "failed",
        "test/[id] a.test.js > outer > rejects": "failed",
    }
    assert {result.reason for result in done.results} == {"", "RangeError: second", "Error: later"}


@pytest.mark.toolchains
@needs("go")
async def test_go(tmp_path):
    def package(name, tests):
        return {f"{name}/{name}_test.go": f'package {name}\nimport ("os"; "testing")\nvar _ = os.Exit\n{tests}\n'}

    rows = 'func TestRows(t *testing.T) { t.Run("a b", func(*testing.T) {}); t.Run("c", (*testing.T).Fail) }'
    files = package("rows", rows) | package("exits", "func TestExits(*testing.T) { os.Exit(3) }")
    files |= package("unbuilt", "func TestUnbuilt(*testing.T) { absent() }") | {"bare/bare.go": "package bare\n"}
    done = await run(tmp_path, SAMPLES["go"].project | files)
    assert statuses(done) == {
        "example.test/app/rows.TestRows": "failed",
        "example.test/app/rows.TestRows/a_b": "passed",
        "example.test/app/rows.TestRows/c": "failed",
        "example.test/app/exits.TestExits": "failed",
        "example.test/app/unbuilt": "broken",
    }
    assert done.by_id()["example.test/app/unbuilt"].reason.endswith("undefined: absent")


@pytest.mark.toolchains
@needs("cargo")
async def test_cargo(tmp_path):
    library = """
/// ```
/// assert_eq!(stats::one(), 1);
/// ```
pub fn one() -> u8 { 1 }

#[cfg(test)]
mod tests {
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] fn noisy() { println!("test tests::other ... ok"); panic!("loud") }
    #[test] #[ignore = "slow"] fn slow() {}
}
"""
    files = {"src/lib.rs": library, "tests/aborts.rs": "#[test] fn aborts() { std::process::abort() }"}
    done = await run(tmp_path, SAMPLES["cargo"].project | files, "cargo test -q -- --nocapture")
    assert statuses(done) == {
        "stats src/lib.rs: tests::panics": "passed",
        "stats src/lib.rs: tests::noisy": "failed",
        "stats src/lib.rs: tests::slow": "skipped",
        "aborts tests/aborts.rs": "broken",
        "stats docs: src/lib.rs - one": "passed",
    }
    assert done.by_id()["stats src/lib.rs: tests::noisy"].reason == "loud"


@pytest.mark.toolchains
@needs("java", "mvn")
async def test_maven(tmp_path):
    shapes = """package app;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.*;
import org.junit.jupiter.params.provider.*;
class ShapesTest {
    @ParameterizedTest @ValueSource(ints = {1, 2}) void rows(int n) { Assertions.assertEquals(1, n); }
    @Nested class Inner { @Test void nested() {} }
}
"""
    files = {"src/test/java/app/ShapesTest.java": shapes, "target/surefire-reports/TEST-stale.xml": REPORT}
    done = await run(tmp_path, SAMPLES["maven"].project | files)
    assert statuses(done) == {
        "app.ShapesTest.rows(int)[1]": "passed",
        "app.ShapesTest.rows(int)[2]": "failed",
        "app.ShapesTest$Inner.nested": "passed",
    }
    assert {(result.name, result.place) for result in done.results} == {("rows", "app"), ("nested", "app")}
