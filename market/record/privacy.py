"""Finds the author's folders, servers, passwords and keys in a run that will be sent around.

A seat's name can be a path, and news or an instruction can hold whatever was pasted into it.

`Redactor` hides them in a shared page, which takes no prompt, error message or code from the run in
the first place. A package holds whole run files, and `package/scrubber.py` cleans those.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from backends.model_spec import MIN_SECRET_LENGTH
from market.record.state import RunState
from market.seats.tools.setting import functions_named_by
from market.settings.market import MarketSettings
from market.text import without_controls

HIDDEN_FOLDER = "…/"
HIDDEN_KEY = "[key]"
HIDDEN_SERVER = "base_url=[address]"

# In a seat's name, such as `python:/home/ann/my seats/mine.py:guess`, a folder may have spaces.
FOLDER_IN_NAME = re.compile(r"(?:^|(?<=:))(?:~?/|[A-Za-z]:\\).+[/\\]")
# In other text, such as a label, a space ends it.
FOLDER_IN_LABEL = re.compile(r"(?<![\w./])~?/(?:[^\s/:;,]+/)+")
# The `ann:secret@` of an address. The password may itself hold an `@`.
# A label may have cut the address short, and then the login ends in an ellipsis.
LOGIN = re.compile(r"(?<=://)(?:[^\s/]+@|[^\s/:]+:[^\s/…]*(?=…))")
# A run's id is its time, its line-up with the punctuation removed, and four random digits.
LINEUP_IN_ID = re.compile(r"(?<=\d{8}-\d{6}-)[a-z0-9.-]+(?=-[0-9a-f]{4}\b)")
MATCHES_NOTHING = "(?!)"
KEY_PREFIX_LENGTH = 12
"""So many characters identify a key, even where a label has cut off the rest."""
KEY_VARIABLE_ENDINGS = ("_API_KEY", "HF_TOKEN")
# The key that a run used need not be set any more when the run is passed on. The second lookbehind
# allows for text that is stored as JSON, in which a line break is a backslash and a letter.
KEY_BY_ITS_FORM = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nrt]))(?:sk-|AIza|hf_|gsk_|xai-|ghp_)(?=[\w-]*[0-9A-Z])[\w-]{16,}"
)
# A label names a server that a seat was moved to. Its address may be private, or hold a token.
# It runs to the next space, but for the punctuation with which the label goes on.
SERVER_SETTING = re.compile(r"base_url=https?://\S*[^\s;,:)]")
# A study names a run after its group and swept values, such as an address, a folder or an
# instruction. If it had to simplify them, six digits of a hash come before the repeat.
SWEPT_VALUES_IN_ID = re.compile(r".+(?=-[0-9a-f]{6}-\d{3,}$)")


class Redactor:
    """Cleans the texts of one run."""

    def __init__(self, state: RunState) -> None:
        self._keys = keys_in_environment(state.settings_history)
        self._public_ids = _public_forms_of_ids(state)
        folders = folders_of(state)
        self._names_a_folder = bool(folders)
        if Path.home().name:
            folders.add(f"{Path.home()}/")
        # Only folders that are known to be the author's are hidden. To guess at any other would
        # mangle what a model writes, such as `(60+3)/1.05/2`.
        longest_first = sorted(folders, key=len, reverse=True)
        known_folder = "|".join(map(re.escape, longest_first)) or MATCHES_NOTHING
        self._folder = re.compile(rf"(?<![\w.])(?:{known_folder})(?:[^\s/:;,]+/)*")

    def clean(self, value: Any) -> Any:
        """Return a copy of a text, or of nested lists and dicts, with every text cleaned."""
        if isinstance(value, str):
            return self._clean_text(value)
        if isinstance(value, dict):
            return {key: self.clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.clean(item) for item in value]
        return value

    def _clean_text(self, text: str) -> str:
        text = without_keys(without_controls(text), self._keys)
        for run_id, public_id in self._public_ids.items():
            text = text.replace(run_id, public_id)
        if self._names_a_folder:
            text = LINEUP_IN_ID.sub("…", text)
        if "/" in text or "\\" in text:  # most texts have neither, and a page can have millions
            text = SERVER_SETTING.sub(HIDDEN_SERVER, text)
            text = LOGIN.sub("", text)
            text = self._folder.sub(HIDDEN_FOLDER, text)
        return text


def without_keys(text: str, keys: Iterable[str]) -> str:
    """Hide these keys, whole or cut short, and whatever has the form of a provider's key."""
    for key in keys:
        prefix = key[:KEY_PREFIX_LENGTH]
        if prefix in text:
            text = re.sub(rf"{re.escape(key)}|{re.escape(prefix)}[\w-]*", HIDDEN_KEY, text)
    return KEY_BY_ITS_FORM.sub(HIDDEN_KEY, text)


def keys_in_environment(markets: Iterable[MarketSettings]) -> list[str]:
    """Return the API keys that are set, the longest first, since one may contain another."""
    variables = {name for name in os.environ if name.endswith(KEY_VARIABLE_ENDINGS)}
    for settings in markets:
        variables.update(seat.api_key_env or "" for seat in settings.model_seats.values())
    keys = {os.environ.get(name, "").strip() for name in variables}
    return sorted((key for key in keys if len(key) >= MIN_SECRET_LENGTH), key=len, reverse=True)


def _public_forms_of_ids(state: RunState) -> dict[str, str]:
    """Return what to show for the id of the run and of its parent, if a study made them.

    `terra-base-url-http-10.0.0.5-v1-68371f-000` becomes `…-68371f-000`, which still finds its file.
    """
    run_ids = [state.id]
    if state.header.parent:
        run_ids.append(state.header.parent.id)
    return {
        run_id: SWEPT_VALUES_IN_ID.sub("…", run_id)
        for run_id in run_ids
        if SWEPT_VALUES_IN_ID.match(run_id)
    }


def all_settings_of(state: RunState) -> list[MarketSettings]:
    """Return all settings in the run's file, with those that a fork keeps of its parent."""
    all_settings = state.settings_history
    if state.header.parent:
        all_settings += [stage.settings for stage in state.header.parent.stages]
    return all_settings


def folders_of(state: RunState) -> set[str]:
    """Return each folder that the run names, with a slash at the end."""
    names: set[str] = set()
    labels = {state.id, *state.labels.values()}
    for settings in all_settings_of(state):
        names.update(seat.model for seat in settings.seats)
        names.update(tool.file for tool in functions_named_by(settings.seats))
        labels.update(seat.label for seat in settings.seats)
    for number in state.seats:
        for span in state.spans(number):
            occupant = span.occupant
            names.update((occupant.model, occupant.answered_by))
            labels.update((occupant.label, occupant.stated))

    folders = set()
    for name in names:
        folders.update(FOLDER_IN_NAME.findall(name))
    for label in labels:
        folders.update(FOLDER_IN_LABEL.findall(label))
    return folders
