"""A user's machine in a scratch folder: a home, a repository, a scripted model, and the installed `nh` command."""

import contextlib
import hashlib
import http.client
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

from nh.adapters.home import Home
from nh.adapters.lock import find_holder
from nh.adapters.store.reader import open_reader
from support import fake_github, messages_server
from support.repos import STATS, git, make_repo

BIN = Path(sys.executable).parent
TITLE = "Fix crash: mean([]) raises ZeroDivisionError"
CRITERION = "mean([]) returns 0.0"


def eventually(check, within_s=90):
    deadline = time.monotonic() + within_s
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def fingerprint(folder):
    """Every byte under a folder, `.git` included."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def processes_with(marker):
    found = []
    for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in cmdline.read_bytes():
                found.append(int(cmdline.parent.name))
    return found


class World:
    def __init__(self, folder, files=STATS, command=BIN / "nh"):
        self.folder, self.command = folder, command
        self.home = Home(folder / "home/.no_human")
        self.home.create()
        self.repo = make_repo(folder / "repo", files)
        self.model = messages_server.MessagesServer()
        self.github = self.daemon = None
        self.env = {"HOME": str(folder / "home"), "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.settings = {}
        self.configure(llm={"auth_mode": "api_key", "base_url": self.model.url}, server={"port": 0})
        self.home.env.write_text(f"ANTHROPIC_API_KEY={messages_server.KEY}\n")

    def close(self):
        self.stop()
        self.model.close()
        if self.github:
            self.github.close()

    def configure(self, **sections):
        for name, values in sections.items():
            self.settings.setdefault(name, {}).update(values)
        self.home.config.write_text(yaml.safe_dump(self.settings))

    def add_secret(self, name, value):
        self.home.env.write_text(f"{self.home.env.read_text()}{name}={value}\n")

    def uninstall(self, program):
        others = self.folder / "bin"
        others.mkdir()
        for path in Path("/usr/bin").iterdir():
            if path.name != program:
                (others / path.name).symlink_to(path)
        self.env["PATH"] = str(others)

    def add_remote(self):
        self.origin = self.folder / "origin.git"
        git(self.folder, "init", "--quiet", "--bare", "-b", "main", self.origin)
        git(self.repo, "remote", "add", "origin", self.origin)
        git(self.repo, "push", "--quiet", "-u", "origin", "main")

    def add_github(self, url=f"{fake_github.URL}.git", token=fake_github.TOKEN):
        """The remote has GitHub's URL, which the repository's own config maps to a local bare one."""
        self.add_remote()
        git(self.repo, "remote", "set-url", "origin", url)
        git(self.repo, "config", f"url.{self.origin}.insteadOf", url)
        self.github = fake_github.FakeGitHub(self.origin)
        self.configure(git={"github_api_url": self.github.url})
        if token:
            self.add_secret("GITHUB_TOKEN", token)

    def spawn(self, *arguments, **options):
        argv = [self.command, *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(argv, cwd=self.repo, env=self.env, text=True, errors="replace", **pipes | options)

    def nh(self, *arguments, code=0):
        process = self.spawn(*arguments)
        out, err = process.communicate(timeout=240)
        assert code is None or process.returncode == code, f"exit {process.returncode}\n{out}\n{err}"
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments, code=0):
        return json.loads(self.nh(*arguments, "--json", code=code).stdout)

    def add(self, *flags, title=TITLE, code=0):
        return self.json("task", "add", "--title", title, "--criteria", CRITERION, *flags, code=code)

    def start(self, *flags):
        self.daemon = self.spawn("start", "--no-open", *flags, stderr=None)
        assert "nh is running" in self.daemon.stdout.readline()

    def stop(self, how="terminate"):
        if self.daemon:
            getattr(self.daemon, how)()
            self.daemon.communicate(timeout=60)
            assert how == "kill" or self.daemon.returncode == 0
            self.daemon = None

    def restart(self):
        self.stop("kill")
        self.start()

    def task(self, task):
        with open_reader(self.home.database) as store:
            return store.task(task["id"])

    def events(self, task, kind=None):
        with open_reader(self.home.database) as store:
            return [event for event in store.events(task_id=task["id"]) if kind in (None, event["kind"])]

    def reaches(self, task, status):
        def arrived():
            now = self.task(task)
            stuck = now["status"] == "escalated" and now["updated_at"] != task["updated_at"]
            assert now["status"] == status or not stuck, now["blocker"]
            return now["status"] == status and now

        return eventually(arrived)

    def http(self, method, path, body=None, **headers):
        """A header given as None is left out."""
        holder = find_holder(self.home)
        headers = {"Authorization": f"Bearer {self.home.token.read_text()}", **headers}
        with contextlib.closing(http.client.HTTPConnection(holder.host, holder.port, timeout=60)) as connection:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, data, {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()

    def post_task(self, **fields):
        body = {"title": TITLE, "repo_path": str(self.repo), "acceptance_criteria": [CRITERION], **fields}
        status, task = self.http("POST", "/api/tasks", body)
        assert status == 201, task
        return task

    def everything_written(self):
        """All that was sent to the model or kept on disk, outside the two files that are meant to hold secrets."""
        kept = (path for path in self.home.root.rglob("*") if path.is_file() and path.name not in (".env", "token"))
        sent = (json.dumps(request.body).encode() for request in self.model.requests)
        return os.fsdecode(b"\n".join([*(path.read_bytes() for path in kept), *sent]))
