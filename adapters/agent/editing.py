"""Changes to a file's bytes that leave its line endings, its encoding and everything else as they were. Pure."""

import codecs
import difflib
import re

_UNDECODED = "[\udc80-\udcff\ufffd]"
_LINE = re.compile(r"([^\n]*?)(\r?\n|\Z)")
_MOST_LINES_COMPARED = 20_000
_MOST_LINES_SHOWN = 30


class EditFailed(Exception):
    pass


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def as_shown(text: str) -> str:
    """How a model sees text: LF endings, and one replacement character for each byte that is not UTF-8."""
    return re.sub(_UNDECODED, "\ufffd", text.replace("\r\n", "\n"))


def replace_once(data: bytes, old: str, new: str) -> tuple[bytes, int]:
    """The edited bytes, and the line at which the edit starts."""
    text, old, new = decode(data), as_shown(old), as_shown(new)
    if not old or old == new:
        raise EditFailed("`old` is empty; use `write` for a new file" if not old else "`old` and `new` are the same")
    shown = as_shown(text)
    start = shown.find(old)
    if start < 0:
        raise EditFailed(f"`old` does not occur in the file. {_nearest(shown, old)}")
    line = shown.count("\n", 0, start) + 1
    if (again := shown.find(old, start + 1)) >= 0:
        second = shown.count("\n", 0, again) + 1
        raise EditFailed(f"`old` occurs more than once, at lines {line} and {second}; include more of its surroundings")
    begin, end = _offset_in(text, start), _offset_in(text, start + len(old))
    usual_ending = _ending_near(text, begin)
    edited = text[:begin] + _rewritten(text[begin:end], new, usual_ending) + text[end:]
    return edited.encode(errors="surrogateescape"), line


def overwrite(data: bytes, content: str) -> bytes:
    """`content` as the whole of a file that now holds `data`, keeping the bytes of the lines that it keeps."""
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    text = decode(data.removeprefix(bom))
    if "\r\n" not in content and as_shown(text) != text:
        content = _rewritten(text, content, _ending_near(text, 0))
    return bom + content.removeprefix("\ufeff" if bom else "").encode(errors="surrogateescape")


def _offset_in(text: str, shown_offset: int) -> int:
    """Showing drops one character for each CRLF."""
    offset = shown_offset
    for ending in re.finditer("\r\n", text):
        if ending.start() >= offset:
            break
        offset += 1
    return offset


def _ending_near(text: str, offset: int) -> str:
    newline = text.find("\n", offset)
    newline = text.rfind("\n") if newline < 0 else newline
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"


def _rewritten(original: str, new: str, usual_ending: str) -> str:
    """`new`, with each line's ending and undecoded bytes taken from the line of `original` that it stands for."""
    if as_shown(original) == original and (usual_ending == "\n" or "\n" in original):
        return new
    before = _LINE.findall(original)[: original.count("\n") + 1]
    after = new.split("\n")
    lines: list[tuple[str, str]] = []
    matcher = difflib.SequenceMatcher(None, [as_shown(body) for body, _ in before], after)
    for tag, first, last, new_first, new_last in matcher.get_opcodes():
        replaced = before[first:last]
        if tag == "equal":
            lines += replaced
            continue
        undecoded = iter(re.findall(_UNDECODED, "".join(body for body, _ in replaced)))
        for index, body in enumerate(after[new_first:new_last]):
            restored = "".join(next(undecoded, letter) if letter == "\ufffd" else letter for letter in body)
            lines.append((restored, replaced[min(index, len(replaced) - 1)][1] if replaced else ""))
    return "".join(body + (ending or usual_ending) for body, ending in lines[:-1]) + lines[-1][0]


def _nearest(text: str, old: str) -> str:
    lines, wanted = text.split("\n")[:_MOST_LINES_COMPARED], old.strip("\n").split("\n")
    stripped = [line.strip()[:200] for line in lines]
    anchor_index, anchor = max(enumerate(line.strip()[:200] for line in wanted), key=lambda entry: len(entry[1]))
    close = difflib.get_close_matches(anchor, set(stripped), n=3, cutoff=0.5)
    starts = [max(index - anchor_index, 0) for index, line in enumerate(stripped) if line in close][:200]
    if not anchor or not starts:
        return "Nothing in it is close; read the file again."

    def likeness(start: int) -> tuple[int, float]:
        same = sum(mine.strip()[:200] == theirs for mine, theirs in zip(wanted, stripped[start:], strict=False))
        return same, difflib.SequenceMatcher(None, anchor, stripped[min(start + anchor_index, len(lines) - 1)]).ratio()

    start = max(starts, key=likeness)
    near = lines[start : start + len(wanted)]
    only_spacing = "".join("".join(near).split()) == "".join(old.split())
    listing = "\n".join(f"{number}\t{line[:300]}" for number, line in enumerate(near[:_MOST_LINES_SHOWN], start + 1))
    return f"The nearest text{', which differs only in white space,' * only_spacing} is:\n{listing}"
