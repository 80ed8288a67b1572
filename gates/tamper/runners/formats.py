"""Settings files as plain data. A file that does not parse raises ValueError."""

import configparser
import tomllib
from typing import Any, cast

from ...syntax.languages import parse
from ...syntax.terms import FALSE, TRUE, Form, Term, show


def entries(value: Any) -> dict[str, Any]:
    return {str(key): each for key, each in cast(dict[Any, Any], value).items()} if isinstance(value, dict) else {}


def texts(value: Any) -> list[str]:
    """A string, or the strings of a list."""
    return [each for each in (cast(list[Any], value) if isinstance(value, list) else [value]) if isinstance(each, str)]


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

    def data(term: Term, depth: int) -> Any:
        if term.form is Form.NAME and depth < 8 and term.text in variables:
            return data(variables[term.text], depth + 4)
        if term.form is Form.MAP:
            return {each.parts[0].text: data(each.parts[1], depth) for each in term.parts if each.form is Form.PAIR}
        if term.form is Form.LIST:
            return [data(each, depth) for each in term.parts if each.text != "..."]
        if term.text == "regex" and term.parts:
            return term.parts[0].text
        return (
            term == TRUE
            if term in (TRUE, FALSE)
            else term.text
            if term.form in (Form.STRING, Form.NUMBER)
            else []
            if not term.parts
            else show(term)
        )

    def outermost(term: Term) -> list[Any]:
        return [data(term, 0)] if term.form is Form.MAP else [each for part in term.parts for each in outermost(part)]

    return outermost(tree)
