"""What a user should be told as a run goes on, in the console and headless alike.

Each thing is said once.
"""

from collections.abc import Callable

from backends.catalogue import resolve
from backends.protocol import Completion, ModelSpec
from backends.thinking import has_thought
from market.play.cost import estimate
from market.play.run import Run
from market.record.events import Attempt, Event, ModelReady, Seated, SettingsChanged
from market.settings.changes import describe_change
from spirits_tui.runtime.readiness import retirements


class Notices:
    def __init__(self, run: Run, said: set[str] | None = None, *, with_cost: bool = True) -> None:
        """The runs of a study share one `said`."""
        self._with_cost = with_cost
        self._run = run
        self._settings = run.state.settings
        self._identities = {number: seat.identity for number, seat in run.state.seats.items()}
        self._said = set() if said is None else said

    def pass_on(self, event: Event, tell: Callable[[str], None]) -> None:
        found = []
        match event:
            case Seated():
                found = self._before_play()
            case ModelReady():
                found = self._about_model(event)
            case Attempt() if event.messages:
                found = about_reply(self._settings.model_seats[event.seat], event.reply)
            case SettingsChanged():
                found = [
                    f"From period {event.period}: "
                    f"{describe_change(self._settings, event.settings)}."
                ]
                self._settings = event.settings
        for notice in found:
            if notice not in self._said:
                self._said.add(notice)
                tell(notice)

    def _before_play(self) -> list[str]:
        state = self._run.state
        found = retirements(state.settings)
        cost = estimate(state.settings, state.header.templates, self._run.tariffs, state.period)
        if self._with_cost and (cost.high or cost.unpriced_seats):
            found.append(f"Expected cost{' of the rest' if state.prices else ''}: {cost}.")
        return found

    def _about_model(self, event: ModelReady) -> list[str]:
        found = []
        before = self._identities[event.seat]
        now = event.identity
        if now.get("device") == "cpu" and self._settings.layout == "paper":
            found.append(
                "On a CPU, --layout brief or compact is several times faster. Each is another "
                "treatment."
            )
        if isinstance(defaults := now.get("server_defaults"), dict):
            values = ", ".join(f"{name} {value:g}" for name, value in defaults.items())
            found.append(f"{now['server']} adds its own sampling where a seat sets none: {values}.")
        changed = [key for key in now if before.get(key) != now[key]]
        if changed and before.get("source") == now.get("source"):
            found.append(
                f"{now['source']} is not as it was earlier in this run ({', '.join(changed)} "
                "changed), so the run may differ from one played straight through. The change is "
                "recorded."
            )
        return found


def about_reply(spec: ModelSpec, reply: Completion) -> list[str]:
    entry = resolve(spec.model)
    found = list(reply.notes)
    if reply.dropped:
        found.append(f"{entry.name} does not accept, so was not sent: {', '.join(reply.dropped)}.")
    if spec.reasoning == "off" and has_thought(reply):
        found.append(
            f"{entry.name} thinks although reasoning is off, so this is not a run without "
            "reasoning."
        )
    if not entry.is_local and reply.model != entry.location:
        found.append(f"{entry.name} was answered by {reply.model}.")
    return found
