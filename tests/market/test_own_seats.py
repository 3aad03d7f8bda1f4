"""Seats that run the user's code, and changes to a market under way."""

import hashlib
import inspect
import json
import random
import sys
import types
from pathlib import Path

import pytest

from market.record.runfile import read_run
from market.seats.own_code import libraries
from spirits_tui import api
from tests.support.command import spirits
from tests.support.scripted import Scripted, new_run

CODE = """\
import pathlib
pathlib.Path(__file__).with_suffix(".ran").touch()

def contrarian(seen, rng):
    if seen.period == 3:
        return {third}
    return 120 - seen.prices[-1] + rng.random() if seen.prices else 50
"""


@pytest.fixture
def write_code(tmp_path):
    """Writes `mine.py`, whose function returns the expression `third` in period 3."""

    def write(third="61"):
        path = tmp_path / "mine.py"
        path.write_text(CODE.format(third=third))
        return path

    return write


def run(file, out, status=0):
    seats = f"2xpython:{file}:contrarian,rule:naive"
    return spirits(
        "run", "--seats", seats, "--periods", 5, "--seed", 1, "--out", out, status=status
    )


def test_a_function_plays_repeatably_and_its_source_is_kept(write_code, tmp_path):
    for name in "ab":
        run(write_code(), tmp_path / name)
    first, second = (read_run(tmp_path / name) for name in "ab")
    assert first.prices == second.prices and first.seats[1].forecasts[3] == 61
    assert first.seats[1].forecasts[2] != first.seats[2].forecasts[2]
    assert list(first.sources.values()) == [write_code().read_text()]


@pytest.mark.parametrize(
    ("third", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("float('nan')", "returned nan"),
        ("-1", "returned -1"),
        ("'61'", "returned '61'"),
        ("None", "returned None"),
        ("True", "returned True"),
        ("exit()", "SystemExit"),
    ],
)
def test_a_fault_stops_the_market_at_its_line_and_the_mended_file_goes_on(
    write_code, tmp_path, third, words
):
    out = tmp_path / "run.jsonl"
    stderr = run(write_code(third), out, status=3).stderr
    assert "mine.py, line 6" in stderr and words in stderr
    file = write_code()
    assert "has changed" in spirits("resume", out, "--trust", file, status=2).stderr
    spirits("resume", out, "--seat", f"1=python:{file}:contrarian")
    state = read_run(out)
    assert state.finished and len(state.sources) == 2
    assert [span.when for span in state.spans(2)] == ["1-2", "3-5"]


def test_a_run_file_runs_no_code_unless_its_file_is_trusted(write_code, tmp_path):
    file = write_code()
    out = tmp_path / "run.jsonl"
    run(file, out)
    ran = file.with_suffix(".ran")
    ran.unlink()
    for command in (["replay"], ["analyse"], ["export"]):
        spirits(*command, out)
    assert "--trust" in spirits("fork", out, "--at", 3, status=2).stderr
    assert "--trust" in spirits("fork", out, "--at", 3, "--seat", "1.label=x", status=2).stderr
    assert not ran.exists()
    fork = spirits("fork", out, "--at", 3, "--trust", file).stdout.strip()
    assert read_run(Path(fork)).prices == read_run(out).prices
    file.unlink()
    assert "Cannot read" in spirits("fork", out, "--at", 3, "--trust", file, status=2).stderr


def test_a_callable_that_fails_can_be_replaced_on_resuming():
    def fragile(seen, rng):
        return 50 / (3 - seen.period)

    with pytest.raises(api.MarketStopped, match="ZeroDivisionError") as stop:
        api.run_market(seats=[{"model": fragile, "label": "mine"}, "rule:naive"], periods=4)
    path = api.resume_run(stop.value.path, seat={1: lambda seen, rng: 7})
    table = api.load_runs(path).forecasts().query("seat == 1")
    assert table.forecast.tolist() == [25, 25, 50, 7, 7] and set(table.label) == {"mine"}


@pytest.fixture
def write_seat(tmp_path):
    """Writes modules into a folder, and returns the seat that plays `seat.py`."""

    def write(**modules):
        (tmp_path / "lab").mkdir(exist_ok=True)
        for name, text in modules.items():
            (tmp_path / "lab" / f"{name}.py").write_text(text)
        return f"python:{tmp_path / 'lab' / 'seat.py'}:forecast"

    return write


USES_PARAMS = "import params\ndef forecast(seen, rng): return params.LEVEL\n"


@pytest.mark.parametrize(
    "first", ["", "import os, sys; sys.path.append(os.path.dirname(__file__))"]
)
def test_a_library_that_probes_for_a_module_does_not_find_one_beside_the_seat(
    write_seat, tmp_path, monkeypatch, first
):
    site = tmp_path / "site-packages"
    site.mkdir()
    (site / "prober.py").write_text("try: import extra\nexcept ImportError: extra = None")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setitem(sys.modules, "prober", None)  # so that the test leaves none behind
    del sys.modules["prober"]
    seat = write_seat(
        seat=f"{first}\nimport prober\ndef forecast(seen, rng): return 60",
        extra="raise RuntimeError('it ran')",
        prober="raise RuntimeError('it ran')",
    )
    api.run_market(seats=seat, periods=2)
    assert libraries.is_library_module("prober") and sys.modules["prober"].extra is None
    with pytest.raises(ImportError):
        __import__("extra")


def test_a_notebooks_module_of_the_same_name_is_neither_used_nor_lost(write_seat, monkeypatch):
    notebooks = types.ModuleType("params")
    monkeypatch.setitem(sys.modules, "params", notebooks)
    path = api.run_market(seats=write_seat(seat=USES_PARAMS, params="LEVEL = 70"), periods=1)
    assert read_run(path).seats[1].forecasts == [70, 70] and sys.modules["params"] is notebooks


def test_an_imported_module_is_named_and_checked_but_not_stored(write_seat, tmp_path):
    seat = write_seat(seat=USES_PARAMS, params="LEVEL = 70; KEY = 'sk-secret'")
    out = tmp_path / "run.jsonl"
    stderr = spirits("run", "--seats", seat, "--periods", 3, "--out", out).stderr
    assert "seat.py (which imports params.py)" in stderr and "secret" not in out.read_text()
    study = {"seats": seat, "periods": 2}
    api.run_study(study, tmp_path / "study")
    write_seat(params="LEVEL = 71; KEY = 'sk-secret'")
    with pytest.raises(api.InputError, match="or a module that it imports, has changed"):
        api.fork_run(out, 2, trust=[tmp_path / "lab/seat.py"])
    with pytest.raises(api.InputError, match="other settings"):
        api.run_study(study, tmp_path / "study")
    assert read_run(api.fork_run(out, 2, seat={1: seat})).seats[6].forecasts == [70, 70, 71, 71]


def test_a_study_stored_with_the_hash_of_the_seats_file_alone_carries_on(write_seat, tmp_path):
    study = {"seats": "1x" + write_seat(seat=USES_PARAMS, params="LEVEL = 70"), "periods": 3}
    [path] = api.run_study(study, tmp_path / "study").glob("*.jsonl")
    pin = read_run(path).settings.seat(1).sha256
    lines = path.read_text().splitlines(keepends=True)[:-2]
    path.write_text("".join(lines).replace(pin, hashlib.sha256(USES_PARAMS.encode()).hexdigest()))
    api.run_study(study, tmp_path / "study")
    assert read_run(path).finished


def test_a_plain_function_keeps_the_hash_of_its_source_and_numbers():
    level = 70

    def steady(seen, rng):
        return json.loads("1") * level

    text = inspect.getsource(steady) + "# with {'level': 70}\n"
    state = read_run(api.run_market(seats=[steady], periods=1))
    assert state.sources == {hashlib.sha256(text.encode()).hexdigest(): text}


def test_a_log_stays_the_users_and_a_bound_key_reaches_no_file(tmp_path):
    def logging_to(log, key="sk-secret"):
        return lambda seen, rng: log.append(seen.period) or len(key)

    for repeats in (1, 2):  # as when a notebook's cell is run again
        logs = {"a": [], "b": []}
        groups = {name: [logging_to(log), "rule:naive"] for name, log in logs.items()}
        api.run_study({"groups": groups, "periods": 2}, tmp_path / "study", repeats=repeats)
        assert logs == {"a": [1, 2], "b": [1, 2]}
    assert not any("secret" in path.read_text() for path in (tmp_path / "study").glob("*.jsonl"))


def test_a_seat_that_cannot_repeat_itself_is_refused_unless_it_keeps_no_state(tmp_path):
    chance = random.Random(1)

    def noisy(seen, rng):
        return 100 * chance.random()

    parent = api.run_market(seats=[noisy], periods=3)
    assert len({seat.forecasts[0] for seat in read_run(parent).seats.values()}) == 6
    with pytest.raises(api.InputError, match=r"Seat 1 .* in period 1, .* keeps_state"):
        api.fork_run(parent, 3, out=tmp_path / "fork.jsonl")
    assert not (tmp_path / "fork.jsonl").exists()

    periods_asked = []

    def costly(seen, rng):
        periods_asked.append(seen.period)
        return 100 * random.random()

    costly.keeps_state = False
    api.fork_run(api.run_market(seats=[costly, "rule:naive"], periods=3), 3)
    assert periods_asked == [1, 2, 3, 3]


def test_a_generator_serves_one_seat_only():
    def drawing(values):
        return lambda seen, rng: next(values)

    path = api.run_market(seats=[drawing(n for n in (7, 8)), "rule:naive"], periods=2)
    assert read_run(path).seats[1].forecasts == [7, 7, 8]
    with pytest.raises(api.InputError, match="Put its values in a list"):
        api.run_market(seats=[drawing(n for n in range(99))], periods=2)


COUNTER = """\
import os
calls = 0
def forecast(seen, rng):
    global calls
    calls += 1
    if seen.period == 3 and os.environ.get("SEAT_FAILS"):
        raise OSError
    return 5000 if seen.period == 2 and seen.cap is None else calls + seen.periods
"""


async def test_a_counter_survives_the_cap_a_retry_and_a_change_of_settings(
    write_seat, tmp_path, monkeypatch
):
    run = new_run(tmp_path, f"{write_seat(seat=COUNTER)},rule:naive")
    await run.take_seats(Scripted())
    await run.step()
    run.change(run.state.settings.model_copy(update={"periods": 5}))
    await run.step()
    monkeypatch.setenv("SEAT_FAILS", "yes")
    with pytest.raises(api.MarketStopped, match="OSError"):
        await run.step()
    monkeypatch.delenv("SEAT_FAILS")
    await run.play()
    run.close()
    assert run.state.seats[1].forecasts == [1 + 4, 1 + 4, 3 + 5, 4 + 5, 5 + 5, 6 + 5]


def test_a_mended_counter_goes_on_counting_and_a_newcomer_starts_at_nought(write_seat):
    with pytest.raises(api.MarketStopped) as stop:
        api.run_market(
            seats="1x" + write_seat(seat=COUNTER.replace("environ.get", "fspath")), periods=4
        )
    seat = write_seat(seat=COUNTER)
    path = api.resume_run(stop.value.path, seat={1: seat})
    assert read_run(path).seats[1].forecasts == [5, 5, 7, 8, 9]
    fork = api.fork_run(api.run_market(seats="1xrule:naive", periods=4), 3, seat={1: seat})
    again = api.fork_run(fork, 4, trust=[seat.split(":")[1]])
    assert read_run(fork).seats[1].forecasts[3:] == read_run(again).seats[1].forecasts[3:] == [5, 6]


def test_a_seat_can_play_a_market_of_its_own():
    def thinking_ahead(seen, rng):
        return read_run(api.run_market(seats=[lambda seen, rng: 60], periods=1)).prices[0]

    path = api.run_market(seats=[thinking_ahead, "rule:naive"], periods=1)
    assert read_run(path).seats[1].forecasts == [60, 60]


def test_a_fork_adds_an_event_and_changes_every_seat(tmp_path):
    parent = api.run_market(seats="rule:fundamental", periods=6, seed=1)
    flags = "--set", "dividend=6", "--set", "news=Up.", "--set", "seats=1,2", "--set", "label=wise"
    done = spirits("fork", parent, "--at", 4, *flags)
    fork = read_run(Path(done.stdout.strip()))
    assert fork.prices == [60] * 3 + [120] * 3
    assert [bool(fork.settings.news_for(seat, 4)) for seat in (1, 2, 3)] == [True, True, False]
    [row] = json.loads(spirits("analyse", done.stdout.strip(), "--json").stdout)["runs"]
    assert row["rd"] == 0 and "from period 4: dividend=6" in row["group"]
    for late, words in [("period=2", "from 4 to 6"), ("economy=negative", "keeps its economy")]:
        refusal = spirits("fork", parent, "--at", 4, "--set", "news=x", "--set", late, status=2)
        assert words in refusal.stderr


def test_a_label_is_in_every_table_of_seats():
    seats = [{"model": "rule:naive", "count": 2, "label": name} for name in ("=bull", "bear")]
    runs = api.load_runs(api.run_market(seats=seats, noise=1, periods=20))
    for loaded in (runs, api.load_runs(runs.forecasts())):
        for name in ("earnings", "models", "rules", "seats", "rolling"):
            assert set(loaded.table(name).label) == {"=bull", "bear"}, name


def test_a_thousand_seats_play_and_one_more_is_refused():
    state = read_run(api.run_market(seats="999xrule:naive,rule:fundamental", periods=2, seed=1))
    assert state.prices[0] == pytest.approx((50 + 3) / 1.05, abs=3)
    with pytest.raises(api.InputError, match="1 to 1,000 seats"):
        api.run_market(seats="1001xrule:naive")
