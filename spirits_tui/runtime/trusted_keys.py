"""Which keys the user has sent, or agreed to send, to which hosts."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from backends.home import config_dir
from backends.protocol import ModelSpec
from backends.remote.access import KeyRoute
from market.text import label_key


def _file() -> Path:
    return config_dir() / "trusted-keys.txt"


def remembered() -> set[KeyRoute]:
    """The file has a variable and an address on each line. Deleting a line withdraws the answer."""
    try:
        lines = _file().read_text("utf-8-sig", errors="replace").splitlines()
    except OSError:
        return set()
    return {KeyRoute(*line.split()) for line in lines if len(line.split()) == 2}


def remember(routes: Iterable[KeyRoute]) -> None:
    """If the answer cannot be kept, the only harm is that the question comes again."""
    if new_routes := sorted(set(routes) - remembered()):
        with suppress(OSError):
            config_dir().mkdir(parents=True, exist_ok=True)
            with _file().open("a", encoding="utf-8") as file:
                # It opens with a line break, since an editor may have left none at the end.
                file.writelines(f"\n{route.variable} {route.origin}" for route in new_routes)


@dataclass
class Typed:
    """The variables and addresses that the user typed in a command or a Python call."""

    variables: set[str] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)

    @classmethod
    def within(cls, settings: object) -> Self:
        """Wherever they stand: at the top, in a seat's table, in a sweep, or as `3.base_url`."""
        typed = cls()
        typed._collect("", settings)
        return typed

    def covers(self, seat: ModelSpec) -> bool:
        """Whether no file had a say in which key goes where."""
        is_own_address = seat.base_url is None or seat.base_url in self.addresses
        return seat.api_key_env in self.variables and is_own_address

    def _collect(self, setting: str, value: Any) -> None:
        if isinstance(value, Mapping):
            for key, inner in value.items():
                self._collect(label_key(str(key)).rpartition(".")[2], inner)
        elif isinstance(value, list | tuple):
            for inner in value:
                self._collect(setting, inner)
        elif setting == "api_key_env":
            self.variables.add(str(value))
        elif setting == "base_url":
            self.addresses.add(str(value).rstrip("/"))
