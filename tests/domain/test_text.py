"""Tickets, durations, and outside text in Markdown."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from nh.domain.durations import parse_duration, show_duration
from nh.domain.markdown import block, code, inline
from nh.domain.pull_request import evidence, within_limit
from nh.domain.tickets import Kind, Ticket, kind_of
from nh.domain.verdicts import Finding, Outcome, Verdict

PIECES = [
    *("<script>", "</details>", "<!--", "![x](http://e.test/a.png)", "[a]", "(b)", ": ", "@someone", "closes #12"),
    *("a/b#3", "https://e.test/x", "www.e.test", "/merge", "`", "``", "```", "\\", "*", "_", "# ", "- ", "1. ", "> "),
    *("\n", "\n\n", " ", "word", "&amp;", "|", "~~", "---", "    ", "[ ] "),
]


def outside_text(seed):
    chosen = random.Random(seed)
    return "".join(chosen.choices(PIECES, k=chosen.randint(1, 8))) + "."


def test_outside_text_renders_as_plain_words_and_mentions_nobody():
    for text in map(outside_text, range(5_000)):
        tokens = MarkdownIt("commonmark").enable("strikethrough").parse(inline(text))
        assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"], text
        assert {child.type for child in tokens[1].children} <= {"text", "code_inline"}, text
        prose = " ".join(child.content for child in tokens[1].children if child.type == "text")
        assert not re.search(r"(?<![A-Za-z])@\w|#\d|https?://e", prose), text
        assert not inline(text).startswith("/")


def test_quoted_text_cannot_leave_its_quotes():
    for text in map(outside_text, range(2_000)):
        assert [token.type for token in MarkdownIt().parse(block(text))] == ["fence"]
        assert [child.type for child in MarkdownIt().parse(code(text))[1].children] == ["code_inline"]


def test_ordinary_sentences_are_left_as_they_are():
    sentence = "mean([]) returns 0.0 if n < 1; see `a_b*c` in test_stats.py (line 3), or mail me@example.test."
    assert inline(sentence) == sentence


def test_a_huge_body_is_cut_to_what_a_forge_accepts_and_says_so():
    findings = tuple(Finding(text="x" * 5_000, detail="y" * 5_000) for _ in range(100))
    small = Verdict(gate="safety", base="a", head="b", outcome=Outcome.PASSED, summary="clean")
    huge = Verdict(gate="tests", base="a", head="b", outcome=Outcome.PASSED, summary="2 passed", findings=findings)

    body = within_limit(evidence([small, *[huge] * 20]), footer="Cost: $1")

    assert len(body) < 65_536
    assert "**tests** passed: 2 passed" in body
    assert "and 99 more" in body
    assert body.endswith("too long to show here.\n\nCost: $1\n")
    assert MarkdownIt().parse(body)[-1].type == "paragraph_close"


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("30m", 1800), ("1H 30M", 5400), ("2 days", 172_800), ("1.5h", 5400)]
)
def test_durations(text, seconds):
    assert parse_duration(text).total_seconds() == seconds
    assert parse_duration(show_duration(seconds)).total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "0", "-5m", "soon", "5ms", "1 month", "9999999d", "1e3", "²"])
def test_not_durations(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("title", "kind"),
    [
        ("Fix crash: mean([]) raises", Kind.BUGFIX),
        ("Add a flag that fails fast", Kind.FEATURE),
        ("Add unit tests for the parser", Kind.TEST_GAP),
        ("Fix the red CI", Kind.CI_FIX),
        ("Investigate why login fails", Kind.INVESTIGATION),
        ("Investigate and fix the crash", Kind.BUGFIX),
        ("Prefix the log lines", Kind.FEATURE),
    ],
)
def test_kinds_are_inferred_from_the_title(title, kind):
    assert kind_of(Ticket(title=title, repo_path="/r")) is kind
