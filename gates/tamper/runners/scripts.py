"""The test runs of CI pipelines, and of the named scripts that people and pipelines call."""

import json
import re
from collections.abc import Iterator
from typing import Any, cast

from ...syntax.terms import word_set
from .commands import runs_in
from .formats import entries, items, read_ini, read_yaml, texts
from .runs import Run

_COMMAND_KEYS = word_set("run script command commands cmd cmds bash test_script test_cmd")
_ALWAYS = re.compile(r"(true|always\(\)|success\(\)|!\s*cancelled\(\)|success\(\) \|\| failure\(\))")
_PROSE = re.compile(r"\.(md|rst|txt|adoc|png|svg)$|docs?\b|LICENSE|README|CHANGE|\.git|examples?\b", re.IGNORECASE)
_JENKINS_STEP = re.compile(r"""(?ms)^[^/\n]*\b(?:sh|bat)\b[^'"\n]*('''|\"\"\"|'|")(.*?)\1(.*?)$""")
_SCRIPT_CALL = re.compile(r"\b(?:npm|yarn|pnpm|bun)(?: run)?(?: -s| --silent)? ([\w:.-]+)(?: --(?= ))?")
_MAX_VISITS = 50_000


def pipeline_runs(path: str, text: str) -> list[Run]:
    if path.endswith("Jenkinsfile"):
        return _jenkins_runs(text)
    document = read_yaml(text)
    runs: list[Run] = []
    # A work list with a bound, as aliases let a small YAML file describe a huge or endless tree.
    waiting: list[tuple[Any, tuple[dict[str, Any], ...]]] = [(document, ())]
    for _ in range(_MAX_VISITS):
        if not waiting:
            break
        node, around = waiting.pop()
        if isinstance(node, list):
            waiting += [(each, around) for each in cast(list[Any], node)]
        own = entries(node)
        for key, value in own.items():
            if key in _COMMAND_KEYS and (script := "\n".join(texts(value))):
                runs += _step_runs(script, (*around, own))
            if not key.startswith(".") or f"extends: {key}" in text:
                waiting.append((value, (*around, own)))
    for run in runs if ".github/workflows" in path else ():
        _apply_triggers(run, entries(document))
    return runs


def _step_runs(script: str, levels: tuple[dict[str, Any], ...]) -> list[Run]:
    """`levels` are the mappings around a command: the whole pipeline first, and its own step last."""
    blocks = (entries(level.get(key)) for level in levels for key in ("env", "variables", "environment"))
    env = {key: value for block in blocks for key, value in block.items() if isinstance(value, str)}
    shells = [level.get("shell") or entries(entries(level.get("defaults")).get("run")).get("shell") for level in levels]
    runs = runs_in(script, pipefail="bash" in shells or not any("runs-on" in level for level in levels), env=env)
    for run in runs:
        for level in levels:
            _apply_level(run, level)
    return runs


def _apply_level(run: Run, level: dict[str, Any]) -> None:
    for key in ("continue-on-error", "allow_failure", "continueOnError", "ignore_error"):
        if _expression(level.get(key)) == "true":
            run.excuse = f"`{key}` lets it fail"
    plain_rules = [rule for rule in map(entries, items(level.get("rules"))[:1]) if len(rule) == 1]
    if any(each.get("when") in ("manual", "never") for each in (level, *plain_rules)):
        run.excuse = "it no longer starts by itself"
    condition = _expression(level.get("if", level.get("condition", True)))
    if re.search(r"^(false|0)( &&|$)|&& false$", condition):
        run.excuse = "its condition is never true"
    elif not _ALWAYS.fullmatch(condition):
        run.conditions.add(condition)


def _expression(value: object) -> str:
    if isinstance(value, int):
        return "true" if value else "false"
    return value.removeprefix("${{").removesuffix("}}").strip() if isinstance(value, str) else "a condition holds"


def _apply_triggers(run: Run, workflow: dict[str, Any]) -> None:
    triggers = workflow.get("on", workflow.get("True"))  # YAML reads a bare `on` as true.
    events = entries(triggers) or dict.fromkeys(texts(triggers))
    if not {"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"} & events.keys():
        run.excuse = "no push or pull request starts it"
    elif not {"pull_request", "pull_request_target", "workflow_call"} & events.keys() and entries(events.get("push")):
        run.conditions.add("the push is to certain branches")
    ignored = [path for event in events.values() for path in texts(entries(event).get("paths-ignore"))]
    if code := next((path for path in ignored if not _PROSE.search(path)), None):
        run.conditions.add(f"the change is outside {code}")


def _jenkins_runs(text: str) -> list[Run]:
    runs: list[Run] = []
    for step in _JENKINS_STEP.finditer(text):
        is_caught = re.search(r"catchError[^}]*$", text[max(step.start() - 200, 0) : step.start(2)])
        for run in runs_in(step[2]):
            run.excuse = "its failure is caught" if is_caught or "returnStatus" in step[0] else run.excuse
            runs.append(run)
    return runs


def named_runs(path: str, text: str) -> dict[str, list[Run]]:
    """The runs of each script, target or environment in a file, with those of the others that it calls."""
    title = path.rpartition("/")[2]
    if title == "package.json":
        scripts = {key: str(value) for key, value in entries(entries(json.loads(text)).get("scripts")).items()}
        return {key: runs_in(_expanded(key, scripts), stops_at_failure=False) for key in scripts}
    if title.lower() in ("makefile", "justfile"):
        return _make_runs(text)
    if title == "tox.ini":
        return dict(_tox_runs(read_ini(text)))
    if title == "noxfile.py":
        calls = re.findall(r"session\.run\((.*?)\)", text, re.DOTALL)
        return {"": runs_in("\n".join(" ".join(re.findall(r"""["'][^"'\n]*["']""", each)) for each in calls))}
    if title.endswith(".sh"):
        return {"": runs_in(text, stops_at_failure=bool(re.match(r"#!.* -\w*e", text)))}
    return {}


def _expanded(key: str, scripts: dict[str, str], depth: int = 0) -> str:
    def called(match: re.Match[str]) -> str:
        return _expanded(match[1], scripts, depth + 1) if match[1] in scripts and depth < 3 else match[0]

    return _SCRIPT_CALL.sub(called, scripts[key][:2000], count=8)


def _make_runs(text: str) -> dict[str, list[Run]]:
    text = text.replace("\r", "").replace("\\\n", " ")
    variables = dict(re.findall(r"^(\w+) *[:?]?= *(.*)", text, re.MULTILINE))
    rules = re.findall(r"^([\w./-]+) *:(?!=)(.*)\n((?:[ \t].*\n?|#.*\n|\n)*)", text, re.MULTILINE)
    own: dict[str, list[Run]] = {}
    for target, _, recipe in rules:
        for line in recipe.splitlines():
            command = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], "$VALUE"), line.strip().lstrip("@+"))
            for run in runs_in(command.lstrip("-@"), stops_at_failure=False):
                run.excuse = "a leading `-` hides its failure" if command.startswith("-") else run.excuse
                own.setdefault(target, []).append(run)
    return {
        target: [run for each in (target, *needs.split()) for run in own.get(each, ())] for target, needs, _ in rules
    }


def _tox_runs(sections: dict[str, dict[str, str]]) -> Iterator[tuple[str, list[Run]]]:
    for title, section in sections.items():
        runs: list[Run] = []
        for line in re.sub(r"\{posargs:?(.*?)\}", r"\1", section.get("commands", "").replace("\\\n", " ")).splitlines():
            for run in runs_in(line.lstrip("- ")):
                if line.startswith("-") or section.get("ignore_outcome", "").lower() == "true":
                    run.excuse = "tox is told to ignore its failure"
                runs.append(run)
        yield title, runs
