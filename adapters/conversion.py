"""Between JSON and our classes. cattrs would turn null into "None" and "false" into True; this refuses them."""

import typing
from collections.abc import Callable
from enum import StrEnum
from typing import Any, TypeVar

import cattrs
from cattrs.v import format_exception

T = TypeVar("T")


class Malformed(ValueError):
    """The data does not fit. The message says where and why."""


def structure(data: object, kind: type[T]) -> T:
    if not isinstance(data, dict):
        raise Malformed("expected a JSON object")
    try:
        return _converter.structure(data, kind)
    except cattrs.BaseValidationError as error:
        problems = cattrs.transform_error(error, format_exception=_explain)
        raise Malformed("; ".join(problems[:5]).replace("@ $.", "at ")) from None


def unstructure(value: object) -> Any:
    return _converter.unstructure(value)


def map_text(data: Any, change: Callable[[str], str]) -> Any:
    """The same JSON with every string value changed."""
    match data:
        case str():
            return change(data)
        case list() | tuple():
            return [map_text(item, change) for item in typing.cast("list[Any]", data)]
        case dict():
            return {name: map_text(item, change) for name, item in typing.cast("dict[str, Any]", data).items()}
        case _:
            return data


def well_formed(text: str) -> str:
    """Without lone surrogates, which JSON and file names can hold but UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _explain(error: BaseException, kind: type | None) -> str:
    return str(error) if isinstance(error, Malformed) else format_exception(error, kind)


def _text(value: object, _: object = None) -> str:
    if not isinstance(value, str):
        raise Malformed("expected a string")
    return well_formed(value)


def _truth(value: object, _: object) -> bool:
    if not isinstance(value, bool):
        raise Malformed("expected true or false")
    return value


def _number(value: object, _: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e18:
        raise Malformed("expected a number")
    return value


def _integer(value: object, kind: object) -> int:
    if _number(value, kind) % 1:
        raise Malformed("expected a whole number")
    return int(_number(value, kind))


def _member(value: object, kind: type[StrEnum]) -> StrEnum:
    for member in kind:
        if isinstance(value, str) and value.casefold() == member.value.casefold():
            return member
    raise Malformed(f"expected one of {', '.join(member.value for member in kind)}")


def _sequence(value: Any, kind: Any) -> tuple[Any, ...]:
    if type(value) not in (list, tuple):
        raise Malformed("expected a list")
    return tuple(_converter.structure(value, list[typing.get_args(kind)[0]]))  # pyright: ignore


def _text_or_texts(value: object, _: object) -> str | tuple[str, ...]:
    return _text(value) if isinstance(value, str) else _sequence(value, tuple[str, ...])


_converter = cattrs.Converter()
_converter.register_structure_hook(str, _text)
_converter.register_structure_hook(bool, _truth)
_converter.register_structure_hook(float, _number)
_converter.register_structure_hook(int, _integer)
_converter.register_structure_hook_func(lambda kind: typing.get_origin(kind) is tuple, _sequence)
_converter.register_structure_hook_func(lambda kind: kind == str | tuple[str, ...], _text_or_texts)
_converter.register_structure_hook(StrEnum, _member)
