"""Listing the run files in a folder, with a short card for each.

Cards are cached, so that a thousand runs can be listed without reading them.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from backends.record import Record
from market.analysis.story.headlines import quoted_periods
from market.analysis.story.narrator import narrator_of
from market.errors import InputError
from market.record.runfile import SUFFIX, read_run
from market.record.state import RunState
from market.record.treatment import variant

# This pattern passes over hidden files.
RUN_FILES = f"[!.]*{SUFFIX}"
GAME_IN_PROGRESS = "Your game"
"""What stands for the line-up while a person at the keyboard has not finished."""


class FileVersion(NamedTuple):
    """The key of a cached card. A card is good while its file's time and size stay the same."""

    path: Path
    changed: float
    size: int


class Card(Record):
    """What a list of runs shows of one run file."""

    path: Path
    changed: float
    """The file's modification time."""
    size: int
    run_id: str
    lineup: str = ""
    group: str = ""
    fork: bool = False
    variant: str
    """What sets the run apart from the others of its group."""
    state: str
    """It is `finished`, `damaged`, or the run's progress, as in `paused 12/50`."""
    category: str = ""
    prices: tuple[float, ...] = ()
    fundamentals: tuple[float, ...] = ()
    quoted_periods: tuple[int, ...] = ()
    damage: str = ""
    """Why the file cannot be read, if it cannot."""

    @property
    def is_game_in_progress(self) -> bool:
        return self.lineup == GAME_IN_PROGRESS

    @property
    def name(self) -> str:
        """The name that the user gave its file, if any."""
        return "" if self.path.stem == self.run_id else self.path.stem


def cards(folder: Path, cache: Path) -> Iterator[Card]:
    """Yield a card for each run file in the folder and its subfolders, the newest first.

    Only the files that have changed since the last full listing are read.
    """
    cached = _load_cache(cache)
    listed = []
    for version in _newest_first(folder.rglob(RUN_FILES)):
        card = cached.get(version) or _read_card(version)
        listed.append(card)
        yield card
    _save_cache(cache, listed)


def newest_unfinished(folder: Path, cache: Path) -> Path | None:
    """Return the newest run that has begun and not ended, apart from studies in subfolders."""
    cached = _load_cache(cache)
    examined = []
    newest = None
    for version in _newest_first(folder.glob(RUN_FILES)):
        card = cached.get(version) or _read_card(version, with_category=False)
        examined.append(card)
        if card.prices and card.state != "finished":
            newest = card.path
            break
    _save_cache(cache, examined)
    return newest


def _newest_first(paths: Iterable[Path]) -> list[FileVersion]:
    versions = []
    for path in paths:
        with suppress(OSError):  # the file may just have been removed
            stat = path.stat()
            versions.append(FileVersion(path, stat.st_mtime, stat.st_size))
    return sorted(versions, key=lambda version: -version.changed)


def _load_cache(cache: Path) -> dict[FileVersion, Card]:
    """Return the cached cards, or none if the cache is missing or cannot be read."""
    try:
        stored = TypeAdapter(list[Card]).validate_json(cache.read_bytes())
    except (OSError, ValidationError):
        return {}
    return {FileVersion(card.path, card.changed, card.size): card for card in stored}


def _save_cache(cache: Path, listed: list[Card]) -> None:
    if not listed:
        return
    # The cache only saves time, so a failure to write it is no error.
    with suppress(OSError, ValueError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(TypeAdapter(list[Card]).dump_json(listed))


def _read_card(version: FileVersion, *, with_category: bool = True) -> Card:
    path = version.path
    try:
        run = read_run(path)
    except InputError as error:
        return Card(
            path=path,
            changed=version.changed,
            size=version.size,
            run_id=path.stem,
            lineup=path.stem,
            variant="",
            state="damaged",
            damage=str(error),
        )

    category = None
    if with_category and run.finished:
        category = narrator_of(run).category(run)

    # A person who is still playing must not learn who holds the other seats.
    is_game_in_progress = run.settings.human_seat and not run.finished
    return Card(
        path=path,
        changed=version.changed,
        size=version.size,
        run_id=run.id,
        lineup=GAME_IN_PROGRESS if is_game_in_progress else run.header.settings.lineup,
        group=run.group,
        fork=run.header.parent is not None,
        variant=variant(run),
        state=_progress_in_words(run),
        category=category or "",
        prices=tuple(run.prices),
        fundamentals=tuple(run.settings.fundamentals),
        quoted_periods=quoted_periods(run),
    )


def _progress_in_words(run: RunState) -> str:
    if run.finished:
        return "finished"
    status = "stopped" if run.stopped else "paused"
    return f"{status} {len(run.prices)}/{run.settings.periods}"
