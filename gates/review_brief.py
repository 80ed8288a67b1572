"""What the reviewer is shown: the ticket, the whole diff and the other gates' evidence, but nothing the coder said."""

import re
from collections.abc import Awaitable, Callable, Iterator

import trio
from attrs import frozen

from ..adapters.agent.briefs import (
    Brief,
    instructions,
    linked_section,
    rules_section,
    section,
    sections,
    ticket_sections,
)
from ..domain.linked import prefix_of
from ..domain.reports import show_findings
from ..domain.verdicts import Verdict, Weight, weakened_tests
from .change import Change

_LOCK_FILE = re.compile(
    r"diff --git .* b/(.*/)?((uv|poetry|pdm|Pipfile|Cargo|yarn|Gemfile|composer)\.lock|package-lock\.json"
    r"|pnpm-lock\.yaml|go\.sum)\n"
)
_LONGEST_LOCK_DIFF = 8_000
_MOST_FINDINGS = 40
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")

_WEAKENED = (
    "Tests were weakened, with the coder's reasons below. For each file, if the user's own words require every "
    "weakening in it, add a passed finding on that file, with `criterion` and `quote`. If they do not, add a failed "
    "major finding there."
)
_UNPROVED = "The coder says that no test can prove this change. If one could, fail it with a major finding."
_NO_CHANGE = "There is no diff: the coder says that the code already meets the ticket. Check that in the files."


@frozen
class ReadableDiff:
    text: str
    left_out: tuple[str, ...]
    """What the reviewer is not shown, a sentence each."""


async def readable_diff(change: Change) -> ReadableDiff:
    patch = b"".join([await each.history.diff(each.base, each.head, prefix=prefix) for prefix, each in _parts(change)])
    return await trio.to_thread.run_sync(_readable, patch.decode(errors="replace"), change.most_reviewed_files)


def review_brief(change: Change, diff: ReadableDiff) -> Callable[[], Awaitable[Brief]]:
    weakened, no_proof = show_findings(weakened_tests(change.earlier)), change.claim.why_no_proof
    new_files = (prefix + file.path for prefix, each in _parts(change) for file in each.files if file.before is None)
    job = sections(
        ticket_sections(change.ticket, change.kind, change.criteria, change.guidance),
        linked_section(change.linked),
        rules_section(change.rules),
        section("checks_we_ran", "\n".join(map(_evidence, change.earlier))),
        section("weakened_tests", weakened and f"{_WEAKENED}\n{weakened}"),
        section("no_proof", f"{_UNPROVED}\n{no_proof}" if no_proof else ""),
        section("sent_back_earlier_for", show_findings(change.objections)),
        section("new_files", "\n".join(new_files)),
        section("diff", diff.text) or _NO_CHANGE,
    )

    async def written() -> Brief:
        background = sections(*(instructions(each.history, each.base, prefix) for prefix, each in _parts(change)))
        return Brief(job, background, len(change.guidance))

    return written


def _evidence(verdict: Verdict) -> str:
    findings = [finding for finding in verdict.findings if finding.weight is not Weight.CLAIMED][:_MOST_FINDINGS]
    gaps = (f"- Not verified: {sentence}" for sentence in verdict.unverified)
    return "\n".join(
        filter(None, (f"{verdict.gate}: {verdict.outcome}. {verdict.summary}", show_findings(findings), *gaps))
    )


def _parts(change: Change) -> list[tuple[str, Change]]:
    """The change in each repository, with the prefix of that repository's paths."""
    return [("", change), *((prefix_of(name), other) for name, other in change.linked.items())]


def _readable(patch: str, most_files: int | None) -> ReadableDiff:
    shown: list[str] = []
    left_out: list[str] = []
    files = re.split(r"(?m)^(?=diff --git )", patch)[1:]
    if unshown := ", ".join(map(_name_of, files[most_files or len(files) :])):
        shown.append(f"[These also changed, and are not shown: {unshown}]")
        left_out.append(f"The reviewer was shown {most_files} of {len(files)} files. Left out: {unshown}.")
    for file in files[:most_files]:
        name = _name_of(file)
        if _LOCK_FILE.match(file) and len(file) > _LONGEST_LOCK_DIFF:
            shown.append(f"[The long diff of the lock file {name} is not shown. You can read the file.]")
            left_out.append(f"The reviewer was not shown the diff of the lock file {name}.")
        else:
            shown += _numbered(file)
            if re.search(r"(?m)^Binary files ", file):
                left_out.append(f"{name} is binary, so the reviewer could not read its change.")
    return ReadableDiff("\n".join(shown), tuple(left_out))


def _name_of(file: str) -> str:
    return file.partition("\n")[0].rpartition(" b/")[2]


def _numbered(file: str) -> Iterator[str]:
    """Each line with its number on the head, since a model that has to count them cites the wrong one."""
    number = None
    for line in file.removesuffix("\n").split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            yield line
        elif number is None:
            if not line.startswith(("index ", "--- ", "+++ ")):
                yield line
        elif line.startswith(("-", "\\")):
            yield f"\t{line}"
        else:
            yield f"{number}\t{line}"
            number += 1
