"""GitHub and GitHub Enterprise."""

from attrs import frozen

from .http import Service

_LONGEST_TITLE = 256


@frozen
class GitHub:
    owner: str
    api: Service

    @classmethod
    def connect(cls, repository_url: str, *, owner: str, token: str, token_name: str) -> "GitHub":
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "User-Agent": "nh",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        return cls(owner, Service(name="GitHub", base_url=repository_url, headers=headers, credential=token_name))

    async def propose(self, *, branch: str, base: str, title: str, body: str) -> str:
        """Open the branch's pull request, or update the one it has. Safe to repeat. Returns its URL."""
        found = await self.api.call("GET", "/pulls", head=f"{self.owner}:{branch}", state="all")
        if found:
            return (await self.api.call("PATCH", f"/pulls/{found[0]['number']}", {"body": body}))["html_url"]
        request = {"title": title[:_LONGEST_TITLE], "head": branch, "base": base, "body": body}
        return (await self.api.call("POST", "/pulls", request))["html_url"]
