"""A real scheduler and real worker processes, on loopback."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

from tests.support.command import read_until, spirits, start
from tests.support.remote import GEMINI, OPENAI
from tests.support.studies import numbers_in, runs_in, study_file
from tests.support.tiny_family import TINY

DASK = str(Path(sys.executable).with_name("dask"))


class Cluster:
    def __init__(self, folder, stack):
        self.folder = folder
        self.stack = stack
        self.workers = []
        found = folder / "scheduler.json"
        self.spawn("scheduler", "--port", "0", "--scheduler-file", found)
        self.client = stack.enter_context(Client(scheduler_file=str(found), timeout=120))
        self.address = json.loads(found.read_text())["address"]

    def spawn(self, *arguments, **environment):
        loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        process = subprocess.Popen(
            [DASK, *map(str, arguments), *loopback],
            cwd=self.folder,
            env=os.environ | environment,
            stderr=subprocess.DEVNULL,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def add_workers(self, count):
        """Each with a key and a home of its own."""
        for number in range(count):
            own = {
                "OPENAI_API_KEY": f"sk-worker-key-{number}",
                "SPIRITS_HOME": str(self.folder / f"home{number}"),
            }
            self.workers.append(
                self.spawn("worker", self.address, "--no-nanny", "--nthreads", "1", **own)
            )
        self.client.wait_for_workers(count)


@pytest.fixture
def cluster(tmp_path_factory, provider):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_a_worker_killed_mid_study_changes_no_result(tmp_path, provider, cluster, monkeypatch):
    groups = {"rules": "rule:switching", "mix": f"4xrule:trend,{OPENAI},{GEMINI}"}
    path = study_file(tmp_path, groups, "repeats = 4\nperiods = 6")
    serial = spirits("study", path, "--out", tmp_path / "serial")
    provider.calls.clear()
    cluster.add_workers(2)
    monkeypatch.delenv("OPENAI_API_KEY")
    killing = threading.Lock()

    def kill_worker_0(call):
        on_worker_0 = call.headers.get("authorization", "").endswith("-0")
        if on_worker_0 and "now period 4" in str(call.body) and killing.acquire(blocking=False):
            cluster.workers[0].kill()
            return "stall"
        return 503 if len(provider.calls) == 1 else None

    provider.script = kill_worker_0
    done = spirits("study", path, "--out", tmp_path / "spread", "--scheduler", cluster.address)
    assert "was lost" in done.stderr
    assert numbers_in(tmp_path / "spread") == numbers_in(tmp_path / "serial")
    assert done.stdout.partition("Means")[2] == serial.stdout.partition("Means")[2] != ""
    assert len(provider.calls) <= 4 * 6 * 2 + 3  # the 503, and the two calls in flight
    seats = [seat for run in runs_in(tmp_path / "spread").values() for seat in run.seats.values()]
    lost = [fault for seat in seats for fault in seat.faults if "worker" in fault.reason]
    assert lost and all(fault.cost_range.most > 0 for fault in lost)
    assert not any(b"sk-worker" in file.read_bytes() for file in (tmp_path / "spread").iterdir())


def test_workers_share_one_rate_limit(tmp_path, provider, cluster):
    path = study_file(
        tmp_path, {"a": f"1x{OPENAI}"}, "repeats = 2\nperiods = 1\nrequests_per_minute = 0.01"
    )
    with start("study", path, "--out", tmp_path / "out", "--scheduler", cluster.address) as process:
        read_until(process, "waiting for workers")
        cluster.add_workers(2)
        read_until(process, "1/2 runs")
        process.terminate()
    assert (process.returncode, len(provider.calls)) == (130, 1)


def test_a_worker_uses_its_own_model(tmp_path, tiny_model, cluster, monkeypatch):
    cluster.add_workers(1)
    path = study_file(tmp_path, {"a": f"2x{TINY}"}, 'periods = 2\nlayout = "compact"')
    spirits("study", path, "--out", tmp_path / "serial")
    monkeypatch.delenv("SPIRITS_MODELS")
    spirits("study", path, "--out", tmp_path / "spread", "--scheduler", cluster.address)
    assert numbers_in(tmp_path / "spread") == numbers_in(tmp_path / "serial")
    assert runs_in(tmp_path / "spread")["a-000"].seats[1].identity["sha256"]
    path = study_file(tmp_path, {"b": "qwen3-14b"})
    assert (
        "not on disk"
        in spirits(
            "study", path, "--out", tmp_path / "b", "--scheduler", cluster.address, status=3
        ).stdout
    )


def test_a_bad_address_is_a_plain_error(tmp_path):
    done = spirits(
        "study",
        "fundamentalists",
        "--out",
        tmp_path,
        "--scheduler",
        "nonsense://127.0.0.1:1",
        status=2,
    )
    assert "dask scheduler" in done.stderr
