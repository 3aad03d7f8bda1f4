"""Turns a server's error into a `CallFailed`, and works out its cause from the wording."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Literal

from backends.remote.endpoint import Endpoint

Cause = Literal[
    "",  # nothing specific was recognised
    "key",  # the key was refused
    "account",  # the account is suspended
    "credit",  # the credit is spent
    "spend limit",  # the account has reached a limit on its spending
    "tier",  # the model or the account does not have the service tier
    "summary",  # the model or the account gives no summaries of thinking
    "daily quota",  # today's quota is spent
    "no quota",  # the key has a quota of zero for this model
    "context",  # the prompt and `max_tokens` exceed the model's limits
    "too large",  # the prompt and `max_tokens` exceed what the key may use at once
    "unaffordable",  # the credit does not cover a reply of `max_tokens`
    "blocked",  # a safety filter stopped the prompt or the reply
    "memory",  # the server ran out of memory
    "model",  # the server cannot load or run the model
    "route",  # the server sent an error with status 200, as some do for a wrong path
    "unreachable",  # no connection could be made
    "certificate",  # the server's TLS certificate is not trusted
    "no tls",  # the address says https, but the server speaks plain HTTP
    "proxy",  # the proxy failed
    "cut",  # the connection or the reply broke off
    "stalled",  # the server fell silent in mid-answer
    "slow",  # the whole reply took too long
]
CURED_BY_FEWER_TOKENS: tuple[Cause, ...] = ("context", "too large", "unaffordable")

MAX_QUOTED_CHARS = 400
SHORT_DELAY_SECONDS = 60
MESSAGE_KEYS = ("error", "message", "msg", "detail", "metadata", "raw")
"""The keys under which error bodies keep their message, or a nested error."""
SAFETY_BLOCK_STATUSES = (None, 400, 403, 422, 451)

# Servers share no error codes, so causes are recognised by the phrases that they use.
_DAILY_QUOTA = re.compile(r"per[ _-]?day|\bdaily\b|\b[RT]PD\b", re.I)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|credit|balance|funds)|credits? .*(depleted|exhausted|too low)", re.I
)
_CONTEXT_EXCEEDED = re.compile(
    r"context[ _](length|size|window|holds|limit)|(prompt|input) is too long"
    r"|(input|prompt) length exceeds"
    r"|max_?(completion_|output_?|new_)?tokens\W[^.]*"
    r"(too large|at most|less than|exceed|greater than|<=|range|maximum allowed)",
    re.I,
)
_UNAFFORDABLE = re.compile(r"can (only )?afford|fewer max_?tokens", re.I)
# As in "Limit 8000, Requested 9692".
_LIMIT_AND_REQUESTED = re.compile(
    r"Limit:? (\d[\d,]{0,15}).{0,40}?Requested:? ~?(\d[\d,]{0,15})", re.I
)
# It matches "limit: 0", but not "limit: 0.5" or "limit: 0 remaining".
_LIMIT_OF_ZERO = re.compile(r"\blimit:? 0(?![.,]?\d| remaining| left)", re.I)
_SAFETY_BLOCK = re.compile(
    r"content[ _]?filter|content[ _](policy|management)|ResponsibleAIPolicy|data_inspection_failed"
    r"|content exists risk|(input|prompt|content) was flagged",
    re.I,
)
_OUT_OF_MEMORY = re.compile(
    r"requires more \w* ?memory|(insufficient|not enough|out of) (\w+ )?memory"
    r"|(unable|failed) to allocate",
    re.I,
)
_UNUSABLE_MODEL = re.compile(
    r"(unable|failed) to load (the )?model|error loading model|unknown model architecture"
    r"|does not support chat|jinja exception",
    re.I,
)


class CallFailed(Exception):
    """One call gave no reply.

    `status` is the HTTP status, or `None` for a broken connection or stream. `parameter` and
    `code` are the error's own fields, and `delay` is how many seconds the server asks us to wait.
    If no `cause` is given, it is inferred from the status and the message.
    """

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        cause: Cause = "",
        parameter: str = "",
        code: str = "",
        delay: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.parameter = parameter
        self.code = code
        self.delay = delay
        self.cause = cause or self._infer_cause()

    @property
    def may_be_billed(self) -> bool:
        """Whether the server may have generated and billed tokens, even if none reached us."""
        return self.cause in ("cut", "stalled", "slow")

    @property
    def is_rate_limit(self) -> bool:
        return self.status == HTTPStatus.TOO_MANY_REQUESTS

    def _infer_cause(self) -> Cause:
        text = f"{self.code} {self}"
        if self.status == HTTPStatus.UNAUTHORIZED:
            return "key"
        # This comes before spent credit, which has the same status but no cure.
        if _UNAFFORDABLE.search(text):
            return "unaffordable"
        if self.status == HTTPStatus.PAYMENT_REQUIRED or _NO_CREDIT.search(text):
            return "credit"
        if self.is_rate_limit or self.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return self._infer_limit_cause(text)
        if self.status in SAFETY_BLOCK_STATUSES and _SAFETY_BLOCK.search(text):
            return "blocked"
        if _CONTEXT_EXCEEDED.search(text):
            return "context"
        # With this status the server calls the trouble temporary, even if it is a lack of memory.
        if self.status == HTTPStatus.SERVICE_UNAVAILABLE:
            return ""
        if _OUT_OF_MEMORY.search(text):
            return "memory"
        if _UNUSABLE_MODEL.search(text):
            return "model"
        return ""

    def _infer_limit_cause(self, text: str) -> Cause:
        """Return the cause of a limit that waiting cannot lift, or "" for an ordinary one."""
        if _LIMIT_OF_ZERO.search(text):
            return "no quota"
        if self.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return "too large" if "token" in text.lower() else ""

        amounts = _LIMIT_AND_REQUESTED.search(text)
        if amounts:
            limit = int(amounts[1].replace(",", ""))
            requested = int(amounts[2].replace(",", ""))
            if requested > limit:
                return "too large"

        # A daily quota with a rolling window can free up soon, and is then worth waiting for.
        is_long_wait = self.delay is None or self.delay > SHORT_DELAY_SECONDS
        if _DAILY_QUOTA.search(text) and is_long_wait:
            return "daily quota"
        return ""


def failure_from_body(
    body: object, status: int | None = None, delay: float | None = None
) -> CallFailed:
    """Build a failure from an error body as OpenAI, compatible servers and gateways write it.

    For an error that arrives inside a 200 response, pass no `status`. The error's own code is then
    used, if it looks like an HTTP status.
    """
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    code = str(fields.get("code") or "")
    if status is None and re.fullmatch(r"[45]\d\d", code):
        status = int(code)
    distinct_messages = dict.fromkeys(_messages_in(body))
    return CallFailed(
        ": ".join(distinct_messages) or str(body),
        status,
        parameter=str(fields.get("param") or ""),
        code=f"{code} {fields.get('type') or ''}",
        delay=delay,
    )


def _messages_in(value: object) -> list[str]:
    """Collect the messages in an error body, however deeply they are nested."""
    messages: list[str] = []
    if isinstance(value, str):
        # A gateway often wraps the provider's whole error in its own, as JSON inside a string.
        with suppress(ValueError):
            messages = _messages_in(json.loads(value))
        if not messages and value.strip():
            messages.append(value.strip())
    elif isinstance(value, list):
        for item in value:
            messages += _messages_in(item)
    elif isinstance(value, dict):
        # FastAPI names the parameter at fault only at the end of a `loc` list.
        location = value.get("loc")
        if isinstance(location, list) and location:
            messages.append(str(location[-1]))
        for key in MESSAGE_KEYS:
            messages += _messages_in(value.get(key))
    return messages


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the server asks us to wait, or `None` if it does not say.

    The header may give milliseconds, seconds or a date.
    """
    for name, units_per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / units_per_second)
    with suppress(KeyError, ValueError, TypeError):
        retry_time = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, (retry_time - datetime.now(UTC)).total_seconds())
    return None


def describe_failure(failure: CallFailed, endpoint: Endpoint) -> str:
    """Return one line for the user that quotes the server, with the key hidden."""
    if failure.cause == "key":  # The server's own message would quote part of the key.
        return f"{endpoint.host} refused the key"
    one_line = " ".join(endpoint.hide_key_in_error(str(failure)).split())
    message = one_line[:MAX_QUOTED_CHARS].rstrip(".")
    if failure.status:
        return f"{endpoint.host} answered {failure.status}: {message}"
    return f"{endpoint.host}: {message}"
