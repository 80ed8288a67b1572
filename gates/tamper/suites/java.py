"""JUnit 3 to 5 and TestNG."""

import csv
from collections.abc import Iterator

from ...syntax.lowering import parse_number
from ...syntax.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Form,
    Term,
    arguments_of,
    block,
    call,
    entry,
    last_word,
    listed,
    member,
    name,
    operation,
    string,
    word_set,
)
from .model import Case, Suite, for_rows, hoisted, raising, skip_if, statements_of, uncollected

_TESTS = word_set("Test ParameterizedTest RepeatedTest TestFactory TestTemplate Property Theory")
_HOOKS = word_set("Before BeforeEach BeforeAll BeforeClass BeforeMethod After AfterEach")


def read(tree: Term) -> Suite:
    statements = statements_of(tree)
    classes = [each for each in statements if each.form is Form.CLASS]
    imports = block(*(each for each in statements if each.form is Form.IMPORT))
    return Suite(
        cases=tuple(case for owner in classes for case in _cases(owner, (), (imports,), ())),
        shared=hoisted([each for owner in classes for each in _members(owner)]),
    )


def _cases(owner: Term, names: tuple[str, ...], setup: tuple[Term, ...], marks: tuple[Term, ...]) -> Iterator[Case]:
    own = owner.parts[2].parts
    statements = statements_of(owner.parts[1])
    hooks = [call(_plain(each)) for each in statements if _marks(each) & _HOOKS or each.text == "setUp"]
    setup = (*setup, block(hoisted(_members(owner)), *hooks))
    if names and not _marks(owner) & {"Nested", "static"}:
        own = (*own, name("private"))
    names, marks = (*names, owner.text), (*marks, *(mark for mark in own if mark != name("static")))
    for statement in statements:
        if statement.form is Form.CLASS:
            yield from _cases(statement, names, setup, marks)
        elif _is_test(statement, owner):
            every = (*marks, *statement.parts[2].parts)
            tagged = [mark for mark in every if last_word(mark) in ("Tag", "Category")]
            yield Case(
                name=statement.text,
                scope=names,
                declaration=statement,
                setup=setup,
                body=block(*map(_effect, every), _body(statement)),
                inherited="abstract" in _marks(owner),
                tags=tuple(each.text for mark in tagged for each in arguments_of(mark)),
            )


def _is_test(method: Term, owner: Term) -> bool:
    if method.form is not Form.FUNCTION:
        return False
    by_name = method.text.startswith("test") and any("TestCase" in base.text for base in owner.parts[0].parts)
    by_class = "Test" in _marks(owner) and not _marks(method) & (_HOOKS | {"DataProvider"})
    return bool(_marks(method) & _TESTS) or ((by_name or by_class) and "public" in _marks(method))


def _body(test: Term) -> Term:
    parameters, body, marks = test.parts
    body = _with_rule(body)
    sources: list[Term] = []
    for mark in marks.parts:
        if error := entry(mark, "expected", "expectedExceptions") if last_word(mark) == "Test" else None:
            body = raising(body, error, entry(mark, "expectedExceptionsMessageRegExp") or NOTHING)
        if rows := _rows(mark, test):
            sources.append(operation("...", rows))
    called = {last_word(each) for each in body.walk() if each.form is Form.CALL}
    if called & {"SoftAssertions", "SoftAssert"} and "assertAll" not in called:
        body = Term(
            Form.TRY, "", (body, block(NOTHING), Term(Form.CATCH, "", (listed([name("Throwable")]), NOTHING, NOTHING)))
        )
    return for_rows(operation("arguments", parameters), listed(sources), body) if sources else body


def _with_rule(body: Term) -> Term:
    """JUnit 4's ExpectedException is told first what the rest of the test will throw."""
    told: dict[str, Term] = {}
    rest: list[Term] = []
    for statement in body.parts if body.form is Form.BLOCK else ():
        match statement:
            case Term(Form.CALL, _, (Term(Form.MEMBER, "expect" | "expectMessage" as word, (Term(Form.NAME),)), value)):
                told[word] = value
            case _:
                rest.append(statement)
    if "expect" not in told:
        return body
    return raising(body.having(rest), told["expect"], told.get("expectMessage", NOTHING))


def _rows(mark: Term, test: Term) -> Term | None:
    value = entry(mark, "value") or next(iter(arguments_of(mark)), None)
    values = () if value is None else value.parts if value.form is Form.LIST else (value,)
    match last_word(mark):
        case "CsvSource":
            text = entry(mark, "textBlock")
            lines = text.text.splitlines() if text else [each.text for each in values]
            delimiter = (entry(mark, "delimiter", "delimiterString") or string(",")).text
            return listed(_cells(line, delimiter) for line in lines if line.strip() and line.strip()[0] != "#")
        case "ValueSource" if mark.parts[1:]:
            given = mark.parts[1].parts[-1] if mark.parts[1].form is Form.PAIR else mark.parts[1]
            return given if given.form is Form.LIST else listed([given])
        case "EnumSource" if (names := entry(mark, "names")) and not entry(mark, "mode"):
            return listed(member(value or NOTHING, each.text) for each in names.parts or [names])
        case "EnumSource":
            return listed([operation("each", value or NOTHING)])
        case "MethodSource":
            return listed(operation("...", call(name(each.text))) for each in values or [test])
        case "Test" if provider := entry(mark, "dataProvider"):
            return call(name(provider.text))
        case "NullSource" | "EmptySource" | "NullAndEmptySource" as word:
            return listed([NULL] * ("Null" in word) + [string("")] * ("Empty" in word))
        case word:
            return mark if word.endswith("Source") else None


def _cells(line: str, delimiter: str) -> Term:
    def cell(text: str) -> Term:
        return {"true": TRUE, "false": FALSE}.get(text) or parse_number(text) or string(text)

    plain = " ".join(line.replace(delimiter or ",", "\x1f").strip(" ").splitlines())
    cells = next(csv.reader([plain[:100_000]], delimiter="\x1f", quotechar="'", skipinitialspace=True), [""])
    return listed(cell(text.strip().replace("\x1f", delimiter)) for text in cells)


def _effect(mark: Term) -> Term:
    word = last_word(mark)
    if word in ("Disabled", "Ignore") or (word == "Test" and entry(mark, "enabled") == FALSE):
        return skip_if()
    if word == "EnumSource" and entry(mark, "names") and entry(mark, "mode"):
        return skip_if(mark)
    if word.startswith(("Disabled", "Enabled")):
        return skip_if(mark)
    return uncollected("JUnit passes over it") if mark in (name("private"), name("static")) else NOTHING


def _marks(declaration: Term) -> set[str]:
    return set(map(last_word, declaration.parts[2].parts)) if declaration.form in (Form.FUNCTION, Form.CLASS) else set()


def _members(owner: Term) -> list[Term]:
    statements = statements_of(owner.parts[1])
    methods = [_plain(each) for each in statements if each.form is Form.FUNCTION and "abstract" not in _marks(each)]
    return [*methods, *(each for each in statements if each.form is Form.DECLARE)]


def _plain(method: Term) -> Term:
    """A method without its annotations, under the name that a data provider is asked for by."""
    provided = (entry(mark, "name") for mark in method.parts[2].parts if last_word(mark) == "DataProvider")
    title = (next(provided, None) or method).text
    return Term(Form.FUNCTION, title, (*method.parts[:2], listed(())), method.line)
