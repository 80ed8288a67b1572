import time
from functools import partial

from benchmarks.rows import Row, median, timed


def quick_commands(world):
    world.add()
    for command in ("--help", "status", "task list"):
        seconds = timed(partial(world.nh, *command.split()), 15)
        yield Row(f"nh {command}", seconds, "s", ("cli", command, "wall_s"), 1 / 12)


def start_up(world):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        world.start()
        assert world.http("GET", "/api/tasks?limit=1")[0] == 200
        times.append(time.perf_counter() - start)
        world.stop()
    yield Row("nh start to first answer", median(times), "s", ("idle", "start_to_first_200_s"), 1 / 2)
