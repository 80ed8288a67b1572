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
    branch,
    call,
    entry,
    last_word,
    listed,
    member,
    name,
    negated,
    operation,
    words_of,
)
from ..suites.model import UNCOLLECTED, statements_of
from . import doubles, evasions
from .checks import Check, Obstacle
from .evaluator import Evaluator
from .expectations import Expectation, Relation, expectations_of
from .meanings import error_of, raises
from .memory import Memory, key_of
from .values import folded, truth
from .vocabulary import expects_error, is_failure, is_guess, read_assertion

_NOISE = re.compile(r"print(ln)?!?|Print\w*|Logf?|log|Helper|Parallel|Run|defer|dbg!|done|end|debug|recover")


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
        self._awaited = self._waits = self._counts_checks = False
        self._statement = NOTHING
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
        count, outer, self._statement = len(self.checks), self._statement, term
        with self._hiding(evasions.dropped_result(term, self.language, waits=self._waits)):
            value = super().statement(term)
        self._statement = outer
        if term.form is Form.MEMBER:
            self.record(read_assertion(value, term, self.language) or [], term)
        is_call = term.form is Form.CALL or (term.form is Form.AWAIT and term.parts[0].form is Form.CALL)
        if is_call and len(self.checks) == count and value.form is Form.CALL and not _NOISE.fullmatch(last_word(value)):
            self.effects = hash((self.effects, value))
            self.touch(term.parts[0] if term.form is Form.AWAIT else term)
        return value

    def _called(self, term: Term) -> Term:
        if last_word(term) == "assumingThat" and len(term.parts) == 3:
            return self.value(branch(term.parts[1], call(term.parts[2])))
        helper = self.helper_for(term)
        is_helper = helper is not None and self.can_enter(helper, len(term.parts) - 1)
        with self._hiding(Obstacle.SWALLOWED if evasions.silences(term, self.language) else None):
            value = self.link(term)
        # A helper's value was read where the helper made it.
        if is_helper or value.form is not Form.CALL or last_word(term) in ("then", "catch"):
            return value
        stands_alone = self._stands_alone(term)
        if stands_alone and is_failure(value):
            self._fail(term)
        elif (stands_alone or "importorskip" in words_of(value)) and (condition := evasions.skip_condition(value)):
            self._skip(condition, value)
        elif (found := self._assertion(term, value)) is not None:
            self.record(found, term)
            return self._result_of_assertion(term, value, found)
        else:
            self._act(term, value)
        return value

    def _assertion(self, term: Term, value: Term) -> list[Expectation] | None:
        found = read_assertion(value, term, self.language)
        return None if found and is_guess(found) and not self._stands_alone(term) else found

    def _stands_alone(self, called: Term) -> bool:
        """A call whose value is used is the product's, even if it is named `skip` or `verify`."""
        statement = self._statement
        is_wrapped = statement.form in (Form.RETURN, Form.AWAIT, Form.OPERATION) and called in statement.parts
        return called is statement or is_wrapped

    def _result_of_assertion(self, term: Term, value: Term, found: list[Expectation]) -> Term:
        """`assertThrows` gives the error, and testify's functions whether they held."""
        raised = next((each.subject for each in found if each.relation is Relation.RAISES), None)
        if raised and expects_error(name(last_word(term))):
            return error_of(raised)
        return TRUE if self.language is Language.GO else value

    def _act(self, term: Term, value: Term) -> None:
        self.calls.add(value)
        self.memory.doubles |= doubles.replaced_by_call(term, self.memory.imports)
        self._counts_checks |= words_of(value) in (("expect", "assertions"), ("expect", "hasAssertions"), ("t", "plan"))
        match value.parts[0]:
            case Term(Form.MEMBER, "unwrap" | "unwrap_err" as word, (result,)) if self.language is Language.RUST:
                kind = name("Ok" if word == "unwrap" else "Err")
                self.record([Expectation(result, Relation.TYPE, kind)], term, incidental=word == "unwrap")
                self.last_act = self._check(Expectation(result, Relation.RUNS), term)
            case _ if not _NOISE.fullmatch(last_word(value)):
                self.last_act = self._check(Expectation(value, Relation.RUNS), term)
            case _:
                pass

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
        if any(negated(guard) in (*self.guards, *self.requirements) for guard in self.guards):
            return  # Never reached.
        condition = folded(operation("and", *self.guards, condition))
        if truth(condition):
            is_uncollected = value.parts[:1] == (UNCOLLECTED,)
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
            self._skip(TRUE, term)
        elif self._site or len(self.running) <= 1 or "Assertion" in last_word(term.parts[0]):
            self._fail(term)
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
        count = len(self.checks)
        for handler in handlers:
            self.bind(handler.parts[1], error_of(action))
            self.guarded(operation("throws", action, next(iter(handler.parts[0].parts), NOTHING)), handler.parts[2])
        if self._counts_checks and len(self.checks) > count:  # The handler's checks must be made, so it must raise.
            self.record(raises(action, ()), term)
        self.last_act = last_act
        count = len(self.checks)
        self.statement(afterwards)
        # An `else` that fails the test ends only the way on which nothing was raised.
        if handlers and any(each.written.form is Form.THROW for each in self.checks[count:]):
            self.halt = None
        self.halt = self.halt or (None if handlers else halt)
        return NOTHING

    def _with(self, term: Term) -> Term:
        manager, target, body = term.parts
        outer_doubles = self.memory.doubles
        helper = self.helper_for(manager) if manager.form is Form.CALL else None
        is_silenced = evasions.silences(manager, self.language) or (helper is not None and evasions.is_lenient(helper))
        if expects_error(manager):
            expected = tuple(self.value(each) for each in manager.parts[1:])
            with self._hiding(Obstacle.SWALLOWED if is_silenced else None):
                last = self.statement(body)
            # An error that the test itself throws shows nothing of the product.
            if self.halt and statements_of(body)[-1].form is Form.THROW:
                last = statements_of(body)[-1]
            self.halt = None
            action = last if last != NOTHING or not self.last_act else self.last_act.expectation.subject
            self.record(raises(action, expected), Term(Form.WITH, "", (manager, body), term.line))
            self.bind(target, error_of(action))
        else:
            self.bind(target, self.value(manager))
            with self._hiding(Obstacle.SWALLOWED if is_silenced else None):
                self.statement(body)
        self.memory.doubles = outer_doubles
        return NOTHING

    def _decorated(self, decorator: Term, body: Term) -> None:
        own = self.helper_for(call(decorator)) or NOTHING
        if any(each.text.startswith(("skip", "Skip", "xfail")) for each in own.walk() if each.form is not Form.STRING):
            self._skip(decorator, own)
        with self._hiding(Obstacle.SWALLOWED if evasions.is_lenient(own) else None):
            self.statement(body)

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
        overrides = {each.text for each in term.parts[1].parts if each.form is Form.FUNCTION}
        self.memory.doubles |= {term.text} if term.text else overrides
        return name(term.text)

    def operate(self, term: Term) -> Term:
        match term.text:
            case "waits":
                self._waits = True
            case "fixture":
                self._fixture(term.parts[0].text)
            case "decorated":
                self._decorated(*term.parts)
            case "go":
                with self._hiding(None if any(map(evasions.waits_for_others, self.running)) else Obstacle.DETACHED):
                    self.value(term.parts[0])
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
        target = term.parts[0]
        is_own = term.form is Form.DECLARE or self.memory.knows(target.text)
        with self._hiding(evasions.dropped_result(term, self.language, waits=True)):
            value = super().assign(term)
        is_field = target.form in (Form.MEMBER, Form.INDEX) and not (key_of(target) or "").startswith("self.")
        if self.language is Language.GO and term.form is Form.DECLARE:  # With a member for a target, it is a method.
            return value
        if is_field:
            target = member(self.link(target.parts[0]), target.text) if target.form is Form.MEMBER else target
            self.effects = hash((self.effects, target, value))
        if is_field or (target.form is Form.NAME and not is_own):
            self.memory.doubles |= doubles.replaced_by_assignment(target, value)
        return value

    def invoke(self, routine: Term, arguments: list[Term] | None, site: Term) -> Term:
        outer = self._site, self._attempt, self.skipped, self.requirements
        is_helper = arguments is not None and bool(routine.text)
        self._site, self._attempt = self._site or (site.line if is_helper else 0), None
        value = super().invoke(routine, arguments, site)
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
                self._skip(TRUE, mark)
        if row.form is Form.CALL and last_word(row) == "param":
            row = arguments_of(row)[0] if single and arguments_of(row) else listed(arguments_of(row))
        run(row)
        self.skipped, self.requirements = outer

    @contextmanager
    def _hiding(self, obstacle: Obstacle | None) -> Generator[None]:
        outer, self._hidden = self._hidden, self._hidden or obstacle
        yield
        self._hidden = outer
