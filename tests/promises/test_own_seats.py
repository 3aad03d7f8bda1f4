"""A seat plays its own code, and is told its own economy.

Two seats are made that look alike and differ in one hidden number, which each forecasts. However
they are played, each must give its own number, and the record must tell them apart.

To join: a new way to bind a value to a seat goes in `CALLABLES` or `FILES`, a new way to play seats
in `PLAYS`, and a new way to word the instructions in `WORDINGS`.
"""

import json
import random
import re
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from market.errors import InputError
from market.play.seating import conversation_for
from market.prompts.observation import Observation
from market.record.runfile import read_run
from market.study.design import Amendments, build_study
from spirits_tui import api

PERIODS = 4

# Each seat forecasts its LEVEL plus the number of times that it has been called, so a count that is
# shared, lost or doubled shows as well as a wrong level.
STEP = """
def step(box):
    box[1] += 1
    return box[0] + box[1]
"""
AGENT = """
class Agent:
    def __init__(self, level):
        self.box = [level, 0]
    def forecast(self, seen, rng):
        return step(self.box)
    __call__ = forecast
"""
CALLABLES = {
    "bound instance": AGENT + "seat = Agent(LEVEL).forecast",
    "callable instance": AGENT + "seat = Agent(LEVEL)",
    "instance with slots": """
class Agent:
    __slots__ = ("box",)
    def forecast(self, seen, rng):
        return step(self.box)
agent = Agent()
agent.box = [LEVEL, 0]
seat = agent.forecast""",
    "instance beside a lock": AGENT
    + "import threading\nseat = Agent(LEVEL)\nseat.lock = threading.Lock()",
    "dataclass": """
import dataclasses
@dataclasses.dataclass
class Agent:
    box: list = dataclasses.field(default_factory=list)
    def forecast(self, seen, rng):
        return step(self.box)
seat = Agent([LEVEL, 0]).forecast""",
    "class attribute": """
class Base:
    level, calls = LEVEL, 0
class Agent(Base):
    @classmethod
    def forecast(cls, seen, rng):
        cls.calls += 1
        return cls.level + cls.calls
seat = Agent.forecast""",
    "closure cell": """
def make(level, calls=0):
    def forecast(seen, rng):
        nonlocal calls
        calls += 1
        return level + calls
    return forecast
seat = make(LEVEL)""",
    "string in a closure": """
def make(text, box):
    return lambda seen, rng: float(text) + step(box)
seat = make(str(LEVEL), [0, 0])""",
    "default argument": "def seat(seen, rng, box=[LEVEL, 0]): return step(box)",
    "keyword default": "def seat(seen, rng, *, box=[LEVEL, 0]): return step(box)",
    "constant": "box = [0, 0]\nseat = lambda seen, rng: LEVEL + step(box)",
    "method of a list": """
take = [LEVEL + calls for calls in (4, 3, 2, 1)].pop
def seat(seen, rng): return take()""",
    "function attribute": "def seat(seen, rng): return step(seat.box)\nseat.box = [LEVEL, 0]",
    "partial argument": """
import functools
seat = functools.partial(lambda box, seen, rng: step(box), [LEVEL, 0])""",
    "partial keyword": """
import functools
seat = functools.partial(lambda seen, rng, box: step(box), box=[LEVEL, 0])""",
    "global of a helper": """
level, calls = LEVEL, 0
def helper():
    global calls
    calls += 1
    return level + calls
def seat(seen, rng):
    return [helper() for _ in "x"][0]""",
    "attribute of a module": """
import types
params = types.ModuleType("params")
params.box = [LEVEL, 0]
def seat(seen, rng): return step(params.box)""",
    "middle of an array": """
import numpy
weights = numpy.zeros(5000)
weights[2500] = LEVEL
def seat(seen, rng): return float(step(weights[2500:]))""",
    "decorated function": """
import functools
box = [0, 0]
@functools.cache
def level(): return LEVEL
def seat(seen, rng): return level() + step(box)""",
    "coroutine": """
import asyncio
box = [LEVEL, 0]
async def seat(seen, rng):
    await asyncio.sleep(0)
    return step(box)""",
}

PARAMS = "box = [LEVEL, 0]"
FORECAST = "\ndef forecast(seen, rng): return step(params.box)"
FILES = {
    "module global": {"seat.py": PARAMS + "\ndef forecast(seen, rng): return step(box)"},
    "sibling module": {"seat.py": "import params" + FORECAST, "params.py": PARAMS},
    "sibling of a sibling": {
        "seat.py": "import params" + FORECAST,
        "params.py": "from deeper import box",
        "deeper.py": PARAMS,
    },
    "sibling package": {
        "seat.py": "from kit import params" + FORECAST,
        "kit/__init__.py": "",
        "kit/params.py": "from .deeper import box",
        "kit/deeper.py": PARAMS,
    },
    "bare folder": {"seat.py": "import kit.params as params" + FORECAST, "kit/params.py": PARAMS},
    "late import": {
        "seat.py": "def forecast(seen, rng):\n import params\n return step(params.box)",
        "params.py": PARAMS,
    },
    "import by name": {
        "seat.py": "import importlib\nparams = importlib.import_module('params')" + FORECAST,
        "params.py": PARAMS,
    },
    "own folder on the path": {
        "seat.py": "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nimport params"
        + FORECAST,
        "params.py": PARAMS,
    },
}


def make_seat(way, level, folder):
    if way in CALLABLES:
        notebook = {"__name__": "__main__"}
        exec(STEP + CALLABLES[way].replace("LEVEL", str(level)), notebook)
        return notebook["seat"]
    for name, text in FILES[way].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(STEP + text.replace("LEVEL", str(level)))
    return f"python:{folder / 'seat.py'}:forecast"


def market(*seats):
    return {"seats": [{"model": seat, "count": 1} for seat in seats], "periods": PERIODS}


def files_of(seats):
    return [seat.split(":")[1] for seat in seats if isinstance(seat, str)]


# Each play returns (0 or 1, run file, seat number) for every place that one of the pair took.
# `period` is where a play that forks or resumes does so.
def in_one_market(pair, period, folder):
    path = api.run_market(**market(*pair, *pair))
    return [(number % 2, path, number + 1) for number in range(4)]


def one_after_the_other(pair, period, folder):
    return [(which, api.run_market(**market(pair[which])), 1) for which in (0, 1, 0)]


def in_groups_of_a_study(pair, period, folder):
    study = {"repeats": 2, "groups": {"0": market(pair[0]), "1": market(pair[1])}}
    for _ in range(2):  # the second time it must know its own runs
        api.run_study(study, folder)
    return [(int(path.name[0]), path, 1) for path in folder.glob("*.jsonl")]


def in_a_sweep(pair, period, folder):
    api.run_study(market("rule:naive") | {"sweep": {"1": list(pair)}}, folder)
    paths = sorted(folder.glob("*.jsonl"), key=lambda path: read_run(path).header.created)
    return [(which, path, 1) for which, path in enumerate(paths)]


def forked(pair, period, folder):
    path = api.fork_run(api.run_market(**market(*pair)), period, trust=files_of(pair))
    return [(0, path, 1), (1, path, 2)]


def in_a_study_of_forks(pair, period, folder):
    study = {"fork": {"run": api.run_market(**market(*pair)), "at": [period]}, "tables": "main"}
    [path] = api.run_study(study, folder, trust=files_of(pair)).glob("*.jsonl")
    return [(0, path, 1), (1, path, 2)]


def resumed_in_mid_period(pair, period, folder):
    path = api.run_market(**market(*pair))
    lines = path.read_text().splitlines(keepends=True)
    places = [(record.get("period"), record.get("seat")) for record in map(json.loads, lines)]
    path.write_text("".join(lines[: places.index((period, 2))]))
    api.resume_run(path, trust=files_of(pair))
    return [(0, path, 1), (1, path, 2)]


PLAYS = [
    in_one_market,
    one_after_the_other,
    in_groups_of_a_study,
    in_a_sweep,
    forked,
    in_a_study_of_forks,
    resumed_in_mid_period,
]


@pytest.mark.parametrize("way", [*CALLABLES, *FILES])
def test_a_seat_plays_its_own_code(way, tmp_path):
    draw = random.Random(way)
    levels = draw.sample(range(1, 900), 2)
    pair = [make_seat(way, level, tmp_path / str(level)) for level in levels]
    path_before = list(sys.path)
    identities = [set(), set()]
    for play in draw.sample(PLAYS, len(PLAYS)):
        places = play(pair, draw.randint(2, PERIODS), tmp_path / play.__name__)
        assert {which for which, _, _ in places} == {0, 1}
        for which, path, number in places:
            state = read_run(path)
            expected = [levels[which] + period for period in range(1, PERIODS + 1)]
            assert state.seats[number].forecasts[1:] == expected, play.__name__
            identities[which].add(state.settings.seat(number).sha256)
    assert [len(hashes) for hashes in identities] == [1, 1]
    assert identities[0] != identities[1]
    assert sys.path == path_before and not {"params", "kit", "deeper"} & sys.modules.keys()


FILLED = "The dividend is {{ dividend }}. The interest rate is {{ interest * 100 }}%."
FIXED = "The dividend is 3. The interest rate is 5%."
WORDINGS = {
    "shipped": ({}, True),
    "filled file": ({"instructions": FILLED}, True),
    "filled template": ({"templates": FILLED}, True),
    "fixed file": ({"instructions": FIXED}, False),
    "fixed template": ({"templates": FIXED}, False),
    "half-filled file": ({"instructions": "Dividend {{ dividend }}. Interest 5%."}, False),
}
"""The text for each setting, and whether it can describe any economy."""
economies = st.tuples(st.sampled_from([2, 2.8, 3, 4.2]), st.sampled_from([3, 5, 7]))


@pytest.mark.parametrize("wording", WORDINGS)
@settings(max_examples=15)
@given(
    arms=st.lists(economies, min_size=1, max_size=3, unique=True),
    layout=st.sampled_from(["paper", "compact", "brief"]),
)
def test_a_seat_is_told_its_own_economy_or_the_study_is_refused(wording, arms, layout):
    texts, suits_any_economy = WORDINGS[wording]
    groups = {
        f"arm {number}": {"dividend": dividend, "interest": percent / 100}
        for number, (dividend, percent) in enumerate(arms)
    }
    with tempfile.TemporaryDirectory() as scratch:
        table = {"seats": "qwen3-14b", "layout": layout, "groups": groups}
        file = Path(scratch) / f"instructions-{layout}.jinja"
        for setting, text in texts.items():
            file.write_text(text)
            table[setting] = str(file if setting == "instructions" else scratch)
        try:
            study = build_study(table, Path(scratch) / "study", Amendments())
        except InputError:
            assert not suits_any_economy and arms != [(3, 5)]
            return
    for cell, (dividend, percent) in zip(study.cells, arms, strict=True):
        plan = cell.plan
        seen = Observation(1, plan.settings.periods, plan.settings.base_economy)
        told = conversation_for(plan.settings, plan.templates, 1).system_prompt(seen)
        told_dividend = re.search(r"(?:averages?|ividend is|Dividend) (\d+(\.\d+)?)", told)[1]
        assert float(told_dividend) == dividend
        assert float(re.search(r"([\d.]+)%", told)[1]) == pytest.approx(percent)
