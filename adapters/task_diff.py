"""A task's change so far, for people to read."""

from .git.history import History
from .git.program import Git
from .home import Home
from .redaction import Redactor
from .store.reader import Json


async def task_diff(home: Home, task: Json, redact: Redactor) -> bytes:
    if not task["head_commit"]:
        return b""
    patch = await History(Git(home.task_git(task["id"]))).diff(task["base_commit"], task["head_commit"])
    return redact(patch.decode(errors="surrogateescape")).encode(errors="surrogateescape")
