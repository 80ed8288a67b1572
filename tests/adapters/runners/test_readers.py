"""Seeded properties of the readers. Reports are written by the code under test, so any bytes may arrive."""

import json
import random
from xml.etree import ElementTree

import msgspec
import pytest

from nh.adapters.runners import junit
from nh.adapters.runners.cargo import CARGO
from nh.adapters.runners.go import GO
from nh.adapters.runners.jest import JEST
from nh.adapters.runners.listing import LISTING, read_listing
from nh.adapters.runners.reading import read_report
from nh.adapters.runners.results import Result, Status, excerpt
from nh.adapters.runners.runner import Remains
from nh.adapters.runners.scripts import rewrite_calls

ODD = ["a", "é", "名", "<", "&", '"', "'", "$(x)", "\\", "%s", "[0]", "😀"]


def as_junit(tests):
    suite = ElementTree.Element("testsuite")
    for name, status in tests.items():
        case = ElementTree.SubElement(suite, "testcase", name=name)
        if status != "passed":
            ElementTree.SubElement(case, {"failed": "failure", "skipped": "skipped"}[status])
    return ElementTree.tostring(suite, encoding="unicode")


def as_jest(tests):
    listed = [{"title": name, "status": status, "ancestorTitles": []} for name, status in tests.items()]
    return json.dumps({"testResults": [{"name": "f.js", "status": "passed", "assertionResults": listed}]})


def as_listing(tests):
    rest = {"file": "", "reason": "", "output": ""}
    records = [{"id": name, "name": name, "status": status, **rest} for name, status in tests.items()]
    return "\n".join(map(json.dumps, [*records, None]))


def as_go(tests):
    return "\n".join(json.dumps({"Action": status[:4], "Package": "p", "Test": name}) for name, status in tests.items())


def as_cargo(tests):
    words = {"passed": "ok", "failed": "FAILED", "skipped": "ignored"}
    listing = "".join(f"test {name} ... {words[status]}\n" for name, status in tests.items())
    failed = "".join(f"    {name}\n" for name, status in tests.items() if status == "failed")
    header = f"     Running tests/t.rs (target/debug/deps/t-{'0' * 16})\n\nrunning {len(tests)} tests\n"
    return header + listing + (f"\nfailures:\n\nfailures:\n{failed}" if failed else "") + "\ntest result: done\n"


FORMATS = pytest.mark.parametrize(
    ("reader", "file", "spell"),
    [
        (junit.read_any, "any.xml", as_junit),
        (JEST.read, "report.json", as_jest),
        (read_listing, LISTING, as_listing),
        (GO.read, "output", as_go),
        (CARGO.read, "output", as_cargo),
    ],
)


def some_tests(rng):
    names = (f"t{n}{''.join(rng.choices(ODD, k=rng.randrange(4)))}" for n in range(rng.randrange(1, 8)))
    return {name: rng.choice(["passed", "failed", "skipped"]) for name in names}


def read(folder, reader, file, text):
    (folder / file).write_text(text, encoding="utf-8")
    return read_report(reader, Remains(tree=folder, cwd=".", reports=folder, seen_tree=folder, output=text))


@FORMATS
def test_every_name_and_status_is_read_back(tmp_path, reader, file, spell):
    rng = random.Random(1)
    for _ in range(100):
        tests = some_tests(rng)
        assert {result.name: result.status for result in read(tmp_path, reader, file, spell(tests))} == tests


@FORMATS
def test_a_damaged_report_is_refused_or_read_as_results_that_can_be_stored(tmp_path, reader, file, spell):
    rng = random.Random(2)
    scraps = ["", "null", "7", "[]", "{}", '"', "\\ud800", "\n", "\0", "<", "[" * 5000, '"passed"', ": null, "]
    for _ in range(400):
        text = spell(some_tests(rng))
        start = rng.randrange(len(text))
        damaged = text[:start] + rng.choice(scraps) + text[start + rng.choice([0, 1, 8, len(text)]) :]
        results = read(tmp_path, reader, file, damaged) or ()
        assert msgspec.json.decode(msgspec.json.encode(results), type=tuple[Result, ...]) == results


def test_a_rust_test_that_prints_into_the_listing_cannot_turn_itself_green(tmp_path):
    output = as_cargo({"a": "failed"}).replace("... FAILED", "... ok\nFAILED")
    assert [result.status for result in read(tmp_path, CARGO.read, "output", output)] == [Status.FAILED]


def test_a_script_is_unchanged_where_no_call_is_replaced():
    rng = random.Random(3)
    words = ["pytest", "A=é", "'x y'", "&&", "|", ";", "(", ")", "\n", ">out", "$(ls)", "#", '"', "if", "\\\n"]
    for _ in range(500):
        script = " ".join(rng.choices(words, k=rng.randrange(12)))
        assert rewrite_calls(script, lambda _: None) == script


def test_an_excerpt_never_holds_part_of_a_word():
    rng = random.Random(4)
    for _ in range(500):
        words = [f"<{'x' * rng.randrange(30)}>" for _ in range(rng.randrange(40))]
        limit = rng.randrange(2, 200)
        cut = excerpt(" ".join(words), limit)
        assert set(cut.replace("[... cut ...]", "").split()) <= set(words)
        assert len(cut) <= limit + 20
