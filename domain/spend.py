"""Money, in integer micro-dollars. A call's worst case is reserved before it is made, so a cap is never passed."""

from enum import StrEnum

from attrs import evolve, frozen

MICROS_PER_USD = 1_000_000
FIRST_MAX_TOKENS = 16_000
FEWEST_MAX_TOKENS = 4_000
"""A reply with less room than this would be cut short, and its cost wasted."""


class Role(StrEnum):
    PLANNER = "planner"
    CODER = "coder"
    INVESTIGATOR = "investigator"
    REVIEWER = "reviewer"


# The earlier roles stop short of the cap, so that there is always enough left to judge their work.
_PERCENT_OF_CAP = {Role.PLANNER: 50, Role.CODER: 80, Role.INVESTIGATOR: 100, Role.REVIEWER: 100}


def micros(usd: float) -> int:
    return round(usd * MICROS_PER_USD)


def dollars(amount: int) -> str:
    return f"${amount / MICROS_PER_USD:,.{4 if 0 < amount < 10_000 else 2}f}"


@frozen(kw_only=True)
class Usage:
    input: int = 0
    """Input tokens that were neither read from the cache nor written to it."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
        )


@frozen(kw_only=True)
class Quote:
    """The most that one call could cost."""

    model: str
    input_tokens: int
    """An upper bound."""
    max_tokens: int
    input_micros: int | None
    """None for a model with no known price, which is capped in tokens instead."""
    output_micros_per_million: int = 0
    billing: str = "api_key"
    """The path that pays, such as `subscription:work`."""

    def micros(self, max_tokens: int) -> int:
        return (self.input_micros or 0) + -(-max_tokens * self.output_micros_per_million // 1_000_000)

    def max_tokens_within(self, room: "Cap") -> int | None:
        """The longest reply that `room` pays for; None when that is too short to be worth asking for."""
        if self.input_micros is None:
            affordable = room.tokens - self.input_tokens
        elif self.input_micros > room.micros:
            return None
        elif self.output_micros_per_million == 0:
            return self.max_tokens
        else:
            affordable = (room.micros - self.input_micros) * 1_000_000 // self.output_micros_per_million
        return min(affordable, self.max_tokens) if affordable >= FEWEST_MAX_TOKENS else None


@frozen
class Cap:
    micros: int
    tokens: int
    """Counts only the tokens of models with no known price."""


@frozen(kw_only=True)
class Reservation:
    call: str
    role: Role
    attempt: int
    quote: Quote
    max_tokens: int

    @property
    def micros(self) -> int:
        return self.quote.micros(self.max_tokens)

    @property
    def worst_usage(self) -> Usage:
        return Usage(input=self.quote.input_tokens, output=self.max_tokens)


@frozen(kw_only=True)
class Account:
    """What one role spent in one attempt."""

    role: Role
    attempt: int
    model: str
    billing: str
    calls: int = 0
    usage: Usage = Usage()
    micros: int = 0


@frozen(kw_only=True)
class Ledger:
    accounts: tuple[Account, ...] = ()
    unpriced_tokens: int = 0
    open: Reservation | None = None
    """A task makes one call at a time."""

    @property
    def micros(self) -> int:
        return sum(account.micros for account in self.accounts)

    def room(self, cap: Cap, role: Role) -> Cap:
        percent = _PERCENT_OF_CAP[role]
        return Cap(cap.micros * percent // 100 - self.micros, cap.tokens * percent // 100 - self.unpriced_tokens)

    def settled(self, usage: Usage, cost: int, *, answered: bool = True) -> "Ledger":
        if self.open is None:
            return self
        key = (self.open.role, self.open.attempt, self.open.quote.model, self.open.quote.billing)
        accounts = {(each.role, each.attempt, each.model, each.billing): each for each in self.accounts}
        old = accounts.get(key, Account(role=key[0], attempt=key[1], model=key[2], billing=key[3]))
        accounts[key] = evolve(old, calls=old.calls + answered, usage=old.usage + usage, micros=old.micros + cost)
        unpriced = usage.total if self.open.quote.input_micros is None else 0
        return Ledger(accounts=tuple(accounts.values()), unpriced_tokens=self.unpriced_tokens + unpriced)
