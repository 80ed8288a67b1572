"""Every gate by name. `domain/pipeline.py` has their order."""

import importlib

from .change import Gate

_MODULES = {
    "safety": "safety",
    "tamper": "tamper.gate",
    "tests": "tests",
    "repro": "repro",
    "lint": "lint",
    "review": "review",
}


def load_gate(name: str) -> Gate:
    """Imported on demand, so that running one gate pays for no other."""
    return getattr(importlib.import_module(f".{_MODULES[name]}", __package__), f"{name}_gate")
