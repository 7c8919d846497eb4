"""One chaos run: missions in waves, a fault in each wave, and then the reckoning."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from random import Random

import psutil

from mission_es.store.connection import connect
from mission_es.store.event_store import EventStore
from tests.acceptance.chaos.faults import NEED_A_STANDBY, Faults
from tests.acceptance.chaos.fleet import Fleet
from tests.acceptance.chaos.ledger import Evidence, read_entries
from tests.acceptance.chaos.owner import IN_A_REPOSITORY, SHARES, WORKER, Owner
from tests.acceptance.chaos.proxy import Proxy
from tests.support.cli import LIMIT_SECONDS, PROGRAM, eventually

OWNERS_AT_ONCE = 6
RESULTS_READ = 2
"""In each wave, of the missions of an earlier one."""


def deal(shares, count, random):
    """Each kind once, and the rest by their shares, in any order."""
    drawn = random.choices(list(shares), list(shares.values()), k=max(0, count - len(shares)))
    return random.sample([*shares, *drawn], count)


class Storm:
    """`faults` has a name for each wave, or None for a calm one. Without `postgres`: SQLite."""

    def __init__(self, directory, postgres, missions, faults, seed):
        self._directory, self._postgres, self._waves = directory, postgres, faults
        self._random = Random(seed)
        self._plans = deal(SHARES, missions, self._random)
        self._url = postgres and postgres.create_database()
        self.samples = []
        """After each wave: missions so far, and the engine's resident bytes and file handles."""

    def run(self, tell=lambda _: None):
        """Returns the problems."""
        for name in ("locks", "released", "repository"):
            (self._directory / name).mkdir()
        shutil.copy(WORKER, self._directory)
        (self._directory / "workers.ledger").touch()
        self._git("init", "-q")
        self._git("commit", "-q", "--allow-empty", "-m", "Begin")
        with ExitStack() as stack:
            proxy = self._postgres and stack.enter_context(closing(Proxy(self._postgres.port)))
            url, size = (proxy.before(self._url), 2) if proxy else (None, 1)
            owners = stack.enter_context(ThreadPoolExecutor(OWNERS_AT_ONCE))
            self._fleet = stack.enter_context(closing(Fleet(self._directory, url, size)))
            self._owner = Owner(self._fleet, self._directory)
            self.faults = Faults(self._fleet, self._owner, self._random, self._postgres, proxy)
            for number, fault in enumerate(self._waves):
                self._wave(owners, number, fault)
                tell(f"{len(self._owner.plans):,} missions, {self.faults.counts.total()} faults")
            with suppress(AssertionError):  # the checker names those that are left
                eventually(self._all_ended, LIMIT_SECONDS)
        return self._reckon()

    def _git(self, *words):
        author = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
        command = ["git", "-C", self._directory / "repository", *author, *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def _wave(self, owners, number, fault):
        owner, random = self._owner, self._random
        self._fleet.leader()
        if self._postgres and fault in NEED_A_STANDBY:
            self._fleet.await_standby()
        mine = range(number, len(self._plans), len(self._waves))
        earlier = list(owner.plans)[-3 * len(mine) :][:RESULTS_READ]
        errands = [owners.submit(owner.commission, f"m{n}", self._plans[n]) for n in mine]
        errands += [owners.submit(owner.read_result, id) for id in earlier]
        time.sleep(random.uniform(0.05, 0.6))
        if fault:
            self.faults.inflict(fault)
        for errand in errands:
            errand.result()
        eventually(lambda: self._asked("/v1/load")["queued"] <= len(mine) // 2, LIMIT_SECONDS)
        with suppress(psutil.Error):
            engine = psutil.Process(self._fleet.leader().pid)
            self.samples.append((len(owner.plans), engine.memory_info().rss, engine.num_fds()))

    def _asked(self, path):
        time.sleep(0.1)
        return self._owner.call("GET", path)

    def _all_ended(self):
        return not self._asked("/v1/summary")["unfinished"]

    def _reckon(self):
        with closing(connect(self._url, self._directory / "home")) as database:
            records = list(EventStore(database).read())
        entries = read_entries(self._directory / "workers.ledger")
        self.evidence = Evidence(self._owner.plans, self._owner.receipts, entries, records)
        problems = self.evidence.problems()
        for id, plan in self._owner.plans.items():
            if plan in IN_A_REPOSITORY and self._git("show", f"mission/{id}:work.txt") != f"{id}\n":
                problems.append(f"lost: the work on the branch of {id}")
        for process in psutil.process_iter(["cwd", "cmdline"]):
            if process.info["cwd"] == str(self._directory):
                problems.append(f"left running: {process.info['cmdline']}")
        for log in self._directory.glob("engine-*.log"):
            if "Traceback" in log.read_text():
                problems.append(f"a traceback in {log}")
        environment = self._fleet.environment | (
            {"MISSION_DATABASE_URL": self._url} if self._url else {}
        )
        verdict = subprocess.run(
            [PROGRAM, "db", "verify"], env=environment, capture_output=True, text=True
        )
        if verdict.returncode:
            problems.append(f"db verify: {verdict.stdout}{verdict.stderr}")
        return problems
