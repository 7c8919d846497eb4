"""A real server on loopback, in the test's own event loop."""

import asyncio
import json

import httpx2

from mission_es.config import settings
from mission_es.server.service import Service
from tests.support.processes import until

COMMANDS = {
    "echo": "echo done",
    "fail": "echo broken >&2; exit 3",
    "hold": "echo $MISSION_TOKEN > token.new; mv token.new token-$MISSION_NODE; exec sleep 600",
}


def write_settings(home, directory):
    """Write a mission.toml with the commands and the directory that remote callers may choose."""
    commands = "".join(f"{name} = {json.dumps(text)}\n" for name, text in COMMANDS.items())
    (home / "mission.toml").write_text(
        f"directories = [{json.dumps(str(directory))}]\nmemory_floor = 0\nmax_failures = 1\n"
        f'[commands]\n{commands}[checks]\npasses = "true"\n'
    )


class Caller(httpx2.AsyncClient):
    async def start(self, command="echo", title="a goal", **request):
        request = {"title": title, "description": "do it", "command": command, **request}
        answer = await self.post("/v1/missions", json=request)
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    async def read(self, path, **query):
        answer = await self.get(path, params=query)
        assert answer.status_code == 200, answer.text
        return answer.json()


class Server:
    def __init__(self, directory):
        self.directory, self._task, self._callers = directory, None, []

    async def start(self, **changes):
        ready = asyncio.get_running_loop().create_future()
        self.service = Service(settings.load({"port": 0, **changes}), ready.set_result)
        self._task = asyncio.create_task(self.service.run())
        await asyncio.wait([ready, self._task], return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            self._task.result()
        self.url, self.engine = self.service.url, self.service.engine
        self.port, self.keys = httpx2.URL(self.url).port, self.service.access.keys
        self.operator = self.caller(self.service.access.operator_token)
        return self

    async def stop(self):
        if self._task and not self._task.done():
            self.service.app.state.stop.set()
            await self._task

    async def restart(self, **changes):
        await self.stop()
        await self.start(port=self.port, **changes)

    async def close(self):
        for caller in self._callers:
            await caller.aclose()
        await self.stop()

    def caller(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        caller = Caller(
            base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False
        )
        caller.token = token
        self._callers.append(caller)
        return caller

    def owner(self, name, role="owner"):
        token, key = self.keys.issue("token", name, role)
        caller = self.caller(token)
        caller.key = key
        return caller

    async def browser(self, caller):
        """A client with a login cookie, which it got from a one-time link as the panel does."""
        code = (await caller.post("/v1/login/links")).json()["url"].partition("#login=")[2]
        browser = self.caller()
        answer = await browser.post("/v1/login", headers={"Authorization": f"Bearer {code}"})
        browser.headers["X-CSRF-Token"] = answer.json()["csrf_token"]
        return browser

    async def worker_token(self, id):
        """The worker's token of a mission that runs `hold`, once it has started."""
        path = self.directory / f"token-{id}"
        await until(path.exists)
        root = (await self.engine.find(id)).mission.root  # a worker may be ahead of its event
        await until(lambda: root.attempts[-1].pid)
        await self.engine.runtime.journal.durable()
        return path.read_text().strip()

    async def ended(self, id):
        await self.engine.wait(id)
        await until(lambda: self.engine.runtime.idle)
        await self.engine.runtime.journal.durable()
