"""Incidents for several tests, recorded on a virtual host and read back from their export."""

import io

from mission_es.audit.export import incident
from mission_es.testing import Replay, Scenario, Script
from mission_es.testing.steps import noise, work

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS


def exported(recorded, redact=False):
    file = io.BytesIO()
    incident.write(file, recorded, redact=redact)
    file.seek(0)
    return Replay(incident.read(file))


def record(rounds, then=Scenario.settle, **settings):
    with Scenario(Script(rounds, conversations=True), **settings) as s:
        s.create("root")
        then(s)
        return exported(s.incident("root"))


def unnoticed_hang():
    """The windows are so wide that one attempt retries its provider for seven hours."""
    return record([noise(), (work("5m"), "done")], stale_after="7h", round_limit="8h")
