"""Machines with less than this one has, and servers for a sandbox to reach or to be kept from."""

import os
import socket
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.tools import bubblewrap

MODES = ("overlays", "no-overlays", "no-mounts")


def machine(mode, directory):
    """The variables that make this machine one of `MODES`, or one with `no-sandbox` at all."""
    if mode == "overlays":
        return {}
    programs = directory / "older-machine"
    programs.mkdir(exist_ok=True)
    script = "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"
    if mode == "no-overlays":
        script = f'case "$*" in *--overlay-src*) exit 1;; esac; exec {bubblewrap()} "$@"'
    (programs / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (programs / "bwrap").chmod(0o755)
    # Left on PATH, the developer's large environments would be cloned for every copy.
    others = [each for each in os.get_exec_path() if not Path(each, "../pyvenv.cfg").exists()]
    variables = {"PATH": os.pathsep.join([str(programs), *others]), "VIRTUAL_ENV": ""}
    if mode == "no-sandbox":
        (programs / "nono_py.py").write_text("raise RuntimeError('Landlock is not available')")
        variables["PYTHONPATH"] = str(programs)
    return variables


def as_ordinary_user():
    """The words that run a command with no privileges."""
    return ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.requests.append(self.requestline)


@contextmanager
def web_server(directory, host="127.0.0.1"):
    """Serves the directory. It has a `url`, and the lines of the `requests` that it got."""
    with ThreadingHTTPServer((host, 0), partial(_Files, directory=directory)) as server:
        server.requests, server.url = [], f"http://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def unix_socket(address):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen()
        yield listener
