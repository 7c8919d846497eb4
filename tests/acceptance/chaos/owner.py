"""An owner who creates and steers missions over HTTP, and keeps every acknowledgement."""

import time
from contextlib import suppress
from pathlib import Path

from mission_es import Refusal
from mission_es.http_client import Client
from tests.acceptance.chaos.ledger import Receipt

PATIENCE_SECONDS = 120
STALE_SECONDS = 4
SHARES = {
    "print": 58,
    "isolated": 2,
    "confined": 2,
    "submit": 18,
    "split": 4,
    "slow": 2,
    "crash": 4,
    "doomed": 1,
    "stall": 1,
    "hang": 1,
    "steered": 5,
    "cancelled": 2,
}
"""Of every hundred missions."""
IN_A_REPOSITORY = ("isolated", "confined")
WORKER = Path(__file__).with_name("worker.sh")


class Owner:
    def __init__(self, fleet, directory):
        self._fleet, self._directory = fleet, directory
        self.receipts = []
        self.plans = {}
        """By mission."""

    def commission(self, key, plan):
        held = plan in ("steered", "cancelled")
        order = {
            "title": key,
            "description": f"plan={'held' if held else plan};",
            "command": ". ./worker.sh",
            "directory": str(self._directory),
            "settings": {
                "stale_after": STALE_SECONDS,
                "max_failures": 3,
                "max_uncharged_rounds": 1000,
            },
        }
        if plan in IN_A_REPOSITORY:
            self._move_to_repository(order, confined=plan == "confined")
        id = self.call("POST", "/v1/missions", order, headers={"Idempotency-Key": key})["id"]
        self.receipts.append(Receipt(id, "created", key))
        self.plans[id] = plan
        # A repeated cancel is refused. Any other refusal leaves a mission that the checker names.
        with suppress(Refusal):
            if plan == "steered":
                self._steer(id, "adjust", "corrected", text=f"Mind {key}.")
                self._steer(id, "pause", "paused")
                self._steer(id, "resume", "resumed")
                (self._directory / "released" / id).touch()
            elif plan == "cancelled":
                self._steer(id, "cancel", "failed")

    def _move_to_repository(self, order, confined):
        """Its worker changes its private copy, and then keeps the ledger like any other."""
        shared = self._directory
        order["directory"] = str(shared / "repository")
        order["command"] = f'echo "$MISSION_NODE" >work.txt; cd {shared}; . ./worker.sh'
        order["settings"] |= {"in_place": False, "sandbox": confined}
        if confined:
            writable = (f"edit:{shared / name}" for name in ("workers.ledger", "locks"))
            order["settings"]["allow"] = [f"read:{shared / 'worker.sh'}", *writable]

    def read_result(self, id):
        with suppress(Refusal):
            answer = self.call("GET", f"/v1/missions/{id}/result")
            self.receipts.append(Receipt(id, "result-read"))
            if answer["status"] == "done":
                self.receipts.append(Receipt(id, "submitted", answer["result"]))

    def call(self, method, path, body=None, **options):
        """Ask whichever engine has the store, until one gives a firm answer."""
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < give_up_at:
            try:
                if address := self._fleet.address():
                    return Client(address.url, address.token).call(method, path, body, **options)
            except Refusal as refusal:
                if refusal.code not in ("store-unavailable", "store-busy", "closed"):
                    raise
            time.sleep(0.2)
        raise TimeoutError(f"No engine answered {method} {path}.")

    def _steer(self, id, action, event, **body):
        self.call("POST", f"/v1/missions/{id}/{action}", body or None)
        self.receipts.append(Receipt(id, event, body.get("text")))
