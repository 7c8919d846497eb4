import os
import subprocess
import sys

import psutil
import pytest

from mission_es.processes.cgroups import Cgroups
from mission_es.processes.probe import SystemProbe

MIB = 1 << 20
VERSION_2 = {
    "proc/self/cgroup": "0::/outer/inner",
    "proc/self/mountinfo": "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
}
# A container without a namespace of its own: its group is mounted as if it were the top.
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc/job\n3:cpu,cpuacct:/docker/abc\n0::/",
    "proc/self/mountinfo": (
        "1 0 0:1 /docker/abc /cg/my\\040memory rw - cgroup cgroup rw,memory\n"
        "2 0 0:2 /docker/abc /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "3 0 0:3 / /cg/unified rw - cgroup2 cgroup2 rw"
    ),
}
OUTER, INNER = "sys/fs/cgroup/outer", "sys/fs/cgroup/outer/inner"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A probe of 16 cores with the given files."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16), raising=False)

    def machine(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        return SystemProbe(tmp_path)

    return machine


def test_the_tightest_of_nested_version_2_limits_counts(machine):
    probe = machine(
        VERSION_2
        | {
            f"{INNER}/cpu.max": "max 100000",
            f"{OUTER}/cpu.max": "250000 100000",
            f"{INNER}/memory.max": 100 * MIB,
            f"{INNER}/memory.current": 10 * MIB,
            f"{OUTER}/memory.max": "max",
            f"{OUTER}/memory.high": 200 * MIB,
            f"{OUTER}/memory.current": 190 * MIB,
            f"{OUTER}/memory.stat": f"active_file {50 * MIB}\ninactive_file {5 * MIB}",
        }
    )
    assert (probe.cores(), probe.free_memory()) == (2.5, 15 * MIB)


def test_version_1_limits_count_inside_a_container(machine):
    probe = machine(
        VERSION_1
        | {
            "cg/cpu/cpu.cfs_quota_us": 300000,
            "cg/cpu/cpu.cfs_period_us": 100000,
            "cg/my memory/job/memory.limit_in_bytes": 9223372036854771712,
            "cg/my memory/memory.limit_in_bytes": 64 * MIB,
            "cg/my memory/memory.usage_in_bytes": 60 * MIB,
            "cg/my memory/memory.stat": f"total_inactive_file {8 * MIB}",
        }
    )
    assert (probe.cores(), probe.free_memory()) == (3, 12 * MIB)


@pytest.mark.parametrize(
    "files", [{}, VERSION_1 | {"cg/cpu/cpu.cfs_quota_us": -1, "cg/cpu/cpu.cfs_period_us": 100000}]
)
def test_without_limits_the_machine_itself_counts(machine, files):
    probe = machine(files)
    assert probe.cores() == 16
    assert 0 < probe.free_memory() <= psutil.virtual_memory().total


def test_a_group_over_its_limit_has_nothing_free(machine):
    files = {f"{INNER}/memory.high": MIB, f"{INNER}/memory.current": 2 * MIB}
    assert machine(VERSION_2 | files).free_memory() == 0


def test_what_cannot_be_read_is_unknown(machine):
    probe = machine(VERSION_2 | {f"{INNER}/memory.max": MIB, f"{INNER}/cpu.max": "soon"})
    assert (probe.cores(), probe.free_memory(), probe.pressure()) == (None, None, None)


def test_pressure_is_the_worse_of_cpu_and_memory(machine):
    line = "some avg10={} avg60=99.00 avg300=99.00 total=1\nfull avg10=0.00"
    files = {
        "proc/pressure/cpu": line.format("12.50"),
        "proc/pressure/memory": line.format("70.25"),
    }
    assert machine(files).pressure() == 70.25


def test_memory_kills_are_counted_by_the_group_or_else_the_machine(machine, tmp_path):
    machine(VERSION_2 | {"proc/vmstat": "pgfault 9\noom_kill 7"})
    assert Cgroups(tmp_path).out_of_memory_kills() == 7
    machine({f"{INNER}/memory.events": "oom 3\noom_kill 2"})
    assert Cgroups(tmp_path).out_of_memory_kills() == 2


def test_the_real_machine_is_read_and_affinity_is_honoured():
    probe = SystemProbe()
    assert 1 <= probe.cores() <= psutil.cpu_count()
    assert 0 < probe.free_memory() <= psutil.virtual_memory().total
    if sys.platform == "linux":
        script = (
            "import os; from mission_es.processes.probe import SystemProbe;"
            "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(SystemProbe().cores())"
        )
        assert float(subprocess.check_output([sys.executable, "-c", script])) == 1
