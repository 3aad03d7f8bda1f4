"""What the two wire formats have in common: a draft of the reply, and one kind of failure."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Protocol

from backends.protocol import Delta, Finish, ReplyShape, Request, Usage


class CallFailed(Exception):
    """A call gave no reply. `status` is `None` for a broken connection or stream."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        cause: Literal["", "key", "credit", "daily quota", "unreachable"] = "",
        parameter: str = "",
        delay: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.cause = cause
        self.parameter = parameter
        self.delay = delay


@dataclass
class Draft:
    """A reply as it arrives. It outlives a failed call, whose tokens may still be billed."""

    on_delta: Callable[[Delta], None]
    on_chunk: Callable[[], None]
    text: str = ""
    thinking: str = ""
    finish: Finish | None = None
    model: str = ""
    usage: Usage | None = None
    cost: float | None = None
    notes: list[str] = field(default_factory=list)

    def write(self, kind: Literal["thinking", "answer"], text: object) -> None:
        if text and isinstance(text, str):
            if kind == "thinking":
                self.thinking += text
            else:
                self.text += text
            self.on_delta(Delta(kind, text))


class Wire(Protocol):
    async def call(self, model: str, request: Request, sent: Mapping[str, Any], draft: Draft) -> None:
        """Make one call, with no retry, and fill in `draft`. Raises only `CallFailed`."""

    async def close(self) -> None: ...


def json_schema(shape: ReplyShape) -> dict[str, Any]:
    """With no minimum or maximum: a constrained decoder would hide a forecast above the cap."""
    properties = {shape.text_key: {"type": "string"}} | {key: {"type": "number"} for key in shape.number_keys}
    properties |= {key: {"type": "boolean"} for key in shape.flag_keys}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The server's own delay in seconds, from a header in milliseconds, in seconds or as a date."""
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / scale)
    with suppress(KeyError, ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    return None
