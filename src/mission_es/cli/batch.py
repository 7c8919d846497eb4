"""Several missions at once: naming them, waiting for all of them, and one table at the end."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from mission_es.cli import DONE, FAILED, WAITING, terminal
from mission_es.domain.commands import Pause
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession
    from mission_es.domain.view_types import MissionView


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("more_ids", metavar="ID", nargs="*", help="more missions")
    parser.add_argument("--batch", action="store_true", help="and all that `--each` made with it")


def named(session: OwnerSession, arguments: Namespace) -> list[MissionView] | None:
    """None for a single id. All are looked up first, so that a mistyped one changes nothing."""
    if not (getattr(arguments, "more_ids", None) or getattr(arguments, "batch", False)):
        return None
    found: dict[str, MissionView] = {}
    for id in (arguments.id, *arguments.more_ids):
        mission = session.read("show", id=id)
        if not mission["id"].startswith(id.strip().lower()):
            raise Refusal("not-root", f"{id} is one node of {mission['id']}; name the mission.")
        for member in (arguments.batch and mission["batch"]) or [mission["id"]]:
            with suppress(*() if member == mission["id"] else (Refusal,)):  # it was deleted
                found[member] = found.get(member) or session.read("show", id=member)
    return list(found.values())


def wait(session: OwnerSession, ids: list[str], as_json: bool) -> int:
    """Until each has ended or needs its owner. They all run meanwhile, whichever is followed."""
    from mission_es.cli import follow
    from mission_es.client.watching import EngineStoppedError

    try:
        for id in ids:
            mission = session.read("show", id=id)
            if mission["status"] not in ("done", "failed") and not mission["paused"]:
                follow.until_it_stops(session, id)
    except KeyboardInterrupt:
        for id in ids:
            with suppress(Refusal):  # it has ended
                session.execute(Pause(id))
    except EngineStoppedError:
        terminal.print_err(f"The engine was stopped. To carry on: mission wait {' '.join(ids)}")
    missions = [follow.with_pull_request(session, session.read("show", id=id)) for id in ids]
    if as_json:
        terminal.print_json(missions)
    else:
        print(*map(terminal.safe, table(missions)), sep="\n")
    statuses = {mission["status"] for mission in missions}
    return WAITING if statuses - {"done", "failed"} else FAILED if "failed" in statuses else DONE


def table(missions: list[MissionView]) -> list[str]:
    rows = [("ID", "STATUS", "COST", "TITLE", "NEXT")]
    rows += [
        (each["id"], _status(each), _cost([each]), one_line(each["title"], 40), _next(each))
        for each in missions
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    done = sum(each["status"] == "done" for each in missions)
    return [*lines, f"{done} of {len(missions)} done. Cost: {_cost(missions)}"]


def _status(mission: MissionView) -> str:
    caveats = ", ".join(mission["caveats"])
    return f"{mission['state']}, with {caveats}" if caveats else mission["state"]


def _cost(missions: list[MissionView]) -> str:
    known = [each["cost"] for each in missions if each["cost"] is not None]
    return f"${sum(known):.2f}" if known else "unknown"


def _next(mission: MissionView) -> str:
    id, pull_request = mission["id"], mission["pull_request"]
    if mission["pause_cause"] == "plan":
        return f"mission wait {id}"
    if mission["status"] != "done":
        return f"mission why {id}"
    if mission["landed"]:
        return f"landed on {mission['landed']}"
    if pull_request:
        return pull_request["url"] or f"mission land {id} --pr"
    has_work = mission["branch"] and "no change" not in mission["caveats"]
    return f"mission {'land' if has_work else 'result'} {id}"
