"""One task over several repositories.

The task machine only ever compares commits, so for such a task a "commit" is one commit from each repository, joined,
with the task's own repository first. A file in another is written `@name/path`.
"""

import posixpath
from collections.abc import Iterable, Sequence

from attrs import evolve

from .verdicts import Outcome, Verdict

# No commit and no branch name holds a space.
_JOINT = " "
_WORST_FIRST = (Outcome.FAILED, Outcome.ERRORED, Outcome.NOT_RUN, Outcome.PASSED)
# A fix that is proved in one repository need not be proved again in the others.
_PROOF_ORDER = (Outcome.ERRORED, Outcome.PASSED, Outcome.FAILED, Outcome.NOT_RUN)


def joined(parts: Iterable[str]) -> str:
    return _JOINT.join(parts)


def part(joint: str, repo: int) -> str:
    return joint.split(_JOINT)[repo]


def repo_name(repo_path: str) -> str:
    return posixpath.basename(repo_path)


def prefix_of(name: str) -> str:
    return f"@{name}/"


def split_path(path: str, names: Iterable[str]) -> tuple[str | None, str]:
    """The linked repository that a path is in, if any, and the path inside it."""
    name = next((name for name in names if path.startswith(prefix_of(name))), None)
    return name, path.removeprefix(prefix_of(name)) if name else path


def together(verdicts: Sequence[tuple[str, str, Verdict]], *, base: str, head: str) -> Verdict:
    """One gate's verdicts, each with its repository's name and path prefix, as one verdict."""
    gate = verdicts[0][2].gate
    order = _PROOF_ORDER if gate == "repro" else _WORST_FIRST
    return Verdict(
        gate=gate,
        base=base,
        head=head,
        outcome=min((verdict.outcome for _, _, verdict in verdicts), key=order.index),
        summary="; ".join(f"{name}: {verdict.summary}" for name, _, verdict in verdicts),
        findings=tuple(
            evolve(finding, file=finding.file and prefix + finding.file)
            for _, prefix, verdict in verdicts
            for finding in verdict.findings
        ),
        unverified=tuple(f"{name}: {text}" for name, _, verdict in verdicts for text in verdict.unverified),
    )
