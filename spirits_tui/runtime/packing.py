"""Writes a replication package, for `spirits pack`, `api.pack` and the console."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from market.data.importing.options import ImportOptions, Source, Warn
from market.files import refuse_if_exists
from spirits_tui.runtime import datasets

if TYPE_CHECKING:
    from market.package.manifest import Manifest

NEXT_STEP = "Complete the marked parts of its README.md and GUIDE-LLM.md before you deposit it."


def write_package(
    sources: Sequence[Source],
    out: Path,
    warn: Warn,
    options: ImportOptions | None = None,
    exhibits: Path | Mapping[str, Any] | None = None,
    title: str | None = None,
) -> "Manifest":
    """Pack the runs. `exhibits` is a file that declares some, or its `exhibits` table."""
    refuse_if_exists(out)
    # Imported late, because pandas and matplotlib are slow to load.
    from market.package import declarations
    from market.package.pack import PackRequest, pack

    declared = None
    if isinstance(exhibits, Path):
        declared = declarations.exhibits_in_file(exhibits.expanduser())
    elif exhibits is not None:
        declared = declarations.exhibits_in_table(exhibits, Path.cwd())
    request = PackRequest(
        sources,
        out,
        options=options or ImportOptions(),
        declared=declared,
        title=title,
        authors_file=datasets.fetched_file(),
        locate=datasets.locate,
    )
    return pack(request, warn)
