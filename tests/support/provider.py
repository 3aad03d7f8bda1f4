"""A fake API provider on loopback, which speaks each provider's formats and fails as they do.

A test sets `provider.script` to a function that takes a `Call` and returns how to answer it:

    None                  a good reply
    a number              that HTTP status, with an error in its body
    a `Raw`               exactly that response
    "comment"             a good reply, after a keep-alive comment
    "no-finish"           the whole answer, but no finish reason
    "error-event"         the same, and then an error inside the stream
    "broken-json"         the same, and then an event that is not JSON
    "cut", "stall"        the same, and then the connection is closed, or left silent
    "cut-after-finish",
    "stall-after-finish"  closed or left silent only after the finish reason
    "html"                a sign-in page with status 200
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import PATIENCE, SHUTDOWN_POLL_SECONDS
from tests.support.streams import anthropic_error, anthropic_events, responses_events

ANTHROPIC_KEY = "sk-ant-test-secret"
OPENAI_KEY = "sk-test-openai-secret"
GEMINI_KEY = "test-gemini-secret"
BROKEN_STREAMS = ("no-finish", "html", "cut", "stall", "error-event", "broken-json")
TRANSIENT = (*BROKEN_STREAMS, 408, 429, 500, 503)
"""The failures after which a client should try again."""
THOUGHT = "Pondering"
REASONING_TOKENS = 70
ANSWER_TOKENS = 30
FINISH_INDEX = {"chat": 3, "gemini": 3, "anthropic": -2, "responses": -1}
"""Where the finish reason is among a good reply's events, after a thought and the answer."""
SEED_OF_SEEDLESS_APIS = 1234
NEVER_REACHED_LENGTH = 10**6
"""A Content-Length that leaves the client expecting more."""


@dataclass
class Call:
    """One request that the provider received."""

    path: str
    headers: dict
    body: dict
    served_tier: str | None = None
    """The service tier that a good reply names."""

    @property
    def api(self):
        if self.gemini:
            return "gemini"
        if self.path.endswith("/v1/messages"):
            return "anthropic"
        return "responses" if self.path.endswith("/responses") else "chat"

    @property
    def gemini(self):
        return ":streamGenerateContent" in self.path

    @property
    def asked_tier(self):
        return self.body.get("serviceTier" if self.gemini else "service_tier")

    @property
    def model(self):
        if self.gemini:
            return re.search(r"models/(.*):", self.path)[1]
        return self.body["model"]

    @property
    def seed(self):
        if self.api in ("anthropic", "responses"):
            return SEED_OF_SEEDLESS_APIS
        settings = self.body["generationConfig"] if self.gemini else self.body
        return settings.get("seed", 0)

    @property
    def answer(self):
        """Return a good answer's text, with a forecast from 40 to 80 that the seed decides."""
        messages = self.body.get("contents") or self.body.get("input") or self.body["messages"]
        # A seat with the calculator calls it once or more, and is then told which keys to give.
        last_message = str(messages[-1])
        if '"input"' in last_message or ("tool again (" in last_message and self.seed % 3 == 0):
            return json.dumps({"tool": "calculator", "input": f"{self.seed % 100} * 1.05"})
        asks_for_two = "prediction_2" in last_message and '"prediction"' not in last_message
        is_first_period = "about to open" in last_message or asks_for_two
        keys = ("prediction_1", "prediction_2") if is_first_period else ("prediction",)
        forecast = 40 + self.seed % 4000 / 100
        if '"orders"' in str(messages):
            # One in five offers more shares than a seat can have, and so is refused.
            side, quantity = ("sell", 999) if self.seed % 5 == 0 else ("buy", 1)
            orders = [{"side": side, "quantity": quantity, "limit": 14}]
            return json.dumps({"justification": "Steady.", "prediction": 14, "orders": orders})
        return json.dumps({"justification": "Steady."} | dict.fromkeys(keys, forecast))

    def events(self):
        """Return the stream events of a good reply."""
        # The split falls inside the forecast, so a client that loses a piece reads a wrong number.
        pieces = (self.answer[:-3], self.answer[-3:])
        prompt_tokens = len(json.dumps(self.body)) // 2
        builders = {
            "chat": self._openai_events,
            "responses": self._responses_events,
            "gemini": self._gemini_events,
            "anthropic": self._anthropic_events,
        }
        return builders[self.api](pieces, prompt_tokens)

    def error_event(self):
        """Return the event by which an overloaded server ends a stream."""
        if self.api == "anthropic":
            return anthropic_error("overloaded_error", "Overloaded")
        if self.api == "responses":
            return {"type": "error", "code": "server_error", "message": "It failed."}
        return error(503).body

    def _anthropic_events(self, pieces, prompt_tokens):
        opening_usage = {"input_tokens": prompt_tokens, "output_tokens": 1}
        final_usage = {
            "output_tokens": REASONING_TOKENS + ANSWER_TOKENS,
            "output_tokens_details": {"thinking_tokens": REASONING_TOKENS},
        }
        return anthropic_events(self.model, THOUGHT, pieces, opening_usage, final_usage)

    def _responses_events(self, pieces, prompt_tokens):
        usage = {
            "input_tokens": prompt_tokens,
            "output_tokens": REASONING_TOKENS + ANSWER_TOKENS,
            "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        }
        return responses_events(
            self.model, [THOUGHT], pieces, usage=usage, service_tier=self.served_tier
        )

    def _gemini_events(self, pieces, prompt_tokens):
        parts = [{"text": THOUGHT, "thought": True}]
        parts += [{"text": piece} for piece in (*pieces, "")]
        usage = {
            "promptTokenCount": prompt_tokens,
            "candidatesTokenCount": ANSWER_TOKENS,
            "thoughtsTokenCount": REASONING_TOKENS,
        }
        if self.served_tier:
            usage["serviceTier"] = self.served_tier
        events = []
        for part in parts:
            candidate = {"content": {"parts": [part]}}
            events.append(
                {"candidates": [candidate], "modelVersion": self.model, "usageMetadata": usage}
            )
        events[-1]["candidates"][0]["finishReason"] = "STOP"
        return events

    def _openai_events(self, pieces, prompt_tokens):
        deltas = [{"reasoning_content": THOUGHT}]
        deltas += [{"content": piece} for piece in pieces]
        choices = [{"index": 0, "delta": delta} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
        events = [{"model": self.model, "choices": [choice]} for choice in choices]
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": REASONING_TOKENS + ANSWER_TOKENS,
            "prompt_tokens_details": {"cached_tokens": 10},
            "completion_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        }
        events.append({"model": self.model, "choices": [], "usage": usage})
        if self.served_tier:
            events = [event | {"service_tier": self.served_tier} for event in events]
        return events


@dataclass
class Raw:
    """An HTTP response. A dict is sent as JSON, and bytes as an event stream."""

    body: bytes | dict
    status: int = 200
    headers: dict | None = None


def error(status, message="It failed.", headers=None, **fields):
    """Return an error response, in the shape that OpenAI and Google use."""
    return Raw({"error": {"code": status, "message": message, **fields}}, status, headers)


def sse(events):
    """Encode JSON values as a stream of server-sent events. One with a `type` is named by it."""
    lines = []
    for event in events:
        if isinstance(event, dict) and "type" in event:
            lines.append(f"event: {event['type']}\r\n")
        lines.append(f"data: {json.dumps(event)}\r\n\r\n")
    return "".join(lines).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # the client was killed, or gave up
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.path, headers, body)
        call.served_tier = self.server.tier(call)
        self.server.record(call)
        match self.server.script(call):
            case Raw() as response:
                self.send(response)
            case 429:
                self.send(error(429, headers={"Retry-After": "0"}))
            case int(status):
                self.send(error(status))
            case behaviour:
                self._send_stream(call, behaviour)

    def _send_stream(self, call, behaviour):
        events = call.events()
        whole = sse(events)
        if call.api == "chat":
            whole += b"data: [DONE]\n\n"
        finish_index = FINISH_INDEX[call.api]
        before_finish = sse(events[:finish_index])
        through_finish = before_finish + sse([events[finish_index]])
        match behaviour:
            case None:
                self.send(Raw(whole))
            case "comment":
                self.send(Raw(b": keep-alive\n\n" + whole))
            case "no-finish":
                self.send(Raw(before_finish))
            case "error-event":
                self.send(Raw(before_finish + sse([call.error_event()])))
            case "broken-json":
                self.send(Raw(before_finish + b'data: {"oops\n\n'))
            case "cut" | "stall":
                self._break_off(before_finish, stall=behaviour == "stall")
            case "cut-after-finish" | "stall-after-finish":
                self._break_off(through_finish, stall=behaviour == "stall-after-finish")
            case "html":
                self.send(Raw(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}))

    def _break_off(self, body, stall):
        self.send(Raw(body, headers={"Content-Length": NEVER_REACHED_LENGTH}))
        self.close_connection = True
        if stall:
            self.rfile.read(1)  # this returns when the client hangs up

    def send(self, response):
        """Send a `Raw`. Its own headers replace the usual type and length."""
        if isinstance(response.body, dict):
            content_type = "application/json"
            body = json.dumps(response.body).encode()
        else:
            content_type = "text/event-stream"
            body = response.body
        headers = {"Content-Type": content_type, "Content-Length": len(body)}
        headers |= response.headers or {}
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Provider(ThreadingHTTPServer):
    """The server, which listens from the moment it is made and keeps every request in `calls`."""

    request_queue_size = 512  # all the seats of a large market connect at once

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.script = lambda call: None
        self.tier = lambda call: call.asked_tier
        """Returns the service tier in which to serve a call."""
        self._call_arrived = threading.Condition()
        serving = threading.Thread(
            target=self.serve_forever, args=(SHUTDOWN_POLL_SECONDS,), daemon=True
        )
        serving.start()

    def answer_with(self, *responses):
        """Give these responses to the next calls in turn, and good replies after them."""
        waiting = list(responses)
        self.script = lambda call: waiting.pop(0) if waiting else None

    def record(self, call):
        with self._call_arrived:
            self.calls.append(call)
            self._call_arrived.notify_all()

    def wait_for_calls(self, count):
        """Block until `calls` holds at least `count` requests."""
        with self._call_arrived:
            assert self._call_arrived.wait_for(lambda: len(self.calls) >= count, PATIENCE)

    def __exit__(self, *details):
        self.shutdown()
        self.socket.close()


@pytest.fixture
def provider(home, monkeypatch):
    """Send the test's calls to every provider's API to a `Provider`, and yield it."""
    with Provider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", ANTHROPIC_KEY)
        monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
        monkeypatch.setenv("GEMINI_API_KEY", GEMINI_KEY)
        monkeypatch.setattr("backends.remote.model.FIRST_BACKOFF", 0.001)
        yield server


@pytest.fixture
def other_server():
    """Yield a `Provider` that no variable names, as for a seat with its own `base_url`."""
    with Provider() as server:
        yield server
