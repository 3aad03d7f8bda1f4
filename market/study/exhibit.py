"""The tables, comparisons and figures that a study file declares by name.

    [exhibits.table-1]
    table = "main"

    [exhibits.figure-2]
    figure = "outcome"
    against = "gain"

An exhibit's keys are the flags of `spirits analyse`, `compare` and `figure`. Exhibits say nothing
about how runs are played, so they are no part of a study's identity.
"""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from backends.record import Record
from market.errors import InputError
from market.seats.base import refuse_booleans
from market.settings.plan import tidy_keys
from market.settings.validation import validate
from market.text import label_key

Kind = Literal["table", "compare", "figure"]

MAX_EXHIBITS = 200
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
"""An exhibit's name is also that of its files."""
EXAMPLE = '[exhibits.table-1], and under it table = "main"'

_SELECTING = ("by", "where", "group", "include_unfinished", "bias_level", "bias_errors", "caption")
OPTIONS: dict[Kind, tuple[str, ...]] = {
    "table": (
        *_SELECTING,
        *("name", "columns", "window", "against", "measure", "target", "target_group"),
    ),
    "compare": (*_SELECTING, "columns", "seat", "alternative", "equivalent"),
    "figure": (
        *_SELECTING,
        *("name", "format", "width", "against", "measure", "human", "x_label", "y_label"),
        "period",
    ),
}
"""The keys that each kind of exhibit takes, besides the one that names it."""


class Exhibit(Record):
    """One table, comparison or figure. Exactly one of the first three fields is given."""

    table: str | None = Field(default=None, description="A table of `spirits analyse`.")
    compare: tuple[str, ...] = Field(
        default=(), description="The measures on which `spirits compare` tests the groups."
    )
    figure: str | None = Field(default=None, description="A kind of `spirits figure`.")

    by: str = Field(default="group", description="The labels by which runs are grouped.")
    where: tuple[str, ...] = Field(default=(), description="Conditions, as in `gain=2`.")
    group: tuple[str, ...] = Field(default=(), description="The groups to keep, in order.")
    name: tuple[str, ...] = Field(default=(), description="New names of groups, as `OLD=NEW`.")
    caption: str | None = Field(default=None, description="A title in place of its own.")
    include_unfinished: bool = Field(default=False, description="Also use unfinished runs.")
    bias_level: float = Field(default=0.05, ge=1e-9, le=0.5, description="The bias test's level.")
    bias_errors: Literal["robust", "classic", "hc3", "hac"] = Field(
        default="robust", description="The bias test's standard errors."
    )

    columns: tuple[str, ...] = Field(default=(), description="The columns to keep, in order.")
    window: int = Field(default=10, ge=5, description="The periods in a fit of `rolling`.")
    against: str | None = Field(default=None, description="The swept settings to go along.")
    measure: tuple[str, ...] = Field(default=(), description="What to show along them.")
    target: tuple[str, ...] = Field(default=(), description="The data for `distance`.")
    target_group: tuple[str, ...] = Field(default=(), description="The target's groups to keep.")

    seat: int | None = Field(default=None, ge=1, description="The seat to compare.")
    alternative: Literal["two-sided", "greater", "less"] = Field(
        default="two-sided", description="The test's alternative hypothesis."
    )
    equivalent: float | None = Field(
        default=None, gt=0, description="Test that the groups differ by less than this."
    )

    format: Literal["pdf", "svg", "png"] = Field(default="pdf", description="A figure's format.")
    width: str = Field(default="6.5in", description="A figure's width, with its unit.")
    human: bool = Field(default=False, description="Mark the published result of people.")
    period: int | None = Field(
        default=None,
        ge=1,
        exclude_if=lambda period: period is None,
        description="The period whose demand and supply to draw.",
    )
    x_label: str | None = Field(default=None, description="The horizontal axis's name.")
    y_label: str | None = Field(default=None, description="The vertical axis's name.")

    @field_validator("*", mode="before")
    @classmethod
    def _read_value(cls, value: Any, info: ValidationInfo) -> Any:
        key = str(info.field_name)
        value = refuse_booleans(value, info, cls)
        if key == "width" and isinstance(value, int | float):
            return f"{value}in"
        if key in ("by", "against") and isinstance(value, list | tuple):
            return ",".join(map(str, value))
        if isinstance(value, str | Path) and cls.model_fields[key].default == ():
            return [str(value)]  # one item may be written without brackets
        if isinstance(value, str) and key in ("table", "figure", "format"):
            return value.strip().lower()
        return value

    @field_validator("compare", "measure")
    @classmethod
    def _tidy_measures(cls, written: tuple[str, ...]) -> tuple[str, ...]:
        names = ",".join(written).split(",")
        return tuple(name.strip().lower() for name in names if name.strip())

    @model_validator(mode="after")
    def _require_options_of_its_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in OPTIONS) != 1:
            raise ValueError(
                'give exactly one of table, compare and figure, as in table = "main", '
                'compare = "rd" or figure = "prices".'
            )
        for key in self.options:
            if key not in OPTIONS[self.kind]:
                raise ValueError(f"{key} does not go with {self.kind}. Remove it.")
        if self.figure and len(self.measure) > 1:
            raise ValueError("a figure draws one measure. Declare a figure for each.")
        return self

    @property
    def kind(self) -> Kind:
        if self.table:
            return "table"
        return "figure" if self.figure else "compare"

    @property
    def options(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        return self.model_dump(exclude={str(kind) for kind in OPTIONS}, exclude_defaults=True)

    @property
    def labels(self) -> list[str]:
        """The labels by which it groups, filters or orders the runs."""
        written = [*self.by.split(","), *(self.against or "").split(",")]
        written += [re.split("!?=", condition)[0] for condition in self.where]
        return [label_key(label) for label in written if label.strip()]


def read_exhibits(written: Any) -> dict[str, Exhibit]:
    """Return the exhibits in a file's `exhibits` table, by name, or raise `InputError`."""
    if not isinstance(written, dict):
        raise InputError(f"exhibits must be tables with names. Write {EXAMPLE}.")
    if len(written) > MAX_EXHIBITS:
        raise InputError(f"There are over {MAX_EXHIBITS} exhibits. Declare fewer.")

    exhibits: dict[str, Exhibit] = {}
    names_in_lower_case = set()  # some disks do not tell `A.pdf` from `a.pdf`
    for name, table in written.items():
        try:
            if not isinstance(table, dict):
                raise InputError(f"an exhibit is a table. Write {EXAMPLE}.")
            if not NAME.fullmatch(name):
                raise InputError("its name may have up to 60 letters, digits, - and _. Rename it.")
            if name.lower() in names_in_lower_case:
                raise InputError("another has the same name, but for capitals. Rename one.")
            names_in_lower_case.add(name.lower())
            exhibits[name] = validate(Exhibit, tidy_keys(table, tuple(Exhibit.model_fields)))
        except InputError as error:
            raise InputError(f"exhibit {name}: {error}") from error
    return exhibits
