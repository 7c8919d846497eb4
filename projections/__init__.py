"""The read models: tables that are derived from the log, with the same fold that the engine uses.

tables, rows     their columns, and the state of a mission as rows
read_models      writing rows together with the position that they have reached
tallies          sums by hour, which each write adjusts
waiting_reasons  which queued nodes need a new row because of other nodes' events
repair, rebuild  noticing that rows were lost, and making them again from the log
queries          an open store, with the look-ups that reads build on
capacity         the cores that engines have offered, for statistics
own, follower    projections of the user's own, and running them beside an engine
"""
