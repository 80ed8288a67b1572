"""Prints a task's events as they are logged."""

from collections.abc import Callable

from ..adapters.home import Home
from ..adapters.store.reader import Json, open_reader
from ..domain.statuses import WORKING, Status

MOVING = (Status.PENDING, *WORKING)


class Progress:
    def __init__(self, home: Home, task_id: str, show: Callable[[Json], None], after: int = 0) -> None:
        self.home = home
        self.task_id = task_id
        self.cursor = after
        """No event up to this one is left to show."""
        self._show = show

    def catch_up(self) -> Json:
        """Show what is new, and return the task as it was before that, so no event of its last step is missed."""
        with open_reader(self.home.database) as store:
            latest, task = store.last_seq(), store.task(self.task_id)
            for event in store.events(task_id=self.task_id, after=self.cursor):
                self._show(event)
                latest = max(latest, event["seq"])
        self.cursor = latest
        return task
