"""Talk and notes are recorded treatments, which every part of the product knows of."""

import csv
import io
import json

import pytest

from backends.pool import ModelPool
from backends.protocol import Tariff
from market.asking.moment import moment_of
from market.asking.redraw import Redraws
from market.data.export import write_csv
from market.errors import InputError
from market.games.registry import GAMES
from market.play.cost import estimate_cost
from market.probes import aggressiveness
from market.record.runfile import read_run
from market.record.treatment import treatment_of
from market.report.talk import talk_sentences
from market.settings.changes import apply_seat_changes, changed_seat
from market.settings.plan import build_plan
from spirits_tui import api
from spirits_tui.console.screens.editor.treatments import changes_in, treatments_line
from tests.support.command import spirits
from tests.support.remote import OPENAI
from tests.support.scripted import Scripted, answer, play
from tests.support.talk import chatty, heard, whole_text, with_texts

GOSSIP = """
def seat(seen, rng):
    return {"prediction": 50 + len(seen.messages), "message": "Buy."}
"""


async def test_a_seat_that_cannot_talk_is_marked_or_refused(tmp_path):
    run = await play(tmp_path, Scripted(chatty), seats="2xm,rule:naive", talk="Neighbors")
    assert treatment_of(run.state)["talk"] == "neighbours, neighbours, off"
    occupants = [seat.answers[0].occupant for seat in run.state.seats.values()]
    assert "nearest talking seat" in " ".join(talk_sentences(occupants))
    assert talk_sentences(occupants[2:]) == []

    with pytest.raises(InputError, match="cannot use talk"):
        build_plan({"seats": "rule:naive", "talk": "all"})
    with pytest.raises(InputError, match="cannot use notes"):
        build_plan({"seats": "human,rule:naive", "notes": True})
    with pytest.raises(InputError, match="cannot use talk"):
        apply_seat_changes(run.state.settings, {"3.talk": "all"})
    with pytest.raises(InputError, match="'off', 'all' or 'neighbours'"):
        build_plan({"seats": "m", "talk": "yes"})
    # A model that takes the rule's seat joins the talk.
    assert apply_seat_changes(run.state.settings, {"3": "m"}).talking_seats == [1, 2, 3]


def test_a_lone_talker_and_the_seats_left_out_are_named(tmp_path):
    code = tmp_path / "gossip.py"
    code.write_text(GOSSIP)
    seats = f"python:{code}:seat,2xrule:naive"
    result = spirits("run", "--seats", seats, "--set", "talk=all", "--periods", 2, "--headless")
    assert "Only seat 1 has talk" in result.stderr
    assert "Seats 2 and 3 (rule:naive) will play without talk" in result.stderr


def test_a_sweep_over_talk_gives_a_group_for_each_value(tmp_path):
    (tmp_path / "gossip.py").write_text(GOSSIP)
    study = tmp_path / "study.toml"
    study.write_text(
        'seats = "5xpython:gossip.py:seat"\nperiods = 3\nrepeats = 1\n'
        '[sweep]\ntalk = ["off", "neighbours", "all"]'
    )
    spirits("study", study, "--out", tmp_path / "out", "--headless")
    runs = [read_run(path) for path in (tmp_path / "out").glob("*.jsonl")]
    last_forecasts = {run.labels["talk"]: run.seats[1].forecasts[-1] for run in runs}
    assert last_forecasts == {"off": 50, "neighbours": 52, "all": 54}
    assert len(api.load_runs(tmp_path / "out").table()) == 3


async def test_an_export_holds_each_text_once_and_no_formula(tmp_path):
    def script(seat, request):
        return with_texts(answer(request), message="=1+1, said I", notes="@home")

    run = await play(tmp_path, Scripted(script), seats="1xm", talk="all", notes=True, periods=2)
    path = tmp_path / "export.csv"
    with path.open("w") as out:
        write_csv([run.state], out)
    rows = list(csv.DictReader(io.StringIO(path.read_text())))
    assert [(row["message"], row["notes"]) for row in rows] == [
        ("", ""),
        *[("'=1+1, said I", "'@home")] * 2,
    ]
    assert "talk=all; notes=True" in rows[0]["settings"]
    assert len(api.load_runs(path)) == 1


def test_the_estimate_of_cost_grows_with_what_is_read_and_written():
    def cost(tariff, **settings):
        plan = build_plan({"seats": "6xm", "layout": "brief", **settings})
        return estimate_cost(plan.settings, plan.templates, {1: tariff}).high

    reading, writing = Tariff(input=1e-6), Tariff(output=1e-6)
    assert cost(reading) < cost(reading, talk="neighbours") < cost(reading, talk="all")
    assert cost(writing) < cost(writing, talk="all") < cost(writing, talk="all", notes=True)


async def test_an_answer_is_drawn_again_and_probed_as_it_was_asked(tmp_path):
    def script(seat, request):
        return with_texts(answer(request, 61), message="Sorry, I meant 70.")

    provider = Scripted(script)
    run = await play(tmp_path, provider, seats="2xqwen3-14b", talk="all")
    original = provider.requests[1][2]
    redraws = Redraws(moment_of(run.state, 1, 3), tmp_path / "asked")
    [request] = redraws.pending(1)
    assert (request.messages, request.shape) == (original.messages, original.shape)
    [draw] = await redraws.draw(1, Scripted(script), lambda update: None)
    assert draw.forecast == 61

    [query] = aggressiveness.queries(build_plan({"seats": "1xm", "talk": "all"}), 1)
    assert query.shape == original.shape and query.read(script(1, query)) == 61


async def test_talk_holds_together_with_tools_and_information(tmp_path):
    def script(seat, request):
        if request.messages[-2].role != "assistant":
            return '{"tool": "calculator", "input": "2 + 2"}'
        return with_texts(answer(request), message=f"From {seat}.")

    provider = Scripted(script)
    others = {"tools": ["calculator"], "sees": ["mean_forecast"], "history": 1, "wording": 3}
    run = await play(tmp_path, provider, seats="2xm", layout="brief", talk="all", **others)
    assert heard(provider.requests[1][-2]) == {2: "From 2."}
    assert run.state.talk.said(4, 1).message == "From 1."


async def test_a_local_model_has_room_for_its_texts_beyond_max_tokens(tmp_path, tiny_model):
    market = {"layout": "brief", "periods": 2, "max_tokens": 1, "talk": "all", "notes": True}
    async with ModelPool() as pool:
        run = await play(tmp_path, pool, seats=f"2xgguf:{tiny_model}", **market)
    for seat in run.state.seats.values():
        assert list(json.loads(seat.answers[-1].text))[-2:] == ["message", "notes"]


def test_the_shipped_study_plays_through_a_providers_sdk(tmp_path, provider):
    small = ["--swap", f"qwen3-14b={OPENAI}", "--repeats", 1, "--periods", 2, "--budget", 5]
    out = ["--set", "json_schema=true", "--out", tmp_path / "out", "--headless"]
    spirits("study", "talk", *small, *out)
    runs = [read_run(path) for path in (tmp_path / "out").glob("*.jsonl")]
    assert len(runs) == 6 and all(run.finished for run in runs)
    talking = {run.group for run in runs if run.settings.talking_seats}
    assert talking == {"neighbours", "all", "one-sceptic"}


def test_the_editor_sets_and_removes_talk():
    seat = build_plan({"seats": "m"}).settings.seat(1)
    talker = changed_seat(seat, changes_in("talk=all notes=true", seat, GAMES["forecasting"]), "")
    assert treatments_line(talker) == "talk=all notes=True"
    assert changed_seat(talker, changes_in("", talker, GAMES["forecasting"]), "") == seat


@pytest.mark.parametrize("layout", ["paper", "compact", "brief"])
async def test_notes_are_said_to_last_one_period_only_where_they_do(tmp_path, layout):
    provider = Scripted(chatty)
    await play(tmp_path, provider, seats="1xm", notes=True, layout=layout, periods=4)
    sent = whole_text(provider.requests[1][-1])
    assert "n1.3" in sent
    assert ("in the next period only" in sent) == ("n1.2" not in sent)
