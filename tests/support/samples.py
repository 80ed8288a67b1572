"""One small project for each test runner. In each, `mean` of nothing is the bug, and one test is already red."""

import json

from attrs import field, frozen


@frozen(kw_only=True)
class Sample:
    programs: tuple[str, ...]
    command: str
    project: dict[str, str]
    source_path: str
    test_path: str
    source: str
    """With FIX where the fix goes, MORE where a function can be added, and `/` as the only division."""
    fix: str
    median: str
    tests: str
    """With CASES where the tests go."""
    case: str
    """One test: NAME asserts that CALL gives WANTED."""
    skipped: str
    calls: dict[str, str] = field(
        factory=lambda: {"pair": "stats.mean([1, 3])", "nothing": "stats.mean([])", "median": "stats.median([])"}
    )

    def files(self, *, fixed=False, median=False, divide="/", **cases):
        """`cases` are further tests, as name=(call, wanted)."""
        cases = {"Pair": ("pair", 2), "AlreadyRed": ("pair", 7), **cases}
        written = [
            self.case.replace("NAME", name).replace("CALL", self.calls[call]).replace("WANTED", str(wanted))
            for name, (call, wanted) in cases.items()
        ]
        source = self.source.replace("FIX", self.fix if fixed else "").replace("MORE", self.median if median else "")
        files = {self.source_path: source.replace(" / ", f" {divide} ")}
        tests = self.tests.replace("CASES", "".join([self.skipped, *written]))
        return {**self.project, **files, self.test_path: files.get(self.test_path, "") + tests}


_PYTHON = {
    "programs": (),
    "source_path": "stats.py",
    "source": "def mean(values):\nFIX    return sum(values) / len(values)\nMORE",
    "fix": "    if not values:\n        return 0\n",
    "median": "\n\ndef median(values):\n    return 0\n",
    "test_path": "tests/test_stats.py",
}
_PYTEST = Sample(
    **_PYTHON,
    command="python3 -m pytest",
    project={},
    tests="import pytest\n\nimport stats\nCASES",
    case="\n\ndef testNAME():\n    assert CALL == WANTED\n",
    skipped="\n\n@pytest.mark.skip\ndef testLater():\n    assert stats.mean([1]) == 1\n",
)
_UNITTEST = Sample(
    **_PYTHON,
    command="python3 -m unittest discover -s tests",
    project={},
    tests="import unittest\n\nimport stats\n\n\nclass StatsTest(unittest.TestCase):CASES",
    case="\n    def testNAME(self):\n        self.assertEqual(CALL, WANTED)\n",
    skipped="\n    @unittest.skip('later')\n    def testLater(self):\n        self.assertEqual(stats.mean([1]), 1)\n",
)


def _javascript(script, packages, header, assertion, *, module=False):
    manifest = {"name": "stats", "version": "0.0.0", "scripts": {"test": script}, "devDependencies": packages}
    export = "export const " if module else "exports."
    load = "import * as stats from '../stats.js';" if module else "const stats = require('../stats.js');"
    return Sample(
        programs=("node", "npm"),
        command="npm test",
        project={
            "package.json": json.dumps(manifest | ({"type": "module"} if module else {})),
            ".gitignore": "node_modules/\n",
        },
        source_path="stats.js",
        source=f"{export}mean = (values) => {{\nFIX  return values.reduce((a, b) => a + b) / values.length;\n}};\nMORE",
        fix="  if (!values.length) return 0;\n",
        median=f"{export}median = () => 0;\n",
        test_path="test/stats.test.js",
        tests=f"{header}\n{load}\n\ndescribe('stats', () => {{\nCASES}});\n",
        case=f"  it('handles NAME', () => {{\n    {assertion};\n  }});\n",
        skipped="  it.skip('handles Later', () => {});\n",
    )


_EXPECT = "expect(CALL).toBe(WANTED)"
_ASSERT = "assert.strictEqual(CALL, WANTED)"
_REQUIRE_ASSERT = "const assert = require('node:assert');"

_GO = Sample(
    programs=("go",),
    command="go test ./...",
    project={"go.mod": "module example.test/app\n\ngo 1.21\n"},
    source_path="stats/stats.go",
    source="package stats\n\nfunc Mean(values []int) int {\nFIX\tsum := 0\n"
    "\tfor _, value := range values {\n\t\tsum += value\n\t}\n\treturn sum / len(values)\n}\nMORE",
    fix="\tif len(values) == 0 {\n\t\treturn 0\n\t}\n",
    median="\nfunc Median(values []int) int { return 0 }\n",
    test_path="stats/stats_test.go",
    tests='package stats\n\nimport "testing"\nCASES',
    case='\nfunc TestNAME(t *testing.T) {\n\tif got := CALL; got != WANTED {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n',
    skipped="\nfunc TestLater(t *testing.T) { t.Skip() }\n",
    calls={"pair": "Mean([]int{1, 3})", "nothing": "Mean(nil)", "median": "Median(nil)"},
)


def _rust(test_path, tests):
    return Sample(
        programs=("cargo",),
        command="cargo test",
        project={
            "Cargo.toml": '[package]\nname = "stats"\nversion = "0.0.0"\nedition = "2021"\n',
            ".gitignore": "target/\nCargo.lock\n",
        },
        source_path="src/lib.rs",
        source="pub fn mean(values: &[usize]) -> usize {\nFIX    values.iter().sum::<usize>() / values.len()\n}\nMORE",
        fix="    if values.is_empty() {\n        return 0;\n    }\n",
        median="\npub fn median(_: &[usize]) -> usize {\n    0\n}\n",
        test_path=test_path,
        tests=tests,
        case="\n    #[test]\n    fn handlesNAME() {\n        assert_eq!(CALL, WANTED);\n    }\n",
        skipped="\n    #[test]\n    #[ignore]\n    fn later() {}\n",
        calls={"pair": "mean(&[1, 3])", "nothing": "mean(&[])", "median": "median(&[])"},
    )


def _java(program, project):
    return Sample(
        programs=("java", program),
        command=f"{program} test",
        project={**project, ".gitignore": "target/\nbuild/\n.gradle/\n"},
        source_path="src/main/java/app/Stats.java",
        source="package app;\n\nclass Stats {\n    static int mean(int... values) {\nFIX"
        "        return java.util.Arrays.stream(values).sum() / values.length;\n    }\nMORE}\n",
        fix="        if (values.length == 0) return 0;\n",
        median="\n    static int median(int... values) { return 0; }\n",
        test_path="src/test/java/app/StatsTest.java",
        tests="package app;\n\nimport static org.junit.jupiter.api.Assertions.assertEquals;\n\n"
        "import org.junit.jupiter.api.*;\n\nclass StatsTest {CASES}\n",
        case="\n    @Test\n    void handlesNAME() {\n        assertEquals(WANTED, CALL);\n    }\n",
        skipped="\n    @Test\n    @Disabled\n    void later() {}\n",
        calls={"pair": "Stats.mean(1, 3)", "nothing": "Stats.mean()", "median": "Stats.median()"},
    )


_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>app</groupId><artifactId>stats</artifactId><version>0</version>
  <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version><scope>test</scope>
  </dependency></dependencies>
  <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin></plugins></build>
</project>
"""
_GRADLE_BUILD = """plugins { id 'java' }
repositories { mavenCentral() }
dependencies {
    testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.11.4'
}
test { useJUnitPlatform() }
"""

SAMPLES = {
    "pytest": _PYTEST,
    "unittest": _UNITTEST,
    "jest": _javascript("jest", {"jest": "^30"}, "", _EXPECT),
    "vitest": _javascript(
        "vitest", {"vitest": "^4"}, "import { describe, expect, it } from 'vitest';", _EXPECT, module=True
    ),
    "mocha": _javascript("mocha -R dot", {"mocha": "^11"}, _REQUIRE_ASSERT, _ASSERT),
    "node": _javascript(
        "node --test", {}, f"{_REQUIRE_ASSERT}\nconst {{ describe, it }} = require('node:test');", _ASSERT
    ),
    "go": _GO,
    "cargo": _rust("tests/stats.rs", "use stats::*;\nCASES"),
    "cargo-inline": _rust("src/lib.rs", "\n#[cfg(test)]\nmod tests {\n    use super::*;\nCASES}\n"),
    "maven": _java("mvn", {"pom.xml": _POM}),
    "gradle": _java("gradle", {"build.gradle": _GRADLE_BUILD, "settings.gradle": "rootProject.name = 'stats'\n"}),
}
