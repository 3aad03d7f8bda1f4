"""What the report's methods say of the forecasting game."""

from collections.abc import Sequence

from market.analysis.groups.group import Group
from market.analysis.measures.learning import BAND

BIAS_TEST_NAMES = {
    "robust": "a score test whose variance allows for overlapping forecasts",
    "classic": "an F-test with classical errors",
    "hc3": "an F-test with heteroskedasticity-robust (HC3) errors",
    "hac": "an F-test with Newey-West errors",
}
# The settings that a rule uses. Any other uses only `noise`.
SETTINGS_BY_RULE = {
    "rule:trend": ("noise", "gain"),
    "rule:switching": ("noise", "intensity", "fitness_memory", "inertia"),
}
FILL_IN_METHOD = (
    "For a person who did not answer in time, the market took the latest price, or in period 1 "
    "the middle of the opening range. That fill-in entered the price and earned nothing, and it "
    "is left out of errors, bias tests, mean earnings and fitted rules."
)


def paragraphs(groups: Sequence[Group]) -> list[str]:
    """Return the paragraphs on the market, and on how it is measured."""
    texts = [
        "The market is the learning-to-forecast experiment of Hommes, Sonnemans, Tuinstra and "
        "van de Velden (2008), as adapted for language models in “Machine Spirits” (arXiv "
        "2604.18602). In period t each seat forecasts the price of period t+1. The price is the "
        "mean forecast plus the dividend, divided by one plus the interest rate. The fundamental "
        "f is the dividend divided by the interest rate."
    ]
    if not all(group.is_papers_kind for group in groups):
        texts.append(
            "In other economies, after Heemeijer, Hommes, Sonnemans and Tuinstra (2009), the price "
            "is f + slope × (mean forecast − f) + noise. With a horizon of 1, the forecasts are of "
            f"that same period. A run has converged once its price stays within {BAND:.0%} of f."
        )
    bias_test = groups[0].bias
    texts.append(
        "A bubble is a price above 5f for three periods in a row. It is speculative if ln(price "
        "− f) grows faster than ln(1 + r) up to the first deceleration, by a one-sided t-test at "
        "5%. SPEC is the share of bubbles for which that is shown. The half-life is averaged over "
        "the bubbles that halved. A seat is biased if the regression of price on forecast rejects "
        f"intercept 0 and slope 1 at {bias_test.level * 100:g}%, by "
        f"{BIAS_TEST_NAMES[bias_test.errors]}. Each figure is a mean over the runs that decide it."
    )
    return texts
