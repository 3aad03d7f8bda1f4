"""The public Python API. All other modules may change between releases.

    from spirits_tui import api

    path = api.run_market(seats="4xrule:trend,2xrule:fundamental", seed=1)
    api.load_runs(path).table("runs")

Every function also works in a notebook, where an event loop is already running.
"""

from backends.protocol import BackendError
from market.errors import InputError, MarketStopped
from spirits_tui.api.asking import ask_seat, redraw_answer
from spirits_tui.api.loading import fetch_data, load_runs
from spirits_tui.api.packing import pack, rebuild
from spirits_tui.api.playing import fork_run, resume_run, run_market, run_study
from spirits_tui.api.probes import classify, probe_aggressiveness, probe_leakage, probe_reasons
from spirits_tui.api.runs import Runs
from spirits_tui.api.sharing import share_run
from spirits_tui.api.verifying import verify

__all__ = [
    "BackendError",
    "InputError",
    "MarketStopped",
    "Runs",
    "ask_seat",
    "classify",
    "fetch_data",
    "fork_run",
    "load_runs",
    "pack",
    "probe_aggressiveness",
    "probe_leakage",
    "probe_reasons",
    "rebuild",
    "redraw_answer",
    "resume_run",
    "run_market",
    "run_study",
    "share_run",
    "verify",
]
