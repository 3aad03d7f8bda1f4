"""Why a call gave no reply, in the server's own words, and the remedy if no retry can help."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from backends.catalogue import Entry
from backends.remote.endpoint import Endpoint

Cause = Literal[
    "", "key", "credit", "daily quota", "context", "route", "unreachable", "cut", "stalled", "slow"
]

LONGEST_SERVER_DELAY = 900.0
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
        if self.status == 402 or _CREDIT.search(words):
            return "credit"
        if self.status == 429:  # a daily quota that rolls on can be worth a short wait
            return (
                "daily quota"
                if _DAILY.search(words) and (self.delay is None or self.delay > 60)
                else ""
            )
        return "context" if _CONTEXT.search(words) else ""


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


def remedy(failure: CallFailed, endpoint: Endpoint, entry: Entry) -> str | None:
    """`None` if calling again may help."""
    status = failure.status
    variable = endpoint.key_variable
    if failure.cause == "key" or (
        status == 403 and re.search(r"\bkey\b", endpoint.scrub(str(failure)), re.I)
    ):
        return (
            f"Check the key in {variable}."
            if variable
            else "Name the key's variable with api_key_env."
        )
    if failure.cause == "credit":
        return "The credit is spent: add some, then carry on."
    if failure.cause == "daily quota" or (failure.delay or 0) > LONGEST_SERVER_DELAY:
        return "The daily quota is spent: carry on later, or raise it."
    if failure.cause == "context":
        return (
            "The prompt and max_tokens must fit the model's limits together. Raise the server's "
            "context (for Ollama, set OLLAMA_CONTEXT_LENGTH and restart it), or lower this "
            "seat's max_tokens or memory."
        )
    if status == 404 or failure.cause == "route":
        return entry.retirement() or "Check the model's name, and that any base_url ends in /v1."
    if status == 403:
        return (
            "The server forbids this request. Check that your account and region may use the model."
        )
    if status and 300 <= status < 500 and status not in (408, 409, 429):
        return "Check this seat's model and settings."
    return None
