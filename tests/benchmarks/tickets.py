"""One small bug: the coder reads a file, writes a test, edits, runs pytest and finishes. Every gate is on."""

import os
import time
from pathlib import Path

from benchmarks.rows import Row, median, timed
from support.messages_server import call
from support.repos import commit, git
from support.world import eventually, processes_with

WARM_UP_S = 4


def cpu_seconds():
    """The whole machine's, since a sandboxed command's time is never credited to the daemon."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def new_base(world):
    """So that nothing cached for the last task's base helps the next."""
    commit(world.repo, {"stamp.txt": str(time.time())})
    git(world.repo, "push", "--quiet")


def one_task(world):
    """Seconds to the first request, seconds to the PR, and CPU seconds."""
    world.model.requests.clear()
    start, used = time.time(), cpu_seconds()
    task = world.add()
    eventually(lambda: world.events(task, "workspace_removed"))
    proposed = world.events(task, "change_proposed")[0]["ts"]
    return world.model.requests[0].at - start, proposed - start, cpu_seconds() - used


def with_a_daemon(world):
    world.add_remote()
    world.start()
    time.sleep(WARM_UP_S)
    runs = []
    for _ in range(5):
        new_base(world)
        runs.append(one_task(world))
    first, whole, cpu = map(median, zip(*runs, strict=True))
    cached = median([one_task(world)[0] for _ in range(3)])
    requests, to_first = world.model.requests, ("ticket", "add_to_first_model_request_s")
    sent, peers_input = sum(len(each.prompt) for each in requests), ("ticket", "model_requests", "total", "input_bytes")
    yield Row(f"model input, in {len(requests)} requests", sent, "bytes", peers_input, 1 / 10)
    yield Row("task add to the first model request", first, "s", to_first, 1 / 5)
    yield Row("  with the base's test results cached", cached, "s", to_first, 1 / 10)
    yield Row("task add to PR, daemon running", whole, "s", ("ticket", "add_to_pr_s"), 1 / 4)
    yield Row("  CPU of the whole machine meanwhile", cpu, "s", ("ticket", "daemon_tree_cpu_s"), 1 / 2)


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
