"""Keeps the runs of other games from the probes that were made for forecasts."""

from collections.abc import Iterable, Iterator

from market.games.forecasting.economy import as_forecasting
from market.record.state import RunState


def forecasting_runs(runs: Iterable[RunState], probe: str, advice: str = "") -> Iterator[RunState]:
    """Yield the runs, and raise `InputError` about `probe` at the first of another game.

    To leave such a run out would give a table of other runs than the user named.
    """
    for state in runs:
        remedy = f"Leave out the run {state.id}, and any others of that game. {advice}"
        as_forecasting(state.settings.base_economy, probe, remedy)
        yield state
