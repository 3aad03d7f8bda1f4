"""Turns what a user writes (a market file, a preset, a list of seats, flags) into a `Plan`.

A seat's setting can be given in three places. From the weakest to the strongest, they are the top
of the market file, the seat's own `[[seats]]` table, and a flag or other override.
"""

import itertools
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from market.errors import InputError, suggest
from market.files import absolute, read_text
from market.prompts.templates import Templates, load_templates
from market.seats.base import SeatSettings
from market.seats.kinds.python import with_callables_registered
from market.seats.loader import FIELDS, as_short_table
from market.seats.registry import kind_of
from market.seats.tools.names import with_tools_pinned
from market.settings.events import EVENTS_EXAMPLE
from market.settings.game_checks import require_keys_of_game
from market.settings.market import DEFAULT_SEATS, MAX_SEATS, MarketSettings
from market.settings.prompt_checks import check_prompts
from market.settings.reach import require_a_taker
from market.settings.seat_prompts import STORED_NAMES, overridden_by, with_own_prompts
from market.settings.validation import validate, validate_seat
from market.text import label_key

PRESETS = Path(__file__).with_name("presets")

SEAT_KEYS = tuple(key for key in FIELDS if key != "model")
"""The settings of every kind of seat."""
SEAT_TABLE_KEYS = ("model", "count", *SEAT_KEYS, *STORED_NAMES)
"""The keys that a `[[seats]]` table may have."""
PLAN_KEYS = {
    "name": "The name of the run's group in exports and analyses. The default is the line-up.",
    "about": "A description, which the console's launcher shows.",
    "instructions": "A text file or template that replaces the instructions and the payoff table.",
    "templates": "A folder of templates that replace the shipped ones.",
}
"""The keys of a market file that are not in `MarketSettings`, with their descriptions."""
TOP_LEVEL_KEYS = (*MarketSettings.model_fields, *SEAT_KEYS, *PLAN_KEYS)
PATH_KEYS = ("templates", "instructions")
CHOICE_KEYS = ("game", "layout", "reasoning", "on_failure", "takeover", "economy")
"""The settings whose value is one of a few words, which may be written in any case."""

# A seat with a count, such as `5xrule:trend`. A negative count matches, to get its own message.
_COUNTED_SEAT = re.compile(r"(-?[0-9]{1,9})\s*[xX×*]\s*(.*)", re.S)

Table = dict[str, Any]
"""Settings as the user wrote them, before validation."""


@dataclass(frozen=True)
class Plan:
    """A market that is ready to start: its validated settings, and the texts of its prompts."""

    settings: MarketSettings
    templates: Templates
    name: str = ""
    about: str = ""
    paths: Mapping[str, str] = field(default_factory=dict)
    """Where the user's own `instructions` and `templates` came from."""


def preset_names(folder: Path = PRESETS) -> list[str]:
    """Return the names of the shipped markets, or of the TOML files in another folder."""
    return sorted(path.stem for path in folder.glob("*.toml"))


def find_toml(name: str | Path, shipped: Path, kind: str, advice: str = "") -> Path:
    """Return the user's file of this name, or else the one in the folder `shipped`.

    If there is neither, the `InputError` calls the missing thing a `kind`, and ends with `advice`.
    """
    path = Path(name).expanduser()
    shipped_names = preset_names(shipped)
    if not path.is_file() and str(name).lower() in shipped_names:
        return shipped / f"{str(name).lower()}.toml"
    if not path.exists():
        hint = "Check the path." if path.suffix == ".toml" else suggest(str(name), shipped_names)
        raise InputError(f"There is no {kind} '{name}'. {hint}{advice}")
    return path


def load_plan(market: str | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Plan:
    """Return the plan of a market file or preset, with `overrides` in place of its settings.

    With no `market`, the overrides are all the settings there are.
    """
    if market is None:
        return build_plan({}, overrides)
    path = find_toml(market, PRESETS, "market file or preset", " For a list of seats, use --seats.")
    table = read_toml(path)
    try:
        return build_plan(with_absolute_paths(table, path.parent), overrides)
    except InputError as error:
        raise InputError(f"{market}: {error}") from error


def read_toml(path: Path) -> Table:
    """Parse a TOML file. If it is not valid, the `InputError` lists the usual mistakes."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, "
            'as in layout = "paper", '
            "and decimals need a point. Pasted text may have brought no-break spaces or ``` lines."
        ) from error


def with_absolute_paths(table: Mapping[str, Any], folder: Path) -> Table:
    """Return a market's table with tidy keys, one table for each seat, and absolute paths.

    Relative paths start at `folder`. Making them absolute lets a run be resumed from anywhere.
    Calling this again on the result changes nothing.
    """
    table = with_tools_pinned(tidy_keys(table, TOP_LEVEL_KEYS), folder)
    for key in PATH_KEYS:
        if isinstance(table.get(key), str | Path):
            table[key] = absolute(table[key], folder)
    if "seats" in table:
        table["seats"] = expand_seats(table["seats"], folder)
    return table


def build_plan(table: Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Plan:
    """Validate a market's table, with `overrides` in place of its settings, and load its prompts.

    An override of `None` is ignored, like a flag that was not given.
    """
    overrides = {key: value for key, value in (overrides or {}).items() if value is not None}
    overrides = with_absolute_paths(overrides, Path.cwd())
    merged = with_absolute_paths(table, Path.cwd()) | overrides
    if "seats" not in merged:
        raise InputError(
            "No seats are named. Add --seats, as in --seats 6xrule:trend, or a [[seats]] table."
        )
    for key in PLAN_KEYS:
        if not isinstance(merged.get(key, ""), str):
            raise InputError(f"{key} must be text in quotes.")

    market_values = {key: merged[key] for key in MarketSettings.model_fields if key in merged}
    market_values["seats"] = _build_seats(merged, overrides)
    settings = validate(MarketSettings, market_values)
    require_keys_of_game(settings.rules_of_game, market_values)
    settings = settings.with_seats_pinned()

    # It is no mistake to lose a file's late events by trying it with fewer periods.
    is_cut_short = "periods" in overrides and "events" not in overrides
    if not is_cut_short:
        _check_events_happen(settings)

    paths = {key: merged[key] for key in PATH_KEYS if merged.get(key)}
    templates = _load_and_check_templates(paths, settings)
    return Plan(settings, templates, merged.get("name", ""), merged.get("about", ""), paths)


def seats_named(lineup: Any) -> list[SeatSettings]:
    """Validate a line-up by itself, before it is known which game its seats will play."""
    return _build_seats({"seats": expand_seats(lineup, Path.cwd())}, {})


def _build_seats(merged: Table, overrides: Mapping[str, Any]) -> list[SeatSettings]:
    """Validate each seat's table, on top of the market-wide settings and under the overrides."""
    market_wide = {key: merged[key] for key in SEAT_KEYS if key in merged}
    forced = {key: overrides[key] for key in SEAT_KEYS if key in overrides}
    forced = overridden_by(overrides) | forced
    # Check the market-wide settings alone first, so that an error in one is not blamed on seat 1.
    validate_seat({**market_wide, "model": "any"})

    seats = []
    for number, seat_table in enumerate(merged["seats"], 1):
        seats.append(validate_seat(market_wide | seat_table | forced, f"seat {number}: "))
    require_a_taker(seats)
    return seats


def _check_events_happen(settings: MarketSettings) -> None:
    last_period = max((event.period for event in settings.events), default=0)
    if last_period > settings.periods:
        raise InputError(
            f"An event is set for period {last_period}, and the run has {settings.periods}. Move "
            "it, or raise periods."
        )


def _load_and_check_templates(paths: Mapping[str, str], settings: MarketSettings) -> Templates:
    """Load the prompts, and refuse any of the user's that would mislead a seat or fail later."""
    folder = Path(paths["templates"]) if "templates" in paths else None
    instructions = Path(paths["instructions"]) if "instructions" in paths else None
    templates = load_templates(folder, instructions)
    check_prompts(settings, templates)
    if settings.models and folder:
        templates.check_edits_are_used(settings.layout, settings.wording)
        for seat in set(settings.model_seats.values()):
            seat.conversation(settings.rules_of_game, templates, settings.layout).check(settings)
    return templates


def to_toml(plan: Plan) -> str:
    """Return the text of a market file that gives this plan. Default values are left out."""
    import tomli_w

    seat_tables = []
    for seat, neighbours in itertools.groupby(plan.settings.seats):
        seat_tables.append(as_short_table(seat) | {"count": len(list(neighbours))})

    document: Table = {}
    if plan.name:
        document["name"] = plan.name
    document |= plan.paths
    document |= plan.settings.model_dump(exclude_defaults=True)
    # A value may be its field's default, and still not be the game's.
    document |= plan.settings.model_dump(include=set(plan.settings.rules_of_game.defaults))
    document |= {"seed": plan.settings.seed, "seats": seat_tables}
    return tomli_w.dumps(document)


def expand_seats(seats: Any, folder: Path) -> list[Table]:
    """Return one table for each seat of a line-up, with any files located from `folder`.

    The line-up may be text such as `5xqwen3-14b,rule:naive`, a table with a `count`, a callable,
    or a list of any of these.
    """
    tables = _seat_tables(seats)
    default_count = DEFAULT_SEATS if len(tables) == 1 else 1
    counts = [_parse_count(table.pop("count", default_count)) for table in tables]
    if not 1 <= sum(counts) <= MAX_SEATS:
        raise InputError(
            f"A market has 1 to {MAX_SEATS:,} seats, and this one has {sum(counts):,}. Change the "
            "counts."
        )

    expanded: list[Table] = []
    for table, count in zip(tables, counts, strict=True):
        resolved = kind_of(str(table.get("model"))).resolve_files(table, folder)
        resolved = with_tools_pinned(resolved, folder)
        resolved = with_own_prompts(resolved, folder)
        # With its count spelt out, a lone seat does not become six if it is expanded again.
        for _ in range(count):
            expanded.append(resolved | {"count": 1})
    return expanded


def _seat_tables(seats: Any) -> list[Table]:
    """Return a table for each entry in a line-up. An entry with a `count` is not yet repeated."""
    entries = seats if isinstance(seats, list | tuple) else [seats]
    tables: list[Table] = []
    for entry in with_callables_registered(entries):
        if isinstance(entry, str):
            tables += [_parse_seat(part.strip()) for part in entry.split(",") if part.strip()]
        elif isinstance(entry, Mapping):
            tables.append(tidy_keys(entry, SEAT_TABLE_KEYS))
        else:
            raise InputError(
                'seats must be text such as "5xqwen3-14b,rule:naive", or [[seats]] tables.'
            )
    return tables


def _parse_seat(text: str) -> Table:
    match = _COUNTED_SEAT.fullmatch(text)
    if not match:
        return {"model": text}
    return {"model": match[2], "count": int(match[1])}


def _parse_count(count: Any) -> int:
    if isinstance(count, str) and re.fullmatch("[0-9]{1,9}", count):
        return int(count)
    if isinstance(count, bool) or not isinstance(count, int) or count < 0:
        raise InputError(f"A seat's count must be a whole number from 0, not {count!r}.")
    return count


def tidy_keys(table: Mapping[str, Any], known: tuple[str, ...]) -> Table:
    """Return the table with its keys in standard form, so that `Max-Tokens` is `max_tokens`.

    The values of `CHOICE_KEYS` are put in lower case. Raises `InputError` if a key is not among
    the `known` ones, or occurs twice.
    """
    tidied: Table = {}
    for written_key, value in table.items():
        key = label_key(written_key)
        if key not in known:
            raise InputError(_explain_unknown_key(written_key, known))
        if key in tidied:
            raise InputError(f"'{key}' is given twice. Remove one.")
        if key in CHOICE_KEYS and isinstance(value, str):
            value = value.strip().lower()
        tidied[key] = value
    return tidied


def _explain_unknown_key(written_key: str, known: tuple[str, ...]) -> str:
    key = label_key(written_key)
    if key == "news":
        return f"News is part of an event, as in events = {EVENTS_EXAMPLE}."
    # In TOML, a line that follows `[[seats]]` belongs to that table, which is easily overlooked.
    if key in TOP_LEVEL_KEYS:
        return (
            f"'{written_key}' is a setting of the whole market. Move it to the top, above any "
            "[table]."
        )
    return f"There is no setting '{written_key}'. {suggest(key, known)}"


def parse_assignments(assignments: list[str]) -> Table:
    """Parse the `KEY=VALUE` pairs of a command line. The values stay text until validation."""
    table = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not a setting. Write KEY=VALUE, as in memory=4.")
        table[key.strip()] = value.strip()
    return table
