"""Starting a mission, and following one."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from itertools import chain
from typing import TYPE_CHECKING

from mission_es.cli import batch, options, report, terminal
from mission_es.client.engine_process import EngineProcess
from mission_es.client.wording import dry_run_lines
from mission_es.domain import goals
from mission_es.domain.commands import Configure
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import required

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession

PLAN_HELP = """\
how --plan reads Markdown:
  - [ ] Do this       a node; so is any bullet, if the file has no checkbox
  - [x] Done          left out, with all that is nested in it
  a nested item       a child
  a heading           the parent of the open items under it; one over everything is the title
  other text          the description of its item or heading, and its children's context
  a numbered list     nodes that run in order; so do headings such as `Phase 1`
  spec-kit's T001     the same, but neighbours marked [P] run side by side
  Success Criteria    beside numbered tasks, such a section is context and has no nodes
All other nodes run side by side. A plan can also be the JSON of `mission task decompose`.
"""


def run_arguments(parser: ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = PLAN_HELP, RawDescriptionHelpFormatter
    add = parser.add_argument
    add("goal", metavar="GOAL", nargs="?", help="what to do; its first line is the title")
    add("--file", metavar="PATH", help="read the goal from a file, or from - for standard input")
    add("--from", dest="start_from", metavar="ID", help="follow up an ended mission, or a git ref")
    add("--plan", metavar="PATH", help="a Markdown task list or JSON, whose items are the children")
    add("--each", action="store_true", default=None, help="a mission for each top item of the plan")
    add("--dry-run", action="store_true", help="print the plan's tree, and start nothing")
    add("--approve-plan", action="store_true", default=None, help="wait for you to approve a plan")
    add("--reviewer", metavar="PROFILE", help="an agent that reviews the work before it counts")
    add(
        "--pr",
        dest="pull_request",
        action="store_true",
        default=None,
        help="when it is done, push it and open a draft pull request",
    )
    options.worker(parser)
    add("--context", metavar="TEXT", help="background facts")
    add("--unit", metavar="PATH", action="append", help="a file or directory that it will change")
    add("--weight", metavar="N", type=float, help="how many cores the root needs")
    add("--round-limit", metavar="TIME", help="a longer limit for each round of the root")
    add("--directory", metavar="DIR", help="where to work, if not here")
    add("--detach", action="store_true", help="print the id, and leave the mission running")
    add("--notify", metavar="URL", action="append", help="an Apprise URL or a webhook")
    add("--model", metavar="NAME", help="the agent's model")
    add("--permissions", choices=["read-only", "edit", "all"], help="what agents may do unasked")
    add(
        "--allow", metavar="ENTRY", action="append", help="such as fetch:example.com or read:~/data"
    )
    add(
        "--no-sandbox", dest="sandbox", action="store_false", default=None, help="ask first instead"
    )
    add("--in-place", action="store_true", default=None, help="work here, not in private copies")
    add("--check", metavar="CMD", help="the result counts only once this command passes")
    options.budget(parser)
    options.machine(parser)
    options.common(parser)


_PASSED_THROUGH = (
    "agent command context unit weight round_limit directory notify model permissions in_place "
    "allow sandbox check max_cost max_tokens deadline "
    "start_from each approve_plan reviewer pull_request"
)


def run(arguments: Namespace) -> int | None:
    with EngineProcess() as loading:
        return _run(arguments, loading)


def _run(arguments: Namespace, loading: EngineProcess) -> int | None:
    from mission_es.cli.follow import follow

    if [arguments.goal, arguments.file, arguments.plan].count("-") > 1:
        raise Refusal("bad-input", "Only one of the goal, --file and --plan can be standard input.")
    plan = terminal.read_file(arguments.plan) if arguments.plan else None
    if plan is None and (arguments.each or arguments.dry_run):
        raise Refusal("bad-input", "--each and --dry-run are for a plan; give --plan PATH.")
    goal = _goal(arguments, plan)
    name = os.path.basename(arguments.file or arguments.plan or "").strip("-")
    title = goals.title(goal, name or "Untitled goal")
    if plan and not (arguments.goal or arguments.file) and _is_an_item(title, plan):
        title = name or "Plan"
    session = options.session(arguments)
    _refuse_ignored(session, arguments)
    request = {name: getattr(arguments, name) for name in _PASSED_THROUGH.split()}
    request["overrides"] = options.for_the_mission(arguments) or None
    if arguments.each and (arguments.goal or arguments.file):  # no mission has it as its own goal
        request["context"] = "\n\n".join(filter(None, [_goal(arguments, None), arguments.context]))
    request |= {"title": title, "description": goal, "function": arguments.worker, "plan": plan}
    if arguments.dry_run:
        _dry_run(session, request, arguments.json)
        return None
    if arguments.detach:  # it needs the API before it can exit, so the worker gets no head start
        session.ensure_engine(loading)
        loading.discard()
    mission = session.create(request, None if arguments.detach else loading)
    if ids := mission["batch"]:
        terminal.print_err(f"{len(ids)} missions have started, under one budget. The first:")
        for line in report.opening(session, mission):
            terminal.print_err(line)
        if not arguments.detach:
            return batch.wait(session, ids, arguments.json)
        if arguments.json:
            terminal.print_json([session.read("show", id=id) for id in ids])
        else:
            print(*ids, sep="\n")
            terminal.print_err(f"To follow them: mission wait --batch {ids[0]}")
        return None
    if not arguments.detach:
        started = [f"Mission {mission['id']} has started."]
        opening = chain(started, report.opening(session, mission))
        return follow(session, mission["id"], arguments.json, opening)
    for line in report.opening(session, mission):
        terminal.print_err(line)
    if arguments.json:
        terminal.print_json(mission)
    else:
        print(mission["id"])
        terminal.print_err(f"To follow it: mission wait {mission['id']}")
    return None


def _refuse_ignored(session: OwnerSession, arguments: Namespace) -> None:
    if arguments.start_from and arguments.directory and _is_mission(session, arguments.start_from):
        raise Refusal(
            "bad-input", "A follow-up works where its mission did; leave out --directory."
        )


def _is_an_item(title: str, plan: str) -> bool:
    """A plan with no title of its own begins with an item, which can't stand for them all."""
    line = next((line for line in plan.splitlines() if title in line), "")
    return bool(re.match(r"\s*([-*+]|\d+[.)])\s", line))


def _is_mission(session: OwnerSession, id: str) -> bool:
    try:
        return bool(session.read("node", id=id))
    except Refusal:
        return False


def _dry_run(session: OwnerSession, request: dict[str, object], as_json: bool) -> None:
    if request["start_from"] or session.running_engine():
        plan = session.dry_run(request)
    else:  # an engine that started for this would carry on with other missions
        import asyncio

        from mission_es.app.engine import Engine
        from mission_es.server.owner_api.access import OPERATOR
        from mission_es.server.owner_api.mission_request import MissionRequest

        body = MissionRequest.model_validate(session.mission_body(request))
        plan = asyncio.run(body.dry_run(Engine(settings=session.settings), OPERATOR, "cli"))
    if as_json:
        terminal.print_json(plan)
    else:
        print(*map(terminal.safe, dry_run_lines(plan)), sep="\n")
    if plan["warning"]:
        terminal.print_err(f"It could not start yet. {plan['warning']}")


def _goal(arguments: Namespace, plan: str | None) -> str:
    if arguments.goal is None and arguments.file is None and plan is None:
        raise Refusal("bad-input", 'Say what to do: `mission run "GOAL"`, or use --file PATH.')
    typed = terminal.text_argument(arguments.goal or "")
    read = terminal.read_file(arguments.file) if arguments.file else ""
    parts = (part.strip() for part in (typed, read, plan or ""))
    return required("\n\n".join(filter(None, parts)), "goal" if plan is None else "plan")


def wait_arguments(parser: ArgumentParser) -> None:
    replace = "from now on its workers get this shell's environment, such as a new key"
    parser.add_argument("--new-environment", action="store_true", help=replace)
    options.machine(parser)
    options.common(parser, "the mission")
    batch.add_arguments(parser)


def wait(arguments: Namespace) -> int:
    from mission_es.cli.follow import follow, report_outcome

    session = options.session(arguments)
    if session.remote and arguments.new_environment:
        raise Refusal("no-authority", "A server's missions can't be given your environment.")
    missions, settings = batch.named(session, arguments), options.for_the_mission(arguments)
    ids = [arguments.id] if missions is None else [mission["id"] for mission in missions]
    for id in ids:
        session.supply_environment(id, arguments.new_environment)
        if settings and not (missions and session.read("node", id=id)["status"] == "done"):
            session.execute(Configure(id, settings=settings))
    if missions is not None:
        return batch.wait(session, ids, arguments.json)
    if not session.running_engine():
        # No engine is started for an unknown id, nor for a mission that has nothing to do.
        mission = session.read("show", id=arguments.id)
        if mission["status"] in ("done", "failed") or mission["paused"]:
            return report_outcome(session, mission, arguments.json)
    return follow(session, arguments.id, arguments.json)
