"""Decides which exhibits a package has: those of a file, those of its study, or the usual ones."""

import shlex
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from market.analysis.groups.group import Group
from market.analysis.groups.slices import varying_swept_labels
from market.data.importing.options import Warn
from market.errors import InputError
from market.files import read_text
from market.package.exhibit_checks import check_names
from market.package.games import GAMES_IN_PACKAGES
from market.record.privacy import keys_in_environment, without_keys
from market.settings.plan import read_toml
from market.study.definition import TESTS, Outline
from market.study.exhibit import EXAMPLE, Exhibit, read_exhibits
from market.study.journal import Sitting
from market.text import label_key


class Declared(NamedTuple):
    exhibits: dict[str, Exhibit]
    folder: Path
    """Where their relative paths start."""


def exhibits_in_table(written: Any, folder: Path) -> Declared:
    exhibits = read_exhibits(written)
    check_names(exhibits)
    return Declared(exhibits, folder)


def exhibits_in_file(path: Path) -> Declared:
    """Return the exhibits of a study file, or of a file that has nothing else."""
    declared = _declared(read_toml(path), path)
    if not declared.exhibits:
        raise InputError(f"{path} declares no exhibits. Write {EXAMPLE}.")
    return declared


def exhibits_in_study(sittings: Sequence[Sitting], text: str) -> Declared:
    """Return the exhibits in `text`, which is from `current_study_text`."""
    table = _parsed(text)
    if table is None:
        raise InputError("The study file that the folder keeps is damaged. Use --exhibits FILE.")
    return _declared(table, Path(sittings[-1].origin.file or "study"))


def current_study_text(sittings: Sequence[Sitting], warn: Warn) -> str:
    """Return the study's file as it is now if only its exhibits have changed, or else as played."""
    origin = sittings[-1].origin
    if not origin.file or not Path(origin.file).is_file():
        return origin.text
    text = without_keys(read_text(Path(origin.file)), keys_in_environment([]))
    if text == origin.text or _without_exhibits(text) == _without_exhibits(origin.text):
        return text
    warn(
        f"{origin.file} has changed in more than its exhibits since it was played, so the package "
        "has it as it was. To use its present exhibits, name it with --exhibits."
    )
    return origin.text


def usual_exhibits(groups: Sequence[Group], outline: Outline | None) -> dict[str, Exhibit]:
    """Return the exhibits to try if none is declared. The runs may not allow every one."""
    has_forks = any(series.since > 1 for group in groups for series in group.runs)
    tables = [*(outline.tables if outline else ()), "main", "intervals"]
    figures = ["fan" if has_forks else "prices"]
    games = dict.fromkeys(group.game for group in groups)
    for game in games:
        tables += GAMES_IN_PACKAGES[game].tables
        figures += GAMES_IN_PACKAGES[game].figures
    if len(games) > 1:
        tables.append("games")
        figures.append("games")
    if has_forks:
        tables.insert(0, "effects")
    exhibits = {f"table-{name}": Exhibit(table=name) for name in tables if name != TESTS}

    if outline and outline.compare and (outline.compare_seat or not has_forks):
        names = tuple(group.name for group in groups)
        exhibits["comparison"] = Exhibit(
            compare=outline.compare, seat=outline.compare_seat, group=names
        )

    exhibits |= {f"figure-{kind}": Exhibit(figure=kind) for kind in figures}
    swept = varying_swept_labels(groups)
    if len(swept) in (1, 2):
        kind = "outcome" if len(swept) == 1 else "phase"
        exhibits[f"figure-{kind}"] = Exhibit(figure=kind, against=",".join(swept))
    return exhibits


def command_for(exhibit: Exhibit, name: str, inputs: Sequence[str]) -> str:
    """Return the command that makes one exhibit from `inputs`, which are paths and flags."""
    if exhibit.table:
        words = ["analyse", *inputs, "--table", exhibit.table]
    elif exhibit.figure:
        words = ["figure", *inputs, "--kind", exhibit.figure, "--out", f"{name}.{exhibit.format}"]
    else:
        words = ["compare", *inputs]
        for measure in exhibit.compare:
            words += ["--measure", measure]

    options = exhibit.options
    if exhibit.figure:  # the command has no flag for these
        options = {key: options[key] for key in options if key not in ("format", "caption")}
    for key, value in options.items():
        flag = f"--{key.replace('_', '-')}"
        if value is True:
            words.append(flag)
            continue
        for item in value if isinstance(value, tuple) else [value]:
            words += [flag, str(item)]
    return shlex.join(["spirits", *words])


def _declared(table: dict[str, Any], path: Path) -> Declared:
    written = {label_key(key): value for key, value in table.items()}.get("exhibits", {})
    try:
        return exhibits_in_table(written, path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _without_exhibits(text: str) -> dict[str, Any] | None:
    table = _parsed(text)
    if table is None:
        return None
    return {key: value for key, value in table.items() if label_key(key) != "exhibits"}


def _parsed(text: str) -> dict[str, Any] | None:
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(text)
    return None
