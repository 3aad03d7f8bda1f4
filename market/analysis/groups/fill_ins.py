"""Says how many of the people's answers were fill-ins, for a note, a caption or the methods."""

from collections.abc import Iterable

from market.analysis.measures.by_game import GAME_MEASURES, games_of
from market.analysis.measures.series import Series


def fill_in_legend(runs: Iterable[Series]) -> str:
    """Say what a fill-in is, in each game in which these runs have one."""
    games = games_of(series for series in runs if series.absences)
    if len(games) == 1:
        return GAME_MEASURES[games[0]].fill_in_legend
    return " ".join(f"In {game}: {GAME_MEASURES[game].fill_in_legend}" for game in games)


def fill_ins_in_words(runs: Iterable[Series]) -> str:
    """Return a sentence such as "Fill-ins were 3 of the people's 200 answers.", or "" for none."""
    fill_ins = 0
    answers = 0
    for series in runs:
        for span in series.spans:
            fill_ins += series.fill_ins(span)
            if span.occupant.is_person or series.fill_ins(span):
                answers += sum(period >= series.since for period in span.periods)
    if not fill_ins:
        return ""
    return f"Fill-ins were {fill_ins:,} of the people's {answers:,} answers."


def fill_in_note(runs: Iterable[Series]) -> str:
    """Count the fill-ins and say what they are. The result is empty if there were none."""
    runs = list(runs)
    count = fill_ins_in_words(runs)
    return f"{count} {fill_in_legend(runs)}" if count else ""
