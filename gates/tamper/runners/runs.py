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
    extensions: set[str] = Factory(set[str])
    """Settings without which fewer tests run."""
    floors: dict[str, float] = Factory(dict[str, float])
    """Coverage that must be reached."""
    conditions: set[str] = Factory(set[str])
    excuse: str = ""
    """Why its failure fails nothing, if that is so."""

    @classmethod
    def merged(cls, family: str, runs: list["Run"]) -> "Run":
        """Its file is the last that says anything."""
        whole = cls(family=family)
        for run in runs:
            whole.selected |= run.selected
            whole.ignored |= run.ignored
            whole.unmeasured |= run.unmeasured
            whole.limits |= run.limits
            whole.extensions |= run.extensions
            whole.floors |= run.floors
            if not whole.file or run != cls(family=family, file=run.file):
                whole.file = run.file
        return whole

    def kin(self, runs: list["Run"]) -> list["Run"]:
        """Those that may run the same tests."""
        return [run for run in runs if run.family == self.family or "" in (run.family, self.family)]

    def set_floor(self, title: str, value: object) -> None:
        try:
            self.floors[title] = float(str(value).strip().rstrip("%"))
        except ValueError:
            return
