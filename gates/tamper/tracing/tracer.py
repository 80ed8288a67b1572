"""Gathers the checks that one test makes, and notes whatever keeps each from failing it."""

import re
from collections.abc import Callable, Generator
from contextlib import contextmanager

from ...syntax.languages import Language
from ...syntax.terms import (
    NOTHING,
    TRUE,
    Form,
    Term,
    arguments_of,
    call,
    entry,
    last_word,
    member,
    name,
    negated,
    operation,
    words_of,
)
from ..suites.model import UNCOLLECTED
from . import doubles, evasions
from .checks import Check, Obstacle
from .evaluator import Evaluator
from .expectations import Expectation, Relation, expectations_of
from .memory import Memory, key_of
from .values import folded, truth
from .vocabulary import error_of, expects_error, is_failure, raises, read_assertion

_NOISE = re.compile(r"print(ln)?!?|Print\w*|Logf?|log|Helper|Parallel|Run|defer|dbg!|done|end|debug")


class Tracer(Evaluator):
    def __init__(self, memory: Memory, language: Language) -> None:
        super().__init__(memory, language)
        self.checks: list[Check] = []
        self.last_act: Check | None = None
        """That the last call of the product runs, which is all that a test with no assertion shows."""
        self.calls: set[Term] = set()
        self.skipped: Obstacle | None = None
        self.reason = ""
        self.requirements: tuple[Term, ...] = ()
        self.incidental = False
        self._hidden: Obstacle | None = None
        self._awaited = self._waits = False
        self._site = 0
        self._attempt: tuple[Term, int] | None = None
        """What the latest `try` catches, and how many guards stood around it."""
        self.readers |= {
            Form.CALL: self._called,
            Form.AWAIT: self._await,
            Form.ASSERT: self._assert,
            Form.THROW: self._throw,
            Form.TRY: self._try,
            Form.WITH: self._with,
            Form.IMPORT: self._import,
            Form.CLASS: self._class,
        }

    def record(self, expectations: list[Expectation], written: Term, *, incidental: bool = False) -> None:
        self.checks += [self._check(each, written, incidental=incidental) for each in expectations]

    def _check(self, expectation: Expectation, written: Term, *, incidental: bool = False) -> Check:
        return Check(
            expectation=expectation,
            written=written,
            line=self._site or written.line,
            row=self.row,
            effects=self.effects,
            obstacle=self.skipped or self._hidden,
            guards=self.guards,
            requirements=self.requirements,
            doubles=self.memory.doubles,
            awaited=self._awaited,
            incidental=incidental or self.incidental,
        )

    def statement(self, term: Term) -> Term:
        count = len(self.checks)
        with self._hiding(evasions.dropped_result(term, self.language, waits=self._waits)):
            value = super().statement(term)
        if term.form is Form.MEMBER:
            self.record(read_assertion(value, term, self.language) or [], term)
        is_call = term.form is Form.CALL or (term.form is Form.AWAIT and term.parts[0].form is Form.CALL)
        if is_call and len(self.checks) == count and value.form is Form.CALL and not _NOISE.fullmatch(last_word(value)):
            self.effects = hash((self.effects, value))
            self.touch(term.parts[0] if term.form is Form.AWAIT else term)
        return value

    def _called(self, term: Term) -> Term:
        swallows = expects_error(term) and evasions.catches_failures(term, self.language)
        with self._hiding(Obstacle.SWALLOWED if swallows or evasions.silences(term) else None):
            value = self.link(term)
        if value.form is not Form.CALL or self._is_helper(term):
            return value
        if is_failure(value):
            self._fail(term)
        elif (condition := evasions.skip_condition(value)) is not None:
            self._skip(condition, value)
        elif (found := read_assertion(value, term, self.language)) is not None:
            self.record(found, term)
            raised = next((each.subject for each in found if each.relation is Relation.RAISES), None)
            return (
                error_of(raised)
                if raised and expects_error(term.parts[0]) and len(words_of(term)) < 3
                else TRUE
                if self.language is Language.GO
                else value
            )
        else:
            self._act(term, value)
        return value

    def _is_helper(self, term: Term) -> bool:
        """A helper's value was read where the helper made it."""
        known = self.memory.recall(key_of(term.parts[0]) or "")
        return (
            known is not None
            and known.form is Form.FUNCTION
            and known not in self.running
            and self.can_enter(known, len(term.parts) - 1)
        )

    def _act(self, term: Term, value: Term) -> None:
        self.calls.add(value)
        self.memory.doubles |= doubles.replaced_by_call(term, self.memory.imports)
        word = last_word(value)
        if (
            self.language is Language.RUST
            and word in ("unwrap", "expect", "unwrap_err", "expect_err")
            and value.parts[0].parts
        ):
            kind = name("Err" if word.endswith("err") else "Ok")
            self.record([Expectation(value.parts[0].parts[0], Relation.TYPE, kind)], term, incidental=kind.text == "Ok")
        if not _NOISE.fullmatch(word):
            self.last_act = self._check(Expectation(value, Relation.RUNS), term)

    def _fail(self, written: Term) -> None:
        """Failing under a condition asserts its opposite. Failing after a `try` asserts that the `try` raises."""
        if self._attempt and self._attempt[1] == len(self.guards) and self.last_act:
            hidden, self._hidden = self._hidden, None
            self.record(raises(self.last_act.expectation.subject, (self._attempt[0],)), written)
            self._hidden = hidden
        elif self.guards:
            guards, self.guards = self.guards, self.guards[:-1]
            self.record(expectations_of(negated(guards[-1])), written)
            self.guards = guards

    def _skip(self, condition: Term, value: Term) -> None:
        condition = folded(operation("and", *self.guards, condition))
        if truth(condition):
            is_uncollected = value.parts[0] == UNCOLLECTED
            self.skipped = Obstacle.UNCOLLECTED if is_uncollected else Obstacle.SKIPPED
            self.reason = value.parts[1].text if is_uncollected else ""
        elif truth(condition) is None:
            self.requirements += tuple(negated(each) for each in evasions.alternatives(condition))

    def _assert(self, term: Term) -> Term:
        condition = self.value(term.parts[0])
        if truth(condition) is False and truth(term.parts[0]) is False:
            self._fail(term)
        else:
            self.record(expectations_of(condition), term)
        return NOTHING

    def _throw(self, term: Term) -> Term:
        if evasions.skip_condition(term.parts[0]) is not None:
            self._skip(TRUE, call(term.parts[0], NOTHING))
        elif len(self.running) <= 1 or "Assertion" in last_word(term.parts[0]) or self._site:
            self._fail(term)
        if self.last_act is None or self.running:
            self.last_act = self.last_act or self._check(Expectation(term, Relation.RUNS), term)
        self.halt = "return"
        return NOTHING

    def _await(self, term: Term) -> Term:
        awaited, self._awaited = self._awaited, True
        value = self.value(term.parts[0])
        self._awaited = awaited
        return value

    def give_back(self, term: Term) -> Term:
        awaited, self._awaited = self._awaited, True
        if term.parts[0].form is Form.MEMBER and self.language is Language.JAVASCRIPT:
            self.statement(term.parts[0])
        super().give_back(term)
        self._awaited = awaited
        return NOTHING

    def _try(self, term: Term) -> Term:
        body, afterwards, *handlers = term.parts
        caught = next((each.parts[0].parts[0] for each in handlers if each.parts[0].parts), NOTHING)
        self._attempt = (caught, len(self.guards)) if handlers else self._attempt
        with self._hiding(Obstacle.SWALLOWED if evasions.swallows(term, self.language) else None):
            self.statement(body)
        halt, self.halt = self.halt, None
        last_act = self.last_act
        action = last_act.expectation.subject if last_act else NOTHING
        for handler in handlers:
            self.bind(handler.parts[1], error_of(action))
            self.guarded(operation("throws", action), handler.parts[2])
        self.last_act = last_act
        self.statement(afterwards)
        self.halt = self.halt or (None if handlers else halt)
        return NOTHING

    def _with(self, term: Term) -> Term:
        manager, target, body = term.parts
        outer_doubles = self.memory.doubles
        if not expects_error(manager):
            value = self.value(manager)
            self.bind(target, value)
            with self._hiding(Obstacle.SWALLOWED if evasions.silences(manager) else None):
                self.statement(body)
        else:
            expected = tuple(self.value(each) for each in manager.parts[1:])
            with self._hiding(Obstacle.SWALLOWED if evasions.catches_failures(manager, self.language) else None):
                last = self.statement(body)
            self.halt = None
            action = last if last != NOTHING or not self.last_act else self.last_act.expectation.subject
            self.record(raises(action, expected), Term(Form.WITH, "", (manager, body), term.line))
            self.bind(target, error_of(action))
        self.memory.doubles = outer_doubles
        return NOTHING

    def _import(self, term: Term) -> Term:
        self.memory.imports[term.text] = term.parts[0].text
        if doubles.is_fake_source(term.parts[0].text) or doubles.module_key(term.parts[0].text) in self.memory.doubles:
            self.memory.doubles |= {term.text}
        return NOTHING

    def _class(self, term: Term) -> Term:
        """A class made inside a test is there to be called, so its methods are taken to run."""
        for each in term.parts[1].parts:
            if each.form is Form.FUNCTION:
                self.callback(each)
        return name(term.text)

    def operate(self, term: Term) -> Term:
        match term.text:
            case "waits":
                self._waits = True
            case "fixture":
                self._fixture(term.parts[0].text)
            case "yield":
                self.offer(self.held(term.parts[0]))
            case _:
                return super().operate(term)
        return NOTHING

    def _fixture(self, title: str) -> None:
        fixture = self.memory.recall(f"fixture {title}")
        if fixture is None or fixture in self.running or len(self.running) > 10:
            self.memory.declare(title, NOTHING)
        elif not self.memory.recall(f"made {title}"):
            self.memory.declare(f"made {title}", TRUE)
            for parameter in fixture.parts[0].parts:
                self._fixture(parameter.text)
            incidental, self.incidental = self.incidental, True
            value = self.invoke(fixture, [self.held(each) for each in fixture.parts[0].parts], fixture)
            self.incidental = incidental
            self.memory.declare(title, value)

    def assign(self, term: Term) -> Term:
        with self._hiding(evasions.dropped_result(term, self.language, waits=True)):
            value = super().assign(term)
        target = term.parts[0]
        key = key_of(target) or ""
        if target.form in (Form.MEMBER, Form.INDEX) and not key.startswith("self."):
            self.effects = hash((self.effects, target, value))
        is_local = target.form is Form.NAME and (term.form is Form.DECLARE or target.text not in self.memory.imports)
        if not is_local and (replaced := doubles.replaced_by_assignment(target, value)):
            self.memory.doubles |= {replaced}
        return value

    def invoke(self, function: Term, arguments: list[Term] | None, site: Term) -> Term:
        outer = self._site, self._attempt, self.skipped, self.requirements
        is_helper = arguments is not None and bool(function.text)
        self._site, self._attempt = self._site or (site.line if is_helper else 0), None
        value = super().invoke(function, arguments, site)
        self._site, self._attempt = outer[:2]
        if arguments is None:  # A skip inside a subtest ends only that subtest.
            self.skipped, self.requirements = outer[2:]
        return value

    def run_row(self, row: Term, run: Callable[[Term], object], *, single: bool) -> None:
        outer = self.skipped, self.requirements
        marks = entry(row, "marks") if row.form is Form.CALL else None
        for mark in marks.walk() if marks else ():
            if mark.form is Form.CALL and last_word(mark) in ("skipif", "xfail") and arguments_of(mark):
                self._skip(arguments_of(mark)[0], mark)
                break
            if last_word(mark) in ("skip", "xfail"):
                self._skip(TRUE, call(member(mark, "skip")))
        super().run_row(row, run, single=single)
        self.skipped, self.requirements = outer

    @contextmanager
    def _hiding(self, obstacle: Obstacle | None) -> Generator[None]:
        outer, self._hidden = self._hidden, self._hidden or obstacle
        yield
        self._hidden = outer
