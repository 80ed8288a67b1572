"""The user's remote, reached from our own repositories with the user's ways of connecting."""

import re
from pathlib import Path

from attrs import evolve, field, frozen

from ...domain.failures import Cause, Trouble
from .program import NO_USER_CONFIG, Git, GitFailed, Setting

_NAME = "nh"
_CONNECTION_KEYS = re.compile(r"(url|credential|http|ssh|protocol|safe)\.|core\.(sshcommand|askpass|gitproxy)$")
_DENIED = re.compile(
    r"authentication failed|permission|denied|could not read (username|password)|not found|error: 40[13]"
    r"|does not appear to be a git repository|host key verification",
    re.IGNORECASE,
)
_REFUSED = re.compile(r"rejected|couldn't find remote ref", re.IGNORECASE)


@frozen(kw_only=True)
class Remote:
    name: str
    url: str = field(repr=False)
    """As the user wrote it. It may hold a token, so it is never stored or shown."""
    push_url: str = field(repr=False)
    settings: tuple[Setting, ...] = field(repr=False)

    def spellings(self) -> list[str]:
        """The URL as written, then as the user's `insteadOf` aliases expand it."""
        aliases = ((key, start) for key, start in self.settings if key.endswith(".insteadof"))
        url = self.push_url
        return [url, *(_subsection(key) + url.removeprefix(start) for key, start in aliases if url.startswith(start))]

    def with_token(self, origin: str, token: str) -> "Remote":
        """Offer `token` to one HTTP origin, if none of the user's own credential helpers answers."""
        helper = "!f() { echo username=x-access-token; echo password=$(git config nh.token); }; f"
        return evolve(self, settings=(*self.settings, (f"credential.{origin}.helper", helper), ("nh.token", token)))

    async def heads(self, ours: Path) -> tuple[str | None, dict[str, str]]:
        """The default branch, and each branch's commit."""
        rows = [
            row.split("\t") for row in await self._run(ours, "ls-remote", "--symref", _NAME, "HEAD", "refs/heads/*")
        ]
        heads = {ref.removeprefix("refs/heads/"): sha for sha, ref in rows if ref.startswith("refs/heads/")}
        default = next((sha.removeprefix("ref: refs/heads/") for sha, ref in rows if ref == "HEAD"), None)
        return default if default in heads else None, heads

    async def fetch(self, ours: Path, ref: str, into: str) -> None:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow", "--no-recurse-submodules")
        await self._run(ours, "fetch", *options, _NAME, f"+{ref}:{into}")

    async def fetch_large_files(self, tree: Path, settings: tuple[Setting, ...]) -> None:
        """What Git LFS holds for the commit that is checked out in `tree`."""
        await evolve(self, settings=(*self.settings, *settings))._run(tree, "lfs", "fetch", _NAME, "HEAD")

    async def push(self, ours: Path, commit: str, branch: str) -> None:
        """Never forces. Git looks first, so pushing again what is already there changes nothing."""
        await self._run(ours, "push", "--quiet", _NAME, f"{commit}:refs/heads/{branch}")

    async def _run(self, ours: Path, *arguments: str) -> list[str]:
        urls = ((f"remote.{_NAME}.url", self.url), (f"remote.{_NAME}.pushurl", self.push_url))
        settings = (*self.settings, *urls[: 1 + (self.push_url != self.url)], ("safe.bareRepository", "all"))
        finished = await Git(ours, as_user=True, settings=settings).attempt(*arguments, env=NO_USER_CONFIG)
        if finished.ok:
            return finished.stdout.text.splitlines()
        failure = f"{self.name}: {GitFailed(arguments[0], finished)}"
        if re.search(r"fetch first|non-fast-forward", failure):
            said = f"someone else has pushed to the task's branch on {self.name}, and nh never forces"
            raise Trouble(f"{said}; apply `nh diff` there yourself, or remove their commits", Cause.UNKNOWN)
        if _REFUSED.search(failure):
            raise Trouble(failure, Cause.UNKNOWN)
        raise Trouble(failure, Cause.ACCESS if _DENIED.search(failure) else Cause.OUTAGE)


def checkout_as_remote(checkout: Path, config: list[Setting]) -> Remote:
    settings = tuple(setting for setting in config if setting[0] == "safe.directory")
    return Remote(name="your checkout", url=str(checkout), push_url=str(checkout), settings=settings)


def remote_at(url: str, config: list[Setting], *, name: str | None = None, push_url: str | None = None) -> Remote:
    settings = tuple(setting for setting in config if _CONNECTION_KEYS.match(setting[0]))
    return Remote(name=name or url, url=url, push_url=push_url or url, settings=settings)


def configured_remote(checkout: Path, config: list[Setting]) -> Remote | None:
    """`origin`, or else the first."""
    values = dict(reversed(config))
    names = [_subsection(key) for key, _ in config if re.fullmatch(r"remote\..+\.url", key)]
    if not names:
        return None
    name = "origin" if "origin" in names else names[0]
    url = values[f"remote.{name}.url"]
    url, push_url = (_anchored(checkout, given) for given in (url, values.get(f"remote.{name}.pushurl", url)))
    return remote_at(url, config, name=name, push_url=push_url)


def _subsection(key: str) -> str:
    return key.partition(".")[2].rpartition(".")[0]


def _anchored(checkout: Path, url: str) -> str:
    return url if ":" in url else str(checkout / Path(url).expanduser())
