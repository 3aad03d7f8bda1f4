"""Starts oTree on loopback with the game in `otree-project`, and seats clients at its live page."""

import asyncio
import html
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from benchmarks.crowd import SECONDS_OF_PATIENCE, Client, open_socket

PROJECT = Path(__file__).with_name("otree-project")


def version_of(command: Path) -> str:
    done = subprocess.run([command, "--version"], capture_output=True, text=True, check=True)
    return done.stdout.strip()


@asynccontextmanager
async def otree_class(
    command: Path, people: int, periods: int
) -> AsyncIterator[tuple[psutil.Process, list[Client]]]:
    """Yield oTree's server in production mode, with a client at each participant's page."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = f"127.0.0.1:{placeholder.getsockname()[1]}"
    # With nothing else in its environment, it uses SQLite in its folder, and no proxy.
    environment = {"OTREE_PRODUCTION": "1", "PATH": f"{command.parent}{os.pathsep}{os.defpath}"}

    with tempfile.TemporaryDirectory() as folder, ExitStack() as files:
        shutil.copytree(PROJECT, folder, dirs_exist_ok=True)
        (Path(folder) / "_static").mkdir()
        log = Path(folder) / "log"
        server = psutil.Popen(
            # Without an address, it would listen on every interface.
            [str(command), "prodserver", address],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=files.enter_context(log.open("w")),
            start_new_session=True,
        )
        try:
            await _wait_until_up(server, address, log)
            yield server, await _seat_clients(address, people, periods)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)  # it has a second process, for its timeouts
            server.wait()


async def _seat_clients(address: str, people: int, periods: int) -> list[Client]:
    async with httpx2.AsyncClient(
        base_url=f"http://{address}", trust_env=False, timeout=SECONDS_OF_PATIENCE
    ) as http:
        session = {
            "session_config_name": "forecast",
            "num_participants": people,
            "modified_session_config_fields": {"periods": periods},
        }
        code = (await http.post("/api/sessions", json=session)).json()["code"]
        details = (await http.post(f"/api/get_session/{code}", json={})).json()

        clients = []
        for participant in details["participants"]:
            link = f"/InitializeParticipant/{participant['code']}?welcome_page_ok=1"
            page = await http.get(link, follow_redirects=True)
            path = re.search(r'id="otree-live" data-socket-url="([^"]+)"', page.text)
            assert path, "oTree did not show the live page"
            url = f"ws://{address}{html.unescape(path[1])}"
            clients.append(Client(await open_socket(url, {"type": "load"})))
        return clients


async def _wait_until_up(server: psutil.Popen, address: str, log: Path) -> None:
    async with asyncio.timeout(SECONDS_OF_PATIENCE), httpx2.AsyncClient(trust_env=False) as http:
        while server.poll() is None:
            with suppress(httpx2.TransportError):
                await http.get(f"http://{address}/api/sessions")
                return
            await asyncio.sleep(0.2)
    raise RuntimeError(f"oTree did not start: {log.read_text()[-1000:]}")
