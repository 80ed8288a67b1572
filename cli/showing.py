"""How tasks, blockers, verdicts and events read in a terminal."""

import time
from collections.abc import Sequence
from textwrap import indent

from ..adapters.store.reader import Json
from .terminal import one_line, say, say_table, usd

_BOOKKEEPING = {
    *("policy_set", "baseline_taken", "workspace_removed", "conversation_opened", "call_reserved", "sending_began"),
    *("retry_began", "work_saved", "user_stepped_in", "actor_started"),
}
_COLOURS = {
    **dict.fromkeys(("attempt_failed", "blocker_raised", "retry_scheduled", "actor_crashed", "plan_failed"), "yellow"),
    **dict.fromkeys(("change_proposed", "report_written"), "green"),
}


def show_event(event: Json, *, err: bool = False, with_calls: bool = False) -> None:
    kind = event["kind"]
    if kind in _BOOKKEEPING or (kind == "call_settled" and not with_calls):
        return
    is_heading = kind == "status_changed"
    line = f"{time.strftime('%H:%M:%S', time.localtime(event['ts']))}  {'' if is_heading else '  '}"
    say(line + one_line(event["text"], 400), err=err, bold=is_heading, colour=_COLOURS.get(kind))


def show_tasks(tasks: Sequence[Json]) -> None:
    rows = [(task["id"][:8], task["status"], task["attempts"], usd(task["cost_usd"]), task["title"]) for task in tasks]
    say_table(("ID", "STATUS", "TRIES", "COST", "TITLE"), rows)


def show_task(task: Json) -> None:
    say(f"{task['id'][:8]}  {task['title']}", bold=True)
    base = task["base_commit"] and f"{task['base_branch']} at {task['base_commit'][:8]}"
    facts = {
        "status": f"{task['status']} ({task['lane']})",
        "kind": task["kind"],
        "repo": task["repo_path"],
        "linked": ", ".join(repo["repo_path"] for repo in task["linked_repos"]),
        "base": base,
        "branch": task["branch"],
        "attempts": task["attempts"],
        "cost": f"{usd(task['cost_usd'])} of {usd(task['cap_usd'])}",
        "billed to": ", ".join(dict.fromkeys(row["billing"] for row in task["spend"])),
        "doing": task["activity"] if task["lane"] == "working" else None,
    }
    say("\n".join(f"{name:9} {value}" for name, value in facts.items() if value))
    _part("Description", task["description"])
    if not task["pr_body"]:
        _part("Criteria", "\n".join(f"{n}. {text}" for n, text in enumerate(task["acceptance_criteria"], 1)))
        _part("Notes", "\n".join(task["notes"]))
    _part("You said", "\n".join(task["guidance"]))
    show_outcome(task)


def show_outcome(task: Json) -> None:
    if task["blocker"]:
        say()
        show_blocker(task, full=True)
    elif text := task["report"] or task["pr_body"]:
        say(f"\n{text.rstrip()}")
    if urls := [repo["pr_url"] for repo in (task, *task["linked_repos"]) if repo["pr_url"]]:
        say("\n".join(("", *urls)), bold=True)


def show_blocker(task: Json, *, full: bool) -> None:
    blocker = task["blocker"]
    report = blocker["report"]
    options = "".join(f"\n{number}. {label}" for number, label in enumerate(blocker["options"], 1))
    say(f"{task['id'][:8]}  {task['status']}  {blocker['category']}  {one_line(task['title'], 100)}", bold=True)
    if not full:
        say(indent(f"{one_line(report['why'], 400)}\n{blocker['question']}{options}", "  "))
        return
    _part("Goal", report["goal"])
    _part("What happened", report["happened"])
    _part("Why it is blocked", report["why"])
    _part("What was tried", "\n".join(report["tried"]) or "Nothing else.")
    _part("What is needed", report["needed"] + options)
    _part("State, and how to resume", report["state"])


def show_verdicts(verdicts: Sequence[Json]) -> None:
    for verdict in verdicts:
        outcome = verdict["outcome"].replace("_", " ").upper()
        colour = {"PASSED": "green", "FAILED": "red"}.get(outcome, "yellow")
        say(f"{verdict['gate']:7} {outcome}: {verdict['summary']}", colour=colour)
        lines = [
            f"[{'met' if judged['met'] else 'NOT MET'}] {judged['criterion']}\n  {judged['place']} {judged['evidence']}"
            for judged in verdict["judgements"]
        ]
        for finding in verdict["findings"]:
            place = ":".join(str(part) for part in (finding["file"], finding["line"]) if part)
            lines.append(f"[{finding['weight']}] {place} {finding['text']}\n{indent(finding['detail'], '  ')}".rstrip())
        for line in (*lines, *(f"[not verified] {text}" for text in verdict["unverified"])):
            say(indent(line, "  "))


def show_spend(task: Json) -> None:
    rows: list[Sequence[object]] = []
    for row in task["spend"]:
        tokens = row["tokens"]
        read = tokens["input"] + tokens["cache_read"] + tokens["cache_write"]
        cached = f"{tokens['cache_read'] / max(read, 1):.0%}"
        rows.append(
            (
                row["role"],
                row["attempt"] or "-",
                row["turns"],
                f"{read:,}",
                cached,
                f"{tokens['output']:,}",
                usd(row["cost_usd"]),
                row["model"],
                row["billing"],
            )
        )
    if rows:
        say()
        say_table(("ROLE", "ATTEMPT", "TURNS", "TOKENS IN", "CACHED", "TOKENS OUT", "COST", "MODEL", "BILLED TO"), rows)
    say(f"spent {usd(task['cost_usd'])} of the {usd(task['cap_usd'])} cap")


def _part(title: str, text: str) -> None:
    if text.strip():
        say(f"\n{title}", bold=True)
        say(indent(text.strip(), "  "))
