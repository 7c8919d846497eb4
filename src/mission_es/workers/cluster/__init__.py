"""Process trees on the machines of a Ray cluster.

    engine: Cluster, RemoteTree ── liaison ══ Ray ══ Pipe (an actor) ── station ── keeper ── worker

Ray does two things: it picks a machine with the CPUs free, and carries bytes to a process there.
Rounds run in the engine as they always do, and only the liaison's process imports Ray.
"""
