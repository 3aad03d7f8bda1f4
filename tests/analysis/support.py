"""Helpers for running commands, and a mock of the authors' repository on loopback."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from market.data.importing import authors
from tests.support.command import spirits

CASES = Path(__file__).parents[1] / "fixtures" / "cases"


def json_output(*arguments):
    """Run `spirits` with `--json`, and return what it printed, parsed."""
    return json.loads(spirits(*arguments, "--json").stdout)


class FileHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        data = self.server.files.get(self.path.lstrip("/"))
        self.send_response(404 if data is None else 200)
        self.end_headers()
        self.wfile.write(data or b"")

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_authors(monkeypatch, runs, labels):
    """Serve two frames as the authors' files, and pin their hashes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), FileHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files = {}
        server.requests = []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(authors, "SOURCE", server.url)
        for constant, frame in (("RUNS", runs), ("LABELS", labels)):
            name = getattr(authors, constant).name
            data = frame.to_parquet(index=False)
            server.files[name] = data
            monkeypatch.setattr(
                authors,
                constant,
                authors.PinnedFile(name, len(data), hashlib.sha256(data).hexdigest()),
            )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
