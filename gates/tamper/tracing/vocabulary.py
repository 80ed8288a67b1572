"""Reads a call of an assertion library as expectations.

The libraries name the same few ideas in a few grammars: `assertEqual(a, b)`, `expect(a).toBe(b)`, `a.should.equal(b)`
and `assertThat(a, is(b))`. Each grammar is reduced to a word, a subject and arguments, and one table reads those.
"""

import re
from collections.abc import Callable

from attrs import frozen

from ...syntax.languages import Language
from ...syntax.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    UNDEFINED,
    Form,
    Term,
    arguments_of,
    call,
    entry,
    last_word,
    listed,
    member,
    name,
    number,
    operation,
    words_of,
)
from ..suites.model import RAISES, UNREAD
from .expectations import (
    Expectation,
    Relation,
    containing,
    equality,
    expectations_of,
    is_vacuous,
    of_type,
    opposite,
    ordering,
    to_digits,
)
from .values import folded, numeric

_Arguments = tuple[Term, ...]
_Reader = Callable[[Term, _Arguments], list[Expectation]]

TEST_CONTEXTS = frozenset({"t", "tt", "tb", "b", "f", "T"})
_LIBRARIES = frozenset({"assert", "require", "Assert", "Assertions", "Require", "strict", "softly"})
_NAMESPACES = _LIBRARIES | {"expect", "chai", "g", "Truth"}
_OPENERS = re.compile(r"[eE]xpect(Async|TypeOf)?|assertThat\w*|then|soft|poll|should")
_ASSERTING = re.compile(r"_?(debug_)?([aA]ssert|[eE]xpect[A-Z_]|[vV]erify|[cC]heck([A-Z_!]|$)|require[A-Z]|eq\w*!)")
_PREFIXES = re.compile(r"^(debug)?(assert|should|to|expect)?(be(?!low|tween))?(is)?(have|has)?(been)?")
_FILLERS = frozenset("to be been is that which and has have with at of same but does still also deep own".split())
_NAVIGATING = frozenset({"hasMessageThat", "hasCauseThat", "extracting", "first", "last", "element", "cause", "size"})
_CONDITIONS = frozenset({"assert", "assert!", "debug_assert!", "ensure!", "assert_", "prop_assert!"})
_NOT_ASSERTIONS = frozenset(
    {"New", "new", "assertAll", "assertThat", "expect", "Require", "Assert", "assertWithMessage"}
)
_SYNONYMS = {"assertTrue": "truthy", "assertFalse": "falsy", "prop_assert_eq!": "equal", "assert_matches!": "equal"}
_DESCRIBING = frozenset({"as", "describedAs", "withFailMessage", "overridingErrorMessage", "withContext"})


@frozen
class _Link:
    word: str
    owner: Term
    call: Term | None

    @property
    def arguments(self) -> _Arguments:
        return self.call.parts[1:] if self.call else ()


def error_of(action: Term) -> Term:
    return operation("error of", action)


def raises(action: Term, arguments: _Arguments) -> list[Expectation]:
    """An error's type and its message are separate expectations, so that losing either one shows."""
    action = _done_by(action)
    values = [each.parts[1] if each.form is Form.PAIR else each for each in arguments if each != NOTHING]
    values = [entry(each, "message") or each if each.form is Form.MAP else each for each in values]
    kinds = [each for each in values if each.form not in (Form.STRING, Form.MAP) and each.text not in ("regex", "does")]
    details = [each for each in values if each not in kinds[:1]]
    message = containing(error_of(action), details[0]) if details else []
    return [Expectation(action, Relation.RAISES, next(iter(kinds), NOTHING)), *message]


def _done_by(action: Term) -> Term:
    return action.parts[0] if action.form is Form.OPERATION and action.text == "does" else action


def _near(tolerance: Callable[[_Arguments], Term]) -> _Reader:
    return lambda subject, given: [Expectation(subject, Relation.NEAR, given[0], tolerance(given[1:]))]


def _digits(default: int) -> Callable[[_Arguments], Term]:
    def tolerance(given: _Arguments) -> Term:
        named = listed(given)
        places = entry(named, "places", "decimal") or next(
            (each for each in given if each.form is not Form.PAIR), number(default)
        )
        return entry(named, "delta") or (places if (digits := numeric(places)) is None else to_digits(digits))

    return tolerance


def _delta(given: _Arguments) -> Term:
    return next(
        (each for part in given for each in part.walk() if each.form is Form.NUMBER), next(iter(given), NOTHING)
    )


def _is(value: Term) -> _Reader:
    return lambda subject, _: equality(subject, value)


def _is_not(value: Term) -> _Reader:
    return lambda subject, _: opposite(equality(subject, value))


def _compares(sign: str) -> _Reader:
    return lambda subject, given: ordering(sign, subject, given[0])


def _called(times: int | None) -> _Reader:
    def read(double: Term, given: _Arguments) -> list[Expectation]:
        count = member(double, "call_count")
        counted = ordering(">=", count, number(1)) if times is None else equality(count, number(times))
        return counted + [Expectation(member(double, "call_args"), Relation.EQUALS, listed(given))] * bool(given)

    return read


# Each entry: the words, how many arguments they need besides the subject, and what they mean.
_MEANINGS: tuple[tuple[str, int, _Reader], ...] = (
    (
        "- equal equals eq eql eqls equalto strictequal deepequal deepstrictequal same sameas sameinstance exactly "
        "equalvalues arrayequals arrayequal iterableequals listequal dictequal setequal tupleequal sequenceequal "
        "multilineequal erroris jsoneq matchinlinesnapshot",
        1,
        lambda subject, given: equality(subject, given[0]),
    ),
    ("containsexactlyinanyorder", 1, lambda subject, given: equality(call(name("sorted"), subject), listed(given))),
    ("countequal elementsmatch members", 1, lambda subject, given: equality(call(name("sorted"), subject), given[0])),
    ("containsexactly", 1, lambda subject, given: equality(subject, listed(given))),
    (
        "true",
        0,
        lambda subject, _: expectations_of(subject) if subject.form is Form.OPERATION else equality(subject, TRUE),
    ),
    ("false", 0, _is(FALSE)),
    ("ok truthy", 0, lambda subject, _: expectations_of(subject)),
    ("falsy", 0, lambda subject, _: expectations_of(folded(operation("not", subject)))),
    ("none null nil nullvalue noerror iferror", 0, _is(NULL)),
    ("undefined", 0, _is(UNDEFINED)),
    ("zero", 0, _is(number(0))),
    ("defined", 0, _is_not(UNDEFINED)),
    ("exist exists present error occurred", 0, _is_not(NULL)),
    ("empty", 0, _is(listed(()))),
    ("length lengthof len size", 1, lambda subject, given: equality(operation("len", subject), given[0])),
    ("greater greaterthan above gt", 1, _compares(">")),
    ("greaterequal greaterorequal greaterthanorequal greaterthanorequalto least atleast gte", 1, _compares(">=")),
    ("less lessthan below lt", 1, _compares("<")),
    ("lessequal lessorequal lessthanorequal lessthanorequalto most atmost lte", 1, _compares("<=")),
    ("positive", 0, lambda subject, _: ordering(">", subject, number(0))),
    ("between within", 2, lambda s, given: ordering(">=", s, given[0]) + ordering("<=", s, given[1])),
    ("almostequal almostequals", 1, _near(_digits(7))),
    ("tobecloseto", 1, _near(_digits(2))),
    ("closeto approximately indelta inepsilon absdiffeq relativeeq approxeq", 1, _near(_delta)),
    ("allclose", 1, lambda subject, given: equality(subject, call(name("approx"), *given))),
    ("in oneof", 1, lambda subject, given: containing(given[0], subject)),
    (
        "contain contains include includes containsstring containequal containtext match matches regex regexp "
        "matchobject startswith endswith subset like errorcontains item containsubstring",
        1,
        lambda subject, given: containing(subject, given[0]),
    ),
    ("equalerror", 1, lambda subject, given: equality(call(member(subject, "Error")), given[0])),
    ("instance instanceof a an typeof type", 1, lambda subject, given: of_type(subject, given[0])),
    (
        "property",
        1,
        lambda subject, given: (
            equality(member(subject, given[0].text), given[1]) if given[1:] else containing(subject, given[0])
        ),
    ),
    ("throw throws thrownby throwerror throwsasync rejects rejected rejectedwith panics", 0, raises),
    ("called calledwith lastcalledwith anycall awaited awaitedwith", 0, _called(None)),
    ("calledonce calledoncewith calledexactlyoncewith awaitedonce awaitedoncewith", 0, _called(1)),
    ("calledtimes callcount", 1, lambda double, given: equality(member(double, "call_count"), given[0])),
)
_WORDS = {word: (needed, reader) for words, needed, reader in _MEANINGS for word in words.split()}
_EXPECTED_FIRST = frozenset(
    "equal equals same exactly equalvalues arrayequals iterableequals indelta inepsilon jsoneq instanceof type regexp".split()
)
_RAISING = re.compile(r"<raises>|raises|warns|assert(Raises|Warns)\w*|(assert|expect)Throws\w*|raisesGroup")


def is_failure(called: Term) -> bool:
    """Whether a call fails the test outright."""
    *owners, word = words_of(called)
    if word in ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "Failf", "FailNow"):
        return bool(owners) and (owners[-1] in TEST_CONTEXTS or (word[0] == "F" and owners[-1] in _LIBRARIES))
    if word == "done" and not owners:
        return any(last_word(each).endswith("Error") for each in called.parts[1:])
    known = not owners or owners[-1] in _LIBRARIES | TEST_CONTEXTS | {"pytest", "expect", "should", "done"}
    return known and word in ("fail", "panic", "panic!", "unreachable", "unreachable!", "bail!")


def expects_error(written: Term) -> bool:
    """Whether a call, or the manager of a `with`, passes only if the code that it is given raises."""
    words = words_of(written)
    return "not" not in words and any(
        _RAISING.fullmatch(word) or re.search("^toThrow|^throws?$|ThrownBy$|^rejects$", word) for word in words
    )


def is_guess(found: list[Expectation]) -> bool:
    """Whether a call was taken for an assertion only because it is named like one, as the product's own may be."""
    return any(each.relation is Relation.SATISFIES and each.expected.form is Form.NAME for each in found)


def read_assertion(value: Term, written: Term, language: Language) -> list[Expectation] | None:
    """What an evaluated call asserts: None when it is no assertion, and empty when it is one that cannot fail."""
    links = _links(value)
    found = _fluent(links)
    # A chain may start with a variable's value, whose own assertions were read when it was assigned.
    for index in range(max(len(links) - len(words_of(written)), 0), len(links)) if found is None else ():
        if links[index].call and (read := _direct(links, index, language)) is not None:
            found = [*(found or ()), *read]
    return found and [each for each in found if not is_vacuous(each)]


def _links(value: Term) -> list[_Link]:
    links: list[_Link] = []
    while len(links) < 40:
        called = value if value.form is Form.CALL else None
        value = value.parts[0] if called else value
        if value.form is not Form.MEMBER:
            links.append(_Link(value.text if value.form is Form.NAME else "", NOTHING, called))
            break
        links.append(_Link(value.text, value.parts[0], called))
        value = value.parts[0]
    return links[::-1]


def _plain(word: str) -> tuple[str, bool]:
    """A matcher's name as the table has it, and whether the name negates it."""
    plain = word.lower().replace("_", "").removesuffix("!")
    negates = False
    for _ in range(2):
        plain = plain if plain in _WORDS else _PREFIXES.sub("", plain) or "-"
        if plain not in _WORDS and (negative := re.match(r"(does)?not|ne$", plain)):
            plain, negates = plain[negative.end() :], True
    is_formatting = plain not in _WORDS and plain.removesuffix("f") in _WORDS  # As testify's Equalf.
    return plain[:-1] if is_formatting else plain, negates


def _matcher(word: str, subject: Term, given: _Arguments, *, negate: bool = False) -> list[Expectation]:
    plain, negates = _plain(word)
    needed, reader = _WORDS.get(plain, (0, None))
    if reader and len(given) >= needed:
        found = reader(subject, given)
    else:
        found = [Expectation(subject, Relation.SATISFIES, call(name(plain), *given))]
    return opposite(found[-1:] if plain.startswith("called") else found[:1]) if negate != negates else found


def _fluent(links: list[_Link]) -> list[Expectation] | None:
    for index, link in enumerate(links[:-1]):
        is_property = link.word == "should" and not link.call and index > 0
        at_root = index == 0 or (not links[index - 1].call and links[index - 1].word in _NAMESPACES)
        if is_property or (link.arguments and (at_root or link.word == "assertThat") and _OPENERS.fullmatch(link.word)):
            return _chain(link.word, link.owner if is_property else link.arguments[0], links[index + 1 :])
        if link.word == "that" and link.arguments and index and links[index - 1].word.startswith("assert"):
            return _chain(link.word, link.arguments[0], links[index + 1 :])
        if link.word == "verify" and link.arguments and links[index + 1].call and index < 2:
            return _verified(link.arguments, links[index + 1])
    return None


def _chain(opener: str, subject: Term, links: list[_Link]) -> list[Expectation]:
    found: list[Expectation] = []
    negate = False
    if opener == "assertThatExceptionOfType" and (thrown := next((k for k in links if k.word == "isThrownBy"), None)):
        links, subject = (
            [_Link("isInstanceOf", NOTHING, call(NOTHING, subject)), *(k for k in links if k is not thrown)],
            next(iter(thrown.arguments), NOTHING),
        )
        opener = "assertThatThrownBy"
    action = _done_by(subject)
    failing = opener.endswith("ThrownBy")
    for link in links:
        word, given = link.word, link.arguments
        if word == "not":
            negate = not negate
        elif word == "rejects":
            failing = True
        elif word in ("To", "Should", "ToNot", "NotTo", "ShouldNot") and given:
            found += _nested(subject, given[0], negate="Not" in word)
        elif word in _DESCRIBING or (
            not link.call and (word in _FILLERS or word.startswith("to") or link is not links[-1])
        ):
            continue
        elif word in _NAVIGATING and link is not links[-1]:
            subject = subject if word == "hasMessageThat" else call(member(subject, word), *given)
        elif failing and (word.startswith("toThrow") or "InstanceOf" in word):
            found += raises(action, given)
        elif failing:
            about = "toContain" if word.startswith(("hasMessage", "withMessage")) else word
            found += raises(action, ()) + _matcher(about, error_of(action), given, negate=negate)
        else:
            found += _matcher(word, subject, given, negate=negate)
    return list(dict.fromkeys(found)) or (raises(action, ()) if opener.endswith("ThrownBy") else [])


def _nested(subject: Term, matcher: Term, *, negate: bool = False) -> list[Expectation]:
    """Hamcrest and Gomega give the matcher as a value."""
    word, given = last_word(matcher), arguments_of(matcher)
    if word in ("is", "not") and given and given[0].form is Form.CALL and not last_word(given[0])[:1].isupper():
        return _nested(subject, given[0], negate=negate != (word == "not"))
    if word == "allOf":
        return [each for inner in given for each in _nested(subject, inner, negate=negate)]
    if word in ("anything", "anyOf"):
        return [Expectation(subject, Relation.EITHER, matcher)]
    return _matcher(word, subject, given, negate=negate)


def _verified(arguments: _Arguments, method: _Link) -> list[Expectation]:
    double = member(arguments[0], method.word)
    mode = arguments[1] if arguments[1:] else call(name("times"), number(1))
    times = next(iter(arguments_of(mode)), number(0 if last_word(mode) == "never" else 1))
    sign = {"atLeast": ">=", "atLeastOnce": ">=", "atMost": "<=", "atMostOnce": "<="}.get(last_word(mode), "==")
    counted = expectations_of(operation(sign, member(double, "call_count"), times))
    return counted + _called(None)(double, method.arguments)[1:]


def _direct(links: list[_Link], index: int, language: Language) -> list[Expectation] | None:
    link = links[index]
    word, given = link.word, link.arguments
    if _RAISING.fullmatch(word):
        return _raising(word, given)
    if word == UNREAD.text:
        return [Expectation(given[0], Relation.SATISFIES, listed(given[1:]))]
    if word in _CONDITIONS and given:
        return expectations_of(given[0])
    if word == "assertThat" and len(given) > 1:
        return _nested(given[-2], given[-1])
    if word in ("expect", "should") and index and given and language is Language.JAVASCRIPT:
        subject = next(each.owner for each in links if each.word == word)
        return _response(subject, given) if word == "expect" else _cypress(subject, given)
    if index and re.match(r"assert_(not_)?(called|any_call|awaited|has_calls)", word):
        return _matcher(word, link.owner, given)
    return _function(word, given, link.owner, language) if _asserts(links, index, language) else None


def _asserts(links: list[_Link], index: int, language: Language) -> bool:
    word, owner = links[index].word, links[index - 1].word if index else ""
    if word in _NOT_ASSERTIONS or word.startswith("ObjectsAre") or word.startswith(("Assertion", "AssertUnwind")):
        return False
    if language is Language.GO and owner in ("s", "suite"):
        return word.lower().removeprefix("not") in _WORDS or bool(_ASSERTING.match(word))
    if language is Language.JAVASCRIPT and owner == "t":
        return word not in ("plan", "end", "log", "test", "pass", "teardown", "timeout", "diagnostic", "after")
    return owner in _LIBRARIES or (owner == "New" and links[0].word in _LIBRARIES) or bool(_ASSERTING.match(word))


def _response(response: Term, given: _Arguments) -> list[Expectation]:
    """SuperTest's `.expect`, which takes a status, a body, a header and its value, or a function."""

    def matching(subject: Term, expected: Term) -> list[Expectation]:
        return containing(subject, expected) if expected.text == "regex" else equality(subject, expected)

    match [each for each in given if each != name("done") and each.text != "does"]:
        case [Term(Form.NUMBER) as status, *body]:
            return equality(member(response, "status"), status) + _response(response, tuple(body))
        case [Term(Form.STRING, header), value, *_]:
            return matching(member(member(response, "headers"), header.lower()), value)
        case [Term(Form.CALL) as matcher, *_]:
            return [Expectation(response, Relation.SATISFIES, matcher)]
        case [body, *_]:
            return matching(member(response, "body" if body.form in (Form.MAP, Form.LIST) else "text"), body)
        case _:
            return []


def _cypress(subject: Term, given: _Arguments) -> list[Expectation]:
    *before, word = given[0].text.split(".")
    return _matcher(word, subject, given[1:], negate="not" in before) if given[0].form is Form.STRING else []


def _raising(word: str, given: _Arguments) -> list[Expectation]:
    action = next((each for each in given if each.text == "does"), None)
    if action is None:
        count = 2 if "Regex" in word else 1
        return raises(call(*given[count:]), given[:count]) if given[count:] else []
    rest = tuple(each for each in given if each is not action)
    return raises(
        action,
        tuple(each for each in rest if word == RAISES.text or "Throws" not in word or each.form is not Form.STRING),
    )


def _function(word: str, given: _Arguments, owner: Term, language: Language) -> list[Expectation]:
    if given and member(name("testing"), "T") in given[0].parts or (given and given[0].text == "testing.T"):
        return []  # Its failure goes to a T that no runner reads.
    if (
        given
        and given[0].form in (Form.NAME, Form.CALL)
        and last_word(given[0]) in TEST_CONTEXTS
        and language is Language.GO
    ):
        given = given[1:]
    if not given:
        return [Expectation(owner, Relation.SATISFIES, name(word))]
    word = _SYNONYMS.get(word, word) if language in (Language.PYTHON, Language.RUST) else word
    plain, _ = _plain(word)
    if plain not in _WORDS:
        # Of a helper that we cannot read, any argument may be the subject.
        return [Expectation(listed(given), Relation.SATISFIES, name(word))]
    if language is Language.JAVA and _starts_with_message(given, _WORDS[plain][0] + 1):
        given = given[1:]
    if language in (Language.JAVA, Language.GO) and plain in _EXPECTED_FIRST and len(given) > 1:
        given = (given[1], given[0], *given[2:])
        word = "closeTo" if plain in ("equals", "arrayequals") and given[2:] and numeric(given[2]) else word
    return _matcher(word, given[0], given[1:])


def _starts_with_message(given: _Arguments, needed: int) -> bool:
    """JUnit 4 takes a message first, and JUnit 5 last."""

    def is_text(term: Term) -> bool:
        return term.form is Form.STRING or (term.text == "+" and any(each.form is Form.STRING for each in term.walk()))

    return len(given) > needed and is_text(given[0]) and not is_text(given[-1]) and given[-1].text != "does"
