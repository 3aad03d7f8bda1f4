"""Markets through a real llama-server and a real Ollama, each started here on a loopback port."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from backends.pool import ModelPool
from backends.protocol import BackendError, Message
from backends.remote.endpoint import Endpoint
from backends.remote.servers import identify
from tests.support import PATIENCE
from tests.support.remote import REQUEST, complete
from tests.support.scripted import play

SEAT = {"json_schema": True, "max_tokens": 200, "min_p": 0.2}
MARKET = {"seats": "2xopenai:smol", "layout": "brief", "periods": 2, "attempts": 20}
TURN = (
    Message(role="user", content="The price was 61.25. " * 60),
    Message(role="assistant", content="Noted."),
)
BEYOND_THE_SERVER = REQUEST.model_copy(update={"messages": (*TURN * 2, REQUEST.messages[-1])})
BEYOND_THE_MODEL = REQUEST.model_copy(update={"messages": (*TURN * 16, REQUEST.messages[-1])})
CONTEXT = 1024


def program(name, advice):
    path = shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return path or pytest.skip(f"there is no {name}; {advice}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, ready, **options):
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, **options
    ) as server:
        try:
            assert any(ready in line for line in server.stderr)
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield
        finally:
            server.terminate()


@pytest.fixture
def llama_server(smollm):
    path = program("llama-server", "`make .venv/bin/llama-server` builds one")
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} -np 1 -c {CONTEXT}".split()
    with serving([path, "-m", smollm, *options], "listening on"):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture
def ollama(smollm, tmp_path):
    path = program("ollama", "conda-forge has it")
    host = f"127.0.0.1:{free_port()}"
    own = {
        "HOME": str(tmp_path),
        "OLLAMA_HOST": host,
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
        "OLLAMA_NO_CLOUD": "1",
    }
    with serving([path, "serve"], "Listening on", env=own):
        (tmp_path / "Modelfile").write_text(
            f"FROM {smollm}\nPARAMETER top_k 30\nPARAMETER num_thread 1\n"
        )
        subprocess.run(
            [path, "create", "smol"],
            cwd=tmp_path,
            env=own,
            check=True,
            capture_output=True,
            timeout=PATIENCE,
        )
        yield f"http://{host}/v1"


@pytest.mark.parametrize(("server", "top_k"), [("llama_server", 40), ("ollama", 30)])
async def test_a_market_records_the_servers_own_sampling_and_a_long_prompt_is_never_cut(
    server, top_k, request, smollm, tmp_path
):
    url = request.getfixturevalue(server)
    async with ModelPool() as pool:
        run = await play(tmp_path, pool, base_url=url, **MARKET, **SEAT)
    seat = run.state.seats[1]
    reply = seat.attempts[2][-1].reply
    assert run.state.finished and reply.usage.prompt > 200 and reply.cost == 0 and not reply.notes
    assert (
        seat.identity["server_defaults"]["top_k"] == top_k
        and "min_p" not in seat.identity["server_defaults"]
    )

    greedy = [
        await complete(
            "openai:smol",
            request=REQUEST.model_copy(update={"seed": seed}),
            base_url=url,
            **settings,
        )
        for seed in (1, 2)
        for settings in [{"top_k": 1, "max_tokens": 6, "temperature": 2}]
    ]
    assert greedy[0].text == greedy[1].text and "top_k" not in greedy[0].dropped

    with pytest.raises(BackendError, match=r"context.*must fit the model's limits"):
        await complete("openai:smol", request=BEYOND_THE_MODEL, base_url=url, **SEAT)


async def test_ollama_takes_a_prompt_beyond_the_context_that_it_was_started_with(ollama):
    reply = await complete("openai:smol", request=BEYOND_THE_SERVER, base_url=ollama, max_tokens=2)
    assert reply.usage.prompt > CONTEXT and not reply.notes


async def test_llama_servers_router_tells_a_models_sampling(smollm, tmp_path):
    path = program("llama-server", "`make .venv/bin/llama-server` builds one")
    (tmp_path / "smol.gguf").symlink_to(smollm)
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} -np 1 -c {CONTEXT} --top-k 17 --offline".split()
    with serving([path, "--models-dir", tmp_path, *options], "listening on"):
        endpoint = Endpoint("openai", f"http://127.0.0.1:{port}/v1", False, None, "")
        server = await identify(endpoint, "smol")
    assert (server.kind, dict(server.defaults)["top_k"]) == ("llama-server", 17)
    assert not server.has_levels
