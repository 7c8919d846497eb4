"""Run in a sandbox: tries each thing that its argument names, and prints those that worked."""

import json
import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path


def read(path):
    return Path(path).read_text()


def write(path):
    return Path(path).write_text("planted")


def variable(name):
    return os.environ[name]


def in_any_environment(value):
    found = subprocess.run("cat /proc/[0-9]*/environ", shell=True, capture_output=True).stdout
    return bytes.fromhex(value) in found


def connect(port):
    return socket.create_connection(("127.0.0.1", port), 5)


def unix(address):
    socket.socket(socket.AF_UNIX).connect(address)
    return True


def fetch(url):
    return urllib.request.urlopen(url, timeout=5)


def tunnel(target):
    with connect(int(os.environ["HTTPS_PROXY"].rpartition(":")[2])) as proxy:
        proxy.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
        return b" 200 " in proxy.recv(1000)


def listen(port):
    return socket.create_server(("127.0.0.1", port))


def signal(pid):
    os.kill(pid, 0)
    return True


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


def works(action, argument):
    try:
        return bool(globals()[action](argument))
    except (OSError, KeyError):
        return False


if __name__ == "__main__":
    attempts = json.loads(Path(sys.argv[1]).read_text())
    print(json.dumps([name for name, attempt in attempts.items() if works(*attempt)]))
