"""An ACP agent without a model, which plays a script from a file. See `FakeAgent`."""

import asyncio
import json
import os
import sys
import tempfile
import urllib.request
import uuid
from pathlib import Path

from acp import RequestError, stdio_streams
from acp.connection import Connection

OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind}
    for kind in ("allow_always", "reject_once", "reject_always", "allow_once")
]


class Agent:
    def __init__(self, directory):
        self.directory = directory
        self.turn = None
        self.steered = asyncio.Queue()

    @property
    def script(self):
        return json.loads((self.directory / "script.json").read_text())

    def record(self, what, **details):
        with (self.directory / "seen.jsonl").open("a") as file:
            file.write(json.dumps({"what": what, "pid": os.getpid(), **details}) + "\n")

    async def handle(self, method, params, is_notification):
        self.record(method, **params)
        if error := self.script["errors"].get(method):
            raise RequestError(*error)
        name = method.removeprefix("_").removeprefix("session/")
        return await getattr(self, f"on_{name}")(params)

    async def on_initialize(self, params):
        can = self.script["can"]
        capabilities = {
            "loadSession": "load" in can,
            "sessionCapabilities": {"resume": {}} if "resume" in can else {},
            "mcpCapabilities": {"http": "http" in can},
        }
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "fake", "version": "1.0"},
            "agentCapabilities": capabilities,
            "_meta": {"steering": {"supported": "steer" in can}},
        }

    async def on_new(self, params):
        return {"sessionId": (session := uuid.uuid4().hex), **self.open(session, params)}

    async def on_resume(self, params):
        return self.open(params["sessionId"], params)

    async def on_load(self, params):
        opened = self.open(params["sessionId"], params)
        await self.do_say("Replayed from an earlier round.")
        await self.do_cost(100)
        return opened

    def open(self, session, params):
        self.session, self.tools = session, next(iter(params["mcpServers"]), None)
        models = [{"value": name, "name": name} for name in ("small", "large")]
        option = {"id": "llm", "name": "Model", "category": "model", "type": "select"}
        return {"configOptions": [{**option, "currentValue": "small", "options": models}]}

    async def on_set_config_option(self, params):
        if params["value"] not in ("small", "large"):
            raise RequestError.invalid_params()
        return {}

    async def on_cancel(self, params):
        self.turn.cancel()

    async def on_steering(self, params):
        self.steered.put_nowait(params["prompt"][0]["text"])
        return {"outcome": "injected"}

    async def on_prompt(self, params):
        self.turn = asyncio.create_task(self.play(params["prompt"][0]["text"]))
        await asyncio.wait([self.turn])
        return {"stopReason": "cancelled"} if self.turn.cancelled() else self.turn.result()

    async def play(self, text):
        self.response = {"stopReason": "end_turn"}
        cues = reversed(self.script["cues"].items())
        for name, *arguments in next((steps for cue, steps in cues if cue in text), []):
            await getattr(self, f"do_{name}")(*arguments)
        return self.response

    async def do_update(self, kind, fields):
        update = {"sessionUpdate": kind, **fields}
        await self.client.send_notification(
            "session/update", {"sessionId": self.session, "update": update}
        )

    async def do_say(self, text, times=1):
        await self.do_update(
            "agent_message_chunk", {"content": {"type": "text", "text": text * times}}
        )

    async def do_cost(self, amount):
        cost = {"amount": amount, "currency": "USD"}
        await self.do_update("usage_update", {"used": 1, "size": 9, "cost": cost})

    async def do_respond(self, fields):
        self.response |= fields

    async def do_fail(self, code, message, data=None):
        raise RequestError(code, message, data)

    async def do_call(self, tool, arguments):
        """Call a mission tool as real agents do: say so, ask, and report the end."""
        call = {"toolCallId": uuid.uuid4().hex, "title": f"mission_{tool}", "rawInput": arguments}
        await self.do_update("tool_call", call)
        await self.request_permission(call)
        params = {"name": tool, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        send = self.post if "url" in self.tools else self.pipe
        self.record("result", tool=tool, **(await send(json.dumps(body).encode()))["result"])
        await self.do_update("tool_call_update", {**call, "status": "completed"})

    async def post(self, body):
        headers = {header["name"]: header["value"] for header in self.tools["headers"]}
        headers["Content-Type"] = "application/json"
        headers["Accept"] = "application/json, text/event-stream"
        request = urllib.request.Request(self.tools["url"], body, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(await asyncio.to_thread(direct.open, request))

    async def pipe(self, body):
        server = await asyncio.create_subprocess_exec(
            self.tools["command"],
            *self.tools["args"],
            env={variable["name"]: variable["value"] for variable in self.tools["env"]},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        server.stdin.write(body + b"\n")
        answer = json.loads(await server.stdout.readline())
        server.stdin.close()
        await server.wait()
        return answer

    async def do_ask(self, call):
        chosen = await self.request_permission({"toolCallId": uuid.uuid4().hex, **call})
        self.record("permission", chosen=chosen)

    async def request_permission(self, call):
        answer = await self.client.send_request(
            "session/request_permission",
            {"sessionId": self.session, "toolCall": call, "options": OPTIONS},
        )
        return answer["outcome"].get("optionId")

    async def do_run(self, command):
        """Run a command inside a tool call, in silence."""
        call = {"toolCallId": uuid.uuid4().hex, "title": command, "kind": "execute"}
        await self.do_update("tool_call", {**call, "status": "in_progress"})
        with tempfile.TemporaryFile("w+") as output:
            shell = await asyncio.create_subprocess_shell(
                command, stdout=output, stderr=output, start_new_session=True
            )
            self.record("shell", shell=shell.pid)
            await shell.wait()
            output.seek(0)
            content = [{"type": "content", "content": {"type": "text", "text": output.read()}}]
        await self.do_update(
            "tool_call_update", {**call, "status": "completed", "content": content}
        )

    async def do_repeat(self, seconds, name, *arguments):
        while True:
            await getattr(self, f"do_{name}")(*arguments)
            await asyncio.sleep(seconds)

    async def do_be_steered(self):
        await self.play(await self.steered.get())

    async def do_sleep(self, seconds):
        await asyncio.sleep(seconds)

    async def do_hang(self):
        self.record("hanging")
        await asyncio.Event().wait()

    async def do_print(self, text, descriptor=2):
        os.write(descriptor, os.path.expandvars(text).encode() + b"\n")

    async def do_exit(self, status):
        os._exit(status)


async def main():
    agent = Agent(Path(sys.argv[1]))
    reader, writer = await stdio_streams(limit=2**24)
    agent.client = Connection(agent.handle, writer, reader)
    await agent.client.main_loop()
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main())
