from nh.adapters.config.repo import RepoConfig, ScopedTests
from nh.adapters.setup.onboarding import CONFIRMED, Onboarding, onboarding_note, read_onboarding, write_onboarding
from support.checkouts import checkouts_of
from support.repos import STATS, commit, make_repo


async def test_the_pull_request_is_told_of_commands_that_nobody_has_confirmed(tmp_path):
    repo = make_repo(tmp_path / "repo", STATS)
    assert "never onboarded" in await onboarding_note(checkouts_of(repo), tmp_path)

    write_onboarding(tmp_path / CONFIRMED, Onboarding(proved=("`python3 -m pytest`",)))
    assert await onboarding_note(checkouts_of(repo), tmp_path) is None

    commit(repo, {"go.mod": "module a", "a_test.go": ""})
    assert "has changed its commands" in await onboarding_note(checkouts_of(repo), tmp_path)


def test_what_is_kept_reads_back_and_yields_to_the_repos_own_settings(tmp_path):
    kept = Onboarding(install_cmd="true", test_cmd="make: 'é'\n# all", copy_files=("*.env",))
    write_onboarding(tmp_path / CONFIRMED, kept)
    assert read_onboarding(tmp_path / CONFIRMED) == kept

    config = kept.under(RepoConfig(install_cmd="own", test_commands=(ScopedTests(glob="*", command="own"),)))
    assert (config.install_cmd, config.test_cmd, config.copy_files) == ("own", None, ("*.env",))
