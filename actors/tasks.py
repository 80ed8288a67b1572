"""The way to reach any task. One that has nothing running has no actor, and is loaded when it is next addressed."""

import contextlib
import uuid
from collections.abc import Sequence

import trio
from attrs import asdict, evolve

from ..adapters.config.loading import policy_of
from ..adapters.files import remove_tree
from ..adapters.forges.pulls import locate_pull
from ..adapters.git.source import repository_root
from ..domain.effects import Wake, wanted
from ..domain.events import Event
from ..domain.failures import Trouble
from ..domain.linked import repo_name
from ..domain.messages import Command, Configure, Create, Refused, Retry
from ..domain.statuses import OPEN, Status
from ..domain.tickets import Kind, Ticket, check_ticket
from ..supervisors.restarts import Restart
from ..supervisors.supervisor import Supervisor
from ..supervisors.tree import Child, Node
from .line import TaskMailbox
from .scheduler import Poke, SchedulerMailbox
from .services import ASK_S, Services
from .task import TaskActor


class Duplicate(Trouble):
    pass


class Tasks:
    def __init__(self, services: Services, scheduler: SchedulerMailbox, *, run_all: bool) -> None:
        """Without `run_all`, any task takes commands but only an adopted one works."""
        self._services = services
        self._scheduler = scheduler
        self._adopted: set[str] | None = None if run_all else set()
        self._supervisor = Supervisor()
        self._mailboxes: dict[str, TaskMailbox] = {}
        self._creating = trio.Lock()

    async def run(self, node: Node) -> None:
        async with self._supervisor.open(node):
            for task_id in filter(self.may_run, self._services.log.read.busy()):
                self._mailbox(task_id)
            await self._sweep()
            await trio.sleep_forever()

    def may_run(self, task_id: str) -> bool:
        return self._adopted is None or task_id in self._adopted

    def adopt(self, task_id: str) -> None:
        if self._adopted is not None:
            self._adopted.add(task_id)
        # Any message makes the actor look again at what should be running.
        self._mailbox(task_id).tell(Configure(policy_of(self._services.settings)))
        self._scheduler.tell(Poke())

    def tell(self, task_id: str, command: Command) -> None:
        self._mailbox(task_id).tell(command)

    async def command(self, task_id: str, command: Command) -> tuple[Event, ...] | Refused:
        """Returns once the outcome is on disk."""
        if isinstance(command, Retry):
            self._refuse_duplicate(self._services.log.read.task(task_id)["external_id"], OPEN, of=task_id)
        redact = self._services.credentials.redactor()
        typed = {name: redact(text) for name, text in asdict(command, recurse=False).items() if isinstance(text, str)}
        return await self._mailbox(task_id).ask(evolve(command, **typed), within_s=ASK_S)

    async def create(self, ticket: Ticket, *, staged: bool) -> str:
        check_ticket(ticket)
        settings, redact = self._services.settings, self._services.credentials.redactor()
        ticket = evolve(
            ticket,
            title=redact(" ".join(ticket.title.split())),
            description=redact(ticket.description),
            criteria=tuple(redact(criterion.strip()) for criterion in ticket.criteria if criterion.strip()),
            repo_path=str(await repository_root(ticket.repo_path)),
            linked_repos=tuple([str(await repository_root(path)) for path in ticket.linked_repos]),
        )
        names = [repo_name(path) for path in (ticket.repo_path, *ticket.linked_repos)]
        if len(set(names)) < len(names) or (ticket.linked_repos and ticket.kind is Kind.CODE_REVIEW):
            raise Trouble("linked checkouts need folder names that differ, and a review takes none")
        same_ticket = (*OPEN, Status.DONE)
        if ticket.kind is Kind.CODE_REVIEW:
            project, number = locate_pull(ticket.external_id or "", settings.git)
            # A pull request moves on, so it may be reviewed again.
            ticket, same_ticket = evolve(ticket, external_id=f"{project.url}/pull/{number}"), OPEN
        task_id = uuid.uuid4().hex
        branch = settings.git.branch_prefix + task_id[:8]
        create = Create(id=task_id, ticket=ticket, branch=branch, policy=policy_of(settings), staged=staged)
        async with self._creating if ticket.external_id else contextlib.nullcontext():
            self._refuse_duplicate(ticket.external_id, same_ticket, of=task_id)
            # A caller that hangs up must not free the lock before its task is on disk.
            with trio.move_on_after(ASK_S, shield=True):
                await self._mailbox(task_id).ask(create, within_s=ASK_S)
        return task_id

    async def wait_until_idle(self, task_id: str) -> None:
        """Until no worker of the task's is left, such as the one that removes its working folder."""
        while True:
            grown, task = self._services.log.grown, self._services.log.load(task_id)
            if task is None or all(isinstance(effect, Wake) for effect in wanted(task)):
                return
            await grown.wait()

    def _refuse_duplicate(self, external_id: str | None, statuses: Sequence[Status], *, of: str) -> None:
        for twin in self._services.log.read.with_external_id(external_id, statuses) if external_id else ():
            if twin != of:
                raise Duplicate(f"{external_id} is already task {twin[:8]}; see `nh task show {twin[:8]}`")

    def _mailbox(self, task_id: str) -> TaskMailbox:
        self._mailboxes = {known: mailbox for known, mailbox in self._mailboxes.items() if not mailbox.closed}
        if task_id not in self._mailboxes:
            actor = TaskActor(id=task_id, services=self._services, scheduler=self._scheduler, may_run=self.may_run)
            name = f"task:{task_id[:8]}"

            async def give_up(crash: str) -> None:
                # A child of its own, so that if even this crashes, the other tasks never notice.
                last_word = Child(name, lambda _: actor.set_aside(crash), restart=Restart.TEMPORARY, subject=task_id)
                self._supervisor.add(last_word)

            self._mailboxes[task_id] = actor.mailbox
            self._supervisor.add(
                Child(
                    name, actor.run, restart=Restart.TRANSIENT, mailbox=actor.mailbox, give_up=give_up, subject=task_id
                )
            )
        return self._mailboxes[task_id]

    async def _sweep(self) -> None:
        """Remove the working folders that no task names, as after a database was moved aside."""
        workspaces, store = self._services.home.workspaces, self._services.log.read
        folders = [*workspaces.iterdir()] if workspaces.is_dir() else []
        for folder in folders:
            if not store.has_task(folder.name):
                with contextlib.suppress(OSError):
                    await remove_tree(folder)
