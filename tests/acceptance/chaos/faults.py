"""What is done to the engine, the database and the way between them."""

import time
from collections import Counter, defaultdict

from tests.acceptance.chaos.fleet import frozen
from tests.acceptance.chaos.owner import STALE_SECONDS
from tests.support.cli import LIMIT_SECONDS, eventually

# Of every fifty faults.
ON_SQLITE = {"kill": 25, "terminate": 5, "freeze": 15, "freeze_past_the_stale_window": 5}
ON_POSTGRES = {
    "kill": 8,
    "terminate": 2,
    "freeze": 5,
    "freeze_until_replaced": 3,
    "cut_off_until_replaced": 2,
    "kill_postgres": 5,
    "kill_postgres_past_the_stale_window": 1,
    "lose_a_commit": 10,
    "lose_a_commits_answer": 14,
}
NEED_A_STANDBY = {"kill", "terminate", "freeze_until_replaced", "cut_off_until_replaced"}


class Faults:
    def __init__(self, fleet, owner, random, postgres, proxy):
        self._fleet, self._owner, self._random = fleet, owner, random
        self._postgres, self._proxy = postgres, proxy
        self.counts = Counter()
        self.takeover_seconds = defaultdict(list)

    def inflict(self, name):
        getattr(self, name)()
        self.counts[name] += 1

    def kill(self):
        (engine := self._fleet.leader()).kill()
        self._await_successor(engine, "kill")

    def terminate(self):
        (engine := self._fleet.leader()).terminate()
        self._await_successor(engine, "terminate")

    def freeze(self):
        with frozen(self._fleet.leader()):
            time.sleep(self._random.uniform(0.1, 1.5))

    def freeze_past_the_stale_window(self):
        with frozen(self._fleet.leader()):
            time.sleep(STALE_SECONDS + 0.5)

    def freeze_until_replaced(self):
        self._oust("freeze", frozen)

    def cut_off_until_replaced(self):
        self._oust("cut off", lambda engine: self._proxy.cutting_off(engine.name))

    def kill_postgres(self, away_seconds=0):
        self._postgres.kill()
        time.sleep(away_seconds)
        self._postgres.start()

    def kill_postgres_past_the_stale_window(self):
        self.kill_postgres(STALE_SECONDS + 0.5)

    def lose_a_commit(self, part="request"):
        happened = self._proxy.cut_next_commit(part)
        if not happened.wait(0.5):  # all is quiet, so give it something to commit
            self._owner.commission(f"bait-{self.counts.total()}", "submit")
        assert happened.wait(LIMIT_SECONDS)

    def lose_a_commits_answer(self):
        self.lose_a_commit("answer")

    def _await_successor(self, engine, how):
        began = time.monotonic()
        self._fleet.leader(but=engine)
        self.takeover_seconds[how].append(time.monotonic() - began)

    def _oust(self, how, absent):
        with absent(engine := self._fleet.leader()):
            self._await_successor(engine, how)
            time.sleep(self._random.uniform(0, 0.3))
        eventually(lambda: engine.poll() is not None, LIMIT_SECONDS)
