"""Why a call gave no reply, in the server's own words."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from backends.remote.endpoint import Endpoint

Cause = Literal[
    "",
    "key",
    "account",
    "credit",
    "daily quota",
    "no quota",
    "context",
    "too large",
    "unaffordable",
    "blocked",
    "memory",
    "model",
    "route",
    "unreachable",
    "certificate",
    "no tls",
    "proxy",
    "cut",
    "stalled",
    "slow",
]
CURED_BY_FEWER_TOKENS: tuple[Cause, ...] = ("context", "too large", "unaffordable")

LONGEST_QUOTE = 400
WORDS_IN_AN_ERROR = ("error", "message", "msg", "detail", "metadata", "raw")

_DAILY = re.compile(r"per[ _-]?day|\bdaily\b|\b[RT]PD\b", re.I)
_CREDIT = re.compile(
    r"insufficient[ _](quota|credit|balance|funds)|credits? .*(depleted|exhausted|too low)", re.I
)
_CONTEXT = re.compile(
    r"context[ _](length|size|window|holds|limit)|(prompt|input) is too long"
    r"|(input|prompt) length exceeds"
    r"|max_?(completion_|output_?|new_)?tokens\W[^.]*"
    r"(too large|at most|less than|exceed|greater than|<=|range)",
    re.I,
)
_AFFORDABLE = re.compile(r"can (only )?afford|fewer max_?tokens", re.I)
_LIMIT_AND_REQUESTED = re.compile(
    r"Limit:? (\d[\d,]{0,15}).{0,40}?Requested:? ~?(\d[\d,]{0,15})", re.I
)
_LIMIT_OF_ZERO = re.compile(r"\blimit:? 0(?![.,]?\d| remaining| left)", re.I)
_BLOCKED = re.compile(
    r"content[ _]?filter|content[ _](policy|management)|ResponsibleAIPolicy|data_inspection_failed"
    r"|content exists risk|(input|prompt|content) was flagged",
    re.I,
)
_MEMORY = re.compile(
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
    """A call gave no reply. `status` is `None` for a broken connection or stream."""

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
        self.cause = cause or self._cause_in_words()

    @property
    def may_be_billed(self) -> bool:
        """The server may have gone on writing, whatever reached us."""
        return self.cause in ("cut", "stalled", "slow")

    def _cause_in_words(self) -> Cause:
        words = f"{self.code} {self}"
        if self.status == 401:
            return "key"
        if _AFFORDABLE.search(words):
            return "unaffordable"
        if self.status == 402 or _CREDIT.search(words):
            return "credit"
        if self.status in (413, 429):
            return self._limit_in_words(words)
        if self.status in (None, 400, 403, 422, 451) and _BLOCKED.search(words):
            return "blocked"
        if _CONTEXT.search(words):
            return "context"
        if self.status == 503:  # the server itself says that it will pass
            return ""
        if _MEMORY.search(words):
            return "memory"
        return "model" if _UNUSABLE_MODEL.search(words) else ""

    def _limit_in_words(self, words: str) -> Cause:
        """Tell the limits that no wait can lift from an ordinary rate limit."""
        if _LIMIT_OF_ZERO.search(words):
            return "no quota"
        if self.status == 413:
            return "too large" if "token" in words.lower() else ""
        if numbers := _LIMIT_AND_REQUESTED.search(words):
            limit, requested = (int(number.replace(",", "")) for number in numbers.groups())
            if requested > limit:
                return "too large"
        # A daily quota that rolls on can be worth a short wait.
        is_long_wait = self.delay is None or self.delay > 60
        return "daily quota" if _DAILY.search(words) and is_long_wait else ""


def failure_in(body: object, status: int | None = None, delay: float | None = None) -> CallFailed:
    """From an error as OpenAI, its imitators and gateways write one.

    Inside a 200, its code is the status.
    """
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    code = str(fields.get("code") or "")
    if status is None and re.fullmatch(r"[45]\d\d", code):
        status = int(code)
    return CallFailed(
        ": ".join(dict.fromkeys(_words(body))) or str(body),
        status,
        parameter=str(fields.get("param") or ""),
        code=f"{code} {fields.get('type') or ''}",
        delay=delay,
    )


def _words(value: object) -> list[str]:
    """A gateway keeps the real reason inside its own error, often as JSON in a string."""
    if isinstance(value, str):
        with suppress(ValueError):
            if inner := _words(json.loads(value)):
                return inner
        return [value.strip()] if value.strip() else []
    if isinstance(value, list):
        return [words for item in value for words in _words(item)]
    if isinstance(value, dict):
        # FastAPI.
        place = (
            [str(value["loc"][-1])] if isinstance(value.get("loc"), list) and value["loc"] else []
        )
        return place + [words for key in WORDS_IN_AN_ERROR for words in _words(value.get(key))]
    return []


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The server's own delay in seconds, from a header in milliseconds, in seconds or as a date."""
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / scale)
    with suppress(KeyError, ValueError, TypeError):
        return max(
            0.0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
        )
    return None


def describe(failure: CallFailed, endpoint: Endpoint) -> str:
    if failure.cause == "key":  # the server's own words would quote part of the key
        return f"{endpoint.host} refused the key"
    message = " ".join(endpoint.scrub_error(str(failure)).split())[:LONGEST_QUOTE].rstrip(".")
    return (
        f"{endpoint.host} answered {failure.status}: {message}"
        if failure.status
        else f"{endpoint.host}: {message}"
    )
