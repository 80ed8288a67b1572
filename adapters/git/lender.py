"""Where the things that a commit only points to can be had: the user's own copy first, and then its remote."""

from pathlib import Path

from attrs import field, frozen

from .program import Setting
from .remote import Remote
from .source import Source


@frozen(kw_only=True)
class Lender:
    checkout: Path
    git_folder: Path
    """For a submodule, either may be absent."""
    config: list[Setting] = field(repr=False)
    remote: Remote | None
    may_fetch: bool
    """Only for the base, since a commit can name any host."""

    @classmethod
    async def of(cls, checkout: Path, *, may_fetch: bool) -> "Lender":
        source = await Source.open(checkout)
        folder = Path(await source.git.line("rev-parse", "--path-format=absolute", "--git-common-dir"))
        return cls(
            checkout=checkout, git_folder=folder, config=source.config, remote=source.remote, may_fetch=may_fetch
        )
