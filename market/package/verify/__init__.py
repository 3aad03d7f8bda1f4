"""Checks a replication package, with no network, model or key, and without running its code.

`opening.py` gives a folder or a zip as a folder. `checking.py` then makes these checks in order,
and `findings.py` holds their result:

    checksums.py     changed, missing and unlisted files
    run_file.py      each entry of a run, against what the engine writes (`next_entry.py`)
    forks.py         a fork's first periods, against its parent's
    derived.py       the tidy data, the prompts and the record, made again
    exhibits.py      the tables and figures, made again

`replay.py` plays whole runs again, if the user asks for that.
"""
