"""Installs a commit's dependencies once, and gives each checkout a private copy of them.

Only the base's set-up may reach any host, and only it is shared between tasks. Whatever a model has had a hand in
is installed behind the hosts that the base used, and stays with that task.
"""

import os
from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from pathlib import Path

import trio
from attrs import evolve, frozen

from ...domain.durations import show_duration
from ...domain.failures import Trouble
from ..config.repo import REPO_CONFIG, RepoConfig
from ..files import copy_tree, remove_tree, resolve_inside
from ..git.history import History
from ..process import NO_SUCH_PROGRAM, Finished
from ..redaction import without_url_credentials
from ..runners.commands import Command
from ..sandbox.network import ANY_HOST, Network
from ..sandbox.shell import Sandbox, Shell
from .copies import Copies
from .environment import VENV_NAMES, is_venv, with_environment
from .leftovers import holds_copy_of_source, is_cargo_target, is_dependency, untracked
from .plan import Plan, digest, is_manifest, make_plan, toolchain_identity
from .store import Setup, Store, note_use, read_setup, write_setup

_INSTALL_TIMEOUT_S = 30 * 60
_FIRST_TEST_RUN_S = 10 * 60
"""That run is only for what it fetches, which happens early, and the task waits for it."""
_OUTPUT_QUOTED = 3000


class InstallFailed(Trouble):
    """An install command ran and failed. On any commit but the base, the change itself may be the cause."""


@frozen(kw_only=True)
class Installer:
    history: History
    sandbox: Sandbox
    base: str
    config: RepoConfig
    shared: Store
    private: Store
    check_out: Callable[[str, Path], Awaitable[Shell]]
    copies: Copies

    async def plan(self, commit: str) -> Plan:
        plan = await make_plan(self.history, commit, base=self.base, config=self.config, sandbox=self.sandbox)
        return evolve(plan, key=digest(plan.key, self.copies.stamp))

    async def for_base(self) -> Setup:
        if setup := read_setup(self._base_record):
            return setup
        plan = await self.plan(self.base)
        setup = await self.shared.find_or_make(plan.key, partial(self._make_first, plan)) if plan.steps else Setup()
        write_setup(self._base_record, setup)
        return setup

    async def for_commit(self, commit: str) -> Setup:
        shared = await self.for_base()
        outdated = shared.follows_source and commit != shared.commit
        if not outdated and not await self._changes_a_manifest(commit):
            return shared
        plan = await self.plan(commit)
        if not plan.steps:
            return Setup()
        # By commit, since install scripts run its code, and what they did must not outlive that code.
        return await self.private.find_or_make(commit, partial(self._make_again, plan, shared))

    def installed_paths(self) -> tuple[str, ...]:
        setups = filter(None, (read_setup(self._base_record), *self.private.setups()))
        return tuple(sorted({path for setup in setups for path in setup.installed}))

    async def furnish(self, shell: Shell, setup: Setup) -> None:
        """Copy `setup` into a fresh checkout."""
        if not setup.folder:
            return
        venvs = [path for path in setup.installed if is_venv(Path(setup.folder, "tree", path))]
        if self.sandbox.has_fixed_paths or not venvs:
            await _copy(setup, setup.installed, shell)
        else:
            # A venv names its own path, and only bubblewrap makes that the same in every checkout.
            await _copy(setup, (path for path in setup.installed if path not in venvs), shell)
            await self._install(await self.plan(setup.commit), await self._behind_learnt_hosts(shell))

    async def rebuild(self, shell: Shell, setup: Setup) -> None:
        """In place of `furnish`, for a checkout whose source is no longer what `setup` was built from."""
        await _copy(setup, filter(partial(is_cargo_target, shell.tree), setup.installed), shell)
        await self._install(await self.plan(setup.commit), await self._behind_learnt_hosts(shell))

    async def for_coder(self, shell: Shell) -> Shell:
        """With the environment and the network of a furnished checkout, whose user may make a venv of their own."""
        return self._with_environment(await self._behind_learnt_hosts(shell))

    async def for_gates(self, shell: Shell, setup: Setup) -> Shell:
        """Only a venv that set-up made counts, since one in the commit could stand in for the test runner."""
        venvs = [name for name in VENV_NAMES if name in setup.installed]
        # Proxy variables change how HTTP clients and their mocks behave, so tests that need no network get none.
        online = (await self.for_base()).tests_fetch or bool(self.sandbox.allow_hosts)
        shell = self._with_environment(await self._behind_learnt_hosts(evolve(shell, online=online)), venvs)
        # `uv run` would otherwise install the project again in each checkout, over the network.
        return evolve(shell, env={**shell.env, "UV_NO_SYNC": "1"}) if venvs else shell

    @property
    def _base_record(self) -> Path:
        key = digest(self.base, self.config, self.copies.stamp, toolchain_identity(self.sandbox))
        return self.shared.root / "bases" / key

    async def _changes_a_manifest(self, commit: str) -> bool:
        files = await self.history.changed_files(self.base, commit) if commit != self.base else ()
        paths = [path for file in files for path in (file.before, file.after) if path]
        if any(is_manifest(path, self.config) for path in paths):
            return True
        # A requirements file can have any name, so only the plans can tell.
        may_list = any(path.endswith((".txt", ".in", ".pip")) for path in paths)
        return may_list and (await self.plan(commit)).key != (await self.plan(self.base)).key

    async def _behind_learnt_hosts(self, shell: Shell) -> Shell:
        return evolve(shell, network=Network((await self.for_base()).hosts))

    def _with_environment(self, shell: Shell, venvs: Iterable[str] = VENV_NAMES) -> Shell:
        return with_environment(shell, (".", *(scope.cwd for scope in self.config.test_commands)), venvs)

    async def _make_first(self, plan: Plan, folder: Path) -> Setup:
        shell = evolve(await self.check_out(plan.commit, folder), network=Network((ANY_HOST,)))
        installed = await self._install(plan, shell)
        # Maven, Gradle and tox fetch most of what they need only now. Whether the tests pass is for the gates to say.
        testing = self._with_environment(evolve(shell, network=Network((ANY_HOST,))))
        with trio.move_on_after(min(self.config.test_timeout.total_seconds(), _FIRST_TEST_RUN_S)):
            for test in plan.tests:
                await testing.run(test.command, cwd=test.cwd, timeout_s=_FIRST_TEST_RUN_S)
        hosts = tuple(sorted(shell.network.reached | testing.network.reached))
        setup = await self._describe(plan, shell, installed)
        return evolve(setup, hosts=hosts, tests_fetch=bool(testing.network.reached))

    async def _make_again(self, plan: Plan, shared: Setup, folder: Path) -> Setup:
        shell = evolve(await self.check_out(plan.commit, folder), network=Network(shared.hosts))
        if shared.folder:
            # Only the caches. With the base's packages in place, a dependency that was dropped would not be missed.
            await _copy(shared, filter(partial(is_cargo_target, shell.tree), shared.installed), shell)
        return await self._describe(plan, shell, await self._install(plan, shell))

    async def _install(self, plan: Plan, shell: Shell) -> set[str]:
        """Returns what is then in the tree, apart from the commit."""
        # These caches repeat what was installed, and would double every copy.
        caches = {
            name: shell.inside(shell.tmp) / name for name in ("PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache")
        }
        env = {"UV_VENV_CLEAR": "1", **{name: str(folder) for name, folder in caches.items()}}
        for step in plan.steps:
            # The environment is made anew, since the step before may have made a venv.
            finished = await self._with_environment(shell).run(
                step.command, cwd=step.cwd, env=env, timeout_s=_INSTALL_TIMEOUT_S
            )
            if not finished.ok:
                raise InstallFailed(self._explain(plan, step, finished))
        return await self._added(plan, shell)

    async def _added(self, plan: Plan, shell: Shell) -> set[str]:
        return await trio.to_thread.run_sync(lambda: untracked(shell.tree, {*plan.paths, *self.copies.paths}))

    def _explain(self, plan: Plan, step: Command, finished: Finished) -> str:
        ending = f"ran past {show_duration(_INSTALL_TIMEOUT_S)}" if finished.timed_out else "failed"
        if finished.exit_code in NO_SUCH_PROGRAM:
            advice = "put the missing program on PATH"
        elif plan.commit != self.base:
            advice = "check the change's dependencies"
        else:
            advice = "repair it"
        output = without_url_credentials(finished.stdout.text.strip()[-_OUTPUT_QUOTED:])
        return (
            f"the dependencies of {plan.commit[:8]} could not be installed: {step} {ending}; "
            f"{advice}, or set another install_cmd in {REPO_CONFIG}. It said:\n{output}"
        )

    async def _describe(self, plan: Plan, shell: Shell, installed: set[str]) -> Setup:
        tree = shell.tree
        left = await self._added(plan, shell)
        dependencies = {path for path in left if is_dependency(tree, path)}
        built = (installed & left) - dependencies
        await remove_tree(shell.tmp)
        self.copies.withdraw(shell.folder)
        return Setup(
            folder=str(shell.folder),
            commit=plan.commit,
            installed=tuple(sorted(dependencies | built)),
            follows_source=bool(built) or any(holds_copy_of_source(tree / path) for path in dependencies),
        )


async def _copy(setup: Setup, paths: Iterable[str], shell: Shell) -> None:
    note_use(setup)
    await copy_tree(Path(setup.folder, "home"), shell.home)
    for path in paths:
        target = shell.tree / path
        # The commit's links must not lead the copy out of the tree.
        if not (resolve_inside(shell.tree, target.parent) and target.parent.is_dir()):
            continue
        # Nor may a `node_modules` of its own take the place of the real one.
        await remove_tree(target)
        await copy_tree(Path(setup.folder, "tree", path), target)
        if is_cargo_target(shell.tree, path):
            await trio.to_thread.run_sync(_renew_sources, shell.tree, setup.installed, abandon_on_cancel=True)


def _renew_sources(tree: Path, installed: Collection[str]) -> None:
    """Cargo goes by time, and would take the set-up's binary for that of any source checked out earlier."""
    for parent, folders, files in os.walk(tree):
        folders[:] = [name for name in folders if os.path.relpath(Path(parent, name), tree) not in (".git", *installed)]
        for name in files:
            os.utime(Path(parent, name), follow_symlinks=False)
