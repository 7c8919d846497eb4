"""Explaining a mission. It needs no engine."""

from argparse import ArgumentParser, Namespace

from mission_es.cli import explanation, options, terminal


def why_arguments(parser: ArgumentParser) -> None:
    options.at(parser)
    options.common(parser, "a mission or a node")


def why(arguments: Namespace) -> None:
    session = options.session(arguments)
    at = options.moment(arguments.at)
    view = session.read("why", id=arguments.id, at=at)
    if arguments.json:
        terminal.print_json(view)
    else:
        print(*explanation.lines(view), sep="\n")
