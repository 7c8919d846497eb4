"""The first program inside bubblewrap. It connects the private network to the launcher outside.

A socket belongs to the network in which it was made, whoever holds it. So this program makes the
sockets and sends them to the launcher, and no socket file has to be mounted into the sandbox.

    python -I -S -c SOURCE CHANNEL FORWARDED_PORT,... SERVED_PORT,... PROXY_VARIABLE,... COMMAND...

It runs before every round, so it imports only modules that are built in or load at once.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

NOT_EXECUTABLE, NOT_FOUND = 126, 127


def _send(channel: _socket.socket, made: _socket.socket) -> None:
    descriptor = made.fileno().to_bytes(4, sys.byteorder)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
    made.close()


def _bound(port: int) -> _socket.socket:
    made = _socket.socket()
    made.bind(("127.0.0.1", port))
    return made


def _listen(channel: _socket.socket, port: int) -> int:
    listener = _bound(port)
    listener.listen(128)
    port = int(listener.getsockname()[1])
    _send(channel, listener)
    return port


def _supply_sockets(channel: _socket.socket) -> None:
    """One for each connection that the launcher makes to a server inside."""
    os.closerange(0, 3)
    try:
        while channel.recv(1):
            _send(channel, _socket.socket())
    finally:
        os._exit(0)


def fill_in_port(proxy_variables: list[str], port: int) -> None:
    for name in proxy_variables:
        os.environ[name] = os.environ[name].replace("PROXY_PORT", str(port))


def become(command: list[str]) -> None:
    """Replace this process by the command, or exit as a shell would."""
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        os.write(2, os.fsencode(f"Cannot run {command[0]} in the sandbox: {error.strerror}.\n"))
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE)


def main() -> None:
    descriptor, ports, served, proxy_variables, *command = sys.argv[1:]
    channel = _socket.socket(fileno=int(descriptor))
    for port in filter(None, ports.split(",")):
        _listen(channel, int(port))
    # The command will listen on these, so the proxy must not happen to get one of them.
    reserved = [_bound(int(port)) for port in served.split(",") if port]
    fill_in_port(proxy_variables.split(","), _listen(channel, 0))
    for each in reserved:
        each.close()
    if served and os.fork() == 0:
        _supply_sockets(channel)
    channel.close()
    become(command)


if __name__ == "__main__":
    main()
