"""The process outside a sandbox that starts it, and carries its network traffic until it ends.

It runs as a script under `python -I`. Its arguments are a file with its order, and the command. The
order is no argument itself, because it may include the password of the owner's proxy.
"""

import json
import os
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from types import ModuleType

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
JAVA_OPTIONS = ("MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS")
"""Java reads no proxy variable. JAVA_TOOL_OPTIONS would make every Java program print a line."""
START_FAILED = 125
_LOOPBACK = "127.0.0.1"


class _PrivateNetwork:
    """The launcher's end of the channel to the entrypoint, which makes sockets inside."""

    def __init__(self) -> None:
        self._channel, self.inner_end = socket.socketpair()
        self.inner_end.set_inheritable(True)
        self._one_request_at_a_time = threading.Lock()

    def receive(self) -> socket.socket:
        descriptors = socket.recv_fds(self._channel, 1, 1)[1]
        if not descriptors:
            raise ConnectionError("The sandbox has ended.")
        return socket.socket(fileno=descriptors[0])

    def connect(self, port: int) -> socket.socket:
        with self._one_request_at_a_time:
            self._channel.send(b".")
            inside = self.receive()
        inside.connect((_LOOPBACK, port))
        return inside


def _name_proxy() -> list[str]:
    """Set the variables that name the proxy, and return them. Its port is filled in later."""
    java = [f"-D{s}.proxyHost={_LOOPBACK} -D{s}.proxyPort=PROXY_PORT" for s in ("http", "https")]
    java.append("-Daether.connector.http.useSystemProperties=true")  # for Maven 3.9
    named = dict.fromkeys(PROXY_VARIABLES, f"http://{_LOOPBACK}:PROXY_PORT")
    named |= {name: " ".join([os.environ.get(name, ""), *java]).strip() for name in JAVA_OPTIONS}
    os.environ.update(named)
    return list(named)


def _start_bubblewrap(
    options: list[str],
    command: list[str],
    network: _PrivateNetwork,
    ports: list[int],
    served: list[int],
) -> int:
    with open(os.path.join(os.path.dirname(__file__), "entrypoint.py"), encoding="utf-8") as file:
        entrypoint = [os.path.realpath(sys.executable), "-I", "-S", "-c", file.read()]
    entrypoint += [str(network.inner_end.fileno())]
    entrypoint += [",".join(map(str, numbers)) for numbers in (ports, served)]
    words = [*options, "--", *entrypoint, ",".join(_name_proxy()), *command]
    with network.inner_end:
        return os.posix_spawn(words[0], words, os.environ)


def _start_restricted(paths: dict[str, bool], command: list[str], ports: list[int]) -> int:
    """The last of `ports` is the proxy's."""
    if child := os.fork():
        return child
    try:
        from mission_es.workspace.sandbox import entrypoint, restriction

        entrypoint.fill_in_port(_name_proxy(), ports[-1])
        restriction.apply(paths, ports)
        entrypoint.become(command)
    except Exception as error:
        print(f"The sandbox could not be entered: {error}", file=sys.stderr, flush=True)
    os._exit(START_FAILED)


def main() -> int:
    with open(sys.argv[1], "rb") as file:
        order, command = json.load(file), sys.argv[2:]
    # Under -I this package is not on the path. Its own module is left out, being slow to import.
    package = sys.modules["mission_es"] = ModuleType("mission_es")
    package.__path__ = [os.path.normpath(os.path.join(__file__, "../../.."))]
    ports, served = order["ports"], order["served"]
    if engine := os.environ.get("MISSION_URL"):  # on a cluster, its port is known only here
        port = int(engine.rpartition(":")[2])
        ports = list({*ports, port})
        order["proxy"]["allowed"].append((_LOOPBACK, port))
    if order["bubblewrap"]:
        network = _PrivateNetwork()
        published = {port: socket.create_server((_LOOPBACK, port)) for port in served}
        child = _start_bubblewrap(order["bubblewrap"], command, network, ports, served)
    else:
        listener = socket.create_server((_LOOPBACK, 0))
        usable = [*ports, *served, listener.getsockname()[1]]
        child = _start_restricted(order["paths"], command, usable)
    with open(os.devnull, "r+b") as nothing:  # so that the engine sees the command close its pipes
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)

    from mission_es.workspace.sandbox import proxy

    with suppress(ConnectionError):  # bubblewrap failed, and has said why
        if order["bubblewrap"]:
            for port in ports:
                proxy.forward(network.receive(), partial(proxy.connect_loopback, port))
            listener = network.receive()
            for port, outside in published.items():
                proxy.forward(outside, partial(network.connect, port))
        proxy.serve(listener, proxy.Proxy(**order["proxy"]).handle)
        if order["guarded"]:
            from mission_es.workspace.sandbox.in_place import watch

            bubblewrap = child if order["bubblewrap"] else None
            given = (*order["guarded"], order["proxy"]["log"], bubblewrap)
            threading.Thread(target=watch, args=given, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main())
