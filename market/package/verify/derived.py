"""Makes a package's tidy data, prompts and record again, and compares them with the package's."""

import csv
import filecmp
from collections.abc import Iterator
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

from market.package.design import DESIGN_FOLDER, Design
from market.package.documents import write_methods
from market.package.exhibits import ExhibitMaker
from market.package.facts import Facts
from market.package.manifest import TIDY_FOLDER, Manifest, PackedRun
from market.package.pack import write_added_labels
from market.package.scrubber import Scrubber
from market.package.software import REBUILD_SCRIPT
from market.package.tidy import write_tidy_data
from market.package.verify.findings import Difference, Differs, Progress, Verification, excerpts
from market.package.verify.same_files import STATISTICS, first_different_line
from market.package.verify.same_values import LAST_DIGITS, Tolerance
from market.package.verify.table_files import Row, csv_rows, stata_rows
from market.record.state import RunState
from market.study.exhibit import Exhibit

PROMPTS_FOLDER = f"{DESIGN_FOLDER}/prompts/"
ATTRITION = "record/attrition.csv"
PLANS = ("group", "planned")
"""The only columns of `ATTRITION` that a group without runs has filled in."""
FILES_OF_WORDS = ("rebuild.py", "record/methods.md", f"{TIDY_FOLDER}/codebook")
"""The starts of the names of files that another release may write quite differently."""
COLUMNS_OF_WORDS = ("settings", "variant", "draws", "access")
"""The columns that another release may word differently."""
NOT_FROM_THE_RUNS = "it is not what the run files give"


def derive_files(package: Path, manifest: Manifest, out: Path, progress: Progress) -> ExhibitMaker:
    """Write under `out` all but the exhibits that follows from the runs, as `pack` wrote it."""
    design = Design(out, Scrubber())
    facts = Facts()
    numbers = count(1)

    def note_run(run: PackedRun, state: RunState) -> None:
        progress(f"Making the data again, from run {next(numbers):,} of {len(manifest.runs):,}")
        design.add_run(state)
        if run.role == "run":
            facts.add(state)

    maker = write_tidy_data(package, manifest.runs, out, note_run)
    design.finish()
    facts.write(out)
    write_methods(out, maker.groups(Exhibit(table="main")))
    write_added_labels(out, manifest.runs)
    (out / "rebuild.py").write_text(REBUILD_SCRIPT, "utf-8")
    return maker


class DerivedCheck:
    def __init__(
        self, package: Path, derived: Path, is_this_version: bool, result: Verification
    ) -> None:
        self._package = package
        self._derived = derived
        self._is_this_version = is_this_version
        self._result = result

    def check(self, manifest: Manifest) -> set[str]:
        """Raise `Differs` at a file that is not as derived. Return the files that were compared."""
        names = set()
        for path in self._derived.rglob("*"):
            if path.is_file():
                names.add(path.relative_to(self._derived).as_posix())

        for name in manifest.files:
            is_only_ever_derived = name.startswith((f"{TIDY_FOLDER}/", PROMPTS_FOLDER))
            if is_only_ever_derived and name not in names:
                raise Differs(Difference(name, "the run files give no such file"))
        compared = set()
        for name in sorted(names):
            if name in manifest.files:
                if self._agrees(name):
                    compared.add(name)
                    self._result.checked["files of data, prompts and code, made again"] += 1
            elif self._is_this_version:
                raise Differs(Difference(name, "the run files give this file, and it is missing"))
        return compared

    def _agrees(self, name: str) -> bool:
        """Raise `Differs`, or return false if the file is only worded as by another release."""
        expected_path, found_path = self._derived / name, self._package / name
        if filecmp.cmp(expected_path, found_path, shallow=False):
            return True
        if not self._is_this_version and name.startswith(FILES_OF_WORDS):
            return False
        if name.endswith((".csv", ".dta")):
            self._compare_tables(name, expected_path, found_path)
            return True

        with (
            expected_path.open(encoding="utf-8", newline="") as expected,
            found_path.open(encoding="utf-8", errors="replace", newline="") as found,
        ):
            difference = first_different_line(name, NOT_FROM_THE_RUNS, expected, found)
        raise Differs(difference or Difference(name, NOT_FROM_THE_RUNS))

    def _compare_tables(self, name: str, expected_path: Path, found_path: Path) -> None:
        read = csv_rows if name.endswith(".csv") else stata_rows
        expected_rows, found_rows = read(expected_path), read(found_path)
        if name == ATTRITION:
            expected_rows, found_rows = _as_runs_show(expected_rows), _as_runs_show(found_rows)
        tolerance = STATISTICS if expected_path.stem == "runs" else LAST_DIGITS
        try:
            for number, rows in enumerate(zip_longest(expected_rows, found_rows), 1):
                if rows[0] != rows[1]:
                    self._compare_rows(name, number, *rows, tolerance)
        except (ValueError, csv.Error) as error:
            raise Differs(Difference(name, f"it cannot be read as a table: {error}")) from error

    def _compare_rows(
        self, name: str, number: int, expected: Row | None, found: Row | None, tolerance: Tolerance
    ) -> None:
        if expected is None or found is None:
            what = f"row {number} is missing" if found is None else f"row {number} is from no run"
            raise Differs(Difference(name, what, **_place_of(expected or found or {})))

        # A later release may have added columns.
        for column in (expected | found) if self._is_this_version else found:
            cells = expected.get(column), found.get(column)
            if _are_equal(*cells, tolerance):
                continue
            if not self._is_this_version and column in COLUMNS_OF_WORDS:
                self._result.unchecked["cells of data that this version words differently"] += 1
                continue
            what = f"{NOT_FROM_THE_RUNS} (row {number}, column {column})"
            raise Differs(Difference(name, what, *excerpts(*cells), **_place_of(expected)))


def _as_runs_show(attrition: Iterator[Row]) -> Iterator[Row]:
    """Leave out the numbers of planned runs, which come from the study's journal."""
    for row in attrition:
        if any(value not in ("", "0") for key, value in row.items() if key not in PLANS):
            yield row | {"planned": ""}


def _are_equal(expected: str | None, found: str | None, tolerance: Tolerance) -> bool:
    if expected is None or found is None or expected == found:
        return expected == found
    if "." not in expected and "e" not in expected:
        return False  # a count, a seed or a name
    try:
        return tolerance.allows(float(expected), float(found))
    except ValueError:
        return False


def _place_of(row: Row) -> dict[str, Any]:
    """Return the row's run, period and seat, as fields of a `Difference`."""
    place: dict[str, Any] = {"run": row.get("run")}
    for key in ("period", "seat"):
        digits = row.get(key, "").removesuffix(".0")
        place[key] = int(digits) if digits.isdecimal() and len(digits) < 10 else None
    return place
