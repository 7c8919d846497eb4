"""The network between engines and PostgreSQL, which cuts commits and cuts engines off."""

import re
import socket
import threading
from contextlib import contextmanager, suppress

NAME = re.compile(rb"application_name\0([^\0]*)")
EVENT = b".v1\t"
READY = b"Z\0\0\0\x05I"


class Proxy:
    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._changed = threading.Condition()
        self._cut_off = set()
        self._cut = None
        threading.Thread(target=self._accept, daemon=True).start()

    def before(self, url):
        port = self._listener.getsockname()[1]
        return url.replace(f":{self._port}/", f":{port}/") + "?sslmode=disable&gssencmode=disable"

    def close(self):
        _hang_up(self._listener)
        self._listener.close()

    def cut_next_commit(self, lose):
        """Lose its "request" or its "answer". The event that is returned is set at the cut."""
        self._cut = lose, (happened := threading.Event())
        return happened

    @contextmanager
    def cutting_off(self, name):
        """Nothing passes to or from that application, and neither side is told."""
        self._cut_off.add(name.encode())
        try:
            yield
        finally:
            with self._changed:
                self._cut_off.remove(name.encode())
                self._changed.notify_all()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        address = ("127.0.0.1", self._port)
        with suppress(OSError), client, socket.create_connection(address) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.sendall(greeting := client.recv(1 << 16))
            name = (NAME.findall(greeting) or [b""])[0]
            unanswered = []
            answers = threading.Thread(
                target=self._answer, args=[name, server, client, unanswered], daemon=True
            )
            answers.start()
            self._ask(name, client, server, unanswered)
            answers.join()

    def _ask(self, name, client, server, unanswered):
        with suppress(OSError):
            while data := self._receive(name, client):
                if self._cut and EVENT in data:
                    (lose, happened), self._cut = self._cut, None
                    if lose == "request":
                        happened.set()
                        break
                    unanswered.append(happened)
                server.sendall(data)
        _hang_up(client, server)

    def _answer(self, name, server, client, unanswered):
        with suppress(OSError):
            while data := self._receive(name, server):
                if not unanswered:
                    client.sendall(data)
                elif data.endswith(READY):
                    break
        for happened in unanswered:
            happened.set()
        _hang_up(client, server)

    def _receive(self, name, source):
        try:
            return source.recv(1 << 20)
        finally:
            with self._changed:
                self._changed.wait_for(lambda: name not in self._cut_off)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
