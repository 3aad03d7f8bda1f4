"""Asking and redrawing through the providers' real SDKs, against a server on loopback."""

import json
import os
import pty
import shutil
from pathlib import Path

import pytest

from market.asking.talk import PLAIN_WORDS
from market.play.run import Run
from market.record.runfile import read_run
from spirits_tui import api
from tests.support.command import SPIRITS, Process, spirits
from tests.support.provider import OPENAI_KEY, THOUGHT
from tests.support.remote import GEMINI, OPENAI

SAMPLE = Path(__file__).parents[1] / "fixtures" / "asked"
WHERE = ("--seat", 1, "--period", 2)
PRICES = {"input_price": 1, "output_price": 100, "max_tokens": 200}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def played(provider, model=OPENAI, **seat):
    """Play three periods. Return the file, and the call of period 2, and forget all the calls."""
    seats = [{"model": model, "count": 1} | seat, "rule:naive"]
    path = api.run_market(seats=seats, periods=3, seed=1, layout="brief")
    call = provider.calls[1]
    provider.calls.clear()
    return path, call


@pytest.mark.parametrize("model", [OPENAI, GEMINI])
def test_a_conversation_goes_on_from_the_very_request_and_is_paid_once(provider, home, model):
    path, then = played(provider, model)
    content = path.read_bytes()
    pieces = []
    turns = api.ask_seat(path, "Why?", seat=1, period=2, yes=True, stream=pieces.append)
    assert len(pieces) > 1 and "".join(pieces) == turns.answer[0]
    assert turns.thinking[0] == THOUGHT and turns.cost[0] > 0

    [call] = provider.calls
    key = "contents" if call.gemini else "messages"
    *sent, own_reply, question = call.body[key]
    assert sent == then.body[key] and call.model == then.model
    assert call.body.get("systemInstruction") == then.body.get("systemInstruction")
    assert json.dumps(then.answer) in json.dumps(own_reply)
    assert json.dumps(f"Why?\n\n{PLAIN_WORDS}") in json.dumps(question)
    assert "justification" not in json.dumps(call.body | {key: [], "systemInstruction": ""})

    printed = spirits("ask", path, *WHERE, "Why?", "Sure?", "--verbatim", "--yes", "--json").stdout
    assert [row["question"] for row in json.loads(printed)] == ["Why?", "Sure?"]
    assert len(provider.calls) == 3 and PLAIN_WORDS not in json.dumps(provider.calls[-1].body)

    # What is in the journal needs no agreement, and a fork shares its parent's earlier answers.
    fork = api.fork_run(path, 3, seat={1: "rule:naive"})
    assert spirits("ask", fork, *WHERE, "Why?").stdout == f"{turns.answer[0]}\n"
    assert len(provider.calls) == 3 and path.read_bytes() == content
    [journal] = (home / "asked").iterdir()
    assert OPENAI_KEY not in journal.read_text() and '"fault"' not in journal.read_text()


@pytest.mark.parametrize("what", [["Why?"], ["--again", 3]])
def test_nothing_is_paid_for_unasked(provider, what):
    path, _ = played(provider)
    refusal = spirits("ask", path, *WHERE, *what, status=2).stderr
    assert "Expected cost: $" in refusal and "127.0.0.1" in refusal and "--yes" in refusal
    with pytest.raises(api.InputError, match="yes=True"):
        api.redraw_answer(path, seat=1, period=2)
    assert not provider.calls


def test_a_run_that_is_being_played_can_be_asked_and_gets_no_file_beside_it(provider):
    path, _ = played(provider)
    path.write_bytes(path.read_bytes()[:-20])
    run = Run.resume(path)  # which holds the file's lock
    with path.open("ab") as file:
        file.write(b'{"event":"per')
    content = path.read_bytes()
    # Every seat has answered period 3, but its price is not on file yet.
    draws = api.redraw_answer(path, 2, seat=1, period=3, yes=True)
    assert draws.forecast.notna().all() and draws.price.isna().all()
    assert path.read_bytes() == content and list(path.parent.iterdir()) == [path]
    run.close()


def test_an_unknown_price_takes_no_budget(provider):
    path, _ = played(provider, "openai:unheard-of")
    assert "price is unknown" in spirits("ask", path, *WHERE, "Why?", status=2).stderr
    assert "cannot be kept" in spirits("ask", path, *WHERE, "Why?", "--budget", 1, status=2).stderr
    assert not provider.calls
    assert api.ask_seat(path, "Why?", seat=1, period=2, yes=True).cost.isna().all()


def test_draws_stop_at_the_budget_and_go_on_without_paying_twice(provider):
    path, then = played(provider, **PRICES)
    bill_of_the_run = read_run(path).bill
    stop = spirits("ask", path, *WHERE, "--again", 20, "--budget", 0.1, status=3).stderr
    paid = len(provider.calls)
    # A reply has 100 tokens, and so costs a little over a cent.
    assert "the same command carries on" in stop and 5 <= paid <= 10
    spirits("ask", path, *WHERE, "--again", 20, "--budget", 0.1, status=3)
    spirits("ask", path, *WHERE, "Why?", "--budget", 0.1, status=3)
    assert len(provider.calls) == paid

    draws = api.redraw_answer(path, 20, seat=1, period=2, yes=True)
    assert sorted(call.seed for call in provider.calls) == sorted(set(draws.seed))
    assert list(draws.forecast) == [40 + seed % 4000 / 100 for seed in draws.seed]
    assert all(call.body | {"seed": then.seed} == then.body for call in provider.calls)
    assert read_run(path).bill == bill_of_the_run

    printed = spirits("ask", path, *WHERE, "--again", 20).stdout
    assert "given" in printed and "20 draws forecast" in printed and "▲" in printed
    assert len(provider.calls) == 20


@pytest.mark.parametrize(
    ("model", "seat"),
    [("anthropic:claude-sonnet-5-5", {}), (OPENAI, {"thinking_summary": True})],
)
def test_draws_claim_no_seed_or_temperature_that_the_model_was_not_sent(provider, model, seat):
    path, then = played(provider, model, temperature=0, **seat)
    draws = api.redraw_answer(path, 2, seat=1, period=2, yes=True)
    assert [call.body for call in provider.calls] == [then.body] * 2
    assert draws.forecast.nunique() == 1 and draws.seed.isna().all()
    assert "the seed does not affect" not in draws.attrs["note"]


def test_a_flex_seat_is_asked_and_priced_in_the_standard_tier(provider):
    flex_path, then = played(provider, service_tier="flex")
    standard_path, _ = played(provider)
    assert then.asked_tier == "flex"
    flex_quote = spirits("ask", flex_path, *WHERE, "Why?", status=2).stderr
    assert flex_quote == spirits("ask", standard_path, *WHERE, "Why?", status=2).stderr
    api.ask_seat(flex_path, "Why?", seat=1, period=2, yes=True)
    api.redraw_answer(flex_path, 1, seat=1, period=2, yes=True)
    assert [call.asked_tier for call in provider.calls] == [None, None]


def test_a_call_that_breaks_off_is_retried_billed_and_printed_once(provider, home):
    path, _ = played(provider, **PRICES)
    provider.answer_with("cut")
    done = spirits("ask", path, *WHERE, "Why?", "--budget", 1)
    assert done.stdout == f"{provider.calls[-1].answer}\n" and len(provider.calls) == 2
    [journal] = (home / "asked").iterdir()
    failed, answered = map(json.loads, journal.read_text().splitlines())
    most = failed["fault"]["cost_range"]["most"] + answered["reply"]["cost"]
    assert f"to ${most:.4f}" in done.stderr


@pytest.mark.parametrize("tier", ["standard", "flex"])
def test_a_key_goes_to_a_run_files_address_only_if_trusted(other_server, monkeypatch, tier):
    monkeypatch.setenv("MY_KEY", "secret-of-mine")
    address = f"{other_server.url}/v1"
    seat = {"base_url": address, "api_key_env": "MY_KEY", "service_tier": tier}
    path, _ = played(other_server, "openai:mine", **seat, **PRICES)
    assert "--trust" in spirits("ask", path, *WHERE, "Why?", "--yes", status=2).stderr
    assert not other_server.calls
    spirits("ask", path, *WHERE, "Why?", "--yes", "--trust", address)
    assert len(other_server.calls) == 1


def test_in_a_terminal_it_offers_questions_asks_before_paying_and_streams(provider):
    path, _ = played(provider, **PRICES)
    ours, theirs = pty.openpty()

    def read_until(words):
        text = ""
        while words not in text:
            text += os.read(ours, 4096).decode(errors="replace")
        return text

    command = [SPIRITS, "ask", path, *map(str, WHERE)]
    with Process(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        assert "1  What is the stock worth?" in read_until("\n> ")
        os.write(ours, b"1\n")
        assert "Expected cost" in read_until("Go ahead?") and not provider.calls
        os.write(ours, b"y\n")
        shown = read_until("\n> ")
        os.write(ours, b"\n")
        read_until("so far: $")
        assert process.wait() == 0
    os.close(ours)
    [call] = provider.calls
    assert call.body["messages"][-1]["content"].startswith("What is the stock worth?")
    assert THOUGHT in shown and shown.count(call.answer) == 1


def test_a_stored_journal_still_answers_without_a_model(provider, tmp_path):
    """The sample has two turns, a call that broke off, and three draws, one above the cap."""
    folder = shutil.copytree(SAMPLE, tmp_path / "asked")
    where = {"seat": 1, "period": 2, "journal": folder}
    turns = api.ask_seat(folder / "run.jsonl", ["Why?", "Sure?"], **where)
    assert list(turns.answer) == ["It has been steady.", "Quite sure."]
    draws = api.redraw_answer(folder / "run.jsonl", 3, **where)
    assert list(draws.forecast.fillna(-1)) == [55.0, -1, 900.0]
    assert list(draws.over_cap.fillna(-1)) == [-1, -1, 5000.0]
    assert not provider.calls


def test_a_model_that_has_left_the_catalogue_stops_only_new_calls_to_it(provider, monkeypatch):
    path, _ = played(provider, "gpt-6-luna")
    asked = api.ask_seat(path, "Why?", seat=1, period=2, yes=True)
    monkeypatch.setattr("backends.catalogue.entries", dict)
    assert api.ask_seat(path, "Why?", seat=1, period=2).equals(asked)
    assert "This seat is a rule" in api.ask_seat(path, seat=2, period=2).answer[0]
    assert "no model called" in spirits("ask", path, *WHERE, "Sure?", "--yes", status=2).stderr
