"""Writes to the terminal. Tickets, models and tests wrote most of what is shown, so none of it may control it."""

import json
import re
import sys
from collections.abc import Sequence

import click

# Escape sequences, and the characters that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def harmless(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def say(text: str = "", *, err: bool = False, bold: bool = False, colour: str | None = None) -> None:
    click.secho(harmless(text), err=err, bold=bold or None, fg=colour)


def warn(text: str) -> None:
    say(f"warning: {one_line(text, 1_000)}", err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def say_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[*headings], *([one_line(str(cell), 100) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    say(next(lines), bold=True)
    say("\n".join(lines))


def usd(amount: float) -> str:
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"
