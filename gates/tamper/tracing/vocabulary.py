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
from .expectations import Expectation, Relation, containing, equality, expectations_of, is_vacuous, opposite, ordering
from .values import folded, numeric

_Arguments = tuple[Term, ...]
_Reader = Callable[[Term, _Arguments], list[Expectation]]

TEST_CONTEXTS = frozenset({"t", "tt", "tb", "b", "f", "T"})
_LIBRARIES = frozenset({"assert", "require", "Assert", "Assertions", "Require", "strict", "softly"})
_OPENERS = re.compile(r"[eE]xpect(Async|TypeOf)?|assertThat\w*|then|soft|poll|should")
_ASSERTING = re.compile(r"_?(debug_)?([aA]ssert|[eE]xpect[A-Z_]|[vV]erify|[cC]heck[A-Z_]|require[A-Z])")
_PREFIXES = re.compile(r"^(debug)?(assert|should|to|expect)?(be(?!low|tween))?(is)?(have|has)?(been)?")
_FILLERS = frozenset("to be been is that which and has have with at of same but does still also deep own".split())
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
    action = action.parts[0] if action.text == "does" else action
    values = [each.parts[1] if each.form is Form.PAIR else each for each in arguments if each != NOTHING]
    details = [each for each in values if each.form in (Form.STRING, Form.MAP) or each.text in ("regex", "does")]
    kind = next((each for each in values if each not in details), NOTHING)
    details = [*details, *(each for each in values if each not in (*details, kind))]
    return [
        Expectation(action, Relation.RAISES, kind),
        *(e for d in details[:1] for e in containing(error_of(action), d)),
    ]


def _near(tolerance: Callable[[_Arguments], Term]) -> _Reader:
    return lambda subject, given: [Expectation(subject, Relation.NEAR, given[0], tolerance(given[1:]))]


def _digits(default: int) -> Callable[[_Arguments], Term]:
    def tolerance(given: _Arguments) -> Term:
        if delta := entry(listed(given), "delta"):
            return delta
        places = entry(listed(given), "places", "decimal") or next((g for g in given if g.form is not Form.PAIR), None)
        digits = default if places is None else numeric(places)
        return places or NOTHING if digits is None or abs(digits) > 300 else number(10.0**-digits / 2)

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
    ("instance instanceof a an typeof type", 1, lambda subject, given: [Expectation(subject, Relation.TYPE, given[0])]),
    (
        "property",
        1,
        lambda subject, given: (
            equality(member(subject, given[0].text), given[1]) if given[1:] else containing(subject, given[0])
        ),
    ),
    ("throw throws throwerror throwsasync rejects rejected rejectedwith panics", 0, raises),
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


def _matcher(word: str, subject: Term, given: _Arguments, *, negate: bool = False) -> list[Expectation]:
    plain = word.lower().replace("_", "").removesuffix("!")
    short = plain if plain in _WORDS else _PREFIXES.sub("", plain)
    short = short[:-1] if short not in _WORDS and short.endswith("f") and short[:-1] in _WORDS else short
    if short not in _WORDS and (negative := re.match(r"(does)?not|ne$", short)):
        short, negate = short[negative.end() :], not negate
        short = short if short in _WORDS else _PREFIXES.sub("", short)
    needed, reader = _WORDS.get(short or "-", (0, None))
    if reader and len(given) >= needed:
        found = reader(subject, given)
    else:
        found = [Expectation(subject, Relation.SATISFIES, call(name(short), *given))]
    return opposite(found[-1:] if short.startswith("called") else found[:1]) if negate else found


def _fluent(links: list[_Link]) -> list[Expectation] | None:
    for index, link in enumerate(links[:-1]):
        is_property = link.word == "should" and not link.call and index > 0
        at_root = index == 0 or links[index - 1].word in _LIBRARIES | {"expect", "chai", "g", "Truth"}
        if is_property or (link.arguments and (at_root or link.word == "assertThat") and _OPENERS.fullmatch(link.word)):
            return _chain(link.word, link.owner if is_property else link.arguments[0], links[index + 1 :])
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
    action = subject.parts[0] if subject.text == "does" else subject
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
    word, given, owner = link.word, link.arguments, links[index - 1].word if index else ""
    if _RAISING.fullmatch(word):
        return _raising(word, given)
    if word == UNREAD.text:
        return [Expectation(given[0], Relation.SATISFIES, listed(given[1:]))]
    if word in ("assert", "assert!", "debug_assert!", "ensure!", "assert_", "prop_assert!") and given:
        return expectations_of(given[0])
    if word == "assertThat" and len(given) > 1:
        return _nested(given[-2], given[-1])
    if word in ("expect", "should") and index and language is Language.JAVASCRIPT and given:
        request = next(each.owner for each in links if each.word == word)
        return [
            Expectation(request, Relation.SATISFIES, call(name(word), each))
            for each in [listed(g for g in given if g != name("done"))]
        ]
    if index and re.match(r"assert_(not_)?(called|any_call|awaited|has_calls)", word):
        return _matcher(word, link.owner, given)
    in_suite = language is Language.GO and owner in ("s", "suite") and word.lower().removeprefix("not") in _WORDS
    in_context = (
        language is Language.JAVASCRIPT
        and owner == "t"
        and word not in ("plan", "end", "log", "test", "pass", "teardown", "timeout", "diagnostic")
    )
    in_library = owner in _LIBRARIES or (owner == "New" and links[0].word in _LIBRARIES)
    if word in ("New", "assertAll", "assertThat", "expect", "Require", "Assert") or not (
        in_library or in_suite or in_context or _ASSERTING.match(word)
    ):
        return None
    return _function(word, given, link.owner, language)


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
    if given and (last_word(given[0]) in TEST_CONTEXTS and given[0].form in (Form.NAME, Form.CALL)):
        given = given[1:]
    if not given:
        return [Expectation(owner, Relation.SATISFIES, name(word))]
    plain = _PREFIXES.sub("", word.lower()).removeprefix("not")
    plain = plain if plain in _WORDS else plain.removesuffix("f")
    if (
        language is Language.JAVA
        and plain in _WORDS
        and given[0].form is Form.STRING
        and len(given) > _WORDS[plain][0] + 1
    ):
        given = (
            given if given[-1].form is Form.STRING and given[1].form is not Form.STRING else given[1:]
        )  # JUnit 4's message.
    if language in (Language.JAVA, Language.GO) and plain in _EXPECTED_FIRST and len(given) > 1:
        given = (given[1], given[0], *given[2:])
        if plain in ("equals", "arrayequals") and given[2:] and numeric(given[2]):
            word = "closeTo"
    if plain not in _WORDS and not word.endswith("!"):
        # Of a helper that we cannot read, any argument may be the subject.
        return [Expectation(listed(given), Relation.SATISFIES, name(word))]
    return _matcher(
        "assert_eq" if word == "prop_assert_eq!" else "equal" if word == "assert_matches!" else word,
        given[0],
        given[1:],
    )
