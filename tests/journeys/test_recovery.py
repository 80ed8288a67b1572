"""`kill -9` and crashed actors lose no work, and no finished model call is made twice."""

import subprocess

import pytest
import trio

from nh.actors import journal, scheduler, tasks, worker
from nh.actors import task as task_actor
from nh.adapters.agent import toolbox
from nh.adapters.config.loading import load_settings
from nh.cli import daemon
from support.messages_server import EDIT, FINISH, FIX, WRITE_TEST, Error, Hold, call
from support.repos import FIXED, git
from support.world import eventually, processes_with


def test_a_kill_during_a_command_reports_it_as_interrupted_and_does_not_rerun_it(world):
    marker = f"300.{world.model.server_port}"
    world.model.script(
        coder=[WRITE_TEST, call("bash", command=f"echo once >> ran.txt; sleep {marker}"), [EDIT, FINISH]]
    )
    world.start()
    task = world.add()
    eventually(lambda: processes_with(f"sleep\0{marker}"))

    world.stop("kill")
    eventually(lambda: not processes_with(marker))
    world.start()

    task = world.reaches(task, "awaiting_approval")
    resumed = world.model.of("coder")[-1]
    assert [request.turn for request in world.model.of("coder")] == [0, 1, 2]
    assert resumed.results[-1].startswith("Interrupted")
    assert git(world.repo, "show", f"{task['branch']}:ran.txt") == "once"


@pytest.mark.parametrize("role", ["coder", "reviewer"])
def test_work_is_rebuilt_from_its_checkpoint_when_the_working_folder_is_lost(world, role):
    hold = Hold()
    world.model.script(**{role: [*FIX[:3], hold] if role == "coder" else [hold]})
    world.start()
    task = world.add()
    assert hold.reached.wait(60)

    world.stop("kill")
    lost = "*/coder/tree/*" if role == "coder" else "*"
    subprocess.run(f"rm -r {lost}", shell=True, cwd=world.home.workspaces, check=True)
    (world.home.workspaces / "named-by-no-task").mkdir(parents=True)
    task = world.json("watch", task["id"])

    assert task["status"] == "awaiting_approval"
    assert FIXED.strip() in git(world.repo, "show", f"{task['branch']}:stats.py")
    assert len(world.model.requests) == 8, "only the call that was in flight is made again"
    assert not any(world.home.workspaces.iterdir())


def crash(monkeypatch, owner, name, *, on_call=1, times=1):
    real, calls = getattr(owner, name), []

    def faulty(*arguments, **options):
        calls.append(name)
        if on_call <= len(calls) < on_call + times:
            raise RuntimeError("planted fault")
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, faulty)


@pytest.fixture
def in_process(world, monkeypatch):
    """Runs a test's blocking body while the daemon runs in this process, where faults can be planted."""
    monkeypatch.setenv("HOME", world.env["HOME"])
    monkeypatch.setenv("PATH", world.env["PATH"])

    async def run(body):
        async with daemon.open_daemon(world.home, load_settings(world.home, pytest.fail)):
            await trio.to_thread.run_sync(body)

    return lambda body: trio.run(run, body)


@pytest.mark.parametrize(
    ("actor", "owner", "name", "on_call"),
    [
        ("worker:prepare", worker, "_perform", 1),
        ("worker:coder", toolbox.Toolbox, "_edit", 1),
        ("task:", task_actor, "decide", 12),
        ("watcher", task_actor, "watch", 1),
        ("scheduler", scheduler._Slots, "grant", 2),
        ("scheduler", scheduler._Calls, "admit", 3),
        ("journal", journal.Journal, "run", 1),
        ("tasks", tasks.Tasks, "_sweep", 1),
        ("api", daemon, "serve", 1),
    ],
)
def test_a_crashed_actor_is_restarted_and_the_task_finishes(
    world, in_process, monkeypatch, actor, owner, name, on_call
):
    crash(monkeypatch, owner, name, on_call=on_call)
    world.model.script(planner=[Error(529, "overloaded_error")] * (actor == "watcher"))
    world.model.script(coder=[*FIX[:3], EDIT, FINISH] * (actor == "worker:coder"))

    def body():
        world.reaches(world.post_task(), "awaiting_approval")
        [crashed] = [line for line in world.nh("actors").stdout.splitlines() if "  RuntimeError: planted" in line]
        assert f"/{actor}" in crashed
        assert "restarts 1" in crashed

    in_process(body)
    assert [request.turn for request in world.model.of("coder") if request.usage].count(0) == 1


@pytest.mark.parametrize(("owner", "name"), [(worker, "_perform"), (task_actor.TaskActor, "_child")])
def test_a_task_that_keeps_crashing_is_set_aside_and_the_others_never_notice(
    world, in_process, monkeypatch, owner, name
):
    crash(monkeypatch, owner, name, times=6)

    def body():
        stopped = world.reaches(world.post_task(), "escalated")
        assert "planted fault" in stopped["blocker"]["report"]["happened"]
        world.reaches(world.post_task(), "awaiting_approval")
        world.reaches(world.json("task", "retry", stopped["id"]), "awaiting_approval")

    in_process(body)
    assert "planted fault" in world.home.log.read_text()
