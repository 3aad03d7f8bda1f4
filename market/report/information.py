"""Sentences for the Methods that say what the settings of information and wording mean."""

from collections.abc import Iterable

from market.record.spans import Occupant

FACT_MEANINGS = {
    "mean_forecast": "the mean of the forecasts given in earlier periods",
    "forecasts": "each seat's forecasts from earlier periods",
    "seat_count": "the number of seats",
    "equation": "the price equation then in force",
    "fundamental": "the fundamental then in force",
}
SETTING_MEANINGS = {
    "history": (
        "A seat with history N was shown the prices and forecasts of the last N periods only. Its "
        "total points, and any remembered replies, notes, messages and news, could reach further "
        "back."
    ),
    "signal_sd": (
        "A seat with a signal_sd was privately given, in each period, the fundamental plus an "
        "independent normal error with that standard deviation, and was told so."
    ),
    "seat_layout": "A seat_layout replaced the market's layout for that seat.",
    "seat_instructions": (
        "Seat_instructions, named by file and hash, replaced the market's for that seat."
    ),
}


def information_sentences(occupants: Iterable[Occupant]) -> list[str]:
    """Explain each such setting that some occupant had."""
    all_settings = [dict(occupant.settings) for occupant in set(occupants)]
    facts = {fact for values in all_settings for fact in values.get("sees", "").split("+")}

    sentences = []
    for fact, meaning in FACT_MEANINGS.items():
        if fact in facts:
            sentences.append(f"A seat that sees {fact} was told {meaning}.")
    for key, sentence in SETTING_MEANINGS.items():
        if any(values.get(key, "default") != "default" for values in all_settings):
            sentences.append(sentence)
    if any(values.get("wording", "1") != "1" for values in all_settings):
        sentences.append("Wordings 2 to 5 give the facts of wording 1 in other words and order.")
    return sentences
