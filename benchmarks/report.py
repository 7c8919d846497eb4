"""Figures as a table for a terminal, as JSON lines, and as Markdown."""

import os
import platform
import re
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from itertools import groupby
from pathlib import Path

import psutil


def row(benchmark, figure):
    return {"benchmark": benchmark, **asdict(figure), "met": figure.met}


def line(row):
    name, value, target, verdict, detail = _cells(row)
    return f"  {name:<52}{value:>18}  {target:<10}{verdict:<8}{detail}".rstrip()


def markdown(rows):
    """Of a benchmark that was run more than once, the latest run counts."""
    latest = {(row["benchmark"], row["name"]): row for row in rows}.values()
    yield "## Figures\n"
    yield from dict.fromkeys(f"{row['machine']}\n" for row in latest)
    if any(row["quick"] for row in latest):
        yield "Some of these come from `--quick`, whose sizes are too small to judge by.\n"
    for benchmark, own in groupby(latest, lambda row: row["benchmark"]):
        yield f"### `{benchmark}`\n\n| what | figure | target | | |\n|---|--:|---|---|---|"
        yield from (f"| {' | '.join(_cells(row))} |" for row in own)
        yield ""


def machine(postgres_version):
    processor = platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[1]
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"Measured on {date.today()} with {os.cpu_count()} cores ({processor}), {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()} and {postgres_version}."
    )


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cells(row):
    target = f"{row['target'][0]} {number(row['target'][1])}" if row["target"] else ""
    verdict = {True: "met", False: "MISSED", None: ""}[row["met"]]
    return row["name"], f"{number(row['value'])} {row['unit']}", target, verdict, row["detail"]
