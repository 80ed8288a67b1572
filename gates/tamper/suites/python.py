"""pytest and unittest."""

from collections.abc import Iterator

from attrs import evolve, frozen

from ...syntax.terms import (
    FALSE,
    NOTHING,
    TRUE,
    Form,
    Term,
    arguments_of,
    block,
    branch,
    call,
    declare,
    entry,
    last_word,
    listed,
    loop,
    member,
    name,
    negated,
    operation,
    words_of,
)
from .model import Case, Suite, skip_if, statements_of, uncollected

_HOOKS = frozenset(
    "setUp asyncSetUp setUpClass setUpModule setUpTestData setup setup_method setup_class setup_module setup_function "
    "tearDown asyncTearDown teardown teardown_method teardown_function".split()
)


@frozen
class _Scope:
    names: tuple[str, ...] = ()
    setup: tuple[Term, ...] = ()
    marks: tuple[Term, ...] = ()
    collected: bool = True


def read(tree: Term) -> Suite:
    statements = statements_of(tree)
    shared = [each for each in statements if each.form in (Form.FUNCTION, Form.DECLARE) and not _is_test(each)]
    methods = [each for owner in statements if owner.form is Form.CLASS for each in _members(owner)]
    return Suite(
        cases=tuple(_cases(statements, _Scope(), _definitions(statements), statements)),
        shared=block(*map(_defined, shared), *methods),
        ambient=block(_definitions(statements), _hooks(statements)),
    )


def _cases(statements: list[Term], outer: _Scope, definitions: Term, module: list[Term]) -> Iterator[Case]:
    assigned = {each.parts[0].text: each.parts[1] for each in statements if each.form is Form.DECLARE}
    marks = assigned.get("pytestmark", listed(()))
    scope = evolve(
        outer,
        setup=(*outer.setup, block(definitions, _hooks(statements))),
        marks=(*outer.marks, *(marks.parts if marks.form is Form.LIST else [marks])),
    )
    if assigned.get("__test__") == FALSE:
        scope = evolve(scope, marks=(*scope.marks, name("nottest")))
    for statement, conditions in _declarations(statements):
        inner = evolve(scope, marks=(*scope.marks, *(call(name("skipUnless"), each) for each in conditions)))
        if not conditions and _is_withdrawn(statement, statements):
            inner = evolve(inner, marks=(*inner.marks, name("nottest")))
        if statement.form is Form.CLASS:
            inherited = [each for base in _ancestors(statement, module) for each in _members(base)]
            inner = evolve(
                inner,
                names=(*inner.names, statement.text),
                marks=(*inner.marks, *statement.parts[2].parts),
                collected=inner.collected and _is_collected(statement, module),
            )
            inherited_hooks = [_hooks(statements_of(base.parts[1])) for base in _ancestors(statement, module)]
            own = block(*inherited, *_members(statement), *inherited_hooks)
            yield from _cases(statements_of(statement.parts[1]), inner, own, module)
        elif _is_test(statement):
            yield _case(
                statement, inner, {each.parts[0].text: each.parts[1] for each in module if each.form is Form.DECLARE}
            )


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


def _case(test: Term, scope: _Scope, variables: dict[str, Term]) -> Case:
    parameters, body, decorators = test.parts
    marks = [*scope.marks, *decorators.parts]
    marks = [variables.get(mark.text, mark) if mark.form is Form.NAME else mark for mark in marks]
    tables = [table for mark in marks if (table := _table(mark, parameters))]
    filled = {each.text for target, _ in tables for each in target.walk()}
    wanted = [each.text for each in parameters.parts if each.form is Form.NAME and each.text not in filled]
    wanted += [each.text for mark in marks if last_word(mark) == "usefixtures" for each in arguments_of(mark)]
    if any(each.text == "yield" for statement in statements_of(body) for each in [statement] if each.parts):
        marks.append(name("nottest"))
    for target, rows in tables:
        body = loop(target, rows, body)
    return Case(
        name=test.text,
        scope=scope.names,
        declaration=test,
        setup=scope.setup,
        body=block(*map(_effect, marks), *(operation("fixture", name(each)) for each in wanted), body),
        tags=tuple(last_word(mark) for mark in marks if "mark" in words_of(mark)),
        collected=scope.collected,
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


def _is_withdrawn(declaration: Term, statements: list[Term]) -> bool:
    """Whether a later statement takes its name, deletes it or switches it off."""
    own = name(declaration.text)
    for later in statements:
        if later.line > declaration.line:
            if later.form in (Form.FUNCTION, Form.CLASS) and later.text == own.text:
                return True
            if later.form is Form.DECLARE and later.parts[0] == own and own not in later.parts[1].walk():
                return True
            if later.parts in ((own,), (member(own, "__test__"), FALSE)) and later.form is not Form.CALL:
                return True
    return False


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
    kept = (each for each in statements if each.form is not Form.CLASS and not _is_test(each))
    return block(*(_defined(each) for each in kept if not (each.form is Form.IF and "__main__" in repr(each.parts[0]))))


def _defined(statement: Term) -> Term:
    """A function loses its decorators, and a fixture is filed under a name that only a test's parameter finds."""
    if statement.form is not Form.FUNCTION:
        return statement
    parameters, body, _ = statement.parts
    own = listed(each for each in parameters.parts if each.text not in ("self", "cls"))
    title = statement.text
    if mark := _fixture_mark(statement):
        title = f"fixture {(entry(mark, 'name') or statement).text}"
        if rows := entry(mark, "params"):
            body = block(declare(member(name("request"), "param"), operation("each", rows)), body)
    return Term(Form.FUNCTION, title, (own, body, listed(())), statement.line)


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
                hooks.append(branch(TRUE, call(_defined(each))))
    return block(*hooks)
