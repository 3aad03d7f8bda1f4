"""Building llama.cpp behind the console. The real build is what `make setup` runs."""

import pytest

from backends.local import build, install


def test_a_failed_build_names_its_cause_and_is_no_longer_under_way(monkeypatch):
    monkeypatch.setattr(build, "_package_folder", lambda: None)
    with pytest.raises(SystemExit, match=r"did not build.*no-such-package.*make setup"):
        install.main(["--no-index", "no-such-package"])
    assert build.has_failed() and build.progress() is None


@pytest.mark.parametrize(
    ("log", "share"), [("", 0), ("  [1/4] g++\n  [3/4] g++ a[9/9]\n", 0.75), ("[ 20%] C", 0.2)]
)
def test_progress_is_read_from_the_log_while_it_is_locked(building, log, share):
    building.write(log)
    building.flush()
    assert (build.progress(), build.is_installed(), install.start(["anything"])) == (
        share,
        False,
        None,
    )
    building.close()
    assert (build.progress(), build.is_installed()) == (None, True)
