"""pytest and unittest."""

from collections.abc import Iterator

from attrs import Factory, evolve, frozen

from ...syntax.python import ASYNC
from ...syntax.terms import (
    FALSE,
    NOTHING,
    TRUE,
    Form,
    Term,
    arguments_of,
    block,
    call,
    declare,
    entry,
    last_word,
    listed,
    member,
    name,
    negated,
    operation,
    pair,
    record,
    string,
    word_set,
    words_of,
)
from .model import Case, Suite, for_rows, skip_if, statements_of, uncollected

_NOT_A_TEST = name("nottest")
_HOOKS = word_set(
    "setUp asyncSetUp setUpClass setUpModule setUpTestData setup setup_method setup_class setup_module setup_function "
    "tearDown asyncTearDown teardown teardown_method teardown_function"
)


@frozen(kw_only=True)
class _Scope:
    module: list[Term]
    names: tuple[str, ...] = ()
    setup: tuple[Term, ...] = ()
    marks: tuple[Term, ...] = ()
    variables: dict[str, Term] = Factory(dict[str, Term])
    sampled: frozenset[str] = frozenset()
    """The fixtures that have a table of their own."""
    inherited: bool = False
    awaits: bool = True

    def marked(self, *marks: Term) -> "_Scope":
        return evolve(self, marks=(*self.marks, *marks))


def read(tree: Term) -> Suite:
    statements = statements_of(tree)
    definitions = _definitions(statements)
    shared = [each for each in statements_of(definitions) if each.form in (Form.FUNCTION, Form.DECLARE)]
    methods = [each for owner in statements if owner.form is Form.CLASS for each in _members(owner)]
    return Suite(
        cases=tuple(_cases(statements, _Scope(module=statements), definitions)),
        shared=block(*shared, *methods),
        ambient=block(definitions, _hooks(statements)),
    )


def _cases(statements: list[Term], outer: _Scope, definitions: Term) -> Iterator[Case]:
    assigned = {each.parts[0].text: each.parts[1] for each in statements if each.form is Form.DECLARE}
    functions = [each for each in statements if each.form is Form.FUNCTION]
    marks = assigned.get("pytestmark", listed(()))
    scope = evolve(
        outer.marked(*(marks.parts if marks.form is Form.LIST else [marks])),
        setup=(*outer.setup, block(definitions, _hooks(statements))),
        variables=outer.variables | assigned,
        sampled=outer.sampled | {each.text for each in functions if entry(_fixture_mark(each) or NOTHING, "params")},
    )
    scope = scope.marked(_NOT_A_TEST) if assigned.get("__test__") == FALSE else scope
    withdrawn = _withdrawn(statements)
    for statement, conditions in _declarations(statements):
        inner = scope.marked(*(call(name("skipUnless"), each) for each in conditions))
        if not conditions and withdrawn.get(statement.text, 0) > statement.line:
            inner = inner.marked(_NOT_A_TEST)
        if statement.form is Form.CLASS:
            yield from _class_cases(statement, inner)
        elif _is_test(statement):
            yield _case(statement, inner)


def _class_cases(owner: Term, outer: _Scope) -> Iterator[Case]:
    ancestors = _ancestors(owner, outer.module)
    scope = evolve(
        outer.marked(*owner.parts[2].parts),
        names=(*outer.names, owner.text),
        inherited=outer.inherited or not _is_collected(owner, outer.module),
        awaits=owner.parts[0].parts not in ((name("TestCase"),), (member(name("unittest"), "TestCase"),)),
    )
    members = [each for source in (*ancestors, owner) for each in _members(source)]
    inherited_hooks = [_hooks(statements_of(each.parts[1])) for each in ancestors]
    return _cases(statements_of(owner.parts[1]), scope, block(*members, *inherited_hooks))


def _declarations(statements: list[Term], conditions: tuple[Term, ...] = ()) -> Iterator[tuple[Term, tuple[Term, ...]]]:
    for statement in statements:
        if statement.form in (Form.FUNCTION, Form.CLASS):
            yield statement, conditions
        elif statement.form is Form.IF:
            condition, then, otherwise = statement.parts
            yield from _declarations(statements_of(then), (*conditions, condition))
            yield from _declarations(statements_of(otherwise), (*conditions, negated(condition)))
        elif statement.form in (Form.TRY, Form.WITH):
            yield from _declarations([each for part in statement.parts for each in statements_of(part)], conditions)


def _case(test: Term, scope: _Scope) -> Case:
    parameters, body, decorators = test.parts
    marks = [
        scope.variables.get(mark.text, mark) if mark.form is Form.NAME else mark
        for mark in (*scope.marks, *decorators.parts)
    ]
    tables = [table for mark in marks if (table := _table(mark, parameters))]
    filled = {each.text for target, _ in tables for each in target.walk()}
    wanted = [each.text for each in parameters.parts if each.form is Form.NAME and each.text not in filled]
    wanted += [each.text for mark in marks if last_word(mark) == "usefixtures" for each in arguments_of(mark)]
    statements = statements_of(body)
    is_unawaited = ASYNC in statements and not scope.awaits and not decorators.parts
    if is_unawaited or any(each.operator == "yield" for each in statements):
        marks.append(_NOT_A_TEST)
    for mark in decorators.parts:
        if len(words_of(mark)) == 1:  # It may be the file's own, and then it runs around the test.
            body = operation("decorated", name(last_word(mark)), body)
    for target, rows in tables:
        body = for_rows(target, rows, body)
    body = block(*(operation("fixture", name(each)) for each in wanted), body)
    for fixture in (each for each in wanted if each in scope.sampled):
        body = for_rows(name(f"row of {fixture}"), name(f"rows of {fixture}"), body)
    return Case(
        name=test.text,
        scope=scope.names,
        declaration=test,
        setup=scope.setup,
        body=block(*map(_effect, marks), body),
        tags=tuple(last_word(mark) for mark in marks if "mark" in words_of(mark)),
        inherited=scope.inherited,
    )


def _table(mark: Term, parameters: Term) -> tuple[Term, Term] | None:
    arguments = arguments_of(mark)
    own = listed(each for each in parameters.parts if each != name("self"))
    if last_word(mark) == "parametrize":
        names = entry(mark, "argnames") or next(iter(arguments), NOTHING)
        rows = entry(mark, "argvalues") or (arguments[1] if len(arguments) > 1 else NOTHING)
        words = [each.text for each in names.parts] if names.form is Form.LIST else names.text.replace(",", " ").split()
        single = len(words) == 1 and names.form is not Form.LIST and "," not in names.text
        return name(words[0]) if single else listed(map(name, words)), rows
    if "parameterized" in words_of(mark) and arguments:
        return own, arguments[0]
    if last_word(mark) == "data" and arguments:
        return own if len(own.parts) != 1 else own.parts[0], listed(arguments)
    return None


def _effect(mark: Term) -> Term:
    condition = entry(mark, "condition") or next(iter(arguments_of(mark)), TRUE)
    match last_word(mark):
        case "skip" | "expectedFailure":
            return skip_if()
        case "skipif" | "skipIf" | "xfail":
            return skip_if(operation("eval", condition) if condition.form is Form.STRING else condition)
        case "skipUnless":
            return skip_if(negated(condition))
        case "nottest" | "fixture":
            return uncollected("")
        case word if word.lower().startswith(("skip", "xfail", "requires_", "needs_", "only_")):
            return skip_if(mark)
        case _:
            return mark if "patch" in words_of(mark) else NOTHING


def _is_test(statement: Term) -> bool:
    return statement.form is Form.FUNCTION and statement.text.startswith("test") and not _fixture_mark(statement)


def _fixture_mark(function: Term) -> Term | None:
    return next((mark for mark in function.parts[2].parts if last_word(mark).endswith("fixture")), None)


def _withdrawn(statements: list[Term]) -> dict[str, int]:
    """For each name, the last line that defines it anew, deletes it or switches it off."""
    lines: dict[str, int] = {}
    for statement in statements:
        match statement:
            case Term(Form.FUNCTION | Form.CLASS, title) | Term(Form.OTHER, "delete_statement del", (Term(_, title),)):
                lines[title] = statement.line
            case Term(Form.DECLARE, _, (Term(Form.NAME) as target, value)) if target not in value.walk():
                lines[target.text] = statement.line
            case Term(Form.DECLARE, _, (Term(Form.MEMBER, "__test__", (owner,)), value)) if value == FALSE:
                lines[owner.text] = statement.line
            case _:
                pass
    return lines


def _is_collected(owner: Term, module: list[Term]) -> bool:
    bases = [last_word(base) for base in owner.parts[0].parts if last_word(base) != "object"]
    inherited = any(name(owner.text) in other.parts[0].parts for other in module if other.form is Form.CLASS)
    constructed = any(each.text == "__init__" for each in statements_of(owner.parts[1]))
    return bool(bases) or inherited or (owner.text.startswith("Test") and not constructed)


def _ancestors(owner: Term, module: list[Term]) -> list[Term]:
    """The classes above it in this file, furthest first."""
    found = [owner]
    for other in reversed(module):
        if other.form is Form.CLASS and any(name(other.text) in each.parts[0].parts for each in found):
            found.append(other)
    return found[:0:-1]


def _definitions(statements: list[Term]) -> Term:
    scripted = [each for each in statements if each.form is Form.IF and string("__main__") in each.parts[0].parts]
    return block(*(_defined(each) for each in statements if not _is_test(each) and each not in scripted))


def _defined(statement: Term) -> Term:
    match statement:
        case Term(Form.FUNCTION):
            return _defined_function(statement)
        case Term(Form.DECLARE, _, (target, Term(Form.CALL, _, (maker, _, fields, *_)))) if (
            last_word(maker) == "namedtuple"
        ):
            words = [each.text for each in fields.parts] or fields.text.replace(",", " ").split()
            return record(target.text, map(name, words))
        case Term(Form.CLASS, title, (bases, body, marks)) if {"NamedTuple", "dataclass"} & set(
            map(last_word, (*bases.parts, *marks.parts))
        ):
            fields = (each.parts for each in statements_of(body) if each.form is Form.DECLARE)
            return record(title, (target if value == NOTHING else pair(target, value) for target, value in fields))
        case Term(Form.CLASS, _, (bases, _, marks)):
            return statement.having([bases, NOTHING, marks])
        case _:
            return statement


def _defined_function(statement: Term) -> Term:
    """A function loses its decorators, and a fixture is filed under a name that only a test's parameter finds."""
    parameters, body, _ = statement.parts
    own = listed(each for each in parameters.parts if each.text not in ("self", "cls"))
    if not (mark := _fixture_mark(statement)):
        return statement.having([own, body, listed(())])
    title = (entry(mark, "name") or statement).text
    table = NOTHING
    if rows := entry(mark, "params"):
        row = name(f"row of {title}")
        table = block(declare(name(f"rows of {title}"), rows), declare(row, operation("each", rows)))
        body = block(declare(name("request"), Term(Form.MAP, "", (pair(string("param"), row),))), body)
    return block(table, Term(Form.FUNCTION, f"fixture {title}", (own, body, listed(())), statement.line))


def _members(owner: Term) -> list[Term]:
    members: list[Term] = []
    for statement in statements_of(owner.parts[1]):
        if statement.form is Form.FUNCTION:
            target = member(name("self"), statement.text)
            members.append(_defined(statement) if _fixture_mark(statement) else declare(target, _defined(statement)))
        elif statement.form is Form.DECLARE and statement.parts[0].form is Form.NAME:
            members += [statement, declare(member(name("self"), statement.parts[0].text), statement.parts[0])]
    return members


def _hooks(statements: list[Term]) -> Term:
    hooks: list[Term] = []
    for each in statements:
        if each.form is Form.FUNCTION:
            mark = _fixture_mark(each)
            if mark and entry(mark, "autouse") == TRUE:
                hooks.append(operation("fixture", name((entry(mark, "name") or each).text)))
            elif each.text in _HOOKS or each.text in ("pytest_configure", "pytest_sessionstart"):
                hooks.append(call(_defined(each)))
    return block(*hooks)
