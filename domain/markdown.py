"""Puts outside text into Markdown so that it stays text: no HTML, links, mentions, issue references or commands."""

import re

_TOKENS = re.compile(
    r"""
      (?P<code> (?<!`) `[^`]{1,500}` (?!`) )
    | (?P<live> (?<![A-Za-z]) @[\w/@-]+ | (?:\b[\w.-]{1,100}/[\w.-]{1,100})? [#!]\d+ | GH-\d+
              | (?:https?://|www\.)[^\s`]+ )
    | (?P<markup> [\\`*~$] | <(?=[A-Za-z/!?]) | &(?=\#?\w+;) | (?<=\])[(\[:] | (?<![^\W_])_ | _(?![^\W_]) )
    """,
    re.VERBOSE,
)
_OPENS_A_BLOCK = re.compile(r"^(\d*)([-+#>/=|]|(?<=\d)[.)](?= ))")


def inline(text: str) -> str:
    """One line of running text. Its own `code spans` are kept."""

    def neutral(match: re.Match[str]) -> str:
        if match["markup"]:
            return f"\\{match[0]}"
        # A space keeps two spans from joining into one longer run of backticks.
        gap = " " if match.string[match.start() - 1 : match.start()] == "`" else ""
        after = " " if match["live"] and _TOKENS.match(match.string, match.end()) else ""
        return f"{gap}{match[0] if match['code'] else f'`{match[0]}`'}{after}"

    return _OPENS_A_BLOCK.sub(r"\1\\\2", _TOKENS.sub(neutral, " ".join(text.split())))


def code(text: str) -> str:
    text = " ".join(text.split())
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str, indent: str = "") -> str:
    fence = "`" * max(3, _longest_run(text) + 1)
    return "\n".join(f"{indent}{line}" for line in (fence, *text.strip("\n").splitlines(), fence))


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
