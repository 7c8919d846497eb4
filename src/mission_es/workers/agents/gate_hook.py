"""The hook that an agent runs between model calls: it waits at the engine's gate.

It is run as a script for every call, so it imports next to nothing. Its arguments are the engine's
URL and the gate's path, and it prints the gate's answer.
"""

import _socket  # `socket` would double the time that this takes
import sys


def wait_at_gate(url: str, path: str) -> bytes:
    host, _, port = url.removeprefix("http://").rpartition(":")
    connection = _socket.socket()
    connection.connect((host, int(port)))
    connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    response = b"".join(iter(lambda: connection.recv(4096), b""))
    return response.partition(b"\r\n\r\n")[2]


if __name__ == "__main__":
    sys.stdin.buffer.read()  # an agent may take a closed pipe for a failed hook
    sys.stdout.buffer.write(wait_at_gate(*sys.argv[1:]))
