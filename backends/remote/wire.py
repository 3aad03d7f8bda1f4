"""What the wire formats have in common: a draft of the reply, and the shape of a call."""

import io
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from backends.protocol import MAX_REPLY_CHARS, Delta, Finish, ReplyShape, Request, Unhonoured, Usage
from backends.remote.failure import CallFailed

ENDINGS: dict[Finish, tuple[str, ...]] = {
    "stop": (
        "stop",
        "eos",
        "eos_token",
        "end_turn",
        "stop_sequence",
        "end",
        "complete",
        "completed",
    ),
    "length": (
        *("length", "max_tokens", "max_output_tokens", "model_length", "continuation"),
        "model_context_window_exceeded",
    ),
    "refusal": ("refusal",),
    "blocked": (
        *("content_filter", "content_filtered", "guardrail_intervened", "sensitive"),
        *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
        *("language", "escalation", "model_armor"),
    ),
    "broken": ("malformed_response", "malformed_function_call", "schema_enforcement_failed"),
}
"""Every maker's finish reasons, in one table because gateways pass them on unchanged."""
SUSPENDED_ACCOUNT = "pup_limited_disabled"
BROKEN_ENDINGS = (
    "error",
    "abort",
    "aborted",
    "cancelled",
    "timeout",
    "insufficient_system_resource",
)
SIGNS_OF_NO_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")
"""What OpenSSL's versions make of an answer in plain HTTP."""


@dataclass
class Draft:
    """A reply as it arrives. It outlives a failed call, whose tokens may still be billed."""

    on_delta: Callable[[Delta], None]
    finish: Finish | None = None
    model: str = ""
    usage: Usage | None = None
    cost: float | None = None
    """What the server says that the call cost in all."""
    service_tier: str = ""
    served_by: str = ""
    fingerprint: str = ""
    notes: list[str] = field(default_factory=list)
    ignored: list[Unhonoured] = field(default_factory=list)
    """Parameters that this server took without a word, and did not go by."""
    _answer: io.StringIO = field(default_factory=io.StringIO)
    _thinking: io.StringIO = field(default_factory=io.StringIO)

    @property
    def text(self) -> str:
        return self._answer.getvalue()

    @property
    def thinking(self) -> str:
        return self._thinking.getvalue()

    @property
    def length(self) -> int:
        return self._answer.tell() + self._thinking.tell()

    def write(self, kind: Literal["thinking", "answer"], text: object) -> None:
        if not text or not isinstance(text, str):
            return
        room = MAX_REPLY_CHARS - self.length
        (self._thinking if kind == "thinking" else self._answer).write(text[:room])
        self.on_delta(Delta(kind, text[:room]))
        if len(text) > room:
            self.finish = "length"
            self.notes.append(f"A reply was cut off at {MAX_REPLY_CHARS:,} characters.")
            raise CallFailed("the reply was far too long")

    def end(self, reason: str, if_unknown: Finish = "stop") -> None:
        """Take the server's finish reason.

        Servers have many words for a normal end, so by default a reply with an unknown one is read
        like any other, and must be whole to count.
        """
        if reason.lower() in BROKEN_ENDINGS:
            raise CallFailed(f"the server broke off the reply ({reason})", cause="cut")
        if reason.lower() == SUSPENDED_ACCOUNT:
            raise CallFailed(f"the reply was stopped ({reason})", cause="account")
        if self.finish:
            return
        finish = finish_for(reason)
        self.finish = finish or if_unknown
        if finish is None:
            self.notes.append(f"A reply ended with the unknown reason '{reason[:60]}'.")
        elif finish == "blocked":
            self.notes.append(f"The server blocked a reply: {reason}.")
        elif finish == "broken":
            self.notes.append(f"The server could not finish a reply: {reason}.")


def finish_for(reason: str) -> Finish | None:
    """What a finish reason means, or `None` if it is unknown."""
    word = reason.partition(":")[0].lower()  # Google adds the cause: "content_filter: SAFETY"
    return next((finish for finish, reasons in ENDINGS.items() if word in reasons), None)


class Wire(Protocol):
    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        """Make one call, with no retry, and fill in `draft`. Raises only `CallFailed`."""

    async def close(self) -> None: ...


def json_schema(shape: ReplyShape) -> dict[str, Any]:
    """With no minimum or maximum: a constrained decoder would hide a forecast above the cap."""
    properties = {shape.text_key: {"type": "string"}} | {
        key: {"type": "number"} for key in shape.number_keys
    }
    properties |= {key: {"type": "boolean"} for key in shape.flag_keys}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def broken(error: BaseException | None) -> CallFailed:
    """The failure behind an exception of the HTTP client, or of reading what it received."""
    import httpx2

    if isinstance(error, httpx2.ProxyError):
        return CallFailed(f"the proxy did not let the call through ({error})", cause="proxy")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol):
        return _failure_to_connect(error)
    if isinstance(error, httpx2.HTTPError):
        return CallFailed("the connection was cut", cause="cut")
    return CallFailed(f"the stream was garbled ({type(error).__name__})")


def _failure_to_connect(error: BaseException) -> CallFailed:
    """Tell the TLS failures that no retry can cure. They lie a few exceptions down."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            detail = getattr(cause, "verify_message", None) or cause
            return CallFailed(f"its certificate is not trusted ({detail})", cause="certificate")
        if isinstance(cause, ssl.SSLError) and any(sign in str(cause) for sign in SIGNS_OF_NO_TLS):
            return CallFailed("it does not speak HTTPS", cause="no tls")
        cause = cause.__cause__ or cause.__context__
    return CallFailed("it cannot be reached", cause="unreachable")
