"""Makes a package's exhibits again, and compares their numbers and the files that readers see."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from market.analysis.formats.writers import render
from market.errors import InputError
from market.files import read_bytes, read_text
from market.package.exhibits import TABLE_FORMATS, ExhibitMaker
from market.package.manifest import EXHIBITS_FOLDER, MANIFEST, PackedExhibit
from market.package.verify.findings import Difference, Differs, Verification, excerpts
from market.package.verify.same_files import STATISTICS, first_different_line, has_the_numbers_of
from market.package.verify.same_values import Mismatch, first_mismatch
from market.study.environment import this_environment

ENVIRONMENTS = "record/environments.json"
MAX_EXHIBIT_BYTES = 1_000_000_000
WORDS = ("title", "note")
"""The keys of an exhibit's JSON that another release may word differently."""


class ExhibitCheck:
    def __init__(
        self, folder: Path, maker: ExhibitMaker, is_this_version: bool, result: Verification
    ) -> None:
        self._folder = folder
        self._maker = maker
        self._is_this_version = is_this_version
        self._result = result

    def check(self, exhibit: PackedExhibit) -> None:
        """Raise `Differs` unless the runs give this exhibit."""
        try:
            made = self._maker.make(exhibit.declaration)
        except InputError as error:
            what = f"the runs do not give the exhibit {exhibit.name}: {error}"
            raise Differs(Difference(MANIFEST, what)) from error

        stem = f"{EXHIBITS_FOLDER}/{exhibit.name}"
        for suffix in ("json", *made.files) if self._is_this_version else ("json",):
            if f"{stem}.{suffix}" not in exhibit.files:
                raise Differs(
                    Difference(f"{stem}.{suffix}", "the manifest does not list this file")
                )
        stored = self._check_numbers(f"{stem}.json", made.numbers)
        for name in exhibit.files:
            suffix = name.removeprefix(f"{stem}.")
            if suffix == "json":
                continue
            if suffix not in made.files:
                raise Differs(Difference(name, f"the exhibit {exhibit.name} has no such file"))
            if suffix == exhibit.declaration.format:
                self._check_picture(name, made.files[suffix])
            else:
                self._check_text(name, made.files[suffix].decode(), exhibit, stored)
        self._result.checked["exhibits, made again from the runs"] += 1

    def _check_numbers(self, name: str, numbers: dict[str, Any]) -> dict[str, Any]:
        """Compare an exhibit's JSON file, and return what it holds."""
        try:
            stored = json.loads(read_text(self._folder / name, MAX_EXHIBIT_BYTES))
        except (ValueError, RecursionError):  # an `InputError` is a `ValueError` too
            stored = None
        if not isinstance(stored, dict):
            raise Differs(Difference(name, "it is missing, or is not an exhibit's JSON"))

        expected = json.loads(json.dumps(numbers))
        if not self._is_this_version:
            expected = self._as_far_as_stored(expected, stored)
        mismatch = first_mismatch(expected, stored, STATISTICS)
        if mismatch:
            what = f"it is not what the runs give ({_place(mismatch, expected)})"
            raise Differs(Difference(name, what, *excerpts(mismatch.expected, mismatch.found)))
        return stored

    def _as_far_as_stored(self, made: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
        """Return an exhibit with another release's words, and without columns that it lacked."""
        comparable = dict(made)
        for key in WORDS:
            if stored.get(key) != made[key]:
                comparable[key] = stored.get(key)
                self._count_other_wording()
        stored_rows = stored.get("rows")
        if "rows" in made and isinstance(stored_rows, list) and stored_rows:
            columns = stored_rows[0] if isinstance(stored_rows[0], dict) else {}
            comparable["rows"] = []
            for row in made["rows"]:
                comparable["rows"].append({key: row[key] for key in row if key in columns})
        return comparable

    def _check_text(
        self, name: str, expected: str, exhibit: PackedExhibit, stored: dict[str, Any]
    ) -> None:
        found = read_bytes(self._folder / name, MAX_EXHIBIT_BYTES).decode(errors="replace")
        style = TABLE_FORMATS.get(name.rpartition(".")[2])
        if found != expected and style:
            # A last digit can decide how a number is rounded. So the table is written once more,
            # with the package's own numbers, which were just found to be close enough.
            table = self._maker.table(exhibit.declaration)
            rows = []
            for row, stored_row in zip(table.rows, stored["rows"], strict=True):
                floats = {key: value for key, value in stored_row.items() if type(value) is float}
                rows.append(row | floats)
            expected = f"{render(replace(table, rows=rows), style)}\n"

        what = "it does not show what the runs give"
        difference = first_different_line(name, what, expected.split("\n"), found.split("\n"))
        if difference is None:
            self._result.checked["tables and captions as readers see them"] += 1
        elif not self._is_this_version and has_the_numbers_of(expected, found):
            self._count_other_wording()
        else:
            raise Differs(difference)

    def _count_other_wording(self) -> None:
        self._result.unchecked["texts of exhibits that this version words differently"] += 1

    def _check_picture(self, name: str, expected: bytes) -> None:
        if read_bytes(self._folder / name, MAX_EXHIBIT_BYTES) == expected:
            self._result.checked["pictures, byte for byte"] += 1
            return
        if self._is_this_version and _was_packed_on_such_a_machine(self._folder):
            what = "it is not the picture that the runs give, on a machine like the author's"
            raise Differs(Difference(name, what))
        # Other fonts or libraries draw other bytes, so this alone shows no fault.
        self._result.unchecked["pictures that are not the bytes that this machine draws"] += 1
        self._result.notes.append(
            f"{name} is not byte for byte what this machine draws, though its numbers are right. "
            "Compare it by eye with the one that rebuild.py makes."
        )


def _was_packed_on_such_a_machine(folder: Path) -> bool:
    """Return whether the package's record gives this machine's processor, system and libraries."""
    try:
        packed = json.loads(read_text(folder / ENVIRONMENTS, MAX_EXHIBIT_BYTES))["packed"]
        here = this_environment().model_dump(exclude={"cores", "memory_gb"})
        return all(packed[key] == value for key, value in here.items())
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _place(mismatch: Mismatch, numbers: dict[str, Any]) -> str:
    """Name a table's cell by its row's first value and its column, as in `row trend, column rd`."""
    match mismatch.path:
        case ("rows", int(index), str(column), *_):
            first_value = next(iter(numbers["rows"][index].values()), "")
            return f"row {index + 1}, {first_value}; column {column}"
    return mismatch.place
