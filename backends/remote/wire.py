"""What the clients of all APIs have in common.

A `Wire` is the client for one API. It makes a streaming call, and writes what arrives to a `Draft`.
"""

import io
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from backends.protocol import (
    MAX_REPLY_CHARS,
    TOOL_INPUT_KEY,
    TOOL_KEY,
    Delta,
    Finish,
    ItemField,
    ReplyShape,
    Request,
    Unhonoured,
    Usage,
)
from backends.remote.failure import CallFailed

FINISH_REASONS: dict[Finish, tuple[str, ...]] = {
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
        "length",
        "max_tokens",
        "max_output_tokens",
        "model_length",
        "continuation",
        "model_context_window_exceeded",
    ),
    "refusal": ("refusal",),
    "blocked": (
        "content_filter",
        "content_filtered",
        "guardrail_intervened",
        "sensitive",
        "safety",
        "recitation",
        "blocklist",
        "prohibited_content",
        "spii",
        "language",
        "escalation",
        "model_armor",
    ),
    "broken": ("malformed_response", "malformed_function_call", "schema_enforcement_failed"),
}
"""All providers' finish reasons by meaning. They share a table because gateways pass them on."""
ABORT_REASONS = (
    "error",
    "abort",
    "aborted",
    "cancelled",
    "timeout",
    "insufficient_system_resource",
)
"""The finish reasons that mean the server failed, so that the same call is worth a retry."""
SUSPENDED_ACCOUNT_REASON = "pup_limited_disabled"

GARBLED_REPLY_ERRORS = (ValueError, TypeError, AttributeError)
"""The errors from reading a reply that is not JSON, or is JSON of an unexpected shape."""
PLAIN_HTTP_SSL_ERRORS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")
"""What different versions of OpenSSL report when a server answers in plain HTTP."""


@dataclass
class Draft:
    """A reply as it arrives. It is kept if the call fails, since its tokens may still be billed."""

    on_delta: Callable[[Delta], None]
    finish: Finish | None = None
    """How the reply ended, or `None` while it is incomplete."""
    model: str = ""
    usage: Usage | None = None
    cost: float | None = None
    """The total cost of the call, if the server reports one."""
    service_tier: str = ""
    served_by: str = ""
    fingerprint: str = ""
    notes: list[str] = field(default_factory=list)
    ignored: list[Unhonoured] = field(default_factory=list)
    """The parameters that the server accepted, but that the reply shows to have had no effect."""
    has_thought: bool = False
    """Whether the server has announced some thinking, with or without its text."""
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
        """The number of characters received, in thinking and answer together."""
        return self._answer.tell() + self._thinking.tell()

    def write(self, kind: Literal["thinking", "answer"], text: object) -> None:
        """Append a piece of the reply and report it. Anything but a non-empty string is skipped."""
        if not text or not isinstance(text, str):
            return
        room = MAX_REPLY_CHARS - self.length
        buffer = self._thinking if kind == "thinking" else self._answer
        buffer.write(text[:room])
        self.on_delta(Delta(kind, text[:room]))
        if len(text) > room:
            # Raising only ends the stream. With `finish` set, this is a reply and not a failure.
            self.finish = "length"
            self.notes.append(f"A reply was cut off at {MAX_REPLY_CHARS:,} characters.")
            raise CallFailed("the reply was far too long")

    def start_thought(self) -> None:
        """Note that a block of thinking begins, and set it apart from any earlier one."""
        self.has_thought = True
        if self._thinking.tell():
            self.write("thinking", "\n\n")

    def end(self, reason: str, if_unknown: Finish = "stop") -> None:
        """Record the server's finish reason, or raise `CallFailed` if it means a failure.

        Servers have many words for a normal end, so by default an unknown reason counts as one.
        The reply's reader still rejects an answer that is not whole.
        """
        if reason.lower() in ABORT_REASONS:
            raise CallFailed(f"the server broke off the reply ({reason})", cause="cut")
        if reason.lower() == SUSPENDED_ACCOUNT_REASON:
            raise CallFailed(f"the reply was stopped ({reason})", cause="account")
        # The first ending holds. A refusal, for example, is followed by a plain "stop".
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


class Wire(Protocol):
    """A client for one API at one address."""

    async def call(
        self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft
    ) -> None:
        """Make one call with the parameters in `sent`, and fill in `draft`.

        It never retries, and it turns the errors of its SDK into `CallFailed`.
        """

    async def close(self) -> None: ...


def finish_for(reason: str) -> Finish | None:
    """Return what a server's finish reason means, or `None` if it is unknown."""
    word = reason.partition(":")[0].lower()  # Google adds the cause: "content_filter: SAFETY".
    for finish, reasons in FINISH_REASONS.items():
        if word in reasons:
            return finish
    return None


def json_schema(shape: ReplyShape) -> dict[str, Any]:
    """Return the JSON Schema of a reply, for a server's schema mode.

    Numbers get no minimum or maximum, since constrained decoding would then hide a forecast above
    the market's cap. Texts get no `maxLength`, which Anthropic and Google do not take.
    """
    properties: dict[str, Any] = {shape.text_key: {"type": "string"}}
    for key in shape.number_keys:
        properties[key] = {"type": "number"}
    if shape.item_list:
        item_properties = {field.key: _field_schema(field) for field in shape.item_list.fields}
        properties[shape.item_list.key] = {"type": "array", "items": _object(item_properties)}
    for extra in shape.extra_texts:
        properties[extra.key] = {"type": "string"}
    for key in shape.flag_keys:
        properties[key] = {"type": "boolean"}
    if shape.choice_key:
        properties[shape.choice_key] = {"type": "string", "enum": list(shape.choices)}
    if shape.tools:
        properties = _call_or_answer(shape.tools, properties)
    return _object(properties)


def _field_schema(field: ItemField) -> dict[str, Any]:
    """Return the schema of one key of a list's items.

    Two decimals would be `multipleOf`, which Anthropic does not take. The caller has to check them.
    """
    if field.kind == "choice":
        return {"type": "string", "enum": list(field.choices)}
    return {"type": "integer" if field.kind == "whole number" else "number"}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object with all of these keys and no others, as strict modes ask."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _call_or_answer(tools: tuple[str, ...], answer: dict[str, Any]) -> dict[str, Any]:
    """Return the properties of a reply that is either a call to a tool or an answer.

    OpenAI's strict mode takes no `anyOf` at a schema's root, and no optional key. So the one object
    has the keys of both, and the model sets those that it does not use to null.
    """
    call = {TOOL_KEY: {"type": "string", "enum": list(tools)}, TOOL_INPUT_KEY: {"type": "string"}}
    return {key: {"anyOf": [schema, {"type": "null"}]} for key, schema in (call | answer).items()}


def failure_from_exception(error: BaseException | None) -> CallFailed:
    """Build a failure from an exception of the HTTP client, or of reading what it received."""
    import httpx2

    if isinstance(error, httpx2.ProxyError):
        return CallFailed(f"the proxy did not let the call through ({error})", cause="proxy")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol):
        return _failure_to_connect(error)
    if isinstance(error, httpx2.HTTPError):
        return CallFailed("the connection was cut", cause="cut")
    return CallFailed(f"the stream was garbled ({type(error).__name__})")


def _failure_to_connect(error: BaseException) -> CallFailed:
    """Build the failure for a connection that could not be made.

    No retry cures a TLS error, so the chain of wrapped exceptions is searched for one.
    """
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, ssl.SSLCertVerificationError):
            detail = getattr(inner, "verify_message", None) or inner
            return CallFailed(f"its certificate is not trusted ({detail})", cause="certificate")
        is_plain_http = any(code in str(inner) for code in PLAIN_HTTP_SSL_ERRORS)
        if isinstance(inner, ssl.SSLError) and is_plain_http:
            return CallFailed("it does not speak HTTPS", cause="no tls")
        inner = inner.__cause__ or inner.__context__
    return CallFailed("it cannot be reached", cause="unreachable")
