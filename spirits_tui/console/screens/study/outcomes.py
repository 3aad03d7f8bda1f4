"""How the study screens tell a run's outcome: by its kind of bubble, or by its mispricing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar, NamedTuple

import numpy as np
from textual.widget import Widget

from market.analysis.formats.display import HEADINGS
from market.analysis.groups.undecided_text import causes
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.bubbles import category_of_prices, decide_bubble
from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.prices import PricePath
from market.analysis.measures.rows import measure_path
from market.analysis.measures.unknowns import Readings, Verdict
from market.study.definition import Cell, Study
from market.study.folder import Slot
from market.text import counted
from widgets.mispricing import GroupMispricing, MispricingTable
from widgets.shares import GroupShares, SharesTable


class StartedGroup(NamedTuple):
    cell: Cell
    slots: Sequence[Slot]
    colour: str


class Outcomes(ABC):
    """Keeps the outcomes of a study's runs, and shows each group's in `table`."""

    table_title: ClassVar[str]
    measures_explained: ClassVar[str]
    table: Widget

    def __init__(self, study: Study) -> None:
        self._cells = study.cells
        # One game's 60 and another's 14 would hide the very thing that is compared.
        self._is_relative = len({cell.plan.settings.game for cell in study.cells}) > 1

    def chart_title(self, prices: str) -> str:
        return f"{prices} / mean fundamental" if self._is_relative else prices

    def charted(self, cell: Cell, prices: Sequence[float]) -> Sequence[float]:
        """Return a run's prices as the chart has them."""
        if not self._is_relative:
            return prices
        settings = cell.plan.settings
        mean_fundamental = fmean(settings.fundamentals[: settings.periods])
        return [price / mean_fundamental for price in prices]

    @property
    def charted_fundamental(self) -> float:
        first = self._cells[0]
        return self.charted(first, [first.plan.settings.base_economy.fundamental])[0]

    @abstractmethod
    def note(self, slot: Slot) -> None:
        """Work out a run's outcome, if it has ended."""

    @abstractmethod
    def of_run(self, slot: Slot) -> str:
        """Return a few words on a finished run that has been noted, or else ""."""

    @abstractmethod
    def show(self, groups: Sequence[StartedGroup]) -> None:
        """Bring `table` up to date with the runs that have been noted."""

    @abstractmethod
    def of_group(self, cell: Cell, slots: Sequence[Slot]) -> str:
        """Return a phrase on the runs of a group that were begun."""


def outcomes_of(study: Study) -> Outcomes:
    """Go by bubbles if all the study's runs can have the paper's categories, or else by RAD."""
    games = {cell.plan.settings.game for cell in study.cells}
    if any("category" in GAME_MEASURES[game].not_applicable for game in games):
        return Mispricing(study)
    return Bubbles(study)


class Bubbles(Outcomes):
    table_title = "Groups, and their share of bubbles"
    measures_explained = (
        "RD is how far the mean price lay above the fundamental, in fundamentals, and RDMAX the "
        "same for the peak. IQR is the spread of prices. T_peak counts the periods of a bubble's "
        "rise, and HALF those until it has halved. SPEC is the share of bubbles that grew faster "
        "than a rational one, and BIAS the share of seats whose forecasts were biased."
    )
    table: SharesTable

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.table = SharesTable(classes="box")
        self._categories: dict[Slot, str | None] = {}
        self._bubbles: dict[Slot, Verdict | None] = {}

    def note(self, slot: Slot) -> None:
        settings, since = slot.cell.plan.settings, slot.cell.first_period
        if slot.status == "finished":
            self._categories[slot] = category_of_prices(settings, slot.prices, since)
        # A run that failed may have had a bubble before it did.
        if slot.status in ("finished", "failed"):
            self._bubbles[slot] = decide_bubble(settings, slot.prices, since)

    def of_run(self, slot: Slot) -> str:
        category = self._categories.get(slot) or ""
        # Names such as `no-bubble-low-volatility` are long, so their short headings are shown.
        return HEADINGS[category] if category.startswith("no-") else category

    def show(self, groups: Sequence[StartedGroup]) -> None:
        self.table.show(tuple(self._shares_of(*group) for group in groups))

    def _shares_of(self, cell: Cell, slots: Sequence[Slot], colour: str) -> GroupShares:
        categories = tuple(self._categories[slot] for slot in slots if slot in self._categories)
        ended_slots = [slot for slot in slots if slot.status in ("finished", "failed")]
        bubbles = Readings.of(self._bubbles[slot] for slot in ended_slots)
        share_bounds = bubbles.bounds if bubbles.is_measurable else None
        return GroupShares(cell.name, colour, cell.repeats, categories, share_bounds)

    def of_group(self, cell: Cell, slots: Sequence[Slot]) -> str:
        return describe_group_outcome(cell, slots)


class Deviations(NamedTuple):
    rd: float
    rad: float

    def __str__(self) -> str:
        return f"RAD {self.rad:.2f}, RD {self.rd:z.2f}"


class Mispricing(Outcomes):
    table_title = "Groups, and their mean RAD"
    measures_explained = (
        "RD is how far the price lay above the fundamental on average, in fundamentals, and RAD "
        "how far from it on either side. A quote is the price of a period in which nothing traded."
    )
    table: MispricingTable

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.table = MispricingTable(classes="box")
        self._deviations: dict[Slot, Deviations] = {}

    def chart_title(self, prices: str) -> str:
        return f"{super().chart_title(prices)}, with any quotes"

    def note(self, slot: Slot) -> None:
        if slot.status != "finished" or slot in self._deviations:
            return
        if _had_no_orders(slot):  # its prices would pass for perfect pricing
            return
        path = PricePath.under(slot.cell.plan.settings, slot.prices, slot.cell.first_period)
        no_forecasts = np.empty((path.prices.size, 0))
        row = measure_path(path.prices, no_forecasts, path.course, BiasTest())
        self._deviations[slot] = Deviations(row["rd"], row["rad"])

    def of_run(self, slot: Slot) -> str:
        if slot not in self._deviations:
            return "no orders" if slot.status == "finished" else ""
        return f"{self._deviations[slot]}{_about_quotes([slot])}"

    def show(self, groups: Sequence[StartedGroup]) -> None:
        is_one_group = len({cell.group for cell in self._cells}) == 1
        lines = []
        for cell, slots, colour in groups:
            rads = [self._deviations[slot].rad for slot in slots if slot in self._deviations]
            mean_rad = fmean(rads) if rads else None
            finished_count = sum(slot.status == "finished" for slot in slots)
            # The box is narrow, so a group's name that all lines share is left out.
            name = cell.name.removeprefix(f"{cell.group}, ") if is_one_group else cell.name
            lines.append(GroupMispricing(name, colour, cell.repeats, finished_count, mean_rad))
        self.table.show(tuple(lines))

    def of_group(self, cell: Cell, slots: Sequence[Slot]) -> str:
        for slot in slots:
            self.note(slot)
        measured = [slot for slot in slots if slot in self._deviations]
        outcome = "no run to measure"
        if measured:
            rds, rads = zip(*(self._deviations[slot] for slot in measured), strict=True)
            means = Deviations(fmean(rds), fmean(rads))
            outcome = f"{means} in {counted(len(measured), 'run')}{_about_quotes(measured)}"
        if len(measured) < len(slots):
            outcome += f", and {len(slots) - len(measured):,} unfinished or without any order"
        return outcome


def _had_no_orders(slot: Slot) -> bool:
    played = range(slot.cell.first_period, len(slot.prices) + 1)
    return set(slot.quotes.without_orders).issuperset(played)


def _about_quotes(slots: Sequence[Slot]) -> str:
    """Count the quotes among the periods that the study played, as in `, 3 quotes`."""
    count = 0
    for slot in slots:
        count += sum(period >= slot.cell.first_period for period in slot.quotes.periods)
    return f", {counted(count, 'quote')}" if count else ""


def describe_group_outcome(cell: Cell, slots: Sequence[Slot]) -> str:
    """Say how many of a group's runs had a bubble, and how many leave that undecided."""
    settings = cell.plan.settings
    bubbles = Readings.of(decide_bubble(settings, slot.prices, cell.first_period) for slot in slots)
    if bubbles.is_measurable:
        outcome = f"a bubble in {bubbles.values.count(1)} of {counted(len(slots), 'run')}"
        if bubbles.undecided:
            outcome += f", and {len(bubbles.undecided)} undecided, as {causes(bubbles)}"
    else:
        finished_count = sum(slot.status == "finished" for slot in slots)
        outcome = f"{counted(finished_count, 'run')} finished"
        if bubbles.undecided:
            outcome += f", and {causes(bubbles)}"
    return outcome
