"""What the actors share. None of it is task state, which only a task's own actor changes."""

from collections import defaultdict

import trio
from attrs import field, frozen

from ..adapters.config.credentials import Credentials
from ..adapters.config.settings import Settings
from ..adapters.home import Home
from ..adapters.models.provider import Provider
from ..adapters.store.log import Log

ASK_S = 60
"""An actor waits on nothing slower than a commit, so by now something is badly wrong."""


@frozen(kw_only=True)
class Services:
    home: Home
    settings: Settings
    credentials: Credentials
    log: Log
    provider: Provider
    mirror_locks: defaultdict[str, trio.Lock] = field(factory=lambda: defaultdict(trio.Lock))
    """By repository."""
