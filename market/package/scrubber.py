"""Takes private things out of the texts of a package, in the same way wherever they occur.

A package must give the same tables as the runs that it was made from, and its prompts must still
follow from its settings. So one function cleans settings and prompts alike, and two folders or
servers that differ never get the same replacement:

    python:/home/ann/seats/mine.py:guess    becomes    python:folder-1/mine.py:guess
    http://10.0.0.5:8000/v1                 becomes    http://server-1.invalid
"""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from market.package.manifest import Removal
from market.package.names import Names
from market.record.privacy import (
    HIDDEN_KEY,
    LOGIN,
    MATCHES_NOTHING,
    SWEPT_VALUES_IN_ID,
    all_settings_of,
    folders_of,
    keys_in_environment,
    without_keys,
)
from market.record.state import RunState

PUBLIC_HOSTS = frozenset(
    {
        "api.anthropic.com",
        "api.cerebras.ai",
        "api.deepinfra.com",
        "api.deepseek.com",
        "api.fireworks.ai",
        "api.groq.com",
        "api.mistral.ai",
        "api.openai.com",
        "api.together.xyz",
        "api.x.ai",
        "generativelanguage.googleapis.com",
        "openrouter.ai",
        "router.huggingface.co",
    }
)
"""Providers that anyone can use. A reader must know them, and any other server may be private."""
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")

# A path does not start inside a word, a sum, a tag or an address. It may start after a line break
# that is written as JSON.
_START = r"(?:(?<![\w./\\)\]}<~-])|(?<=\\[nrt])|(?<=file://))"
_NAME = r"""[^\s/\\:;,"'`<>|()\[\]{}…]+"""
_UNIX_FOLDER = rf"(?:~(?:[a-z]\w*)?|/(?=[^\W\d]|\.\w){_NAME})/"
_WINDOWS_FOLDER = rf"[A-Za-z]:(?:\\\\|\\|/)(?:{_NAME}(?: {_NAME}){{0,3}}(?:\\\\|\\|/))+"
# A folder's name may be a few words, unless the first of them is a file's name.
_LATER_FOLDER = rf"(?![^\s/]*\.\w+[.!?]? ){_NAME}(?: {_NAME}){{0,3}}/"
_SEAT_FILE = rf"{_NAME}(?: {_NAME}){{1,3}}\.(?:gguf|py|json)(?=$|:)"
_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z0-9]{0,11}\.?")
_ADDRESS = re.compile(r"""https?://(?P<host>[\w.:\[\]-]*[\w\]])[^\s"'`<>\\]*(?<![.,;:)])""")
# As in `?token=abc` in an address, or `API_KEY = "abc"` in a seat's code.
_SECRET_NAME = r"\w{0,30}(?:api_?key|token|secret|passw(?:or)?d)"
_SECRET_VALUE = re.compile(
    rf"""([?&](?:key|sig|{_SECRET_NAME})=)[^\s&"'\\]+"""
    rf"""|(\b{_SECRET_NAME}\\?["']?\s?[=:]\s?\\?["'])[^\s"'\\]{{6,}}"""
    r"|(\bBearer )(?=[\w.-]*\d)[\w.-]{12,}",
    re.IGNORECASE,
)
_SECRET_HINTS = ("key", "token", "secret", "passw", "bearer", "sig=")
# A provider's error names the account, as in `Rate limit reached in organization org-Ab12…`.
_ACCOUNT_ID = re.compile(
    r"\b(?:org[-_]|proj_|user_)(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{20,}"
    r"|(?:(?<=organization \()|(?<=organization ))[0-9a-f]{8}-[0-9a-f-]{27}"
    r"|(?:(?<=projects/)|(?<=project_number:)|(?<=project ))[0-9]{9,}"
)
_ACCOUNT_HINTS = ("org", "proj", "user_")
MIN_CUT_FOLDER_LENGTH = 4


class Cleaned(NamedTuple):
    text: str
    removed: frozenset[Removal]


class Scrubber:
    """Learns what is private from all the runs of a package, and then cleans any text."""

    def __init__(self) -> None:
        self.names = Names()
        self._keys = set(keys_in_environment([]))
        self._folders: set[str] = set()
        self._hosts: set[str] = set()
        self._folder_aliases: dict[str, str] = {}
        self._server_aliases: dict[str, str] = {}
        # A run repeats its prompts many times, and a study its settings.
        self.cleaned = lru_cache(maxsize=2048)(self._clean)
        for folder in (Path.home(), Path.cwd()):
            self.add_folder(folder)

    # Learning, all of which comes before the first text is cleaned

    def learn(self, state: RunState) -> None:
        """Note the folders, servers and keys that a run used."""
        all_settings = all_settings_of(state)
        self._folders |= folders_of(state) - {"/"}
        if not any(settings.model_seats for settings in all_settings):
            return
        self._keys.update(keys_in_environment(all_settings))
        for settings in all_settings:
            for seat in settings.model_seats.values():
                self.add_host(urlsplit(seat.base_url or "").netloc)
        for seat_state in state.seats.values():
            earlier = [conditions.identity for conditions in seat_state.conditions.values()]
            for identity in (seat_state.identity, *earlier):
                self.add_host(str(identity.get("server", "")))

    def add_folder(self, folder: Path) -> None:
        if folder.absolute().name:
            self._folders.add(f"{folder.absolute()}/")

    def add_host(self, host_and_port: str) -> None:
        host = re.sub(r":[0-9]+$", "", host_and_port).strip("[]").lower()
        if host and host not in PUBLIC_HOSTS:
            self._hosts.add(host)

    def make_paths_relative_to(self, folder: Path) -> None:
        """Have the files that lie directly in `folder` keep just their names."""
        self.add_folder(folder)
        self._folder_aliases[f"{folder.absolute()}/"] = ""

    # Cleaning

    def clean(self, text: str) -> str:
        """Return the text without anything private."""
        return self.cleaned(text, True).text

    def is_public_name(self, name: str) -> bool:
        """Return whether the name of a run or of a seat can stay as it is in any file."""
        # An id that a study made from a path has lost the slashes that would give it away.
        may_spell_a_path = bool(SWEPT_VALUES_IN_ID.match(name))
        return not may_spell_a_path and self.clean(name) == name == self.names.pseudonym(name)

    def _clean(self, text: str, may_name_people: bool) -> Cleaned:
        steps: list[tuple[Removal, Callable[[str], str]]] = [("key", self._without_keys)]
        if "://" in text:
            steps.append(("password", lambda text: LOGIN.sub("", text)))
        if self._hosts:
            steps.append(("server", self._without_servers))
        if "/" in text or "\\" in text:
            steps.append(("folder", self._without_folders))
        if may_name_people:
            steps.append(("name", self.names.hidden_in))

        removed: set[Removal] = set()
        for removal, step in steps:
            before, text = text, step(text)
            if text != before:
                removed.add(removal)
        return Cleaned(text, frozenset(removed))

    def _without_keys(self, text: str) -> str:
        text = without_keys(text, _longest_first(self._keys))
        lower_case = text.lower()
        if any(hint in lower_case for hint in _SECRET_HINTS):
            text = _SECRET_VALUE.sub(lambda match: match[match.lastindex or 0] + HIDDEN_KEY, text)
        if any(hint in text for hint in _ACCOUNT_HINTS):
            text = _ACCOUNT_ID.sub(HIDDEN_KEY, text)
        return text

    def _without_servers(self, text: str) -> str:
        def replace_address(match: re.Match[str]) -> str:
            # The whole address goes, since its path may hold a token.
            if self._host_pattern.fullmatch(match["host"]):
                return f"http://{self._server_alias(match[0].rstrip('/'))}"
            return match[0]

        lower_case = text.lower()
        if not any(host in lower_case for host in self._hosts):
            return text
        text = _ADDRESS.sub(replace_address, text)
        return self._host_pattern.sub(self._replace_bare_host, text)

    def _replace_bare_host(self, match: re.Match[str]) -> str:
        # A machine called `price` must not take that word out of the prompts.
        is_plain_word = match[0].isalpha() and match[0] != match.string
        if is_plain_word or match[0].lower() in LOOPBACK_HOSTS:
            return match[0]
        return self._server_alias(match[0].lower())

    def _server_alias(self, address: str) -> str:
        aliases = self._server_aliases
        return aliases.setdefault(address, f"server-{len(aliases) + 1}.invalid")

    def _without_folders(self, text: str) -> str:
        if "…" in text:
            text = self._without_cut_folders(text)
        return self._path_pattern.sub(self._replace_path, text)

    def _without_cut_folders(self, text: str) -> str:
        """Remove the start of a known folder, where a label has cut off the rest."""
        for folder in _longest_first(self._folders):
            for length in range(len(folder) - 1, MIN_CUT_FOLDER_LENGTH, -1):
                text = text.replace(f"{folder[:length]}…", "…")
        return text

    def _replace_path(self, match: re.Match[str]) -> str:
        folder, last = match["folder"], match["last"] or ""
        if not folder.endswith(("/", "\\")):
            return self._folder_alias(f"{folder}/").rstrip("/") or "."
        if not last or _FILE_NAME.fullmatch(last):
            return self._folder_alias(folder) + last
        # A last part that is not plainly a file's name may be a folder's, such as a user's name.
        name = last.rstrip(".")
        return (self._folder_alias(f"{folder}{name}/").rstrip("/") or ".") + last[len(name) :]

    def _folder_alias(self, folder: str) -> str:
        aliases = self._folder_aliases
        if folder not in aliases:
            aliases[folder] = f"folder-{sum(map(bool, aliases.values())) + 1}/"
        return aliases[folder]

    @cached_property
    def _path_pattern(self) -> re.Pattern[str]:
        """Matches a path, as its `folder` and its `last` part. A known folder may be any text."""
        folders = [re.escape(folder[:-1]) for folder in _longest_first(self._folders)]
        spaced_folders = [folder for folder in folders if " " in folder]
        known = "|".join(folders) or MATCHES_NOTHING
        first = rf"(?:{known})[/\\]|{_UNIX_FOLDER}|{_WINDOWS_FOLDER}"
        without_last_slash = rf"(?:{'|'.join(spaced_folders) or MATCHES_NOTHING})(?![\w/\\-])"
        folder = rf"{without_last_slash}|(?:{first})(?:{_LATER_FOLDER})*"
        return re.compile(rf"{_START}(?P<folder>{folder})(?P<last>{_SEAT_FILE}|{_NAME})?")

    @cached_property
    def _host_pattern(self) -> re.Pattern[str]:
        hosts = "|".join(map(re.escape, _longest_first(self._hosts)))
        return re.compile(
            rf"(?:(?<![\w.-])|(?<=\\[nrt]))\[?(?:{hosts})\]?(?::[0-9]+)?(?![\w-]|\.\w)", re.I
        )


def _longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=lambda text: (-len(text), text))
