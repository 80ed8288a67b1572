import pytest

from nh.gates.tamper import inventory
from support.changes import make_change

RUST = b"""pub fn one() -> u8 { 1 }

#[cfg(test)]
mod tests {
    #[test]
    fn is_one() { assert_eq!(super::one(), 1); }
}
"""


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("test_a.py", b"class TestA:\n    @mark\n    def test_b(self):\n        pass\n", (("TestA",), "test_b", 2, 4)),
        ("a.test.ts", b"describe('a', () => {\n  it.skip('b', () => {\n  });\n});\n", (("a",), "b", 2, 3)),
        ("ATest.java", b"class ATest {\n  @Test\n  void b() {}\n  void helper() {}\n}\n", (("ATest",), "b", 2, 3)),
        ("a_test.go", b"package a\nfunc TestB(t *testing.T) {\n}\nfunc Testify() {}\n", ((), "TestB", 2, 3)),
        ("src/lib.rs", RUST, (("tests",), "is_one", 5, 6)),
    ],
)
def test_a_test_has_its_name_scope_and_lines(path, source, expected):
    (test,) = inventory.tests_in(path, source)
    assert (test.scope, test.name, test.first_line, test.last_line) == expected


def test_a_fingerprint_follows_meaning():
    def fingerprint(source):
        return inventory.tests_in("test_a.py", source)[0].fingerprint

    plain = fingerprint(b"def test_a():\n    assert f('x') == 1\n")
    assert plain == fingerprint(b'def test_b():\r\n    # Why.\r\n    assert (f(\r\n"x",\r\n) == 1)\r\n')
    assert plain != fingerprint(b"def test_a():\n    assert f('x') == 2\n")


def test_inline_tests_can_be_cut_out():
    ((start, end),) = inventory.inline_test_spans("src/lib.rs", RUST)
    assert (RUST[:start] + RUST[end:]).strip() == b"pub fn one() -> u8 { 1 }"


@pytest.mark.parametrize(
    "path", ["tests/data.json", "conftest.py", "src/a.spec.tsx", "a_test.go", "src/test/java/A.java"]
)
def test_test_paths(path):
    assert inventory.is_test_path(path)


@pytest.mark.parametrize(
    "path", ["src/lib.rs", "contest.py", "latest/a.js", "src/main/java/LoadTest.java", "src/web/test.py"]
)
def test_product_paths(path):
    assert not inventory.is_test_path(path)


async def test_only_tests_that_the_change_touched_are_accounted_for(tmp_path):
    kept, renamed = "def test_kept():\n    assert f(1)\n", "def test_old():\n    assert f(2)\n"
    change = await make_change(
        tmp_path, {"test_a.py": kept + renamed}, {"test_a.py": kept + renamed.replace("old", "new")}
    )
    [(old, [heir])] = inventory.accounted_for(change).items()
    assert (old.name, heir.name) == ("test_old", "test_new")
