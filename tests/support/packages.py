"""Makes small replication packages, and looks into them."""

import csv
import io
import json
import lzma
import random
import zipfile

from spirits_tui import api

ONE_TABLE = {"main": {"table": "main"}}
"""Exhibits for a test that is not about them, since figures are slow to draw."""


def pack(*sources, out, exhibits=ONE_TABLE, **options):
    return api.pack(list(sources), out, exhibits=exhibits, **options)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def numbers_of(package, name):
    return json.loads((package / "exhibits" / f"{name}.json").read_text())


def contents_of(package):
    """Return every file's bytes by name, for a folder or a zip, with each archive unpacked too."""
    files = {package.name: package.read_bytes()} if package.is_file() else {}
    for path in package.rglob("*"):
        if path.is_file():
            files[str(path.relative_to(package))] = path.read_bytes()
    pending = list(files)
    while pending:
        name = pending.pop()
        if name.endswith((".zip", ".whl")):
            archive = zipfile.ZipFile(io.BytesIO(files[name]))
            inner = {f"{name}!{member}": archive.read(member) for member in archive.namelist()}
            files |= inner
            pending += inner
        elif name.endswith(".xz"):
            files[f"{name}!"] = lzma.decompress(files[name])
    return files


def places_of(secrets, package):
    """Return each secret that is in a file or in a file's name, in any case, with those files."""
    places = {}
    for name, content in contents_of(package).items():
        haystack = name.encode().lower() + b"\n" + content.lower()
        for secret in secrets:
            spellings = (secret.encode(), json.dumps(secret)[1:-1].encode())
            if any(spelling.lower() in haystack for spelling in spellings):
                places.setdefault(secret, []).append(name)
    return places


def laboratory_rows(people, run, seed, periods=12, **constant_columns):
    """Return a row for each person and period of a market that obeys the paper's equation."""
    draws = random.Random(seed)
    forecasts = [[round(draws.uniform(40, 80), 2) for _ in people] for _ in range(periods + 1)]
    rows = []
    for period in range(1, periods + 1):
        price = round((sum(forecasts[period]) / len(people) + 3) / 1.05, 2)
        for person, forecast in zip(people, forecasts[period - 1], strict=True):
            cells = {"period": period, "subject": person, "forecast": forecast, "price": price}
            rows.append({"run": run, **cells, **constant_columns})
    return rows
