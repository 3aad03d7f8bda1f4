"""Everything that a browser is sent. These models are the contract with the pages.

    Welcome            what someone reads before taking a seat
    ParticipantView    one person's page, sent whole on every change
    ClassView          the projector's page, and with `host` the host's page and console screen

A view is built from named fields alone, so a secret can reach a browser only through a field that
is declared here. What the host has not revealed yet is null, and is never sent to be hidden.

`forecasting_views.py` and `trading_views.py` add each game's fields to `Facts` and
`ParticipantView`. Wherever a view has `points`, a trader's are its final wealth.

Groups, seats and periods count from 1. Item k of a list by period is about period k + 1.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, SerializeAsAny

from market.economy import GameName
from market.games.moves import Order

Phase = Literal["lobby", "playing", "finished"]
"""Where a class stands. It is `finished` once every group that started is, or the host ends it."""

Stage = Literal["prices", "fundamental", "seats", "results"]
"""How much of the debrief the host has revealed. Each stage includes the ones before it."""
STAGES: tuple[Stage, ...] = ("prices", "fundamental", "seats", "results")

SeatKind = Literal["person", "model", "stand-in", "rule", "program"]


class View(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


# Before joining


class Block(View):
    """One piece of the instructions. All of it is plain text, and none of it is markup."""

    kind: Literal["heading", "paragraph", "list", "table"]
    text: str = ""
    """The text of a heading or a paragraph."""
    items: list[str] = []
    """The items of a list."""
    rows: list[list[str]] = []
    """The rows of a table, of which the first is its header. A payoff table is long and wide."""


class Facts(View):
    """What every participant is told about the market, for texts to fill in."""

    game: GameName
    periods: int
    timeout: float | None
    """The seconds that a person has for a forecast, or null if there is no deadline."""
    point_decimals: int
    """How many decimals of points to show. A trader's points are wealth, which has cents."""


class Pay(View):
    """How points become money: `fee` + `rate` x points."""

    rate: float
    fee: float
    currency: str


class Choice(View):
    key: str
    """Its name among the replaceable texts."""
    text: str


class CheckQuestion(View):
    """A question on the instructions. The page checks the answer itself, and records nothing."""

    key: str
    """Its name among the replaceable texts."""
    text: str
    choices: list[Choice]
    correct: int
    """The index of the right choice."""
    explanation: str
    """What to say after a wrong choice."""


class Welcome(View):
    """The reply to `GET api/welcome`. Fetching it takes no seat."""

    class_id: str
    """The same after a restart, and another for the next class. Keep the token under it."""
    texts: dict[str, str]
    """The pages' texts by key, with the host's replacements."""
    instructions: list[Block]
    facts: SerializeAsAny[Facts]
    questions: list[CheckQuestion]
    consent: str | None
    """Plain text, to which a person must agree by joining with `"consent": true`."""
    pay: Pay | None
    has_free_seat: bool
    outside_id_parameter: str | None
    """The query parameter of the link that holds an outside id, such as `PROLIFIC_PID`.

    If it is set, the page must send that parameter's value as `outside_id`.
    """
    max_name_length: int


# The debrief


class FittedRule(View):
    """forecast = a x price + b x own last forecast + c x fundamental + g x last change of price."""

    kind: str
    """`trend follower`, `contrarian`, `fundamentalist`, `adaptive`, `naive` or `mixed`."""
    price_weight: float
    own_weight: float
    fundamental_weight: float
    trend: float
    r_squared: float | None
    resembles: str | None
    """The nearest of the paper's models. It is null outside the paper's economy."""


class TradeSummary(View):
    """What a person's own trades came to."""

    bought: int
    sold: int
    gain: float
    """Their final wealth, minus what it would have been had they only held."""


class Words(View):
    """What a seat wrote about its answer in one period."""

    period: int
    forecast: float | None
    orders: list[Order] = []
    text: str


class RevealedSeat(View):
    """Who held a seat. It never has a person's name."""

    seat: int
    kind: SeatKind
    title: str
    """Such as `qwen3-14b`, `rule:trend` or `human`."""
    points: float
    words: list[Words]
    """A few of the reasons that it gave, from telling periods. People give none."""


class Standing(View):
    """A row of the leaderboard, which has a row for each person and for each other seat."""

    rank: int
    name: str
    """A person's name, or another seat's title."""
    kind: SeatKind
    group: int
    points: float
    """For a person, what they earned in all the seats that they held."""
    rule_kind: str | None
    """The `kind` of the fitted rule, or null if the forecasts show none."""
    gain: float | None = None
    """In trading, what their trades gained over only holding, at their own group's dividends."""


class Comparison(View):
    """A row that sets the class beside the paper. A measure that cannot be known is null."""

    name: str
    source: Literal["class", "group", "paper-people", "paper-model"]
    rd: float | None
    """The mean deviation of the price from the fundamental, as a share of it."""
    rdmax: float | None
    """The same for the highest price."""
    bubble: float | None
    """The share of markets with a bubble. It is null in trading, which has the next two."""
    rad: float | None = None
    """The same as `rd`, with deviations below the fundamental counted like those above it."""
    turnover: float | None = None
    """The shares traded, over the shares that there are."""


class ParticipantDebrief(View):
    """What one person is shown of the debrief. It starts with the stage `fundamental`."""

    stage: Stage
    fundamentals: list[float]
    """The fundamental by period."""
    seat: int | None = None
    """From the stage `seats`: their own seat, and below it all the seats of their group."""
    seats: list[RevealedSeat] | None = None
    rank: int | None = None
    """From the stage `results`: their place on the leaderboard, and below it its length."""
    ranked: int | None = None
    rule: FittedRule | None = None
    """From the stage `results`. It stays null if their own forecasts show no clear rule."""
    trades: TradeSummary | None = None
    """From the stage `results`, in trading, where `rule` stays null."""


# A participant's page


class NewsItem(View):
    period: int
    text: str


class MessageItem(View):
    """A message. It has a seat's number, and nothing that tells who or what holds the seat."""

    seat: int
    text: str


class TalkView(View):
    """What a person whose seat talks reads in the current period, and may write."""

    reach: Literal["all", "neighbours"]
    seat: int
    """Their own seat, under whose number the others read their messages."""
    max_length: int
    """The most characters of the `message` that an answer may have. A longer one is cut."""
    messages: list[MessageItem]
    """Those of the period before that reached their seat, in order of seat."""
    sent: str
    """Their own message of this period, as the others will read it, once it has been taken."""


class InformationView(View):
    """What a seat's `sees` and `signal_sd` tell it, as lines of plain text."""

    latest: list[str]
    """With only the newest forecasts and signal."""
    whole: list[str]


class Completion(View):
    """What a person takes away at the end."""

    points: float
    """What they earned in all the seats that they held."""
    payment: float | None
    """The fee and what their points earned, or null if the class is not paid."""
    currency: str
    url: str | None
    """The address that confirms their part, as Prolific gives one."""


class ParticipantView(View):
    """All that one person may see. The reply to `api/state` and `api/answer`, and each update."""

    type: Literal["participant"] = "participant"
    status: Literal["lobby", "asked", "waiting", "finished", "removed"]
    """`lobby`: their group has not started. `asked`: forecasts are due. `waiting`: for the others
    or for the host. `removed`: the host freed their seat, and they may join again."""
    name: str
    group: int
    period: int
    """The period to send with an answer. After the last one it is `periods` + 1."""
    periods: int
    due: int
    """How many forecasts are wanted now: 0, 1, or 2 in the first period at a horizon of 2."""
    targets: list[int]
    """The period that each of the due forecasts is about."""
    seconds_left: float | None
    """As of sending, so the page counts down from it unless `paused`. Null with no deadline."""
    paused: bool
    """The host has stopped the clocks. A due forecast is still taken."""
    away: bool
    """They missed deadlines, so the group waits only briefly for them, until they answer again."""
    prices: list[float | None]
    """In trading, a price is null until some seat has sent an order."""
    news: list[NewsItem]
    """The news that has reached their seat, oldest first."""
    talk: TalkView | None = None
    """It is set while their group is playing, if their seat has `talk`."""
    information: InformationView | None = None
    """What else their seat is told, or null if nothing."""
    completion: Completion | None = None
    """It is set once `status` is `finished`."""
    debrief: ParticipantDebrief | None = None


# The projector and the host


class GroupView(View):
    """One group as the whole room may see it."""

    number: int
    status: Literal["filling", "playing", "held", "stopped", "finished"]
    """`held`: between periods, for the host or for the other groups. `stopped`: a seat failed."""
    period: int
    prices: list[float | None]
    """In trading, a price is null until some seat has sent an order."""
    volumes: list[int]
    """In trading, the shares that changed hands. With none, the period's price is only a quote."""
    seconds_left: float | None
    """Until the group's last deadline, as of sending. Null if no clock runs."""
    paused: bool
    """Whether that clock stands still. It runs in a paused class while the group plays a step."""
    seats: list[RevealedSeat] | None = None
    """From the stage `seats`."""


class HostSeat(View):
    seat: int
    kind: SeatKind
    title: str
    name: str | None
    """The person who holds the seat. It is null for a free seat, and for any other kind."""
    connected: bool
    """Whether that person has a page open, or their program called in the last few seconds."""
    waited_for: bool
    """Whether the group still lacks this seat's answer for the period."""
    away: bool
    fill_ins: int
    """How many of the seat's answers were fill-ins."""
    points: float


class HostGroup(View):
    number: int
    file: str
    seats: list[HostSeat]
    problem: str | None
    """Why the group has stopped. `retry` asks again, and `replace` seats something else."""
    failed_seats: list[int]


class HostPanel(View):
    """What only the host sees. It gives the game away, so it is not for the projector."""

    lineup: str
    folder: str
    groups: list[HostGroup]
    fundamentals: list[float]
    cost: str | None
    """What the models have cost so far, in words."""
    budget: float | None
    notices: list[str]
    """What the host should know, such as that nobody has been able to connect."""
    projector_url: str
    substitutes: list[str]
    """The rules that are offered for a seat that is empty or has failed."""


class ClassView(View):
    """The whole class. The reply to `api/state` and each update, for the host or the projector."""

    type: Literal["class"] = "class"
    game: GameName
    phase: Phase
    paused: bool
    in_step: bool
    periods: int
    join_url: str
    """The address for participants. `GET qr.svg` draws it as a QR code."""
    joined: int
    """How many people hold a seat."""
    names: list[str]
    """Their names, in the order in which they joined. It does not say who is in which group."""
    places: int
    """How many seats there are for people."""
    groups: list[GroupView]
    stage: Stage
    fundamentals: list[float] | None = None
    """From the stage `fundamental`."""
    leaderboard: list[Standing] | None = None
    """From the stage `results`, best first."""
    comparison: list[Comparison] | None = None
    """From the stage `results`. It has rows of the paper only in the paper's economy."""
    host: HostPanel | None = None
