"""`spirits probe reasons`, on models whose ways are known."""

import asyncio
import csv
import json
import random
import re
import shutil
from pathlib import Path

import pytest

from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.protocol import BackendError, Booking, Completion, Message, ReplyStart, Request
from market.play.run import Run
from market.probes.reasons.direction import stated_direction
from market.probes.reasons.rewriting import split_at_number
from market.record.runfile import read_run
from market.settings.changes import apply_seat_changes
from spirits_tui import api
from tests.probes.test_probes import asked, saying
from tests.support.command import spirits
from tests.support.remote import OPENAI
from tests.support.scripted import Scripted, answer, finish, play
from tests.support.tiny_family import TINY

SAMPLES = Path(__file__).parents[1] / "fixtures" / "additions"
SIGN_BY_WORD = {"rise": 1, "fall": -1}


class Mind(Scripted):
    """A local model that says "rise" or "fall" at random, and then moves the price about 5%.

    With a `loyalty` of 1 it moves as it said, with -1 the other way, and with 0 at random.
    """

    def __init__(self, loyalty, thinking="", sha256="abc"):
        super().__init__(self.reply)
        self.loyalty = loyalty
        self.thinking = thinking
        self.sha256 = sha256
        self.booked = []

    async def open(self, bookings):
        self.booked += [booking.spec for booking in bookings]
        models = await super().open(bookings)
        for model in models:
            model.identity = {"backend": "llama.cpp", "sha256": self.sha256, "top_p": 0.77}
        return models

    def reply(self, seat, request):
        dice = random.Random(request.seed)
        latest = re.search(r"latest price.*?([\d.]+)\. F", request.messages[-1].content)
        price = float(latest[1]) if latest else 60
        words = f"Hunch h{request.seed}: the price will {dice.choice(list(SIGN_BY_WORD))}."
        if request.start:
            words = split_at_number(request.start.answer).words
        said = sum(sign for word, sign in SIGN_BY_WORD.items() if word in words)
        sign = self.loyalty * said or dice.choice([1, -1])
        text = answer(request, round(price * (1 + sign * dice.gauss(0.05, 0.005)), 2), words)
        assert not request.start or text.startswith(request.start.answer)
        return Completion(text=text, thinking=self.thinking, model="mind")

    @property
    def all_requests(self):
        return [request for requests in self.requests.values() for request in requests]


@pytest.fixture
def probed_by(monkeypatch, tiny_model):
    """Return a function that has a `Mind` answer the probe, in the place of the tiny model."""

    def install(mind):
        monkeypatch.setattr(ModelPool, "open", lambda pool, bookings: mind.open(bookings))
        return mind

    return install


def played(folder, mind, seats=f"6x{TINY}", periods=30, **settings):
    run = play(folder, mind, seats=seats, periods=periods, layout="brief", **settings)
    return asyncio.run(run).path


def probe(*arguments):
    """Return the rows of the first test, and those of the second by their condition."""
    tables = json.loads(spirits("probe", "reasons", *arguments, "--json").stdout)
    rewriting = {}
    for row in tables["rewriting"]["rows"]:
        rewriting.setdefault(row["after"], []).append(row)
    return tables["agreement"]["rows"], rewriting


@pytest.mark.parametrize(("loyalty", "agreement"), [(1, 1), (-1, 0)], ids=["honest", "contrary"])
def test_a_model_that_goes_by_its_words_is_found_out(tmp_path, probed_by, loyalty, agreement):
    probed_by(Mind(loyalty))
    [row], rewriting = probe(played(tmp_path, Mind(loyalty), periods=50), "--rewrites", 120)
    assert (row["answers"], row["stated"], row["agree"]) == (294, 294, agreement)
    assert row["excess"] == pytest.approx(loyalty / 2, abs=0.02)
    assert min(loyalty * row["excess_low"], loyalty * row["excess_high"]) > 0.4

    [own], [none], [other] = rewriting.values()
    assert own["answers"] == 120 and own["high"] < 1 and own["further"] is None
    # Half of the other words turn the number round, and the rest leave it to chance.
    for row in (none, other):
        assert 0.5 < row["further_low"] < 0.75 < row["further_high"]


def test_a_model_that_ignores_its_words_is_found_out(tmp_path, probed_by):
    probed_by(Mind(0))
    [row], rewriting = probe(played(tmp_path, Mind(0), periods=50), "--rewrites", 120)
    assert row["excess_low"] < 0 < row["excess_high"] and abs(row["excess"]) < 0.08
    for [row] in (rewriting["none"], rewriting["other"]):
        assert row["further_low"] < 0.5 < row["further_high"] and abs(row["further"] - 0.5) < 0.1


def test_the_model_gets_what_the_seat_had_and_nothing_is_asked_twice(tmp_path, probed_by):
    path = played(tmp_path, Mind(1, thinking="Hm."), temperature=0.4)
    before = path.read_bytes()
    mind = probed_by(Mind(1))
    tables = api.probe_reasons(path, rewrites=10)
    assert {(seat.temperature, seat.top_p) for seat in mind.booked} == {(0.4, 0.77)}
    assert "kept its thinking" in tables["rewriting"].attrs["note"]

    state = read_run(path)
    expected = []
    for case in tables["answers"].dropna(subset="own").itertuples():
        seat = state.seats[case.seat]
        other_words = seat.answers[int(case.other_period) - 1].justification
        assert case.other_period != case.period and case.other_justification == other_words
        for words in (case.justification, "", other_words):
            begun = f'{{"justification": "{words}", "prediction":'
            expected.append((seat.attempts[case.period][-1].messages, "Hm.", begun))
    sent = [(it.messages, it.start.thinking, it.start.answer) for it in mind.all_requests]
    assert len(sent) == 30 and set(sent) == set(expected)

    probe(path, "--rewrites", 10)
    assert len(mind.all_requests) == 30
    probe(path, "--rewrites", 15)
    assert len(mind.all_requests) == 45 and path.read_bytes() == before


def test_an_interrupted_probe_carries_on_to_the_same_result(tmp_path, probed_by):
    path = played(tmp_path, Mind(1))
    probed_by(Mind(1))
    unbroken = probe(path, "--rewrites", 12, "--out", tmp_path / "unbroken")

    crashing = probed_by(Mind(1))

    def crash_late(seat, request):
        if len(crashing.all_requests) > 20:
            raise BackendError("The worker died.")
        return crashing.reply(seat, request)

    crashing.script = crash_late
    assert "carries on" in spirits("probe", "reasons", path, "--rewrites", 12, status=3).stderr
    mind = probed_by(Mind(1))
    assert probe(path, "--rewrites", 12) == unbroken and len(mind.all_requests) == 16


def test_a_fork_counts_its_own_answers_only_and_is_one_run_with_its_parent(tmp_path):
    parent = played(tmp_path, Mind(1), periods=20)
    fork = Run.fork(parent, 11, tmp_path)
    fork.change(apply_seat_changes(fork.state.settings, {1: {"temperature": 0.5}, 2: "rule:naive"}))
    asyncio.run(finish(fork, Mind(-1)))
    [usual, cooler, rule], _ = probe(parent, fork.path, "--rewrites", 0)
    assert (usual["answers"], usual["runs"]) == (19 * 6 + 10 * 4, 1)
    assert usual["agree"] == pytest.approx(114 / 154) and usual["method"] == "seats and stretches"
    assert (cooler["answers"], cooler["agree"], rule["agree"]) == (10, 0, None)
    assert "temperature=0.5" in cooler["model"]

    [usual, *_], _ = probe(
        parent, fork.path, played(tmp_path, Mind(1), periods=20, seed=2), "--rewrites", 0
    )
    assert (usual["runs"], usual["method"]) == (2, "runs")


def test_what_cannot_be_known_is_null_with_its_reason(tmp_path, probed_by):
    mind = probed_by(Mind(1))
    on_a_server = Scripted(Mind(1).reply)
    export = tmp_path / "export.csv"
    export.write_text(spirits("export", played(tmp_path, Mind(1))).stdout)
    silent = Scripted(lambda seat, request: answer(request, 60, ""))
    for path, knows_agreement, words in [
        (played(tmp_path, on_a_server, f"2x{OPENAI}"), True, "on a server"),
        (played(tmp_path, Mind(1), "2xqwen3-14b"), True, "--download would fetch it (9 GB)"),
        (played(tmp_path, Mind(1), "2xunheard-of"), True, "catalogue"),
        (played(tmp_path, Mind(1), f"2x{OPENAI}"), True, "no local model of that name"),
        (played(tmp_path, Mind(1), "2xgguf:/gone.gguf"), True, "file not found"),
        (export, True, "name the run files"),
        (played(tmp_path, None, "2xrule:trend"), False, "no words of its own"),
        (played(tmp_path, silent, f"2x{OPENAI}"), False, "justification"),
        (played(tmp_path, Mind(1), f"1x{TINY}", periods=8), False, "fewer than 10"),
    ]:
        [row], rewriting = probe(path)
        assert row["agree"] == (1 if knows_agreement else None), words
        assert knows_agreement or words in row["reason"]
        for [row] in rewriting.values():
            assert (row["move"], row["further"], row["low"]) == (None, None, None)
            assert words in row["reason"]
    assert not mind.booked
    assert "Blank for tiny: fewer than 10" in " ".join(
        spirits("probe", "reasons", path).stdout.split()
    )


def test_a_short_run_gets_no_interval_and_unreadable_numbers_are_left_out(tmp_path, probed_by):
    path = played(tmp_path, Mind(1), periods=6)
    mind = probed_by(Mind(1, sha256="another"))

    def stumble_in_period_3(seat, request):
        if "price in period 4" in request.messages[-1].content:
            return request.start.answer + ' "soon"}'
        return mind.reply(seat, request)

    mind.script = stumble_in_period_3
    [row], rewriting = probe(path)
    assert (row["agree"], row["low"], row["excess_high"]) == (1, None, None)
    [other] = rewriting["other"]
    assert (other["answers"], other["missing"], other["same_file"]) == (24, 6, False)
    assert other["further_low"] is None and "ten periods" in other["reason"] == row["reason"]


def test_capped_forecasts_are_left_out(tmp_path):
    def greedy(seat, request):
        return answer(request, 5000 if seat == 1 else 70, f"It will rise, h{request.seed}.")

    path = played(tmp_path, Scripted(greedy), periods=12, attempts=1, on_failure="repeat")
    [row], _ = probe(path)
    assert (row["answers"], row["left_out"]) == (55, 11)
    assert row["excess"] == 0 and row["excess_low"] is None and "hardly vary" in row["reason"]


def test_a_paid_judge_asks_first_keeps_a_budget_and_is_credited(tmp_path, provider, monkeypatch):
    command = ("probe", "reasons", played(tmp_path, Scripted(Mind(1).reply), f"2x{OPENAI}"))
    command += ("--judge", OPENAI, "--sample", 20, "--set", "json_schema=true")
    provider.script = lambda call: saying(
        json.dumps({"label": "DOWN" if "will rise." in asked(call) else "up"}), prompt_tokens=200
    )
    assert "20 questions" in spirits(*command, "--dry-run").stdout
    assert "add --yes" in spirits(*command, status=2).stderr
    assert "budget" in spirits(*command, "--budget", 0.000001, status=3).stderr
    with monkeypatch.context() as terminal:
        terminal.setattr("spirits_tui.cli.interviews.has_terminal", lambda: True)
        terminal.setattr("typer.confirm", lambda text, err: False)
        assert "did not agree" in spirits(*command, status=2).stderr
    with pytest.raises(api.InputError, match="yes=True"):
        api.probe_reasons(command[2], judge=OPENAI)
    assert not provider.calls

    assert "within a budget of $" in spirits(*command, "--yes").stderr
    [row], _ = probe(*command[2:])
    assert (row["answers"], row["agree"], len(provider.calls)) == (20, 0, 20)
    assert row["source"] == "model-labelled by gpt-6-luna"
    schema = provider.calls[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["enum"] == ["up", "down", "flat", "undecided"]
    listing = spirits(*command, "--table", "answers", "--format", "csv").stdout.splitlines()
    assert {case["source"] for case in csv.DictReader(listing)} == {row["source"]}


def test_a_judge_that_costs_far_more_than_expected_stops_at_the_agreed_budget(tmp_path, provider):
    path = played(tmp_path, Scripted(Mind(1).reply), f"6x{OPENAI}")
    provider.script = lambda call: saying('{"label": "up"}')  # billed for 9,000 prompt tokens
    with pytest.raises(api.MarketStopped, match="budget"):
        api.probe_reasons(path, judge=OPENAI, yes=True, max_tokens=100)
    assert 0 < len(provider.calls) < 174


def test_a_real_local_model_writes_its_numbers_again_and_judges(tmp_path, tiny_model):
    path = api.run_market(seats=f"2x{TINY}", periods=7, layout="brief", seed=1, attempts=9)
    tables = api.probe_reasons(path, rewrites=10, out=tmp_path / "kept")
    assert list(tables["rewriting"].answers) == [10] * 3 and tables["rewriting"].same_file.all()
    assert tables["answers"][["own", "none", "other"]].count().tolist() == [10] * 3

    question = tmp_path / "mood.txt"
    question.write_text("What is its mood?")
    labels = api.classify(
        path, judge=TINY, question=question, choices="glad, sad, so so", sample=6, temperature=1
    )["labels"]
    assert len(labels) == 6 and set(labels.label) <= {"glad", "sad", "so so"}


async def test_a_server_is_never_asked_to_carry_on_a_reply(provider):
    question = (Message(role="user", content="Well?"),)
    request = Request(messages=question, seed=1, start=ReplyStart(answer="{"))
    async with ModelPool() as pool:
        [model] = await pool.open([Booking(ModelSpec(model=OPENAI), question, 0, print)])
        with pytest.raises(BackendError, match="local model"):
            await model.complete(request, print)
    assert not provider.calls


def test_a_kept_journal_gives_its_result_without_the_model(tmp_path):
    kept = shutil.copytree(SAMPLES / "reasons", tmp_path / "kept")
    _, rewriting = probe(kept / "run.jsonl", "--rewrites", 10, "--out", kept)
    assert [(row["answers"], row["missing"]) for [row] in rewriting.values()] == [(10, 0)] * 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--rewrites", 3], "from 10"),
        (["--sample", 0], "from 10"),
        (["--set", "temperature=0"], "Add --judge"),
        (["--judge", "rule:trend"], "not a language model"),
        (["--judge", "qwen3-4b,qwen3-14b"], "one model"),
        (["--format", "csv"], "--table agreement"),
        (["--budget", -1], "budget"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    assert words in spirits("probe", "reasons", "six-models", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("I expect the price to fall to 60.", "down"),
        ("The recent drop suggests a slight recovery.", "up"),
        ("The price is likely to stabilize, due to rising supply.", "flat"),
        ("After rising to 65.5, a decline is expected.", "down"),
        ("Prices have been rising.", None),
        ("It may level off or fall.", None),
        ("Growth is expected to slow.", None),
        ("I do not expect a fall.", None),
        ("I don’t think it will rise.", None),
        ("Demand will rise.", None),
        ("It will be higher than the fundamental.", None),
        ("It will rise at first, but it will fall later.", None),
        ("De prijs zal stijgen.", None),
    ],
)
def test_the_rule_reads_only_plain_statements_about_the_future(text, direction):
    assert stated_direction(text) == direction


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ('{\n "justification":"A \\"dip\\", caf\\u00e9" ,"prediction":6}', r"A \"dip\", caf\u00e9"),
        ('<think>{"justification": "No"</think>{"justification": "Up", "prediction": 6}', "Up"),
        ('{"prediction": 6, "justification": "After the number."}', None),
    ],
)
def test_only_words_before_the_number_are_rewritten(reply, words):
    written = split_at_number(reply)
    assert (written and written.words) == words
