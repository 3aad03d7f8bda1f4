"""Tells the user what to do about a failed call that no retry will cure, or has cured."""

import re
from collections import Counter
from http import HTTPStatus

from backends.remote.failure import CURED_BY_FEWER_TOKENS, CallFailed, Cause
from backends.remote.parameters import Parameters
from backends.remote.route import Route

MAX_SERVER_DELAY_SECONDS = 900.0
"""If a server asks for a longer wait than this, its daily quota is taken to be spent."""
MAX_RETRIES_IF_NEVER_REACHED = 2
"""An address that has never answered is probably wrong, so it gets few retries."""
MAX_RETRIES_IF_SLOW = 1
"""A reply that ran out of time may be billed in full, so it gets few retries."""
RETRYABLE_CLIENT_ERRORS = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,
    HTTPStatus.TOO_MANY_REQUESTS,
)
REMEDIES: dict[Cause, str] = {
    "account": "The provider has limited this account under its use policy. Contact its support.",
    "credit": "The credit is spent: add some, then carry on.",
    "spend limit": "The account has reached its spending limit: raise it, or carry on later.",
    "tier": (
        "This model or account cannot use the flex tier. To pay the full price, set this seat's "
        "service_tier=standard."
    ),
    "summary": (
        "OpenAI gives summaries only for some models, and may want a verified organisation. To go "
        "without them, set this seat's thinking_summary=false."
    ),
    "daily quota": "The daily quota is spent: carry on later, or raise it.",
    "no quota": (
        "This key has no quota at all for the model, so waiting will not help. Turn on billing for "
        "its project, or choose another model."
    ),
    "context": (
        "The prompt and max_tokens must fit the model's limits together. Lower this seat's "
        "max_tokens or memory, use --layout compact, or raise the server's context."
    ),
    "too large": (
        "The prompt and max_tokens together exceed what the server allows this key. Lower this "
        "seat's max_tokens or memory, use --layout compact, or raise the limit."
    ),
    "unaffordable": (
        "The credit does not cover a reply of max_tokens. Add some, or lower this seat's "
        "max_tokens."
    ),
    "memory": (
        "The server lacks the memory. Free some, choose a smaller model, or lower this seat's "
        "max_tokens."
    ),
    "model": "The server cannot run this model. See its log, or choose another.",
    "certificate": (
        "If you trust whoever issued it, set SSL_CERT_FILE to a file with their certificate. "
        "Otherwise check the address."
    ),
    "no tls": "Write the address with http://.",
    "proxy": "Check HTTPS_PROXY and ALL_PROXY, or name this host in NO_PROXY.",
}


def remedy_for(failure: CallFailed, route: Route, parameters: Parameters) -> str | None:
    """Return what the user should do about a failure, or `None` if a retry may help."""
    if _blames_the_key(failure, route):
        if route.endpoint.key_variable:
            return f"Check the key in {route.endpoint.key_variable}."
        return "Put the server's key in an environment variable, and name that with api_key_env."

    if failure.cause in CURED_BY_FEWER_TOKENS:
        return f"{REMEDIES[failure.cause]} The last call had max_tokens={parameters.token_limit}."
    if failure.cause in REMEDIES:
        return REMEDIES[failure.cause]
    if failure.delay is not None and failure.delay > MAX_SERVER_DELAY_SECONDS:
        return REMEDIES["daily quota"]

    if failure.status == HTTPStatus.NOT_FOUND or failure.cause == "route":
        return _remedy_for_not_found(route, parameters)
    if failure.status == HTTPStatus.FORBIDDEN:
        return (
            "The server forbids this request. Check that your account and region may use the model."
        )
    if _is_fault_of_request(failure.status):
        return "Check this seat's model and settings."
    return None


def advice_if_out_of_retries(
    failure: CallFailed,
    failure_counts: Counter[Cause],
    failures_in_a_row: int,
    *,
    retries: int,
    ever_answered: bool,
) -> str | None:
    """Return what the user should do if the retries are used up, and otherwise `None`."""
    if not ever_answered and failure_counts["unreachable"] > MAX_RETRIES_IF_NEVER_REACHED:
        return "Check the address, the network and any proxy."

    slow_retries = min(MAX_RETRIES_IF_SLOW, retries)
    if failure.cause == "slow" and failure_counts["slow"] > slow_retries:
        return "Each such call may be billed. Raise this seat's timeout, or lower its reasoning."

    if failures_in_a_row <= retries:
        return None
    if failure.is_rate_limit:
        return (
            f"No seat got through the rate limit in {failures_in_a_row} rounds of calls. Try "
            "again later, or raise the server's rate limit."
        )
    if failure.status:  # The server answered, so the address is right.
        return (
            f"Every call failed at the server ({failures_in_a_row} in all). Try again later, "
            "or see the server's log."
        )
    return f"Every call failed ({failures_in_a_row} in all). Check the address, or try again later."


def _blames_the_key(failure: CallFailed, route: Route) -> bool:
    if failure.cause == "key":
        return True
    if failure.status != HTTPStatus.FORBIDDEN:
        return False
    # An echoed key becomes "[key]" here, so it counts as a mention too.
    message = route.endpoint.hide_key(str(failure))
    return bool(re.search(r"\bkey\b", message, re.I))


def _is_fault_of_request(status: int | None) -> bool:
    """Return whether a status means that the same request would fail again."""
    if status is None or status in RETRYABLE_CLIENT_ERRORS:
        return False
    return 300 <= status < 500 or status == HTTPStatus.NOT_IMPLEMENTED


def _remedy_for_not_found(route: Route, parameters: Parameters) -> str:
    if route.spec.upstream:
        return f"Check the model's name, and that the upstream '{route.spec.upstream}' serves it."
    if route.endpoint.host.endswith(".azure.com"):
        return "Check that the model's name is the deployment's, and base_url ends in /openai/v1."
    retirement = route.entry.retirement()
    if retirement:
        return retirement
    if "thinking_summary" in parameters.sent:
        return (
            "Check the model's name, and that any base_url ends in /v1 and serves the Responses "
            "API, which thinking_summary needs."
        )
    if route.provider.sdk_adds_version:
        return "Check the model's name, and that any base_url does not end in a version, like /v1."
    return "Check the model's name, and that any base_url ends in /v1."
