"""The methods section, written from what the runs record was done."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from market.analysis.groups.cautions import departures
from market.analysis.groups.grouping import Group
from market.analysis.measures.learning import BAND
from market.analysis.measures.series import Series
from market.record.spans import Occupant
from market.seats.kinds.model import ModelSettings
from market.seats.loader import FIELDS
from market.seats.registry import kind_of
from market.settings.differences import SEAT_TREATMENTS
from market.text import counted, seats_in_words

BIAS_TESTS = {
    "robust": "a score test whose variance allows for overlapping forecasts",
    "classic": "an F-test with classical errors",
    "hc3": "an F-test with heteroskedasticity-robust (HC3) errors",
    "hac": "an F-test with Newey-West errors",
}
RULE_SETTINGS = {
    "rule:trend": ("gain",),
    "rule:switching": ("intensity", "fitness_memory", "inertia"),
}
UNREMARKABLE = ("", "default", "False")
MOST_SEEDS = 12


def general(groups: Sequence[Group]) -> list[str]:
    bias = groups[0].bias
    others = [
        "In other economies, after Heemeijer, Hommes, Sonnemans and Tuinstra (2009), the price is "
        "f + slope × (mean forecast − f) + noise. With a horizon of 1, the forecasts are of that "
        f"same period. A run has converged once its price stays within {BAND:.0%} of f."
    ]
    return [
        "The market is the learning-to-forecast experiment of Hommes, Sonnemans, Tuinstra and "
        "van de Velden (2008), as adapted for language models in “Machine Spirits” (arXiv "
        "2604.18602). In period t each seat forecasts the price of period t+1. The price is the "
        "mean forecast plus the dividend, divided by one plus the interest rate. The fundamental "
        "f is the dividend divided by the interest rate.",
        *([] if all(group.is_papers_kind for group in groups) else others),
        "A bubble is a price above 5f for three periods in a row. It is speculative if ln(price "
        "− f) grows faster than ln(1 + r) up to the first deceleration, by a one-sided t-test at "
        "5%. SPEC is the share of bubbles for which that is shown. The half-life is averaged over "
        "the bubbles that halved. A seat is biased if the regression of price on forecast rejects "
        f"intercept 0 and slope 1 at {bias.level * 100:g}%, by {BIAS_TESTS[bias.errors]}. Each "
        "figure is a mean over the runs that decide it.",
    ]


def of_group(group: Group) -> str:
    runs = group.runs or group.left_out
    length = _setting(runs, "periods")
    sentences = [f"{counted(len(runs), 'run')} of {length} periods, with {_economy(runs)}."]
    if (events := _setting(runs, "events")) != "none":
        sentences.append(f"Events: {events}.")
    if played := [series for series in runs if not series.imported]:
        sentences += _played(played)
    if imported := [series for series in runs if series.imported]:
        sentences += _imported(imported, len(runs))
    if group.runs and group.left_out:
        unfinished = counted(len(group.left_out), "more run")
        sentences.append(f"Unfinished, and counted only where already decided: {unfinished}.")
    if group.copies:
        sentences.append(f"Left out as copies of others: {counted(len(group.copies), 'run')}.")
    return " ".join(sentences)


def _either(values: Iterable[object]) -> str:
    return " or ".join(map(str, dict.fromkeys(values)))


def _setting(runs: Sequence[Series], key: str) -> str:
    return _either(series.treatment[key] for series in runs if key in series.treatment)


def _economy(runs: Sequence[Series]) -> str:
    runs = [series for series in runs if series.fundamental_known]
    if not runs:
        return "a fundamental that the data do not give"
    economies = [series.settings.base_economy for series in runs]
    is_usual = all(each.is_papers_kind and not each.price_noise for each in economies)
    keys = dict.fromkeys(
        key for each in economies for key in (each.public_facts if is_usual else each.terms)
    )
    *first, last = (f"{key} {_setting(runs, key)}" for key in keys)
    return f"{', '.join(first)} and {last}"


def _imported(runs: Sequence[Series], total: int) -> list[str]:
    which = "The data were" if len(runs) == total else f"Of these, {len(runs)} were"
    seats = _either(len(series.settings.seats) or "no recorded" for series in runs)
    sentences = [
        f"{which} imported, with {seats} seats.",
        "The economy is assumed, unless the data or the user gave it.",
    ]
    for key in (*SEAT_TREATMENTS, "settings", "treatment"):
        if stated := _either(series.labels[key] for series in runs if series.labels.get(key)):
            sentences.append(f"They give {key} as {stated}.")
    if missed := sum(series.missed for series in runs):
        sentences.append(f"Left out, and not filled in: {counted(missed, 'missed forecast')}.")
    return sentences


def _played(runs: Sequence[Series]) -> list[str]:
    seeds = list(dict.fromkeys(series.draws for series in runs))
    listed = " / ".join(seeds) if any(";" in each for each in seeds) else ", ".join(seeds)
    if len(seeds) > MOST_SEEDS:
        listed = f"{len(seeds)}, each recorded in its run file"
    sentences = [
        f"Forecasts were capped at {_setting(runs, 'cap')}.",
        f"Seats: {_either(series.labels['lineup'] for series in runs)}.",
        f"Seeds: {listed}.",
    ]
    if parents := {series.labels["parent"] for series in runs if "parent" in series.labels}:
        sentences.append(f"Forks keep the early periods of {counted(len(parents), 'parent run')}.")
    if (since := _either(series.since for series in runs)) != "1":
        sentences.append(f"Measures count from period {since}.")
    if changes := _either(series.changes for series in runs if series.changes):
        sentences.append(f"Changed under way, {changes}.")
    if asked := [series for series in runs if series.treatment["prompts"] != "none"]:
        sentences.append(
            f"Prompts had the {_setting(asked, 'layout')} layout and "
            f"{_setting(asked, 'instructions')} instructions. A seat had "
            f"{_setting(asked, 'attempts')} attempts a period, and on_failure was "
            f"{_setting(asked, 'on_failure')}."
        )
    if providers := _setting(runs, "served_by"):
        sentences.append(f"A gateway passed the calls to {providers}.")
    if fingerprints := _setting(runs, "fingerprint"):
        sentences.append(f"The server's fingerprint was {fingerprints}.")
    return sentences + _occupants(runs) + departures(runs)


def _occupants(runs: Sequence[Series]) -> list[str]:
    """A sentence for each occupant: its seats and periods, what it was sent, and what answered."""
    seats = defaultdict(set)
    members = defaultdict(set)
    for series in runs:
        occupants = Counter(span.seat for span in series.spans)
        for span in series.spans:
            shared = occupants[span.seat] > 1
            key = (span.occupant, f", periods {span.when}" if shared else "")
            seats[key].add(span.seat)
            members[key].add(series)
    sentences = []
    for key, numbers in seats.items():
        occupant, when = key
        some = f", in {counted(len(members[key]), 'run')}" if len(members[key]) < len(runs) else ""
        sentences.append(
            f"{seats_in_words(sorted(numbers)).capitalize()}{when}{some}: {_described(occupant)}."
        )
    return sentences


def _settings_only_for(backend: str) -> list[str]:
    """The settings whose description begins `Local:` or `API:`, which the other kind ignores."""
    fields = ModelSettings.model_fields
    return [key for key in fields if (fields[key].description or "").startswith(f"{backend}:")]


def _described(occupant: Occupant) -> str:
    settings = dict(occupant.settings)
    if occupant.model == "human":
        return "a person"
    if occupant.model.startswith("rule:"):
        keys = ("noise", *RULE_SETTINGS.get(occupant.model, ()))
        return f"{occupant.title} with " + " and ".join(f"{key} {settings[key]}" for key in keys)
    if kind_of(occupant.model) is not ModelSettings:
        return ", ".join(filter(None, [occupant.title, occupant.in_words()]))
    unsent = dict(occupant.unsent)
    in_force = (
        settings
        | dict(occupant.backend_chose)
        | {key: sent or occupant.fate(key) for key, sent in unsent.items()}
    )
    if in_force["instruction"]:
        in_force["instruction"] = f"“{in_force['instruction']}”"
    is_local = "SHA-256" in occupant.answered_by
    if is_local and in_force["thinking_budget"] == "0" and settings["reasoning"] != "off":
        in_force["reasoning"] = "not possible"
    of_other_kinds = FIELDS.keys() - ModelSettings.model_fields.keys()
    irrelevant = ("model", *of_other_kinds, *_settings_only_for("API" if is_local else "Local"))
    words = [
        f"{key} {value}"
        for key, value in in_force.items()
        if key not in irrelevant and (value not in UNREMARKABLE or key == "grammar")
    ]
    return f"{occupant.title} with {', '.join(words)}; answered by {occupant.answered_by}"
