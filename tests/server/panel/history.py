"""Days of history in a moment: missions run on virtual time, and their log goes into a store."""

from mission_es.projections.queries import Queries
from mission_es.store import schema
from mission_es.store.connection import connect
from mission_es.store.writer import Writer


def store(records, database_url, home):
    queries = Queries(connect(database_url, home))
    writer = Writer(queries.log)
    writer.take()
    try:
        schema.prepare(queries.database, upgrade=True)
        writer.append(records)
        queries.read_models.catch_up()
    finally:
        writer.close()
        queries.close()
