"""Turns a run's events into notices for the user, such as a setting that a model ignores.

The console, the headless commands and the Python API all give the same notices.
"""

from collections.abc import Callable

from backends.catalogue import resolve
from backends.model_spec import ModelSpec
from backends.protocol import Completion, Identity, Unhonoured
from backends.thinking import contains_thinking
from market.play.cost import estimate_cost
from market.play.file_size import LARGE_FILE_BYTES, expected_bytes, gigabytes
from market.play.run import Run
from market.record.change_labels import takeovers_by_models
from market.record.entries import Attempt, ModelReady, RunUpdate, Seated, SettingsChanged
from market.record.stages import coming_changes, coming_settings
from market.record.state import RunState
from market.seats.kinds.model import ModelSettings
from market.seats.talking import lone_talker_remarks
from market.settings.cap_warnings import cap_remarks
from market.settings.differences import describe_change, format_value, model_takes_over
from market.settings.market import MarketSettings
from market.settings.reach import left_out_remarks
from spirits_tui.runtime.readiness import retirements

EXPLANATORY_IDENTITY_KEYS = ("from_file", "unused_from_file", "unhonoured", "dropped")
"""These keys of a local model's identity only explain the other keys' values, so a difference in
them is not reported as a change of the model."""
MAX_QUOTED_CHARACTERS = 40
"""A change is reported with its old and new values only if together they are shorter than this."""
TAKEOVER_NOTICES = {
    "forecasting": {
        "inherit": "The new model is shown its predecessor's replies as its own, and the cap if "
        "that was found. takeover=fresh hides both.",
        "fresh": "The new model is shown the seat's forecasts and points, but not its "
        "predecessor's replies, nor the cap.",
    },
    "trading": {
        "inherit": "The new model gets the seat's cash and shares, and is shown its predecessor's "
        "trades and replies as its own. takeover=fresh hides the replies.",
        "fresh": "The new model gets the seat's cash and shares, and is shown its trades, but not "
        "its predecessor's replies.",
    },
}
"""What a model that takes over a seat in mid-run gets to see, by game and by `takeover`."""
SLOW_LAYOUT_NOTICES = {
    "paper": "On a CPU, --layout brief or compact is several times faster. Their prompts are "
    "shorter, so the results may differ.",
    "full": "On a CPU, --layout brief is several times faster. Its prompts are shorter, so the "
    "results may differ.",
}


class Notices:
    """Follows one run's events, and gives each notice once.

    The runs of a study share one `already_given`, so that a notice is not repeated for every run.
    They also turn off `with_cost`, since the study states its cost and disk space as a whole.
    """

    def __init__(
        self, run: Run, already_given: set[str] | None = None, *, with_cost: bool = True
    ) -> None:
        self._run = run
        self._with_cost = with_cost
        self._already_given = set() if already_given is None else already_given
        # The run's state changes before its listeners hear of an event, so the earlier settings
        # and identities are kept here for comparison.
        self._settings = run.state.settings
        self._opening_identities = {
            number: seat.identity for number, seat in run.state.seats.items()
        }
        self._first_values: dict[tuple[str, str], str] = {}

        # Fill `_first_values` from the replies so far, so that a resumed run is compared with
        # its beginning.
        for seat in run.state.seats.values():
            for attempts in seat.attempts.values():
                for attempt in attempts:
                    self._about_serving(attempt.reply)

    def tell_about(self, event: RunUpdate, tell: Callable[[str], None]) -> None:
        """Call `tell` with each notice that `event` leads to, unless it was given before."""
        notices = []
        match event:
            case Seated():
                notices = self._before_play()
            case ModelReady():
                notices = self._about_model(event)
            # Only a language model's attempt has messages.
            case Attempt() if event.messages:
                notices = about_reply(self._settings.model_seats[event.seat], event.reply)
                notices += self._about_default_reasoning(event.seat)
                notices += self._about_serving(event.reply)
            case SettingsChanged():
                notices = _about_change(self._settings, event)
                self._settings = event.settings
        for notice in notices:
            if notice not in self._already_given:
                self._already_given.add(notice)
                tell(notice)

    def _before_play(self) -> list[str]:
        """Return what the user should know once the seats are taken, before any is asked."""
        state = self._run.state
        notices = retirements(state.settings) + cap_remarks(state.settings)
        notices += left_out_remarks(state.settings.seats)
        notices += lone_talker_remarks(state.settings.talking_seats)
        notices += _about_coming_changes(state)

        changed_this_period = bool(state.changes) and state.changes[-1].period == state.period
        if changed_this_period and state.period > 1:
            takeovers = takeovers_by_models(state)
            if takeovers:
                notices.append(TAKEOVER_NOTICES[state.settings.game][takeovers[-1]])

        if self._with_cost:
            notices += self._about_cost_and_disk()
        return notices

    def _about_cost_and_disk(self) -> list[str]:
        """Return what the rest of the run will cost, and how much it will write if that is much."""
        state = self._run.state
        notices = []
        # A fork may take over a later change in the number of periods from its parent.
        last_period = coming_settings(state)[-1].periods
        whole_run = state.settings.model_copy(update={"periods": last_period})
        cost = estimate_cost(whole_run, state.header.templates, self._run.tariffs, state.period)
        if cost.high or cost.unpriced_seats:
            heading = "Expected cost of the rest" if state.prices else "Expected cost"
            notices.append(f"{heading}: {cost}.")

        size = expected_bytes(state.settings, state.header.templates, state.period)
        if size >= LARGE_FILE_BYTES:
            notices.append(f"The run file will grow by about {gigabytes(size)}.")
        return notices

    def _about_model(self, event: ModelReady) -> list[str]:
        """Return the notices about a model that has just been loaded or reached."""
        notices = []
        identity = event.identity
        if identity.get("device") == "cpu" and self._settings.layout in SLOW_LAYOUT_NOTICES:
            notices.append(SLOW_LAYOUT_NOTICES[self._settings.layout])

        server_defaults = identity.get("server_defaults")
        if isinstance(server_defaults, dict):
            values = ", ".join(f"{name} {value:g}" for name, value in server_defaults.items())
            notices.append(
                f"{identity['server']} adds its own sampling where a seat sets none: {values}."
            )

        # A different source means that the user changed the seat's model, which is no surprise.
        earlier_identity = self._opening_identities[event.seat]
        if earlier_identity.get("source") == identity.get("source"):
            changes = _describe_identity_changes(earlier_identity, identity)
            if changes:
                notices.append(
                    f"{identity['source']} is not as it was earlier in this run ({changes}), so "
                    "the run may differ from one played straight through. The change is recorded."
                )
        return notices + _about_local_model(self._settings.model_seats[event.seat], identity)

    def _about_serving(self, reply: Completion) -> list[str]:
        """Return a notice if the provider or the server behind a model has changed in this run."""
        notices = []
        first_provider = self._first_value(reply.model, "provider", reply.served_by)
        if reply.served_by != first_provider:
            notices.append(
                f"{reply.model} was served by {first_provider} and also by {reply.served_by}, "
                "which may run it differently. Each reply records its provider. To keep to one, "
                "set `upstream`."
            )
        first_fingerprint = self._first_value(reply.model, "fingerprint", reply.fingerprint)
        if reply.fingerprint != first_fingerprint:
            notices.append(
                f"The fingerprint of {reply.model}'s server has changed in this run, so a seed may "
                "give other text. Each reply records it."
            )
        return notices

    def _first_value(self, model: str, fact: str, value: str) -> str:
        """Return the first value that this fact had for the model, storing `value` if it is first.

        An empty `value` is returned as it is, so a reply that omits the fact shows no change.
        """
        if not value:
            return value
        return self._first_values.setdefault((model, fact), value)

    def _about_default_reasoning(self, number: int) -> list[str]:
        """Return a notice if a seat has the default reasoning, but its local model cannot think.

        The user may never have asked for reasoning. So this is said only where the default is
        compared with another level, in the same run or across a study's sweep.
        """
        state = self._run.state
        seat = self._settings.model_seats[number]
        cannot_think = state.seats[number].identity.get("thinking_budget") == 0
        if seat.reasoning != "medium" or not cannot_think:
            return []

        levels = set()
        for settings in state.settings_history:
            for other_seat in settings.model_seats.values():
                if other_seat.model == seat.model:
                    levels.add(other_seat.reasoning)
        if len(levels) > 1 or "reasoning" in state.header.labels:
            return [_explain_unused_setting(seat, Unhonoured(setting="reasoning"))]
        return []


def _about_coming_changes(state: RunState) -> list[str]:
    """Return the changes that a fork will take over from its parent in later periods.

    They are announced at the start because one of them may bring in a paid model.
    """
    notices = []
    settings = state.settings
    for change in coming_changes(state):
        description = describe_change(settings, change.settings)
        if description:
            notices.append(f"From period {change.period}, as in its parent: {description}.")
        settings = change.settings
    return notices


def _about_change(before: MarketSettings, change: SettingsChanged) -> list[str]:
    """Return the notices about a change of settings that has just taken effect."""
    after = change.settings
    notices = []

    # New shocks and news get sentences of their own, so they are left out of this description.
    without_new_events = after.model_copy(update={"events": before.events})
    description = describe_change(before, without_new_events)
    if description:
        origin = ", as in its parent" if change.inherited else ""
        notices.append(f"From period {change.period}{origin}: {description}.")
    for event in after.events:
        if event not in before.events:
            notices.append(event.in_sentences())

    if change.period > 1 and model_takes_over(before, after):
        notices.append(TAKEOVER_NOTICES[after.game][after.takeover])
    return notices + cap_remarks(after)


def _describe_identity_changes(before: Identity, after: Identity) -> str:
    """Return how a model's identity has changed, such as "device was cpu, is gpu", or ""."""
    changes = []
    for key in after | before:
        if key in EXPLANATORY_IDENTITY_KEYS or before.get(key) == after.get(key):
            continue
        old = format_value(before.get(key, "none"))
        new = format_value(after.get(key, "none"))
        if len(old + new) < MAX_QUOTED_CHARACTERS:
            changes.append(f"{key} was {old}, is {new}")
        else:
            changes.append(f"{key} changed")
    return "; ".join(changes)


def _about_local_model(spec: ModelSpec, identity: Identity) -> list[str]:
    """Return what affects a local model's text, although the user did not ask for it."""
    name = ModelSettings.short_name_of(spec.model)
    notices = []
    applied = identity.get("from_file")
    if applied:
        notices.append(f"{name}'s file gives its own sampling where a seat sets none: {applied}.")
    unused = identity.get("unused_from_file")
    if unused:
        notices.append(f"{name}'s file also suggests sampling that is not applied: {unused}.")
    if identity.get("depends_on_neighbours"):
        notices.append(
            f"Markets share {name}'s batch, so a seed may give other text next time. That is "
            "recorded. --exact prevents it."
        )
    if identity.get("thinking_instructions"):
        notices.append(
            f"{name} needs its publisher's instructions to think, so they open the system prompt."
        )
    return notices


def _explain_unused_setting(spec: ModelSpec, unhonoured: Unhonoured) -> str:
    """Return a sentence on why one of a local model's settings has not taken effect."""
    name = ModelSettings.short_name_of(spec.model)
    setting = unhonoured.setting
    if setting == "json_schema":
        return (
            f"{name} is local, so json_schema changes nothing. For a local model, the setting "
            "`grammar` enforces the format of answers."
        )
    if setting == "thinking_summary":
        return f"{name} is local and shows all its thinking, so thinking_summary changes nothing."
    if setting == "service_tier":
        return f"{name} is local and free, so service_tier changes nothing."
    if unhonoured.used is not None:
        return (
            f"max_tokens leaves {name} less room to think than {setting} asks for: {unhonoured}. "
            "Raise max_tokens, or leave it out."
        )
    cause = "has reasoning off" if spec.reasoning == "off" else "does not think"
    return f"{name} {cause}, so {setting}={getattr(spec, setting)} changes nothing."


def _about_unused_api_settings(name: str, reply: Completion) -> list[str]:
    """Return which of its seat's settings an API model was not sent, and which it ignored."""
    unsent = [str(setting) for setting in reply.unhonoured if not setting.ignored]
    ignored = [str(setting) for setting in reply.unhonoured if setting.ignored]
    notices = []
    if unsent:
        notices.append(f"{name} cannot take every setting, so was not sent: {', '.join(unsent)}.")
    if ignored:
        notices.append(f"{reply.model} was sent, and ignores: {', '.join(ignored)}.")
    if any(setting.setting == "service_tier" for setting in reply.unhonoured):
        notices.append(f"{name} was not served in the flex tier, so its price is not halved.")
    return notices


def about_reply(spec: ModelSpec, reply: Completion) -> list[str]:
    """Return a notice for each way in which a reply was not made as its seat asked."""
    entry = resolve(spec.model)
    notices = list(reply.notes)
    if entry.is_local:
        notices += [_explain_unused_setting(spec, setting) for setting in reply.unhonoured]
    else:
        notices += _about_unused_api_settings(entry.name, reply)
    if spec.reasoning == "off" and contains_thinking(reply):
        notices.append(
            f"{entry.name} thinks although reasoning is off, so this is not a run without "
            "reasoning."
        )
    # A provider may answer with a dated version of the model, or with a retired one's successor.
    if not entry.is_local and reply.model != entry.location:
        notices.append(f"{entry.name} was answered by {reply.model}.")
    return notices
