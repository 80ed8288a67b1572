"""The checks of `nh doctor`. Each does the real thing in a small way, and each failure says how to put it right."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from enum import StrEnum
from functools import partial
from pathlib import Path

from attrs import frozen

from ..adapters.agent.roles import tool_definition
from ..adapters.config.credentials import Credentials
from ..adapters.config.loading import load_settings
from ..adapters.config.settings import SandboxMode, Settings
from ..adapters.forges.projects import Project, connect, find_token, github_project
from ..adapters.git.program import Git
from ..adapters.git.remote import Remote
from ..adapters.git.source import Source, repository_root
from ..adapters.home import Home
from ..adapters.models.model import Request
from ..adapters.models.program import TESTED_VERSIONS, version_of
from ..adapters.models.provider import Provider
from ..adapters.models.routes import Route, route_of
from ..adapters.sandbox.confine import sandbox_for
from ..adapters.sandbox.shell import Shell
from ..domain.failures import Cause, Trouble

_TRIAL_MAX_TOKENS = 1_024


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@frozen
class Check:
    name: str
    health: Health
    said: str


Finding = tuple[Health, str]


async def check_up(home: Home, repo: Path, show: Callable[[Check], None], offline: bool) -> None:
    credentials, warnings = Credentials(home), list[str]()
    try:
        settings, redact = load_settings(home, warnings.append), credentials.redactor()
        route = route_of(settings)
    except Trouble as unreadable:
        return show(Check("settings", Health.FAILED, str(unreadable)))
    for warning in warnings:
        show(Check("settings", Health.WARNING, warning))

    async def passes(name: str, check: Callable[[], Awaitable[Finding]]) -> bool:
        health, said = Health.FAILED, ""
        try:
            health, said = await check()
        except* Trouble as troubles:
            trouble = Trouble.first_in(troubles)
            advice = "; check the network, any proxy, and the URL in the settings" * (trouble.cause is Cause.OUTAGE)
            said = f"{trouble}{advice}"
        show(Check(name, health, redact.for_publishing(said)))
        return health is not Health.FAILED

    with tempfile.TemporaryDirectory(prefix="nh-doctor-") as scratch:
        doctor = _Doctor(settings, credentials, route, repo, Path(scratch), offline)
        has_git = await passes("git", doctor.git)
        await passes("sandbox", doctor.sandbox)
        has_program = await passes("program", partial(doctor.program, route.program)) if route.program else True
        if await passes("credential", doctor.credential) and has_program:
            for model in dict.fromkeys((route.coder, route.planner, route.reviewer)):
                await passes("model", partial(doctor.model, model))
        await passes("reviewer", doctor.reviewer)
        if has_git:
            await passes("forge", doctor.forge)
    return None


@frozen
class _Doctor:
    settings: Settings
    credentials: Credentials
    route: Route
    repo: Path
    scratch: Path
    offline: bool

    async def git(self) -> Finding:
        if shutil.which("git") is None:
            raise Trouble("git is not on PATH; install it with your package manager")
        git = Git(self.scratch, settings=(("user.name", "nh"), ("user.email", "nh@localhost")))
        try:
            await git.run("init", "--quiet", "--initial-branch=main")
            await git.run("commit", "--quiet", "--allow-empty", "--message=Trial")
        except Trouble as failure:
            raise Trouble(f"{failure}; install git 2.31 or newer") from failure
        return Health.OK, f"{await git.line('--version')} made a commit"

    async def sandbox(self) -> Finding:
        if self.settings.sandbox.mode is SandboxMode.OFF:
            return Health.WARNING, "the model's commands run unconfined, as you; remove `sandbox.mode: off`"
        home = self.credentials.home
        shell = Shell(sandbox=sandbox_for(self.settings, home, self.repo, {}), folder=self.scratch / "sandbox")
        shell.tree.mkdir(parents=True)
        await shell.prove()
        private = [str(path) for path in (home.env, home.config, home.token) if os.path.lexists(path)]
        script = 'echo made > trial && for file; do if test -s "$file"; then exit 1; fi; done'
        trial = await shell.run(["bash", "-c", script, "bash", *private], timeout_s=30)
        if not (trial.ok and (shell.tree / "trial").exists()):
            raise Trouble(f"a command could not write to its tree, or could see into {home.root}; try another NH_HOME")
        return Health.OK, f"a command ran, wrote to its tree, and could not see into {home.root}"

    async def program(self, name: str) -> Finding:
        version = await version_of(name, self.credentials.environment)
        return Health.OK, f"{version} starts; nh is tested with {name} {TESTED_VERSIONS[name]}"

    async def credential(self) -> Finding:
        route = self.route
        has_key = route.key(self.credentials) is not None
        held = f"set in {self.credentials.sources()[route.key_name]}" if has_key else "not set"
        return Health.OK, f"runs are billed to {route.stamp}; {route.key_name} is {held}"

    async def model(self, name: str) -> Finding:
        if self.offline:
            return Health.SKIPPED, f"{name} was not called"
        request = Request(
            model=name,
            system="This is a test of the connection.",
            tools=[tool_definition("finish")],
            messages=[{"role": "user", "content": [{"type": "text", "text": 'Call `finish` with the summary "ok".'}]}],
            max_tokens=_TRIAL_MAX_TOKENS,
        )
        async with (
            contextlib.aclosing(Provider(self.settings, self.credentials)) as provider,
            provider.open(self.route) as model,
        ):
            reply = await model.reply(request)
        if any(block["type"] == "tool_use" for block in reply.content):
            return Health.OK, f"{name} answered, and called a tool"
        fix = "use a model and a chat template that support tools"
        return Health.WARNING, f"{name} answered, but did not call the tool that it was asked to; {fix}"

    async def reviewer(self) -> Finding:
        route = self.route
        if route.coder != route.reviewer:
            return Health.OK, f"{route.reviewer} reviews what {route.coder} writes"
        fix = f"set {route.reviewer_setting} to another"
        return Health.WARNING, f"the coder and the reviewer are the same model, so they share blind spots; {fix}"

    async def forge(self) -> Finding:
        try:
            root = await repository_root(str(self.repo))
        except Trouble:
            return Health.SKIPPED, f"{self.repo} is not a git checkout with a commit; give one with --repo"
        remote = (await Source.open(root)).remote
        if remote is None:
            return Health.OK, f"{root} has no remote, so a task's result is a local branch"
        if self.offline:
            return Health.SKIPPED, f"{remote.name} was not called"
        project = next(filter(None, (github_project(url, self.settings.git) for url in remote.spellings())), None)
        await self._reach(remote, project)
        if project is None:
            fix = "if it is GitHub Enterprise, add its host to git.github_hosts"
            return Health.WARNING, f"{remote.name} answers, but gets a branch and no pull request; {fix}"
        if not await (await connect(project, self.credentials)).may_push():
            raise Trouble(
                f"the token may read {project.url} but not write; put one in {project.token_names[0]} that may"
            )
        return Health.OK, f"{remote.name} answers, and the token's account may write to {project.url}"

    async def _reach(self, remote: Remote, project: Project | None) -> None:
        if project and (token := await find_token(project, self.credentials)):
            remote = remote.with_token(project.origin, token)
        try:
            await remote.heads(self.scratch)
        except Trouble as failure:
            raise Trouble(f"{failure}; make `git fetch {remote.name}` work without a prompt") from failure
