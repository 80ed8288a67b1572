"""Settings files as plain data. A file that does not parse raises ValueError."""

import configparser
import tomllib
from typing import Any, cast

from ...syntax.languages import parse
from ...syntax.terms import FALSE, TRUE, Form, Term


def entries(value: Any) -> dict[str, Any]:
    return {str(key): each for key, each in cast(dict[Any, Any], value).items()} if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    """A list's items, or any other value alone."""
    return cast(list[Any], value) if isinstance(value, list) else [value]


def texts(value: Any) -> list[str]:
    return [each for each in items(value) if isinstance(each, str)]


def read_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text)


def read_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError) as error:
        raise ValueError(error) from error
    return {title: {key: value or "" for key, value in parser[title].items()} for title in parser.sections()}


def read_yaml(text: str) -> Any:
    import yaml  # Slow to import, and most changes touch no YAML.

    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(error) from error


def read_script(path: str, text: str) -> list[Any]:
    """The object literals of a settings file that is written as code."""
    tree = parse(path, text.encode()).tree
    variables = {each.parts[0].text: each.parts[1] for each in tree.walk() if each.form is Form.DECLARE}

    def data(term: Term, hops: int) -> Any:
        match term:
            case Term(Form.NAME, title) if hops < 2 and title in variables:
                return data(variables[title], hops + 1)
            case Term(Form.MAP, _, pairs):
                return {each.parts[0].text: data(each.parts[1], hops) for each in pairs if each.form is Form.PAIR}
            case Term(Form.LIST, _, values):
                return [data(each, hops) for each in values if each.operator != "..."]
            case Term(Form.STRING | Form.NUMBER, text) | Term(Form.OPERATION, "regex", (Term(_, text),)):
                return text
            case _:
                return {TRUE: True, FALSE: False}.get(term)

    def outermost(term: Term) -> list[Any]:
        return [data(term, 0)] if term.form is Form.MAP else [each for part in term.parts for each in outermost(part)]

    return outermost(tree)
