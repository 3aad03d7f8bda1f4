"""Looks up the published result of the experiment with people, which `--human` marks."""

from collections.abc import Sequence

from market.analysis.groups.group import Group
from market.analysis.groups.same_market import difference_from_human_market
from market.analysis.measures import published
from market.analysis.measures.rows import MEASURES
from market.errors import InputError
from market.games.forecasting.economy import as_forecasting


def published_human_value(groups: Sequence[Group], measure: str) -> float:
    """Return the value that the paper's Table 2 gives for the people of Hommes et al. (2008).

    It is an error if the runs cannot fairly be compared with that value.
    """
    for group in groups:
        economy = group.every_run[0].settings.base_economy
        as_forecasting(economy, "The published human row", remedy="Leave out --human.")
    human_row = published.people()
    if measure not in human_row:
        choices = ", ".join(key for key in human_row if key in MEASURES)
        raise InputError(f"The published human row has no {measure}. Choose one of {choices}.")
    for group in groups:
        for series in group.every_run:
            difference = difference_from_human_market(series)
            if difference:
                raise InputError(
                    f"The published human row is of the paper's market, and {group.name} has "
                    f"{difference}. Leave out --human."
                )
    if measure == "bias" and groups[0].bias.errors == "robust":
        raise InputError(
            "The published BIAS of people comes from a regression's F-test. Add --bias-errors "
            "classic, or leave out --human."
        )
    return float(human_row[measure])
