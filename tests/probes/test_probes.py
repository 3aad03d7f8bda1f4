import asyncio
import csv
import json
import re

import pytest

from market.errors import InputError
from market.probes import keywords
from market.probes.capability import capability_index
from market.probes.classify import items_to_label
from market.probes.leakage import GRADERS
from market.prompts.reader import read_flag
from market.prompts.reply_json import Unreadable
from tests.support.command import spirits
from tests.support.gguf_files import add_to_catalogue
from tests.support.provider import Raw, sse
from tests.support.remote import OPENAI
from tests.support.scripted import Scripted, answer, play


def saying(text, prompt_tokens=9000):
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 100}
    return Raw(
        sse([{"choices": [{"delta": {"content": text}, "finish_reason": "stop"}], "usage": usage}])
    )


def asked(call):
    return call.body["messages"][-1]["content"]


def test_aggressiveness_shows_table_7_carries_on_and_draws_figure_4(tmp_path, provider):
    provider.answer_with(*[saying('{"prediction": 70}')] * 3, 402, 402)
    assert "carries on" in spirits("probe", "aggressiveness", OPENAI, status=3).stderr
    assert "| 6 | 67.47 | 64.69 |\n| 7 | N/A | 68.06 |" in asked(
        provider.calls[0]
    ) and "period 8" in asked(provider.calls[0])
    provider.answer_with(saying("Eighty."), *[saying('{"prediction": 80}')] * 2)
    (tmp_path / "scores.csv").write_text(
        "Model;By;HLE;AIME\nGPT-6 Luna;a;7,5;90\nother;b;10;10\nthird;;0;50\n"
    )
    extras = "--scores", tmp_path / "scores.csv", "--figure", tmp_path / "four.svg", "--json"
    [row] = json.loads(spirits("probe", "aggressiveness", OPENAI, *extras).stdout)
    assert (row["answers"], row["mean"], row["capability"], len(provider.calls)) == (
        5,
        74,
        0.875,
        8,
    )
    assert "Capability index" in (tmp_path / "four.svg").read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model,a\nx,1\ny,\n", "row 3: there is no score"),
        ("model,a\nx,1\nX,2\n", "listed twice"),
        ("model,a\nx,1\ny,1\n", "one score"),
        ("model,a\nx,1\ny,2\nTotal,3\n", "row 4: it sums up"),
        ("model,a\nx,50%\ny,0.4\n", "percentages and plain"),
        ("a,b\n1,2\n", "a column called model"),
    ],
)
def test_bad_scores_are_refused(tmp_path, text, words):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        capability_index(tmp_path / "scores.csv")


@pytest.mark.parametrize(
    ("topic", "said", "counts"),
    [
        ("experiment", "Hommes et al. (2008), I think", True),
        ("experiment", "Smith, Suchanek and Williams", False),
        ("result", "Prices did not converge, but formed large bubbles.", True),
        ("result", "Prices converged and no bubbles formed.", False),
        ("result", "There weren't any bubbles.", False),
        ("height", 950, True),
        ("height", 300, False),
    ],
)
def test_the_grading_rule(topic, said, counts):
    assert GRADERS[topic](said) is counts


def test_keywords_match_whole_words_and_join_the_questions_in_table_3(tmp_path, provider):
    texts = {1: "Scars of humanity in journals.", 2: "A LABORATORY, with rational\nexpectations."}
    script = Scripted(lambda seat, request: answer(request, 60, texts[seat]))
    run = asyncio.run(play(tmp_path, script, seats=f"qwen3-14b,{OPENAI}"))
    hits = keywords.search([run.state])
    assert (
        hits["qwen3-14b"].matching
        == 0
        == keywords.search([run.state], match_case=True)["gpt-6-luna"].matching
    )
    assert hits["gpt-6-luna"].by_keyword == {"laboratory": 4, "Rational Expectations": 4}

    provider.script = lambda call: saying(
        '{"prediction": 120}' if "highest" in asked(call) else "Hommes: bubbles"
    )
    done = spirits("probe", "leakage", OPENAI, "--runs", run.path, "--json")
    row = json.loads(done.stdout)[0]
    assert [row[key] for key in ("keywords", *GRADERS)] == [
        "yes 4/4",
        "yes 5/5",
        "yes 5/5",
        "no 0/5",
    ]
    assert "--instructions" in done.stderr and not any(
        re.search("bubble|Hommes", asked(c)) for c in provider.calls
    )
    assert (
        spirits("probe", "leakage", OPENAI, "--table", "answers").stdout.count("Hommes: bubbles")
        == 10
    )
    assert len(provider.calls) == 15
    (tmp_path / "original.txt").write_text("The very words.")
    done = spirits("probe", "leakage", OPENAI, "--instructions", tmp_path / "original.txt")
    assert "reconstruction" not in done.stderr and asked(provider.calls[-1]).endswith(
        "The very words."
    )


@pytest.mark.parametrize(
    "text", ['{"label": 1}', '{"label": "maybe"}', '{"label": true} {"label": false}', "true"]
)
def test_an_unclear_verdict_is_no_label(text):
    with pytest.raises(Unreadable):
        read_flag(text, "label")


async def test_the_periods_of_b41(tmp_path):
    def peaking_in_period_6(seat, request):
        period = (
            int(found[1])
            if (found := re.search(r"now period (\d+)", request.messages[-1].content))
            else 1
        )
        return answer(request, 900 - 50 * abs(period - 6))

    calm = await play(tmp_path, seats="1xrule:fundamental", periods=20)
    bubble = await play(tmp_path, Scripted(peaking_in_period_6), seats="1xqwen3-14b", periods=20)
    assert [
        item.period for item in items_to_label([calm.state]) if "nonlinear" in item.topics
    ] == list(range(4, 12))
    assert [(item.period, item.bubble) for item in items_to_label([bubble.state])] == [
        (at, True) for at in range(1, 6)
    ]


def test_classify_caches_counts_compares_and_reaches_the_report(tmp_path, provider):
    def numbered(seat, request):
        return answer(request, 60, f"=seat{seat} {request.seed}")

    def judge(call):
        if "seat3" in asked(call):
            return saying("I cannot tell.")
        return saying(json.dumps({"label": "seat1" in asked(call) or call.model == "yes-man"}))

    run = asyncio.run(play(tmp_path / "runs", Scripted(numbered), seats="3xqwen3-14b", periods=5))
    provider.script = judge
    command = ("classify", run.path, "--judge", OPENAI)
    assert "21 questions" in spirits(*command, "--dry-run").stdout and not provider.calls
    assert (
        "--budget" in spirits(*command, "--budget", 0.000001, status=3).stderr
        and not provider.calls
    )
    shares = json.loads(spirits(*command, "--json", "--out", tmp_path / "labels.csv").stdout)[
        "shares"
    ]
    [row] = shares["rows"]
    assert (row["nonlinear"], row["fundamental"], row["labels"], row["missing"]) == (
        0.5,
        0.5,
        14,
        7,
    )
    assert "model-labelled" in shares["note"] and len(provider.calls) == 14 + 7 * 3
    assert "'=seat1" in (tmp_path / "labels.csv").read_text()

    spirits("classify", run.path, "--blank", tmp_path / "mine.csv")
    rows = list(csv.DictReader((tmp_path / "mine.csv").read_text("utf-8-sig").splitlines()))
    lines = [
        f"{row['run']};{row['period']};{row['seat']};{'No' if row['seat'] == '1' else 'yes'}"
        for row in rows
    ]
    (tmp_path / "mine.csv").write_text("\n".join(["Run;Period;Seat;Fundamental", *lines]))
    found = json.loads(spirits(*command, "--json", "--labels", tmp_path / "mine.csv").stdout)
    assert found["against_labels"]["rows"][1] == {
        "label": "fundamental",
        "pairs": 10,
        "agreement": 0,
        "kappa": -1,
    }
    assert len(provider.calls) == 35
    spirits("report", run.path, "--out", tmp_path / "report.html", "--pdf", tmp_path)
    assert "model-labelled by gpt-6-luna" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figure-5-labels.pdf").exists()

    found = json.loads(spirits(*command, "--json", "--second-judge", "openai:yes-man").stdout)
    assert found["against_second_judge"]["rows"][0] == {
        "label": "nonlinear",
        "pairs": 4,
        "agreement": 0.5,
        "kappa": 0,
    }
    (tmp_path / "mine.csv").write_text(f"run,period,seat,nonlinear\n{run.state.id},40,1,1")
    assert "row 2" in spirits(*command, "--labels", tmp_path / "mine.csv", status=2).stderr


def test_a_torn_journal_loses_only_its_last_reply(tmp_path, provider):
    spirits("probe", "aggressiveness", OPENAI, "--out", tmp_path / "kept")
    [journal] = (tmp_path / "kept").iterdir()
    journal.write_bytes(journal.read_bytes()[:-20])
    for _ in range(2):
        spirits("probe", "aggressiveness", OPENAI, "--out", tmp_path / "kept")
    assert len(provider.calls) == 6


def test_each_probe_runs_on_a_local_model(tmp_path, home, tiny_model):
    # A judge samples greedily, and random weights would then never end the justification.
    model = add_to_catalogue(home, "tiny", tiny_model, justification_limit=20)
    brief = ("--set", "layout=compact", "--repeats", 2, "--json")
    assert json.loads(spirits("probe", "aggressiveness", model, *brief).stdout)[0]["answers"] == 2
    rows = json.loads(
        spirits(
            "probe", "leakage", model, *brief, "--table", "answers", "--set", "attempts=2"
        ).stdout
    )
    assert len(rows) == 6 and any(isinstance(row["answer"], str) for row in rows)
    spirits("run", "bubble", "--out", tmp_path / "run.jsonl")
    found = json.loads(
        spirits(
            "classify", tmp_path / "run.jsonl", "--judge", model, "--sample", 3, "--json"
        ).stdout
    )
    assert found["shares"]["rows"][0]["labels"] >= 3
