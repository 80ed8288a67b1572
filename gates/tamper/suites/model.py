"""What a front end says of a test file.

A front end turns its framework's declarations into plain code: a table becomes a loop, a skip mark a call of `SKIP`,
an expected exception a call of `RAISES`. So what follows it knows no decorators, annotations or attributes.
"""

from attrs import frozen

from ...syntax.terms import NOTHING, TRUE, Form, Term, block, branch, call, function, loop, name, operation, string

SKIP = name("<skip>")
UNCOLLECTED = name("<uncollected>")
RAISES = name("<raises>")
UNREAD = name("<unread>")
"""Marks code that checks something in a way that we cannot read, such as a test made by a macro."""


@frozen(kw_only=True, eq=False)
class Case:
    name: str
    scope: tuple[str, ...] = ()
    """The enclosing classes, describe blocks or modules, outermost first."""
    declaration: Term
    """As it is written."""
    setup: tuple[Term, ...] = ()
    """What runs before it, outermost first. Cases share these, so each is evaluated once."""
    body: Term
    tags: tuple[str, ...] = ()
    inherited: bool = False
    """True when its class is not collected itself, so that it runs only if another class extends that one."""

    @property
    def title(self) -> str:
        return " > ".join((*self.scope, self.name))


@frozen(kw_only=True)
class Suite:
    cases: tuple[Case, ...] = ()
    shared: Term = NOTHING
    """The definitions that other test files can use."""
    ambient: Term = NOTHING
    """What it runs around the tests of other files, as an autouse fixture does."""


def skip_if(condition: Term = TRUE) -> Term:
    return branch(condition, call(SKIP))


def uncollected(reason: str) -> Term:
    return call(UNCOLLECTED, string(reason))


def for_rows(target: Term, rows: Term, body: Term) -> Term:
    """A test run once for each row. Its `return` ends only that run."""
    return loop(target, rows, operation("alone", body))


def raising(body: Term, error: Term, message: Term = NOTHING) -> Term:
    return call(RAISES, function("", (), body), error, message, line=body.line)


def statements_of(tree: Term) -> list[Term]:
    """A block's statements, with the blocks among them opened."""
    return [each for part in tree.parts for each in statements_of(part)] if tree.form is Form.BLOCK else [tree]


def hoisted(statements: list[Term]) -> Term:
    """Functions first, for a language in which their order does not matter."""
    return block(*sorted(statements, key=lambda statement: statement.form is not Form.FUNCTION))
