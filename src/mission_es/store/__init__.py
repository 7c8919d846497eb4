"""The event store: an append-only log on PostgreSQL or SQLite. Everything here is synchronous.

application  the `eventsourcing` application: `save` appends, `repository.get` folds a mission
writer       the engine's right to append, and the recorder that fences it
rewriting    the one exception to appending: an erasure
recorder     reading the log for the library, and following it live
event_store  the reads that the rest of this project needs
codec        an event as it is stored, with its hash; `upcasting` decodes its fields
database     the interface of `postgres` and `sqlite`
garbage      frees the missions that reads have folded
schema       runs the migrations; `ddl` makes again what was dropped
"""
