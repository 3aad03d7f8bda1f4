"""From what a user writes (a market file, a preset, a list of seats, flags) to a validated plan."""

import itertools
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from market.errors import InputError, suggest
from market.files import absolute, read_text
from market.prompts.stated_economy import check_instructions
from market.prompts.templates import Templates, load_templates
from market.seats.base import SeatSettings
from market.seats.kinds.python import tables_for
from market.seats.kinds.rule import RULE_SEATS
from market.seats.loader import FIELDS, as_short_table, load_seat
from market.seats.registry import kind_of
from market.settings.events import EXAMPLE
from market.settings.market import DEFAULT_SEATS, MAX_SEATS, MarketSettings
from market.text import label_key

PRESETS = Path(__file__).with_name("presets")
SEAT_KEYS = tuple(key for key in FIELDS if key != "model")
PLAN_KEYS = {
    "name": "The run's group in exports and analyses. Without it, the line-up is.",
    "about": "Shown in the launcher.",
    "instructions": "A text file or template that replaces the instructions and the payoff table.",
    "templates": "A folder of templates that replace ours.",
}
TOP_LEVEL_KEYS = (*MarketSettings.model_fields, *SEAT_KEYS, *PLAN_KEYS)
WORD_KEYS = ("layout", "reasoning", "on_failure", "takeover", "economy")
MAY_HOLD_SECRETS = ("base_url", "api_key_env")
COUNTED_SEAT = re.compile(r"(-?[0-9]{1,9})\s*[xX×*]\s*(.*)", re.S)

Table = dict[str, Any]
ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class Plan:
    """A market ready to start."""

    settings: MarketSettings
    templates: Templates
    name: str = ""
    about: str = ""
    paths: Mapping[str, str] = field(default_factory=dict)
    """Where the user's own `instructions` and `templates` came from."""


def preset_names(folder: Path = PRESETS) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.toml"))


def find_toml(name: str | Path, shipped: Path, kind: str, advice: str = "") -> Path:
    """The user's file, or else the shipped one of that name."""
    path = Path(name).expanduser()
    names = preset_names(shipped)
    if not path.is_file() and str(name).lower() in names:
        return shipped / f"{str(name).lower()}.toml"
    if not path.exists():
        hint = "Check the path." if path.suffix == ".toml" else suggest(str(name), names)
        raise InputError(f"There is no {kind} '{name}'. {hint}{advice}")
    return path


def load_plan(market: str | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Plan:
    """The plan of a market file or preset, if any, with `overrides` in place of its settings."""
    if market is None:
        return build_plan({}, overrides)
    path = find_toml(market, PRESETS, "market file or preset", " For a list of seats, use --seats.")
    table = read_toml(path)
    try:
        return build_plan(anchor_paths(table, path.parent), overrides)
    except InputError as error:
        raise InputError(f"{market}: {error}") from error


def read_toml(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, "
            'as in layout = "paper", '
            "and decimals need a point. Pasted text may have brought no-break spaces or ``` lines."
        ) from error


def anchor_paths(table: Mapping[str, Any], folder: Path) -> Table:
    """`table` with its paths made absolute, so that a run can be resumed from any folder."""
    table = tidy_keys(table, TOP_LEVEL_KEYS)
    for key in ("instructions", "templates"):
        if isinstance(table.get(key), str | Path):
            table[key] = absolute(table[key], folder)
    if "seats" in table:
        table["seats"] = expand_seats(table["seats"], folder)
    return table


def build_plan(table: Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Plan:
    given = anchor_paths(
        {key: value for key, value in (overrides or {}).items() if value is not None}, Path.cwd()
    )
    merged = anchor_paths(table, Path.cwd()) | given
    if "seats" not in merged:
        raise InputError(
            "No seats are named. Add --seats, as in --seats 6xrule:trend, or a [[seats]] table."
        )
    for key in PLAN_KEYS:
        if not isinstance(merged.get(key, ""), str):
            raise InputError(f"{key} must be text in quotes.")
    defaults = {key: merged[key] for key in SEAT_KEYS if key in merged}
    forced = {key: given[key] for key in SEAT_KEYS if key in given}
    validate_seat({**defaults, "model": "any"})
    seats = [
        validate_seat(defaults | seat | forced, f"seat {number}: ")
        for number, seat in enumerate(merged["seats"], 1)
    ]
    market_keys = {key: merged[key] for key in MarketSettings.model_fields if key in merged}
    settings = validate(MarketSettings, market_keys | {"seats": seats})
    if "events" in given or "periods" not in given:  # a run that is cut short loses its late events
        check_events_happen(settings)
    folder, instructions = (
        Path(merged[key]) if merged.get(key) else None for key in ("templates", "instructions")
    )
    paths = {key: merged[key] for key in ("templates", "instructions") if merged.get(key)}
    templates = load_templates(folder, instructions)
    check_instructions(templates, settings.layout, settings.base_economy)
    if settings.models and folder:
        templates.check_edits_are_used(settings.layout, settings.base_economy)
        for seat in set(settings.model_seats.values()):
            seat.conversation(templates, settings.layout).check(settings)
    return Plan(settings, templates, merged.get("name", ""), merged.get("about", ""), paths)


def check_events_happen(settings: MarketSettings) -> None:
    if (last := max((event.period for event in settings.events), default=0)) > settings.periods:
        raise InputError(
            f"An event is set for period {last}, and the run has {settings.periods}. Move it, or "
            "raise periods."
        )


def to_toml(plan: Plan) -> str:
    """A market file that gives this plan."""
    import tomli_w

    alike = [(seat, len(list(same))) for seat, same in itertools.groupby(plan.settings.seats)]
    seats = [as_short_table(seat) | {"count": count} for seat, count in alike]
    market = plan.settings.model_dump(exclude_defaults=True) | {
        "seed": plan.settings.seed,
        "seats": seats,
    }
    return tomli_w.dumps(({"name": plan.name} if plan.name else {}) | dict(plan.paths) | market)


def expand_seats(seats: Any, folder: Path) -> list[Table]:
    """One table a seat, from `5xa,b`, from a list of such strings, or from tables with counts."""
    items = tables_for(seats if isinstance(seats, list | tuple) else [seats])
    tables: list[Table] = []
    for item in items:
        if isinstance(item, str):
            tables += [_parse_seat(part.strip()) for part in item.split(",") if part.strip()]
        elif isinstance(item, Mapping):
            tables.append(tidy_keys(item, ("model", "count", *SEAT_KEYS)))
        else:
            raise InputError(
                'seats must be text such as "5xqwen3-14b,rule:naive", or [[seats]] tables.'
            )
    counts = [table.pop("count", DEFAULT_SEATS if len(tables) == 1 else 1) for table in tables]
    counts = [
        int(count) if isinstance(count, str) and re.fullmatch("[0-9]{1,9}", count) else count
        for count in counts
    ]
    for count in counts:
        if isinstance(count, bool) or not isinstance(count, int) or count < 0:
            raise InputError(f"A seat's count must be a whole number from 0, not {count!r}.")
    if not 1 <= sum(counts) <= MAX_SEATS:
        raise InputError(
            f"A market has 1 to {MAX_SEATS:,} seats, and this one has {sum(counts):,}. Change the "
            "counts."
        )
    expanded: list[Table] = []
    for table, count in zip(tables, counts, strict=True):
        anchored = kind_of(str(table.get("model"))).anchored(table, folder)
        expanded += [anchored | {"count": 1} for _ in range(count)]
    return expanded


def _parse_seat(text: str) -> Table:
    counted = COUNTED_SEAT.fullmatch(text)
    return {"model": counted[2], "count": int(counted[1])} if counted else {"model": text}


def tidy_keys(table: Mapping[str, Any], known: tuple[str, ...]) -> Table:
    """Keys in any case, with hyphens or underscores. An unknown key is never ignored."""
    tidy: Table = {}
    for written, value in table.items():
        key = label_key(written)
        if key == "news" and key not in known:
            raise InputError(f"News is part of an event, as in events = {EXAMPLE}.")
        if key in TOP_LEVEL_KEYS and key not in known:
            raise InputError(
                f"'{written}' is a setting of the whole market. Move it to the top, above any "
                "[table]."
            )
        if key not in known:
            raise InputError(f"There is no setting '{written}'. {suggest(key, known)}")
        if key in tidy:
            raise InputError(f"'{key}' is given twice. Remove one.")
        tidy[key] = value.strip().lower() if key in WORD_KEYS and isinstance(value, str) else value
    return tidy


def validate(model: type[ModelT], values: Mapping[str, Any], where: str = "") -> ModelT:
    with _explained(where):
        return model.model_validate(values)


def validate_seat(values: Mapping[str, Any], where: str = "") -> SeatSettings:
    with _explained(where):
        seat: SeatSettings = load_seat(
            {key: value for key, value in values.items() if key != "count"}
        )
    if f"rule:{seat.model}" in RULE_SEATS:
        raise InputError(f"{where}model = {seat.model}: write a rule as rule:{seat.model}.")
    return seat


@contextmanager
def _explained(where: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        key = first["loc"][0] if first["loc"] else None
        if key == "events" and len(first["loc"]) > 1:
            where = f"{where}event {int(first['loc'][1]) + 1}: "
            key = first["loc"][2] if len(first["loc"]) > 2 else None
        if first["type"] == "missing":
            raise InputError(
                f'{where}{key} is missing. Add a line such as {key} = "rule:trend".'
            ) from error
        problem = (
            first["msg"]
            .removeprefix("Value error, ")
            .replace("Input should", "it should")
            .rstrip(".")
        )
        ending = "" if problem.endswith("?") else "."
        value = "" if key in MAY_HOLD_SECRETS else f" = {str(first['input'])[:80]}"
        raise InputError(f"{where}{f'{key}{value}: ' if key else ''}{problem}{ending}") from None


def parse_assignments(assignments: list[str]) -> Table:
    """`key=value` pairs from a command line. Values stay text, which validation converts."""
    table = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not a setting. Write KEY=VALUE, as in memory=4.")
        table[key.strip()] = value.strip()
    return table
