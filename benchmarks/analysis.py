"""`spirits analyse` on the paper's authors' 258 runs, and on ten times as many."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.process import SPIRITS, measure
from benchmarks.report import verdict

PUBLISHED = Path(os.environ.get("PUBLISHED_RUNS", "../shared/data/published-runs/runs.parquet"))


async def published_runs() -> None:
    if not PUBLISHED.exists():
        print(f"analysis: skipped, since there is no {PUBLISHED}. Set PUBLISHED_RUNS.")
        return
    import pandas as pd

    frame = pd.read_parquet(PUBLISHED)
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder) / "larger.parquet"
        pd.concat(
            [frame.assign(run_id=frame.run_id + 1000 * copy) for copy in range(10)]
        ).to_parquet(larger)
        floor = min(measure(sys.executable, "-c", "import statsmodels.api") for _ in range(3))
        once = min(measure(SPIRITS, "analyse", PUBLISHED) for _ in range(3))
        tenfold = measure(SPIRITS, "analyse", larger)
    print(f"  import statsmodels.api {floor.seconds:.2f} s, 258 runs {once.seconds:.2f} s")
    verdict(
        "258 runs against importing statsmodels.api", once.seconds / floor.seconds, "x", at_most=3
    )
    verdict("ten times the runs", tenfold.seconds / once.seconds, "x", at_most=10)
    verdict("their peak memory", tenfold.peak_megabytes, " MB", at_most=1000)
