"""Running workers' processes on the machines of a Ray cluster.

    the engine's process                  the driver's process     a Ray actor on any machine
    Cluster, RemoteTree ── rpc.py ──────► ray_driver ── Ray ─────► RemoteSupervisor ── worker

Each process tree gets one actor. Ray places it on a machine with the CPUs free, and everything
after that is a call of one of its methods. The round itself runs in the engine, as it does for a
local worker. Only the driver's process imports Ray, and it does nothing but forward calls.
"""
