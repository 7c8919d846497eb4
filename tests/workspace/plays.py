"""Command workers that play a part for each node and round."""

import json
import shlex

from tests.support.watching import events


def play(**parts):
    """A part is one script, or one for each of a node's rounds. Nodes go by their titles.

    The prompt is in `$prompt`. A script that calls nothing submits its node's title.
    """
    cases = []
    for title, scripts in parts.items():
        rounds = [scripts] if isinstance(scripts, str) else scripts
        for number, script in enumerate(rounds, 1):
            cases.append(f"{title}/{'*' if number == len(rounds) else number}) {script};;")
    return f"""set -e
prompt=$(cat)
title=$(echo "$prompt" | sed -n 's/^## Your node: //p')
count="$MISSION_HOME/rounds-$MISSION_NODE"; echo >> "$count"
case "$title/$(($(wc -l < "$count")))" in
{chr(10).join(cases)}
esac
echo "$title"
"""


def split(*titles, **details):
    """`details` are further fields of the children, by title."""
    children = [{"title": t, "description": f"Do {t}", **details.get(t, {})} for t in titles]
    return (
        "mission task note 'Too large.'; "
        f"echo {shlex.quote(json.dumps({'children': children}))} | mission task decompose -"
    )


def wait_for(path):
    return f"until [ -e {shlex.quote(str(path))} ]; do sleep 0.02; done"


def wait_for_landing(title):
    """Until the root's child with that title has ended."""
    root = '"$(basename "$(git branch --show-current)" -work)"'
    return f"""until mission task show {root} | grep -q '"title": "{title}"'; do sleep 0.05; done"""


def touch(path):
    return f"touch {shlex.quote(str(path))}"


async def setbacks(engine, id):
    return [event["cause"] for event in await events(engine, id, "reclaimed")]


async def finished(engine, command, **settings):
    """The outcome of a mission whose root has the title `root`."""
    return await (await engine.create("root", "Do it", command=command, **settings)).wait()


async def left(engine, id):
    """What the nodes left that is not merged: the place of each, by its kind and name."""
    latest = {event["node"]: event for event in await events(engine, id, "work-saved")}
    every = (each for event in latest.values() for each in event.get("left", ()))
    return {(each["kind"], each["name"]): each["place"] for each in every}


async def complaints(engine, id):
    """All that was said of the results that went back to their workers."""
    evidence = (event["evidence"] for event in await events(engine, id, "reclaimed"))
    return "\n".join(f"{each['error']}\n{each.get('output', '')}" for each in evidence)
