"""Prints docs/settings.md from the settings' own fields. `make reference` runs it."""

from collections.abc import Container, Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from market.games.trading.fields import TradingFields
from market.seats.base import SeatSettings
from market.seats.registry import KINDS
from market.settings.events import MarketEvent
from market.settings.market import MarketSettings
from market.settings.plan import PLAN_KEYS
from market.study.definition import Outline

INTRODUCTION = """# Settings

These are the keys of [market files](markets.md#market-files), of
[study files](studies.md#study-files), and of `--set KEY=VALUE`. A seat's setting at the top of a
file applies to every seat that has it. With no default, a sampling value is the model's own, and
the value in force is recorded. `make reference` writes this page.

```console
$ spirits run --seats 6xrule:trend --seed 1 --set gain=1.5 --set periods=3 --headless --out x.jsonl
6 x rule:trend: 3 periods, paper layout, seed 1
period 1/3 price 51.50
period 2/3 price 51.90
period 3/3 price 52.86
Finished 3 periods. The run is saved in x.jsonl
...
```

Here `periods` is a setting of the market, and `gain` is a setting of rule seats."""


def page() -> Iterator[str]:
    """Yield the page in pieces, each of which starts on a new line."""
    yield INTRODUCTION
    yield from section("Market", MarketSettings, without=TradingFields.model_fields)
    # These keys of a market file are not fields, but they belong in the market's table.
    for key, meaning in PLAN_KEYS.items():
        yield f"| `{key}` | | {meaning} |"
    yield from section("Trading market", TradingFields)
    yield from section("Event", MarketEvent)
    yield from section("Every seat", SeatSettings, without=("model", "dormant"))
    for name, kind in KINDS.items():
        yield from section(f"{name.capitalize()} seats", kind, without=SeatSettings.model_fields)
    yield from section("Study", Outline)


def section(title: str, model: type[BaseModel], without: Container[str] = ()) -> Iterator[str]:
    """Yield a heading and a table of the model's fields, or nothing if no field is left to show."""
    rows = [row(key, field) for key, field in model.model_fields.items() if key not in without]
    if rows:
        yield f"\n## {title}\n\n| Setting | Default | Meaning |\n|---|---|---|"
        yield from rows


def row(key: str, field: FieldInfo) -> str:
    """Return a setting's row of the table: its key, its default, and its meaning and choices."""
    assert field.description, f"{key} needs a description"
    meaning = field.description
    if get_origin(field.annotation) is Literal:
        choices = ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
        meaning += f" One of {choices}."
    return f"| `{key}` | {default_text(field)} | {meaning} |"


def default_text(field: FieldInfo) -> str:
    """Return a field's default as the page shows it. An empty or computed default is left blank."""
    if field.is_required() or field.default_factory or field.default in (None, "", ()):
        return ""
    default = field.default
    if isinstance(default, tuple) and len(default) == 1:
        default = default[0]
    return f"`{default}`".lower()  # TOML writes true and false in lower case


if __name__ == "__main__":
    print(*page(), sep="\n")
