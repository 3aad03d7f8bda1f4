"""Gathers the warnings about a file's runs, so that a hundred runs do not give a hundred lines."""

from collections import defaultdict

from market.data.importing.options import Source, Warn
from market.text import some_of


class RunWarnings:
    """The warnings about one file, each with the runs that it applies to."""

    def __init__(self) -> None:
        self._runs_by_warning: dict[str, list[str]] = defaultdict(list)

    def add(self, run_name: str, warning: str) -> None:
        """Record a warning, worded to follow `lab.csv, runs 1, 2: `."""
        self._runs_by_warning[warning].append(run_name)

    def report(self, path: Source, warn: Warn) -> None:
        """Give each distinct warning once."""
        for warning, run_names in self._runs_by_warning.items():
            noun = "runs" if len(run_names) > 1 else "run"
            warn(f"{path}, {noun} {some_of(run_names, 3)}: {warning}")
