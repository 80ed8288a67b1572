"""The part of GitHub's REST API that nh uses, on loopback, for one repository backed by a real bare one."""

import contextlib
import json
import re
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.repos import git

TOKEN = "made-up-github-token-for-tests"
URL = "https://github.com/acme/stats"


class FakeGitHub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, bare):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bare = bare
        self.may_push = True
        self.pulls, self.comments, self.calls = [], [], []
        self.lose_replies = deque()
        """Methods whose next call is carried out, but answered with a 502."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def open_pull(self, title, head, base="main", body="", **_):
        number = len(self.pulls) + 1
        git(self.bare, "update-ref", f"refs/pull/{number}/head", head)
        ends = {
            end: {"ref": ref, "sha": git(self.bare, "rev-parse", ref), "repo": {"full_name": "acme/stats"}}
            for end, ref in (("head", head), ("base", base))
        }
        pull = {"number": number, "title": title, "body": body, "state": "open", "html_url": f"{URL}/pull/{number}"}
        self.pulls.append({**pull, **ends, "user": {"login": "dev"}})
        return self.pulls[-1]

    def answer(self, method, path, query, body):
        if len(body.get("body") or "") > 65_536:
            return 422, {"message": "Body is too long"}
        number = int(match[0]) if (match := re.search(r"\d+", path)) else 0
        route = (method, re.sub(r"\d+", "N", path.removeprefix("/repos/acme/stats")))
        if route[1] == "/pulls/N" and not 1 <= number <= len(self.pulls):
            return 404, {"message": "Not Found"}
        handlers = {
            ("GET", "/user"): lambda: (200, {"login": "dev"}),
            ("GET", ""): lambda: (200, {"full_name": "acme/stats", "permissions": {"push": self.may_push}}),
            ("GET", "/pulls"): lambda: (200, self._find(query.get("head"))),
            ("POST", "/pulls"): lambda: self._create(body),
            ("GET", "/pulls/N"): lambda: (200, self.pulls[number - 1]),
            ("PATCH", "/pulls/N"): lambda: _updated(self.pulls[number - 1], body),
            ("GET", "/issues/N/comments"): lambda: (200, [each for each in self.comments if each["issue"] == number]),
            ("POST", "/issues/N/comments"): lambda: (201, self.comment(number, body["body"])),
            ("PATCH", "/issues/comments/N"): lambda: _updated(self.comments[number - 1], body),
        }
        return handlers.get(route, lambda: (404, {"message": "Not Found"}))()

    def comment(self, issue, body, login="dev"):
        number = len(self.comments) + 1
        url = f"{URL}/pull/{issue}#issuecomment-{number}"
        self.comments.append({"id": number, "issue": issue, "body": body, "user": {"login": login}, "html_url": url})
        return self.comments[-1]

    def _find(self, head):
        # Without its owner, GitHub ignores the filter.
        return [pull for pull in self.pulls if ":" not in (head or "") or head == f"acme:{pull['head']['ref']}"]

    def _create(self, body):
        branches = git(self.bare, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
        if not {body["head"], body["base"]} <= set(branches) or len(body["title"]) > 256:
            return 422, {"message": "Validation Failed"}
        if self._find(f"acme:{body['head']}"):
            return 422, {"message": "Validation Failed", "errors": [{"message": "A pull request already exists"}]}
        return 201, self.open_pull(**body)


def _updated(record, changes):
    record.update(changes)
    return 200, record


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _serve(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.calls.append((self.command, url.path))
        if self.headers["Authorization"] != f"Bearer {TOKEN}" or not self.headers["User-Agent"]:
            status, answer = 401, {"message": "Bad credentials"}
        else:
            status, answer = self.server.answer(self.command, url.path, query, body)
        if self.command in self.server.lose_replies:
            self.server.lose_replies.remove(self.command)
            status, answer = 502, {"message": "Server Error"}
        self.send_response(status)
        if isinstance(answer, list):
            page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), 100)
            if len(answer) > page * size:
                self.send_header("Link", f'<{self.server.url}{url.path}?per_page={size}&page={page + 1}>; rel="next"')
            answer = answer[(page - 1) * size : page * size]
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = _serve  # noqa: N815 - the names are http.server's
