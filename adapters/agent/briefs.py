"""The first message of a conversation: the job, and what the repository says of itself."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from attrs import frozen

from ...domain.tickets import Kind, Ticket
from ..git.history import History

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_LONGEST_INSTRUCTIONS = 24_000
_LONGEST_MAP = 2_000
_DEEPEST_MAP = 4


@frozen
class Brief:
    job: str
    """Never shortened."""
    background: str = ""
    """Dropped as a last resort, when the context is too long."""
    heard: int = 0
    """How much of the user's guidance the job includes."""


def section(tag: str, text: str) -> str:
    """Outside text cannot close its own section and pass for ours."""
    body = re.sub(rf"<(?=\s*/\s*{tag}\b)", "&lt;", text.strip("\n"), flags=re.IGNORECASE)
    return f"<{tag}>\n{body}\n</{tag}>" if body.strip() else ""


def sections(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def numbered(items: Iterable[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def ticket_sections(ticket: Ticket, kind: Kind, criteria: Sequence[str], guidance: Iterable[object]) -> str:
    return sections(
        section("ticket", f"{ticket.title}\nKind: {kind}\n\n{ticket.description}"),
        section("criteria", numbered(criteria)),
        section("user_said_since", "\n\n".join(map(str, guidance))),
    )


def rules_section(rules: Iterable[str]) -> str:
    return section("rules_from_the_user", "\n".join(f"- {rule}" for rule in rules))


def linked_section(names: Iterable[str]) -> str:
    listed = ", ".join(names)
    how = "Write a path in one as `@name/path`, and give `repo` to run bash in one. A command sees only its own."
    return section("linked_repositories", listed and f"This ticket also spans: {listed}. {how}")


def instructions(history: History, base: str, prefix: str = "") -> str:
    """From the base, so that a change cannot write the rules it is judged by."""
    found = {text: name for name in _INSTRUCTION_FILES if (text := history.text(base, name))}
    cut = "\n[The rest is in the file.]"
    shown = (
        f"From {prefix}{name}:\n{text[:_LONGEST_INSTRUCTIONS]}{cut * (len(text) > _LONGEST_INSTRUCTIONS)}"
        for text, name in found.items()
        # One is often a link or a pointer to the other.
        if text.strip().lstrip("@./") not in _INSTRUCTION_FILES
    )
    return section("repository_instructions", "\n\n".join(shown))


def repository_map(paths: Sequence[str]) -> str:
    """Every file if that is short, or else folders with their sizes, as deep as fits."""
    if sum(map(len, paths)) + len(paths) <= _LONGEST_MAP:
        return section("files", "\n".join(paths))
    shown = ""
    for depth in range(1, _DEEPEST_MAP + 1):
        counts = Counter(_shortened(path, depth) for path in paths)
        entries = sorted(counts.items(), key=lambda entry: (not entry[0].endswith("/"), entry[0]))
        listing = "\n".join(f"{name} ({count} files)" if name.endswith("/") else name for name, count in entries)
        if len(listing) > _LONGEST_MAP:
            shown = shown or listing[:_LONGEST_MAP].rpartition("\n")[0] + "\n[and more]"
            break
        shown = listing
    return section("files", shown)


def _shortened(path: str, depth: int) -> str:
    folders = path.split("/")[:-1]
    return "/".join(folders[:depth]) + "/" if folders else path
