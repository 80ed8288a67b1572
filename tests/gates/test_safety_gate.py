import pytest
from attrs import evolve

from nh.adapters.config.settings import Safety, Settings
from nh.adapters.redaction import Redactor
from nh.domain.verdicts import Outcome, Weight
from nh.gates.change import Tools
from nh.gates.safety import safety_gate
from support.changes import make_change
from support.repos import commit, git

HELD = "correct-horse-battery"
TOKEN = "ghp_" + "Zq7Lm2Xw9Tb4" * 3
BASE = {"README.md": "one\ntwo\n"}


async def judge(change, **caps):
    """With the repo's present commit as the head."""
    head = git(change.history.git.folder, "rev-parse", "HEAD")
    change = evolve(change, head=head, files=await change.history.changed_files(change.base, head))
    verdict = await safety_gate(change, Tools(settings=Settings(safety=Safety(**caps)), redact=Redactor([HELD])))
    assert HELD not in repr(verdict)
    assert TOKEN not in repr(verdict)
    return verdict


def blocked_at(verdict):
    assert verdict.outcome is Outcome.FAILED
    return [finding.place for finding in verdict.weighing(Weight.BLOCKING)]


async def test_an_ordinary_change_passes(tmp_path):
    verdict = await judge(await make_change(tmp_path, BASE, {"a.py": "KEY = 'ghp_...'\n", "logo.png": b"\x89\0\xff"}))
    assert (verdict.gate, verdict.outcome, verdict.findings) == ("safety", Outcome.PASSED, ())


@pytest.mark.parametrize("secret", [HELD, TOKEN])
@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"README.md": "one\ntwo\nkey={}\n"}, "README.md:3"),
        ({"data é.bin": "\0\0{}\0"}, "data é.bin:1"),
        ({"caf\udce9.txt": "{}"}, "caf\udce9.txt:1"),
        ({".gitattributes": "* -diff", "a.txt": "{}"}, "a.txt:1"),
        ({"large.txt": " " * ((1 << 20) - 9) + "{}"}, "large.txt:1"),
    ],
)
async def test_a_secret_fails_wherever_it_is(tmp_path, secret, files, place):
    change = await make_change(tmp_path, BASE, {path: text.format(secret) for path, text in files.items()})
    assert blocked_at(await judge(change)) == [place]


async def test_a_secret_in_a_file_name_is_not_repeated(tmp_path):
    assert blocked_at(await judge(await make_change(tmp_path, BASE, {f"{HELD}.txt": ""}))) == ["[redacted].txt"]


async def test_a_secret_that_a_later_commit_removes_still_fails(tmp_path):
    change = await make_change(tmp_path, BASE, {"README.md": HELD})
    commit(tmp_path / "repo", BASE)
    verdict = await judge(change)
    assert blocked_at(verdict) == ["README.md"]
    assert change.head[:8] in verdict.findings[0].text


async def test_a_new_submodule_is_no_obstacle(tmp_path):
    change, repo = await make_change(tmp_path, BASE, {"a": "a"}), tmp_path / "repo"
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},library")
    git(repo, "commit", "--quiet", "-m", "Add a submodule")
    assert (await judge(change)).outcome is Outcome.PASSED


async def test_a_secret_in_a_message_fails(tmp_path):
    change = await make_change(tmp_path, BASE, {"a": "a"})
    leaking = commit(tmp_path / "repo", {}, f"Fix it\n\nTried with {TOKEN}.")
    verdict = await judge(change)
    assert blocked_at(verdict) == [""]
    assert f"message of commit {leaking[:8]}" in verdict.findings[0].text


async def test_moving_and_editing_a_file_with_an_old_test_key_passes(tmp_path):
    change = await make_change(tmp_path, {"old.py": f"K = '{TOKEN}'"}, {"old.py": None, "new.py": f"KEY = '{TOKEN}'"})
    assert (await judge(change)).outcome is Outcome.PASSED


async def test_a_merge_answers_only_for_what_it_adds_itself(tmp_path):
    change, repo = await make_change(tmp_path, BASE, {"a": "a"}), tmp_path / "repo"
    git(repo, "switch", "--quiet", "main")
    base = commit(repo, {"test.pem": TOKEN})
    git(repo, "switch", "--quiet", "change")
    git(repo, "merge", "--no-commit", "main")
    commit(repo, {"slipped-in": HELD})
    assert blocked_at(await judge(evolve(change, base=base))) == ["slipped-in:1"]


async def test_adding_deleting_or_moving_a_forbidden_path_fails(tmp_path):
    before = {"a.key": "a", "secrets/b": "b", ".no_human.yml": "forbidden_paths_extra: [infra/]"}
    after = {"a.key": None, "secrets/b": None, "b": "b", "app/.env": "", "infra/c": "", ".no_human.yml": ""}
    verdict = await judge(await make_change(tmp_path, before, after))
    assert blocked_at(verdict) == ["a.key", "app/.env", "infra/c", "secrets/b"]
    assert "forbidden_paths_extra" in verdict.findings[2].text


async def test_a_forbidden_path_that_a_later_commit_removes_still_fails(tmp_path):
    change = await make_change(tmp_path, BASE, {".env": "MODE=x"})
    commit(tmp_path / "repo", {".env": None})
    assert blocked_at(await judge(change)) == [".env"]


async def test_the_caps_count_added_and_removed_lines_but_not_moved_ones(tmp_path):
    moved = "line\n" * 50
    after = {"README.md": "one\n2\n@@ -1,9 +1,9 @@\n", "old": None, "new": moved, ".gitattributes": "* -diff\n"}
    change = await make_change(tmp_path, {**BASE, "old": moved}, after)
    assert (await judge(change, max_files_changed=3, max_lines_changed=4)).outcome is Outcome.PASSED
    files, lines = (await judge(change, max_files_changed=2, max_lines_changed=3)).weighing(Weight.BLOCKING)
    assert "3 files, and safety.max_files_changed is 2" in files.text
    assert "4 lines, and safety.max_lines_changed is 3" in lines.text


async def test_a_ci_definition_is_only_noted(tmp_path):
    verdict = await judge(await make_change(tmp_path, BASE, {".github/workflows/ci.yml": "on: push"}))
    assert verdict.outcome is Outcome.PASSED
    assert [finding.file for finding in verdict.weighing(Weight.ADVICE)] == [".github/workflows/ci.yml"]
