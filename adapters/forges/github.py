"""GitHub and GitHub Enterprise. These are the only endpoints that nh calls, and none of them merges."""

from typing import Any

from attrs import frozen

from ..conversion import well_formed
from .http import Rejected, Service
from .pulls import Pull

_LONGEST_TITLE = 256
_MARKER = "<!-- nh review -->"


@frozen
class GitHub:
    repository: str
    """As `owner/name`."""
    api: Service

    @classmethod
    def connect(cls, api_url: str, repository: str, *, token: str, token_name: str) -> "GitHub":
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "User-Agent": "nh",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        return cls(repository, Service(name="GitHub", base_url=api_url, headers=headers, credential=token_name))

    async def propose(self, *, branch: str, base: str, title: str, body: str) -> str:
        """Open the branch's pull request, or update the one it has. Safe to repeat. Returns its URL."""
        owner, pulls = self.repository.partition("/")[0], f"{self._root}/pulls"
        if found := await self.api.call("GET", pulls, head=f"{owner}:{branch}", state="all"):
            return (await self.api.call("PATCH", f"{pulls}/{found[0]['number']}", {"body": body}))["html_url"]
        request = {"title": title[:_LONGEST_TITLE], "head": branch, "base": base, "body": body}
        return (await self.api.call("POST", pulls, request))["html_url"]

    async def may_push(self) -> bool:
        """An app's token is not told its permissions, and gets the benefit of the doubt."""
        return (await self.api.call("GET", self._root)).get("permissions", {}).get("push", True)

    async def pull(self, number: int) -> Pull:
        return read_pull(await self.api.call("GET", f"{self._root}/pulls/{number}"))

    async def open_pull_at(self, commit: str) -> Pull | None:
        pulls = await self.api.pages(f"{self._root}/pulls", state="open")
        return next((read_pull(pull) for pull in pulls if pull["head"]["sha"] == commit), None)

    async def keep_comment(self, number: int, body: str) -> str:
        """Post our one comment on a pull request, or bring it up to date. Safe to repeat. Returns its URL."""
        comments, marked = f"{self._root}/issues/{number}/comments", {"body": f"{_MARKER}\n{body}"}
        # Anyone can paste the marker into a comment of their own.
        login = await self._login()
        for comment in await self.api.pages(comments):
            author = (comment["user"] or {"login": ""})["login"]
            if (author == login if login else author.endswith("[bot]")) and comment["body"].startswith(_MARKER):
                path = f"{self._root}/issues/comments/{comment['id']}"
                return (await self.api.call("PATCH", path, marked))["html_url"]
        return (await self.api.call("POST", comments, marked))["html_url"]

    @property
    def _root(self) -> str:
        return f"/repos/{self.repository}"

    async def _login(self) -> str | None:
        """None for the token of a workflow or an app, which is not a user's and posts as a bot."""
        try:
            return (await self.api.call("GET", "/user"))["login"]
        except Rejected as refusal:
            if refusal.status == 403:
                return None
            raise


def read_pull(pull: Any) -> Pull:
    """From the API's JSON, which is also what a workflow's event holds."""
    head, base = pull["head"], pull["base"]
    return Pull(
        number=int(pull["number"]),
        title=well_formed(pull.get("title") or ""),
        body=well_formed(pull.get("body") or ""),
        base_branch=base["ref"],
        base=base["sha"],
        head=head["sha"],
        from_fork=head["repo"] is None or head["repo"]["full_name"] != base["repo"]["full_name"],
    )
