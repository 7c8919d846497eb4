"""Looking after the store itself. Each of these works beside a running engine."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from mission_es.cli import DONE, FAILED, options, terminal
from mission_es.cli.terminal import safe
from mission_es.config import settings as configuration
from mission_es.domain.refusal import Refusal
from mission_es.projections import own, rebuild, repair
from mission_es.projections.read_models import ReadModels
from mission_es.store import schema
from mission_es.store.connection import connect
from mission_es.store.database import Database
from mission_es.store.event_store import EventStore

_ACTIONS = (
    "upgrade: bring the schema to this release; "
    "rebuild: make the read models again from the log; "
    "verify: check the log, its invariants and the read models"
)


def db_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["upgrade", "rebuild", "verify"], help=_ACTIONS)
    options.common(parser)


def db(arguments: Namespace) -> int:
    settings = configuration.load(options.overrides(arguments))
    if settings.server:
        raise Refusal("bad-setting", "This works on the store itself; unset MISSION_SERVER.")
    with closing(connect(settings.database_url, settings.home)) as database:
        if arguments.action == "upgrade":
            return _upgrade(database, arguments.json)
        schema.prepare(database, upgrade=False)
        models = ReadModels(EventStore(database))
        if arguments.action == "verify":
            return _verify(models, settings.projections, arguments.json)
        return _rebuild(models, settings.projections, arguments.json)


def _upgrade(database: Database, json: bool) -> int:
    database.check_suitable()
    before = schema.revision(database)
    schema.prepare(database, upgrade=True)
    models = ReadModels(EventStore(database))
    with _bar("Updating the read models", models.log.head()) as progress:
        repair.catch_up(models, progress)
    verb = "has" if before == schema.HEAD else "now has"
    terminal.print_err(f"{database.name} {verb} the schema of this release, {schema.HEAD}.")
    if json:
        terminal.print_json({"before": before, "schema": schema.HEAD})
    return DONE


def _rebuild(models: ReadModels, projections: tuple[str, ...], json: bool) -> int:
    events, failures = models.log.head(), []
    with _bar("Rebuilding", events) as progress:
        rebuild.rebuild(models, progress)
    terminal.print_err(f"The read models are rebuilt from {events:,} events.")
    for name in projections:
        try:
            with _bar(name, events) as progress:
                own.OwnProjectionRunner(models, name).rebuild(progress)
            terminal.print_err(f"The projection {name} is rebuilt.")
        except own.ProjectionFailed as failure:
            failures.append(str(failure))
            terminal.print_err(f"{failure} Its tables are as they were.")
    if json:
        terminal.print_json({"ok": not failures, "events": events, "projections": failures})
    return FAILED if failures else DONE


def _verify(models: ReadModels, projections: tuple[str, ...], json: bool) -> int:
    from mission_es.audit.verify import MAX_PROBLEMS, verify

    with _bar("Verifying", 2 * models.log.head()) as progress:
        report = verify(models, progress, projections)
    if json:
        terminal.print_json(report)
        return DONE if report["ok"] else FAILED
    findings = {
        "log": "The log is damaged. Restore the store from a backup; a rebuild can't mend this.",
        "read_models": "The log is intact, but the read models differ. Run `mission db rebuild`.",
        "projections": "These projections of your own are stuck until they are mended.",
        "behind": "These are behind. An engine or a rebuild with them in `projections` catches up.",
    }
    if report["ok"]:
        print(f"All is well: {report['events']:,} events, their invariants and the read models.")
    for part, heading in findings.items():
        if problems := report[part]:
            more = ["and perhaps more"] * (len(problems) >= MAX_PROBLEMS)
            print(heading, *(f"  {safe(problem)}" for problem in problems + more), sep="\n")
    return DONE if report["ok"] else FAILED


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(safe(label)), total=total)
        yield lambda count: bar.advance(task, count)
