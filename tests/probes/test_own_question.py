"""`spirits classify` with a user's question and periods, and the probes in the Python API."""

import asyncio
import csv
import json

import pytest

from market.probes.classify import items_to_label
from market.probes.interview import Interview
from market.probes.rubric import PAPER_RUBRIC
from market.prompts.reader import read_choice
from market.prompts.reply_json import Unreadable
from spirits_tui import api
from spirits_tui.runtime.probes.plans import judge_plans, probe_templates
from tests.probes.test_probes import asked, saying
from tests.support.command import spirits
from tests.support.remote import OPENAI
from tests.support.scripted import Scripted, answer, play

QUESTION = "Which way, {{ naïvely }}?\nPick one."
WORDS_BY_SEAT = {1: "Soaring", 2: "Soaring", 3: "Sinking", 4: "Mumble"}


@pytest.fixture
def run(tmp_path):
    def speak(seat, request):
        return answer(request, 60, f"{WORDS_BY_SEAT[seat]} {request.seed}")

    return asyncio.run(play(tmp_path / "runs", Scripted(speak), seats="4xqwen3-14b", periods=14))


@pytest.fixture
def command(run, tmp_path, provider):
    def judge(call):
        label = "Up" if "Soaring" in asked(call) else "down"
        return saying(
            json.dumps({"label": "sideways" if "Mumble" in asked(call) else label}),
            len(asked(call)) // 3,
        )

    provider.script = judge
    (tmp_path / "question.txt").write_text(QUESTION)
    question = ("--question", tmp_path / "question.txt", "--choices", "up,down,flat")
    return ("classify", run.path, *question, "--judge", OPENAI)


def shares(*command):
    return json.loads(spirits(*command, "--json").stdout)["shares"]


def test_the_papers_labels_are_filed_as_in_earlier_releases(tmp_path):
    [plan] = judge_plans(["gemma3-27b"], {"seed": 1})
    templates = probe_templates(plan)
    query = PAPER_RUBRIC.query("Up.", "nonlinear", templates)
    interview = Interview(plan, [query], tmp_path, "labels", PAPER_RUBRIC.wording_hash(templates))
    assert interview.journal.path.name == "labels-gemma3-27b-10840a30.ndjson"
    assert (query.key, query.about) == (
        "6ec1dba0dbc28e31d3b764043748f0e8",
        "cb2d05b6a25db12052bdc17a4f735eaa",
    )


def test_a_users_question_is_put_about_every_period(command, provider, tmp_path, run):
    assert "add --yes" in spirits(*command, "--periods", "all", status=2).stderr
    assert not provider.calls
    table = shares(*command, "--periods", "all", "--budget", 1, "--out", tmp_path / "labels.csv")
    found = [(row["label"], row["share"], row["count"], row["missing"]) for row in table["rows"]]
    assert found == [("up", 2 / 3, 28, 14), ("down", 1 / 3, 14, 14), ("flat", 0, 0, 14)]
    assert "model-labelled by gpt-6-luna" in table["note"] and "all periods" in table["note"]
    assert QUESTION in asked(provider.calls[0]) and len(provider.calls) == 42 + 14 * 3
    rows = list(csv.DictReader((tmp_path / "labels.csv").read_text("utf-8-sig").splitlines()))
    assert [row["label"] for row in rows[:4]] == ["up", "up", "down", ""]
    assert rows[0]["source"] == "model-labelled by gpt-6-luna"

    # Fewer periods are among those that were paid for, so they need no agreement either.
    for periods, count in {"paper": 11, "3-5": 3, "13-": 2, "7": 1}.items():
        assert shares(*command, "--periods", periods)["rows"][1]["count"] == count
    assert "sample of 5 of the 44" in shares(*command, "--sample", 5)["note"]
    assert len(provider.calls) == 84

    # The report draws only the answers to the paper's questions.
    spirits("report", run.path, "--out", tmp_path / "report.html")
    assert "model-labelled" not in (tmp_path / "report.html").read_text()


def test_a_question_is_the_same_however_it_is_saved_and_another_is_asked_anew(command, tmp_path):
    command += ("--periods", 1)
    spirits(*command, "--yes")
    path = tmp_path / "question.txt"
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        path.write_bytes(f"{QUESTION}\n\n".replace("\n", "  \r\n").encode(encoding))
        assert "0 questions" in spirits(*command, "--dry-run").stdout
    assert "4 questions" in spirits(*command, "--choices", "up,down", "--dry-run").stdout
    path.write_text("Another question?")
    assert "4 questions" in spirits(*command, "--dry-run").stdout


def test_a_judge_is_checked_against_a_users_own_choices(command, tmp_path):
    sheet = tmp_path / "mine.csv"
    done = spirits(*command[:-2], "--periods", 1, "--blank", sheet)
    assert "Put up, down or flat under label" in done.stderr
    run = next(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))["run"]
    sheet.write_text(f"run,period,seat,label\n{run},1,1,UP\n{run},1,2,flat\n{run},1,3,down.")
    command += ("--periods", 1, "--labels", sheet, "--yes", "--json")
    [row] = json.loads(spirits(*command).stdout)["against_labels"]["rows"]
    assert (row["pairs"], row["agreement"], row["kappa"]) == pytest.approx((3, 2 / 3, 0.5))
    sheet.write_text(f"run,period,seat,label\n{run},1,1,1")
    assert "Write up, down or flat" in spirits(*command, status=2).stderr


def test_the_papers_questions_can_be_put_about_an_unfinished_run(run, provider):
    lines = run.path.read_text().splitlines(True)
    ends = [number for number, line in enumerate(lines) if json.loads(line)["event"] == "period"]
    run.path.write_text("".join(lines[: ends[4] + 1]))
    provider.script = lambda call: saying('{"label": true}', 200)
    command = ("classify", run.path, "--judge", OPENAI, "--yes")
    assert "--periods all" in spirits(*command, status=2).stderr
    [row] = shares(*command, "--periods", "3-")["rows"]
    assert (row["bubbled"], row["labels"]) == (None, 4 * (3 + 2))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--choices", "up"], "2 to 30 choices"),
        (["--choices", ""], "2 to 30 choices"),
        (["--choices", "up,Up"], "given twice"),
        (["--choices", 'up,do"wn'], "cannot be a choice"),
        (["--periods", "9-3"], "names no periods"),
        (["--periods", "some"], "names no periods"),
        (["--periods", "40-"], "in these periods"),
        (["--question", "missing.txt"], "Cannot read"),
    ],
)
def test_a_bad_question_costs_nothing(command, provider, arguments, words):
    assert words in spirits(*command, *arguments, "--yes", status=2).stderr and not provider.calls


@pytest.mark.parametrize(
    "text", ['{"label": "upward"}', '{"label": "up"} {"label": "down"}', '{"label": ["up"]}', "up"]
)
def test_an_unclear_choice_is_no_label(text):
    with pytest.raises(Unreadable):
        read_choice(text, "label", ("up", "down"))


def test_a_choice_may_be_a_number():
    assert read_choice('{"label": 2}', "label", ("1", "2")) == "2"


def test_the_api_classifies_as_the_command_does_and_shares_its_journal(command, provider, run):
    keywords = {"judge": OPENAI, "question": command[3], "choices": ["up", "down", "flat"]}
    with pytest.raises(api.InputError, match="yes=True"):
        api.classify(run.path, periods=2, **keywords)
    [pending] = api.classify(run.path, periods=2, dry_run=True, **keywords)["pending"].itertuples()
    assert pending.to_ask == 4 and 0 < pending.cost_low < pending.cost_high and not provider.calls

    tables = api.classify(run.path, periods=2, budget=1, **keywords)
    assert tables["shares"].to_dict("records") == shares(*command, "--periods", 2)["rows"]
    assert "model-labelled" in tables["shares"].attrs["title"] and len(provider.calls) == 6
    assert list(tables["labels"].label.dropna()) == ["up", "up", "down"]


async def test_the_api_probes_inside_an_event_loop_and_keeps_a_budget(provider, tmp_path):
    provider.script = lambda call: saying('{"prediction": 950}')
    with pytest.raises(api.MarketStopped, match="budget"):
        api.probe_aggressiveness(OPENAI, budget=0.000001)
    assert not provider.calls
    table = api.probe_aggressiveness([OPENAI], repeats=3, temperature=1)["main"]
    assert (table.answers[0], table["mean"][0]) == (3, 950)

    with pytest.warns(UserWarning, match="reconstruction"):
        tables = api.probe_leakage(OPENAI, runs="six-models", repeats=1)
    assert list(tables) == ["main", "answers", "keywords"] and tables["main"].height[0] == "yes 1/1"


def test_the_api_downloads_nothing_unasked_and_checks_its_arguments(run):
    with pytest.raises(api.BackendError, match="not on disk"):
        api.classify(run.path, judge="qwen3-4b")
    with pytest.raises(api.InputError, match="repeats"):
        api.probe_aggressiveness(OPENAI, repeats=0)
    with pytest.raises(api.InputError, match="Add --question"):
        api.classify(run.path, judge=OPENAI, choices="a,b")
    with pytest.raises(api.InputError, match="Name a run"):
        api.probe_reasons()


def test_the_words_of_rules_do_not_dilute_those_of_models(tmp_path):
    mixed = asyncio.run(play(tmp_path, Scripted(), seats="qwen3-14b,2xrule:trend", periods=4))
    assert mixed.state.seats[2].answers[-1].justification
    assert [item.seat for item in items_to_label([mixed.state], periods=range(1, 5))] == [1] * 4
