import pytest

from nh.domain.failures import Trouble
from nh.domain.verdicts import Outcome
from nh.gates.safety import safety_gate
from support.changes import make_change, make_tools
from support.checkouts import checkouts_of, output_at
from support.needs import needs_sandbox
from support.repos import make_repo, write

pytestmark = needs_sandbox


def repo_with(tmp_path, entries, more="", **files):
    return make_repo(tmp_path / "repo", {".no_human.yml": f"copy_files: {entries}\n{more}", **files})


async def test_only_declared_files_are_copied_and_a_tracked_one_stays_as_committed(tmp_path):
    repo = repo_with(tmp_path, "[.env, conf, '*.local']", **{"conf/tracked": "committed\n"})
    write(repo, {".env": "a\n", "conf/deep/x": "b\n", "conf/tracked": "edited\n", "c.local": "c\n", "other": ""})
    checkouts = checkouts_of(repo)
    await checkouts.prepare()
    seen = await output_at(checkouts, checkouts.base, "cat .env conf/deep/x conf/tracked c.local; [ ! -e other ]")
    assert seen.split() == ["a", "b", "committed", "c"]
    assert checkouts.installed_paths() == (".env", "c.local", "conf/deep/x")


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (".env", r"names \.env, which .* does not have"),
        *((entry, "only paths inside the checkout") for entry in ("../outside/file", "/absolute", ".git/config", ".")),
        *((entry, "leads out of the checkout") for entry in ("link", "folder/file", "settings")),
    ],
)
async def test_an_entry_that_is_missing_or_outside_is_named(tmp_path, entry, said):
    repo = repo_with(tmp_path, f"['{entry}']")
    write(tmp_path, {"outside/file": ""})
    for name, target in {"link": "../outside/file", "folder": "../outside", "settings": ".git/config"}.items():
        (repo / name).symlink_to(target)
    with pytest.raises(Trouble, match=said):
        await checkouts_of(repo).prepare()


async def test_the_install_sees_the_files_and_is_repeated_when_they_change_but_never_keeps_them(tmp_path):
    repo = repo_with(tmp_path, "[.env]", "install_cmd: mkdir node_modules && wc -c < .env > node_modules/size")
    for content in ("A=1", "A=100"):
        write(repo, {".env": content})
        checkouts = checkouts_of(repo)
        assert await output_at(checkouts, checkouts.base, "cat node_modules/size") == str(len(content))
    assert not [*checkouts.cache.rglob(".env")]


async def test_a_value_that_the_base_holds_is_no_secret_and_one_that_was_replaced_still_is(tmp_path):
    repo = repo_with(tmp_path, "[.env]", **{"db.py": "import postgres_driver"})
    write(repo, {".env": "PASSWORD=postgres\nTOKEN=first-value"})
    checkouts = checkouts_of(repo)
    await checkouts.prepare()
    await checkouts.check_out(checkouts.base, tmp_path / "coder")
    write(repo, {".env": "TOKEN=second-value"})
    assert checkouts.copies.secrets(tmp_path / "coder") == {"first-value", "second-value"}


async def test_a_commit_that_holds_a_copied_file_fails_the_safety_gate(tmp_path):
    change = await make_change(tmp_path, {".no_human.yml": "copy_files: [local.cfg]"}, {"local.cfg": "mode = x"})
    verdict = await safety_gate(change, await make_tools(tmp_path, change))
    assert (verdict.outcome, verdict.findings[0].file) == (Outcome.FAILED, "local.cfg")
