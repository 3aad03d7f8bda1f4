"""What the user can do about a failed call that no retry will cure."""

import re

from backends.remote.failure import CURED_BY_FEWER_TOKENS, CallFailed, Cause
from backends.remote.parameters import Parameters
from backends.remote.route import Route

LONGEST_SERVER_DELAY = 900.0
WORTH_A_RETRY = (408, 409, 429)
NOT_IMPLEMENTED = 501
REMEDIES: dict[Cause, str] = {
    "account": "The provider has limited this account under its use policy. Contact its support.",
    "credit": "The credit is spent: add some, then carry on.",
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


def remedy(failure: CallFailed, route: Route, parameters: Parameters) -> str | None:
    """What to do, or `None` if calling again may help."""
    status = failure.status
    endpoint = route.endpoint
    blames_the_key = status == 403 and re.search(r"\bkey\b", endpoint.scrub(str(failure)), re.I)
    if failure.cause == "key" or blames_the_key:
        if endpoint.key_variable:
            return f"Check the key in {endpoint.key_variable}."
        return "Name the key's variable with api_key_env."
    if failure.cause in CURED_BY_FEWER_TOKENS:
        return f"{REMEDIES[failure.cause]} The last call had max_tokens={parameters.token_limit}."
    if failure.cause in REMEDIES:
        return REMEDIES[failure.cause]
    if (failure.delay or 0) > LONGEST_SERVER_DELAY:
        return REMEDIES["daily quota"]
    if status == 404 or failure.cause == "route":
        return _where_to_look(route)
    if status == 403:
        return (
            "The server forbids this request. Check that your account and region may use the model."
        )
    is_our_request = status is not None and 300 <= status < 500 and status not in WORTH_A_RETRY
    if is_our_request or status == NOT_IMPLEMENTED:
        return "Check this seat's model and settings."
    return None


def _where_to_look(route: Route) -> str:
    if route.spec.upstream:
        return f"Check the model's name, and that the upstream '{route.spec.upstream}' serves it."
    if route.endpoint.host.endswith(".azure.com"):
        return "Check that the model's name is the deployment's, and base_url ends in /openai/v1."
    return route.entry.retirement() or "Check the model's name, and that any base_url ends in /v1."
