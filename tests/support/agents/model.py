"""A model server on loopback that answers from a script."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from .dialects import ChatCompletions, Usage, dialect_for
from .script import Billed, Fail, Hang, Say, Stall

EVENT_STREAM = {"Content-Type": "text/event-stream"}
ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


class ScriptedModel:
    """Plays `steps` to a conversation once it has been told `cue`.

    The script keeps no state: the newest message that holds a cue picks the steps, and the number
    of answers since then picks the step. So parallel, retried and resumed conversations all work.
    Where one message holds several cues, the one given last wins. A step is a reply, or a function
    from the request to a reply, which runs on the server's thread and may block.
    """

    def __init__(self, port=0):
        self.requests = []
        self.side_requests = []
        """Those that offer no tools, such as for a title."""
        self.side_reply = Say("Untitled")
        self.usage = Usage()
        self.served = 0
        """The tokens of all the answers that were sent whole."""
        self._scripts = {}
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def on(self, cue, *steps):
        self._scripts[cue] = steps

    def heard(self, text):
        """The requests so far that hold `text`."""
        return [request for request in self.requests if text in request.text]

    def wait_for(self, text, count=1, timeout=90):
        """Block until `count` requests have held `text`, and return the last of them."""
        with self._arrived:
            arrived = self._arrived.wait_for(lambda: len(self.heard(text)) >= count, timeout)
        assert arrived, f"the model never heard {text!r}"
        return self.heard(text)[count - 1]

    def reply_to(self, request):
        if not request.tools:
            self.side_requests.append(request)
            return self.side_reply
        with self._arrived:
            self.requests.append(request)
            self._arrived.notify_all()
        step = self._step_for(request)
        reply = step(request) if callable(step) else step
        if isinstance(reply, Hang):
            self._closed.wait()
        return reply

    def bill(self, reply):
        """What to send, and its usage."""
        billed = reply if isinstance(reply, Billed) else Billed(reply, self.usage)
        with self._arrived:
            self.served += billed.usage.total
        return billed.reply, billed.usage

    def _step_for(self, request):
        answers = 0
        for role, text in reversed(request.messages):
            if role == "assistant":
                answers += 1
                continue
            for cue, steps in reversed(list(self._scripts.items())):
                if cue in text:
                    return steps[answers] if answers < len(steps) else Say("That is all.")
        return Say("Nothing is scripted for this.")


def _stream(events):
    stream = ""
    for event in events:
        stream += f"event: {event['type']}\n" if "type" in event else ""
        stream += f"data: {json.dumps(event)}\n\n"
    return stream


class _Handler(BaseHTTPRequestHandler):
    """Anything but a model call is refused, proxy requests included."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        dialect = dialect_for(urlsplit(self.path).path)
        with suppress(ConnectionError):
            if dialect is None:
                self._fail(Fail(404, "Not found"))
                return
            request = dialect.read({"model": self.path} | json.loads(body))
            model = self.server.model
            reply = model.reply_to(request)
            if isinstance(reply, Fail):
                self._fail(reply)
            elif isinstance(reply, Stall):
                events = [*dialect.events(Say(reply.text), request, model.usage)]
                self._stall(events[: dialect.OPENING_EVENTS])
            elif not isinstance(reply, Hang):
                reply, usage = model.bill(reply)
                end = "data: [DONE]\n\n" if dialect is ChatCompletions else ""
                self._send(200, EVENT_STREAM, _stream(dialect.events(reply, request, usage)) + end)

    def _stall(self, events):
        self.send_response(200)
        self.send_header("Content-Type", EVENT_STREAM["Content-Type"])
        self.end_headers()
        self.wfile.write(_stream(events).encode())
        self.rfile.read(1)  # until the agent hangs up

    def _fail(self, failure):
        kind = ERROR_TYPES.get(failure.status, "api_error")
        error = {"type": kind, "code": failure.status, "message": failure.message}
        headers = {"Content-Type": "application/json", **failure.headers}
        self._send(failure.status, headers, json.dumps({"type": "error", "error": error}))

    def _send(self, status, headers, text):
        body = text.encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
