"""Running the engine in the foreground, and ending it."""

import time
from argparse import ArgumentParser, Namespace

from mission_es.cli import options, terminal
from mission_es.domain.refusal import Refusal

STOP_LIMIT_S = 60


def serve_arguments(parser: ArgumentParser) -> None:
    options.setting(parser, "port", "N", "the port to listen on; 0 for any free one")
    options.setting(parser, "host", "ADDRESS", "the address to listen on, if not loopback")
    options.machine(parser)
    options.common(parser)


def serve(arguments: Namespace) -> None:
    import logging

    import uvloop

    from mission_es.api.access import OPERATOR
    from mission_es.api.service import Service

    def ready(service: Service) -> None:
        missions = service.engine.runtime.world.missions.values()
        if unfinished := sum(bool(mission.unfinished) for mission in missions):
            terminal.tell(f"Carrying on with {unfinished} unfinished mission(s).")
        print(f"Serving at {service.url}")
        print(f"Panel: {service.access.link(OPERATOR, service.local_url)}", flush=True)

    def standing_by() -> None:
        terminal.tell("The store has an engine. This one stands by, and takes over when it ends.")

    settings = options.session(arguments).settings
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("mission_es").setLevel(logging.INFO)
    shared = settings.database_url and not settings.database_url.startswith("sqlite:")
    uvloop.run(Service(settings, ready, standing_by if shared else None).run())


def stop_arguments(parser: ArgumentParser) -> None:
    options.common(parser)


def stop(arguments: Namespace) -> None:
    from contextlib import suppress

    from mission_es.http_client import NoAnswer

    session = options.session(arguments)
    address, engine = session.address.read(), session.running()
    if engine:
        with suppress(*() if session.remote else (NoAnswer,)):  # it is on its way out already
            engine.call("POST", "/v1/stop")
        give_up_at = time.monotonic() + STOP_LIMIT_S
        while address and session.address.read() == address:
            if time.monotonic() > give_up_at:
                raise Refusal(
                    "store-busy", f"The engine, process {address.pid}, has not ended yet."
                )
            time.sleep(0.02)
    terminal.tell("The engine has stopped; nothing is lost." if engine else "No engine is running.")
    if arguments.json:
        terminal.document({"stopped": engine is not None})
