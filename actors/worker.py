"""Does one piece of a task's work and reports how it went. Expected failures are news; only a bug crashes it."""

from ..domain.effects import Prepare, Propose, Push, RunAgent, RunGate, Save, TakeBaseline, Tidy, Work
from ..domain.failures import Trouble
from ..domain.messages import News, Troubled
from ..domain.tickets import Kind
from .line import Dismissed, Line
from .services import Services
from .steps import agents, checks, delivery, reviews, workspaces
from .steps.job import Job


async def work(effect: Work, line: Line, services: Services) -> None:
    news: News | None = None
    job = Job(services=services, task=line.current(), line=line)
    try:
        news = await _perform(effect, job)
    except* Trouble as troubles:
        trouble = Trouble.first_in(troubles)
        news = Troubled(trouble.cause, job.safe_to_show(str(trouble)), trouble.wait_s)
    except* Dismissed:
        pass
    if news:
        await line.report(news)


async def _perform(effect: Work, job: Job) -> News:
    match effect:
        case Prepare() if job.task.kind is Kind.CODE_REVIEW:
            return await reviews.fetch(job)
        case Propose(commit) if job.task.kind is Kind.CODE_REVIEW:
            return await reviews.post(job, commit)
        case Prepare():
            return await workspaces.prepare(job)
        case TakeBaseline():
            return await checks.take_baseline(job)
        case RunAgent(role):
            return await agents.run_agent(job, role)
        case RunGate(gate, head):
            return await checks.run_gate(job, gate, head)
        case Push(commit):
            return await delivery.push(job, commit)
        case Propose(commit):
            return await delivery.propose(job, commit)
        case Save():
            return await workspaces.save(job)
        case Tidy():
            return await workspaces.tidy(job)


def name_of(effect: Work) -> str:
    match effect:
        case RunAgent(role):
            return f"worker:{role}"
        case RunGate(gate):
            return f"worker:{gate}"
        case TakeBaseline():
            return "worker:baseline"
        case _:
            return f"worker:{type(effect).__name__.lower()}"
