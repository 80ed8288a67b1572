import statistics
import time
from dataclasses import dataclass


@dataclass
class Row:
    name: str
    value: float
    unit: str
    peer: tuple = ()
    """Where the same measure is in the peer's figures."""
    target: float = 1
    """The highest ratio to the peer that will do."""


def median(values):
    return round(statistics.median(values), 3)


def timed(action, runs):
    def once():
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return median([once() for _ in range(runs)])
