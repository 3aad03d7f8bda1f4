"""The methods section, written from the runs' own settings."""

from collections.abc import Sequence

from market.analysis.groups import Group
from market.analysis.series import SEAT_TREATMENTS
from market.text import counted

ERROR_MODELS = {"classic": "classical", "hc3": "heteroskedasticity-robust (HC3)", "hac": "Newey-West"}


def general(groups: Sequence[Group]) -> list[str]:
    bias = groups[0].bias
    return [
        "The market is the learning-to-forecast experiment of Hommes, Sonnemans, Tuinstra and van de Velden (2008), "
        "as adapted for language models in “Machine Spirits” (arXiv 2604.18602). In period t each seat forecasts the "
        "price of period t+1. The price is the mean forecast plus the dividend, divided by one plus the interest rate. "
        "The fundamental f is the dividend divided by the interest rate.",
        "A bubble is a price above 5f for three periods in a row. It is speculative if ln(price − f) grows faster than "
        "ln(1 + r) up to the first deceleration, by a one-sided t-test at 5%. A seat is biased if the regression of "
        f"price on forecast rejects intercept 0 and slope 1, by an F-test at {bias.level * 100:g}% with "
        f"{ERROR_MODELS[bias.errors]} errors. Each figure is a mean over runs.",
    ]


def of_group(group: Group) -> str:
    runs = group.runs or group.left_out

    def setting(key: str) -> str:
        return " or ".join(dict.fromkeys(series.treatment[key] for series in runs if key in series.treatment))

    def listed(values: list[object]) -> str:
        return " or ".join(map(str, dict.fromkeys(values)))

    text = (
        f"{counted(len(runs), 'run')} of {listed([series.settings.periods for series in runs])} periods, "
        f"with interest {setting('interest')} and dividend {setting('dividend')}"
    )
    if all(series.imported for series in runs):
        seats = listed([len(series.settings.seats) or "no recorded" for series in runs])
        stated = "".join(f" Its {key} is {setting(key)}." for key in SEAT_TREATMENTS if setting(key))
        return f"{text} assumed, and {seats} seats. The data were imported.{stated}"
    seeds = [str(series.settings.seed) for series in runs]
    text += f", forecasts capped at {setting('cap')}. Seats: {listed([series.settings.lineup for series in runs])}. "
    text += f"Seeds: {', '.join(seeds) if len(seeds) <= 12 else f'{len(set(seeds))}, each recorded in its run file'}."
    keys = ["noise", "gain"] if "rule:" in setting("model") else []
    if any(series.settings.models for series in runs):
        text += f" Prompts had the {setting('layout')} layout and {setting('instructions')} instructions."
        keys += [key for key in SEAT_TREATMENTS[1:-2] if setting(key) not in ("", "default")]
    text += " Settings: " + "; ".join(f"{key} {setting(key)}" for key in keys) + "." if keys else ""
    if models := sorted({model for series in runs for model in series.models}):
        text += f" Answered by {', '.join(models)}."
    if setting("seats_changed_in") != "none":
        text += f" Seats were changed during the run (period {setting('seats_changed_in')})."
    return text
