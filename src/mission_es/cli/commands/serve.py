"""`mission serve`, which runs the engine in the foreground, and `mission stop`."""

import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from mission_es.cli import options, terminal
from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.client.address import AddressFile

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def serve_arguments(parser: ArgumentParser) -> None:
    options.setting(parser, "port", "N", "the port to listen on; 0 for any free one")
    options.setting(parser, "host", "ADDRESS", "the address to listen on, if not loopback")
    options.machine(parser)
    options.common(parser)


def serve(arguments: Namespace) -> None:
    import logging

    import uvloop

    from mission_es.server.observability import logs
    from mission_es.server.owner_api.access import OPERATOR
    from mission_es.server.service import Service

    session = options.session(arguments)
    settings, log = session.settings, logging.getLogger("mission_es")
    logs.configure(settings)

    def ready(service: Service) -> None:
        missions = service.engine.runtime.world.missions.values()
        if unfinished := sum(bool(mission.unfinished) for mission in missions):
            log.info("Carrying on with %d unfinished mission(s).", unfinished)
        public = settings.public_urls or settings.host not in LOOPBACK
        if public and not sys.stdout.isatty():  # keep the login link out of a service's logs
            panel = "run `mission panel` for a link"
        else:
            panel = service.access.link(
                OPERATOR, next(iter(settings.public_urls), service.local_url)
            )
        if arguments.json:
            terminal.print_json({"url": service.url, "panel": panel if "://" in panel else None})
        else:
            print(f"Serving at {service.url}\nPanel: {panel}")
        sys.stdout.flush()
        if settings.host not in LOOPBACK and not settings.public_urls:
            log.warning("Tokens cross the network in the clear; put a proxy with TLS in front.")

    def standing_by() -> None:
        log.info("The store has an engine. This one stands by, and takes over when it ends.")

    shared = settings.database_url and not settings.database_url.startswith("sqlite:")
    if not shared:
        _wait_for_idle_engine(session.address)
    uvloop.run(Service(settings, ready, standing_by if shared else None).run())


def _wait_for_idle_engine(address: "AddressFile") -> None:
    """One that an earlier command started outlives that command by a moment."""
    give_up_at = time.monotonic() + options.IDLE_ENGINE_EXITS_S
    while address.read():
        if time.monotonic() > give_up_at:
            raise Refusal(
                "store-busy",
                "An engine is running already. `mission panel` prints a link to its panel. To "
                "serve in its place, first `mission stop`, which loses nothing.",
            )
        time.sleep(0.05)


def stop_arguments(parser: ArgumentParser) -> None:
    options.common(parser)


def stop(arguments: Namespace) -> None:
    from mission_es.http_client import NoAnswer

    session = options.session(arguments)
    address, engine = None if session.remote else session.address.read(), session.running_engine()
    if engine:
        with suppress(*() if session.remote else (NoAnswer,)):  # it may be stopping already
            engine.call("POST", "/v1/stop")
        session.address.wait_until_gone(address)
    terminal.print_err(
        "The engine has stopped; nothing is lost." if engine else "No engine is running."
    )
    if arguments.json:
        terminal.print_json({"stopped": engine is not None})
