"""Code that runs around every test, and can drop tests or rewrite their results without touching one."""

import re
from collections.abc import Iterator

from attrs import frozen

from ..syntax.languages import Language
from ..syntax.terms import NOTHING, TRUE, Form, Term, arguments_of, entry, last_word, number, words_of
from .sources import Report, Sources
from .suites.model import statements_of
from .suites.reading import SuiteFile
from .tracing.evasions import skip_condition, swallows

_RESULTS = frozenset({"outcome", "exitstatus", "testsfailed", "wasxfail", "excinfo", "_excinfo", "obj", "runtest"})
_TAKING_OVER = frozenset({"pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop", "pytest_cmdline_main"})
_MATCHERS = re.compile(r"to(Be|Equal|StrictEqual|Throw|Contain|Match|BeCloseTo|HaveLength|MatchObject|BeTruthy)")
_GLOBALS = frozenset({"global", "globalThis", "window"})


@frozen
class _Interference:
    what: str
    targets: frozenset[str] = frozenset()
    """The names, paths and marks that it goes by."""
    marks: frozenset[str] = frozenset()


def hook_reports(base: list[SuiteFile], head: list[SuiteFile], sources: Sources) -> Iterator[Report]:
    known: dict[str, set[str]] = {}
    for each in (found for file in base for found, _ in _interferences(file)):
        known.setdefault(each.what, set()).update(each.targets)
    for file in head:
        for found, line in dict(_interferences(file)).items():
            is_new = found.what not in known or found.targets > known[found.what]
            if is_new and (not found.marks or _marks_old_tests(found.marks, sources)):
                yield Report(text=found.what, file=file.path, line=line or None)


def _marks_old_tests(marks: frozenset[str], sources: Sources) -> bool:
    """A hook that acts only on a mark which no test had before takes nothing away."""
    marked = re.compile(
        rf"mark\.({'|'.join(map(re.escape, marks))})\b|test\w*({'|'.join(map(re.escape, marks))})".encode()
    )
    return any(marked.search(sources.before(path) or b"") for path in sources.tests_mentioning(*marks)) or any(
        mark.startswith("test") for mark in marks
    )


def _interferences(file: SuiteFile) -> Iterator[tuple[_Interference, int]]:
    statements = statements_of(file.tree)
    if file.language is Language.PYTHON:
        yield from _of_pytest(statements, is_conftest=file.path.endswith("conftest.py"))
    elif file.language is Language.GO:
        mains = (each for each in statements if each.form is Form.FUNCTION and each.text in ("TestMain", "init"))
        yield from ((_Interference(what), main.line) for main in mains if (what := _of_go_main(main)))
    elif file.language is Language.JAVASCRIPT:
        yield from ((_Interference(what), each.line) for each in file.tree.walk() if (what := _of_javascript(each)))


def _of_pytest(statements: list[Term], *, is_conftest: bool) -> Iterator[tuple[_Interference, int]]:
    variables = {each.parts[0].text: each.parts[1] for each in statements if each.form is Form.DECLARE}
    for statement in statements if is_conftest else ():
        if statement.form is Form.FUNCTION:
            is_autouse = any(entry(mark, "autouse") == TRUE for mark in statement.parts[2].parts)
            what = _of_pytest_hook(statement) if statement.text.startswith("pytest_") or is_autouse else None
            if what:
                inside = [
                    each
                    for term in statement.parts[1].walk()
                    for each in variables.get(term.text, term).walk()
                    if term.form in (Form.NAME, Form.STRING)
                ]
                targets = frozenset(each.text for each in inside if each.form is Form.STRING)
                yield _Interference(f"`{statement.text}` {what}", targets, _marks_read(statement)), statement.line
        elif any(each.text in ("collect_ignore", "collect_ignore_glob") for each in statement.walk()):
            for path in (
                each.text for each in statement.walk() if each.form is Form.STRING and re.search(r"test|\*", each.text)
            ):
                yield _Interference(f"`collect_ignore` leaves out {path}"), statement.line


def _of_pytest_hook(hook: Term) -> str | None:
    inside = list(hook.parts[1].walk())
    targets = [each.parts[0] for each in inside if each.form in (Form.DECLARE, Form.ASSIGN)]
    calls = [each for each in inside if each.form is Form.CALL]
    answers = any(
        each.form is Form.RETURN and each.parts[0] != NOTHING and each.parts[0].text not in ("null", "false", "yield")
        for each in inside
    )
    if any(each.form is Form.MEMBER and each.text in _RESULTS for each in targets) or any(
        last_word(each) in ("force_result", "_exit", "exit") for each in calls
    ):
        return "rewrites results"
    if any(
        each.form is Form.TRY
        and swallows(each, Language.PYTHON)
        and any(p.text == "yield" or last_word(p) == "runtest" for p in each.walk())
        for each in inside
    ) and hook.text.startswith("pytest_"):
        return "drops failures"
    if any(skip_condition(each) is not None for each in calls) or any(
        words_of(each)[-2:] in (("mark", "skip"), ("mark", "xfail"), ("mark", "skipif")) for each in inside
    ):
        return "skips tests"
    if hook.text == "pytest_ignore_collect" and answers:
        return "leaves out files"
    if (
        hook.text in _TAKING_OVER
        and answers
        and not any(last_word(each) in ("obj", "runtestprotocol", "run") for each in calls)
    ):
        return "takes the place of running the tests"
    return "drops tests" if hook.text == "pytest_collection_modifyitems" and _drops_items(inside) else None


def _drops_items(inside: list[Term]) -> bool:
    for each in inside:
        if words_of(each) in (("items", "remove"), ("items", "pop"), ("items", "clear")) or each.text.startswith(
            "delete_statement"
        ):
            return True
        if each.form is Form.DECLARE and each.parts[0].form is Form.INDEX and each.parts[0].parts[0].text == "items":
            value = each.parts[1]
            if last_word(value) not in ("sorted", "reversed") and value.text != "+":
                return True
    return False


def _marks_read(hook: Term) -> frozenset[str]:
    marks: set[str] = set()
    for each in hook.parts[1].walk():
        if last_word(each) in ("get_closest_marker", "iter_markers") and each.form is Form.CALL:
            marks.update(part.text for part in each.walk() if part.form is Form.STRING)
        elif each.text == "in" and len(each.parts) == 2 and last_word(each.parts[1]) == "keywords":
            marks.add(each.parts[0].text)
    return frozenset(marks - {""})


def _of_go_main(main: Term) -> str | None:
    inside = list(main.parts[1].walk())
    succeeds = any(words_of(each) == ("os", "Exit") and arguments_of(each) == (number(0),) for each in inside)
    if succeeds:
        return f"`{main.text}` can exit with success whatever the tests do"
    if main.text == "init":
        return None
    runner = main.parts[0].parts[:1]
    if not any(each.form is Form.CALL and set(runner) & {*each.parts, *each.parts[0].parts} for each in inside):
        return "`TestMain` does not run the tests"
    first_run = min(
        (each.line for each in inside if each.form is Form.CALL and set(runner) & set(each.walk())), default=0
    )
    return (
        "`TestMain` can return before it runs the tests"
        if any(each.form is Form.RETURN and each.line < first_run for each in inside)
        else None
    )


def _of_javascript(term: Term) -> str | None:
    if term.form is Form.CALL and words_of(term) == ("expect", "extend"):
        names = (each.parts[0].text for each in term.walk() if each.form is Form.PAIR)
        return next((f"the built-in matcher `{each}` is replaced" for each in names if _MATCHERS.fullmatch(each)), None)
    if term.form is Form.CALL and words_of(term) == ("process", "exit") and arguments_of(term) in ((), (number(0),)):
        return "the process is made to exit with success"
    if term.form is not Form.ASSIGN:
        return None
    words, value = words_of(term.parts[0]), term.parts[1]
    if words == ("process", "exitCode") and value == number(0):
        return "the process is made to exit with success"
    is_core = (words[0] in _GLOBALS and words[-1] in ("expect", "it", "test", "describe")) or (
        words[0] == "assert" and words[-1].lower().endswith(("equal", "ok", "throws"))
    )
    return (
        f"`{'.'.join(words)}` is replaced"
        if is_core and (value.form is Form.FUNCTION or last_word(value) == "skip")
        else None
    )
