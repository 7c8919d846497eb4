"""The append-only log, on PostgreSQL or SQLite. Everything here is synchronous."""
