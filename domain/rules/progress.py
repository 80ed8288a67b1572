"""Moves a task along its pipeline as each step reports."""

from ..blockers import ABANDON, TRY_AGAIN, Action, Blocker, Category, Option
from ..effects import Save, Tidy, wanted
from ..events import (
    AttemptFailed,
    AttemptStarted,
    BaselineTaken,
    BranchPushed,
    ChangeProposed,
    ConversationOpened,
    GateJudged,
    PlanFailed,
    PlanMade,
    PullFetched,
    ReportWritten,
    RetryBegan,
    SendingBegan,
    SendingFailed,
    WorkCommitted,
    WorkReopened,
    WorkSaved,
    WorkspaceKept,
    WorkspaceReady,
    WorkspaceRemoved,
)
from ..failures import Cause
from ..messages import (
    BaselineDone,
    Coded,
    Investigated,
    Judged,
    Planned,
    Prepared,
    Proposed,
    Pushed,
    Rang,
    Saved,
    SetAside,
    Start,
    Tidied,
    Troubled,
)
from ..pipeline import changes_nothing, has_cleared, next_status
from ..reports import already_satisfied, show_findings, show_plan
from ..spend import Role
from ..statuses import WORKING, Status
from ..task import Setback, Task
from ..tickets import Kind
from ..verdicts import Outcome, Verdict, Weight
from .draft import Draft
from .stops import park_for_quota, retry, sentence, stop

STUCK = "stuck"


def advance(draft: Draft, _: Start | None = None) -> None:
    """Go to whatever step the facts call for, or stop if that needs the user."""
    status = next_status(draft.task)
    # A commit that may already be out is delivered first, or the next would not follow from it.
    half_sent = status is Status.DELIVERING and draft.task.candidate and draft.task.sent == draft.task.candidate.commit
    if draft.task.steer_unheard and draft.task.may_reopen and not half_sent:
        draft.add(WorkReopened(new_attempt=False))
        status = next_status(draft.task)
    if status is Status.DELIVERING and draft.task.may_reopen and changes_nothing(draft.task):
        draft.add(ReportWritten(already_satisfied(draft.task)))
        status = Status.DONE
    task = draft.task
    if blocker := _checkpoint_for_user(task, status):
        return stop(draft, blocker)
    draft.move_to(status)
    if status is Status.IMPLEMENTING and not task.attempt_open:
        draft.add(AttemptStarted(task.attempts + 1))
    role = _role(task, status)
    if role and (task.conversation is None or task.conversation.role is not role):
        draft.add(ConversationOpened(role))
    if status is Status.DELIVERING and not task.sending:
        draft.add(SendingBegan())
    return None


def _role(task: Task, status: Status) -> Role | None:
    doer = Role.INVESTIGATOR if task.kind is Kind.INVESTIGATION else Role.CODER
    return {Status.PLANNING: Role.PLANNER, Status.IMPLEMENTING: doer, Status.REVIEWING: Role.REVIEWER}.get(status)


def _checkpoint_for_user(task: Task, status: Status) -> Blocker | None:
    """What the user must decide before the task may enter `status`."""
    unapproved = task.ticket.plan_approval and not task.plan_approved and task.kind is not Kind.INVESTIGATION
    if status is Status.IMPLEMENTING and unapproved and not task.attempts:
        return Blocker(
            category=Category.PLAN_APPROVAL,
            why="You asked to approve the plan before any code is written.",
            question="Go ahead with this plan? To change it, reply with a note.",
            options=(Option("Approve", Action.APPROVE_PLAN), ABANDON),
            evidence="\n".join((show_plan(task), "Criteria:", *(f"- {criterion}" for criterion in task.criteria))),
        )
    if status is Status.IMPLEMENTING and not task.attempt_open:
        return _out_of_attempts(task)
    candidate = task.candidate
    if status is Status.DELIVERING and candidate and candidate.ci_files and task.ci_allowed != candidate.commit:
        return Blocker(
            category=Category.CI_APPROVAL,
            why="The change edits CI definitions, which CI would run with the repository's secrets.",
            question="May it be pushed? To have it changed, reply with a note.",
            options=(Option("Approve", Action.ALLOW_CI_CHANGE), ABANDON),
            evidence="\n".join(candidate.ci_files),
        )
    return None


def _out_of_attempts(task: Task) -> Blocker | None:
    counted = task.setbacks[task.forgiven :]
    options = (TRY_AGAIN, ABANDON)
    if task.attempts >= task.policy.lifetime_attempts + task.extra_attempts:
        category, why = (
            Category.BUDGET_EXHAUSTED,
            f"It has used all {task.attempts} attempts (bounds.lifetime_attempts).",
        )
        question, options = "Allow it more?", (Option("Allow more attempts", Action.MORE_ATTEMPTS), ABANDON)
    elif len(counted) >= task.policy.max_attempts:
        category, why = Category.STAGNATION, f"{len(counted)} attempts in a row were sent back (bounds.max_attempts)."
        question = "What should the coder do differently?"
    elif [setback.source for setback in counted[-2:]] == [STUCK, STUCK]:
        category, why = Category.STAGNATION, "The coder got stuck again after a fresh start."
        question = "What should the coder do differently?"
    else:
        return None
    evidence = "\n".join(f"{last.summary}\n{show_findings(last.findings)}".strip() for last in task.setbacks[-1:])
    return Blocker(category=category, why=why, question=question, options=options, evidence=evidence)


def end_run(draft: Draft, source: str, reason: str) -> None:
    """An agent's run ends without its closing tool. What that costs depends on the role."""
    task = draft.task
    if task.status is Status.PLANNING:
        draft.add(PlanFailed(reason))
        advance(draft)
    elif task.status is Status.IMPLEMENTING:
        draft.add(AttemptFailed(Setback(attempt=task.attempts, source=source, summary=reason)))
        advance(draft)
    elif task.base and task.candidate:
        base, head = task.base.commit, task.candidate.commit
        judged(draft, Judged(Verdict(gate="review", base=base, head=head, outcome=Outcome.ERRORED, summary=reason)))


def prepared(draft: Draft, news: Prepared) -> None:
    draft.add(WorkspaceReady(news.base), *([PullFetched(news.pull)] if news.pull else []))
    advance(draft)


def baseline_done(draft: Draft, news: BaselineDone) -> None:
    draft.add(BaselineTaken())
    if news.fault and draft.task.kind is not Kind.CI_FIX:
        question = "Should it go on from this base all the same? To start from a repaired one, add the task again."
        stop(draft, Blocker(category=Category.MISSING_ACCESS, why=sentence(news.fault), question=question))


def planned(draft: Draft, news: Planned) -> None:
    draft.add(PlanMade(news.plan))
    advance(draft)


def coded(draft: Draft, news: Coded) -> None:
    draft.add(WorkCommitted(news.candidate))
    advance(draft)


def investigated(draft: Draft, news: Investigated) -> None:
    draft.add(WorkReopened(new_attempt=False) if draft.task.steer_unheard else ReportWritten(news.report))
    advance(draft)


def judged(draft: Draft, news: Judged) -> None:
    verdict = news.verdict
    earlier = draft.task.verdict(verdict.gate)
    draft.add(GateJudged(verdict))
    if has_cleared(draft.task, verdict.gate):
        advance(draft)
    elif verdict.outcome is Outcome.FAILED:
        findings = verdict.weighing(Weight.BLOCKING)
        setback = Setback(attempt=draft.task.attempts, source=verdict.gate, summary=verdict.summary, findings=findings)
        draft.add(AttemptFailed(setback))
        advance(draft)
    elif verdict.outcome is Outcome.ERRORED and earlier is None:
        retry(draft, f"the {verdict.gate} gate could not finish: {verdict.summary}")
    else:
        errored = verdict.outcome is Outcome.ERRORED
        ending = "could not finish, twice" if errored else "did not run"
        # A review does not run only when the change is too large for one.
        not_run = Category.SCOPE_EXPLOSION if verdict.gate == "review" else Category.MISSING_ACCESS
        blocker = Blocker(
            category=Category.TRANSIENT_INFRA if errored else not_run,
            why=f"The {verdict.gate} gate {ending}: {sentence(verdict.summary)}",
            question="Nothing is delivered without its verdict. Try again, or reply with a note for the coder?",
            evidence=show_findings(verdict.findings),
        )
        stop(draft, blocker)


def pushed(draft: Draft, news: Pushed) -> None:
    draft.add(BranchPushed(news.commit))
    if draft.task.status in WORKING:
        advance(draft)


def proposed(draft: Draft, news: Proposed) -> None:
    draft.add(ChangeProposed(news.proposal))
    if draft.task.status in WORKING:
        advance(draft)


def saved(draft: Draft, news: Saved) -> None:
    draft.add(WorkSaved(news.checkpoint))


def tidied(draft: Draft, news: Tidied) -> None:
    draft.add(WorkspaceRemoved(news.checkpoint))


def retry_due(draft: Draft, _: Rang) -> None:
    draft.add(RetryBegan())
    advance(draft)


def troubled(draft: Draft, news: Troubled) -> None:
    _drop_failed_step(draft, news.reason)
    if draft.task.status not in WORKING:
        return
    if news.cause is Cause.OUTAGE:
        retry(draft, news.reason, news.wait_s)
    elif news.cause is Cause.QUOTA:
        park_for_quota(draft, news.reason, news.wait_s)
    elif news.cause is Cause.ACCESS:
        why, question = sentence(news.reason), "Once that is put right, should it try again?"
        stop(draft, Blocker(category=Category.MISSING_ACCESS, why=why, question=question, for_coder=False))
    elif draft.task.status is Status.PLANNING:
        end_run(draft, "error", news.reason)
    else:
        question = "Try again, or reply with a note for the coder?"
        for_coder = draft.task.status is not Status.DELIVERING
        why = sentence(news.reason)
        stop(draft, Blocker(category=Category.NOVEL_UNKNOWN, why=why, question=question, for_coder=for_coder))


def set_aside(draft: Draft, message: SetAside) -> None:
    _drop_failed_step(draft, message.crash)
    if draft.task.status in (*WORKING, Status.PENDING):
        blocker = Blocker(
            category=Category.NOVEL_UNKNOWN,
            why="One of its actors kept crashing, which is a fault in nh. The task is set aside with its work saved.",
            question="Should it try again? daemon.log in the nh home folder has the traceback.",
            options=(TRY_AGAIN, ABANDON),
            evidence=message.crash,
        )
        stop(draft, blocker)


def _drop_failed_step(draft: Draft, reason: str) -> None:
    """Some steps are wanted whatever the status, until their result is logged."""
    effects = wanted(draft.task)
    if draft.task.sending:
        draft.add(SendingFailed(reason))
    elif Tidy() in effects or Save() in effects:
        draft.add(WorkspaceKept(reason))
