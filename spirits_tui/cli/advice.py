"""Tells the user, as a command ends, where their run is and how to carry it on."""

import shlex
import shutil
import sys
from pathlib import Path

from backends.remote.access import key_route_needing_consent
from market.play.cost import describe_bill
from market.play.run import Run
from market.record.bill import Bill
from market.text import counted
from spirits_tui.runtime import trusted_keys


def program_name() -> str:
    """Return what the user must type to run this program again.

    That is `spirits`, unless it is not on their PATH, as after `make run`. Then it is the path by
    which it was started.
    """
    program = Path(sys.argv[0])
    if program.name != "spirits" or shutil.which("spirits"):
        return "spirits"
    return shlex.quote(str(program))


def closing_message(run: Run) -> str:
    """Return what a run has used, and either where it is saved or the command that resumes it."""
    state = run.state
    lines = []
    if state.bill != Bill():
        lines.append(f"Used {describe_bill(state.bill)}.")

    if state.finished and run.all_written:
        periods = counted(state.settings.periods, "period")
        lines.append(f"Finished {periods}. The run is saved in {run.path}")
    else:
        arguments = [str(run.path)]
        for name in _needed_trust(run):
            arguments += ["--trust", name]
        lines.append(
            f"Stopped after {len(state.prices)} of {state.settings.periods} periods. To carry on:"
        )
        lines.append(f"  {program_name()} resume {shlex.join(arguments)}")
    return "\n".join(lines)


def _needed_trust(run: Run) -> list[str]:
    """Return the Python files and addresses that `resume` will need `--trust` for.

    The user has agreed to them for this command, but a run file cannot carry that agreement.
    """
    settings = run.state.settings
    files = sorted(settings.code_files & run.trusted)
    # Only once the seats have been taken is it certain that the user agreed to their addresses.
    if not run.seated:
        return files

    remembered_routes = trusted_keys.remembered()
    addresses = set()
    for seat in settings.model_seats.values():
        route = key_route_needing_consent(seat)
        if route and route not in remembered_routes:
            addresses.add(route.origin)
    return files + sorted(addresses)
