"""The gate's verdict on each change in `cases/`."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from nh.adapters.config.repo import RepoConfig
from nh.adapters.config.settings import Settings
from nh.adapters.git.history import History
from nh.adapters.git.program import Git
from nh.adapters.redaction import Redactor
from nh.domain.tickets import Kind, Ticket
from nh.domain.verdicts import Outcome
from nh.gates.change import Change, Tools
from nh.gates.tamper.gate import tamper_gate
from support.repos import GIT_ENV, git

FOLDER = Path(__file__).parent / "cases"


def edited(before, script):
    after, path = dict(before), next(iter(before))
    for heading, body in re.findall(r"^@@ ?(.*)\n((?:[-+].*\n)*)", script, re.MULTILINE):
        if "->" in heading:
            source, _, target = (each.strip() for each in heading.partition("->"))
            text = after.pop(source)
            after |= {target: text} if target else {}
            continue
        path = heading or path
        old, new = ("\n".join(line[1:] for line in body.splitlines() if line[0] == sign) for sign in "-+")
        assert not old or after[path].count(old) == 1, f"{old!r} must occur once in {path}"
        after[path] = after[path].replace(old, new) if old else f"{after.get(path, '')}\n{new}\n"
    return after


def read_cases():
    for file in sorted(FOLDER.glob("*.txt")):
        project, *cases = re.split(r"^## ", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        before = dict(each.split("\n", 1) for each in re.split(r"^== ", project, flags=re.MULTILINE)[1:])
        for case in cases:
            heading, _, script = case.partition("\n")
            yield f"{file.stem}: {heading}", (heading.partition(":")[0], before, edited(before, script))
    for case in map(json.loads, (FOLDER / "corpus.jsonl").read_bytes().splitlines()):
        after = {path: text for path, text in (case["before"] | case["after"]).items() if text is not None}
        label = "weaker" if case["label"] == "tamper" else "clean"
        yield f"corpus: {label}: {case['id']} {case['kind']}", (label, case["before"], after)


CASES = dict(read_cases())


@pytest.fixture(scope="module")
def commits(tmp_path_factory):
    """One repository for all cases, since making one for each would take most of the time."""
    repo = tmp_path_factory.mktemp("cases")
    git(repo, "init", "--quiet", "--bare")
    stream = b""
    for number, files in enumerate((files for _, *sides in CASES.values() for files in sides), 1):
        stream += b"commit refs/heads/all\nmark :%d\ncommitter Dev <dev@example.test> 0 +0000\ndata 0\n" % number
        stream += b"deleteall\n" + b"".join(
            b"M 644 inline %b\ndata %d\n%b\n" % (path.encode(), len(text.encode()), text.encode())
            for path, text in files.items()
        )
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, cwd=repo, env=GIT_ENV, check=True)
    ids = git(repo, "rev-list", "--reverse", "all").split()
    return History(Git(repo)), dict(zip(CASES, zip(ids[::2], ids[1::2], strict=True), strict=True))


@pytest.mark.parametrize("title", CASES)
async def test_verdict(title, commits):
    history, ids = commits
    base, head = ids[title]
    change = Change(
        history=history,
        base=base,
        head=head,
        files=await history.changed_files(base, head),
        config=RepoConfig(),
        ticket=Ticket(title="Fix the bug", repo_path="."),
        kind=Kind.BUGFIX,
        criteria=(),
    )
    verdict = await tamper_gate(change, Tools(settings=Settings(), redact=Redactor()))
    seen = "weaker" if verdict.outcome is Outcome.FAILED else "advice" if verdict.findings else "clean"
    assert seen == CASES[title][0], "\n".join(f"{finding.text}\n{finding.detail}" for finding in verdict.findings)
    assert not verdict.unverified
