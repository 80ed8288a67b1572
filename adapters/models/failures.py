"""What a provider's refusal means for the task, whichever backend heard it."""

import re

from ...domain.failures import Cause
from .model import CallFailed, ContextTooLong

LONGEST_RATE_LIMIT_S = 60
"""A longer wait than this is spent quota: the task gives up its slot and parks."""

_TOO_LONG = re.compile(r"too long|context (window|length|limit|size)|maximum context|too many tokens", re.IGNORECASE)
_NO_CREDIT = re.compile(r"credit|billing|usage limit|spend limit", re.IGNORECASE)


def refusal(
    status: int, said: str, *, key_name: str, model: str, wait_s: float | None = None, billed: bool = False
) -> CallFailed:
    """`status` is 200 for an error that came inside a stream."""
    told = f"the model's server answered{f' {status}' * (status != 200)}: {said[:500]}"
    if status == 413 or (status == 400 and _TOO_LONG.search(said)):
        return ContextTooLong(told, Cause.UNKNOWN)
    if status == 402 or (400 <= status < 500 and wait_s is None and _NO_CREDIT.search(said)):
        return CallFailed(f"the account of {key_name} is out of credit; add some ({told})", Cause.ACCESS)
    if status in (401, 403):
        return CallFailed(f"{key_name} was refused; put a working one in .env ({told})", Cause.ACCESS)
    if status == 429:
        spent = wait_s is not None and wait_s > LONGEST_RATE_LIMIT_S
        return CallFailed(told, Cause.QUOTA if spent else Cause.OUTAGE, wait_s=wait_s, limited=True)
    if status in (200, 408, 409) or status >= 500:
        return CallFailed(told, Cause.OUTAGE, billed=billed, wait_s=wait_s and min(wait_s, LONGEST_RATE_LIMIT_S))
    return CallFailed(f"{told} (model {model})", Cause.UNKNOWN)


def spent_quota(said: str, wait_s: float | None) -> CallFailed:
    return CallFailed(f"the subscription's quota is spent ({said[:500]})", Cause.QUOTA, wait_s=wait_s, limited=True)
