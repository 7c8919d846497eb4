"""As much of GitHub as the real `gh` needs for pull requests, and a bare remote.

`gh` reaches it through a Unix socket, so it never touches the network.
"""

import json
import os
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

from tests.support.tools import program

URL = "http://github.localhost/team/project"
TOKEN = "a-token-for-the-tests-only"
ISSUE = {"__typename": "Issue", "title": "Search is slow", "body": "It takes a minute."}


def gh_program():
    return program("gh", debian=["gh"], conda=["gh"])


@contextmanager
def github(repo):
    """Makes it the repository's `origin`. Commands need the answer's `environment`."""
    gh = gh_program()
    with tempfile.TemporaryDirectory() as directory:
        remote, socket = Path(directory, "remote.git"), f"{directory}/socket"
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
        repo.git("remote", "add", "origin", f"{URL}.git")
        repo.git("config", f"url.{remote}.insteadOf", f"{URL}.git")
        repo.git("push", "--quiet", "origin", "main")
        Path(directory, "config.yml").write_text(f"http_unix_socket: {socket}\n")
        environment = {"GH_CONFIG_DIR": directory, "GH_HOST": "github.localhost", "GH_TOKEN": TOKEN}
        environment["PATH"] = f"{os.environ['PATH']}{os.pathsep}{gh.parent}"
        hub = SimpleNamespace(pulls=[], environment=environment, on_created=lambda: None)
        hub.branches = lambda: dict(
            line.split("\trefs/heads/")[::-1]
            for line in repo.git("ls-remote", "--heads").split("\n")
        )
        with socketserver.ThreadingUnixStreamServer(socket, _Handler) as server:
            server.hub = hub
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield hub
            finally:
                server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_PATCH(self):
        number = int(self.path.removeprefix("/repos/team/project/pulls/"))
        self.server.hub.pulls[number - 1].update(self._request())
        self._answer({})

    def do_POST(self):
        request, hub = self._request(), self.server.hub
        query, variables = request["query"], request.get("variables", {})
        if TOKEN not in self.headers["Authorization"]:
            return self._answer({"message": "Bad credentials"}, 401)
        if "createPullRequest" in query:
            number = len(hub.pulls) + 1
            made = {"id": f"PR{number}", "number": number, "url": f"{URL}/pull/{number}"}
            hub.pulls.append(variables["input"] | made | {"state": "OPEN"})
            hub.on_created()
            return self._answer({"data": {"createPullRequest": {"pullRequest": made}}})
        if "issueOrPullRequest" in query:
            found = {"hasIssuesEnabled": True, "issue": ISSUE}
        elif "pullRequests" in query:
            head = variables.get("headBranch") or variables.get("headRefName")
            nodes = [pull for pull in hub.pulls if pull["headRefName"] == head]
            found = {"pullRequests": {"nodes": nodes, "totalCount": len(nodes)}}
        else:
            found = {"id": "R1", "name": "project", "owner": {"login": "team"}}
            found |= {"defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE"}
        return self._answer({"data": {"repository": found, "repo_000": found}})

    def _request(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def _answer(self, document, status=200):
        content = json.dumps(document).encode()
        with suppress(BrokenPipeError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
