"""go test, with testify's suites. Subtests are part of the test that starts them."""

import re

from ...syntax.terms import Form, Term, block, call, declare, listed, member, name, string
from .model import UNREAD, Case, Suite, hoisted, skip_if, statements_of, uncollected

_TEST = re.compile(r"(Test|Fuzz|Example)(?![a-z])")
_HOOKS = ("SetupTest", "SetupSuite", "TearDownTest")


def read(tree: Term, source: bytes) -> Suite:
    statements = statements_of(tree)
    functions = [each for each in statements if each.form is Form.FUNCTION]
    suites = {_receiver_type(each) for each in functions if _TEST.match(each.text)}
    definitions = [_defined(each, suites) for each in statements if each.text != "TestMain"]
    start = [call(each.having([listed(()), *each.parts[1:]])) for each in functions if each.text == "init"]
    constraint = re.search(rb"^//\s*(?:go:build|\+build) +(.+?)\s*$", source.partition(b"\npackage ")[0], re.MULTILINE)
    setup = block(
        hoisted(definitions), *start, *(_constraints(constraint[1].decode(errors="replace")) if constraint else ())
    )
    lines = source.decode(errors="replace").split("\n")
    tests = [each for each in functions if _TEST.match(each.text) and each.text != "TestMain"]
    return Suite(
        cases=tuple(case for test in tests if (case := _case(test, setup, functions, lines))),
        shared=hoisted([each for each in definitions if each.form is not Form.IMPORT]),
        ambient=block(*start),
    )


def _constraints(expression: str) -> list[Term]:
    if expression == "ignore":
        return [uncollected("")]
    # Every toolchain that can build the module is newer than a version that its files ask for.
    terms = [each.strip() for each in expression.split("&&") if not re.fullmatch(r"\s*go1\.\d+\s*", each)]
    return [skip_if(call(name("built without"), string(each))) for each in terms]


def _case(test: Term, setup: Term, functions: list[Term], lines: list[str]) -> Case | None:
    _, body, receivers = test.parts
    if test.text.startswith("Example"):
        comments = "\n".join(
            each.strip() for each in lines[test.line : test.last_line] if each.strip().startswith("//")
        )
        output = re.search(r"// *(?:unordered )?output:(.*)", comments, re.IGNORECASE | re.DOTALL)
        if not output:
            return None
        body = block(body, call(UNREAD, name(test.text), string(" ".join(output[1].split())), line=test.line))
    scope = tuple(receiver.parts[0].text for receiver in receivers.parts)
    hooks = [each for each in functions if each.text in _HOOKS and scope and each.parts[2] == receivers]
    return Case(name=test.text, scope=scope, declaration=test, setup=(setup, block(*map(call, hooks))), body=body)


def _receiver_type(function: Term) -> str:
    return "".join(receiver.parts[0].text for receiver in function.parts[2].parts)


def _defined(statement: Term, suites: set[str]) -> Term:
    """A suite's method is filed under the receiver's name, which its tests share. Any other is filed under its type."""
    if statement.form is not Form.FUNCTION or not (kind := _receiver_type(statement)):
        return statement
    owner = statement.parts[2].parts[0].parts[1] if kind in suites else name(kind)
    return declare(member(owner, statement.text), statement.having([*statement.parts[:2], listed(())]))
