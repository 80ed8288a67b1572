"""Finds the commits that `nh gate` judges: a local branch's, or a pull request's."""

from pathlib import Path

from attrs import frozen

from ...adapters.config.credentials import Credentials
from ...adapters.config.settings import Settings
from ...adapters.git.history import History
from ...adapters.git.mirror import choose_base
from ...adapters.git.program import Git
from ...adapters.git.remote import remote_at
from ...adapters.git.source import Source, repository_root
from ...domain.failures import Trouble


@frozen(kw_only=True)
class Subject:
    history: History
    base: str
    head: str
    title: str
    description: str = ""
    may_run: bool
    """False for code that someone else wrote."""
    notes: tuple[str, ...] = ()


async def local_branch(folder: Path, base_ref: str | None) -> Subject:
    source = await Source.open(await repository_root(str(folder)))
    git, ref = source.git, base_ref or await _default_base(source)
    base = await git.answer("merge-base", "--end-of-options", ref, "HEAD")
    if base is None:
        raise Trouble(f"{ref} is not a commit that shares history with HEAD; fetch it, or name another with --base")
    head = await git.line("rev-parse", "HEAD")
    messages = await git.fields("log", "-z", "--reverse", "--no-show-signature", "--format=%B", f"{base}..{head}", "--")
    title, _, description = "\n".join(messages).strip().partition("\n")
    notes = ("Uncommitted changes were not judged.",) if await source.uncommitted_files() else ()
    return Subject(
        history=History(git),
        base=base,
        head=head,
        title=title or "This change",
        description=description[:16_000],
        may_run=True,
        notes=notes,
    )


async def pull_request(url: str, folder: Path, scratch: Path, settings: Settings, credentials: Credentials) -> Subject:
    """`folder` lends its ways of reaching the forge, if it is a checkout, and is not changed."""
    from ...adapters.forges.projects import connect, find_token
    from ...adapters.forges.pulls import locate_pull
    from ...adapters.git.pulls import fetch_pull

    project, number = locate_pull(url, settings.git)
    pull = await (await connect(project, credentials)).pull(number)
    remote = remote_at(f"{project.url}.git", (await Source.open(folder)).config)
    git = Git(scratch / "pull.git")
    await Git(scratch).run("init", "--quiet", "--bare", "--template=", git.folder)
    token = await find_token(project, credentials)
    base, head = await fetch_pull(remote.with_token(project.origin, token or ""), git, pull)
    return Subject(history=History(git), base=base, head=head, title=pull.title, description=pull.body, may_run=False)


async def _default_base(source: Source) -> str:
    known = await source.branches()

    async def commit_of(name: str) -> str:
        if name not in known:
            raise Trouble(f"the base branch {name!r} is not in this checkout; fetch it, or name another with --base")
        return await source.git.line("rev-parse", known[name])

    name, _ = await choose_base(None, await source.default_branch(set(known)), History(source.git), commit_of)
    return known[name]
