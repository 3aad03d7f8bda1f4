"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all of them."""

import asyncio
import os
import platform
import sys

from backends.catalogue import resolve
from backends.local.files import on_disk
from benchmarks import analysis, api, local
from benchmarks.workload import MODEL

BENCHMARKS = {"compact": local.compact, "paper": local.paper, "api": api.six_seats, "analysis": analysis.published_runs}

names = sys.argv[1:] or list(BENCHMARKS)
if not set(names) <= BENCHMARKS.keys():
    sys.exit(f"The benchmarks are {', '.join(BENCHMARKS)}.")
if not on_disk(resolve(MODEL)):
    sys.exit(f"The benchmarks need a model. Fetch it with `spirits models pull {MODEL}`.")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in names:
    asyncio.run(BENCHMARKS[name]())
