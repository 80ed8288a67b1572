import random

import pytest

from nh.adapters.agent.editing import EditFailed, as_shown, decode, overwrite, replace_once


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a\r\nb\nc\r\n", "b", "B", b"a\r\nB\nc\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "a\nB\nc\n", b"a\r\nB\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\r\nx\r\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\nc", "b\n", "", b"a\r\nc"),
        (b"a\r\nb\r\nc", "\nb", "", b"a\r\nc"),
        (b"x=1\n# caf\xe9\n", "x=1", "x=2", b"x=2\n# caf\xe9\n"),
        (b"x='caf\xe9'\n", "x='caf\ufffd'", "y='caf\ufffd'", b"y='caf\xe9'\n"),
        (b"\xef\xbb\xbfa\n", "a", "\u00e9", b"\xef\xbb\xbf\xc3\xa9\n"),
        (b"a\x0cb\rc\n", "c", "d", b"a\x0cb\rd\n"),
    ],
)
def test_an_edit_keeps_every_other_byte(data, old, new, expected):
    assert replace_once(data, old, new)[0] == expected


def test_changing_one_line_inside_any_context_changes_only_that_line():
    for seed in range(1_000):
        chosen = random.Random(seed)
        oddities, endings = [b"", b"\xe9", b"\xc3\xa9", b"\t", b"\xff\xfe"], [b"\n", b"\r\n"]
        lines = [b"<%d>%s.%s" % (n, chosen.choice(oddities), chosen.choice(endings)) for n in range(8)]
        first, target, last = sorted(chosen.choices(range(8), k=3))
        data, old = b"".join(lines), as_shown(decode(b"".join(lines[first : last + 1])))

        edited, line = replace_once(data, old, old.replace(f"<{target}>", "<new>"))

        assert (edited, line) == (data.replace(b"<%d>" % target, b"<new>"), first + 1)


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("def f(a):\n  return a + 1", "differs only in white space, is:\n1\tdef f(a):\n2\t    return a + 1"),
        ("    return a + 2", "The nearest text is:\n2\t    return a + 1"),
        ("zzzzzz", "Nothing in it is close"),
        ("def ", "more than once, at lines 1 and 4"),
        ("", "use `write`"),
    ],
)
def test_a_failed_edit_says_what_was_nearly_matched(old, said):
    with pytest.raises(EditFailed) as failure:
        replace_once(b"def f(a):\n    return a + 1\n\ndef g():\n    pass\n", old, "x")
    assert said in str(failure.value)


def test_rewriting_a_file_keeps_its_conventions():
    assert overwrite(b"\xef\xbb\xbfa\r\nb\r\n", "a\nx\nb\n") == b"\xef\xbb\xbfa\r\nx\r\nb\r\n"
    assert overwrite(b"", "a\r\nb\n") == b"a\r\nb\n"
