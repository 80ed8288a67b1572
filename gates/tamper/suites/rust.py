"""cargo test, with tokio's and other `::test` attributes, rstest, test-case and tests that a macro declares."""

from collections.abc import Iterator

from ...syntax.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Form,
    Term,
    arguments_of,
    block,
    call,
    last_word,
    listed,
    name,
    negated,
    operation,
    word_set,
    words_of,
)
from .model import UNREAD, Case, Suite, for_rows, hoisted, raising, skip_if, statements_of

_TESTS = word_set("test rstest test_case quickcheck proptest wasm_bindgen_test")
_ONLY_IN_TESTS = call(name("cfg"), name("test"))


def read(tree: Term, *, all_test_code: bool) -> Suite:
    """In a source file only the test modules hold helpers. The rest is the product, which is never looked into."""
    return Suite(
        cases=tuple(_cases(statements_of(tree), (), (), (), all_test_code)),
        shared=_definitions(statements_of(tree)) if all_test_code else NOTHING,
    )


def declared_modules(tree: Term) -> dict[str, Term]:
    """The modules that a file takes from other files, each with the condition under which it is built."""
    modules = (each for each in tree.walk() if each.form is Form.CLASS and each.parts[1] == NULL)
    return {each.text: operation("and", *_conditions(each.parts[2].parts)) for each in modules}


def _cases(
    statements: list[Term], names: tuple[str, ...], setup: tuple[Term, ...], marks: tuple[Term, ...], in_tests: bool
) -> Iterator[Case]:
    marks = (
        *marks,
        *(each.parts[0] for each in statements if each.operator == "attribute"),
    )
    setup = (*setup, _definitions(statements)) if in_tests else setup
    for each in statements:
        if each.form is Form.CLASS:
            own = each.parts[2].parts
            for_tests = in_tests or "test" in each.text or any(name("test") in mark.walk() for mark in own)
            yield from _cases(statements_of(each.parts[1]), (*names, each.text), setup, (*marks, *own), for_tests)
        elif each.form is Form.FUNCTION and any(map(_is_test_mark, each.parts[2].parts)):
            body = block(*_skips((*marks, *each.parts[2].parts)), _body(each))
            yield Case(name=each.text, scope=names, declaration=each, setup=setup, body=body)
        elif each.form is Form.IF:
            yield from _cases(statements_of(each.parts[1]), names, setup, (*marks, each.parts[0]), in_tests)
        elif each.form is Form.CALL and each.parts[1:] and in_tests:
            inner = statements_of(each.parts[1])
            if any(item.form is Form.FUNCTION for item in inner):
                yield from _cases(inner, names, setup, marks, in_tests)
            elif each.parts[1].form is Form.NAME and each.parts[2:]:
                given = each.parts[2:]
                is_readable = given[-1].form is Form.FUNCTION
                body = block(
                    *_skips(marks),
                    listed(given) if is_readable else call(UNREAD, each.parts[0], *given, line=each.line),
                )
                yield Case(name=each.parts[1].text, scope=names, declaration=each, setup=setup, body=body)


def _is_test_mark(mark: Term) -> bool:
    return last_word(mark) in _TESTS or (last_word(mark) == "cfg_attr" and last_word(mark.parts[-1]) in _TESTS)


def _body(test: Term) -> Term:
    parameters, body, marks = test.parts
    plain = [each.parts[0] if each.form is Form.PAIR else each for each in parameters.parts]
    for each in parameters.parts:
        if each.form is Form.PAIR and last_word(each.parts[1]) == "values":
            body = for_rows(each.parts[0], listed(arguments_of(each.parts[1])), body)
    rows = [listed(arguments_of(mark)) for mark in marks.parts if {"case", "test_case"} & set(words_of(mark))]
    if rows:
        cased = [
            each.parts[0] for each in parameters.parts if each.form is Form.PAIR and last_word(each.parts[1]) == "case"
        ]
        body = for_rows(listed(cased or plain), listed(rows), body)
    for mark in marks.parts:
        if last_word(mark) == "should_panic":
            message = next((each for each in mark.walk() if each.form is Form.STRING), NOTHING)
            body = raising(body, NOTHING, message)
    return body


def _skips(marks: tuple[Term, ...]) -> list[Term]:
    skips = [skip_if(negated(condition)) for condition in _conditions(marks)]
    for mark in marks:
        if last_word(mark) == "ignore":
            skips.append(skip_if())
        elif last_word(mark) == "cfg_attr" and any(name("ignore") in each.walk() for each in mark.parts[2:]):
            skips.append(skip_if(_condition(mark.parts[1])))
    return skips


def _conditions(marks: tuple[Term, ...]) -> list[Term]:
    limiting = (mark for mark in marks if last_word(mark) == "cfg" and mark.parts[1:] and mark != _ONLY_IN_TESTS)
    return [_condition(mark.parts[1]) for mark in limiting]


def _condition(predicate: Term) -> Term:
    inner = [_condition(each) for each in arguments_of(predicate)]
    match last_word(predicate):
        case "test":
            return TRUE
        case "FALSE":
            return FALSE
        case "not" if inner:
            return negated(inner[0])
        case "all" | "any" as word:
            return operation("and" if word == "all" else "or", *inner)
        case _ if predicate.form is Form.CONSTANT:
            return predicate
        case _:
            return operation("==", *predicate.parts) if predicate.form is Form.ASSIGN else call(name("cfg"), predicate)


def _definitions(statements: list[Term]) -> Term:
    functions = [each.having([*each.parts[:2], listed(())]) for each in statements if each.form is Form.FUNCTION]
    return hoisted([*functions, *(each for each in statements if each.form in (Form.DECLARE, Form.IMPORT))])
