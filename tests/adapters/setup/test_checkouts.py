"""Set-up with an `install_cmd` that needs no registry. It writes a new number each time that it runs."""

import os
import subprocess
import sys
from functools import partial

import pytest
import trio

from nh.adapters.sandbox.toolchains import find_toolchains
from nh.adapters.setup.installer import InstallFailed
from support.checkouts import checkouts_of, output_at, output_of
from support.needs import needs, needs_sandbox
from support.processes import unique_sleep, wait_until_running
from support.repos import STATS, commit, git, make_repo, write

pytestmark = needs_sandbox

INSTALL = "mkdir -p node_modules && date +%N | tee node_modules/run ~/run"
RUN = "cat node_modules/run"


def repo_with(tmp_path, install=INSTALL, test="true", **files):
    config = f"install_cmd: |\n  {install}\ntest_cmd: |\n  {test}\n"
    return make_repo(tmp_path / "repo", {".no_human.yml": config, "package.json": "{}", "code": "base", **files})


async def test_with_nothing_to_install_nothing_is_run_or_added(tmp_path):
    checkouts = checkouts_of(make_repo(tmp_path / "repo", STATS))
    await checkouts.prepare()
    assert await output_at(checkouts, checkouts.base, "git status --short --ignored; git remote; ls -A ~") == ""
    assert "1 passed" in await output_at(checkouts, checkouts.base, "pytest")
    assert checkouts.installed_paths() == ()


async def test_tasks_that_start_together_and_later_bases_share_one_install(tmp_path):
    repo, runs = repo_with(tmp_path), []

    async def work(task):
        checkouts = checkouts_of(repo, task=task)
        await checkouts.prepare()
        runs.append(await output_at(checkouts, checkouts.base, RUN))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(work, "one")
        nursery.start_soon(work, "two")
    commit(repo, {"code": "later"})
    await work("three")
    assert runs == [runs[0]] * 3


@pytest.mark.parametrize("enabled", [True, False])
async def test_what_a_coder_does_to_its_copy_reaches_nobody_else(tmp_path, enabled):
    repo = repo_with(tmp_path)
    checkouts, folder = checkouts_of(repo, enabled=enabled), tmp_path / "coder"
    await checkouts.check_out(checkouts.base, folder)
    run = await output_of(await checkouts.equip(checkouts.base, folder), RUN)

    restarted = checkouts_of(repo, enabled=enabled)
    await output_of(await restarted.shell(folder), "echo poison | tee -a node_modules/run ~/run")
    assert await output_at(restarted, restarted.base, f"{RUN} ~/run") == f"{run}\n{run}"
    assert restarted.installed_paths() == ("node_modules",)


async def test_a_changed_manifest_is_installed_once_for_its_task_and_never_for_another(tmp_path):
    repo = repo_with(tmp_path)
    first = checkouts_of(repo, task="first")
    head = commit(repo, {"package.json": '{"name": "changed"}'})
    on_base, on_head, again = [await output_at(first, version, RUN) for version in (first.base, head, head)]
    assert on_base != on_head == again
    assert await output_at(checkouts_of(repo, task="after the merge"), head, RUN) not in (on_base, on_head)


@needs("curl")
async def test_only_the_bases_install_may_reach_any_host(tmp_path):
    # With any host allowed, the refusal is for the address. Nothing is connected to either way.
    ask = "curl --silent --noproxy '' http://localhost:9 > node_modules/answer"
    repo = repo_with(tmp_path, f"mkdir -p node_modules; {ask}")
    checkouts = checkouts_of(repo)
    head = commit(repo, {"package.json": "{ }"})
    assert "which is this machine" in await output_at(checkouts, checkouts.base, "cat node_modules/answer")
    assert "sandbox.allow_hosts" in await output_at(checkouts, head, "cat node_modules/answer")
    await checkouts.check_out(checkouts.base, tmp_path / "coder")
    assert "sandbox.allow_hosts" in await output_of(await checkouts.equip(checkouts.base, tmp_path / "coder"), ask)


@pytest.mark.parametrize("allow_hosts", [(), ("example.test",)])
async def test_tests_that_fetch_nothing_see_no_proxy_unless_the_user_allows_a_host(tmp_path, allow_hosts):
    checkouts = checkouts_of(repo_with(tmp_path), allow_hosts=allow_hosts)
    assert ("_proxy=" in await output_at(checkouts, checkouts.base, "env")) == bool(allow_hosts)


async def test_what_the_install_builds_from_the_source_is_built_for_each_commit(tmp_path):
    repo = repo_with(tmp_path, "mkdir dist && cp code dist")
    checkouts = checkouts_of(repo)
    head = commit(repo, {"code": "head"})
    assert [await output_at(checkouts, version, "cat dist/code") for version in (checkouts.base, head)] == [
        "base",
        "head",
    ]


async def test_the_first_test_run_leaves_what_it_fetched_but_not_what_it_built(tmp_path):
    checkouts = checkouts_of(repo_with(tmp_path, test="touch ~/fetched report.xml; false"))
    assert (
        await output_at(checkouts, checkouts.base, "ls ~/fetched; git status -s")
        == "/home/nh/fetched\n?? node_modules/"
    )


async def test_a_failed_install_says_why_and_is_not_cached(tmp_path):
    checkouts = checkouts_of(repo_with(tmp_path, "date +%N; no-such-installer"))
    messages = set()
    for _ in range(2):
        with pytest.raises(InstallFailed, match=r"(?s)put the missing program on PATH.*no-such-installer") as failure:
            await checkouts.prepare()
        messages.add(str(failure.value))
    assert len(messages) == 2


async def test_a_cancelled_install_stops_and_is_not_cached(tmp_path):
    sleep = unique_sleep()
    checkouts = checkouts_of(repo_with(tmp_path, f"{INSTALL}; {sleep}"))
    for _ in range(2):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(checkouts.prepare)
            await wait_until_running(sleep, 1)
            nursery.cancel_scope.cancel()
        await wait_until_running(sleep, 0)


async def test_a_coder_whose_manifest_is_broken_gets_the_bases_dependencies_but_a_gate_does_not(tmp_path):
    repo = repo_with(tmp_path, f"grep -v broken package.json && {INSTALL}")
    checkouts = checkouts_of(repo)
    head = commit(repo, {"package.json": "broken"})
    with pytest.raises(InstallFailed, match="check the change's dependencies"):
        await output_at(checkouts, head, "true")
    await checkouts.check_out(head, tmp_path / "coder")
    shell = await checkouts.equip(head, tmp_path / "coder")
    assert await output_of(shell, RUN) == await output_at(checkouts, checkouts.base, RUN)


async def test_a_commit_cannot_supply_its_own_dependencies_or_venv(tmp_path):
    repo = repo_with(tmp_path)
    checkouts = checkouts_of(repo)
    head = commit(repo, {"node_modules/mine": "", "venv/pyvenv.cfg": ""})
    ask = partial(output_at, checkouts, command="ls node_modules; echo $PATH")
    assert await ask(head) == await ask(checkouts.base)


async def test_a_commits_link_cannot_lead_the_copy_out_of_the_tree(tmp_path):
    repo = repo_with(tmp_path, f"cd w* && {INSTALL}", **{"web/a": ""})
    checkouts = checkouts_of(repo)
    write(tmp_path, {"outside/node_modules/theirs": ""})
    git(repo, "rm", "-rq", "web")
    (repo / "web").symlink_to(tmp_path / "outside")
    await output_at(checkouts, commit(repo, {}), "true")
    assert [path.name for path in (tmp_path / "outside").rglob("*")] == ["node_modules", "theirs"]


async def test_a_set_up_that_is_long_unused_is_removed_and_made_again_on_demand(tmp_path):
    repo = repo_with(tmp_path)
    old = checkouts_of(repo)
    before = await output_at(old, old.base, RUN)
    for lock in old.cache.glob("setups/*.lock"):
        os.utime(lock, (0, 0))
    commit(repo, {"package.json": "{ }"})
    await checkouts_of(repo).prepare()
    assert len([*old.cache.glob("setups/*/tree")]) == 1
    assert await output_at(old, old.base, RUN) != before


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize(("source", "project"), [("src", "."), (".", "."), ("api/src", "api")])
async def test_the_checkouts_code_is_imported_though_the_users_is_installed(tmp_path, enabled, source, project):
    module = f"{source}/answer/__init__.py"
    repo = make_repo(tmp_path / "repo", {module: "print('theirs')", f"{project}/pyproject.toml": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    write(next(tmp_path.glob("venv/lib/*/site-packages")), {"editable.pth": str(repo / source)})
    toolchains = find_toolchains({"PATH": f"{tmp_path}/venv/bin:{os.defpath}"})
    checkouts = checkouts_of(repo, enabled=enabled, toolchains=toolchains)
    head = commit(repo, {module: "print('ours')"})
    git(repo, "checkout", "--quiet", checkouts.base)
    assert await output_at(checkouts, head, "cd ~ && python -c 'import answer'") == "ours"


async def test_a_module_named_like_one_of_pythons_does_not_replace_it(tmp_path):
    checkouts = checkouts_of(make_repo(tmp_path / "repo", {"json.py": "raise SystemExit(1)"}))
    assert await output_at(checkouts, checkouts.base, "cd ~ && python -c 'import json; print(json.dumps(1))'") == "1"
