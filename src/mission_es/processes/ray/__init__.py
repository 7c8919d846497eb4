"""Process trees on the machines of a Ray cluster.

    engine: Cluster, RemoteTree ── ray_driver ══ Ray ══ Pipe (an actor)
        ── remote_supervisor ── supervisor ── worker

Ray does two things: it picks a machine with the CPUs free, and carries bytes to a process there.
Rounds run in the engine as they always do, and only the liaison's process imports Ray.
"""
