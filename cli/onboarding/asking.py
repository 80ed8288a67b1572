"""Asks a model for the commands of an unusual repository. It can only read, and what it says is then proved."""

import contextlib
import re
from collections.abc import Sequence

from ...adapters.agent.agents import Agents
from ...adapters.agent.briefs import Brief, instructions, repository_map, section, sections
from ...adapters.agent.desks import CommitDesk
from ...adapters.agent.loop import Closing
from ...adapters.agent.purse import Purse
from ...adapters.checkouts import Checkouts
from ...adapters.config.loading import policy_of
from ...adapters.models.provider import Provider
from ...adapters.setup.onboarding import Onboarding
from ...domain.failures import Trouble
from ...domain.messages import Blocked
from ...domain.spend import Role, dollars
from ...domain.tickets import Claim
from .trials import Bench, Trial, progress

_QUESTION = """Which shell commands install this repository's dependencies, run its tests and lint it?
Read its manifests, CI definitions and contributor notes. The commands run from the top folder of a fresh checkout,
without root, and Python's get an active venv. Begin your report with these lines, leaving out any that do not apply
or that already work:
install_cmd: COMMAND
test_cmd: COMMAND
lint_cmd: COMMAND"""
_ANSWER = re.compile(r"^[-* ]*(install|test|lint)_cmd: *`?(\S.*?)`? *$", re.MULTILINE)


async def ask_model(bench: Bench, checkouts: Checkouts, tried: Sequence[Trial]) -> Onboarding:
    history, base = checkouts.history, checkouts.base

    async def brief() -> Brief:
        seen = "\n".join("\n".join((f"{t.purpose} {t.outcome}: {t.summary}", *t.commands, *t.details)) for t in tried)
        background = sections(instructions(history, base), repository_map(await history.paths(base)))
        return Brief(sections(section("ticket", _QUESTION), section("already_tried", seen)), background)

    def objection(claim: Claim) -> str | None:
        return None if _ANSWER.search(claim.summary) else "No line names a command. Send it again with those lines."

    progress("asking the model")
    purse = Purse(policy_of(bench.settings), Role.INVESTIGATOR)
    async with contextlib.aclosing(Provider(bench.settings, bench.credentials)) as provider:
        agents = Agents(provider=provider, overseer=purse, redact=bench.redactor(checkouts))
        claim = await agents.run(Role.INVESTIGATOR, brief, CommitDesk(history, base, None), Closing(Claim, objection))
    progress(f"the model cost {dollars(purse.ledger.micros)}")
    if isinstance(claim, Blocked):
        raise Trouble(f"the model found no commands ({claim.why}); give them with --install and --test")
    said = dict(_ANSWER.findall(claim.summary))
    return Onboarding(install_cmd=said.get("install"), test_cmd=said.get("test"), lint_cmd=said.get("lint"))
