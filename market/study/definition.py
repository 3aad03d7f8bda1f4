"""What a study consists of, once its file has been read.

A study is a grid. Each group, at each combination of swept values, is one `Cell`, and each cell is
played `repeats` times with different seeds. So two groups and a sweep of `gain = [1.3, 2]` make
four cells, and with `repeats = 20` eighty runs.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from backends.record import Record
from market.files import absolute
from market.seats.base import refuse_booleans
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.study.exhibit import Exhibit
from market.study.forks import Branch
from market.text import fingerprint, slug

MAX_RUNS = 100_000
MAX_FILE_STEM_LENGTH = 80
TESTS = "compare"
"""Among a study's tables, this name marks the place of its tests between groups."""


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
    tables: tuple[str, ...] = Field(
        default=("main",),
        description="The tables to end with. `compare` marks the place of the tests.",
    )
    compare: tuple[str, ...] = Field(
        default=(), description="Measures on which to test the groups against each other."
    )
    compare_seat: int | None = Field(
        default=None, ge=1, description="The seat to test in those comparisons."
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read_value(cls, value: Any, info: ValidationInfo) -> Any:
        # The command line gives a list of names as one text, such as "main, runs".
        if info.field_name in ("tables", "compare") and isinstance(value, str):
            return [name.strip().lower() for name in value.split(",") if name.strip()]
        return refuse_booleans(value, info, cls)


@dataclass(frozen=True, eq=False)
class Cell:
    """One group at one combination of swept values. Its runs differ only in their seeds."""

    group: str
    swept: dict[str, str]
    """The swept values, as they are written in labels."""
    plan: Plan
    """The market of repeat 0."""
    repeats: int
    branch: Branch | None = None
    """In a study of forks, the point of the parent run from which these runs start."""

    @property
    def first_period(self) -> int:
        """The first period that the study plays. Earlier ones are copied from the parent."""
        return self.branch.period if self.branch else 1

    @property
    def markets(self) -> list[MarketSettings]:
        """All settings that a run will have: its first, and any that a fork takes over later."""
        if self.branch:
            return self.branch.settings_over_time(self.plan.settings)
        return [self.plan.settings]

    @property
    def periods_to_play(self) -> int:
        return self.plan.settings.periods - self.first_period + 1

    @property
    def name(self) -> str:
        """The group and the swept values, as in `anchored, memory=2`."""
        swept_values = [f"{key}={value}" for key, value in self.swept.items()]
        return ", ".join([self.group, *swept_values])

    def run_id(self, repeat: int) -> str:
        """Return the id of a run, which is also its file's name, as in `anchored-memory-2-007`."""
        parts = [self.group]
        for key, value in self.swept.items():
            parts += [key, value]
        full_text = "-".join(parts)
        stem = slug(full_text, MAX_FILE_STEM_LENGTH) or "group"
        if stem != full_text:
            # Different names, such as "a b" and "A B", can have the same slug.
            stem += f"-{fingerprint(full_text, length=6)}"
        return f"{stem}-{repeat:03}"

    def plan_for(self, repeat: int) -> Plan:
        """Return the market of one run, whose seed is the study's plus `repeat`."""
        settings = self.plan.settings
        reseeded = settings.model_copy(update={"seed": settings.seed + repeat})
        return replace(self.plan, settings=reseeded)

    def labels(self, repeat: int) -> dict[str, str]:
        """Return the labels in the header of one run."""
        labels = {"group": self.group, **self.swept, "repeat": str(repeat)}
        if self.branch:
            labels["parent"] = self.branch.parent.id
        return labels


class Origin(Record):
    """What the user wrote to define a study."""

    file: str = ""
    """The path of its file. It is "" for a study that was given to the Python API as a dict."""
    text: str = ""
    flags: tuple[str, ...] = ()
    """The flags of `spirits study` that changed what the text says."""


@dataclass(frozen=True)
class Study:
    """A study that has been checked, and is ready to be played."""

    outline: Outline
    cells: tuple[Cell, ...]
    unselected_cells: tuple[Cell, ...] = ()
    """The cells that `--group` left out this time. Their runs may still be in the folder."""
    trust: tuple[str, ...] = ()
    """The addresses and code files that the user vouched for with `--trust`."""
    cautions: tuple[str, ...] = ()
    exhibits: dict[str, Exhibit] = field(default_factory=dict)
    """The declared exhibits, by name. They have no effect on any run."""
    origin: Origin = field(default_factory=Origin)

    def trusted_files(self, cell: Cell) -> set[str]:
        """Return the files whose code the runs of `cell` may execute.

        Those that the study names are trusted. One that only a fork's parent names needs `--trust`.
        """
        settings = cell.plan.settings
        if not cell.branch:
            return settings.code_files
        vouched_for = {absolute(path, Path.cwd()) for path in self.trust}
        return cell.branch.code_files_not_inherited(settings) | vouched_for

    @property
    def runs(self) -> int:
        """The number of runs in the selected cells."""
        return sum(cell.repeats for cell in self.cells)

    @property
    def models(self) -> list[str]:
        """The distinct language models that the selected cells use."""
        models = []
        for cell in self.cells:
            for market in cell.markets:
                models += market.models
        return list(dict.fromkeys(models))
