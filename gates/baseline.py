"""The base commit's test results, which the tests gate and the proof both compare with."""

from collections.abc import Sequence
from functools import partial

import trio

from ..adapters.checkouts import Checkouts
from ..adapters.git.history import ChangedFile
from ..adapters.runners.commands import test_commands
from ..adapters.runners.results import Run
from ..adapters.runners.suite import Suite, Version
from .change import Change
from .suite.overlap import side_by_side


async def suites_for(checkouts: Checkouts, files: Sequence[ChangedFile] = ()) -> list[Suite]:
    paths = [path for file in files for path in (file.before, file.after) if path]
    commands = await trio.to_thread.run_sync(test_commands, checkouts.history, checkouts.base, checkouts.config, paths)
    return [Suite(checkouts, command) for command in commands]


async def on_both(suite: Suite, change: Change) -> list[Run]:
    """The base's run and the head's."""
    return await side_by_side(suite, *(partial(suite.on, Version(commit)) for commit in (change.base, change.head)))
