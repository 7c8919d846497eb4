"""Starting a mission, and following one."""

from argparse import ArgumentParser, Namespace

from mission_es.cli import options, report, terminal
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import MAX_TITLE, required


def run_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("goal", metavar="GOAL", nargs="?", help="what to do; its first line is the title")
    add("--file", metavar="PATH", help="read the goal from a file, or from - for standard input")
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
    "allow sandbox check max_cost max_tokens deadline"
)


def run(arguments: Namespace) -> int | None:
    from mission_es.cli.follow import follow

    goal = _goal(arguments)
    session = options.session(arguments)
    request = {name: getattr(arguments, name) for name in _PASSED_THROUGH.split()}
    title = goal.partition("\n")[0].strip()[:MAX_TITLE]
    was_running = session.running_engine() is not None
    mission = session.create(
        request | {"title": title, "description": goal, "function": arguments.worker}
    )
    capacity = session.settings.capacity
    if was_running and capacity and capacity != session.call("GET", "/v1/load")["capacity"]:
        terminal.print_err(
            "The engine was running already, and keeps its capacity until `mission stop`."
        )
    if not arguments.detach:
        terminal.print_err(f"Mission {mission['id']} has started.")
    for line in report.opening(session, mission):
        terminal.print_err(line)
    if not arguments.detach:
        return follow(session, mission["id"], arguments.json)
    if arguments.json:
        terminal.print_json(mission)
    else:
        print(mission["id"])
        terminal.print_err(f"To follow it: mission wait {mission['id']}")
    return None


def _goal(arguments: Namespace) -> str:
    if arguments.goal is None and arguments.file is None:
        raise Refusal("bad-input", 'Say what to do: `mission run "GOAL"`, or use --file PATH.')
    typed = terminal.text_argument(arguments.goal or "")
    read = terminal.read_file(arguments.file) if arguments.file else ""
    return required(f"{typed.strip()}\n\n{read.strip()}".strip(), "goal")


def wait_arguments(parser: ArgumentParser) -> None:
    replace = "from now on its workers get this shell's environment, such as a new key"
    parser.add_argument("--new-environment", action="store_true", help=replace)
    options.machine(parser)
    options.common(parser, "the mission")


def wait(arguments: Namespace) -> int:
    from mission_es.cli.follow import follow, report_outcome

    session = options.session(arguments)
    if session.remote and arguments.new_environment:
        raise Refusal("no-authority", "A server's missions can't be given your environment.")
    session.supply_environment(arguments.id, arguments.new_environment)
    if not session.running_engine():
        # No engine is started for an unknown id, nor for a mission that has nothing to do.
        mission = session.read("show", id=arguments.id)
        if mission["status"] in ("done", "failed") or mission["paused"]:
            return report_outcome(session, mission, arguments.json)
    return follow(session, arguments.id, arguments.json)
