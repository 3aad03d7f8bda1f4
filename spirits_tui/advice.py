"""Sentences that the console and the headless commands both say."""

import shlex
import shutil
import sys
from pathlib import Path

from market.events import ModelReady
from market.run import Run
from market.state import RunState
from market.text import counted


def command() -> str:
    """How the user can call us again; after `make run`, the environment is not on their PATH."""
    program = Path(sys.argv[0])
    if program.name != "spirits" or shutil.which("spirits"):
        return "spirits"
    return shlex.quote(str(program))


def parting_words(run: Run) -> str:
    state = run.state
    if state.finished and run.all_written:
        return f"Finished {counted(state.settings.periods, 'period')}. The run is saved in {run.path}"
    return (
        f"Stopped after {len(state.prices)} of {state.settings.periods} periods. To carry on:\n"
        f"  {command()} resume {shlex.quote(str(run.path))}"
    )


class ModelWatch:
    """Notices what a user should know about the models as they take their seats. Each thing is said once."""

    def __init__(self, state: RunState) -> None:
        self._layout = state.settings.layout
        self._before = {number: seat.identity for number, seat in state.seats.items()}
        self._said: set[str] = set()

    def notices(self, event: object) -> list[str]:
        found = self._about_model(event) if isinstance(event, ModelReady) else []
        fresh = [notice for notice in found if notice not in self._said]
        self._said.update(fresh)
        return fresh

    def _about_model(self, event: ModelReady) -> list[str]:
        found, before, now = [], self._before[event.seat], event.identity
        if now.get("device") == "cpu" and self._layout == "paper":
            found.append("On a CPU, --layout compact is several times faster. It is a different treatment.")
        if before.get("source") == now.get("source"):
            changed = [key for key in now if key in before and before[key] != now[key]]
            if changed:
                found.append(
                    f"{now['source']} is not as it was earlier in this run ({', '.join(changed)} changed), "
                    "so the run may differ from one played straight through. The change is recorded."
                )
        return found
