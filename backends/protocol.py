"""What a chat model looks like to its caller, whichever backend runs it."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import not_
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    computed_field,
    field_validator,
    model_validator,
)

Reasoning = Literal["off", "low", "medium", "high"]
CacheType = Literal["f16", "q8_0", "q4_0"]
WindowCache = Literal["full", "small"]
Finish = Literal["stop", "length", "refusal", "blocked", "broken"]
Preparation = Literal["downloading", "verifying", "converting", "building", "loading"]

MAX_REPLY_TOKENS = 131_072
MAX_REPLY_CHARS = 1_000_000
"""Of thinking and answer together, for a server that ignores the limit in tokens."""


class BackendError(Exception):
    """A model cannot answer.

    The message is one line for the user, with the cause and the remedy.
    """


class DownloadError(BackendError):
    """A model could not be fetched."""


class Offer(NamedTuple):
    """Settings under which a market would fit in memory."""

    changes: Mapping[str, str | bool]
    words: str
    """What they do, and how much the market would then take."""


class NoRoomError(BackendError):
    """A market does not fit in memory. With any one of `offers`, if there are any, it would."""

    def __init__(self, message: str, offers: Sequence[Offer] = ()) -> None:
        super().__init__(message)
        self.offers = offers


class Record(BaseModel):
    """An immutable value that can be stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ModelSpec(Record):
    """A model and how to sample from it. `None` leaves the choice to the model's own defaults."""

    model: str = Field(min_length=1, description="A catalogue name, or SCHEME:LOCATION.")
    temperature: float = Field(default=1.0, ge=0, le=2, description="The paper's is 1.")
    top_p: float | None = Field(
        default=None, gt=0, le=1, description="Nucleus sampling. 1 cuts nothing."
    )
    top_k: int | None = Field(
        default=None, ge=0, le=1_000_000, description="Keeps so many tokens. 0 cuts nothing."
    )
    min_p: float | None = Field(
        default=None, ge=0, le=1, description="Cuts tokens this much less likely than the best."
    )
    reasoning: Reasoning = Field(
        default="medium", description="How long a model that can think does."
    )
    thinking_budget: int | None = Field(
        default=None,
        ge=1,
        le=MAX_REPLY_TOKENS,
        description="Tokens of thinking, in place of what `reasoning` gives.",
    )
    max_tokens: int | None = Field(
        default=None, ge=1, le=MAX_REPLY_TOKENS, description="For thinking and answer together."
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
        description="API: US dollars a million prompt tokens, in place of genai-prices' figure.",
    )
    output_price: float | None = Field(default=None, ge=0, description="API: the same for output.")

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        """Settings are written to run files, so they must not hold a secret."""
        if url is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[^\s?#@]*)?", url):
            raise ValueError("write it like http://127.0.0.1:8080/v1, with no password or query")
        if url is not None and urlsplit(url).port == 0:  # reading the port checks it
            raise ValueError("its port cannot be 0")
        return url and url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _name_not_key(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError(
                "give the name of an environment variable, in capitals, and never the key itself"
            )
        return name


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str


class ReplyShape(Record):
    """The JSON object asked for: one text field, then numbers, then true or false."""

    text_key: str
    number_keys: tuple[str, ...] = ()
    flag_keys: tuple[str, ...] = ()


class Request(Record):
    messages: tuple[Message, ...]
    seed: int
    shape: ReplyShape | None = None


class Usage(Record):
    """Token counts.

    `cached` and `cache_written` are parts of `prompt`, and `reasoning` is part of `output`.
    """

    prompt: int = 0
    cached: int = 0
    cache_written: int = Field(default=0, exclude_if=not_)
    output: int = 0
    reasoning: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt=self.prompt + other.prompt,
            cached=self.cached + other.cached,
            cache_written=self.cache_written + other.cache_written,
            output=self.output + other.output,
            reasoning=self.reasoning + other.reasoning,
        )


class CostRange(Record):
    """US dollars, for a call whose price is known but whose tokens were not all counted."""

    least: float
    most: float


class Unhonoured(Record):
    """A setting that did not take effect as the seat asked."""

    setting: str
    asked: str | int | float | None = Field(default=None, exclude_if=lambda value: value is None)
    used: str | int | float | None = Field(default=None, exclude_if=lambda value: value is None)
    """The value in force in place of `asked`. With `None`, the setting had no effect at all."""
    unit: str = Field(default="", exclude_if=not_)
    """Of `used`, where it is not the setting's own."""
    ignored: bool = Field(default=False, exclude_if=not_)
    """The setting was sent as asked, and the model that answered does not go by it."""

    @property
    def used_in_words(self) -> str:
        return "" if self.used is None else f"{self.used} {self.unit}".strip()

    def __str__(self) -> str:
        """Such as `seed`, or `reasoning=off (sent low)`."""
        if self.used is None:
            return self.setting
        verb = "taken as" if self.ignored else "sent"
        return f"{self.setting}={self.asked} ({verb} {self.used_in_words})"

    @classmethod
    def from_words(cls, words: str) -> Self:
        """Read an entry of `dropped`, for run files that hold nothing else."""
        replacement = re.fullmatch(r"(\w+)=(\S*) \(sent (\S+) ?(.*)\)", words)
        if not replacement:
            return cls(setting=words)
        setting, *values, unit = replacement.groups()
        asked, used = (int(text) if re.fullmatch("[0-9]{1,9}", text) else text for text in values)
        return cls(setting=setting, asked=asked, used=used, unit=unit)


class Completion(Record):
    """A reply that ended, well or badly.

    `model` is the one that really answered; an unknown `cost` is `None`.
    """

    text: str
    thinking: str = ""
    finish: Finish = "stop"
    model: str
    usage: Usage | None = None
    cost: float | None = 0.0
    cost_range: CostRange | None = Field(default=None, exclude_if=lambda given: given is None)
    notes: tuple[str, ...] = ()
    unhonoured: tuple[Unhonoured, ...] = Field(default=(), exclude_if=not_)
    served_by: str = Field(default="", exclude_if=not_)
    """The provider to which a gateway, such as OpenRouter, passed the call."""
    fingerprint: str = Field(default="", exclude_if=not_)
    """The server's own name for the configuration that ran the model."""
    service_tier: str = Field(default="", exclude_if=not_)
    """The tier that was billed, as the server names it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def dropped(self) -> tuple[str, ...]:
        """`unhonoured` in words, for people who read the run file."""
        return tuple(map(str, self.unhonoured))

    @model_validator(mode="before")
    @classmethod
    def _read_dropped(cls, stored: Any) -> Any:
        """Take `unhonoured` from `dropped`, where a stored reply has only the words."""
        if not isinstance(stored, dict) or "dropped" not in stored:
            return stored
        fields = dict(stored)
        dropped = fields.pop("dropped")
        if not isinstance(dropped, list | tuple):
            raise ValueError("dropped must be a list")
        if dropped and "unhonoured" not in fields:
            fields["unhonoured"] = [Unhonoured.from_words(str(words)) for words in dropped]
        return fields


@dataclass(frozen=True, slots=True)
class Activity:
    """What a model is doing while it writes nothing."""

    name: Preparation | Literal["ready", "asked", "queued", "reading", "waiting"]
    progress: float | None = None
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Delta:
    """A piece of a reply, for display. The `Completion` is the record."""

    kind: Literal["thinking", "answer"]
    text: str


@dataclass(frozen=True, slots=True)
class Fault:
    """A call failed on the way.

    Whatever it had streamed is void, though it may have been billed.
    """

    reason: str
    retry_in: float
    usage: Usage | None
    cost: float | None
    cost_range: CostRange | None = None


@dataclass(frozen=True, slots=True)
class Tariff:
    """US dollars a token, for estimates. `thinks` says whether to expect billed reasoning."""

    input: float = 0.0
    output: float = 0.0
    thinks: bool = False
    max_tokens: int = field(default=0, compare=False)
    """The most that a reply may be billed for."""

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output)


Update = Activity | Delta | Fault
Report = Callable[[Update], None]
Identity = dict[str, JsonValue]


class ChatModel(Protocol):
    @property
    def identity(self) -> Identity:
        """What a replication needs: the file's hash, the sampling values in force and so on."""

    @property
    def tariff(self) -> Tariff | None:
        """`None` where the price is unknown."""

    async def complete(self, request: Request, report: Report) -> Completion:
        """Stream one reply through `report`. Raises `BackendError` when there is none to be had."""


BeforeCall = Callable[[], Awaitable[None]]


async def go_ahead() -> None:
    """The `BeforeCall` of a caller that keeps no budget."""


@runtime_checkable
class Retrying(Protocol):
    """A `ChatModel` that may call a server several times for one reply. Each call may be billed."""

    async def complete_with(
        self, before_call: BeforeCall, request: Request, report: Report
    ) -> Completion:
        """As `complete`, but await `before_call` before every call. It may wait, or raise."""


@runtime_checkable
class ReadsAhead(Protocol):
    """A `ChatModel` that costs nothing to ask, and can use idle time."""

    def read_ahead(self, messages: tuple[Message, ...]) -> None:
        """Start on a prompt that the next request will have, or begin with.

        It never changes a reply.
        """


@dataclass(frozen=True)
class Booking:
    """One caller's claim on a model, with enough of its longest request to check the fit."""

    spec: ModelSpec
    longest: tuple[Message, ...]
    """Different callers' requests should start to differ where their real ones will."""
    quoted_replies: int
    """How many of the model's own replies that request will quote, on top of `longest`."""
    report: Report
    in_layouts: Callable[[], Mapping[str, "Booking"]] = dict
    """The same claim in each other layout that the caller could use, if this one does not fit."""


class Sharing(NamedTuple):
    """How a study would have its markets share their local models."""

    most: int
    """Markets at once, if memory holds them."""
    only_if_faster: bool
    """On a CPU, take no more of them than measures fastest."""
    exact: bool
    """Take one at a time, unless each then gets the very text that it would alone."""


class ModelProvider(Protocol):
    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        """Make one model ready for each booking, or raise `BackendError` before any is asked."""
