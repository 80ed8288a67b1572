"""Seeded damage to the sample projects: no input crashes a reader, and no file differs from itself."""

import random
import re
from pathlib import Path

import pytest

from nh.gates.syntax.languages import language_of
from nh.gates.tamper.hooks import interferences
from nh.gates.tamper.matching import differences
from nh.gates.tamper.runners.files import grouped_runs, is_runner_file
from nh.gates.tamper.runners.patterns import matches
from nh.gates.tamper.suites.reading import read_suite
from nh.gates.tamper.tracing.traces import Side

ROUNDS = 25
CASES = {file.stem: file.read_text(encoding="utf-8") for file in (Path(__file__).parent / "cases").glob("*.txt")}
SAMPLES = {
    path: (text, re.findall(r"^\+(.*)", cases, re.MULTILINE))
    for cases in CASES.values()
    for path, text in (
        each.split("\n", 1) for each in re.split(r"^== ", cases.partition("\n## ")[0], flags=re.MULTILINE)[1:]
    )
    if len(text) > 40
}


def damaged(path, chance):
    """The sample with lines of its cases put in, and words dropped, repeated and swapped."""
    text, spare_lines = SAMPLES[path]
    lines = text.splitlines()
    for _ in range(chance.randrange(5)):
        lines.insert(chance.randrange(len(lines)), chance.choice(spare_lines))
    pieces = re.findall(r"\w+|\s+|.", "\n".join(lines))
    for _ in range(chance.randrange(5)):
        start = chance.randrange(len(pieces))
        pieces[start : start + chance.randrange(6)] = chance.choices([*pieces, "\0", "é"], k=chance.randrange(3))
    return "".join(pieces).encode()


def traces(file):
    side = Side([file])
    return [side.trace(entry) for entry in side.entries]


@pytest.mark.parametrize("path", sorted(path for path in SAMPLES if language_of(path) and not is_runner_file(path)))
def test_a_damaged_file_keeps_every_check_of_itself(path):
    chance = random.Random(path)
    earlier = []
    for _ in range(ROUNDS):
        source = damaged(path, chance)
        if file := read_suite(path, source):
            assert differences(traces(file), traces(read_suite(path, source)), {}) == [], source.decode()
            assert all(each.what for each in interferences(file))
            assert all(each.old.trace in earlier for each in differences(earlier, traces(file), {}))
            earlier = traces(file)


@pytest.mark.parametrize("path", sorted(filter(is_runner_file, SAMPLES)))
def test_damaged_settings_are_read_or_named(path):
    chance = random.Random(path)
    for _ in range(ROUNDS):
        source, unverified = damaged(path, chance), []
        groups = grouped_runs([path], {path: source}.get, unverified)
        assert all(run.file == path for runs in groups.values() for run in runs)
        assert not (groups and unverified)


@pytest.mark.timeout(10)
def test_no_pattern_takes_long():
    chance = random.Random(1)
    assert not matches("(a+)+" * 30 + "b", "a" * 200)
    for _ in range(300):
        assert not matches("zz" + "".join(chance.choices("ab*?()[]{},.+\\", k=30)), "a/b/ab.a")
