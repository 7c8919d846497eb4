"""Writes the stored files of the coming release: python -m tests.audit.stored.make

Once a release has written its files, they stay as they are: raise `NAME`, and add to `story.py`.
"""

import asyncio
import json
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from mission_es import Engine
from mission_es.audit.export.redaction import nested_values
from mission_es.audit.verify import verify
from mission_es.config import mission_environment, mission_settings
from mission_es.config.settings import MissionSettings
from mission_es.domain.events import BY_TOPIC
from mission_es.notify import webhooks
from mission_es.processes.masking import Secrets
from mission_es.processes.transcript import Transcript
from mission_es.queries.mission import tree
from mission_es.server.owner_api.keys import Keys
from mission_es.store.connection import EMBEDDED_FILE
from tests.audit.stored import story
from tests.support import logs
from tests.support.postgres import Postgres

NAME = "v2"
HERE = Path(__file__).parent


def main():
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        with logs.store_of(None, home, story.records()):
            pass
        asyncio.run(_erase(home))
        with logs.store_of(None, home) as queries:
            assert (verdict := verify(queries.read_models))["ok"], verdict
            records = list(queries.log.read())
            nodes = tree(queries, None, story.LANDED)["nodes"]
        files = {
            "jsonl": logs.exported(records, story.LANDED).decode(),
            "nodes.json": json.dumps(nodes, indent=1) + "\n",
            "sql": _sqlite_dump(home),
            "postgres.sql": _postgres_dump(home, records),
            "home.json": json.dumps(_state_directory(home / "files"), indent=1) + "\n",
        }
    for suffix, text in files.items():
        (HERE / f"{NAME}.{suffix}").write_text(text)
    print(f"Wrote {len(records)} events. Not in them: {', '.join(_unused(records)) or 'nothing'}.")


async def _erase(home):
    async with Engine(home=home, capacity=4) as engine:
        await engine.erase(story.ERASED)


def _sqlite_dump(home):
    with closing(sqlite3.connect(home / EMBEDDED_FILE)) as connection:
        return "\n".join(connection.iterdump()) + "\n"


def _postgres_dump(home, records):
    """Plain statements, without the comments and the commands that only psql knows."""
    with Postgres() as server:
        url = server.create_database()
        with logs.store_of(url, home, records):
            pass
        command = [server.programs / "pg_dump", "--no-owner", "--no-privileges", "--inserts", url]
        dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump)


def _state_directory(home):
    """What the paused mission and its owner need, as the product's own code writes it."""
    token, _ = Keys(home).issue("token", story.OWNER, "owner")
    variables = {"PATH": "/usr/bin:/bin", "GREETING": "Hello again."}
    environment = mission_environment.MissionEnvironment(variables, 0o022, "python3")
    mission_environment.save(home, story.PAUSED, environment)
    mission_settings.save(home, story.PAUSED, MissionSettings(pass_env=["GREETING"]))
    with Transcript(home / story.TRANSCRIPT, Secrets({})) as transcript:
        transcript.write("stdout", "Said before the pause.")
    secret = webhooks.kept_secret(home)
    paths = sorted(path for path in home.rglob("*") if path.is_file())
    files = {str(path.relative_to(home)): path.read_text() for path in paths}
    return {"token": token, "webhook_secret": secret, "files": files}


def _unused(records):
    """The kinds of event, and the fields, that have no example."""
    values = [value for record in records for value in nested_values(record.event)]
    used = {name for value in values for name, held in value if held is not None}
    kinds = {type(value) for value in values}
    yield from (topic for topic, kind in BY_TOPIC.items() if kind not in kinds)
    yield from sorted({name for kind in kinds for name in kind.model_fields} - used)


if __name__ == "__main__":
    main()
