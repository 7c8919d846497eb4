"""The actor: a pipe to a station on whichever machine Ray chose. Its CPUs stand for the worker's.

Ray gets this module by value, so it uses the standard library alone. The supervisor is not its own
child, since Ray kills an actor's children outright, and a supervisor has a tree to end first.
"""

import socket
import subprocess
import tempfile

READY = b"\x06"
_CHUNK_BYTES = 64 * 1024  # small enough to travel in the call, and never through Ray's store


class Pipe:
    def open(self, command: list[str]) -> str | None:
        """Start the station. If that fails, say why."""
        self._socket, theirs = socket.socketpair()
        with tempfile.TemporaryFile() as errors:
            try:
                with theirs:
                    self._station = subprocess.Popen(
                        command, stdin=theirs.fileno(), stdout=errors, stderr=errors, cwd="/"
                    )
            except OSError as error:
                return f"{command[0]}: {error.strerror}"
            if self._socket.recv(len(READY)) == READY:
                return None
            errors.seek(0)
            return errors.read().decode(errors="replace").strip().rpartition("\n")[2] or "it died"

    def read(self) -> bytes:
        return self._socket.recv(_CHUNK_BYTES)

    def write(self, chunk: bytes) -> None:
        self._socket.sendall(chunk)
