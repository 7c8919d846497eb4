"""Statistics, and the SQL views. They need no engine."""

import csv
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mission_es.cli import options, terminal
from mission_es.cli.terminal import safe, styled
from mission_es.domain.quantities import format_duration
from mission_es.domain.refusal import Refusal
from mission_es.domain.status import outcome_word
from mission_es.domain.text import one_line

DEFAULT_LIMIT = 50
MAX_CELL_WIDTH = 60

_VIEWS = (
    "missions, nodes, attempts, engine, waiting, waits, trouble, failure_causes, throughput, load, "
    "timing, usage, events or node_events"
)
_USAGE = (
    *("day", "worker", "missions_done", "missions_failed", "nodes_done", "nodes_failed"),
    *("attempts", "input_tokens", "output_tokens", "cost", "attempts_without_cost"),
)


def stats_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("view", nargs="?", metavar="VIEW", help=f"{_VIEWS}; without one, an overview")
    add("--since", metavar="TIME", help="a time or date, or a duration such as 7d; by whole hours")
    add("--until", metavar="TIME", help="likewise")
    add("--format", choices=["table", "csv", "json"], default="table")
    add(
        "--csv",
        dest="format",
        action="store_const",
        const="csv",
        help="print CSV; a ' goes before text that looks like a formula",
    )
    add(
        "--limit",
        metavar="N",
        type=options.count,
        help=f"a view's newest N (in a table, {DEFAULT_LIMIT})",
    )
    options.common(parser)


def stats(arguments: Namespace) -> None:
    session, form = options.session(arguments), "json" if arguments.json else arguments.format
    if arguments.json and arguments.format == "csv":
        raise Refusal("bad-input", "Choose one of CSV and JSON.")
    if arguments.limit and arguments.view is None:
        raise Refusal("bad-input", "--limit is for a view's rows; name one, such as `missions`.")
    period = {name: options.moment(getattr(arguments, name)) for name in ("since", "until")}
    if arguments.view is None:
        overview = session.read("stats", **period)
        if form == "csv":
            return _csv(_USAGE, ([row[name] for name in _USAGE] for row in overview["usage"]))
        return terminal.print_json(overview) if form == "json" else _overview(overview)
    limit = arguments.limit or (DEFAULT_LIMIT if form == "table" else None)
    chunks = session.read_lines(
        "view", view=arguments.view.replace("-", "_"), limit=limit, **period
    )
    rows = (json.loads(line) for chunk in chunks for line in chunk.splitlines())
    names = next(rows)
    if form == "json":
        terminal.print_json([dict(zip(names, row, strict=True)) for row in rows])
    elif form == "csv":
        _csv(names, rows)
    else:
        listed = list(rows)
        print(*_table(names, listed), sep="\n")
        if len(listed) == limit:
            terminal.print_err(f"These are the newest {limit}; --limit shows more.")
    return None


def _csv(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer, on_terminal = csv.writer(sys.stdout, lineterminator="\r\n"), sys.stdout.isatty()

    def cell(value: Any) -> Any:
        if isinstance(value, dict | bool):
            return json.dumps(value)
        if not isinstance(value, str):
            return value
        # A spreadsheet would run such a cell as a formula, unless it begins with an apostrophe.
        formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
        return "'" * formula + (safe(value) if on_terminal else value)

    writer.writerow(names)
    writer.writerows(map(cell, row) for row in rows)


def _overview(view: dict[str, Any]) -> None:
    totals = view["totals"]
    if not view["usage"]:
        return terminal.print_err("Nothing ran in this period.")
    period = " to ".join(view[end][:16].replace("T", " ") for end in ("since", "until"))
    print(styled(f"{period} UTC", "bold"))
    for kind, rate in (("missions", "success_rate"), ("nodes", "node_success_rate")):
        share = "" if totals[rate] is None else f" ({totals[rate]:.0%} done)"
        ended = f"{totals[f'{kind}_done']:,} done, {totals[f'{kind}_failed']:,} failed"
        if cancelled := totals[f"{kind}_cancelled"]:
            ended += f", {cancelled:,} cancelled"
        print(f"{kind.capitalize():<10}{ended}{share}")
    print(f"{'Attempts':<10}{totals['attempts']:,}")
    if totals["utilisation"] is not None:
        print(f"{'Cores':<10}{totals['utilisation']:.0%} in use while an engine ran")
    if totals["cost"] is not None:
        unknown = totals["attempts_without_cost"]
        more = f", and unknown for {unknown:,} of the attempts" if unknown else ""
        print(f"{'Cost':<10}${totals['cost']:,.2f}{more}")
    timing = [
        {"worker": row["worker"]}
        | {
            f"{clock}_{rank}_ms": row[f"{clock}_ms"][rank]
            for clock in ("queue", "run")
            for rank in ("p50", "p90", "p99")
        }
        for row in view["workers"]
        if row["run_ms"]["p50"] is not None
    ]
    shown = [name for name in _USAGE if "missions" not in name and "without" not in name]
    sections = {
        "Attempts that came to nothing": [
            {**row, "cause": outcome_word(row["cause"])} for row in view["failure_causes"]
        ],
        "Waiting": view["waits"],
        "Time per node": timing,
        "By day and worker": [{name: row[name] for name in shown} for row in view["usage"]],
    }
    for heading, rows in sections.items():
        if rows:
            lines = _table(list(rows[0]), [list(row.values()) for row in rows])
            print(f"\n{styled(heading, 'bold')}", *lines, sep="\n  ")
    return None


def _table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    headings = [name.removesuffix("_ms").replace("_", " ").upper() for name in names]
    cells = [[_cell(name, value) for name, value in zip(names, row, strict=True)] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    texts = [any(isinstance(row[n], str | dict) for row in rows) for n in range(len(names))]

    def line(row: Sequence[str]) -> str:
        columns = zip(row, widths, texts, strict=True)
        return "  ".join(c.ljust(w) if text else c.rjust(w) for c, w, text in columns).rstrip()

    yield styled(line(headings), "dim")
    yield from map(line, cells)


def _cell(name: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        if name.endswith("_ms"):
            return format_duration(value)
        return f"${value:,.2f}" if name == "cost" else f"{value:,}"
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
    return safe(one_line(text, MAX_CELL_WIDTH))
