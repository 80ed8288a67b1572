"""Signs a commit with the user's own key and program, outside the sandbox and within a deadline."""

import re

from attrs import evolve, frozen

from ...domain.durations import show_duration
from ...domain.failures import Trouble
from .program import NO_USER_CONFIG, Git, GitFailed, Setting

_SIGNING_KEYS = re.compile(r"gpg\.|user\.signingkey$")


@frozen
class Signer:
    config: list[Setting]
    """The user's, as their checkout has it."""
    timeout_s: float

    async def commit(self, git: Git, *arguments: str, stdin: bytes, env: dict[str, str]) -> str:
        """`git commit-tree` with these arguments, signed."""
        values = dict(self.config)
        settings = [setting for setting in self.config if _SIGNING_KEYS.match(setting[0])]
        if values.get("gpg.format") != "ssh" and "user.email" in values:
            # Without a key named, git would look for one of the committer's, who is the agent.
            settings.insert(0, ("user.signingkey", values["user.email"]))
        finished = await evolve(git, as_user=True, settings=(*git.settings, *settings)).attempt(
            "commit-tree", "-S", *arguments, stdin=stdin, env={**NO_USER_CONFIG, **env}, timeout_s=self.timeout_s
        )
        if finished.ok:
            return finished.stdout.text.strip()
        limit = f"git.signing_timeout ({show_duration(self.timeout_s)})"
        why = f"the signing program ran past {limit}" if finished.timed_out else GitFailed("commit-tree", finished)
        raise Trouble(
            f"the commit could not be signed ({why}), and the work is kept; "
            "unlock your key so that it asks nothing, or set git.sign_commits: false"
        )
