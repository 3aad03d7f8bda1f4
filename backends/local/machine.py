"""Finds the memory and the cores that this process may really use.

In a container, a Slurm job or a systemd unit, that is less than the machine has. The limit may be
set on any cgroup above ours, and psutil, Dask and llama.cpp do not look that far up.
"""

import math
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

SYS = Path("/sys")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
"""This file lists the cgroups that our process belongs to."""
MIN_FAST_CORE_CAPACITY = 0.75
"""A core with less than this share of the best core's capacity is an efficiency core."""


class MemoryLimitFiles(NamedTuple):
    """Where a cgroup shows one kind of memory limit."""

    limit: str
    usage: str
    stat_prefix: str
    """The prefix of the keys in `memory.stat` that count the cgroups below it too."""


MEMORY_LIMITS = (
    MemoryLimitFiles("memory.max", "memory.current", ""),
    MemoryLimitFiles("memory.high", "memory.current", ""),
    MemoryLimitFiles("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),  # cgroup v1
)


def available_memory() -> int:
    """Return the bytes that a model can take. Page cache counts, since the kernel gives it up."""
    import psutil  # imported here, so that start-up does not wait for it

    memory = psutil.virtual_memory()
    # On macOS, psutil leaves out what the system would compress or drop. So use the percentage
    # that its `memory_pressure` command shows.
    free_percent = _macos_sysctl("kern.memorystatus_level")
    if free_percent:
        return int(memory.total * free_percent / 100)
    tightest_limit = min([int(memory.available), *_free_bytes_in_cgroups()])
    return max(0, tightest_limit)


def fast_cores() -> int:
    """Return how many of llama.cpp's threads can run at full speed.

    The threads move in step and spin while they wait. So one that shares a physical core, has a
    slow core or is out of CPU quota holds up all the rest.
    """
    if not hasattr(os, "sched_getaffinity"):  # macOS, where level 0 is the performance cores
        return _macos_sysctl("hw.perflevel0.physicalcpu") or _macos_sysctl("hw.physicalcpu") or 1

    cpus = _without_efficiency_cores(os.sched_getaffinity(0))
    # The hardware threads of one physical core all show the same list of siblings.
    physical_cores = {_cpu_attribute(cpu, "topology/thread_siblings_list") or cpu for cpu in cpus}
    # A core's second hardware thread is worth using only if that core is all that we have.
    useful_threads = min(len(cpus), max(len(physical_cores), 2))
    return min([useful_threads, *_cpu_quotas()])


def _free_bytes_in_cgroups() -> Iterator[int]:
    """Yield the bytes that are left under each memory limit that applies to us."""
    for cgroup in _cgroup_folders("memory"):
        for files in MEMORY_LIMITS:
            limit = _read(cgroup / files.limit)
            if not limit.isdecimal():  # the file is missing, or says "max"
                continue
            usage = int(_read(cgroup / files.usage) or 0)
            yield int(limit) - usage + _page_cache_bytes(cgroup, files.stat_prefix)


def _page_cache_bytes(cgroup: Path, key_prefix: str) -> int:
    stat = dict(line.split() for line in _read(cgroup / "memory.stat").splitlines())
    active = int(stat.get(f"{key_prefix}active_file", 0))
    inactive = int(stat.get(f"{key_prefix}inactive_file", 0))
    return active + inactive


def _cpu_quotas() -> Iterator[int]:
    """Yield each CPU quota that applies to us, as a number of cores rounded up."""
    for cgroup in _cgroup_folders("cpu"):
        quota_and_period = _read(cgroup / "cpu.max")
        if quota_and_period:
            quota, period = quota_and_period.split()
        else:  # cgroup v1
            quota = _read(cgroup / "cpu.cfs_quota_us")
            period = _read(cgroup / "cpu.cfs_period_us")
        if quota.isdecimal():  # without a quota it is "max" or -1
            yield math.ceil(int(quota) / int(period))


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield the folders of our cgroup and of all those above it.

    Some may not exist: a container sees its own cgroup at the root, and no others.
    """
    for line in _read(CGROUP_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # cgroup v2 has one tree for all controllers
            root = SYS / "fs/cgroup"
        elif controller in controllers.split(","):
            root = SYS / "fs/cgroup" / controller
        else:
            continue
        our_cgroup = PurePosixPath(path.lstrip("/"))
        for cgroup in (our_cgroup, *our_cgroup.parents):
            yield root / cgroup


def _without_efficiency_cores(cpus: set[int]) -> set[int]:
    """Return the fast ones among these CPUs, or all of them if none is faster than another."""
    # Intel's hybrid chips list their efficiency cores.
    performance_cpus = cpus - _parse_cpu_list(_read(SYS / "devices/cpu_atom/cpus"))
    if performance_cpus:
        cpus = performance_cpus
    # On Arm, each core states its capacity.
    capacities = {cpu: int(_cpu_attribute(cpu, "cpu_capacity") or 0) for cpu in cpus}
    min_capacity = MIN_FAST_CORE_CAPACITY * max(capacities.values())
    return {cpu for cpu in cpus if capacities[cpu] >= min_capacity}


def _parse_cpu_list(text: str) -> set[int]:
    """Return the CPUs in a list of the kernel's form, such as `0-3,8`."""
    cpus: set[int] = set()
    for span in text.split(","):
        if span:
            ends = span.split("-")
            cpus.update(range(int(ends[0]), int(ends[-1]) + 1))
    return cpus


def _cpu_attribute(cpu: int, file_name: str) -> str:
    return _read(SYS / f"devices/system/cpu/cpu{cpu}" / file_name)


def _read(path: Path) -> str:
    """Return the text of one of the kernel's files, or "" if this system does not have it."""
    try:
        return path.read_text(errors="surrogateescape").strip()
    except OSError:
        return ""


def _macos_sysctl(name: str) -> int | None:
    """Return a number from macOS's `sysctl`, or `None` if it is unknown or this is not macOS."""
    if sys.platform != "darwin":
        return None
    result = subprocess.run(["/usr/sbin/sysctl", "-n", name], capture_output=True, text=True)
    return int(result.stdout) if result.stdout.strip().isdecimal() else None
