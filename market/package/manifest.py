"""The stored format of a replication package: its layout, and its `manifest.json`.

    README.md  GUIDE-LLM.md     the author completes these, so they have no checksum
    manifest.json  SHA256SUMS
    requirements.txt  rebuild.py  code/       the software
    data/runs/                  the run files, from which every exhibit is made
    data/parents/  data/targets/              other runs that those depend on
    data/tidy/                  derived: tables of forecasts and runs, and their codebook
    exhibits/                   derived: each exhibit, with its numbers in NAME.json
    design/  record/            the study file, prompts and seats; models, attrition and machines

The author may also add files, such as a licence, and `rebuild.py` adds a folder `rebuilt`.

Released packages must keep opening. A field may be added here if it has a default. Any other
change needs a higher `FORMAT`.
"""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationError, field_serializer

from backends.record import Record
from market.errors import InputError
from market.files import read_text
from market.study.exhibit import NAME, Exhibit

FORMAT = 1
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
"""The manifest's checksums and its own, in the form that `sha256sum -c` reads."""
EDITABLE = ("README.md", "GUIDE-LLM.md")
RUNS_FOLDER = "data/runs"
TIDY_FOLDER = "data/tidy"
EXHIBITS_FOLDER = "exhibits"
MAX_MANIFEST_BYTES = 100_000_000


def _require_inside(path: str) -> str:
    if any(part in ("", ".", "..") for part in path.split("/")) or "\\" in path or "\0" in path:
        raise ValueError("it is not a path inside the package")
    return path


InnerPath = Annotated[str, AfterValidator(_require_inside)]
"""A path from the package's folder, with forward slashes, that cannot lead out of it."""

Removal = Literal["folder", "server", "password", "key", "name", "column", "quotation"]
"""A kind of thing that was taken out of a file. `REMOVALS` describes each."""

REMOVALS: dict[Removal, str] = {
    "folder": "folders of the author's machine, left out, or replaced as in folder-1",
    "server": "addresses of private servers, each replaced by a name such as server-1.invalid",
    "password": "user names and passwords in addresses",
    "key": "keys, tokens and ids of accounts with a provider, replaced by [key]",
    "name": "participants' names and ids, replaced as in [name 1] or person 1",
    "column": "further columns of outside data, which no exhibit uses and which may name people",
    "quotation": "stand-ins' quotations from the runs that they were fitted to",
}


class PackedRun(Record):
    """One run file. It is an ordinary one, even if something was removed from it."""

    file: InnerPath
    id: str
    role: Literal["run", "parent", "target"] = "run"
    """Exhibits are made from the runs. A `parent` was forked, and a `target` is compared with."""
    labels: dict[str, str] = Field(default_factory=dict)
    """Labels from `--labels`, which the exhibits use and the run file does not have."""
    removed: tuple[Removal, ...] = ()
    prompts_edited: bool = False
    """Whether something was removed from a prompt, which is then not exactly what was sent."""
    sources_edited: tuple[str, ...] = ()
    """The hashes of the `source` entries whose text lacks that hash, as after a removal."""


class PackedExhibit(Record):
    name: str = Field(pattern=f"^{NAME.pattern}$")
    declaration: Exhibit
    """Its `target`, if any, names folders of the package."""
    title: str
    numbers: InnerPath
    """The JSON file with every number that it shows."""
    files: tuple[InnerPath, ...]
    """All its files, with that one."""

    @field_serializer("declaration")
    def _without_defaults(self, declaration: Exhibit) -> dict[str, object]:
        return declaration.model_dump(exclude_defaults=True)


class Omission(Record):
    """Something that a reader could expect in the package, and that is not in it."""

    what: str
    why: str
    commands: tuple[str, ...] = ()
    """The commands that fetch or make it. They are for a person to read, and are never run."""


class Manifest(Record):
    package: int = FORMAT
    """The version of the package format."""
    created: datetime
    version: str
    """The version of Machine Spirits that packed it."""
    title: str
    runs: tuple[PackedRun, ...]
    exhibits: tuple[PackedExhibit, ...]
    stand_ins: dict[str, InnerPath] = Field(default_factory=dict)
    """The stand-ins' files that are in the package, by the `sha256` of their seats."""
    omissions: tuple[Omission, ...] = ()
    editable: tuple[InnerPath, ...] = EDITABLE
    """The files that the author completes. They have no checksum."""
    files: dict[InnerPath, str] = Field(default_factory=dict)
    """The SHA-256 of every other file, except the manifest itself and `CHECKSUMS`."""


def sha256_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path, manifest: Manifest) -> Manifest:
    """Work out the checksums of the files in `folder`, write the manifest, and return it."""
    without_checksum = {MANIFEST, CHECKSUMS, *manifest.editable}
    checksums = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name not in without_checksum:
            checksums[name] = sha256_of_file(path)

    sealed = manifest.model_copy(update={"files": checksums})
    (folder / MANIFEST).write_text(sealed.model_dump_json(indent=1) + "\n", "utf-8")
    listed = checksums | {MANIFEST: sha256_of_file(folder / MANIFEST)}
    lines = [f"{sha256}  {name}\n" for name, sha256 in listed.items()]
    (folder / CHECKSUMS).write_text("".join(lines), "utf-8")
    return sealed


def read_manifest(folder: Path) -> Manifest:
    """Return the manifest of the package in `folder`, or raise `InputError`."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(
            f"{folder} is not a package, since it has no {MANIFEST}. Name a folder that "
            "`spirits pack` wrote."
        )
    return parse_manifest(read_text(path, MAX_MANIFEST_BYTES), str(path))


def parse_manifest(text: str, where: str) -> Manifest:
    """Validate a manifest's text, telling apart a newer format and damage."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("package"), int):
        raise InputError(f"{where} is not a package's manifest, or is damaged. Restore it.")
    if fields["package"] > FORMAT:
        raise InputError(
            f"{where} has package format {fields['package']}, and this version reads {FORMAT}. "
            "Upgrade Machine Spirits, or install the version in the package."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        bad_field = ".".join(map(str, error.errors()[0]["loc"]))[:100]
        raise InputError(
            f"{where} is damaged ({bad_field}), or is from a newer version. Restore it."
        ) from error
