"""Fakes Hugging Face on loopback, and hides the models that the developer has on disk."""

import hashlib
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import SHUTDOWN_POLL_SECONDS


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._send_headers()

    def do_GET(self):
        first_byte, body = self._send_headers()
        if not body:
            return
        self.server.sent.append((self._file_name, first_byte))
        with suppress(ConnectionError):  # the download was killed
            self.wfile.write(self.server.tamper(body))
            self.server.linger()

    @property
    def _file_name(self):
        return self.path.rpartition("/")[2]

    def _send_headers(self):
        """Send the status and headers. Return the first byte asked for, and the bytes from it."""
        self.server.requests.append(self.path)
        content = self.server.files.get(self._file_name, b"")
        first_byte = int(self.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        body = content[first_byte:]
        if self._file_name not in self.server.files:
            self.send_response(HTTPStatus.FORBIDDEN)
        elif first_byte:
            self.send_response(HTTPStatus.PARTIAL_CONTENT)
            byte_range = f"bytes {first_byte}-{len(content) - 1}/{len(content)}"
            self.send_header("Content-Range", byte_range)
        else:
            self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", self.server.commit)
        self.end_headers()
        return first_byte, body

    def log_message(self, *arguments):
        pass


class Hub(ThreadingHTTPServer):
    """A server that gives the same files for every repository."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubHandler)
        # What a test may set. `tamper` changes a body after its headers have gone, and `linger`
        # holds the connection open after the body.
        self.files = {}
        self.commit = "a" * 40
        self.tamper = lambda data: data
        self.linger = lambda: None
        # What a test may check: each request's path, and each body's file name and first byte.
        self.requests = []
        self.sent = []


@pytest.fixture(autouse=True)
def no_models_elsewhere(monkeypatch, tmp_path):
    """Put empty folders in place of those of Hugging Face, Ollama and LM Studio."""
    for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "ollama"))
    monkeypatch.setattr("backends.local.stores.lm_studio._homes", lambda: [tmp_path / "lmstudio"])


@pytest.fixture
def hub(home, monkeypatch):
    """Send the test's downloads to a `Hub`, and yield it."""
    with Hub() as server:
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        serving = threading.Thread(
            target=server.serve_forever, args=(SHUTDOWN_POLL_SECONDS,), daemon=True
        )
        serving.start()
        yield server
        server.shutdown()
