"""Data that the project may test against but not ship.

Tests that need it skip where it is absent.
"""

from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"
PUBLISHED_RUNS = DATA / "published-runs" / "runs.parquet"
STREAMS = DATA / "streams"


def needs(path):
    return pytest.mark.skipif(not path.exists(), reason=f"../shared/data has no {path.name}")
