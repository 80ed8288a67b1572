"""No outgoing commit may hold a secret or touch a forbidden path, and the change must fit the size caps.

A push publishes every commit, so taking a secret out again in a later one does not help.
"""

from collections.abc import Iterator, Sequence

import trio
from attrs import evolve, frozen

from ..adapters.redaction import Redactor, find_tokens
from ..domain.paths import is_ci_definition, is_forbidden
from ..domain.verdicts import Finding, Outcome, Verdict, Weight
from .change import Change, Tools
from .changed_lines import count_changed_lines

NAME = "safety"
_MAX_LISTED = 50
# A search holds the interpreter's lock, so a large file is searched a piece at a time.
_PIECE_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 12


@frozen
class _Commit:
    id: str
    header: bytes
    """Its message and its authors."""
    paths: tuple[str, ...]
    """For a merge, only those that differ from every parent."""


async def safety_gate(change: Change, tools: Tools) -> Verdict:
    commits = await _outgoing(change)
    secrets = await trio.to_thread.run_sync(_secrets, change, commits, tools.redact, abandon_on_cancel=True)
    problems = [*secrets, *_forbidden(change, commits, tools), *await _oversized(change, tools)]
    notes = [
        Finding(text="This is a CI definition, which CI runs with the repo's secrets.", weight=Weight.ADVICE, file=path)
        for path in _last_touched(commits)
        if is_ci_definition(path)
    ]
    mask = tools.redact.for_publishing
    findings = [evolve(each, file=each.file and mask(each.file)) for each in (*problems[:_MAX_LISTED], *notes)]
    if not problems:
        checked = "the commit" if len(commits) == 1 else f"{len(commits)} commits"
        return change.verdict(NAME, Outcome.PASSED, f"No secret or forbidden path in {checked}", findings)
    summary = "1 problem keeps" if len(problems) == 1 else f"{len(problems):,} problems keep"
    return change.verdict(NAME, Outcome.FAILED, f"{summary} this change from being pushed", findings)


async def _outgoing(change: Change) -> list[_Commit]:
    git = change.history.git
    listing = ("diff-tree", "-r", "-z", "-c", "--root", "--name-only", "--no-commit-id", "--ignore-submodules=none")
    return [
        _Commit(commit, await git.run("cat-file", "commit", commit), tuple(await git.fields(*listing, commit)))
        for commit in (await git.line("rev-list", "--topo-order", "--reverse", change.head, f"^{change.base}")).split()
    ]


def _last_touched(commits: Sequence[_Commit]) -> dict[str, str]:
    return {path: commit.id for commit in commits for path in commit.paths}


def _secrets(change: Change, commits: Sequence[_Commit], redact: Redactor) -> list[Finding]:
    found: dict[tuple[str | None, bytes], Finding] = {}
    touched = _last_touched(commits)
    for commit in commits:
        for what, secret in _search(commit.header, redact):
            text = f"The message of commit {commit.id[:8]} holds {what}. Reword that commit."
            found.setdefault((None, secret), Finding(text=text))
        for path in commit.paths:
            trio.from_thread.check_cancelled()
            content = change.history.read(commit.id, path) or b""
            for what, secret in (*_search(content, redact), *_search(path.encode(errors="replace"), redact)):
                if (path, secret) not in found and not _is_on_base(change, (path, *touched), secret):
                    found[path, secret] = _leak(change, commit, path, what, secret)
    return list(found.values())


def _search(data: bytes, redact: Redactor) -> Iterator[tuple[str, bytes]]:
    held = [secret.encode(errors="surrogateescape") for secret in redact.secrets]
    yield from (("one of your own secrets", secret) for secret in held if secret in data)
    for start in range(0, len(data), _PIECE_BYTES):
        piece = data[start : start + _PIECE_BYTES + _OVERLAP_BYTES].decode(errors="replace")
        yield from ((f"what looks like {kind}", token.encode()) for kind, token in find_tokens(piece))


def _is_on_base(change: Change, paths: Sequence[str], secret: bytes) -> bool:
    """Editing or moving a file that holds a test key publishes nothing new."""
    return any(secret in (change.history.read(change.base, path) or b"") for path in paths)


def _leak(change: Change, commit: _Commit, path: str, what: str, secret: bytes) -> Finding:
    before, is_at_head, _ = (change.history.read(change.head, path) or b"").partition(secret)
    if is_at_head:
        text = f"This holds {what}. Take it out; a test can put a made-up value together when it runs."
        return Finding(text=text, file=path, line=before.count(b"\n") + 1)
    text = f"Commit {commit.id[:8]} holds {what} here, and a push would publish that commit. Rewrite it."
    return Finding(text=text, file=path)


def _forbidden(change: Change, commits: Sequence[_Commit], tools: Tools) -> Iterator[Finding]:
    rules = {
        "safety.forbidden_paths": tools.settings.safety.forbidden_paths,
        "the repo's forbidden_paths_extra": change.config.forbidden_paths_extra,
    }
    copied = tools.checkouts.copies.paths if tools.checkouts else ()
    for path, commit in _last_touched(commits).items():
        broken = (name for name, patterns in rules.items() if is_forbidden(path, patterns))
        if rule := next(broken, "copy_files" if path in copied else None):
            text = f"Commit {commit[:8]} touches this path, which {rule} forbids. Leave it as the base has it."
            yield Finding(text=text, file=path)


async def _oversized(change: Change, tools: Tools) -> list[Finding]:
    caps = tools.settings.safety
    sizes = (
        ("files", len(change.files), caps.max_files_changed),
        ("lines", await count_changed_lines(change) if caps.max_lines_changed else 0, caps.max_lines_changed),
    )
    return [
        Finding(text=f"The change touches {size:,} {unit}, and safety.max_{unit}_changed is {cap:,}. Make it smaller.")
        for unit, size, cap in sizes
        if cap and size > cap
    ]
