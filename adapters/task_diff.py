"""A task's change so far, for people to read."""

from ..domain.linked import prefix_of, repo_name
from .git.history import History
from .git.program import Git
from .home import Home
from .redaction import Redactor
from .store.reader import Json


async def task_diff(home: Home, task: Json, redact: Redactor) -> bytes:
    patch = b""
    for index, repo in enumerate((task, *task["linked_repos"])):
        if repo["head_commit"]:
            history, prefix = History(Git(home.task_git(task["id"], index))), prefix_of(repo_name(repo["repo_path"]))
            patch += await history.diff(repo["base_commit"], repo["head_commit"], prefix=prefix if index else "")
    return redact(patch.decode(errors="surrogateescape")).encode(errors="surrogateescape")
