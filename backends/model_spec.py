"""The settings of a language model: which one it is, where it runs, and how to sample from it."""

import re
from operator import not_
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from backends.record import Record

Reasoning = Literal["off", "low", "medium", "high"]
CacheType = Literal["f16", "q8_0", "q4_0"]
WindowCache = Literal["full", "small"]
ServiceTier = Literal["standard", "flex"]

MAX_REPLY_TOKENS = 131_072
MIN_SECRET_LENGTH = 8
"""A shorter key is a dummy such as `x`, and hiding it would mangle ordinary text."""

# The settings that only one kind of backend reads.
LOCAL_SETTINGS = ("grammar", "low_memory", "cache_type", "window_cache")
API_SETTINGS = (
    "json_schema",
    "base_url",
    "api_key_env",
    "upstream",
    "thinking_summary",
    "service_tier",
    "timeout",
    "retries",
    "requests_per_minute",
    "input_price",
    "output_price",
)


class ModelSpec(Record):
    """A model and how to sample from it. `None` leaves the choice to the model's own defaults."""

    model: str = Field(min_length=1, description="A catalogue name, or SCHEME:LOCATION.")
    temperature: float = Field(default=1.0, ge=0, le=2, description="The paper's is 1.")
    top_p: float | None = Field(
        default=None, gt=0, le=1, description="Nucleus sampling. 1 cuts nothing."
    )
    top_k: int | None = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="Sample from only this many of the likeliest tokens. 0 cuts nothing.",
    )
    min_p: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Cuts tokens whose probability is below this share of the likeliest one's.",
    )
    reasoning: Reasoning = Field(
        default="medium", description="How long the model thinks, if it can think."
    )
    thinking_budget: int | None = Field(
        default=None,
        ge=1,
        le=MAX_REPLY_TOKENS,
        description="Tokens of thinking, in place of what `reasoning` gives.",
    )
    max_tokens: int | None = Field(
        default=None,
        ge=1,
        le=MAX_REPLY_TOKENS,
        description="The most tokens in a reply, thinking included.",
    )
    grammar: bool = Field(default=True, description="Local: hold the answer to the JSON shape.")
    low_memory: bool = Field(
        default=False, description="Local: seats and models take turns in memory."
    )
    cache_type: CacheType = Field(
        default="f16",
        description="Local: the cache's precision. `q8_0` takes 53% of the memory, and `q4_0` 28%.",
    )
    window_cache: WindowCache = Field(
        default="full",
        description=(
            "Local: `small` keeps only the window of sliding-window layers, and so reads every "
            "prompt in full."
        ),
    )
    json_schema: bool = Field(
        default=False,
        description="API: ask for schema mode. The paper asks for JSON in the prompt alone.",
    )
    base_url: str | None = Field(
        default=None, description="API: a server in place of the provider's own."
    )
    api_key_env: str | None = Field(
        default=None, description="API: the variable that holds that server's key."
    )
    upstream: str | None = Field(
        default=None,
        min_length=1,
        max_length=100,
        exclude_if=not_,
        description="API: the one provider that OpenRouter may use, such as `deepinfra/fp8`.",
    )
    thinking_summary: bool = Field(
        default=False,
        exclude_if=not_,
        description="API: show summaries of an OpenAI model's thinking. It then takes no seed.",
    )
    service_tier: ServiceTier = Field(
        default="standard",
        exclude_if=lambda tier: tier == "standard",
        description="API: `flex` halves the price at OpenAI and Google, but a call may wait long.",
    )
    timeout: float = Field(
        default=300.0,
        gt=0,
        le=86_400,
        description="API: seconds of silence in mid-answer that count as a stall.",
    )
    retries: int = Field(
        default=8, ge=0, le=100, description="API: failed calls in a row before the market stops."
    )
    requests_per_minute: float | None = Field(
        default=None, gt=0, description="API: spaces out the calls to its server."
    )
    input_price: float | None = Field(
        default=None,
        ge=0,
        description=(
            "API: US dollars a million prompt tokens in the standard tier, in place of "
            "genai-prices' figure."
        ),
    )
    output_price: float | None = Field(
        default=None, ge=0, description="API: US dollars a million output tokens."
    )

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, url: str | None) -> str | None:
        """Accept only a plain address, and drop its trailing slash.

        Settings are written to run files, so a password or a query could leak a secret.
        """
        if url is None:
            return None
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[^\s?#@]*)?", url):
            raise ValueError("write it like http://127.0.0.1:8080/v1, with no password or query")
        # Reading the port also raises `ValueError` if it is no number, or is out of range.
        if urlsplit(url).port == 0:
            raise ValueError("its port cannot be 0")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _check_variable_name(cls, name: str | None) -> str | None:
        """Accept only a variable's name, so that a pasted key never reaches a run file."""
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError(
                "give the name of an environment variable, in capitals, and never the key itself"
            )
        return name
