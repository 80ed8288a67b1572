"""Jest, Vitest, Mocha, Jasmine, node:test, AVA, tape and Playwright."""

from collections.abc import Callable, Iterator

from attrs import evolve, frozen

from ...syntax.terms import (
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
    name,
    negated,
    operation,
    pair,
    show,
    string,
    word_set,
    words_of,
)
from .model import Case, Suite, for_rows, hoisted, skip_if, statements_of, uncollected

_TESTS = word_set("it test specify xit xtest xspecify fit")
_GROUPS = word_set("describe context suite xdescribe xcontext fdescribe")
_HOOKS = word_set("before beforeEach beforeAll setup suiteSetup afterEach teardown")
_NOT_TESTS = _HOOKS | {"after", "afterAll", "step", "use", "extend", "configure", "macro"}
_SKIPS = word_set("skip todo fixme failing fails fail")
_HOSTS = frozenset({"Deno", "QUnit", "t", "tap"})
_FOCUS = "focus"


@frozen
class _Scope:
    names: tuple[str, ...] = ()
    setup: tuple[Term, ...] = ()
    wrappers: tuple[Callable[[Term], Term], ...] = ()
    """The loops and conditions around a declaration, outermost first."""
    tags: tuple[str, ...] = ()
    aliases: tuple[tuple[str, Term], ...] = ()
    """Names that the file gives to `it` and `describe`."""

    def within(self, wrapper: Callable[[Term], Term]) -> "_Scope":
        return evolve(self, wrappers=(*self.wrappers, wrapper))

    def after(self, statement: Term) -> "_Scope":
        return self.within(lambda body: block(statement, body))


def read(tree: Term) -> Suite:
    cases = list(_cases(tree, _Scope()))
    if any(_FOCUS in case.tags for case in cases):
        left_out = uncollected("another test in its file is marked `only`")
        cases = [case if _FOCUS in case.tags else evolve(case, body=block(left_out, case.body)) for case in cases]
    statements = statements_of(tree)
    return Suite(cases=tuple(cases), shared=_exports(statements), ambient=NOTHING if cases else _setup(statements))


def _cases(body: Term, scope: _Scope) -> Iterator[Case]:
    statements = statements_of(body)
    aliases = [(each.parts[0].text, each.parts[1]) for each in statements if _is_alias(each)]
    scope = evolve(scope, aliases=(*scope.aliases, *aliases))
    setup = _setup([each for each in statements if not _declares_tests(each, scope) and not _is_alias(each)])
    # Inside a loop, set-up may use the row, so it cannot be shared between cases.
    scope = scope.after(setup) if scope.wrappers else evolve(scope, setup=(*scope.setup, setup))
    for statement in statements:
        if _declares_tests(statement, scope):
            yield from _declared(statement, scope, statements)
        if statement.form is Form.IF and any(each.form is Form.RETURN for each in statements_of(statement.parts[1])):
            scope = scope.after(skip_if(statement.parts[0]))
        elif statement.form is Form.RETURN:
            scope = scope.after(skip_if())


def _declared(term: Term, scope: _Scope, siblings: list[Term]) -> Iterator[Case]:
    match term:
        case Term(Form.CALL) if role := _role(term, scope):
            yield from _registered(term, role, scope)
        case Term(Form.IF, _, (condition, then, otherwise)):
            yield from _cases(then, scope.after(skip_if(negated(condition))))
            yield from _cases(otherwise, scope.after(skip_if(condition)))
        case Term(Form.OPERATION, "and", (condition, then)):
            yield from _cases(then, scope.after(skip_if(negated(condition))))
        case Term(Form.FOR, _, (target, rows, body)):
            yield from _cases(body, scope.within(lambda inner: for_rows(target, rows, inner)))
        case Term(Form.CALL, _, (Term(Form.MEMBER, "forEach" | "map", (rows,)), Term(Form.FUNCTION) as each)):
            target = next(iter(each.parts[0].parts), NOTHING)
            yield from _cases(each.parts[1], scope.within(lambda inner: for_rows(target, rows, inner)))
        case Term(Form.DECLARE, _, (Term(Form.NAME, title), Term(Form.FUNCTION) as maker)) | (
            Term(Form.FUNCTION, title) as maker
        ):
            yield from _cases(maker.parts[1], _scope_of_maker(title, maker, scope, siblings))
        case _:
            for part in term.parts:
                if _declares_tests(part, scope):
                    yield from _cases(part, scope) if part.form is Form.BLOCK else _declared(part, scope, [])


def _scope_of_maker(title: str, maker: Term, scope: _Scope, siblings: list[Term]) -> _Scope:
    """A function that declares tests does so once for each call of it."""
    uses = [each for other in siblings for each in other.walk() if each.parts[:1] == (name(title),)]
    calls = [listed(arguments_of(each)) for each in uses if each.form is Form.CALL]
    if calls:
        return scope.within(lambda inner: for_rows(maker.parts[0], listed(calls), inner))
    is_used = any(name(title) in other.walk() for other in siblings if other.parts[:1] != (name(title),))
    if is_used or not title or not siblings:
        return scope
    return scope.after(uncollected("nothing calls the function that declares it")) if scope.names else scope


def _registered(term: Term, role: str, scope: _Scope) -> Iterator[Case]:
    arguments = arguments_of(term)
    title = _title(arguments[0])
    callback = next((each for each in reversed(arguments) if each.form is Form.FUNCTION), None)
    parameters = callback.parts[0] if callback else listed(())
    scope = _modified(term.parts[0], parameters, scope)
    for options in (each for each in arguments if each.form is Form.MAP):
        if (skipped := entry(options, *_SKIPS)) is not None:
            scope = scope.after(skip_if(skipped))
        if entry(options, "only") == TRUE:
            scope = evolve(scope, tags=(*scope.tags, _FOCUS))
    if role == "group":
        yield from _cases(callback.parts[1] if callback else NOTHING, evolve(scope, names=(*scope.names, title)))
        return
    if callback:
        # A test that takes a callback or a context may finish after its function has returned.
        waits = [operation("waits")] if any(each.form is Form.NAME for each in parameters.parts) else []
        body = block(*waits, callback.parts[1])
    else:
        body = call(*arguments[1:], line=term.line) if len(arguments) > 1 else skip_if()
    for wrapper in reversed(scope.wrappers):
        body = wrapper(body)
    yield Case(name=title, scope=scope.names, declaration=term, setup=scope.setup, body=body, tags=scope.tags)


def _title(term: Term) -> str:
    """A computed title, with `${...}` for each part that is not fixed."""
    if term.operator in ("join", "+"):
        return "".join(map(_title, term.parts))
    return term.text if term.form is Form.STRING else f"${{{show(term)}}}"


def _modified(callee: Term, parameters: Term, scope: _Scope) -> _Scope:
    """Apply what stands between `it` and its arguments, such as `.skip` and `.each(rows)`."""
    if callee.form is Form.IF:
        condition, then, otherwise = callee.parts
        skips = [
            skip_if(when) for when, each in ((condition, then), (negated(condition), otherwise)) if _is_skipping(each)
        ]
        return scope.after(block(*skips))
    word, argument = last_word(callee), next(iter(arguments_of(callee)), NOTHING)
    if callee.form is Form.NAME and (meaning := dict(scope.aliases).get(word)):
        return _modified(meaning, parameters, evolve(scope, aliases=()))
    if callee.form is Form.CALL and word in ("each", "for"):
        scope = scope.within(lambda body: for_rows(operation("arguments", parameters), _rows(argument), body))
    elif callee.form is Form.CALL and word in ("skipIf", "runIf", "if"):
        scope = scope.after(skip_if(argument if word == "skipIf" else negated(argument)))
    elif callee.form is not Form.CALL and _is_skipping(name(word)):
        scope = scope.after(skip_if())
    elif word in ("only", "fit", "fdescribe"):
        scope = evolve(scope, tags=(*scope.tags, _FOCUS))
    return _modified(callee.parts[0], parameters, scope) if callee.parts else scope


def _is_skipping(callee: Term) -> bool:
    return any(word in _SKIPS or (word[:1] == "x" and word in _TESTS | _GROUPS) for word in words_of(callee))


def _rows(table: Term) -> Term:
    """A table written as a template has a heading, then a cell for each placeholder."""
    if table.operator != "join":
        return table
    heading = [string(word.strip()) for word in table.parts[0].text.split("|")]
    cells = [part for part in table.parts[1:] if part.form is not Form.STRING or part.text.strip("| \t\r\n")]
    starts = range(0, len(cells), len(heading))
    return listed(Term(Form.MAP, "", tuple(map(pair, heading, cells[start:]))) for start in starts)


def _role(term: Term, scope: _Scope) -> str | None:
    """Whether a call declares a test or a group."""
    arguments = arguments_of(term)
    if not arguments or arguments[0].form is Form.FUNCTION:
        return None
    callee = dict(scope.aliases).get(words_of(term)[0], term.parts[0])
    words = words_of(callee.parts[1] if callee.form is Form.IF else callee)
    first = words[1] if words[0] in _HOSTS and words[1:] else words[0]
    if _NOT_TESTS.intersection(words) or (words[-1] in ("each", "for") and callee.form is not Form.CALL):
        return None
    if first in _GROUPS or (first in _TESTS and "describe" in words):
        return "group"
    titled = arguments[0].form is Form.STRING or any(each.form is Form.FUNCTION for each in arguments)
    return "test" if first in _TESTS and titled else None


def _is_alias(statement: Term) -> bool:
    if statement.form not in (Form.DECLARE, Form.ASSIGN) or statement.parts[0].form is not Form.NAME:
        return False
    value = statement.parts[1]
    value = value.parts[1] if value.form is Form.IF else value
    return value.form in (Form.NAME, Form.MEMBER) and words_of(value)[0] in _TESTS | _GROUPS


def _declares_tests(term: Term, scope: _Scope) -> bool:
    known = _TESTS | _GROUPS | _HOSTS | {""} | {alias for alias, _ in scope.aliases}
    return any(each.form is Form.CALL and words_of(each)[0] in known and _role(each, scope) for each in term.walk())


def _setup(statements: list[Term]) -> Term:
    """Hooks come last, as they run after the whole block has."""
    hooks = [each for each in statements if each.form is Form.CALL and last_word(each) in _HOOKS and each.parts[1:]]
    rest = [each for each in statements if each not in hooks and each.form is not Form.RETURN]
    return block(hoisted(rest), *(branch(TRUE, call(hook.parts[-1])) for hook in hooks))


def _exports(statements: list[Term]) -> Term:
    exports: list[Term] = []
    for statement in statements:
        match statement:
            case Term(Form.FUNCTION) | Term(Form.DECLARE, _, (Term(Form.NAME), _)) if not _is_alias(statement):
                exports.append(statement)
            case Term(Form.ASSIGN, _, (target, Term(Form.MAP) as entries)) if last_word(target) == "exports":
                pairs = (each.parts for each in entries.parts if each.form is Form.PAIR)
                exports += [declare(name(key.text), value) for key, value in pairs if value.form is Form.FUNCTION]
            case Term(Form.ASSIGN, _, (target, value)) if "exports" in words_of(target):
                exports.append(declare(name(target.text), value))
            case _:
                pass
    return hoisted(exports)
