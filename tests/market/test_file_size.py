"""Runs that would write too much are refused before anything is asked."""

import shutil

import pytest

from market.errors import InputError
from market.play.file_size import expected_bytes
from market.play.run import Run
from spirits_tui.runtime.notices import Notices
from tests.support.command import spirits
from tests.support.scripted import Scripted, answer, finish, new_run, play
from tests.support.studies import study_file


def leave_free(monkeypatch, size):
    disk = shutil.disk_usage(".")._replace(free=size)
    monkeypatch.setattr("shutil.disk_usage", lambda path: disk)


@pytest.mark.parametrize(
    "market",
    [
        {"seats": "2xqwen3-14b"},
        {"seats": "2xqwen3-14b", "layout": "compact", "memory": 5},
        {"seats": "rule:trend"},
    ],
)
async def test_the_estimate_is_near_the_real_size(tmp_path, market):
    wordy = Scripted(lambda seat, request: answer(request, 61.25, "A reason. " * 40))
    run = await play(tmp_path, wordy, periods=40, **market)
    expected = expected_bytes(run.state.settings, run.state.header.templates)
    assert expected == pytest.approx(run.path.stat().st_size, rel=0.3)


async def test_an_enormous_run_is_refused(tmp_path):
    run = new_run(tmp_path, "1000xopenai:m", periods=1000)
    with pytest.raises(InputError, match=r"about 4\d.* GB.* the limit is 10 GB"):
        await finish(run, models := Scripted())
    assert not models.requests and not run.path.exists()


async def test_a_large_run_is_announced(tmp_path):
    run = new_run(tmp_path, "100xopenai:m", periods=600)
    notices, said = Notices(run), []
    run.listeners.append(lambda update: notices.tell_about(update, said.append))
    await run.take_seats(Scripted())
    run.close()
    assert any(notice.startswith("The run file will grow by about 1.") for notice in said)


async def test_a_run_that_would_fill_the_disk_is_refused_but_one_under_way_goes_on(
    tmp_path, monkeypatch
):
    under_way = new_run(tmp_path)
    await under_way.take_seats(Scripted())
    under_way.close()
    leave_free(monkeypatch, 1000)
    with pytest.raises(InputError, match="Free some space"):
        await play(tmp_path / "not" / "there")
    assert (await finish(Run.resume(under_way.path))).state.finished


def test_a_studys_runs_must_fit_the_disk_together(tmp_path, monkeypatch):
    leave_free(monkeypatch, 10**9)
    path = study_file(tmp_path, {"a": "rule:trend"}, "repeats = 1000\nperiods = 1000")
    assert "disk   about 3.06 GB" in spirits("study", path, "--dry-run").stdout
    assert "has 1 GB free" in spirits("study", path, "--out", tmp_path / "out", status=2).stderr
