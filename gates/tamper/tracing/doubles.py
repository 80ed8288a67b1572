"""Recognises code that puts a mock, a stub or a fake in the place of something real."""

import re
from collections.abc import Mapping

from ...syntax.terms import Form, Term, arguments_of, entry, last_word, show, word_set, words_of

_MAKERS = word_set("Mock MagicMock AsyncMock create_autospec SimpleNamespace fn mock stub fake")
_PROGRAMMING = re.compile(r"mock(Return|Resolved|Rejected|Implementation)\w*|returnValue|callFake|returns|resolves")
_REPLACING = re.compile(r"patch|setattr|stub|replace|mock|doMock|unstable_mock|spyOn|when|given|defineProperty")
_PASSING_THROUGH = re.compile(r"[cC]allRealMethod|callThrough")
_MODULE_MOCKERS = word_set("mock doMock unstable_mockModule module")
_STUBBERS = word_set("object setattr stub replaceProperty defineProperty")
_FAKE_SOURCE = re.compile(r"(^|[./_-])_*(fake|stub|mock|dummy)s?([./_A-Z-]|$)")


def replaced_by_call(written: Term, imports: Mapping[str, str]) -> set[str]:
    """The names that no longer reach the real thing once this call has run."""
    words = words_of(written)
    if not any(map(_REPLACING.match, words)) or any(map(_PASSING_THROUGH.search, words)):
        return set()
    replaced: set[str] = set()
    link = written
    while link.form in (Form.CALL, Form.MEMBER):
        if link.form is Form.CALL:
            replaced |= _replaced_by_link(link, words, imports)
        link = link.parts[0]
    return replaced - {""}


def _replaced_by_link(link: Term, words: tuple[str, ...], imports: Mapping[str, str]) -> set[str]:
    word, arguments, callee = last_word(link), arguments_of(link), link.parts[0]
    texts = [each.text for each in arguments[:2] if each.form is Form.STRING]
    if entry(link, "wraps"):
        return set()
    if word in _MODULE_MOCKERS and texts and words[0] in ("jest", "vi", "mock", "t"):
        return _replaced_module(texts[0], arguments[1:], imports)
    if word in ("when", "given") and arguments:  # when(a.b()).thenReturn(c), or doReturn(c).when(a).b().
        stubbed = next((each for each in arguments[0].walk() if each.form is Form.CALL), None)
        return {last_word(stubbed) if stubbed else words[-1]}
    if word == "multiple":
        return {each.parts[0].text for each in link.parts if each.form is Form.PAIR}
    if _PROGRAMMING.fullmatch(word) and callee.form is Form.MEMBER:
        owner = callee.parts[0]
        return {last_word(owner.parts[-1] if last_word(owner) == "mocked" else owner)}
    names_its_target = {
        "patch": words[0] in ("patch", "mock", "mocker", "unittest"),
        "replace": words[0] == "sinon",
        "spyOn": any(map(_PROGRAMMING.fullmatch, words)),
        "method": len(arguments) > 2,
    }.get(word, word in _STUBBERS)
    return {texts[0].rpartition(".")[2]} if texts and names_its_target else set()


def _replaced_module(source: str, options: tuple[Term, ...], imports: Mapping[str, str]) -> set[str]:
    inside = [each for option in options for each in option.walk()]
    keys = {each.parts[0].text for each in inside if each.form is Form.PAIR}
    if "spy" in keys:
        return set()
    if any(re.search("Actual|Original", each.text) for each in inside):
        return keys
    return {
        module_key(source),
        *(local for local, origin in imports.items() if module_key(origin) == module_key(source)),
    }


def module_key(source: str) -> str:
    """Stands among the replaced names for a whole module, since its mock may come before its import."""
    return "module " + re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", source).rpartition("/")[2]


def replaced_by_assignment(target: Term, value: Term) -> set[str]:
    """`module.function = lambda: 1`, `double.method.return_value = 1`, `sys.modules["a.b"] = double`, `a.total = 1`."""
    if target.text in ("return_value", "side_effect") and target.parts:
        return {last_word(target.parts[0])}
    if target.form is Form.INDEX:
        return {target.parts[1].text.rpartition(".")[2]} if last_word(target.parts[0]) == "modules" else set()
    return {target.text if value.form is Form.FUNCTION or is_double(value) else forced_key(target, value)}


def forced_key(field: Term, value: Term) -> str:
    """Stands among the replaced names for a field that the test itself sets to a value."""
    return f"{show(field)} = {show(value)}"


def is_double(value: Term) -> bool:
    """Whether a value comes straight out of a mocking library."""
    words = words_of(value)
    maker = words[1] if words[0] in ("jest", "vi", "sinon", "mocker", "Mockito") and words[1:] else words[0]
    return value.form is Form.CALL and maker in _MAKERS


def is_fake_source(source: str) -> bool:
    return bool(_FAKE_SOURCE.search(source)) and not source.startswith(("unittest", "mock", "org.mockito"))
