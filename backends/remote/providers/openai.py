"""OpenAI's API, whose Chat Completions many other servers speak too.

This module chooses what each server is sent. `openai_wire` makes the call, `openai_reply` and
`openai_responses` read the reply, and `openai_support` knows which parameters each model honours.
"""

from backends.remote.claude import is_claude_without_sampling
from backends.remote.endpoint import Endpoint
from backends.remote.openai_support import (
    ANTHROPIC_MAX_TEMPERATURE,
    UNKNOWN_FAMILY,
    WITHOUT_FLEX,
    family_of,
)
from backends.remote.openai_wire import OpenAIWire
from backends.remote.parameters import (
    DEFAULT_TEMPERATURE,
    NON_REASONING_MAX_TOKENS,
    REASONING_MAX_TOKENS,
    THIRD_PARTY_MAX_TOKENS,
    Parameters,
    temperature_unless_default,
)
from backends.remote.provider import Provider
from backends.remote.servers import Server

OFFICIAL_URL = "https://api.openai.com/v1"
REASONING_LEVELS = ("none", "minimal", "low", "medium", "high")
NEUTRAL_SAMPLING_FOR_VLLM = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}


def is_third_party(model: str, endpoint: Endpoint) -> bool:
    """Return whether a program other than OpenAI's own API serves this model.

    One of OpenAI's models at another address is assumed to be behind a proxy, and so to accept
    exactly what it accepts at OpenAI.
    """
    return endpoint.url != OFFICIAL_URL and family_of(model) is None


def choose(parameters: Parameters, model: str, server: Server) -> None:
    """Fill in the parameters that the named model accepts at this server."""
    parameters.send(system=True, stream=True, stream_options=True)
    if server.kind == "official":
        _choose_for_openai(parameters, model)
    elif server.kind == "anthropic":
        _choose_for_anthropic(parameters, model)
    else:
        _choose_for_other_server(parameters, server)


def _choose_for_openai(parameters: Parameters, model: str) -> None:
    spec = parameters.spec
    family = family_of(model) or UNKNOWN_FAMILY
    parameters.send(seed=True, json_schema=spec.json_schema or None)

    level = None
    default_max_tokens = NON_REASONING_MAX_TOKENS
    if family.lowest_level:
        level = parameters.send_level(_levels_to_try(spec.reasoning, family.lowest_level))
        default_max_tokens = REASONING_MAX_TOKENS

    if family.takes_temperature_at(level):
        parameters.send(temperature=temperature_unless_default(spec.temperature), top_p=spec.top_p)
    # Reasoning models refuse the older name, `max_tokens`, so it comes second.
    parameters.send_token_limit(
        default_max_tokens, family.token_ceiling, names=["max_completion_tokens", "max_tokens"]
    )

    if not WITHOUT_FLEX.match(model):
        parameters.send_service_tier()
    # Only the Responses API gives summaries. It has no seed, so a seat that will not think, and
    # would gain nothing there, stays with Chat Completions.
    if spec.thinking_summary and parameters.asks_for_thinking:
        parameters.send(thinking_summary=True)
        parameters.withdraw("seed", "stream_options")


def _choose_for_anthropic(parameters: Parameters, model: str) -> None:
    """Send only what Anthropic's OpenAI-compatible endpoint honours.

    It silently ignores the rest, so no refusal would tell us that a setting had no effect.
    """
    spec = parameters.spec
    if not is_claude_without_sampling(model):
        temperature = min(spec.temperature, ANTHROPIC_MAX_TEMPERATURE)
        parameters.send(temperature=temperature, top_p=spec.top_p)
        parameters.note_replacement("temperature", spec.temperature, temperature)
    elif spec.temperature == DEFAULT_TEMPERATURE:  # the only value that such a model accepts
        parameters.send(temperature=spec.temperature)
    parameters.leave_out("reasoning")  # Not even "off" reaches the model.
    parameters.send_token_limit(THIRD_PARTY_MAX_TOKENS)


def _choose_for_other_server(parameters: Parameters, server: Server) -> None:
    """Send everything that the seat sets. Whatever the server refuses is dropped on a retry."""
    spec = parameters.spec
    if server.kind == "vllm":
        # vLLM would take these from the model's own files, and has no route that reports them.
        # The seat's own values overwrite them below.
        parameters.send(**NEUTRAL_SAMPLING_FOR_VLLM)
    parameters.send(seed=True, json_schema=spec.json_schema or None, upstream=spec.upstream)
    # The temperature is always sent, because such a server's default may not be the paper's.
    parameters.send(
        temperature=spec.temperature, top_p=spec.top_p, top_k=spec.top_k, min_p=spec.min_p
    )

    if server.has_levels or spec.reasoning == "off":
        parameters.send_level(_levels_to_try(spec.reasoning, lowest_level="none"))
    else:
        # Every level would get the same reply, so all are sent and recorded as one.
        parameters.send_level(["medium"])
    parameters.send(chat_template_kwargs={"enable_thinking": spec.reasoning != "off"})
    parameters.send_token_limit(THIRD_PARTY_MAX_TOKENS)


def _levels_to_try(reasoning: str, lowest_level: str) -> tuple[str, ...]:
    """Return the levels to try in turn for a seat's `reasoning`.

    For "off" that is every level from the lowest up, so that a model that cannot stop thinking
    gets the least that it accepts.
    """
    if reasoning != "off":
        return (reasoning,)
    return REASONING_LEVELS[REASONING_LEVELS.index(lowest_level) :]


PROVIDER = Provider(
    url=OFFICIAL_URL,
    url_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    price_id="openai",
    connect=OpenAIWire,
    choose=choose,
    is_third_party=is_third_party,
    hides_thinking=True,
)
