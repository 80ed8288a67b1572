"""One small tree for every language, so that whatever reads code is written once.

A term keeps meaning and drops spelling: comments, layout, quotes, brackets, types and casts are gone.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import lru_cache


class Form(StrEnum):
    """What a term is. The comment gives its text, then its parts."""

    NAME = "name"  # the name
    NUMBER = "number"  # its value
    STRING = "string"  # its value
    CONSTANT = "constant"  # true, false, null or undefined
    LIST = "list"  # ; items
    MAP = "map"  # its type, if it has one; pairs
    PAIR = "pair"  # ; key, value. A keyword argument is one too
    CALL = "call"  # ; callee, arguments
    MEMBER = "member"  # the member; its owner
    INDEX = "index"  # ; owner, index
    OPERATION = "operation"  # the operator; operands
    AWAIT = "await"  # ; value
    FUNCTION = "function"  # its name; parameters, body, decorators
    CLASS = "class"  # its name; bases, body, decorators. A Rust module is one too
    IMPORT = "import"  # the local name; where it comes from
    BLOCK = "block"  # ; statements
    DECLARE = "declare"  # ; target, value
    ASSIGN = "assign"  # ; target, value
    IF = "if"  # ; condition, then, else
    FOR = "for"  # ; target, rows, body
    WHILE = "while"  # ; condition, body
    TRY = "try"  # ; body, what always follows, handlers
    CATCH = "catch"  # ; types, target, body
    WITH = "with"  # ; manager, target, body
    RETURN = "return"  # ; value
    LEAVE = "leave"  # break or continue
    THROW = "throw"  # ; value
    ASSERT = "assert"  # ; condition
    OTHER = "other"  # what the grammar calls it; whatever it holds


class Term:
    """Equal by content, wherever it stands. Terms share their parts, so comparing goes by a digest made once."""

    __slots__ = ("_digest", "form", "last_line", "line", "parts", "text")
    __match_args__ = ("form", "text", "parts")

    def __init__(self, form: Form, text: str = "", parts: tuple["Term", ...] = (), line: int = 0) -> None:
        self.form = form
        self.text = text
        self.parts = parts
        self.line = line
        self.last_line = line
        self._digest = hash((form, text, *[part._digest for part in parts]))

    def __hash__(self) -> int:
        return self._digest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self._digest == other._digest

    def __repr__(self) -> str:
        return show(self)

    @property
    def operator(self) -> str:
        """Empty unless it is an operation, so that a name or a string is never taken for one."""
        return self.text if self.form is Form.OPERATION else ""

    def having(self, parts: Iterable["Term"]) -> "Term":
        return Term(self.form, self.text, tuple(parts), self.line)

    def walk(self) -> Iterator["Term"]:
        """This term and each distinct term inside it, outermost first."""
        seen: set[int] = set()
        waiting: list[Term] = [self]
        while waiting:
            term = waiting.pop()
            if term._digest not in seen:
                seen.add(term._digest)
                yield term
                waiting.extend(reversed(term.parts))


TRUE = Term(Form.CONSTANT, "true")
FALSE = Term(Form.CONSTANT, "false")
NULL = Term(Form.CONSTANT, "null")
UNDEFINED = Term(Form.CONSTANT, "undefined")
NOTHING = Term(Form.BLOCK)
SCALARS = frozenset({Form.NUMBER, Form.STRING, Form.CONSTANT})


def name(text: str) -> Term:
    return Term(Form.NAME, text)


def string(text: str) -> Term:
    return Term(Form.STRING, text)


def number(value: float) -> Term:
    return Term(Form.NUMBER, repr(value).removesuffix(".0"))


def listed(items: Iterable[Term]) -> Term:
    return Term(Form.LIST, "", tuple(items))


def block(*statements: Term) -> Term:
    return Term(Form.BLOCK, "", statements)


def pair(key: Term, value: Term) -> Term:
    return Term(Form.PAIR, "", (key, value))


def call(callee: Term, *arguments: Term, line: int = 0) -> Term:
    return Term(Form.CALL, "", (callee, *arguments), line)


def member(owner: Term, text: str) -> Term:
    return Term(Form.MEMBER, text, (owner,))


def operation(operator: str, *operands: Term) -> Term:
    return Term(Form.OPERATION, operator, operands)


def negated(condition: Term) -> Term:
    if condition.form is Form.OPERATION and condition.text == "not":
        return condition.parts[0]
    return operation("not", condition)


def declare(target: Term, value: Term) -> Term:
    return Term(Form.DECLARE, "", (target, value))


def branch(condition: Term, then: Term, otherwise: Term = NOTHING) -> Term:
    return Term(Form.IF, "", (condition, then, otherwise))


def loop(target: Term, rows: Term, body: Term) -> Term:
    return Term(Form.FOR, "", (target, rows, body))


def function(title: str, parameters: Iterable[Term], body: Term, decorators: Iterable[Term] = ()) -> Term:
    return Term(Form.FUNCTION, title, (listed(parameters), body, listed(decorators)))


def record(title: str, fields: Iterable[Term]) -> Term:
    """A plain data type, as the function that makes one. A field with a default is a pair."""
    parameters = tuple(fields)
    names = [each.parts[0] if each.form is Form.PAIR else each for each in parameters]
    made = Term(Form.MAP, title, tuple(pair(string(each.text), each) for each in names))
    return function(title, parameters, Term(Form.RETURN, "", (made,)))


def imported(local: str, source: str) -> Term:
    return Term(Form.IMPORT, local, (string(source),))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def words_of(term: Term) -> tuple[str, ...]:
    """The names along a chain: `a.b(x).c` gives a, b, c."""
    words: list[str] = []
    while term.form in (Form.MEMBER, Form.CALL, Form.AWAIT):
        if term.form is Form.MEMBER:
            words.append(term.text)
        term = term.parts[0]
    words.append(term.text if term.form is Form.NAME else "")
    return tuple(reversed(words))


def last_word(term: Term) -> str:
    """What a name, a member or a call is called: `a.b.c(x)` gives c."""
    while term.form is Form.CALL:
        term = term.parts[0]
    return term.text if term.form in (Form.NAME, Form.MEMBER) else ""


@lru_cache(maxsize=4096)
def names_in(term: Term) -> frozenset[str]:
    return frozenset(each.text for each in term.walk() if each.form is Form.NAME or each.form is Form.MEMBER)


def arguments_of(term: Term) -> tuple[Term, ...]:
    """The positional arguments of a call; none for anything else."""
    return tuple(part for part in term.parts[1:] if part.form is not Form.PAIR) if term.form is Form.CALL else ()


def entry(term: Term, *keys: str) -> Term | None:
    """The value of a call's keyword argument, or of a map's key."""
    pairs = (part.parts for part in term.parts if part.form is Form.PAIR)
    return next((value for key, value in pairs if key.text in keys), None)


def show(term: Term, depth: int = 6) -> str:
    """A term for a person to read, cut short where it is deep or long."""
    if depth == 0 and term.parts:
        return "…"
    parts = [show(part, depth - 1) for part in term.parts[:6]] + ["…"] * (len(term.parts) > 6)
    layouts = {
        Form.STRING: lambda: repr(term.text[:60]),
        Form.LIST: lambda: f"[{', '.join(parts)}]",
        Form.MAP: lambda: f"{term.text}{{{', '.join(parts)}}}",
        Form.PAIR: lambda: ": ".join(parts),
        Form.CALL: lambda: f"{parts[0]}({', '.join(parts[1:])})",
        Form.MEMBER: lambda: f"{parts[0]}.{term.text}",
        Form.INDEX: lambda: f"{parts[0]}[{parts[-1]}]",
        Form.OPERATION: lambda: f" {term.text} ".join(parts) if parts[1:] else f"{term.text}({''.join(parts)})",
    }
    if term.form in layouts:
        return layouts[term.form]()
    return f"{term.text or term.form}({', '.join(parts)})" if parts else term.text
