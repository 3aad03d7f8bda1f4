"""Keeps the file of a run that is being played, through a late start and a failing disk."""

from collections.abc import Iterable
from pathlib import Path

from market.errors import MarketStopped
from market.record.entries import Attempt, RunEntry, SettingsChanged, ToolCalled, ToolReturned
from market.record.lines import NotDurable
from market.record.runfile import RunReader, RunWriter


class RunKeeper:
    """A run's entries on their way to its file.

    A new run has no `writer`. Its entries wait in `unwritten` until `start_writing`, so that a
    market whose seats fail their checks leaves nothing on disk.
    """

    def __init__(self, path: Path, writer: RunWriter | None, unwritten: list[RunEntry]) -> None:
        self._path = path
        self._writer = writer
        self._unwritten = unwritten
        self._held_changes: list[SettingsChanged] = []
        self._fsync_failure: OSError | None = None
        self.all_written = True
        """After `close`, whether every entry reached the disk."""

    @property
    def has_file(self) -> bool:
        return not self._unwritten

    @property
    def is_waiting_for_seats(self) -> bool:
        """Whether `start_writing` has anything to write."""
        return bool(self._unwritten or self._held_changes)

    def hold_back(self, change: SettingsChanged) -> None:
        """Keep a change out of the file until its seats have passed their checks."""
        self._held_changes.append(change)

    def start_writing(self) -> None:
        """Write what was waiting for the seats to pass their checks. A new run gets its file."""
        for change in self._held_changes:
            self.write(change)
        self._held_changes = []
        if self._writer is None:
            self._writer = RunWriter.create(self._path, self._unwritten)
            self._unwritten = []

    def entries_so_far(self) -> Iterable[RunEntry]:
        if not self.has_file:
            return self._unwritten
        self.save()
        return RunReader(self._path).entries()

    def write(self, entry: RunEntry) -> None:
        """Write an entry, or queue it if that fails.

        It never raises, since the replies under way are worth finishing. `save` stops the run.
        """
        if self._writer is None:
            if not self.has_file:
                self._unwritten.append(entry)
            return
        self._writer.append(entry)
        # A language model's reply is costly enough to be worth waiting for the disk. A person's
        # attempt is waited for with `wait_for_disk`.
        is_model_reply = isinstance(entry, Attempt) and bool(entry.messages)
        is_tool_step = isinstance(entry, ToolCalled | ToolReturned)
        try:
            self._writer.flush(durably=is_model_reply or is_tool_step)
        except NotDurable as error:
            self._fsync_failure = error
        except OSError:
            pass  # the entry stays in the writer's queue

    def save(self) -> None:
        """Write any entries that are still queued, or raise `MarketStopped` if the disk fails."""
        failure = self._fsync_failure
        if failure:
            self._fsync_failure = None
            raise MarketStopped(
                f"The disk did not confirm that {self._path} is saved: {failure.strerror}. "
                "Copy the file to a working disk, and resume it there."
            )
        try:
            if self._writer:
                self._writer.flush()
        except OSError as error:
            raise MarketStopped(
                f"Cannot write {self._path}: {error.strerror}. Free some space and try again."
            ) from error

    def close(self) -> None:
        """Release the file, and set `all_written`."""
        if self._writer:
            self.all_written = self._writer.close() and not self._fsync_failure
            self._writer = None

    async def wait_for_disk(self) -> None:
        """Wait until the disk confirms every entry so far, or raise `MarketStopped`."""
        self.save()
        try:
            if self._writer:
                await self._writer.wait_for_disk()
        except OSError as error:
            self._fsync_failure = error
            self.save()  # which raises, with the remedy
