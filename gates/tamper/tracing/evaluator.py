"""Follows test code without running it: variables are replaced by what made them, and helpers by what they do.

This half knows values, calls and control flow. `tracer.py` adds what a test framework means by them.
"""

from collections.abc import Callable, Iterable

from ...syntax.languages import Language
from ...syntax.terms import (
    NOTHING,
    UNDEFINED,
    Form,
    Term,
    call,
    entry,
    function,
    last_word,
    listed,
    member,
    name,
    negated,
    number,
    operation,
    pair,
    string,
    word_set,
)
from .memory import Memory, key_of
from .values import field_of, folded, rows_of, simplified, truth

MAX_STEPS = 100_000
MAX_HELPER_DEPTH = 8
_MAX_NESTING = 120
_MAX_ITEMS = 10_000
_MUTATORS = word_set("append delete extend add push insert pop remove clear update sort reverse unshift splice put")


_TAKING_A_FUNCTION = word_set("forEach for_each map filter then catch")


def _spread(values: Iterable[Term]) -> list[Term]:
    """The values, with each `...[a, b]` opened."""
    opened: list[Term] = []
    for value in values:
        is_spread = value.operator == "..." and value.parts[0].form is Form.LIST
        opened += value.parts[0].parts if is_spread and len(opened) < _MAX_ITEMS else [value]
    return opened


class Evaluator:
    def __init__(self, memory: Memory, language: Language) -> None:
        self.memory = memory
        self.language = language
        self.steps = 0
        self.guards: tuple[Term, ...] = ()
        self.halt: str | None = None
        """Why the statements that follow are not reached: return, break or continue."""
        self.row = NOTHING
        self.effects = 0
        self.running: list[Term] = []
        self.helpers: set[str] = set()
        self._returns: list[Term] = []
        self._nesting = 0
        self.readers: dict[Form, Callable[[Term], Term]] = {
            Form.NAME: self.escaped,
            Form.MEMBER: self.escaped,
            Form.INDEX: self._index,
            Form.LIST: self._list,
            Form.OPERATION: self.operate,
            Form.FUNCTION: self.callback,
            Form.CALL: self.link,
            Form.BLOCK: self._block,
            Form.DECLARE: self.assign,
            Form.ASSIGN: self.assign,
            Form.IF: self._branch,
            Form.FOR: self._loop,
            Form.WHILE: self._repeat,
            Form.RETURN: self.give_back,
            Form.LEAVE: self._leave,
        }

    def value(self, term: Term) -> Term:
        self.steps += 1
        if self._nesting > _MAX_NESTING or self.steps > MAX_STEPS:
            return term
        self._nesting += 1
        if reader := self.readers.get(term.form):
            term = reader(term)
        elif term.parts:
            term = term.having([self.value(part) for part in term.parts])
        self._nesting -= 1
        return term

    def statement(self, term: Term) -> Term:
        if term.form is Form.FUNCTION and term.text and not term.parts[2].parts:
            self.memory.declare(term.text, term)
            return NOTHING
        return self.value(term)

    def held(self, term: Term) -> Term:
        """A value to keep or pass on. A function stays one, and has not run yet."""
        if term.form is Form.FUNCTION:
            return term
        return self.link(term) if term.form is Form.NAME else self.value(term)

    def escaped(self, term: Term) -> Term:
        value = self.link(term)
        return self.callback(value) if value.form is Form.FUNCTION else value

    def link(self, term: Term) -> Term:
        """A name, or one step of a chain of members and calls."""
        if term.form is Form.CALL:
            return self._call(term)
        if term.form not in (Form.NAME, Form.MEMBER):
            return self.held(term)
        key = key_of(term)
        if key and (known := self.memory.recall(key)):
            return known
        if term.form is Form.NAME:
            return term
        if key and key.startswith("self."):
            return name(term.text)
        owner = self.link(term.parts[0])
        if owner.form is Form.MAP and (method := self.memory.recall(f"{owner.text}.{term.text}")):
            return method
        if owner.operator == "error of" and term.text in ("message", "value", "exception"):
            return owner
        if term.text == "length":
            return operation("len", owner)
        return self._field(term.parts[0], owner, string(term.text)) or member(owner, term.text)

    def _field(self, written: Term, owner: Term, key: Term) -> Term | None:
        variable = key_of(written) or ""
        return None if variable in self.memory.touched and not self._row_in(variable) else field_of(owner, key)

    def _index(self, term: Term) -> Term:
        owner, key = map(self.value, term.parts)
        return self._field(term.parts[0], owner, key) or term.having([owner, key])

    def _list(self, term: Term) -> Term:
        return term.having(_spread(map(self.value, term.parts)))

    def operate(self, term: Term) -> Term:
        if term.text == "quoted":
            return term.parts[0]
        if term.text == "alone":
            return self.invoke(function("", (), term.parts[0]), [], term)
        if term.text == "case":
            return self._case(self.value(term.parts[0]), term.parts[1])
        if term.text not in ("and", "or") or len(term.parts) != 2:
            return folded(term.having([self.value(part) for part in term.parts]))
        first = self.value(term.parts[0])
        needed = first if term.operator == "and" else folded(operation("not", first))
        if truth(needed) is False:
            return first
        guards, self.guards = self.guards, (*self.guards, needed) if truth(needed) is None else self.guards
        second = self.value(term.parts[1])
        self.guards = guards
        return folded(term.having([first, second]))

    def _case(self, value: Term, pattern: Term) -> Term:
        """A Rust pattern. `Ok(name)` and its like bind the name, and match whatever is there."""
        match pattern:
            case Term(Form.CALL, _, (Term(_, "Ok" | "Some" | "Err") as kind, Term(Form.NAME, title))) if (
                title.islower()
            ):
                self.memory.declare(title, call(member(value, "unwrap_err" if kind.text == "Err" else "unwrap")))
                return operation("case", value, call(kind, Term(Form.OTHER, "_")))
            case _:
                return operation("case", value, pattern)

    def _call(self, term: Term) -> Term:
        written, *given = term.parts
        callee = self.helper_for(term) or self.link(written)
        if callee.form is Form.FUNCTION:
            if self.can_enter(callee, len(given)):
                self.helpers.add(written.text if written.form is Form.NAME else "")
                return self.invoke(callee, _spread(map(self.held, given)), term)
            callee = name(last_word(written))
        if self.language is Language.JAVA and not given and callee.form not in (Form.NAME, Form.MEMBER):
            return callee  # A record's accessor.
        if callee.form is Form.MEMBER and len(given) == 1 and callee.text in _TAKING_A_FUNCTION:
            each = self.held(given[0])
            if each.form is Form.FUNCTION and (result := self._apply(callee.text, callee.parts[0], each, term)):
                return result
            return call(callee, self.callback(each) if each.form is Form.FUNCTION else each)
        return simplified(call(callee, *_spread(map(self.value, given))), in_rust=self.language is Language.RUST)

    def helper_for(self, called: Term) -> Term | None:
        """The test code's own function that a call names, if there is one."""
        key, count = key_of(called.parts[0]) or "", len(called.parts) - 1
        overload = self.memory.recall(f"{key}/{count}") if self.language is Language.JAVA else None
        known = overload or self.memory.recall(key)
        return known if known and known.form is Form.FUNCTION else None

    def _apply(self, method: str, owner: Term, routine: Term, site: Term) -> Term | None:
        """A method that hands its owner, or each of its rows, to a function."""
        is_chained = owner.operator == "then"
        promise, result = owner.parts if is_chained else (owner, owner)
        if method == "then":
            return operation("then", promise, self.invoke(routine, [result], site))
        if method == "catch":
            caught = call(operation("quoted", routine), operation("quoted", operation("error of", promise)))
            self.guarded(operation("throws", promise, NOTHING), caught)
            return owner
        if method in ("map", "filter") and rows_of(owner) is None:
            return None
        results: list[tuple[Term, Term]] = []
        self.for_each(owner, lambda row: results.append((row, self.invoke(routine, [row], site))))
        if method == "filter":
            verdicts = [truth(result) for _, result in results]
            return None if None in verdicts else listed(row for row, result in results if truth(result))
        return listed(result for _, result in results) if method == "map" else NOTHING

    def can_enter(self, routine: Term, count: int) -> bool:
        parameters = routine.parts[0].parts
        fits = (
            self.language is not Language.JAVA
            or len(parameters) == count
            or any(p.operator == "..." for p in parameters)
        )
        return fits and routine not in self.running and len(self.running) < MAX_HELPER_DEPTH

    def invoke(self, routine: Term, arguments: list[Term] | None, site: Term) -> Term:
        """Run a function's body. With no arguments given, its parameters stand for themselves."""
        outer = self.guards, self._returns
        self._returns = []
        self.running.append(routine)
        with self.memory.frame():
            self._pass(routine.parts[0].parts, arguments)
            last = self.statement(routine.parts[1])
            self._returns = [self.memory.closure(each) for each in self._returns]
        self.running.pop()
        if not self.halt:  # In Rust, a body's last value is its result.
            self.offer(last)
        results = list(dict.fromkeys(self._returns))
        self.guards, self._returns = outer
        self.halt = None
        return results[0] if len(results) == 1 else operation("either", *results) if results else NOTHING

    def _pass(self, parameters: tuple[Term, ...], arguments: list[Term] | None) -> None:
        positional = [each for each in arguments or () if each.form is not Form.PAIR]
        for index, parameter in enumerate(parameters):
            target = parameter.parts[0] if parameter.form is Form.PAIR or parameter.operator == "..." else parameter
            if arguments is None:
                for each in target.walk():
                    if each.form is Form.NAME:
                        self.memory.declare(each.text, NOTHING)
            elif parameter.operator == "...":
                self.bind(target, listed(positional[index:]))
                positional = []
            else:
                given = positional[index] if index < len(positional) else entry(listed(arguments), target.text)
                self.bind(parameter, given or (UNDEFINED if parameter.form is Form.PAIR else NOTHING))

    def callback(self, routine: Term) -> Term:
        """A function handed to other code is taken to run. What is left of it is the last thing that it does."""
        if routine in self.running or len(self.running) >= MAX_HELPER_DEPTH * 2:
            return name(routine.text)
        with self.memory.unsure():
            return operation("does", self.invoke(routine, None, routine))

    def bind(self, target: Term, value: Term, *, declaring: bool = True) -> None:
        match target:
            case Term(Form.PAIR, _, (inner, default)):
                self.bind(inner, self.held(default) if value == UNDEFINED else value)
            case Term(Form.OPERATION, "arguments", (parameters,)):
                spreads = value.form is Form.LIST and (len(parameters.parts) > 1 or len(value.parts) == 1)
                self.bind(parameters, value if spreads else listed([value]))
            case Term(Form.LIST, _, items):
                for index, item in enumerate(items):
                    cell = field_of(value, number(index)) or Term(Form.INDEX, "", (value, number(index)))
                    self.bind(item, NOTHING if value == NOTHING else cell, declaring=declaring)
            case Term(Form.MAP, _, entries):
                for key, inner in (each.parts for each in entries if each.form is Form.PAIR):
                    missing = UNDEFINED if value.form is Form.MAP else member(value, key.text)
                    self.bind(inner, field_of(value, key) or missing)
            case _ if (key := key_of(target)) and (
                "." not in key or key.startswith("self.") or value.form is Form.FUNCTION
            ):
                (self.memory.declare if declaring else self.memory.assign)(key, value)
            case Term(Form.MEMBER, title, (Term(Form.NAME, owner),)) if row := self._row_in(owner):
                self.memory.assign(owner, row.having([pair(string(title), value), *row.parts]))
            case _:
                self.touch(target)

    def _row_in(self, variable: str) -> Term | None:
        """The current row of a table, if the variable holds it. Unlike other values, it stays readable when changed."""
        held = self.memory.recall(variable)
        return held if held and held.form is Form.MAP and held in (self.row, *self.row.parts) else None

    def assign(self, term: Term) -> Term:
        value = self.held(term.parts[1])
        self.bind(term.parts[0], value, declaring=term.form is Form.DECLARE)
        return value

    def touch(self, term: Term) -> None:
        """Note that a call or an assignment may have changed the variables that it names."""
        for each in (*term.parts[:1], *term.parts[0].parts[:1], *term.parts[1:]) if term.parts else ():
            if key := key_of(each):
                self.memory.touched |= {key}
        if term.form is Form.CALL and last_word(term) in _MUTATORS:
            key = key_of(next(iter((*term.parts[0].parts, *term.parts[1:])), NOTHING))
            if key and (held := self.memory.recall(key)) and held.form in (Form.LIST, Form.MAP):
                self.memory.assign(key, operation("changed", held))

    def _block(self, term: Term) -> Term:
        last = NOTHING
        for statement in term.parts:
            if self.halt:
                break
            last = self.statement(statement)
        return last

    def _branch(self, term: Term) -> Term:
        condition = self.value(term.parts[0])
        known = truth(condition)
        if known is not None:
            return self.statement(term.parts[1 if known else 2])
        then, then_halt = self.guarded(condition, term.parts[1])
        otherwise, else_halt = self.guarded(negated(condition), term.parts[2])
        if then_halt and else_halt:
            self.halt = then_halt
        elif then_halt or else_halt:
            self.guards = (*self.guards, negated(condition) if then_halt else condition)
        return NOTHING if then == otherwise == NOTHING else term.having([condition, then, otherwise])

    def guarded(self, condition: Term, body: Term) -> tuple[Term, str | None]:
        """Run code that is reached only under a condition. Gives its value, and how it halts if it does."""
        outer, self.guards = self.guards, (*self.guards, condition)
        with self.memory.unsure(condition):
            value = self.statement(body)
        halt, self.halt = self.halt, None
        # A return further in leaves its own guard on whatever follows.
        inner = self.guards[len(outer) + 1 :]
        self.guards = (*outer, operation("or", negated(condition), *inner)) if inner and not halt else outer
        return value, halt

    def _loop(self, term: Term) -> Term:
        target, table, body = term.parts
        results: list[Term] = []

        def run(row: Term) -> None:
            self.bind(target, row)
            results.append(self.statement(body))

        rows = self.value(table)
        self.for_each(rows, run, single=target.form is Form.NAME)
        results = [each for each in results if each != NOTHING]
        return listed(results) if rows_of(rows) is not None else operation("for each", *results)

    def for_each(self, table: Term, run: Callable[[Term], object], *, single: bool = True) -> None:
        rows = rows_of(table)
        guards, effects, outer_row = self.guards, self.effects, self.row
        if rows is None:
            with self.memory.unsure():
                run(operation("each", table))
            self.guards, self.halt = guards, None
            return
        for row in rows:
            self.row, self.effects = row, effects
            self.run_row(row, run, single=single)
            halt, self.halt, self.guards = self.halt, self.halt if self.halt == "return" else None, guards
            if halt in ("return", "break"):
                break
        self.row = outer_row

    def run_row(self, row: Term, run: Callable[[Term], object], *, single: bool) -> None:
        run(row)

    def _repeat(self, term: Term) -> Term:
        if truth(self.value(term.parts[0])) is not False:
            self.for_each(term, lambda _: self.statement(term.parts[1]))
        return NOTHING

    def give_back(self, term: Term) -> Term:
        self.offer(self.held(term.parts[0]))
        self.halt = "return"
        return NOTHING

    def offer(self, result: Term) -> None:
        if result != NOTHING:
            self._returns.append(result)

    def _leave(self, term: Term) -> Term:
        self.halt = term.text
        return NOTHING
