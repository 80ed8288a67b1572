"""The folder that holds everything nh keeps. Every command loads this, so it imports nothing heavy."""

import os
from pathlib import Path


class Home:
    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or Path(os.environ.get("NH_HOME") or "~/.no_human")).expanduser().absolute()
        self.config = self.root / "config.yaml"
        self.env = self.root / ".env"
        self.token = self.root / "token"
        self.database = self.root / "nh.db"
        self.lock = self.root / "nh.lock"
        self.log = self.root / "daemon.log"
        self.workspaces = self.root / "workspaces"
        self.repos = self.root / "repos"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)
        if self.env.exists() and self.env.stat().st_mode & 0o077:
            self.env.chmod(0o600)

    def task_git(self, task_id: str, repo: int = 0) -> Path:
        """The task's commits. Unlike its workspace, they are kept."""
        return self.root / "tasks" / task_id / (f"git-{repo}" if repo else "git")

    def transcripts(self, task_id: str) -> Path:
        return self.root / "tasks" / task_id / "transcripts"
