"""A card for each run file in a folder. Cards are cached, so that a thousand runs list at once."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from backends.protocol import Record
from market.errors import InputError
from market.record.runfile import SUFFIX, read_run
from market.record.treatment import variant

RUN_FILES = f"[!.]*{SUFFIX}"


class FileVersion(NamedTuple):
    path: Path
    changed: float
    size: int


class Card(Record):
    path: Path
    changed: float
    size: int
    run_id: str
    lineup: str = ""
    group: str = ""
    fork: bool = False
    variant: str
    state: str
    category: str = ""
    prices: tuple[float, ...] = ()
    fundamentals: tuple[float, ...] = ()
    damage: str = ""

    @property
    def name(self) -> str:
        """The name that the user gave its file, if any."""
        return "" if self.path.stem == self.run_id else self.path.stem


def cards(folder: Path, cache: Path) -> Iterator[Card]:
    """Those of the folder and its subfolders, the newest first.

    Only files that changed since the last full listing are read.
    """
    known = _cached_cards(cache)
    listed = []
    for version in _newest_first(folder.rglob(RUN_FILES)):
        listed.append(known.get(version) or _read_card(*version))
        yield listed[-1]
    _keep_cards(cache, listed)


def newest_unfinished(folder: Path, cache: Path) -> Path | None:
    """The newest run that has begun and not ended. Runs of studies, in subfolders, are left out."""
    known = _cached_cards(cache)
    passed = []
    newest = None
    for version in _newest_first(folder.glob(RUN_FILES)):
        card = known.get(version) or _read_card(*version, with_category=False)
        passed.append(card)
        if card.prices and card.state != "finished":
            newest = card.path
            break
    _keep_cards(cache, passed)
    return newest


def _newest_first(paths: Iterable[Path]) -> list[FileVersion]:
    versions = []
    for path in paths:
        with suppress(OSError):  # it has just been removed
            stat = path.stat()
            versions.append(FileVersion(path, stat.st_mtime, stat.st_size))
    return sorted(versions, key=lambda version: -version.changed)


def _cached_cards(cache: Path) -> dict[FileVersion, Card]:
    try:
        stored = TypeAdapter(list[Card]).validate_json(cache.read_bytes())
    except (OSError, ValidationError):
        return {}
    return {FileVersion(card.path, card.changed, card.size): card for card in stored}


def _keep_cards(cache: Path, listed: list[Card]) -> None:
    if listed:
        with suppress(OSError, ValueError):
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_bytes(TypeAdapter(list[Card]).dump_json(listed))


def _read_card(path: Path, changed: float, size: int, *, with_category: bool = True) -> Card:
    try:
        run = read_run(path)
    except InputError as error:
        return Card(
            path=path,
            changed=changed,
            size=size,
            run_id=path.stem,
            lineup=path.stem,
            variant="",
            state="damaged",
            damage=str(error),
        )
    progress = f"{'stopped' if run.stopped else 'paused'} {len(run.prices)}/{run.settings.periods}"
    is_game_in_hand = run.settings.human_seat and not run.finished  # the others are a secret
    category = None
    if with_category and run.finished:
        from market.analysis.measures.bubbles import (
            category_in,  # numpy, which the launcher does without
        )

        category = category_in(run.settings, run.prices)
    return Card(
        path=path,
        changed=changed,
        size=size,
        run_id=run.id,
        lineup="Your game" if is_game_in_hand else run.header.settings.lineup,
        group=run.group,
        fork=run.header.parent is not None,
        variant=variant(run),
        state="finished" if run.finished else progress,
        category=category or "",
        prices=tuple(run.prices),
        fundamentals=tuple(run.settings.fundamentals),
    )
