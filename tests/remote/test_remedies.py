"""Errors that a changed request cures, and errors that nothing but the user can."""

import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

from backends.pool import ModelPool
from backends.protocol import BackendError, Booking, Fault, Message, ModelSpec
from backends.remote.endpoint import Endpoint
from tests.support.command import spirits
from tests.support.provider import Handler, Raw, error, sse
from tests.support.remote import ANSWER, GEMINI, OPENAI, REQUEST, complete
from tests.support.scripted import play
from tests.support.servers import as_ollama

MODEL = "openai:m"
BOTH_PROVIDERS = pytest.mark.parametrize("model", [OPENAI, GEMINI])
TOO_LARGE = (
    "Request too large on tokens per minute (TPM): Limit 8000, Requested 9692, please reduce"
)
UNAFFORDABLE = (
    "This request requires more credits, or fewer max_tokens. You requested up to 8192 tokens, "
    "but can only afford 5000."
)


@pytest.mark.parametrize(
    "block",
    [
        error(400, "The response was filtered.", code="content_filter", param="prompt"),
        error(400, "Invalid prompt: your prompt was flagged.", code="invalid_prompt"),
        error(403, 'm requires moderation. Your input was flagged for "violence".'),
        Raw(sse([{"error": {"code": "content_filter", "message": "Filtered."}}])),
    ],
)
async def test_a_safety_block_sent_as_an_error_is_a_rejected_attempt(provider, tmp_path, block):
    provider.answer_with(block)
    async with ModelPool() as pool:
        run = await play(tmp_path, pool, seats=f"1x{OPENAI}", periods=1)
    first, second = run.state.seats[1].attempts[1]
    assert (first.outcome, first.reply.cost, second.outcome) == ("blocked", 0, "accepted")
    assert provider.calls[0].seed != provider.calls[1].seed


@pytest.mark.parametrize(
    "refusal", [error(413, TOO_LARGE), error(429, TOO_LARGE), error(402, UNAFFORDABLE)]
)
async def test_our_own_max_tokens_is_halved_and_any_other_is_named(provider, refusal):
    provider.script = lambda call: refusal if call.body["max_tokens"] > 5000 else None
    assert (await complete(MODEL)).dropped == ("max_tokens=8192 (sent 4096)",)
    with pytest.raises(BackendError, match="max_tokens=8000"):
        await complete(MODEL, max_tokens=8000)
    assert len(provider.calls) == 3

    provider.script = lambda call: refusal
    with pytest.raises(BackendError, match="max_tokens=512"):
        await complete(MODEL)


@pytest.mark.parametrize(
    "passing",
    [
        error(429, "Limit 8000, Used 7000, Requested 2000.", {"Retry-After": "0"}),
        error(429, "Rate limit: 0 remaining.", {"Retry-After": "0"}),
        error(500, "The reasoning service is unavailable."),
        error(503, "Out of memory for now."),
    ],
)
async def test_what_will_pass_is_retried_unchanged(provider, passing):
    provider.answer_with(passing)
    assert not (await complete(MODEL)).dropped
    assert provider.calls[0].body == provider.calls[1].body


@pytest.mark.parametrize(
    ("status", "words", "dropped"),
    [
        (400, "Conversation roles must alternate user/assistant/user/assistant/...", "system"),
        (500, "Jinja Exception: Conversation roles must alternate user/assistant", "system"),
        (400, "Only user and assistant roles are supported!", "system"),
        (400, "This response_format type is unavailable now", "json_schema"),
        (422, "Structured output by JSON schema is not available for this model.", "json_schema"),
        (400, "The enable_thinking parameter is restricted to True.", "chat_template_kwargs"),
    ],
)
async def test_a_refusal_in_other_words_is_understood(provider, status, words, dropped):
    provider.answer_with(error(status, words))
    assert (await complete(MODEL, json_schema=True)).dropped == (dropped,)
    body = provider.calls[1].body
    assert ("response_format" in body) == (dropped != "json_schema")
    assert (body["messages"][0]["content"] == "Rules.\n\nForecast?") == (dropped == "system")


ZERO_DAILY_QUOTA = [{"violations": [{"quotaId": "RequestsPerDay-FreeTier", "quotaValue": "0"}]}]
SPENT_DAILY_QUOTA = [{"violations": [{"quotaId": "RequestsPerDay-FreeTier"}]}, {"retryDelay": "9s"}]


@pytest.mark.parametrize(
    ("model", "response", "words"),
    [
        (
            MODEL,
            Raw({"error": "model requires more system memory (9 GiB) than is available"}, 500),
            "lacks the memory",
        ),
        (MODEL, error(500, "cudaMalloc failed: out of memory"), "lacks the memory"),
        (MODEL, error(500, "unable to load model: /blobs/sha256-1"), "cannot run this model"),
        (MODEL, error(501), "model and settings"),
        (MODEL, error(400, "Invalid upstream request."), "Invalid upstream"),
        (GEMINI, error(429, details=ZERO_DAILY_QUOTA), "no quota at all"),
        (
            GEMINI,
            error(429, "Quota exceeded, limit: 0, model: m", details=SPENT_DAILY_QUOTA),
            "no quota",
        ),
        (GEMINI, Raw(sse([{"candidates": [{"finishReason": "PUP_LIMITED_DISABLED"}]}])), "account"),
    ],
)
async def test_what_waiting_cannot_cure_stops_at_once(provider, model, response, words):
    provider.script = lambda call: response
    with pytest.raises(BackendError, match=words):
        await complete(model, upstream="acme")
    assert len(provider.calls) == 1


async def test_a_server_that_keeps_failing_is_not_blamed_on_the_address(provider):
    provider.script = lambda call: 500
    with pytest.raises(BackendError, match="failed at the server") as stop:
        await complete(MODEL, retries=1)
    assert "address" not in str(stop.value)


@pytest.mark.parametrize(
    ("reason", "finish"),
    [
        ("ESCALATION", "blocked"),
        ("LANGUAGE", "blocked"),
        ("MALFORMED_RESPONSE", "broken"),
        ("OTHER", "broken"),
    ],
)
async def test_a_whole_answer_does_not_count_after_a_bad_ending(provider, tmp_path, reason, finish):
    def ending_badly(call):
        events = call.events()
        events[-1]["candidates"][0]["finishReason"] = reason
        return Raw(sse(events)) if len(provider.calls) == 1 else None

    provider.script = ending_badly
    async with ModelPool() as pool:
        run = await play(tmp_path, pool, seats=f"1x{GEMINI}", periods=1)
    first, second = run.state.seats[1].attempts[1]
    assert (first.reply.finish, first.forecasts, second.outcome) == (finish, (), "accepted")


async def test_a_gateway_does_not_hide_the_makers_ending(provider):
    choice = {"finish_reason": "stop", "native_finish_reason": "LANGUAGE"}
    provider.answer_with(Raw(sse([{"choices": [choice | {"delta": {"content": ANSWER}}]}])))
    assert (await complete(MODEL)).finish == "blocked"


def test_models_check_leaves_room_for_a_model_that_cannot_stop_reasoning(provider):
    refusal = error(400, "Could not finish the message because the output limit was reached.")
    provider.script = lambda call: refusal if call.body["max_completion_tokens"] < 1024 else None
    assert spirits("models", "check", "o3,gpt-5-mini").stdout.count("works") == 2


async def test_ollama_is_asked_for_a_context_that_holds_the_prompt_and_never_shrinks(other_server):
    as_ollama(other_server)
    spec = ModelSpec(model=MODEL, base_url=f"{other_server.url}/v1", max_tokens=500)
    digits = Message(role="user", content="123456 " * 1000)
    async with ModelPool() as pool:
        first, second = await pool.open([Booking(spec, (), 0, lambda update: None)] * 2)
        await first.complete(REQUEST, lambda update: None)
        await first.complete(
            REQUEST.model_copy(update={"messages": (digits,)}), lambda update: None
        )
        await second.complete(REQUEST, lambda update: None)
    short, long, short_again = (call.body["options"]["num_ctx"] for call in other_server.calls)
    assert short == 4096 and 7500 <= long == short_again <= 16_384


@BOTH_PROVIDERS
@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
async def test_an_untrusted_certificate_is_named_and_not_retried(other_server, tmp_path, model):
    pem = tmp_path / "server.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run(
        [*request, "-keyout", pem, "-out", f"{pem}.crt"], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{pem}.crt", pem)
    other_server.socket = context.wrap_socket(other_server.socket, server_side=True)
    with pytest.raises(BackendError, match=r"certificate is not trusted.*SSL_CERT_FILE"):
        await complete(model, updates := [], base_url=other_server.url.replace("http", "https"))
    assert sum(isinstance(update, Fault) for update in updates) == 1


async def test_https_to_a_plain_server_is_named(other_server):
    class AnswersAtOnce(Handler):
        def handle(self):
            self.request.recv(4096)
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    other_server.RequestHandlerClass = AnswersAtOnce
    with pytest.raises(BackendError, match="does not speak HTTPS"):
        await complete(OPENAI, base_url=other_server.url.replace("http", "https"))


@pytest.fixture
def proxied_provider(provider, monkeypatch):
    """The loopback provider, taken for one on the internet so that proxies apply."""
    monkeypatch.setattr(Endpoint, "is_loopback", False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return provider


@BOTH_PROVIDERS
async def test_a_socks_proxy_is_used(proxied_provider, monkeypatch, model):
    relayed = []

    class Socks(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(64)
            self.request.sendall(b"\x05\x00")
            relayed.append(self.request.recv(64))
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(proxied_provider.server_address) as server:
                other_end = {self.request: server, server: self.request}
                while True:
                    source = select.select(list(other_end), [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    other_end[source].sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        assert (await complete(model)).text == ANSWER
    assert len(relayed) == 1


@pytest.mark.parametrize("model", [OPENAI, GEMINI, MODEL])
async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(
    proxied_provider, other_server, monkeypatch, model
):
    monkeypatch.setenv("ALL_PROXY", other_server.url.replace("http://", "socks4://me:secret@"))
    with pytest.raises(BackendError, match=r"ALL_PROXY.*socks5://") as stop:
        await complete(model)
    assert "secret" not in str(stop.value)


@pytest.mark.parametrize("model", [OPENAI, GEMINI, MODEL])
async def test_a_proxy_that_does_not_speak_socks_is_named(
    proxied_provider, other_server, monkeypatch, model
):
    class HangsUp(Handler):
        def handle(self):
            self.request.recv(64)

    other_server.RequestHandlerClass = HangsUp
    monkeypatch.setenv("ALL_PROXY", other_server.url.replace("http", "socks5"))
    with pytest.raises(BackendError, match="ALL_PROXY"):
        await complete(model)
