"""What users have stored must always open. A new kind of event adds a line to the file, and no line ever changes."""

import json
from pathlib import Path

from nh.adapters.conversion import structure, unstructure
from nh.domain.events import KINDS

STORED = [json.loads(line) for line in Path(__file__).with_name("stored_events.jsonl").read_text().splitlines()]


def holds(whole, stored):
    """A later version may add fields."""
    if isinstance(stored, dict):
        return all(holds(whole[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return all(holds(*pair) for pair in zip(whole, stored, strict=True))
    return whole == stored


def test_every_kind_of_event_still_opens_as_it_was_stored():
    assert {event["kind"] for event in STORED} == set(KINDS)
    for event in STORED:
        assert holds(unstructure(structure(event["body"], KINDS[event["kind"]])), event["body"]), event["kind"]
