"""One small bug: the coder reads a file, writes a test, edits, runs pytest and finishes. Every gate is on."""

import os
import time
from pathlib import Path

from benchmarks.rows import Row, median, timed
from support.messages_server import call
from support.repos import commit, git
from support.world import eventually, processes_with

WARM_UP_S = 4


def cpu_seconds(pid):
    """With every child that has ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def new_base(world):
    """So that nothing cached for the last task's base helps the next."""
    commit(world.repo, {})
    git(world.repo, "push", "--quiet")


def with_a_daemon(world):
    world.add_remote()
    world.start()
    time.sleep(WARM_UP_S)
    first, whole, cpu = [], [], []
    for _ in range(5):
        new_base(world)
        world.model.requests.clear()
        start, used = time.time(), cpu_seconds(world.daemon.pid)
        task = world.add()
        eventually(lambda task=task: world.events(task, "workspace_removed"))
        first.append(world.model.requests[0].at - start)
        whole.append(world.events(task, "change_proposed")[0]["ts"] - start)
        cpu.append(cpu_seconds(world.daemon.pid) - used)
    requests = world.model.requests
    sent = sum(len(request.prompt) for request in requests)
    yield Row(
        f"model input, in {len(requests)} requests",
        sent,
        "bytes",
        ("ticket", "model_requests", "total", "input_bytes"),
        1 / 10,
    )
    yield Row(
        "task add to the first model request", median(first), "s", ("ticket", "add_to_first_model_request_s"), 1 / 10
    )
    yield Row("task add to PR, daemon running", median(whole), "s", ("ticket", "add_to_pr_s"), 1 / 4)
    yield Row("CPU of the daemon and its children for that", median(cpu), "s", ("ticket", "daemon_tree_cpu_s"), 1 / 2)


def in_the_foreground(world):
    world.add_remote()
    times = []
    for _ in range(3):
        new_base(world)
        times.append(timed(world.add, 1))
    yield Row("task add to PR, no daemon", median(times), "s", ("foreground", "wall_s"), 2 / 3)


def pause_and_cancel(world):
    marker = f"300.{world.model.server_port}"
    world.model.always["coder"] = call("bash", command=f"trap '' TERM; setsid sleep {marker} & sleep {marker}")
    world.start()
    for action in ("pause", "cancel"):
        task = world.add()
        eventually(lambda: len(processes_with(f"sleep\0{marker}")) == 2)
        start = time.perf_counter()
        world.nh("task", action, task["id"])
        eventually(lambda: not processes_with(marker))
        yield Row(f"nh task {action} to no process left", round(time.perf_counter() - start, 3), "s")
