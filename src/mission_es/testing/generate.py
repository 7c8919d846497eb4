"""Generating a pytest file from an incident. Its last test fails until the worker is fixed.

That test goes to just before the first attempt that went wrong, and carries on from there. An
isolated mission runs in a copy of the checkout. Plans are approved, and no reviewer runs. For an
agent or an embedded function it has a stub, to be replaced with a worker.
"""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mission_es.audit.export.incident import Incident, encoded
from mission_es.audit.export.redaction import LIMITS
from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.testing.real_run import went_wrong
from mission_es.testing.replay import Replay

MAX_NODES = 10

_HEAD = '''"""Mission {mission}, from the export beside this file.{remark}"""

from pathlib import Path

import pytest

from mission_es.testing import Replay


@pytest.fixture
def incident():
    return Replay.load(Path(__file__).with_suffix(".jsonl"))


def test_what_happened(incident):
    assert incident.node().status == {status!r}
{outcomes}
'''
_REPRODUCED = """

def test_the_engine_makes_the_same_decisions_again(incident):
    assert incident.what_if().unreproduced is None
"""
_STUB = """

async def worker(task):
    raise NotImplementedError("Import your own worker in place of this one.")
"""
_FIXED = """

def test_the_worker_is_fixed(incident):
    # Runs on from {start}.
    incident.seek({position}).assert_fixed(
{arguments}    )
"""
_REVIEWED = """\
    pytest.fail("No reviewer runs here. Give a `check` for what it found, and delete this line.")
"""


def write_test(incident: Incident, path: Path) -> Path:
    """Write the test and a copy of the incident, whose path is returned. It never overwrites."""
    if path.suffix != ".py":
        raise Refusal("bad-input", f"{path} is no name for a test; try test_incident.py.")
    copy, content = path.with_suffix(".jsonl"), b"".join(encoded(incident))
    if path.exists() or (copy.exists() and copy.read_bytes() != content):
        taken = path if path.exists() else copy
        raise Refusal("already-exists", f"{taken} exists already; choose another name.")
    source = "".join(_source(incident, path))
    path.parent.mkdir(parents=True, exist_ok=True)
    copy.touch(0o600)
    copy.write_bytes(content)
    path.write_text(source, encoding="utf-8")
    return copy


def _source(incident: Incident, path: Path) -> Iterator[str]:
    replay = Replay(incident)
    root = replay.node()
    nodes = sorted(root.mission.nodes.values(), key=lambda n: (n is not root, -len(n.attempts)))
    outcomes = (
        f"    assert incident.outcomes({node.id!r}) == {replay.outcomes(node.id)!r}"
        for node in nodes[:MAX_NODES]
    )
    remark = f"\n\n{textwrap.fill(LIMITS, 88)}\n" if incident.redacted else ""
    yield _HEAD.format(
        mission=root.id, remark=remark, status=root.status, outcomes="\n".join(outcomes)
    )
    with suppress(Refusal):  # an incident may be too long for a what-if run
        if replay.what_if().reproduced:
            yield _REPRODUCED
    position, start = _start(incident.records)
    created = replay.seek(position).node().mission.created
    arguments = ["worker"] if incident.redacted else list(_arguments(created, path))
    if arguments[0] == "worker":
        yield _STUB
    yield _FIXED.format(
        position=position,
        start=start,
        arguments="".join(f"        {argument},\n" for argument in arguments),
    )
    if any(review.accepted is False for review in root.mission.reviews):
        yield _REVIEWED


def _arguments(created: e.Created, test: Path) -> Iterator[str]:
    """What the test will run is written into it, where it can be read before it runs."""
    spec = created.worker
    is_process = spec.kind in ("command", "function")
    yield f"{spec.kind}={spec.target!r}" if is_process else "worker"
    if created.check:
        yield f"check={created.check!r}"
    if spec.checks:
        yield f"node_checks={list(spec.checks)!r}"
    if is_process or created.check or spec.checks:
        if created.workspace and created.workspace.setup:
            yield f"setup={created.workspace.setup!r}"
        above, directory = list(test.resolve().parents), Path(created.directory)
        if directory in above:  # so that the test works in any checkout
            yield f"directory=Path(__file__).resolve().parents[{above.index(directory)}]"
        else:
            yield f"directory={created.directory!r}"


def _start(records: list[e.Record]) -> tuple[int, str]:
    """The position from which the test runs on, and that in words.

    The first attempt that went wrong runs again under its own number. A review stands for the
    attempt that it judged.
    """
    if any(isinstance(r.event, e.Reclaimed) and r.event.cause == "refused" for r in records):
        return records[0].position, "the start, so that the work is screened and merged again"
    dispatches: dict[str, int] = {}
    saves: list[int] = []
    for record in records:
        event = record.event
        if isinstance(event, e.Dispatched) and not event.review:
            dispatches[event.node] = record.position
        elif isinstance(event, e.WorkSaved) and not event.empty:
            saves.append(record.position)
        elif isinstance(event, e.Ending) and went_wrong(event):
            if saves and saves[0] < dispatches[event.node]:
                return records[0].position, "the start, since the export lacks the earlier work"
            return dispatches[event.node] - 1, "just before the first attempt that went wrong"
    return records[0].position, "the start"
