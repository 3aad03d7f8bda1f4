"""Finds data beside the repository, which the project may test against but may not ship."""

from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"
PUBLISHED_RUNS = DATA / "published-runs" / "runs.parquet"
STREAMS = DATA / "streams"


def needs(path):
    """Return a mark that skips a test where `path` is absent."""
    return pytest.mark.skipif(not path.exists(), reason=f"../shared/data has no {path.name}")
