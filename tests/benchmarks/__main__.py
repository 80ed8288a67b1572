"""Measures nh through its installed command, against a model that answers at once. See docs/performance.md."""

import argparse
import contextlib
import functools
import json
import tempfile
from pathlib import Path

from benchmarks import commands, long_run, tamper, tickets
from support.world import World

SECTIONS = {
    "cli": commands.quick_commands,
    "start": commands.start_up,
    "ticket": tickets.with_a_daemon,
    "foreground": tickets.in_the_foreground,
    "control": tickets.pause_and_cancel,
    "long-run": long_run.forty_turns,
    "tamper": tamper.on_a_large_suite,
}


def against_peer(row, peer):
    try:
        theirs = functools.reduce(lambda figures, key: figures[key], row.peer, peer)
    except KeyError:
        return ""
    if not row.peer:
        return ""
    theirs = theirs["median"] if isinstance(theirs, dict) else theirs
    verdict = "met" if row.value <= theirs * row.target else "MISSED"
    return f"peer {theirs:g}, ratio {row.value / theirs:.3f}, target {row.target:.3f}: {verdict}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
    parser.add_argument("--peer", type=Path, help="no-human's figures, as JSON, measured just before on this machine")
    options = parser.parse_args()
    peer = json.loads(options.peer.read_text()) if options.peer else {}
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(World(Path(folder))) as world:
            for row in SECTIONS[name](world):
                print(f"{row.name:58} {row.value:>9.6g} {row.unit:6} {against_peer(row, peer)}", flush=True)


main()
