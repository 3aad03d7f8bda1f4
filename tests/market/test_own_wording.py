"""A user's own instructions and templates: true to the economy, and bounded in what they take."""

import json

import pytest

from market.errors import InputError
from market.play.run import Run
from market.prompts import sandbox
from market.prompts.templates import Templates
from market.settings.plan import build_plan
from market.study.design import Amendments, load_study
from tests.support.command import spirits
from tests.support.scripted import Scripted, finish, play

FIXED = """\
You forecast two time periods ahead, for 51 periods. You know the prices up to period t - 2.
After period 3 it goes on. The bank pays a fixed interest rate of 5% per time period. The holder of
the stock receives a dividend in each period. The average dividend payments are 3 guilder.

Error | Points
2.80 | 1092
4.00 | 876
"""
GERMAN = "Die Bank zahlt 5 % Zinsen. Die Ausschüttung beträgt im Mittel 3 Gulden."
FILLED = "Dividend {{ dividend }}, interest {{ interest * 100 }}%."


@pytest.fixture
def write_file(tmp_path):
    def write(text, name="words.txt"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return write


def plan(**settings):
    return build_plan({"seats": "qwen3-14b"} | settings)


@pytest.mark.parametrize(
    ("text", "economy", "words"),
    [
        (FIXED, {"dividend": 2.8}, "dividend as 3, and this market has 2.8"),
        (FIXED, {"dividend": 2}, "dividend as 3"),
        (FIXED, {"fundamental": 80}, "this market has 4"),
        (FIXED, {"interest": 0.08}, "interest as 5%, and this market has 8%"),
        (FIXED, {"horizon": 1}, "horizon as 2"),
        (FIXED, {"economy": "negative"}, "has none"),
        (GERMAN, {"dividend": 4}, "dividend as 3"),
        (GERMAN, {"interest": 0.03}, "interest as 5%"),
        ("The mean dividend is four guilders.", {}, "dividend as 4"),
        ("Dividend {{ dividend }}, interest 5%.", {"interest": 0.04}, "interest as 5%"),
        ("The dividend is {dividend}.", {}, r"write {{ dividend }}"),
        ("The dividend is {{ divdend }}.", {}, "'divdend' is undefined"),
        ('Reply {{"prediction": 5}}.', {}, "{% raw %}"),
    ],
)
def test_instructions_for_another_economy_are_refused(write_file, text, economy, words):
    with pytest.raises(InputError, match=words):
        plan(instructions=write_file(text), **economy)


@pytest.mark.parametrize(
    ("text", "economy"),
    [
        (FIXED, {"periods": 3, "cap": 500}),
        (FIXED, {"events": [{"period": 9, "dividend": 6}]}),
        (GERMAN, {}),
        ("A dividend is paid in each of 50 periods. It is one of the reasons to hold a stock.", {}),
        ("Dividend 2,8, interest 8 percent.", {"dividend": 2.8, "interest": 0.08}),
        ("The interest rate is 0.04.", {"interest": 0.04}),
        ("You advise a producer, one period ahead.", {"economy": "negative"}),
        ("{# fixed: dividend #}\n" + FIXED, {"dividend": 4}),
    ],
)
def test_instructions_for_this_economy_are_taken(write_file, text, economy):
    assert plan(instructions=write_file(text), **economy).templates.instructions == text.strip()


def test_an_edited_template_is_held_to_the_economy_too(write_file, tmp_path):
    write_file(FIXED, "instructions-paper.jinja")
    with pytest.raises(InputError, match="dividend as 3"):
        plan(templates=str(tmp_path), dividend=4)


@pytest.mark.parametrize("study", ["memorisation", "feedback"])
def test_one_fixed_text_cannot_serve_a_study_of_economies(write_file, study):
    with pytest.raises(InputError, match="are the same for markets whose"):
        load_study(study, Amendments({"instructions": write_file("Forecast well.")}))


def test_each_arm_of_a_study_is_told_its_own_economy(write_file, provider, tmp_path):
    command = ["study", "memorisation", "--repeats", 1, "--periods", 1, "--out", tmp_path / "runs"]
    command += ["--swap", "all=openai:m", "--instructions"]
    assert "dividend as 3" in spirits(*command, write_file(FIXED), status=2).stderr
    assert not provider.calls
    for _ in range(2):  # the second time it finds the study finished, with the same prompts
        spirits(*command, write_file(FILLED))
    told = {call.body["messages"][0]["content"].splitlines()[0] for call in provider.calls}
    assert told == {
        f"Dividend {dividend}, interest {percent}%."
        for dividend, percent in [(3.0, 5.0), (4.2, 7.0), (2.8, 8.0), (3.4, 4.0)]
    }


def test_braces_that_a_stored_run_sent_as_they_stood_are_still_sent_so():
    stored = Templates.model_validate({"texts": {}, "instructions": "Guess {{ well }}."})
    assert stored.own_instructions() == "Guess {{ well }}."


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "seconds",
        ),
        ("{{ 9 ** (9 ** 9) > period }}", "seconds"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}x{% endfor %}{% endfor %}",
            "writes",
        ),
        ("{{ 'x' | center(10 ** 10) | length }}", "memory"),
        ("{% set s = 'x' * 10 ** 7 %}" + "{% set s = s ~ s ~ s ~ s %}" * 9, "memory"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
    ],
)
async def test_a_template_in_a_strangers_run_file_is_bounded(
    tmp_path, monkeypatch, template, words
):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.2 if words == "seconds" else 2)
    path = (await play(tmp_path)).path
    header, *records = path.read_text().splitlines(keepends=True)
    header = json.loads(header)
    header["templates"]["texts"]["question"] = template
    path.write_text("".join([json.dumps(header), "\n", *records[:-3]]))
    provider = Scripted()
    with pytest.raises(InputError, match=rf"question\.jinja cannot be used: .*{words}"):
        await finish(Run.resume(path), provider)
    assert not provider.requests
    assert sandbox.render("{{ text }}", {"text": template}) == template


def test_a_template_cannot_take_nearly_its_limit_again_and_again(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.3)
    monkeypatch.setattr(sandbox, "SECONDS_ADDED_PER_USE", 0.0001)
    slow = "{% for a in range(10) %}{% for b in range(99999) %}{% endfor %}{% endfor %}{{ period }}"
    with pytest.raises(sandbox.LimitExceeded):
        for period in range(1000):
            assert sandbox.render(slow, {"period": period}) == str(period)
    assert period > 0
