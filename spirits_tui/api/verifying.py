"""The API's function that checks a replication package."""

from pathlib import Path

from market.errors import InputError
from market.package.verify.findings import Verification
from spirits_tui.api.own_thread import run_in_own_thread


def verify(package: str | Path, *, replay: int = 0) -> Verification:
    """Check a package's folder or zip, as `spirits verify` does, and return what was found.

    The result is true if nothing differs, and prints as the command's report. Its `difference` is
    the first thing that differs, and `checked` and `unchecked` count the rest by kind. `replay`
    also plays that many runs of rules or local models again.

    Raises `InputError` if `package` is no package.
    """
    if type(replay) is not int or replay < 0:
        raise InputError(f"replay={replay!r} is not a number of runs. Give 0 or more.")
    # Imported late, since it loads matplotlib.
    from spirits_tui.runtime.verifying import verify_package

    return verify_package(Path(package).expanduser(), replay, run_to_end=run_in_own_thread)
