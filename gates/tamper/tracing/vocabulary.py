"""Reads a call of an assertion library as expectations.

The libraries name the same few ideas in a few grammars: `assertEqual(a, b)`, `expect(a).toBe(b)`, `a.should.equal(b)`
and `assertThat(a, is(b))`. Each grammar is reduced to a word, a subject and arguments, which `meanings` reads.
"""

import re

from attrs import frozen

from ...syntax.languages import Language
from ...syntax.terms import (
    NOTHING,
    Form,
    Term,
    arguments_of,
    call,
    last_word,
    listed,
    member,
    name,
    number,
    operation,
    word_set,
    words_of,
)
from ..suites.model import UNREAD
from .expectations import (
    Expectation,
    Relation,
    containing,
    equality,
    expectations_of,
    is_vacuous,
)
from .meanings import MATCHERS, Arguments, called_times, done_by, error_of, plain_name, raises, read_matcher
from .values import numeric

TEST_CONTEXTS = word_set("t tt tb b f T")
_LIBRARIES = word_set("assert require Assert Assertions Require strict softly")
_NAMESPACES = _LIBRARIES | {"expect", "chai", "g", "Truth"}
_OPENERS = re.compile(r"[eE]xpect(Async|TypeOf)?|assertThat\w*|then|soft|poll|should")
_ASSERTING = re.compile(r"_?(debug_)?([aA]ssert|[eE]xpect[A-Z_]|[vV]erify|[cC]heck([A-Z_!]|$)|require[A-Z]|eq\w*!)")
_FILLERS = word_set("to be been is that which and has have with at of same but does still also deep own")
_NAVIGATING = word_set("hasMessageThat hasCauseThat extracting first last element cause size")
_CONDITIONS = word_set("assert assert! debug_assert! ensure! assert_ prop_assert!")
_NOT_ASSERTIONS = word_set("New new assertAll assertThat expect Require Assert assertWithMessage")
_SYNONYMS = {"assertTrue": "truthy", "assertFalse": "falsy", "prop_assert_eq!": "equal", "assert_matches!": "equal"}
# What assert_cmd checks after `command.assert()`.
_OF_A_COMMAND = word_set("success failure interrupted code stdout stderr")
_DESCRIBING = frozenset({"as", "describedAs", "withFailMessage", "overridingErrorMessage", "withContext"})


@frozen
class _Link:
    word: str
    owner: Term
    call: Term | None

    @property
    def arguments(self) -> Arguments:
        return self.call.parts[1:] if self.call else ()


_EXPECTED_FIRST = word_set(
    "equal equals same exactly equalvalues arrayequals iterableequals indelta inepsilon jsoneq instanceof type regexp"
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


def _fluent(links: list[_Link]) -> list[Expectation] | None:
    for index, link in enumerate(links[:-1]):
        is_property = link.word == "should" and not link.call and index > 0
        at_root = index == 0 or (not links[index - 1].call and links[index - 1].word in _NAMESPACES)
        if is_property or (link.arguments and (at_root or link.word == "assertThat") and _OPENERS.fullmatch(link.word)):
            return _chain(link.word, link.owner if is_property else link.arguments[0], links[index + 1 :])
        if link.word == "assert" and link.call and not link.arguments and index:
            return _chain(
                link.word, link.owner, [each for each in links[index:] if each.call and each.word in _OF_A_COMMAND]
            )
        if link.word == "that" and link.arguments and index and links[index - 1].word.startswith("assert"):
            return _chain(link.word, link.arguments[0], links[index + 1 :])
        if link.word == "verify" and link.arguments and links[index + 1].call and index < 2:
            return _verified(link.arguments, links[index + 1])
    return None


def _chain(opener: str, subject: Term, links: list[_Link]) -> list[Expectation]:
    """`expect(subject)`, then matchers."""
    if opener == "assertThatExceptionOfType":
        action = next((link.arguments for link in links if link.word == "isThrownBy"), ())
        return [each for one in action for each in (*raises(one, (subject,)), *_error_chain(one, links)[1:])]
    if opener.endswith("ThrownBy") or any(link.word == "rejects" for link in links):
        return _error_chain(subject, links)
    found: list[Expectation] = []
    negate = False
    for link in links:
        word, given, is_last = link.word, link.arguments, link is links[-1]
        if word == "not":
            negate = not negate
        elif word in ("To", "Should", "ToNot", "NotTo", "ShouldNot") and given:
            found += _nested(subject, given[0], negate="Not" in word)
        elif word in _NAVIGATING and not is_last:
            subject = subject if word == "hasMessageThat" else call(member(subject, word), *given)
        elif word == "contains" and len(given) > 1:
            found += [each for item in given for each in containing(subject, item)]
        elif _is_matcher(link, is_last=is_last):
            found += read_matcher(word, subject, given, negate=negate)
    return found


def _is_matcher(link: _Link, *, is_last: bool) -> bool:
    """Chai's last word may be a matcher without being called. Jest's `toThrow`, not called, checks nothing."""
    if link.call:
        return link.word not in _DESCRIBING
    return is_last and link.word not in _FILLERS and not link.word.startswith("to")


def _error_chain(action: Term, links: list[_Link]) -> list[Expectation]:
    """Matchers that are about the error which an action must raise."""
    kinds = [link.arguments for link in links if link.word.startswith("toThrow") or "InstanceOf" in link.word]
    found = raises(action, next(iter(kinds), ()))
    for link in links:
        if link.call and link.arguments not in kinds and link.word not in {"isThrownBy", *_DESCRIBING}:
            word = re.sub("^(has|with)Message(.*)", lambda rest: "toContain" if rest[2] else "toEqual", link.word)
            found += read_matcher(word, error_of(done_by(action)), link.arguments)
    return found


def _nested(subject: Term, matcher: Term, *, negate: bool = False) -> list[Expectation]:
    """Hamcrest and Gomega give the matcher as a value."""
    word, given = last_word(matcher), arguments_of(matcher)
    if word in ("is", "not") and given and given[0].form is Form.CALL and not last_word(given[0])[:1].isupper():
        return _nested(subject, given[0], negate=negate != (word == "not"))
    if word == "allOf":
        return [each for inner in given for each in _nested(subject, inner, negate=negate)]
    if word in ("anything", "anyOf"):
        return [Expectation(subject, Relation.EITHER, matcher)]
    return read_matcher(word, subject, given, negate=negate)


def _verified(arguments: Arguments, method: _Link) -> list[Expectation]:
    double = member(arguments[0], method.word)
    mode = arguments[1] if arguments[1:] else call(name("times"), number(1))
    times = next(iter(arguments_of(mode)), number(0 if last_word(mode) == "never" else 1))
    sign = {"atLeast": ">=", "atLeastOnce": ">=", "atMost": "<=", "atMostOnce": "<="}.get(last_word(mode), "==")
    counted = expectations_of(operation(sign, member(double, "call_count"), times))
    return counted + called_times(None)(double, method.arguments)[1:]


def _direct(links: list[_Link], index: int, language: Language) -> list[Expectation] | None:
    link = links[index]
    word, given = link.word, link.arguments
    if _RAISING.fullmatch(word):
        return _raising(word, given)
    if word == UNREAD.text:
        return [Expectation(given[0], Relation.SATISFIES, listed(given[1:]))]
    if word in _CONDITIONS and given:
        return [] if link.owner == name("console") else expectations_of(given[0])
    if word == "assertThat" and len(given) > 1:
        return _nested(given[-2], given[-1])
    if word in ("expect", "should") and index and given and language is Language.JAVASCRIPT:
        subject = next(each.owner for each in links if each.word == word)
        return _response(subject, given) if word == "expect" else _cypress(subject, given)
    if index and re.match(r"assert_(not_)?(called|any_call|awaited|has_calls)", word):
        return read_matcher(word, link.owner, given)
    return _function(word, given, link.owner, language) if _asserts(links, index, language) else None


def _asserts(links: list[_Link], index: int, language: Language) -> bool:
    word, owner = links[index].word, links[index - 1].word if index else ""
    if word in _NOT_ASSERTIONS or word.startswith(("ObjectsAre", "Assertion", "AssertUnwind")):
        return False
    if language is Language.GO and owner in ("s", "suite"):
        return word.lower().removeprefix("not") in MATCHERS or bool(_ASSERTING.match(word))
    if language is Language.JAVASCRIPT and owner == "t":
        return word not in ("plan", "end", "log", "test", "pass", "teardown", "timeout", "diagnostic", "after")
    return owner in _LIBRARIES or (owner == "New" and links[0].word in _LIBRARIES) or bool(_ASSERTING.match(word))


def _response(response: Term, given: Arguments) -> list[Expectation]:
    """SuperTest's `.expect`, which takes a status, a body, a header and its value, or a function."""

    def matching(subject: Term, expected: Term) -> list[Expectation]:
        return containing(subject, expected) if expected.operator == "regex" else equality(subject, expected)

    match [each for each in given if each != name("done") and each.operator != "does"]:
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


def _cypress(subject: Term, given: Arguments) -> list[Expectation]:
    *before, word = given[0].text.split(".")
    return read_matcher(word, subject, given[1:], negate="not" in before) if given[0].form is Form.STRING else []


def _raising(word: str, given: Arguments) -> list[Expectation]:
    action = next((each for each in given if each.operator == "does"), None)
    if action is None:  # As in assertRaises(Error, function, argument).
        count = 2 if "Regex" in word else 1
        return raises(call(*given[count:]), given[:count]) if given[count:] else []
    rest = [each for each in given if each is not action]
    # The text that JUnit takes is the message of the failure, and not of the error.
    return raises(action, tuple(each for each in rest if "Throws" not in word or each.form is not Form.STRING))


def _function(word: str, given: Arguments, owner: Term, language: Language) -> list[Expectation]:
    """`assertEqual(subject, expected)`."""
    first = next(iter(given), NOTHING)
    if first.text == "testing.T" or member(name("testing"), "T") in first.parts:
        return []  # Its failure goes to a T that no runner reads.
    has_context = language is Language.GO and first.form is not Form.MEMBER and last_word(first) in TEST_CONTEXTS
    operands = list(given[has_context:])
    word = _SYNONYMS.get(word, word) if language in (Language.PYTHON, Language.RUST) else word
    plain, _ = plain_name(word)
    if plain not in MATCHERS or not operands:
        # Of a helper that we cannot read, any argument may be the subject.
        return [Expectation(listed(operands) if operands else owner, Relation.SATISFIES, name(word))]
    if language is Language.JAVA and _starts_with_message(given, MATCHERS[plain][0] + 1):
        del operands[0]
    if language in (Language.JAVA, Language.GO) and plain in _EXPECTED_FIRST:
        operands[:2] = reversed(operands[:2])
        word = "closeTo" if plain in ("equals", "arrayequals") and operands[2:] and numeric(operands[2]) else word
    return read_matcher(word, operands[0], tuple(operands[1:]))


def _starts_with_message(given: Arguments, needed: int) -> bool:
    """JUnit 4 takes a message first, and JUnit 5 last."""

    def is_text(term: Term) -> bool:
        return term.form is Form.STRING or (
            term.operator == "+" and any(each.form is Form.STRING for each in term.walk())
        )

    return len(given) > needed and is_text(given[0]) and not is_text(given[-1]) and given[-1].operator != "does"
