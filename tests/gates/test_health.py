import pytest
from attrs import evolve

from nh.adapters.runners.collection import collecting
from nh.adapters.runners.commands import Command
from nh.domain.failures import Trouble
from nh.gates import health
from nh.gates.health import check_health, run_baseline
from support.checkouts import checkouts_of
from support.needs import needs_sandbox
from support.repos import STATS, commit, make_repo

pytestmark = needs_sandbox

RED = "def test_red():\n    assert 1 == 2\n"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(health, "HEAD_START_S", 120)


def checkouts_with(tmp_path, files):
    return checkouts_of(make_repo(tmp_path / "repo", files))


async def test_one_run_of_a_small_suite_is_the_check_and_the_baseline_and_red_tests_pass_it(tmp_path):
    checkouts = checkouts_with(tmp_path, STATS | {"tests/test_red.py": RED})
    await check_health(checkouts)
    assert await run_baseline(checkouts) is None
    commit(checkouts.checkout, {})
    await check_health(checkouts_of(checkouts.checkout))
    assert len([*checkouts.cache.glob("test-runs/*")]) == 1


@pytest.mark.parametrize("head_start_s", [0, 120])
async def test_tests_that_do_not_load_name_what_is_missing(tmp_path, monkeypatch, head_start_s):
    monkeypatch.setattr(health, "HEAD_START_S", head_start_s)
    checkouts = checkouts_with(tmp_path, STATS | {"tests/test_more.py": "import absent_package"})
    with pytest.raises(Trouble, match=r"tests/test_more\.py.*No module named 'absent_package'"):
        await check_health(checkouts)
    assert not [*checkouts.cache.glob("test-runs/*")]


async def test_a_slow_suite_is_only_loaded_and_its_baseline_finds_that_nothing_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(health, "HEAD_START_S", 0)
    checkouts = checkouts_with(tmp_path, {"test_red.py": RED})
    await check_health(checkouts)
    assert "has no passing test (0 passed, 1 failed)" in await run_baseline(checkouts)


async def test_a_missing_runner_is_named(tmp_path):
    with pytest.raises(Trouble, match=r"(?s)does not start.*absent-runner"):
        await check_health(checkouts_with(tmp_path, {".no_human.yml": "test_cmd: absent-runner"}))


@pytest.mark.parametrize(("script", "said"), [("import absent_package", "absent_package"), ("exit(3)", "exit code 3")])
async def test_a_script_that_fails_with_no_sign_of_a_test_stops_each_task_once(tmp_path, script, said):
    checkouts = checkouts_with(tmp_path, {".no_human.yml": "test_cmd: python3 runtests.py", "runtests.py": script})
    for task in (checkouts, evolve(checkouts, scratch=tmp_path / "another")):
        with pytest.raises(Trouble, match=rf"(?s){said}.*retry"):
            await check_health(task)
        await check_health(task)
        assert await run_baseline(task) is None


async def test_a_script_whose_assertion_fails_is_only_a_red_test(tmp_path):
    checkouts = checkouts_with(tmp_path, {".no_human.yml": "test_cmd: python3 runtests.py", "runtests.py": "assert 0"})
    await check_health(checkouts)
    assert await run_baseline(checkouts) is None


async def test_a_repository_with_no_tests_is_healthy(tmp_path):
    checkouts = checkouts_with(tmp_path, {"pytest.ini": ""})
    await check_health(checkouts)
    assert await run_baseline(checkouts) is None


@pytest.mark.parametrize(
    ("script", "loading"),
    [
        ("make gen && uv run pytest -q", "make gen && uv run pytest -q --collect-only --quiet"),
        ("cargo test -- --ignored", "cargo test --no-run -- --ignored"),
        ("./check.sh", None),
    ],
)
def test_a_command_is_told_only_to_load_its_tests(script, loading):
    loader = collecting(Command(script))
    assert (loader and loader.script) == loading


async def test_unittest_loads_its_files_without_running_them(tmp_path, monkeypatch):
    monkeypatch.setattr(health, "HEAD_START_S", 0)
    crashes = "import os, unittest\nclass Cases(unittest.TestCase):\n    def test_crash(self): os._exit(1)\n"
    checkouts = checkouts_with(tmp_path, {"test_a.py": crashes})
    await check_health(checkouts)
    commit(checkouts.checkout, {"test_b.py": "import absent_package"})
    with pytest.raises(Trouble, match="absent_package"):
        await check_health(checkouts_of(checkouts.checkout))
