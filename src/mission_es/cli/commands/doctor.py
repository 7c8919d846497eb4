"""Checking that missions can run here."""

from __future__ import annotations

import asyncio
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from mission_es.cli import DONE, FAILED, options, terminal
from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.client.session import OwnerSession
    from mission_es.config.settings import Settings

State = Literal["ok", "note", "problem"]

_MARKS = {"ok": ("✓", "green"), "note": ("·", "dim"), "problem": ("✗", "red")}


class Finding(NamedTuple):
    check: str
    state: State
    detail: str


def doctor_arguments(parser: ArgumentParser) -> None:
    options.capacity(parser)
    options.common(parser)


def doctor(arguments: Namespace) -> int:
    session, findings = options.session(arguments), []
    workers = _cluster if session.settings.ray_address else _machine
    for examine in (_engine,) if session.remote else (_store, _engine, workers, _sandbox, _agents):
        for finding in examine(session):
            findings.append(finding)
            if not arguments.json:
                mark = terminal.styled(*_MARKS[finding.state])
                print(mark, terminal.safe(f"{finding.check:<11} {finding.detail}"), flush=True)
    healthy = all(finding.state != "problem" for finding in findings)
    if arguments.json:
        terminal.print_json({"ok": healthy, "checks": [finding._asdict() for finding in findings]})
    return DONE if healthy else FAILED


def _store(session: OwnerSession) -> Iterator[Finding]:
    from mission_es.store import schema
    from mission_es.store.connection import connect

    try:
        database = connect(session.settings.database_url, session.settings.home)
        database.check_suitable()
        revision, weakness = schema.revision(database), database.durability_risk()
        database.close()
    except Refusal as refusal:
        yield Finding("store", "problem", refusal.message)
        return
    if weakness:
        yield Finding("store", "problem", f"{database.name} may lose commits: {weakness}.")
    else:
        yield Finding("store", "ok", f"{database.name} answers, and its commits are durable.")
    if revision is None:
        yield Finding("migrations", "ok", "None yet; the first command sets the store up.")
    elif revision == schema.HEAD:
        yield Finding("migrations", "ok", f"Up to date, at {revision}.")
    else:
        advice = "upgrade mission-es" if revision > schema.HEAD else "run `mission db upgrade`"
        yield Finding("migrations", "problem", f"At {revision}, not {schema.HEAD}; {advice}.")


def _engine(session: OwnerSession) -> Iterator[Finding]:
    engine = session.running_engine()
    if engine is None:
        yield Finding("engine", "note", "None is running; a command starts one when it needs to.")
        return
    try:
        load = engine.call("GET", "/v1/load")
    except Refusal as refusal:
        yield Finding("engine", "problem", refusal.message)
    else:
        use = f"{load['used']:g} of {load['capacity']:g} cores in use, {load['queued']} queued"
        yield Finding("engine", "ok", f"At {engine.url}: {use}.")


def _machine(session: OwnerSession) -> Iterator[Finding]:
    from mission_es.processes.probe import SystemProbe

    settings, probe = session.settings, SystemProbe()
    cores, free = probe.cores(), probe.free_memory()
    config = settings.capacity_config(cores)
    source = _capacity_source(settings, cores)
    yield Finding(
        "capacity",
        "ok",
        f"{config.capacity:g} ({source}); {config.max_concurrent} workers at most.",
    )
    enough = not config.memory_floor or (free or 0) >= config.memory_floor
    amount = "An unknown amount is" if free is None else f"{free >> 20:,} MiB are"
    floor = f"nothing starts below {config.memory_floor >> 20:,} MiB"
    yield Finding("memory", "ok" if enough else "problem", f"{amount} free; {floor}.")


def _cluster(session: OwnerSession) -> Iterator[Finding]:
    from mission_es.processes.ray.cluster import Cluster

    async def look() -> Finding:
        cluster = Cluster(session.settings)
        try:
            config = await cluster.join()
        except Refusal as refusal:
            return Finding("cluster", "problem", refusal.message)
        finally:
            await cluster.leave()
        limits = (
            f"the capacity is {config.capacity:g}, with {config.max_concurrent} workers at most"
        )
        return Finding("cluster", "ok", f"Ray has {cluster.cores():g} CPUs; {limits}.")

    yield asyncio.run(look())


def _capacity_source(settings: Settings, cores: float | None) -> str:
    if settings.capacity:
        return "from the setting `capacity`"
    if cores is None:
        return "the cores are unknown, so 4 are assumed, less one"
    return f"CPU affinity and cgroup quota allow {cores:g} cores, and one is kept free"


def _sandbox(session: OwnerSession) -> Iterator[Finding]:
    from mission_es.workers.agents import presets
    from mission_es.workspace.sandbox import support

    home = session.settings.home
    if not presets.is_confined(session.settings):
        yield Finding("sandbox", "note", "Your settings turn it off, so agents run as you.")
    elif problem := support.problem(home):
        yield Finding("sandbox", "problem", problem)
    else:
        state: State = "note" if support.mounts(home).fix else "ok"
        yield Finding("sandbox", state, f"Agents are confined by {support.description(home)}.")


def _agents(session: OwnerSession) -> Iterator[Finding]:
    from mission_es.workers.agents import presets

    settings = session.settings
    for name in presets.names(settings):
        try:
            agent = presets.resolve(name, settings)
            if agent.program(os.environ):
                from mission_es.workers.agents.startup_check import try_start

                yield Finding(name, "ok", f"{asyncio.run(try_start(agent))} starts.")
            else:
                wanted = name in settings.agents or name == settings.agent
                advice = f"Not on PATH; {agent.how_to_install}."
                yield Finding(name, "problem" if wanted else "note", advice)
        except Refusal as refusal:
            yield Finding(name, "problem", refusal.message)
