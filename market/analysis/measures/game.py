"""How the measures of a run depend on its game. `by_game.py` has each game's."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from market.analysis.measures.learning import SETTLED_PERIODS
from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Bounds
from market.economy import Economy
from market.games.forecasting.economy import as_forecasting
from market.record.spans import Span


class GameMeasures(ABC):
    own: ClassVar[Mapping[str, Bounds]] = MappingProxyType({})
    """The measures of a run that only this game has, each with its possible values."""
    own_of_seat: ClassVar[Mapping[str, Bounds]] = MappingProxyType({})
    known_at_the_end: ClassVar[tuple[str, ...]] = ()
    """The measures of a seat that an unfinished run does not give, even if it is included."""
    own_counts: ClassVar[tuple[str, ...]] = ()
    """What only this game counts in a run. A group adds these up, and takes no mean."""
    not_applicable: ClassVar[tuple[str, ...]] = ()
    """The common measures that are always null in this game."""
    fits_rules: ClassVar[bool]
    """Whether a rule can be fitted to a seat's forecasts."""

    # What is shown unless the user chooses
    headlines: ClassVar[tuple[str, ...]]
    """The measures that a note gives bounds for, and that `spirits power` plans for."""
    compared: ClassVar[tuple[str, ...]]
    compared_for_seat: ClassVar[str]
    effects: ClassVar[tuple[str, ...]]

    fill_in_legend: ClassVar[str]
    kinds_of_run: ClassVar[Mapping[bool, str]]
    """Words for the runs of which `is_wild` is true, and for those of which it is false."""

    @abstractmethod
    def is_wild(self, measures: Mapping[str, Any]) -> bool | None:
        """Return whether a run is of the kind with a bubble, or `None` if it does not say.

        Many measures cluster around one value in such runs, and around another in calm ones.
        """

    @abstractmethod
    def scale(self, fundamentals: Floats) -> Floats | float:
        """Return what RD, RAD and RDMAX divide the gaps between price and fundamental by."""

    @abstractmethod
    def shocks(self, path: PricePath) -> list[int]:
        """Return the indices of the periods that begin with a shock."""

    def mean_points(self, errors: Floats, economy: Economy) -> float | None:
        """Return the mean pay for forecasts with these errors, or `None` if they are unpaid."""
        return None

    def of_run(self, series: Series, common: Mapping[str, Any], so_far: bool) -> dict[str, Any]:
        """Return the run's `own` measures and counts, and any of the `common` that they change."""
        return {}

    def of_span(self, series: Series, span: Span) -> dict[str, Any]:
        """Return the measures in `own_of_seat` for one occupant of a seat."""
        return {}


class ForecastingMeasures(GameMeasures):
    fits_rules = True
    headlines = ("bubble", "rd")
    compared = ("rd",)
    compared_for_seat = "earnings"
    effects = ("bubble", "rd", "rdmax", "earnings")
    fill_in_legend = (
        "A fill-in takes the place of a person who did not answer in time. It moves the price, "
        "earns nothing, and is in no measure of forecasts."
    )
    kinds_of_run = MappingProxyType({True: "with a bubble", False: "without a bubble"})

    def is_wild(self, measures: Mapping[str, Any]) -> bool | None:
        bubble = measures["bubble"]
        return bubble if isinstance(bubble, bool) else None

    def scale(self, fundamentals: Floats) -> Floats:
        return fundamentals  # each period's own, as in the paper's A.4

    def shocks(self, path: PricePath) -> list[int]:
        """Return the moves of a fundamental that stood long enough for a price to settle on it.

        So a fundamental that drifts in every period has no shocks.
        """
        moves = (np.flatnonzero(np.diff(path.fundamentals)) + 1).tolist()
        shocks = []
        for previous_move, move in itertools.pairwise([0, *moves]):
            if move - previous_move >= SETTLED_PERIODS:
                shocks.append(move)
        return shocks

    def mean_points(self, errors: Floats, economy: Economy) -> float:
        known_errors = errors[np.isfinite(errors)]
        return sum(map(as_forecasting(economy).payoff, known_errors.tolist())) / known_errors.size
