"""The report that our own reporters write, for runners with no usable one: a JSON object a line, then `null`."""

import json
from collections.abc import Iterator

from .results import Result, Status
from .runner import NoReport, Remains

LISTING = "listing.jsonl"


def read_listing(remains: Remains) -> Iterator[Result]:
    records = [json.loads(line) for line in remains.report(LISTING).splitlines()]
    if records[-1:] != [None]:
        raise NoReport
    for record in records[:-1]:
        yield Result(
            id=remains.relative(record["id"]),
            status=Status(record["status"]),
            name=record["name"],
            place=remains.relative(record["file"]),
            reason=record["reason"],
            output=record["output"],
        )
