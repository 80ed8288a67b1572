import random

import attrs
import pytest
import trio

from nh.adapters.store.log import Log
from nh.adapters.store.reader import Ambiguous, NotFound
from nh.domain.events import evolve
from support.simulation import Simulation


@pytest.fixture
async def log(tmp_path):
    opened = Log(tmp_path / "nh.db")
    yield opened
    opened.close()


async def test_a_task_loads_as_it_was_recorded_and_its_listing_agrees(log):
    moments = Simulation(random.Random(7)).run(120)
    for moment in moments:
        await log.record(moment.after, moment.events, 1.0)

    task = moments[-1].after
    assert log.load(task.id) == task
    assert log.read.counts() == {task.status: 1}
    assert log.read.task("ABA")["cost_usd"] == task.ledger.micros / 1e6


async def test_writers_at_once_share_commits_and_each_is_on_disk_when_it_returns(log):
    commits = []
    log._db.set_trace_callback(lambda statement: statement == "COMMIT" and commits.append(statement))

    async def write(number):
        await log.note("actors", "counted", {"number": number})
        assert number in {event["number"] for event in log.read.events()}

    async with trio.open_nursery() as nursery:
        for number in range(50):
            nursery.start_soon(write, number)

    assert [event["seq"] for event in log.read.events()] == list(range(1, 51))
    assert len(commits) < 10


async def test_a_prefix_must_name_exactly_one_task(log):
    created = Simulation(random.Random(0)).run(0)[0].events[0]
    for task_id in ("ab" * 16, "ac" * 16):
        task = evolve(None, attrs.evolve(created, id=task_id))
        await log.record(task, [], 1.0)

    assert log.read.resolve("ac") == "ac" * 16
    with pytest.raises(Ambiguous):
        log.read.resolve("a")
    for prefix in ("", "b", "%"):
        with pytest.raises(NotFound):
            log.read.resolve(prefix)
