"""A study, as the markets that it repeats."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from backends.protocol import Record
from market.files import absolute
from market.seats.base import refuse_booleans
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.study.forks import Branch
from market.text import fingerprint, slug

MAX_RUNS = 100_000


class Outline(Record):
    """The settings of the study as a whole."""

    name: str = Field(
        default="", description="Shown on the screen. Without it, the file's name is."
    )
    about: str = Field(default="", description="Shown in the list of studies.")
    repeats: int = Field(default=1, ge=1, le=MAX_RUNS, description="Runs of each group.")
    seed: int = Field(
        default=1, ge=0, lt=2**62, description="Repeat k of every group, from 0, uses seed + k."
    )
    budget: float | None = Field(
        default=None, gt=0, description="US dollars, for all runs in the folder together."
    )
    tables: tuple[str, ...] = Field(default=("main",), description="The tables to end with.")
    compare: tuple[str, ...] = Field(
        default=(), description="Measures on which to test the groups against each other."
    )
    compare_seat: int | None = Field(
        default=None, ge=1, description="The seat to test in those comparisons."
    )

    @field_validator("*", mode="before")
    @classmethod
    def _typed(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name in ("tables", "compare") and isinstance(value, str):
            return [name.strip().lower() for name in value.split(",") if name.strip()]
        return refuse_booleans(value, info, cls)


@dataclass(frozen=True, eq=False)
class Cell:
    """One group at one point of the sweep."""

    group: str
    swept: dict[str, str]
    plan: Plan
    repeats: int
    branch: Branch | None = None

    @property
    def first_period(self) -> int:
        """The first that the study itself plays."""
        return self.branch.at if self.branch else 1

    @property
    def markets(self) -> list[MarketSettings]:
        """Its settings, and in a study of forks those that it takes over from the parent later."""
        return self.branch.course(self.plan.settings) if self.branch else [self.plan.settings]

    @property
    def periods_to_play(self) -> int:
        return self.plan.settings.periods - self.first_period + 1

    @property
    def name(self) -> str:
        return ", ".join([self.group, *(f"{key}={value}" for key, value in self.swept.items())])

    def run_id(self, repeat: int) -> str:
        """Names that a file system would mangle or confuse get a hash."""
        words = "-".join([self.group, *itertools.chain(*self.swept.items())])
        stem = slug(words, 80) or "group"
        return (
            f"{stem}-{repeat:03}"
            if stem == words
            else f"{stem}-{fingerprint(words, length=6)}-{repeat:03}"
        )

    def plan_for(self, repeat: int) -> Plan:
        settings = self.plan.settings
        return replace(
            self.plan, settings=settings.model_copy(update={"seed": settings.seed + repeat})
        )

    def labels(self, repeat: int) -> dict[str, str]:
        parent = {"parent": self.branch.parent.id} if self.branch else {}
        return {"group": self.group, **self.swept, "repeat": str(repeat), **parent}


@dataclass(frozen=True)
class Study:
    outline: Outline
    cells: tuple[Cell, ...]
    set_aside: tuple[Cell, ...] = ()
    """Cells of the study that were not chosen this time."""
    trust: tuple[str, ...] = ()
    """The addresses that the user vouches for, and files that the study does not name."""
    cautions: tuple[str, ...] = ()

    def trusted_files(self, cell: Cell) -> set[str]:
        settings = cell.plan.settings
        if not cell.branch:
            return settings.code_files
        return cell.branch.own_files(settings) | {absolute(each, Path.cwd()) for each in self.trust}

    @property
    def runs(self) -> int:
        return sum(cell.repeats for cell in self.cells)

    @property
    def models(self) -> list[str]:
        markets = [market for cell in self.cells for market in cell.markets]
        return list(dict.fromkeys(model for market in markets for model in market.models))
