"""The field in which a person types a forecast, or orders."""

from textual import events
from textual.binding import Binding
from textual.widgets import Input

EDITING_KEYS = ("backspace", "delete", "left", "right", "home", "end", "ctrl+u", "ctrl+w", "ctrl+k")


def _editing_actions() -> dict[str, str]:
    """Map each editing key to the action that Textual's `Input` binds it to."""
    actions = {}
    for binding in Binding.make_bindings(Input.BINDINGS):
        for key in binding.key.split(","):
            if key in EDITING_KEYS:
                actions[key] = binding.action
    return actions


EDITING_ACTIONS = _editing_actions()


class NumberInput(Input):
    """An input that applies editing keys in the order in which they were pressed.

    Textual inserts characters at once but runs key bindings later. So a fast 6, 5, Backspace, 2
    could leave 65 in a plain `Input`, where the user meant 62.
    """

    async def on_key(self, event: events.Key) -> None:
        if event.key in EDITING_ACTIONS:
            event.stop()  # or the binding would run the action a second time
            await self.run_action(EDITING_ACTIONS[event.key])
