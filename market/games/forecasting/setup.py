"""Turns a market's settings into a forecasting economy, and refuses those that do not fit it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from market.games.forecasting.economy import (
    ECONOMIES,
    PAPER_ECONOMY,
    AssetEconomy,
    EconomyName,
    ForecastEconomy,
    without_float_error,
)


# Cached because a market's economy is read for every seat in every period.
@lru_cache(maxsize=256)
def build_economy(
    economy: EconomyName, interest: float, dividend: float, **overrides: Any
) -> ForecastEconomy:
    """Return the economy of this name, with each of `overrides` that is not `None`."""
    usual = AssetEconomy.of(interest, dividend) if economy == "asset" else ECONOMIES[economy]
    changes = {key: value for key, value in overrides.items() if value is not None}
    return replace(usual, **changes)


def check_economy(values: Mapping[str, Any], given: set[str]) -> dict[str, Any]:
    """Check that the economy's settings suit its kind, and give an asset market one form."""
    name = values["economy"]
    if name == "asset":
        return _as_interest_and_dividend(values, given)

    # The other economies have no interest or dividend. `changed` raises if either was set.
    asset_terms = {}
    for key, default in PAPER_ECONOMY.public_facts.items():
        if values[key] != default:
            asset_terms[key] = values[key]
    ECONOMIES[name].changed(asset_terms)

    slope = values["slope"]
    if slope and (slope < 0) != (name == "negative"):
        raise ValueError(
            f"A slope of {slope:g} is not {name} feedback, which is what the "
            "instructions would describe. Change the slope's sign, or the economy."
        )
    return {}


def _as_interest_and_dividend(values: Mapping[str, Any], given: set[str]) -> dict[str, Any]:
    """Convert an asset market's slope and fundamental, so that equal markets compare equal."""
    slope, fundamental = values["slope"], values["fundamental"]
    terms: dict[str, float] = {key: values[key] for key in given & {"interest", "dividend"}}
    if fundamental is not None:
        terms["fundamental"] = fundamental
    if slope is not None:
        if "interest" in given or not 0.5 <= slope < 1:
            raise ValueError(
                "In the asset economy the slope is 1 / (1 + interest), from 0.5 to under 1. "
                "Give one of the two, or set economy to positive or negative."
            )
        terms["interest"] = without_float_error(1 / slope - 1)
    economy = PAPER_ECONOMY.changed(terms)  # which also refuses an interest of 0
    if slope is None and fundamental is None:
        return {}
    return economy.public_facts | {"slope": None, "fundamental": None}
