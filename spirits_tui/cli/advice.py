"""Sentences that the console and the headless commands both say."""

import shlex
import shutil
import sys
from pathlib import Path

from backends.remote.access import route_to_agree
from market.play.cost import describe_bill
from market.play.run import Run
from market.record.state import Bill
from market.text import counted
from spirits_tui.runtime import trusted_keys


def command() -> str:
    """How the user can call us again; after `make run`, the environment is not on their PATH."""
    program = Path(sys.argv[0])
    if program.name != "spirits" or shutil.which("spirits"):
        return "spirits"
    return shlex.quote(str(program))


def parting_words(run: Run) -> str:
    state = run.state
    bill = f"Used {describe_bill(state.bill)}.\n" if state.bill != Bill() else ""
    if state.finished and run.all_written:
        return (
            f"{bill}Finished {counted(state.settings.periods, 'period')}. The run is saved in "
            f"{run.path}"
        )
    trust = [word for name in _trusted_so_far(run) for word in ("--trust", name)]
    return (
        f"{bill}Stopped after {len(state.prices)} of {state.settings.periods} periods. To carry "
        f"on:\n  {command()} resume {shlex.join([str(run.path), *trust])}"
    )


def _trusted_so_far(run: Run) -> list[str]:
    """The files and addresses that the run has used, and that its file cannot vouch for."""
    settings = run.state.settings
    names = sorted(settings.code_files & run.trusted)
    if run.seated:
        routes = filter(None, map(route_to_agree, settings.model_seats.values()))
        names += sorted({route.origin for route in set(routes) - trusted_keys.remembered()})
    return names
