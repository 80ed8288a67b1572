"""Every HTTP operation, as a table from which both the app and its OpenAPI document are made."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from attrs import asdict, field, frozen

from ..adapters.conversion import map_text, unstructure
from ..adapters.sandbox.variables import toolchain_variables
from ..adapters.store.reader import RULES, Json
from ..adapters.task_diff import task_diff
from ..domain import messages
from ..domain.events import Event, UserAnswered, UserSteered
from ..domain.statuses import Status
from ..domain.tickets import Priority, Ticket
from ..domain.views import TaskView
from . import schemas
from .backend import Backend, HttpError

_LARGEST_SQL_INTEGER = 2**63 - 1


@frozen
class Call:
    backend: Backend
    id: str
    """The `{id}` of the path, as it was given."""
    query: Mapping[str, Any]
    body: Any

    @property
    def task(self) -> Json:
        return self.backend.store.task(self.id)


@frozen
class Parameter:
    """A whole number in the query string."""

    default: int
    least: int = 0
    most: int = _LARGEST_SQL_INTEGER


@frozen
class Route:
    method: str
    path: str
    summary: str
    handle: Callable[[Call], Awaitable[Any]]
    response: Any
    request: type[object] | None = None
    query: Mapping[str, Parameter | type[Status]] = field(factory=dict[str, Parameter | type[Status]])
    status: int = 200


async def _health(_: Call) -> Json:
    return {"ok": True}


async def _create(call: Call) -> Json:
    new: schemas.NewTask = call.body
    if any("\0" in text for text in (new.base_branch or "", *new.toolchain.values())):
        raise HttpError(422, "base_branch and toolchain cannot hold a NUL")
    ticket = Ticket(
        title=new.title,
        repo_path=new.repo_path,
        linked_repos=new.linked_repos or (),
        description=new.description or "",
        criteria=new.acceptance_criteria or (),
        kind=new.kind,
        priority=new.priority or Priority.MEDIUM,
        external_id=(new.external_id or "").strip() or None,
        base_branch=new.base_branch or None,
        backend=new.backend,
        max_usd=new.max_usd,
        plan_approval=new.plan_approval,
        toolchain=toolchain_variables(new.toolchain),
    )
    return call.backend.store.task(await call.backend.tasks.create(ticket, staged=new.staged))


async def _list(call: Call) -> list[Json]:
    statuses = [*filter(None, [call.query["status"]])]
    return call.backend.store.tasks(statuses=statuses, limit=call.query["limit"], offset=call.query["offset"])


async def _show(call: Call) -> Json:
    return call.task


async def _diff(call: Call) -> str:
    services = call.backend.services
    return (await task_diff(services.home, call.task, services.credentials.redactor())).decode(errors="replace")


async def _events(call: Call) -> list[Json]:
    store = call.backend.store
    return store.events(task_id=store.resolve(call.id), after=call.query["after"])


async def _actors(call: Call) -> Json:
    backend = call.backend
    tree = {**asdict(backend.root.statistics()), "recent_crashes": unstructure(backend.journal.recent_crashes())}
    # A crash's message can hold anything.
    return map_text(tree, backend.services.credentials.redactor())


async def _rules(call: Call) -> list[Json]:
    return call.backend.store.rules()


async def _forget(call: Call) -> Json:
    for rule in call.backend.store.rules():
        if str(rule["id"]) == call.id:
            await call.backend.services.log.note(RULES, "rule_removed", {"rule": rule["id"], "text": rule["text"]})
            return rule
    raise HttpError(404, f"there is no rule {call.id[:64]!r}; `nh rules` lists them")


def _command(
    action: str, summary: str, build: Callable[[Any], messages.Command], request: type[object] | None = None
) -> Route:
    async def handle(call: Call) -> Json:
        task_id = call.backend.store.resolve(call.id)
        outcome = await call.backend.tasks.command(task_id, build(call.body))
        if isinstance(outcome, messages.Refused):
            raise HttpError(422 if outcome.malformed else 409, outcome.reason)
        if isinstance(call.body, schemas.Answer | schemas.Rejection) and call.body.remember:
            await _remember(call, outcome)
        return call.task

    return Route("POST", f"/api/tasks/{{id}}/{action}", summary, handle, TaskView, request)


async def _remember(call: Call, events: tuple[Event, ...]) -> None:
    for event in events:
        if isinstance(event, UserAnswered | UserSteered):
            asked = event.guidance.question.partition("\n")[0]
            text = f'{event.guidance.said} (in answer to "{asked}")' if asked else event.guidance.said
            await call.backend.services.log.note(
                RULES, "rule_added", {"repo_path": call.task["repo_path"], "text": text}
            )


_PAGE = {"limit": Parameter(100, 1, 1_000), "offset": Parameter(0), "status": Status}

ROUTES = (
    Route("GET", "/healthz", "Whether the daemon is up", _health, schemas.Health),
    Route("POST", "/api/tasks", "Add a task", _create, TaskView, schemas.NewTask, status=201),
    Route("GET", "/api/tasks", "List tasks, newest first", _list, list[TaskView], query=_PAGE),
    Route("GET", "/api/tasks/{id}", "One task", _show, TaskView),
    Route("GET", "/api/tasks/{id}/diff", "The task's change so far", _diff, str),
    Route(
        "GET",
        "/api/tasks/{id}/events",
        "The task's events",
        _events,
        list[schemas.EventView],
        query={"after": Parameter(0)},
    ),
    _command("approve", "Approve a plan or the finished work. Nothing is merged", lambda _: messages.Approve()),
    _command("send-back", "Send the work back", lambda body: messages.SendBack(body.message), schemas.Rejection),
    _command("reply", "Answer its question", lambda body: messages.Reply(body.answer, body.choose), schemas.Answer),
    _command("steer", "Tell the coder something", lambda body: messages.Steer(body.message), schemas.Note),
    _command("unblock", "Resume it unanswered, or fail it", lambda body: messages.Unblock(body.fail), schemas.Unblock),
    _command("pause", "Stop its work, and keep it", lambda _: messages.Pause()),
    _command("resume", "Resume a paused task, or start a staged one", lambda _: messages.Resume()),
    _command("cancel", "End it", lambda _: messages.Cancel()),
    _command("retry", "Run a stopped task again", lambda _: messages.Retry()),
    Route("GET", "/api/actors", "The supervision tree", _actors, schemas.ActorTree),
    Route("GET", "/api/rules", "What the user has taught", _rules, list[schemas.Rule]),
    Route("DELETE", "/api/rules/{id}", "Forget a rule", _forget, schemas.Rule),
)
