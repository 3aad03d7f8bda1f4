"""No order to a worker is left waiting, whatever becomes of the worker or of its caller."""

import asyncio
import sys

import pytest

from backends.local.child import Child
from backends.local.connection import Connection
from backends.protocol import BackendError

WORKER = """
import json, os, sys, time
for packet in map(json.loads, sys.stdin):
    if packet["order"] == "hang up":
        os.close(1)
        time.sleep(600)
    if packet["order"] == "garble":
        print("not a packet", flush=True)
    if packet["order"] == "talk":
        print(json.dumps({"id": packet["id"], "delta": ["answer", "Hi"]}))
        print(json.dumps({"id": packet["id"], "result": "done"}), flush=True)
"""


@pytest.fixture
async def connection(tmp_path, monkeypatch):
    monkeypatch.setattr("backends.local.child.PARTING_SECONDS", 0.01)
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    opened = Connection(
        "m",
        Child(
            await asyncio.create_subprocess_exec(sys.executable, "-c", WORKER, **pipes), tmp_path
        ),
    )
    yield opened
    await opened.close()


@pytest.mark.parametrize("order", ["hang up", "garble"])
async def test_a_worker_that_lives_on_without_its_connection(connection, order):
    for _ in range(2):
        with pytest.raises(BackendError, match="crashed"):
            await connection.order(order, print)


async def test_a_callback_that_raises_fails_only_its_own_order(connection):
    with pytest.raises(ZeroDivisionError):
        await connection.order("talk", lambda update: 1 / 0)
    assert await connection.order("talk", print) == "done"


async def test_closing_ends_the_orders_under_way(connection):
    waiting = asyncio.create_task(connection.order("ignore", print))
    await connection.order("talk", print)
    await connection.close()
    with pytest.raises(BackendError, match="unloaded"):
        await waiting
