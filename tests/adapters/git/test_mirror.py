"""Which commit a task starts from."""

import pytest

from nh.adapters.git.mirror import Mirror
from nh.adapters.git.source import Source
from nh.cli.gating.subjects import local_branch
from nh.domain.failures import Trouble
from support.repos import commit, git, make_repo


async def base_of(repo, branch=None):
    source = await Source.open(repo)
    return await Mirror(repo.parent / "mirror", source, source.remote).fetch_base(branch, "task")


@pytest.fixture
def origin(tmp_path):
    origin = make_repo(tmp_path / "origin", {}, "release")
    git(origin, "branch", "main")
    git(origin, "branch", "develop")
    git(tmp_path, "clone", "--quiet", origin, "repo")
    return origin


async def test_the_flag_wins_over_the_repos_file_which_wins_over_the_remotes_default(tmp_path, origin):
    assert (await base_of(tmp_path / "repo")).branch == "release"
    commit(origin, {".no_human.yml": "base_branch: develop"})
    assert (await base_of(tmp_path / "repo")).branch == "develop"
    assert (await base_of(tmp_path / "repo", "main")).branch == "main"
    with pytest.raises(Trouble, match=r"no branch 'typo'.*develop, main, release"):
        await base_of(tmp_path / "repo", "typo")


async def test_with_no_remote_trunk_is_preferred_to_the_current_branch(tmp_path):
    repo = make_repo(tmp_path / "repo", {}, "trunk")
    git(repo, "switch", "--quiet", "-c", "feature")
    assert (await base_of(repo)).branch == "trunk"


async def test_the_base_is_fetched_first_and_a_failed_fetch_is_disclosed(tmp_path, origin):
    last_seen, latest = git(origin, "rev-parse", "HEAD"), commit(origin, {"new": ""})
    fresh = await base_of(tmp_path / "repo")
    assert (fresh.commit, fresh.notes) == (latest, ())

    origin.rename(tmp_path / "gone")
    stale = await base_of(tmp_path / "repo")
    assert stale.commit == last_seen
    assert "may be stale" in stale.notes[0]


async def test_a_local_branch_is_judged_against_the_base_that_a_task_would_have(tmp_path):
    repo = make_repo(tmp_path / "repo", {".no_human.yml": "base_branch: develop"})
    with pytest.raises(Trouble, match="'develop' is not in this checkout"):
        await local_branch(repo, None)
    git(repo, "switch", "--quiet", "-c", "develop")
    develop = commit(repo, {"a": ""})
    git(repo, "switch", "--quiet", "-c", "feature")
    commit(repo, {"b": ""})
    assert (await local_branch(repo, None)).base == (await base_of(repo)).commit == develop
