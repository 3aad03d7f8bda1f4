"""A loopback server that speaks OpenAI's and Gemini's formats, and fails as they do."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import PATIENCE

OPENAI_KEY = "sk-test-openai-secret"
GEMINI_KEY = "test-gemini-secret"
BROKEN_STREAMS = ("no-finish", "html", "cut", "stall", "error-event", "broken-json")
TRANSIENT = (*BROKEN_STREAMS, 408, 429, 500, 503)


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def gemini(self):
        return ":streamGenerateContent" in self.path

    @property
    def model(self):
        return re.search(r"models/(.*):", self.path)[1] if self.gemini else self.body["model"]

    @property
    def seed(self):
        return (self.body["generationConfig"] if self.gemini else self.body).get("seed", 0)

    @property
    def answer(self):
        last = (self.body["contents"] if self.gemini else self.body["messages"])[-1]
        keys = ("prediction_1", "prediction_2") if "about to open" in str(last) else ("prediction",)
        return json.dumps(
            {"justification": "Steady."} | dict.fromkeys(keys, 40 + self.seed % 4000 / 100)
        )

    def events(self):
        """A good reply, split inside its number."""
        pieces = (self.answer[:-3], self.answer[-3:])
        tokens = len(json.dumps(self.body)) // 2
        if self.gemini:
            parts = [
                {"text": "Pondering", "thought": True},
                *({"text": piece} for piece in pieces),
                {"text": ""},
            ]
            usage = {
                "promptTokenCount": tokens,
                "candidatesTokenCount": 30,
                "thoughtsTokenCount": 70,
            }
            events = [
                {
                    "candidates": [{"content": {"parts": [part]}}],
                    "modelVersion": self.model,
                    "usageMetadata": usage,
                }
                for part in parts
            ]
            events[-1]["candidates"][0]["finishReason"] = "STOP"
            return events
        deltas = [{"reasoning_content": "Pondering"}, *({"content": piece} for piece in pieces), {}]
        events = [
            {"model": self.model, "choices": [{"index": 0, "delta": delta}]} for delta in deltas
        ]
        events[-1]["choices"][0]["finish_reason"] = "stop"
        usage = {"prompt_tokens": tokens, "completion_tokens": 100}
        usage |= {
            "prompt_tokens_details": {"cached_tokens": 10},
            "completion_tokens_details": {"reasoning_tokens": 70},
        }
        return [*events, {"model": self.model, "choices": [], "usage": usage}]


@dataclass
class Raw:
    body: bytes | dict
    status: int = 200
    headers: dict | None = None


def error(status, message="It failed.", headers=None, **fields):
    return Raw({"error": {"code": status, "message": message, **fields}}, status, headers)


def sse(events):
    return b"".join(b"data: " + json.dumps(event).encode() + b"\r\n\r\n" for event in events)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # the client was killed, or gave up
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        with self.server.changed:
            self.server.calls.append(call)
            self.server.changed.notify_all()
        order = self.server.script(call)
        if isinstance(order, int):
            order = error(order, headers={"Retry-After": "0"} if order == 429 else None)
        good = sse(call.events())
        ending = b"" if call.gemini else b"data: [DONE]\n\n"
        unfinished = sse(call.events()[:3])  # the whole answer, but no finish reason
        match order:
            case None:
                self.send(Raw(good + ending))
            case Raw():
                self.send(order)
            case "no-finish":
                self.send(Raw(unfinished))
            case "html":
                self.send(Raw(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}))
            case "error-event":
                self.send(Raw(unfinished + sse([error(503).body])))
            case "broken-json":
                self.send(Raw(unfinished + b'data: {"oops\n\n'))
            case "comment":
                self.send(Raw(b": keep-alive\n\n" + good + ending))
            case "cut" | "stall" | "cut-after-finish" | "stall-after-finish":
                self.send(
                    Raw(sse(call.events()[:4]) if "after" in order else unfinished), promise=10**6
                )
                self.close_connection = True
                if "stall" in order:
                    self.rfile.read(1)

    def send(self, raw, promise=None):
        is_json = isinstance(raw.body, dict)
        body = json.dumps(raw.body).encode() if is_json else raw.body
        self.send_response(raw.status)
        kind = "application/json" if is_json else "text/event-stream"
        for name, value in (
            {"Content-Type": kind, "Content-Length": promise or len(body)} | (raw.headers or {})
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Provider(ThreadingHTTPServer):
    """`script(call)` returns None for a good reply, a status, a fault's name, or a `Raw`."""

    request_queue_size = 512

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.changed = threading.Condition()
        self.script = lambda call: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer_with(self, *orders):
        """These in turn, and good replies after them."""
        waiting = list(orders)
        self.script = lambda call: waiting.pop(0) if waiting else None

    def wait_for_calls(self, count):
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.calls) >= count, PATIENCE)

    def __exit__(self, *details):
        self.shutdown()
        self.socket.close()


@pytest.fixture
def provider(home, monkeypatch):
    with Provider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
        monkeypatch.setenv("GEMINI_API_KEY", GEMINI_KEY)
        monkeypatch.setattr("backends.remote.model.FIRST_BACKOFF", 0.001)
        yield server


@pytest.fixture
def other_server():
    with Provider() as server:
        yield server
