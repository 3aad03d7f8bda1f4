"""Checks a replication package, with no network, model or key, and without running its code.

checking.py      the checks in their order
opening.py       a folder as it is, or a zip unpacked within limits
checksums.py     changed, missing and unlisted files
run_file.py      one run, entry by entry, with `next_entry.py` and `recorded_seats.py`
forks.py         a fork's first periods against its parent's
derived.py       the data, prompts and exhibits, made again and compared by `same_files.py`
replay.py        whole runs played again
findings.py      what was checked, what could not be, and the first difference
"""
