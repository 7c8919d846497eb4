"""`mission list`, `show` and `result`. None of these needs an engine."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from mission_es.cli import options, terminal, tree
from mission_es.cli.terminal import safe, styled
from mission_es.config.project import checkout_top
from mission_es.domain.text import one_line

if TYPE_CHECKING:
    from mission_es.domain.view_types import MissionSummary, MissionView

_COLOURS = {"done": "green", "failed": "red", "paused": "yellow", "asking": "yellow"}
DEFAULT_LIMIT = 50
MAX_LIMIT = 100_000


def list_arguments(parser: ArgumentParser) -> None:
    states = ["unfinished", "done", "failed", "paused", "attention"]
    parser.add_argument("--all", action="store_true", help="archived missions too")
    parser.add_argument("--state", choices=states, help="only missions in this state")
    parser.add_argument("--search", metavar="TEXT", help="only those with this in their title")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=options.count,
        help=f"the newest N ({DEFAULT_LIMIT}; all with --json)",
    )
    options.common(parser)


def list_(arguments: Namespace) -> None:
    limit = min(arguments.limit or (MAX_LIMIT if arguments.json else DEFAULT_LIMIT), MAX_LIMIT)
    missions = options.session(arguments).read(
        "list", archived=arguments.all, state=arguments.state, search=arguments.search, limit=limit
    )
    if arguments.json:
        return terminal.print_json(missions)
    if not missions:
        return terminal.print_err('No missions to list. To start one: mission run "GOAL"')
    places = {each: _repository(each) for each in {mission["directory"] for mission in missions}}
    width = 2 + max(map(len, ["REPOSITORY", *places.values()]))
    heading = f"{'ID':<10}{'STATUS':<11}{'STARTED':<18}{'NODES':<10}{'COST':<9}"
    print(styled(f"{heading}{'REPOSITORY':<{width}}TITLE", "bold"))
    for mission in missions:
        status, count = mission["state"], mission["node_count"]
        started = datetime.fromisoformat(mission["created_at"]).astimezone()
        nodes = f"{count - mission['unfinished']}/{count}"
        cost = "-" if mission["cost"] is None else f"${mission['cost']:.2f}"
        flags = [f"  [{flag}]" for flag in ("troubled", "archived") if mission[flag]]
        flags += [f"  [{', '.join(mission['caveats'])}]"] * bool(mission["caveats"])
        print(
            f"{mission['id']:<10}{styled(f'{status:<11}', _COLOURS.get(status, 'cyan'))}"
            f"{started:%Y-%m-%d %H:%M}  {nodes:<9} {cost:<8} "
            f"{places[mission['directory']]:<{width}}{safe(one_line(mission['title'], 70))}"
            + styled("".join(flags), "yellow")
        )
    if stopped := next((each for each in missions if each["state"] == "stopped"), None):
        terminal.print_err(_no_engine(stopped))
    if len(missions) == limit:
        terminal.print_err(f"These are the newest {limit}; --limit shows more.")
    return None


def _repository(directory: str) -> str:
    """The name of the repository that the directory is in, or else the directory's own."""
    path = Path(directory)
    top = checkout_top(path) or path
    return safe(one_line(top.name or directory, 30))


def show_arguments(parser: ArgumentParser) -> None:
    options.at(parser)
    parser.add_argument(
        "--prompt",
        nargs="?",
        const=0,
        type=options.count,
        metavar="ATTEMPT",
        help="print the prompt that an attempt of the node was given; by default the latest. "
        "It has this release's wording, and the transcript has it as it was sent",
    )
    options.common(parser, "a mission, or one of its nodes")


def show(arguments: Namespace) -> None:
    session, at = options.session(arguments), options.moment(arguments.at)
    if arguments.prompt is None:
        view = session.read("show", id=arguments.id, at=at)
    else:
        view = session.read("prompt", id=arguments.id, at=at, attempt=arguments.prompt or None)
    if arguments.json:
        terminal.print_json(view)
    elif arguments.prompt is None:
        print_tree(view, arguments.id)
    else:
        terminal.print_result(view["prompt"])


def print_tree(mission: MissionView, id: str = "") -> None:
    """The tree below the node that `id` names, or all of it."""
    nodes = {node["id"]: node for node in mission["nodes"]}
    top = next((each for each in nodes if each.startswith(id.strip().lower())), mission["id"])
    heading = f"Mission {mission['id']} is {mission['state']}".replace("is failed", "failed")
    print(styled(f"{heading}: {tree.totals(mission)}", "bold"))
    print(safe(f"{mission['worker']}, in {mission['directory']}"))
    if mission["paused"]:
        print(safe(mission["paused"]))
    if stopped := mission["state"] == "stopped":
        print(_no_engine(mission))
    print("", *tree.lines(nodes, top, sys.stdout, stopped=stopped), sep="\n")
    if result := nodes[top]["result"]:
        print(f"\n{safe(result)}")


def _no_engine(mission: MissionSummary) -> str:
    since = datetime.fromisoformat(mission["stopped_since"]).astimezone()
    return (
        f"No engine is alive, so nothing has been running since {since:%Y-%m-%d %H:%M:%S}. "
        f"To carry on: mission wait {mission['id']}"
    )


def result_arguments(parser: ArgumentParser) -> None:
    options.common(parser, "a mission or a node")


def result(arguments: Namespace) -> None:
    from mission_es.cli.follow import outcome

    ended = outcome(options.session(arguments), arguments.id)
    if arguments.json:
        terminal.print_json(ended)
    else:
        terminal.print_result(ended["result"])
