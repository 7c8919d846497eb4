"""A small file system that can be filled, in a mount namespace of its own."""

import errno
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import PROGRAM


class Disk:
    """Mounted at `directory` for whatever runs as `launcher`, which stands in for `mission`."""

    def __init__(self, directory, launcher):
        directory.mkdir()
        mount = 'mount -t tmpfs -o size=4m none "$0" && echo mounted && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline(), "These tests need user namespaces."
        self._ballast = Path(f"/proc/{self._holder.pid}/root{directory}/ballast")
        enter = f"nsenter --target {self._holder.pid} --user --mount --preserve-credentials"
        launcher.write_text(f'#!/bin/sh\nexec {enter} --wd=. {shlex.quote(PROGRAM)} "$@"\n')
        launcher.chmod(0o700)

    def fill(self):
        with pytest.raises(OSError) as raised:
            self._ballast.write_bytes(bytes(5 << 20))
        assert raised.value.errno == errno.ENOSPC

    def free(self):
        self._ballast.unlink()

    def close(self):
        self._holder.communicate()
