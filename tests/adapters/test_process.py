import os
from pathlib import Path

import pytest
import trio

from nh.adapters.process import Output, run_process
from nh.domain.failures import Trouble
from support.processes import count_running, unique_sleep, wait_until_running


async def run(script, timeout_s=20, **options):
    return await run_process(["sh", "-c", script], env={"PATH": os.environ["PATH"]}, timeout_s=timeout_s, **options)


async def test_the_two_streams_and_the_exit_code_are_kept_apart():
    finished = await run("cat; echo err >&2; exit 3", stdin=b"in" * 100_000)
    assert (finished.stdout.text, finished.stderr.text) == ("in" * 100_000, "err\n")
    assert (finished.exit_code, finished.ok, finished.timed_out) == (3, False, False)


async def test_a_missing_program_is_named():
    with pytest.raises(Trouble, match="cannot run no-such-program"):
        await run_process(["no-such-program"], env={}, timeout_s=1)


@pytest.mark.parametrize("size", [1, 3, 26])
def test_output_keeps_its_head_and_tail_however_it_arrives(size):
    output, letters = Output(8), b"abcdefghijklmnopqrstuvwxyz"
    for start in range(0, len(letters), size):
        output.add(letters[start : start + size])
    assert output.text == "abcd\n[... 18 bytes dropped ...]\nwxyz"


async def test_a_program_that_ignores_term_is_cancelled_within_two_seconds():
    sleep = unique_sleep()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(run, f"trap '' TERM; {sleep} & {sleep}")
        await wait_until_running(sleep, 2)
        nursery.cancel_scope.cancel()
        cancelled = trio.current_time()
    assert trio.current_time() - cancelled < 2
    await wait_until_running(sleep, 0)


async def test_ending_one_programs_strays_spares_anothers(nursery):
    ours, theirs = unique_sleep(), unique_sleep()
    nursery.start_soon(lambda: run(f"setsid {theirs} & wait", end_strays=True))
    await wait_until_running(theirs, 1)
    await run(f"setsid {ours} &", end_strays=True)
    await wait_until_running(ours, 0)
    assert count_running(theirs) == 1


async def test_no_descriptor_is_left_open():
    await run("true")
    before = set(Path("/proc/self/fd").iterdir())
    await run("cat", stdin=b"x", end_strays=True)
    await run("sleep 9", timeout_s=0.01)
    assert set(Path("/proc/self/fd").iterdir()) == before
