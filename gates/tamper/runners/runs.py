"""One way of running the tests, whether a command or a settings file describes it."""

from attrs import Factory, define


@define(kw_only=True)
class Run:
    """Built up while a file is read, and not changed afterwards."""

    family: str
    """The ecosystem whose tests it runs. Empty when it could be any, as with `make test`."""
    file: str = ""
    text: str = ""
    selected: set[str] = Factory(set[str])
    """Patterns for the only files that it runs. None means all."""
    ignored: set[str] = Factory(set[str])
    """Patterns for files that it leaves out."""
    unmeasured: set[str] = Factory(set[str])
    """Patterns for files that coverage leaves out."""
    limits: set[str] = Factory(set[str])
    """Any other setting that runs fewer tests, or lets failures through."""
    floors: dict[str, float] = Factory(dict[str, float])
    """Coverage that must be reached."""
    conditions: set[str] = Factory(set[str])
    excuse: str = ""
    """Why its failure fails nothing, if that is so."""

    def absorb(self, other: "Run") -> None:
        self.selected |= other.selected
        self.ignored |= other.ignored
        self.unmeasured |= other.unmeasured
        self.limits |= other.limits
        self.floors |= other.floors

    def set_floor(self, title: str, value: object) -> None:
        try:
            self.floors[title] = float(str(value).strip().rstrip("%"))
        except ValueError:
            return
