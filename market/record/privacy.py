"""Keeps the author's folders, servers, passwords and keys out of a page that will be sent around.

The page takes no prompt, error message or code from the run in the first place. But a seat's name
can be a path, and news or an instruction can hold whatever was pasted into it.
"""

import os
import re
from pathlib import Path
from typing import Any

from backends.remote.endpoint import MIN_SECRET_LENGTH
from market.record.state import RunState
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
# A label names a server that a seat was moved to. Its address may be private, or hold a token.
# It runs to the next space, but for the punctuation with which the label goes on.
SERVER_SETTING = re.compile(r"base_url=https?://\S*[^\s;,:)]")
# A study names a run after its group and swept values, such as an address, a folder or an
# instruction. If it had to simplify them, six digits of a hash come before the repeat.
SWEPT_VALUES_IN_ID = re.compile(r".+(?=-[0-9a-f]{6}-\d{3,}$)")


class Redactor:
    """Cleans the texts of one run."""

    def __init__(self, state: RunState) -> None:
        self._keys = _keys_in_environment(state)
        self._public_ids = _public_forms_of_ids(state)
        folders = _folders_of(state)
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
        text = without_controls(text)
        for key in self._keys:
            prefix = key[:KEY_PREFIX_LENGTH]
            if prefix in text:
                text = re.sub(rf"{re.escape(key)}|{re.escape(prefix)}[\w-]*", HIDDEN_KEY, text)
        for run_id, public_id in self._public_ids.items():
            text = text.replace(run_id, public_id)
        if self._names_a_folder:
            text = LINEUP_IN_ID.sub("…", text)
        if "/" in text or "\\" in text:  # most texts have neither, and a page can have millions
            text = SERVER_SETTING.sub(HIDDEN_SERVER, text)
            text = LOGIN.sub("", text)
            text = self._folder.sub(HIDDEN_FOLDER, text)
        return text


def _keys_in_environment(state: RunState) -> list[str]:
    """Return the API keys that are set, the longest first, since one may contain another."""
    variables = {name for name in os.environ if name.endswith("_API_KEY")}
    for settings in state.settings_history:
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


def _folders_of(state: RunState) -> set[str]:
    """Return each folder that the run names, with a slash at the end."""
    all_settings = state.settings_history
    if state.header.parent:
        all_settings += [stage.settings for stage in state.header.parent.stages]
    names: set[str] = set()
    labels = {state.id, *state.labels.values()}
    for settings in all_settings:
        names.update(seat.model for seat in settings.seats)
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
