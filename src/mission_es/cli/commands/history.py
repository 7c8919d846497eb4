"""`mission log` and `mission transcript`."""

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from datetime import datetime
from typing import Any

from mission_es.cli import options, terminal
from mission_es.cli.terminal import safe, styled
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line

POLL_S = 0.25
PAGE = 10_000
_ENVELOPE = {"position", "type", "at", "stream", "version", "node"}


def log_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--type", action="append", help="only events of this type; may be repeated")
    parser.add_argument("--after", type=int, default=0, metavar="POSITION", help="only later ones")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the mission ends")
    options.common(parser, "a mission, one of its nodes, or `engine`")


def log(arguments: Namespace) -> None:
    session, types = options.session(arguments), _types(arguments.type or [])
    version, ended = 0, not arguments.follow
    while True:
        page = session.read("log", id=arguments.id, after=version, limit=PAGE)
        for event in page["events"]:
            if event["position"] > arguments.after and (not types or event["type"] in types):
                print(json.dumps(event) if arguments.json else _event_line(event))
        if not page["more"]:
            if ended:
                return
            sys.stdout.flush()
            time.sleep(POLL_S)
            if page["next"] > version and page["mission"] != "engine":
                # Once the mission has ended, one more page is read for its last events.
                unfinished = session.read("list", search=page["mission"], state="unfinished")
                ended = all(mission["id"] != page["mission"] for mission in unfinished)
        version = page["next"]


def _types(given: list[str]) -> set[str]:
    types = {name.strip() for names in given for name in names.split(",")}
    if types:
        from mission_es.domain.events import BY_TOPIC

        known = sorted({kind.name for kind in BY_TOPIC.values()})
        if unknown := types.difference(known):
            raise Refusal(
                "bad-input", f"{min(unknown)} is no event; choose from {', '.join(known)}."
            )
    return types


def _event_line(event: dict[str, Any]) -> str:
    moment = datetime.fromisoformat(event["at"]).astimezone()
    details = " ".join(
        f"{name}={one_line(json.dumps(value, ensure_ascii=False), 160)}"
        for name, value in event.items()
        if name not in _ENVELOPE
    )
    place = styled(f"{event['position']:>6} {moment:%m-%d %H:%M:%S}", "dim")
    kind = styled(f"{event['type']:<17}", "bold")
    return f"{place} {kind} {event.get('node', ''):<8} {safe(details)}".rstrip()


def transcript_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--attempt", type=options.count, metavar="N", help="only this attempt")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the node ends")
    options.common(parser, "a node, or a mission for its root")


def transcript(arguments: Namespace) -> None:
    session = options.session(arguments)
    since, printed, current = 0, 0, None
    while True:
        answer = session.read("transcript", id=arguments.id, attempt=arguments.attempt, after=since)
        if arguments.json and not arguments.follow:
            return terminal.print_json(answer)
        entries = [
            entry | {"attempt": attempt["number"]}
            for attempt in answer["attempts"]
            for entry in attempt["entries"] or ()
        ]
        for entry in entries[printed:]:
            if not arguments.json and entry["attempt"] != current:
                current = entry["attempt"]
                print(styled(f"── attempt {current} ──", "bold"))
            print(json.dumps(entry) if arguments.json else _entry_line(entry), flush=True)
        since = max((entry["at"] for entry in entries), default=since)
        # The next read repeats the entries of the latest millisecond, since more may be written
        # within it. Count those that are printed already.
        printed = sum(entry["at"] >= since for entry in entries)
        if not (arguments.follow and answer["more"]):
            break
        time.sleep(POLL_S)
    if not since:
        terminal.print_err(
            f"Node {answer['id']} has no transcript: none was kept, or it was pruned."
        )
    return None


def _entry_line(entry: dict[str, Any]) -> str:
    moment = datetime.fromtimestamp(entry["at"] / 1000)
    text = safe(entry["text"]).rstrip("\n").replace("\n", "\n" + " " * 21)
    kind = styled(safe(entry["kind"]).ljust(11), "cyan")
    return f"{styled(f'{moment:%H:%M:%S}', 'dim')} {kind} {text}"
