"""The fork dialog."""

from pathlib import Path

from backends.home import runs_dir
from market.errors import InputError
from market.play.run import Run
from market.record.state import RunState
from market.settings.changes import change_market, change_seat
from spirits_tui.console.host import Host
from spirits_tui.console.screens.dialogs import Field, FormDialog
from spirits_tui.console.screens.remedies import check_models, seat_names

ADVICE = (
    "A new run that keeps the periods before this one and plays on. This run is not touched. "
    "The new model and the instruction go to the seats that you list."
)


def open_fork_dialog(app: Host, state: RunState, path: Path | None, at: int) -> None:
    if state.imported or path is None or not path.exists():
        app.complain("Only a run that was played here, and has started, can be forked.")
        return

    def fork(period: str, seed: str, seats: str, model: str, instruction: str) -> Run:
        run = Run.fork(path, _whole_number(period, "period"), runs_dir())
        settings = change_market(run.state.settings, {"seed": seed})
        changes = {
            key: value for key, value in (("model", model), ("instruction", instruction)) if value
        }
        chosen = (
            settings.seat_numbers if seats.lower() == "all" else seats.replace(",", " ").split()
        )
        if changes and not chosen:
            raise InputError("List the seats to change, such as 1,2 or all.")
        for seat in chosen:
            settings = change_seat(settings, _whole_number(str(seat), "seat"), changes)
        run.change(check_models(settings))
        return run

    fields = [
        Field("From period", str(at)),
        Field("Seed", str(state.settings_in(at).seed)),
        Field("Seats", "1", "such as 1,2 or all"),
        Field("New model", "", "unchanged; try rule:fundamental", seat_names()),
        Field("Instruction", "", "text to add to their system prompt"),
    ]
    dialog = FormDialog("Fork", ADVICE, fields, fork)
    app.push_screen(dialog, lambda run: app.open(run) if run else None)


def _whole_number(text: str, what: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise InputError(f"The {what} must be a whole number, not '{text}'.")
    return int(text)
