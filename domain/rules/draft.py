"""A decision in the making: its events so far, and the task as they leave it."""

from attrs import define, field

from ..events import Event, StatusChanged, evolve
from ..statuses import Status
from ..task import Task


@define
class Draft:
    task: Task
    now: float
    events: list[Event] = field(factory=list[Event])

    def add(self, *events: Event) -> None:
        for event in events:
            self.events.append(event)
            self.task = evolve(self.task, event)

    def move_to(self, status: Status) -> None:
        if status is not self.task.status or self.task.wake_at is not None:
            self.add(StatusChanged(status))
