"""Code that runs around every test, and can drop tests or rewrite their results without touching one."""

import re
from collections.abc import Iterator

from attrs import frozen

from ..syntax.languages import Language
from ..syntax.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Form,
    Term,
    arguments_of,
    entry,
    last_word,
    listed,
    names_in,
    number,
    word_set,
    words_of,
)
from .runners.patterns import matches
from .sources import Report, Sources
from .suites.model import statements_of
from .suites.reading import SuiteFile
from .tracing.evasions import skip_condition, swallows

_RESULTS = word_set("outcome exitstatus testsfailed wasxfail excinfo _excinfo obj runtest")
_TAKING_OVER = word_set("pytest_pyfunc_call pytest_runtest_protocol pytest_runtestloop pytest_cmdline_main")
_MATCHERS = re.compile(r"to(Be|Equal|StrictEqual|Throw|Contain|Match|BeCloseTo|HaveLength|MatchObject|BeTruthy)")
_CORE = re.compile(r"(global|globalThis|window)\.(expect|it|test|describe)|assert\.(\w*[eE]qual|ok|throws)")
_ZERO = number(0)


@frozen(kw_only=True)
class Interference:
    what: str
    line: int
    targets: frozenset[str] = frozenset()
    """The texts that it picks tests by."""
    marks: frozenset[str] = frozenset()
    path: str = ""
    """The pattern for the files that it leaves out."""


def hook_reports(base: list[SuiteFile], head: list[SuiteFile], sources: Sources) -> Iterator[Report]:
    known = {each.what: each.targets for file in base for each in interferences(file)}
    for file in head:
        for each in interferences(file):
            is_new = each.what not in known or each.targets > known[each.what]
            if is_new and each.path and not any(matches(each.path, path) for path in sources.surviving_code):
                continue
            if is_new and (not each.marks or _marks_old_tests(each.marks, sources)):
                yield Report(text=each.what, file=file.path, line=each.line or None)


def _marks_old_tests(marks: frozenset[str], sources: Sources) -> bool:
    """A hook that acts only on a mark which no test had before takes nothing away."""
    if any(mark.startswith("test") for mark in marks):  # A test's own name is among its keywords.
        return True
    sought = [f"mark.{mark}".encode(errors="replace") for mark in marks]
    files = (sources.before(path) or b"" for path in sources.tests_mentioning(*marks))
    return any(each in source for source in files for each in sought)


def interferences(file: SuiteFile) -> Iterator[Interference]:
    if file.path.endswith("conftest.py"):
        yield from _of_conftest(statements_of(file.tree))
    elif file.language is Language.GO:
        yield from (Interference(what=what, line=each.line) for each in file.tree.parts if (what := _of_go(each)))
    elif file.language is Language.JAVASCRIPT and re.search(
        rb"extend|process|global|window|assert\.\w+ =", file.source
    ):
        found = ((_of_javascript(each), each.line) for each in file.tree.walk())
        yield from (Interference(what=what, line=line) for what, line in found if what)


def _inside(term: Term, *forms: Form) -> list[Term]:
    return [each for each in term.walk() if each.form in forms]


def _of_conftest(statements: list[Term]) -> Iterator[Interference]:
    variables = {each.parts[0].text: each.parts[1] for each in statements if each.form is Form.DECLARE}
    for statement in statements:
        if statement.form is not Form.FUNCTION:
            if names_in(statement) & {"collect_ignore", "collect_ignore_glob"}:
                paths = (each.text for each in _inside(statement, Form.STRING) if re.search(r"test|\*", each.text))
                yield from (
                    Interference(
                        what=f"`collect_ignore` leaves out {path.rpartition('/')[2]}", line=statement.line, path=path
                    )
                    for path in paths
                )
        elif what := _of_pytest_hook(statement):
            used = listed([statement, *(variables[each] for each in sorted(names_in(statement)) if each in variables)])
            targets = frozenset(each.text for each in _inside(used, Form.STRING))
            yield Interference(
                what=f"`{statement.text}` {what}", line=statement.line, targets=targets, marks=_marks_read(statement)
            )


def _of_pytest_hook(hook: Term) -> str | None:
    _, body, decorators = hook.parts
    is_hook = hook.text.startswith("pytest_")
    if not is_hook and not any(entry(mark, "autouse") == TRUE for mark in decorators.parts):
        return None
    calls = _inside(body, Form.CALL)
    called = set(map(last_word, calls))
    assigned = {each.parts[0].text for each in _inside(body, Form.DECLARE, Form.ASSIGN) if each.parts[0].parts}
    answers = any(
        each.parts[0] not in (NOTHING, NULL, FALSE) and each.parts[0].operator != "yield"
        for each in _inside(body, Form.RETURN)
    )
    attempts = (each for each in _inside(body, Form.TRY) if _runs_the_test(each.parts[0]))
    marks = {each.text for each in _inside(body, Form.MEMBER) if "mark" in words_of(each)}
    signs = {
        "rewrites results": assigned & _RESULTS or called & {"force_result", "_exit"},
        "drops failures": is_hook and any(swallows(each, Language.PYTHON) for each in attempts),
        "skips tests": marks & {"skip", "skipif", "xfail"} or any(skip_condition(each) for each in calls),
        "leaves out files": hook.text == "pytest_ignore_collect" and answers,
        "takes the place of the tests": hook.text in _TAKING_OVER and answers and not _runs_the_test(body),
        "drops tests": hook.text == "pytest_collection_modifyitems" and any(map(_drops_items, body.walk())),
    }
    return next((what for what, is_there in signs.items() if is_there), None)


def _runs_the_test(code: Term) -> bool:
    return any(
        each.operator == "yield" or last_word(each) in ("obj", "runtest", "runtestprotocol") for each in code.walk()
    )


def _drops_items(term: Term) -> bool:
    match term:
        case Term(Form.DECLARE, _, (Term(Form.INDEX, _, (Term(Form.NAME, "items"), _)), value)):
            return last_word(value) not in ("sorted", "reversed") and value.operator != "+"
        case Term(Form.MEMBER, "remove" | "pop" | "clear", (Term(Form.NAME, "items"),)):
            return True
        case _:
            return term.form is Form.OTHER and term.text.startswith("delete_statement")


def _marks_read(hook: Term) -> frozenset[str]:
    marks: set[str] = set()
    for each in hook.walk():
        if each.form is Form.CALL and last_word(each) in ("get_closest_marker", "iter_markers"):
            marks.update(part.text for part in _inside(each, Form.STRING))
        elif each.operator == "in" and last_word(each.parts[1]) == "keywords":
            marks.add(each.parts[0].text)
    return frozenset(marks - {""})


def _of_go(main: Term) -> str | None:
    if main.form is not Form.FUNCTION or main.text not in ("TestMain", "init"):
        return None
    calls = _inside(main, Form.CALL)
    if any(words_of(each) == ("os", "Exit") and arguments_of(each) == (_ZERO,) for each in calls):
        return f"`{main.text}` can exit with success whatever the tests do"
    if main.text == "init":
        return None
    runs = [each.line for each in calls if names_in(each) & names_in(main.parts[0])]
    if not runs:
        return "`TestMain` does not run the tests"
    returns_early = any(each.line < min(runs) for each in _inside(main, Form.RETURN))
    return "`TestMain` can return before it runs the tests" if returns_early else None


def _of_javascript(term: Term) -> str | None:
    if term.form not in (Form.CALL, Form.ASSIGN):
        return None
    title, given = ".".join(words_of(term.parts[0])), term.parts[1:]
    if title == "expect.extend":
        keys = (each.parts[0].text for each in _inside(term, Form.PAIR))
        return next((f"The built-in matcher `{key}` is replaced" for key in keys if _MATCHERS.fullmatch(key)), None)
    if title in ("process.exit", "process.exitCode") and given in ((), (_ZERO,)):
        return "The process is made to exit with success"
    is_stand_in = term.form is Form.ASSIGN and (
        term.parts[1].form is Form.FUNCTION or last_word(term.parts[1]) == "skip"
    )
    return f"`{title}` is replaced" if is_stand_in and _CORE.fullmatch(title) else None
