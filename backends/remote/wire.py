"""What the wire formats have in common: a draft of the reply, and the shape of a call."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from backends.protocol import MAX_REPLY_CHARS, Delta, Finish, ReplyShape, Request, Usage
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
    "length": ("length", "max_tokens", "max_output_tokens", "model_length", "continuation"),
    "refusal": ("refusal",),
    "blocked": (
        *("content_filter", "content_filtered", "guardrail_intervened", "sensitive"),
        *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
    ),
}
BROKEN_ENDINGS = (
    "error",
    "abort",
    "aborted",
    "cancelled",
    "timeout",
    "insufficient_system_resource",
)


@dataclass
class Draft:
    """A reply as it arrives. It outlives a failed call, whose tokens may still be billed."""

    on_delta: Callable[[Delta], None]
    finish: Finish | None = None
    model: str = ""
    usage: Usage | None = None
    cost: float | None = None
    notes: list[str] = field(default_factory=list)
    ignored: tuple[str, ...] = ()
    """Parameters that this server takes without a word, and does not use."""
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

    def end(self, reason: str) -> None:
        """With an unknown reason the reply is read like any other, and must be whole to count."""
        if reason.lower() in BROKEN_ENDINGS:
            raise CallFailed(f"the server broke off the reply ({reason})", cause="cut")
        if self.finish:
            return
        finish = next(
            (finish for finish, reasons in ENDINGS.items() if reason.lower() in reasons), None
        )
        self.finish = finish or "stop"
        if finish is None:
            self.notes.append(f"A reply ended with the unknown reason '{reason[:60]}'.")
        elif finish == "blocked":
            self.notes.append(f"The server blocked a reply: {reason}.")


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

    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol):
        return CallFailed("it cannot be reached", cause="unreachable")
    if isinstance(error, httpx2.HTTPError):
        return CallFailed("the connection was cut", cause="cut")
    return CallFailed(f"the stream was garbled ({type(error).__name__})")
