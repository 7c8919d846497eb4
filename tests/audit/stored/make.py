"""Writes the stored logs of this format version: python -m tests.audit.stored.make

Once a release has written a format, its files here stay as they are: add new ones beside them.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from mission_es.audit.export import incident
from mission_es.queries import audit
from mission_es.queries.mission import tree
from tests.support import logs

HERE = Path(__file__).parent


def main():
    with (
        tempfile.TemporaryDirectory() as home,
        logs.store_of(None, Path(home), logs.every_event()) as queries,
        closing(sqlite3.connect(queries.database.path)) as connection,
    ):
        name = f"v{incident.VERSION}"
        (HERE / f"{name}.jsonl").write_bytes(logs.exported(list(queries.log.read())))
        (HERE / f"{name}.sql").write_text("\n".join(connection.iterdump()) + "\n")
        nodes = tree(queries, None, logs.MINE)["nodes"]
        (HERE / f"{name}.nodes.json").write_text(json.dumps(nodes, indent=1) + "\n")
        assert audit.why(queries, None, logs.MINE)["status"] == "done"


if __name__ == "__main__":
    main()
