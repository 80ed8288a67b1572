"""Submodules and Git LFS."""

import hashlib
import shutil

import pytest
from attrs import evolve

from nh.adapters.config.settings import GitSettings
from nh.adapters.git.history import History
from nh.adapters.git.program import Git
from nh.adapters.git.source import Source
from nh.adapters.workspace import Workspace
from nh.domain.failures import Trouble
from support.checkouts import checkouts_of, output_at, output_of
from support.needs import needs, needs_sandbox
from support.repos import commit, git, make_repo, write
from support.world import fingerprint

pytestmark = needs_sandbox

CONTENT = b"the real content"
OID = hashlib.sha256(CONTENT).hexdigest()
STORED = f"lfs/objects/{OID[:2]}/{OID[2:4]}/{OID}"
WITH_LFS = {
    ".gitattributes": "*.bin filter=lfs -text\n",
    "data.bin": f"version https://git-lfs.github.com/spec/v1\noid sha256:{OID}\nsize {len(CONTENT)}\n",
}


def with_submodule(folder, inner, path="lib"):
    make_repo(folder, {"code": folder.name})
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", f"../{inner.name}", path)
    commit(folder, {})
    return folder


def clone(repo):
    git(repo.parent, "clone", "--quiet", repo, "clone")
    return repo.parent / "clone"


@pytest.fixture
def pinned_locally(tmp_path):
    repo = with_submodule(tmp_path / "repo", make_repo(tmp_path / "inner", {"code": "pushed"}))
    commit(repo / "lib", {"code": "only here"})
    commit(repo, {})
    return repo


async def test_a_submodule_is_filled_from_the_users_copy_at_the_pinned_commit(pinned_locally):
    write(pinned_locally, {"lib/code": "uncommitted"})
    before, checkouts = fingerprint(pinned_locally), checkouts_of(pinned_locally)
    await checkouts.prepare()
    seen = await output_at(
        checkouts, checkouts.base, "git submodule -q update --init 2>&-; git status -s; cat lib/code"
    )
    assert seen == "only here"
    assert fingerprint(pinned_locally) == before


async def test_a_submodule_that_nobody_can_supply_is_named(pinned_locally):
    with pytest.raises(Trouble, match="the submodule lib is pinned to"):
        await checkouts_of(clone(pinned_locally)).prepare()


async def test_nested_submodules_that_the_user_never_fetched_come_from_their_remotes(tmp_path):
    middle = with_submodule(tmp_path / "middle", make_repo(tmp_path / "inner", {"code": "inner"}), "deep er")
    checkouts = checkouts_of(clone(with_submodule(tmp_path / "repo", middle)))
    assert await output_at(checkouts, checkouts.base, "cat lib/code lib/deep*/code") == "middleinner"


async def test_large_files_have_their_content_and_neither_they_nor_submodules_reach_a_commit(tmp_path):
    repo = with_submodule(tmp_path / "repo", make_repo(tmp_path / "inner", {"code": "inner"}))
    commit(repo, WITH_LFS)
    write(repo / ".git", {STORED: CONTENT})
    git(tmp_path, "clone", "--quiet", "--bare", repo, "ours.git")
    checkouts = evolve(checkouts_of(repo), history=History(Git(tmp_path / "ours.git")))
    workspace = Workspace(checkouts=checkouts, folder=tmp_path / "coder", identity=GitSettings())
    shell = await workspace.open()
    assert await output_of(shell, "cat data.bin; touch data.bin lib/new new") == CONTENT.decode()
    saved = await workspace.checkpoint()
    assert [file.path for file in await checkouts.history.changed_files(checkouts.base, saved.commit)] == ["new"]
    assert checkouts.filled_paths(workspace.folder) == ["lib", "data.bin"]


async def test_without_git_lfs_pointers_are_never_tested_and_nothing_is_left(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", WITH_LFS)
    git(repo, "config", "filter.lfs.process", "no-such-program")
    git(repo, "config", "filter.lfs.required", "true")
    (repo / "data.bin").touch()
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: None if name == "git-lfs" else which(name, **more))
    checkouts = checkouts_of(repo)
    assert await (await Source.open(repo)).uncommitted_files() == 0
    with pytest.raises(Trouble, match=r"data\.bin.*install git-lfs"):
        await checkouts.prepare()
    assert not [*checkouts.scratch.iterdir()]


@pytest.mark.toolchains
@needs("git-lfs")
async def test_large_files_that_the_user_lacks_are_fetched_into_our_own_store(tmp_path):
    origin = make_repo(tmp_path / "origin", WITH_LFS)
    write(origin / ".git", {STORED: CONTENT})
    repo = clone(origin)
    git(repo, "remote", "set-url", "origin", origin.as_uri())
    before, checkouts = fingerprint(repo), checkouts_of(repo)
    assert await output_at(checkouts, checkouts.base, "cat data.bin") == CONTENT.decode()
    assert fingerprint(repo) == before


@pytest.mark.parametrize("setting", [("submodule.lib.update", "none"), ("submodule.lib.active", "false")])
async def test_a_submodule_that_the_user_switched_off_stays_empty_and_is_disclosed(pinned_locally, setting):
    repo = clone(pinned_locally)
    git(repo, "config", *setting)
    assert await checkouts_of(repo).prepare() == ["Submodules that your git config switches off were left empty: lib."]


@pytest.mark.parametrize("setting", ["fetchexclude = other, data.*", "fetchinclude = media/**"])
async def test_a_large_file_that_is_not_to_be_fetched_stays_a_pointer_and_is_disclosed(tmp_path, setting):
    repo = make_repo(tmp_path / "repo", WITH_LFS | {".lfsconfig": f"[lfs]\n{setting}\n"})
    (note,) = await checkouts_of(repo).prepare()
    assert note.endswith("left as pointers: data.bin.")
    git(repo, "config", f"lfs.{setting.split()[0]}", "")
    with pytest.raises(Trouble, match=r"data\.bin"):
        await checkouts_of(repo).prepare()
