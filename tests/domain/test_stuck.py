import pytest

from nh.domain.stuck import Step, why_stuck


def steps(spelling):
    """A word is one step: its call, its result and its tree, a letter each. `!` marks a failure and `-` a silence."""
    return [
        Step() if word == "-" else Step(tool="bash", call=word[0], result=word[1], tree=word[2], failed="!" in word)
        for word in spelling.split()
    ]


@pytest.mark.parametrize(
    ("spelling", "reason"),
    [
        ("aa1 aa1 aa1 aa1", "repeated"),
        ("aa1 bb2 aa1 bb2 aa1 bb2", "same 2 steps"),
        ("ea1 tf1 ua2 tg2 " * 3, "same 4 steps"),
        ("tf1! ra1 tf1! sb1 tf1!", "failed in the same way"),
        ("aa1 - - -", "without calling a tool"),
    ],
)
def test_stuck(spelling, reason):
    assert reason in why_stuck(steps(spelling), edits=True)


@pytest.mark.parametrize(
    "spelling", ["", "aa1 aa1 aa1", "ta1! ea2 ta2! eb3 ta3! ec4 ta4!", "ta1 tb1 tc1 td1", "- aa1 - -"]
)
def test_still_making_progress(spelling):
    assert why_stuck(steps(spelling), edits=True) is None


def test_reading_for_ever_is_stuck_only_for_an_agent_whose_job_is_to_edit():
    reading = [Step(tool="read", call=str(number), tree="1") for number in range(80)]

    assert "without changing a file" in why_stuck(reading, edits=True)
    assert why_stuck(reading[1:], edits=True) is None
    assert why_stuck(reading, edits=False) is None
