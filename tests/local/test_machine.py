"""Memory and cores, on copies of what the kernel shows in containers, jobs and hybrid chips."""

import os
from subprocess import CompletedProcess
from types import SimpleNamespace

import psutil
import pytest

from backends.local import machine

pytestmark = pytest.mark.quick

GB = 10**9
CPU = "devices/system/cpu/cpu"


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    def show(files, membership="0::/", cpus=range(16)):
        for name, text in {**files, "membership": membership}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(cpus), raising=False)

    monkeypatch.setattr(machine, "SYS", tmp_path)
    monkeypatch.setattr(machine, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB, available=20 * GB)
    )
    return show


def group(path, **files):
    return {f"fs/cgroup/{path}/{name.replace('_', '.', 1)}": text for name, text in files.items()}


STAT = f"anon {GB}\nfile {4 * GB}\nshmem {GB}\nactive_file {GB}\ninactive_file {2 * GB}"
STAT_V1 = f"inactive_file 0\ntotal_active_file {GB}\ntotal_inactive_file {2 * GB}"


@pytest.mark.parametrize(
    ("membership", "files", "gigabytes"),
    [
        ("", {}, 20),
        ("0::/", group("", memory_max="max", memory_current=5 * GB), 20),
        ("0::/", group("", memory_max=40 * GB, memory_current=5 * GB), 20),
        ("0::/", group("", memory_max=8 * GB, memory_current=5 * GB, memory_stat=STAT), 6),
        ("0::/", group("", memory_max=8 * GB, memory_high=4 * GB, memory_current=GB), 3),
        ("0::/", group("", memory_high=4 * GB, memory_current=5 * GB), 0),
        (
            "0::/slurm/job:1/step",
            group("slurm/job:1", memory_max=8 * GB, memory_current=6 * GB)
            | group("slurm/job:1/step", memory_max=4 * GB, memory_current=GB),
            2,
        ),
        (
            "4:memory:/docker/unseen\n1:cpu,cpuacct:/other\n0::/",
            group(
                "memory",
                memory_limit_in_bytes=8 * GB,
                memory_usage_in_bytes=5 * GB,
                memory_stat=STAT_V1,
            )
            | group("memory/other", memory_limit_in_bytes=GB),
            6,
        ),
    ],
)
def test_memory_is_the_least_room_in_any_cgroup_above_us(kernel, membership, files, gigabytes):
    kernel(files, membership)
    assert machine.available_memory() == gigabytes * GB


def pairs(count):
    """The first CPUs, as two threads to a core."""
    return {
        f"{CPU}{cpu}/topology/thread_siblings_list": f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}"
        for cpu in range(count)
    }


def capacities(*values):
    return {f"{CPU}{cpu}/cpu_capacity": value for cpu, value in enumerate(values)}


HYBRID = pairs(12) | {"devices/cpu_atom/cpus": "12-18,19"}


@pytest.mark.parametrize(
    ("files", "cpus", "cores"),
    [
        ({}, range(16), 16),
        (pairs(16), range(16), 8),
        (pairs(16), range(8), 4),
        (pairs(16), range(2), 2),
        (pairs(16), [5], 1),
        (HYBRID, range(20), 6),
        (HYBRID, range(12, 20), 8),
        (capacities(280, 280, 280, 855, 855, 855, 855, 1024), range(8), 5),
        (capacities(414, 414, 414, 414, 1024, 1024), range(4), 4),
    ],
)
def test_threads_get_a_fast_core_each(kernel, files, cpus, cores):
    kernel(files, cpus=cpus)
    assert machine.fast_cores() == cores


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", group("", cpu_max="max 100000"), 16),
        ("0::/", group("", cpu_max="10000 100000"), 1),
        ("0::/a/b", group("a", cpu_max="250000 100000") | group("a/b", cpu_max="max 100000"), 3),
        ("1:cpu,cpuacct:/a", group("cpu/a", cpu_cfs_quota_us=-1, cpu_cfs_period_us=100), 16),
        ("1:cpu,cpuacct:/a", group("cpu/a", cpu_cfs_quota_us=400, cpu_cfs_period_us=100), 4),
    ],
)
def test_threads_stay_within_the_quota(kernel, membership, files, cores):
    kernel(files, membership)
    assert machine.fast_cores() == cores


@pytest.mark.parametrize(("chip", "cores"), [({"hw.perflevel0.physicalcpu": "6\n"}, 6), ({}, 10)])
def test_macos_is_asked(kernel, monkeypatch, chip, cores):
    answers = {"kern.memorystatus_level": "75\n", "hw.physicalcpu": "10\n", **chip}
    monkeypatch.setattr(machine.sys, "platform", "darwin")
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(
        machine.subprocess,
        "run",
        lambda command, **_: CompletedProcess(command, 0, answers.get(command[-1], "")),
    )
    assert machine.available_memory() == 48 * GB
    assert machine.fast_cores() == cores


def test_this_machine_is_understood():
    assert 0 < machine.available_memory() <= psutil.virtual_memory().total
    assert 1 <= machine.fast_cores() <= os.cpu_count()
