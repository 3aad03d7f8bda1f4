"""A run file as the first release wrote it.

Every later release must open it, so it is never regenerated.
"""

import json
from pathlib import Path

from market.play.run import Run
from market.record.runfile import RunReader, read_run
from market.seats.loader import as_written, load_seat
from tests.support.scripted import finish

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1.jsonl"
PRICES = [62.96, 358.63, 507.07, 219.1, 67.31]


def contains_all_of(new, old):
    """Return whether `new` has every value of `old`. Later releases may add fields."""
    if isinstance(old, dict):
        if "gain" in old:  # a seat, whose settings of other kinds are no longer written out
            new = as_written(load_seat(new))
        return all(key in new and contains_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains_all_of, new, old))
    return new == old


def test_nothing_in_it_is_lost():
    stored = [json.loads(line) for line in FIXTURE.read_bytes().splitlines()]
    read_back = [entry.model_dump(mode="json") for entry in RunReader(FIXTURE).entries()]
    assert contains_all_of(read_back, stored)


def test_it_means_what_it_meant():
    run = read_run(FIXTURE)
    assert run.finished and run.prices == PRICES
    assert run.seats[2].forecasts == [75.78, 75.78, 1000, 1000, 46.82, 76.12]
    assert (run.header.parent.period, run.settings.seat(1).temperature) == (2, 0.5)
    assert (run.bill.usage.prompt, run.bill.priced_calls) == (2800, 7)


async def test_it_resumes_from_its_stop_with_its_own_templates(tmp_path):
    (path := tmp_path / "stopped.jsonl").write_bytes(
        FIXTURE.read_bytes().partition(b'{"event":"settings"')[0]
    )
    assert read_run(path).stopped
    await finish(Run.resume(path))
    assert read_run(path).finished and read_run(path).prices[:3] == PRICES[:3]
