"""A throwaway PostgreSQL server, with fsync on.

`python -m tests.support.postgres` prints the URL of an empty database and serves it until Ctrl-C.
"""

import contextlib
import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import psycopg

from tests.support.tools import program

NEWEST = 18
START_LIMIT_SECONDS = 60
# Below the range of outgoing connections, which could take the port while the server is down.
PORTS = range(20_000, 32_000)


class Postgres:
    """Use as a context manager. Other keywords are server settings, as in postgresql.conf."""

    def __init__(self, *, newest=False, standby_of=None, **settings):
        self.programs = _newest_programs() if newest else server_programs()
        self._primary = standby_of
        self.port = _free_port()
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            **settings,
        }
        self._password = standby_of._password if standby_of else secrets.token_hex(12)
        self._numbers = itertools.count(1)
        self._server = None

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="mission-postgres-"))
        try:
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._server:
            # An immediate shutdown, unlike a kill, also frees the server's shared memory.
            self._server.send_signal(signal.SIGQUIT)
            self._server.wait()
        shutil.rmtree(self.directory)

    def url(self, database="postgres"):
        return f"postgresql://mission:{self._password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, options=""):
        """Make an empty database and return its URL."""
        name = f"test_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def start(self):
        """Start on the same data and port as before, and wait until connections are accepted."""
        log = self.directory / "log"
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        with log.open("ab") as output:
            self._server = self._spawn("postgres", "-D", "data", *options, output=output)
        deadline = time.monotonic() + START_LIMIT_SECONDS
        while self._server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(psycopg.OperationalError):
                return self._execute("SELECT 1")
            time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()[-2000:]}")

    def promote(self):
        self._execute("SELECT pg_promote()")

    @contextlib.contextmanager
    def pgbouncer(self, url, mode):
        """The URL of the same database behind a PgBouncer with this `pool_mode`."""
        pgbouncer = program(
            "pgbouncer", debian=["pgbouncer"], conda=["pgbouncer"], directories=["/usr/sbin"]
        )
        port = _free_port()
        (self.directory / "users").write_text(f'"mission" "{self._password}"\n')
        (self.directory / f"{port}.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = users\npool_mode = {mode}\n"
        )
        pooler = self._spawn(pgbouncer, f"{port}.ini", output=subprocess.DEVNULL)
        try:
            while pooler.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.02)
            yield url.replace(f":{self.port}/", f":{port}/")
        finally:
            pooler.kill()
            pooler.wait()

    def kill(self):
        """Stop hard, with SIGKILL to every process. The next start has to recover."""
        server = psutil.Process(self._server.pid)
        server.suspend()
        processes = [*server.children(), server]
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._server.wait()
        self._server = None
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)

    def _initialise(self):
        (self.directory / "password").write_text(self._password)
        if account := _account():
            for path in (self.directory, self.directory / "password"):
                shutil.chown(path, account["user"], account["group"])
        options = ["--username=mission", "--pwfile=password", "--auth=scram-sha-256"]
        options += ["--encoding=UTF8", "--locale=C", "--no-sync"]
        if self._primary:
            options = [f"--dbname={self._primary.url()}", "-R", "--checkpoint=fast", "--no-sync"]
        name = "pg_basebackup" if self._primary else "initdb"
        initdb = self._spawn(name, "-D", "data", *options, output=subprocess.PIPE)
        output, _ = initdb.communicate()
        if initdb.returncode:
            raise RuntimeError(f"{name} failed:\n{output.decode(errors='replace')}")

    def _spawn(self, name, *arguments, output):
        return subprocess.Popen(
            [self.programs / name, *arguments],
            cwd=self.directory,
            env={"PATH": os.defpath, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **_account(),
        )

    def _execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True, connect_timeout=10) as connection:
            connection.execute(statement)


def server_programs():
    initdb = program(
        "initdb",
        debian=["postgresql"],
        conda=["postgresql"],
        directories=["/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/*/opt/postgresql*/bin"],
        # Client-only packages may ship initdb without the server.
        accept=lambda path: path.resolve().with_name("postgres").exists(),
    )
    return initdb.resolve().parent


def _newest_programs():
    def is_newest(path):
        said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        return f"(PostgreSQL) {NEWEST}." in said

    found = program(
        "postgres",
        conda=[f"postgresql={NEWEST}"],
        directories=[f"/usr/lib/postgresql/{NEWEST}/bin"],
        accept=is_newest,
    )
    return found.resolve().parent


def _account():
    """PostgreSQL refuses to run as root, so root runs it as nobody."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port():
    for _ in range(100):
        with socket.socket() as listener, contextlib.suppress(OSError):
            listener.bind(("127.0.0.1", secrets.choice(PORTS)))
            return listener.getsockname()[1]
    raise RuntimeError("There is no free port for PostgreSQL.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Postgres() as postgres:
        print(postgres.create_database(), flush=True)
        signal.pause()
