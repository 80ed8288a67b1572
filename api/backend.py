"""What the HTTP handlers can reach, and how they refuse."""

from attrs import frozen

from ..actors.journal import Journal
from ..actors.services import Services
from ..actors.tasks import Tasks
from ..adapters.store.reader import Reader
from ..supervisors.tree import Node


@frozen(kw_only=True)
class Backend:
    services: Services
    tasks: Tasks
    journal: Journal
    root: Node

    @property
    def store(self) -> Reader:
        return self.services.log.read


class HttpError(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status
