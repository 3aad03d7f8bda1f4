"""What a user should be told as a run goes on, in the console and headless alike.

Each thing is said once.
"""

from collections.abc import Callable

from backends.catalogue import resolve
from backends.protocol import Completion, Identity, ModelSpec, Unhonoured
from backends.thinking import has_thought
from market.play.cost import estimate
from market.play.file_size import WORTH_A_WORD, expected_bytes, gigabytes
from market.play.run import Run
from market.record.change_labels import takeovers_by_models
from market.record.events import Attempt, Event, ModelReady, Seated, SettingsChanged
from market.record.stages import coming_changes, coming_settings
from market.record.state import RunState
from market.seats.kinds.model import ModelSettings
from market.settings.differences import describe_change, model_takes_over, plain
from market.settings.market import MarketSettings
from market.settings.reach import cap_remarks
from spirits_tui.runtime.readiness import retirements

ONLY_EXPLAINS = ("from_file", "unused_from_file", "unhonoured", "dropped")
"""Keys of a local model's identity that tell where the others' values came from."""
TAKEOVERS = {
    "inherit": "The new model is shown its predecessor's replies as its own, and the cap if that "
    "was found. takeover=fresh hides both.",
    "fresh": "The new model is shown the seat's forecasts and points, but not its predecessor's "
    "replies, nor the cap.",
}


class Notices:
    def __init__(self, run: Run, said: set[str] | None = None, *, with_cost: bool = True) -> None:
        """The runs of a study share one `said`."""
        self._with_cost = with_cost
        self._run = run
        self._settings = run.state.settings
        self._identities = {number: seat.identity for number, seat in run.state.seats.items()}
        self._said = set() if said is None else said
        self._first_served: dict[tuple[str, str], str] = {}
        for seat in run.state.seats.values():  # a resumed run is compared with its beginning
            for attempts in seat.attempts.values():
                for attempt in attempts:
                    self._about_serving(attempt.reply)

    def pass_on(self, event: Event, tell: Callable[[str], None]) -> None:
        found = []
        match event:
            case Seated():
                found = self._before_play()
            case ModelReady():
                found = self._about_model(event)
            case Attempt() if event.messages:
                found = about_reply(self._settings.model_seats[event.seat], event.reply)
                found += self._about_default_reasoning(event.seat)
                found += self._about_serving(event.reply)
            case SettingsChanged():
                found = _about_change(self._settings, event)
                self._settings = event.settings
        for notice in found:
            if notice not in self._said:
                self._said.add(notice)
                tell(notice)

    def _before_play(self) -> list[str]:
        state = self._run.state
        found = retirements(state.settings) + cap_remarks(state.settings)
        found += _about_coming_changes(state)
        if state.changes and state.changes[-1].period == state.period > 1:
            found += [TAKEOVERS[takeover] for takeover in takeovers_by_models(state)[-1:]]
        whole_run = state.settings.model_copy(
            update={"periods": coming_settings(state)[-1].periods}
        )
        cost = estimate(whole_run, state.header.templates, self._run.tariffs, state.period)
        if self._with_cost and (cost.high or cost.unpriced_seats):
            found.append(f"Expected cost{' of the rest' if state.prices else ''}: {cost}.")
        size = expected_bytes(state.settings, state.header.templates, state.period)
        if self._with_cost and size >= WORTH_A_WORD:
            found.append(f"The run file will grow by about {gigabytes(size)}.")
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
        if before.get("source") == now.get("source") and (changes := _changes(before, now)):
            found.append(
                f"{now['source']} is not as it was earlier in this run ({changes}), so the run may "
                "differ from one played straight through. The change is recorded."
            )
        return found + about_local_model(self._settings.model_seats[event.seat], now)

    def _about_serving(self, reply: Completion) -> list[str]:
        """Say when the provider or the configuration behind a model is not the one that it was."""
        notices = []
        first_provider = self._first_seen(reply.model, "provider", reply.served_by)
        if reply.served_by != first_provider:
            notices.append(
                f"{reply.model} was served by {first_provider} and also by {reply.served_by}, "
                "which may run it differently. Each reply records which. The setting `upstream` "
                "pins one."
            )
        if reply.fingerprint != self._first_seen(reply.model, "fingerprint", reply.fingerprint):
            notices.append(
                f"The fingerprint of {reply.model}'s server has changed in this run, so a seed may "
                "give other text. Each reply records it."
            )
        return notices

    def _first_seen(self, model: str, fact: str, value: str) -> str:
        """The first value of this fact in the run. A reply that gives none is not compared."""
        return value and self._first_served.setdefault((model, fact), value)

    def _about_default_reasoning(self, number: int) -> list[str]:
        """The default is worth a word only where it is being compared with something else."""
        state = self._run.state
        seat = self._settings.model_seats[number]
        if seat.reasoning != "medium" or state.seats[number].identity.get("thinking_budget") != 0:
            return []
        levels = {
            other.reasoning
            for settings in state.every_settings
            for other in settings.model_seats.values()
            if other.model == seat.model
        }
        is_compared = len(levels) > 1 or "reasoning" in state.header.labels
        return [_not_honoured(seat, Unhonoured(setting="reasoning"))] if is_compared else []


def _about_coming_changes(state: RunState) -> list[str]:
    """What a fork will take over from its parent, which may bring in a paid model."""
    notices = []
    settings = state.settings
    for change in coming_changes(state):
        if words := describe_change(settings, change.settings):
            notices.append(f"From period {change.period}, as in its parent: {words}.")
        settings = change.settings
    return notices


def _about_change(before: MarketSettings, change: SettingsChanged) -> list[str]:
    after = change.settings
    notices = [event.in_sentences() for event in after.events if event not in before.events]
    if other_changes := describe_change(before, after.model_copy(update={"events": before.events})):
        whose = ", as in its parent" if change.inherited else ""
        notices.insert(0, f"From period {change.period}{whose}: {other_changes}.")
    if change.period > 1 and model_takes_over(before, after):
        notices.append(TAKEOVERS[after.takeover])
    return notices + cap_remarks(after)


def _changes(before: Identity, now: Identity) -> str:
    """Values are given where they are short."""
    found = []
    for key in now | before:
        if key not in ONLY_EXPLAINS and before.get(key) != now.get(key):
            old, new = (plain(each.get(key, "none")) for each in (before, now))
            found.append(f"{key} was {old}, is {new}" if len(old + new) < 40 else f"{key} changed")
    return "; ".join(found)


def about_local_model(spec: ModelSpec, identity: Identity) -> list[str]:
    name = ModelSettings.short_name_of(spec.model)
    found = []
    if values := identity.get("from_file"):
        found.append(f"{name}'s file gives its own sampling where a seat sets none: {values}.")
    if values := identity.get("unused_from_file"):
        found.append(f"{name}'s file also suggests sampling that is not applied: {values}.")
    if identity.get("depends_on_neighbours"):
        found.append(
            f"Markets share {name}'s batch, so a seed may give other text next time. That is "
            "recorded. --exact prevents it."
        )
    if identity.get("thinking_instructions"):
        found.append(
            f"{name} needs its publisher's instructions to think, so they open the system prompt."
        )
    return found


def _not_honoured(spec: ModelSpec, unhonoured: Unhonoured) -> str:
    """Why a local model plays without one of its settings."""
    name = ModelSettings.short_name_of(spec.model)
    setting = unhonoured.setting
    if setting == "json_schema":
        return f"{name} is local, so json_schema changes nothing. `grammar` holds its answers."
    if unhonoured.used is not None:
        return (
            f"max_tokens leaves {name} less room to think than {setting} asks for: {unhonoured}. "
            "Raise max_tokens, or leave it out."
        )
    cause = "has reasoning off" if spec.reasoning == "off" else "does not think"
    return f"{name} {cause}, so {setting}={getattr(spec, setting)} changes nothing."


def about_unhonoured(name: str, reply: Completion) -> list[str]:
    """Which of its seat's settings an API model was not sent, and which it ignored."""
    unsent = [str(entry) for entry in reply.unhonoured if not entry.ignored]
    ignored = [str(entry) for entry in reply.unhonoured if entry.ignored]
    notices = []
    if unsent:
        notices.append(f"{name} does not accept, so was not sent: {', '.join(unsent)}.")
    if ignored:
        notices.append(f"{reply.model} was sent, and ignores: {', '.join(ignored)}.")
    return notices


def about_reply(spec: ModelSpec, reply: Completion) -> list[str]:
    entry = resolve(spec.model)
    found = list(reply.notes)
    if entry.is_local:
        found += [_not_honoured(spec, unhonoured) for unhonoured in reply.unhonoured]
    else:
        found += about_unhonoured(entry.name, reply)
    if spec.reasoning == "off" and has_thought(reply):
        found.append(
            f"{entry.name} thinks although reasoning is off, so this is not a run without "
            "reasoning."
        )
    if not entry.is_local and reply.model != entry.location:
        found.append(f"{entry.name} was answered by {reply.model}.")
    return found
