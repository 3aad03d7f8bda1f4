"""Keeps track of which API keys the user has agreed to send to which hosts.

An explicit agreement is stored in `trusted-keys.txt`. Each line holds the name of an environment
variable, never the key itself, and an address. Deleting the line withdraws the agreement.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from backends.home import config_dir
from backends.protocol import ModelSpec
from backends.remote.access import KeyRoute
from market.text import label_key


def _trusted_keys_file() -> Path:
    return config_dir() / "trusted-keys.txt"


def remembered() -> set[KeyRoute]:
    """Return the pairs of variable and host that the user has agreed to before."""
    try:
        # The user may have edited the file, and some editors add a byte order mark.
        text = _trusted_keys_file().read_text("utf-8-sig", errors="replace")
    except OSError:
        return set()
    routes = set()
    for line in text.splitlines():
        words = line.split()
        if len(words) == 2:
            routes.add(KeyRoute(*words))
    return routes


def remember(routes: Iterable[KeyRoute]) -> None:
    """Store the user's agreement to these pairs of variable and host."""
    new_routes = sorted(set(routes) - remembered())
    if not new_routes:
        return
    # If the file cannot be written, the only harm is that the user is asked again.
    with suppress(OSError):
        config_dir().mkdir(parents=True, exist_ok=True)
        with _trusted_keys_file().open("a", encoding="utf-8") as file:
            for route in new_routes:
                # The line break comes first, since an editor may have left none at the end.
                file.write(f"\n{route.variable} {route.origin}")


@dataclass
class TypedKeySettings:
    """The values of `api_key_env` and `base_url` that the user typed in a command or a call."""

    variables: set[str] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)

    @classmethod
    def found_in(cls, settings: object) -> Self:
        """Collect them from anywhere in nested settings, such as a seat's table or a sweep."""
        typed = cls()
        typed._collect("", settings)
        return typed

    def covers(self, seat: ModelSpec) -> bool:
        """Return whether the user chose both the seat's key and its address, and no file did."""
        # A seat with no `base_url` calls its provider's usual address.
        address_is_users = seat.base_url is None or seat.base_url in self.addresses
        return seat.api_key_env in self.variables and address_is_users

    def _collect(self, setting: str, value: Any) -> None:
        """Search `value`, which was given for `setting`, and all that is nested in it."""
        if isinstance(value, Mapping):
            for key, inner_value in value.items():
                # A key may begin with the seats that it is for, as in `3.base_url`.
                _, _, inner_setting = label_key(str(key)).rpartition(".")
                self._collect(inner_setting, inner_value)
        elif isinstance(value, list | tuple):
            for inner_value in value:
                self._collect(setting, inner_value)
        elif setting == "api_key_env":
            self.variables.add(str(value))
        elif setting == "base_url":
            self.addresses.add(str(value).rstrip("/"))
