"""Measures a class of 300 people in 50 groups for 50 periods, on loopback, and oTree beside it.

    SPIRITS_OTREE=/path/to/venv/bin/otree python -m benchmarks classroom
    python -m benchmarks.classroom GROUPS PERIODS        # another size

oTree is no dependency. Install it in a virtual environment of its own, and name its command in
SPIRITS_OTREE. CPU time is counted from the first answer to the last price, for the server and its
children, so starting up and joining are left out on both sides.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Awaitable
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import httpx2
import psutil

from benchmarks.crowd import Client, Crowd, open_socket
from benchmarks.otree_peer import otree_class, version_of
from benchmarks.process import SAMPLE_SECONDS, SPIRITS, resident_bytes_with_children
from benchmarks.report import verdict
from market.classroom.journal import Opened, read_journal
from market.data.class_files import JOURNAL
from market.record.runfile import read_run
from spirits_tui.web.server.network import allow_many_connections

PEOPLE_PER_GROUP = 6


class Result(NamedTuple):
    cpu_ms_per_answer: float
    peak_megabytes: float
    delay_ms: float
    """The 95th percentile of the time from a period's last answer to its price on every page."""

    def __str__(self) -> str:
        return (
            f"{self.cpu_ms_per_answer:.2f} ms of server CPU a forecast, "
            f"{self.peak_megabytes:.0f} MB, 95% of prices within {self.delay_ms:.0f} ms"
        )


async def classroom(groups: int = 50, periods: int = 50) -> None:
    allow_many_connections()
    print(f"  {groups * PEOPLE_PER_GROUP} people in {groups} groups for {periods} periods")
    watched, lost = await _play_ours(groups, periods, is_watched=True)
    print(f"  with the host's and the projector's pages open: {watched}")
    unwatched, also_lost = await _play_ours(groups, periods, is_watched=False)
    print(f"  with the participants' pages alone: {unwatched}")
    verdict("forecasts that are not in the files as sent", lost + also_lost, "", at_most=0)
    verdict("peak memory", watched.peak_megabytes, " MB", at_most=500)
    verdict("last answer to every page, 95th percentile", watched.delay_ms, " ms", at_most=250)

    if "SPIRITS_OTREE" not in os.environ:
        print("  oTree was not measured. Name its command in SPIRITS_OTREE.")
        return
    command = Path(os.environ["SPIRITS_OTREE"]).absolute()
    async with otree_class(command, groups * PEOPLE_PER_GROUP, periods) as (server, clients):
        crowd = Crowd(clients)
        peer = await _measure(server, crowd, crowd.play(), periods)
    print(f"  oTree {version_of(command)} with live pages, participants' alone: {peer}")
    share = unwatched.cpu_ms_per_answer / peer.cpu_ms_per_answer
    verdict("server CPU a forecast against oTree's", share * 100, "%", at_most=10)


async def _play_ours(groups: int, periods: int, is_watched: bool) -> tuple[Result, int]:
    """Return the result, and how many forecasts the run files lack or have otherwise."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = f"--seats {PEOPLE_PER_GROUP}xhuman --groups {groups} --periods {periods} --port 0"
        server = psutil.Popen(
            [str(SPIRITS), "host", *flags.split(), "--out", name],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        try:
            url = server.stdout.readline().strip()
            live_url = f"ws{url.removeprefix('http')}api/live"
            crowd = Crowd(await _join(url, live_url, groups * PEOPLE_PER_GROUP))
            pages = []
            for token in _tokens_of_the_front(folder) if is_watched else ():
                pages.append(await open_socket(live_url, {"token": token}))
            playing = asyncio.gather(crowd.play(), *map(crowd.watch, pages))
            result = await _measure(server, crowd, playing, periods)
        finally:
            server.kill()  # so that only what is in the files already counts as kept
            server.wait()
        return result, _count_lost(folder, crowd)


async def _join(url: str, live_url: str, people: int) -> list[Client]:
    clients = []
    async with httpx2.AsyncClient(base_url=url, trust_env=False) as http:
        for number in range(people):
            reply = await http.post("api/join", json={"name": f"Person {number}"})
            clients.append(Client(await open_socket(live_url, reply.json())))
    return clients


def _tokens_of_the_front(folder: Path) -> tuple[str, str]:
    [header, *_], _ = read_journal(folder / JOURNAL)
    assert isinstance(header, Opened)
    return header.host_token, header.projector_token


async def _measure(
    server: psutil.Process, crowd: Crowd, playing: Awaitable[object], periods: int
) -> Result:
    peak_bytes = 0
    cpu_before = _cpu_seconds(server)
    game = asyncio.ensure_future(playing)
    while not game.done():
        peak_bytes = max(peak_bytes, await asyncio.to_thread(resident_bytes_with_children, server))
        await asyncio.wait([game], timeout=10 * SAMPLE_SECONDS)
    game.result()
    cpu_seconds = _cpu_seconds(server) - cpu_before

    answers = len(crowd.clients) * periods
    delay = statistics.quantiles(crowd.delays, n=20, method="inclusive")[-1]
    return Result(cpu_seconds * 1000 / answers, peak_bytes / 1e6, delay * 1000)


def _cpu_seconds(server: psutil.Process) -> float:
    times = [process.cpu_times() for process in (server, *server.children(recursive=True))]
    return sum(spent.user + spent.system for spent in times)


def _count_lost(folder: Path, crowd: Crowd) -> int:
    lost = 0
    # People take the seats in the order in which they join.
    for index, client in enumerate(crowd.clients):
        group, seat = divmod(index, PEOPLE_PER_GROUP)
        kept = read_run(folder / f"group-{group + 1}.jsonl").seats[seat + 1].forecasts
        lost += sum(sent != stored for sent, stored in zip_longest(client.forecasts, kept))
    return lost


if __name__ == "__main__":
    asyncio.run(classroom(*map(int, sys.argv[1:])))
