"""`mission land` and `mission clean`: what becomes of a mission's branch."""

from argparse import ArgumentParser, Namespace

from mission_es.cli import options, terminal
from mission_es.client.wording import cleaning_lines, landing_line


def land_arguments(parser: ArgumentParser) -> None:
    how = parser.add_mutually_exclusive_group().add_argument
    how("--squash", action="store_true", help="as one commit")
    how("--pr", action="store_true", help="push it and open a draft pull request, through gh")
    options.common(parser, "a mission that is done")


def land(arguments: Namespace) -> None:
    landing = options.session(arguments).land(arguments.id, arguments.squash, arguments.pr)
    terminal.print_err(landing_line(landing))
    if arguments.json:
        terminal.print_json(landing)
    elif landing["url"]:
        terminal.print_result(landing["url"])


def clean_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="*", help="only these missions")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be removed")
    options.common(parser)


def clean(arguments: Namespace) -> None:
    missions = options.session(arguments).clean(arguments.ids, arguments.dry_run)
    if arguments.json:
        terminal.print_json(missions)
    else:
        print(*map(terminal.safe, cleaning_lines(missions, arguments.dry_run)), sep="\n")
