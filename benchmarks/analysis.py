"""Times `spirits analyse` on the 258 runs of the paper's authors, and on ten times as many."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.process import SPIRITS, measure
from benchmarks.report import verdict

PUBLISHED = Path(os.environ.get("PUBLISHED_RUNS", "../shared/data/published-runs/runs.parquet"))
TRIES = 3
COPIES = 10
RUN_ID_STRIDE = 1000
"""Each copy's run numbers are shifted by this, so that no two runs have the same number."""


async def published_runs() -> None:
    """Time the analysis against the import of statsmodels, and see how it grows with the data."""
    if not PUBLISHED.exists():
        print(f"analysis: skipped, since there is no {PUBLISHED}. Set PUBLISHED_RUNS.")
        return
    importing = _fastest_seconds(sys.executable, "-c", "import statsmodels.api")
    analysing = _fastest_seconds(SPIRITS, "analyse", PUBLISHED)
    with tempfile.TemporaryDirectory() as folder:
        copies = Path(folder) / "copies.parquet"
        _write_copies(copies)
        tenfold = measure(SPIRITS, "analyse", copies)

    print(f"  import statsmodels.api {importing:.2f} s, 258 runs {analysing:.2f} s")
    verdict("258 runs against importing statsmodels.api", analysing / importing, "x", at_most=3)
    verdict("time for ten times the runs", tenfold.seconds / analysing, "x", at_most=COPIES)
    verdict("peak memory for ten times the runs", tenfold.peak_megabytes, " MB", at_most=1000)


def _fastest_seconds(*command: object) -> float:
    return min(measure(*command).seconds for _ in range(TRIES))


def _write_copies(path: Path) -> None:
    import pandas as pd  # here, since it is slow to import and the other benchmarks do without it

    runs = pd.read_parquet(PUBLISHED)
    copies = [runs.assign(run_id=runs.run_id + RUN_ID_STRIDE * copy) for copy in range(COPIES)]
    pd.concat(copies).to_parquet(path)
