"""Copies runs into a package as ordinary run files, without anything private.

A line from which nothing is removed is copied byte for byte.
"""

import codecs
import hashlib
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from market.errors import InputError
from market.games.forecasting.economy import ECONOMIES
from market.package.contents import Candidate
from market.package.manifest import REMOVALS, PackedRun, Removal
from market.package.restricted import without_quotations
from market.package.scrubber import Scrubber
from market.prompts.talk import MAX_MESSAGE_CHARACTERS, MAX_NOTES_CHARACTERS
from market.record.lines import line_of
from market.record.privacy import LINEUP_IN_ID, SWEPT_VALUES_IN_ID
from market.record.runfile import SUFFIX
from market.seats.stand_in.names import is_stand_in
from market.settings.differences import SEAT_TREATMENTS
from market.text import slug

Entry = dict[str, Any]

MAX_FILE_STEM_LENGTH = 100
# The values of these keys are the format's own words or hashes. A person could be called the same.
FIXED_KEYS = frozenset(
    {"event", "outcome", "role", "finish", "layout", "economy", "sha256", "created", "at", "marks"}
    | {"on_failure", "takeover", "reasoning", "version", "talk", "sees", "seat_layout"}
)
# These say which model answered. A person called Claude must not change that.
MODEL_KEYS = frozenset({"model", "identity", "served_by", "fingerprint", "occupants", "tools"})
SEAT_NAME_KEYS = frozenset({"model", "occupants", "label model", "label group", "source"})
PROMPT_KEYS = frozenset({"messages", "templates"})
LENGTH_LIMITS = {"message": MAX_MESSAGE_CHARACTERS, "notes": MAX_NOTES_CHARACTERS, "label": 200}
CUT_MARK = "[cut]"
_CUT_REPLACEMENT = re.compile(r"\[[a-z]*(?: \d*)?$")
# The labels of outside data that the analysis itself reads.
ANALYSIS_LABELS = frozenset(
    {"run", "group", "variant", "draws", "seed", "repeat", "model", "settings", "treatment"}
    | {*SEAT_TREATMENTS, *(term for economy in ECONOMIES.values() for term in economy.terms)}
)


class RunCopier:
    """Copies the runs of one package."""

    def __init__(
        self,
        package: Path,
        scrubber: Scrubber,
        used_labels: Collection[str],
        packed_stand_ins: Collection[str],
    ) -> None:
        """`used_labels` are those that exhibits need. `packed_stand_ins` are hashes of files."""
        self._package = package
        self._scrubber = scrubber
        self._kept_labels = ANALYSIS_LABELS | set(used_labels)
        self._packed_stand_ins = packed_stand_ins
        self._files_written: set[str] = set()

    def copy(self, candidate: Candidate) -> PackedRun:
        keeps_quotations = all(sha256 in self._packed_stand_ins for sha256 in candidate.stand_ins)
        cleaner = _RunCleaner(self._scrubber, candidate.has_people, keeps_quotations)
        lines = _lines_of(candidate)

        first_line, header = next(lines)
        added_labels = self._used(candidate.added_labels, cleaner)
        if not isinstance(candidate.source, Path):
            labels = self._used(header["labels"], cleaner) | added_labels
            first_line, header, added_labels = b"", header | {"labels": labels}, {}
        cleaned_header = cleaner.clean_header(header)

        name = self._free_name(candidate.folder, cleaned_header["id"])
        (self._package / candidate.folder).mkdir(parents=True, exist_ok=True)
        with (self._package / name).open("xb") as file:
            file.write(_line_for(cleaned_header, header, first_line))
            for line, entry in lines:
                file.write(_line_for(cleaner.clean_entry(entry), entry, line))
        return PackedRun(
            file=name,
            id=cleaned_header["id"],
            role=candidate.role,
            labels=cleaner.clean_entry(added_labels),
            removed=tuple(removal for removal in REMOVALS if removal in cleaner.removed),
            prompts_edited=cleaner.prompts_edited,
            sources_edited=tuple(cleaner.sources_edited),
        )

    def _used(self, labels: dict[str, str], cleaner: "_RunCleaner") -> dict[str, str]:
        kept = {key: value for key, value in labels.items() if key in self._kept_labels}
        if len(kept) < len(labels):
            cleaner.removed.add("column")
        return kept

    def _free_name(self, folder: str, run_id: str) -> str:
        """Return a file's name for the run. Runs of different groups can have the same id."""
        stem = slug(run_id, MAX_FILE_STEM_LENGTH) or "run"
        name = f"{folder}/{stem}{SUFFIX}"
        if name in self._files_written:
            name = f"{folder}/{stem}_{len(self._files_written) + 1}{SUFFIX}"
        self._files_written.add(name)
        return name


class _RunCleaner:
    """Cleans the entries of one run, and notes what it removed."""

    def __init__(self, scrubber: Scrubber, has_people: bool, keeps_quotations: bool) -> None:
        self._scrubber = scrubber
        self._has_people = has_people
        self._keeps_quotations = keeps_quotations
        self._public_ids: dict[str, str] = {}
        self.removed: set[Removal] = set()
        self.prompts_edited = False
        self.sources_edited: list[str] = []

    def clean_header(self, header: Entry) -> Entry:
        """Return the cleaned header. Call it first, since it decides what becomes of the ids."""
        self._public_ids = self._ids_to_replace(header)
        return self.clean_entry(header)

    def clean_entry(self, entry: Entry) -> Entry:
        cleaned = {}
        for key, value in entry.items():
            cleaned[key] = self._clean(value, key, self._has_people)
            if key in PROMPT_KEYS and cleaned[key] != value:
                self.prompts_edited = True
        if entry.get("event") == "source" and not has_its_hash(cleaned["text"], entry["sha256"]):
            self.sources_edited.append(entry["sha256"])
        return cleaned

    def _ids_to_replace(self, header: Entry) -> dict[str, str]:
        """Return a new id for the run and for its parent, if the old may spell something private.

        An id is made from the line-up, or in a study from the labels, with the punctuation removed.
        So a path in it cannot be told by its slashes.
        """
        labels = {key: value for key, value in header.get("labels", {}).items() if key != "parent"}
        seats = header["settings"]["seats"]
        has_private_labels = self._clean(labels, "labels", self._has_people) != labels
        has_private_seats = self._clean(seats, "seats", self._has_people) != seats

        public_ids = {header["id"]: header["id"]}
        if has_private_labels:
            public_ids[header["id"]] = SWEPT_VALUES_IN_ID.sub("run", header["id"])
        parent = header.get("parent")
        if parent:
            # The parent's labels are not known here, but its seats are those of this header.
            public_ids[parent["id"]] = parent["id"]
            if has_private_labels or has_private_seats:
                public_ids[parent["id"]] = SWEPT_VALUES_IN_ID.sub("run", parent["id"])
        if has_private_seats:
            public_ids = {old: LINEUP_IN_ID.sub("run", new) for old, new in public_ids.items()}
        return {old: new for old, new in public_ids.items() if new != old}

    def _clean(self, value: Any, key: str, may_name_people: bool) -> Any:
        # A stand-in for a person is called after them.
        if key in MODEL_KEYS and not (isinstance(value, str) and is_stand_in(value)):
            may_name_people = False
        if isinstance(value, str):
            return value if key in FIXED_KEYS else self._clean_text(value, key, may_name_people)
        if isinstance(value, list):
            return [self._clean(item, key, may_name_people) for item in value]
        if isinstance(value, dict):
            # A label has any name that the user chose, even one of `FIXED_KEYS` or `MODEL_KEYS`.
            is_labels = key == "labels"
            return {
                name: self._clean(item, f"label {name}" if is_labels else name, may_name_people)
                for name, item in value.items()
            }
        return value

    def _clean_text(self, text: str, key: str, may_name_people: bool) -> str:
        if not text:
            return text
        for old_id, new_id in self._public_ids.items():
            text = text.replace(old_id, new_id)
        if self._has_people and key in SEAT_NAME_KEYS:
            text = self._with_pseudonyms(text)
        if not self._keeps_quotations:
            before, text = text, without_quotations(text)
            if text != before:
                self.removed.add("quotation")
        cleaned, removed = self._scrubber.cleaned(text, may_name_people)
        self.removed |= removed
        limit = LENGTH_LIMITS.get(key, 0)
        if len(text) <= limit < len(cleaned):  # a replacement can be longer than a name
            return _CUT_REPLACEMENT.sub("", cleaned[: limit - len(CUT_MARK)]) + CUT_MARK
        return cleaned

    def _with_pseudonyms(self, text: str) -> str:
        """Rename a seat of outside data, or each seat in a list such as `a then b, a`."""
        pseudonym = self._scrubber.names.pseudonym
        prefix = "data:" if text.startswith("data:") else ""
        name = text.removeprefix(prefix)
        renamed = pseudonym(name)
        if renamed == name:
            renamed = "".join(map(pseudonym, re.split(r"(, | then | \+ )", name)))
        if renamed != name:
            self.removed.add("name")
        return prefix + renamed


def has_its_hash(code: str, sha256: str) -> bool:
    """The hash is of a file's bytes, so the text of one with CRLF or a BOM does not have it."""
    return hashlib.sha256(code.encode()).hexdigest() == sha256


def _lines_of(candidate: Candidate) -> Iterator[tuple[bytes, Entry]]:
    """Yield each whole line of the run, with its entry as JSON."""
    if not isinstance(candidate.source, Path):
        for entry in candidate.source:
            yield line_of(entry), json.loads(line_of(entry))
        return
    with candidate.source.open("rb") as file:
        for line in file:
            content = line.removeprefix(codecs.BOM_UTF8).strip()
            if not content:
                continue
            try:
                parsed = json.loads(content)
            except ValueError:
                # The file was read before, so this is a last line that a crash left half written.
                if file.read().strip():
                    raise InputError(
                        f"{candidate.source} changed while it was packed. Try again."
                    ) from None
                return
            yield content + b"\n", parsed


def _line_for(cleaned: Entry, original: Entry, original_line: bytes) -> bytes:
    if original_line and cleaned == original:
        return original_line
    return json.dumps(cleaned, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
