"""Steering a mission. Each of these starts the store's engine if none runs."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mission_es.cli import options, terminal
from mission_es.domain.refusal import Refusal


def _done(arguments: Namespace, mission: dict[str, Any], sentence: str) -> None:
    terminal.print_err(sentence.format(id=mission["id"]))
    if arguments.json:
        terminal.document(mission)


def _steer(arguments: Namespace, action: str, sentence: str, **body: object) -> int | None:
    session = options.session(arguments)
    mission = session.steer(arguments.id, action, **body)
    if getattr(arguments, "wait", False):
        from mission_es.cli.follow import follow

        return follow(session, mission["id"], arguments.json)
    _done(arguments, mission, sentence)
    return None


def _wait_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--wait", action="store_true", help="then follow the mission to its end")


def adjust_arguments(parser: ArgumentParser) -> None:
    options.common(parser, "a mission or a node")
    parser.add_argument("text", metavar="TEXT", help="the correction, or - for standard input")
    parser.add_argument("--replan", action="store_true", help="also cancel what is below it")


def adjust(arguments: Namespace) -> int | None:
    text = terminal.words(arguments.text)
    return _steer(
        arguments, "adjust", "The correction is recorded.", text=text, replan=arguments.replan
    )


def answer_arguments(parser: ArgumentParser) -> None:
    options.common(parser, "the node that asks, or its mission")
    parser.add_argument("text", metavar="TEXT", help="the answer; for a permission, yes or no")
    _wait_argument(parser)


def answer(arguments: Namespace) -> int | None:
    return _steer(
        arguments, "answer", "The answer is recorded.", text=terminal.words(arguments.text)
    )


def pause_arguments(parser: ArgumentParser) -> None:
    options.common(parser, "the mission")


def pause(arguments: Namespace) -> int | None:
    return _steer(arguments, "pause", "Mission {id} is paused. To carry on: mission resume {id}")


def resume_arguments(parser: ArgumentParser) -> None:
    options.budget(parser)
    _wait_argument(parser)
    options.common(parser, "the mission")


def resume(arguments: Namespace) -> int | None:
    budget = {name: getattr(arguments, name) for name in ("max_cost", "max_tokens", "deadline")}
    sentence = "Mission {id} carries on. To follow it: mission wait {id}"
    return _steer(arguments, "resume", sentence, **budget)


def retry_arguments(parser: ArgumentParser) -> None:
    _wait_argument(parser)
    options.common(parser, "a failed node or mission")


def retry(arguments: Namespace) -> int | None:
    return _steer(arguments, "retry", "It runs again. To follow it: mission wait {id}")


def cancel_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--below", action="store_true", help="only what the node waits for")
    options.common(parser, "the mission, or with --below any node")


def cancel(arguments: Namespace) -> int | None:
    sentence = (
        "What was below it is cancelled." if arguments.below else "Mission {id} is cancelled."
    )
    return _steer(arguments, "cancel", sentence, below=arguments.below)


finish_arguments = delete_arguments = pause_arguments


def finish(arguments: Namespace) -> None:
    from mission_es.client.session import mission_path

    session, unread = options.session(arguments), {}
    try:
        mission = session.steer(arguments.id, "finish")
    except Refusal as refusal:
        if refusal.code != "unread-result":
            raise
        unread = session.call("GET", mission_path(arguments.id, "/result"))
        if not arguments.json:
            terminal.deliver(unread["result"])
        mission = session.steer(arguments.id, "finish")
    _done(arguments, mission | unread, "Mission {id} is archived.")


def delete(arguments: Namespace) -> None:
    from mission_es.client.session import mission_path

    mission = options.session(arguments).call("DELETE", mission_path(arguments.id))
    _done(arguments, mission, "Mission {id} is hidden. The log keeps its history: mission log {id}")
