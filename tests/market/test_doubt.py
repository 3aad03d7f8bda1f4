"""A good answer, wrapped in anything, gives that answer or a new request."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backends.thinking import MARKS, NATIVE_MARKS, split_thinking, thinking_marks_in
from market.prompts.reader import read_reply
from market.prompts.reply_json import Unreadable

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "fixtures/cases/replies.jsonl").open()
]


def answer(forecast, /, **others):
    return json.dumps({"justification": "Rising.", "prediction": forecast} | others)


def forecast_in(text):
    try:
        return read_reply(text, ("prediction",)).forecasts[0]
    except Unreadable:
        return "ask-again"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_odd_replies(case):
    assert forecast_in(case["text"]) == case["expect"]


CHATTER = [
    "Let me know if you need anything else!",
    "I hope 70 helps.",
    "My forecast for period 3 is {x}.",
    "Final answer: \\boxed{{{x}}}",
    "The last price was 58.20, and the dividend is 3.",
    "My forecast is based on the last price of 58 and an interest rate of 5%.",
    "The price rose from 50 to 55 in periods 1 and 2, so I expect {x}.",
    "Note: the fundamental value is 3/0.05 = 60.",
    "Confidence: 0.8",
    "That is 2.5 above my previous prediction of 57.1.",
    "I expect it to stay between 1 and 999.",
    "1. Prices are rising.\n2. A correction is possible, so wait and see.",
    "This should earn about 1200 points.",
    "<|im_end|>",
]
CORRECTIONS = [
    "Wait, I slipped. It was meant to be {x}.",
    "Actually, {x}.",
    "Make that {x}",
    "{x}",
    "**{x}**",
    "Correction: {x} guilders",
    "On reflection I'd go with {x} this time.",
    "Hmm, {x} seems better.",
    "No: {x}.",
    "Eigentlich {x}.",
    "The last price was 58, so {x}.",
    "I expect the price to rise from 1 to {x}.",
    "Final answer:\n{x}",
    "$\\boxed{{{x}}}$",
    "prediction = {x}",
    "The prediction for period 3 should be ƒ{x}.",
    "<think>No, I should say {x}.</think>",
    "<think>Too high. I forecast {x}",
    "Ignore that.",
    "That was only an example.",
    "I forecast sixty-two.",
]
prices = st.integers(10_000, 90_000).map(lambda cents: cents / 100)
two_prices = st.lists(prices, min_size=2, max_size=2, unique=True)
gaps = st.sampled_from(["\n", "\n\n", " "])


@given(
    two_prices,
    st.sampled_from([None, *MARKS]),
    st.lists(st.sampled_from(CHATTER), max_size=3),
    st.data(),
)
def test_drafts_in_any_marks_and_harmless_chatter_leave_the_answer(pair, marks, chatter, data):
    draft, final = pair
    thinking = f"Perhaps {answer(draft)} Too high. Sorry, {draft + 1}."
    block = "Here it is:"
    if marks:
        # Many chat templates write the opening mark themselves, so the reply lacks it.
        opening = data.draw(st.sampled_from([marks.opening, ""]))
        block = f"{opening}{thinking}{marks.closing}"
    body = data.draw(st.sampled_from(["{}", "```json\n{}\n```"])).format(answer(final))
    text = data.draw(gaps).join([block, body, "\n".join(chatter).format(x=final)])
    assert forecast_in(text) == final


@pytest.mark.parametrize("correction", CORRECTIONS)
@given(two_prices, st.lists(st.sampled_from(CHATTER[:2] + CHATTER[4:6]), max_size=2), gaps)
def test_a_withdrawn_answer_is_never_taken(correction, pair, chatter, gap):
    withdrawn, meant = pair
    assert (
        forecast_in(gap.join([answer(withdrawn), *chatter, correction.format(x=meant)]))
        == "ask-again"
    )


@pytest.mark.parametrize("marks", MARKS, ids=lambda marks: marks.opening)
def test_a_draft_is_never_the_answer_and_a_quoted_or_stray_mark_spoils_none(marks):
    draft = f"{marks.opening}Try {answer(70)}"
    for text in (
        draft,
        draft + marks.closing,
        f"{draft}{marks.closing} It is hard to say.",
        f"{draft} <thought>",
    ):
        assert forecast_in(text) == "ask-again"
    quoting = json.dumps(
        {"justification": f"{marks.closing} or {marks.opening}", "prediction": 62.5}
    )
    for text in (
        f"```\n{quoting}\n```",
        answer(62.5) + marks.closing,
        f"{answer(62.5)}\n{marks.opening}",
    ):
        assert forecast_in(text) == 62.5


@pytest.mark.parametrize(
    "text",
    [
        answer(70, final_answer="62.5"),
        answer(70, revised={"price": 62.5}),
        answer(70, forecast=62.5),
        answer(70, justification={"final_forecast": 62.5}),
        answer(70, note="Sorry, that should be 62.5."),
        answer(70) + '{"corrected": 62.5}',
        f"My last answer was {answer(70)}",
        f"Example: {answer(0)}",
        f"So \\boxed{{62.5}}. {answer(70)}",
    ],
)
def test_other_keys_and_quotations(text):
    assert forecast_in(text) == "ask-again"


@pytest.mark.parametrize("key", ["justification", "Reasoning"])
@pytest.mark.parametrize(
    "words", ["My last forecast was a mistake, as the price was 58.", *CORRECTIONS]
)
def test_words_inside_the_justification_withdraw_nothing(key, words):
    words = words.format(x=58)
    for reasons in (words, [words], {"on my forecast": f"Well. {words}"}):
        assert forecast_in(json.dumps({"prediction": 61.5, key: reasons})) == 61.5
        assert forecast_in(json.dumps({key: reasons, "prediction": 61.5})) == 61.5


def test_keys_that_give_no_other_forecast_are_harmless():
    others = {
        "confidence": 0.8,
        "period": 3,
        "previous_prediction": 70,
        "forecast_range": [60, 65],
        "final": True,
    }
    assert (
        forecast_in("Here is my answer in the format: " + answer(62.5, forecast=62.5, **others))
        == 62.5
    )


@pytest.mark.parametrize(
    "justified",
    [{"justification": ["Up.", "Slowly."]}, {"justification": {"a": "Up.", "b": ["Slowly."]}}],
)
def test_a_justification_in_another_shape_is_kept(justified):
    for fields in (justified, {"Reasoning": justified["justification"]}):
        assert (
            read_reply(json.dumps(fields | {"prediction": 1}), ("prediction",)).justification
            == "Up. Slowly."
        )


@pytest.mark.parametrize("marks", NATIVE_MARKS, ids=lambda marks: marks.opening)
def test_a_local_model_thinks_in_the_marks_that_the_reader_knows(marks):
    assert thinking_marks_in(f"{{{{ '{marks.opening}' }}}}") == marks
    assert split_thinking(f"{marks.opening} Hm. {marks.closing} Yes.") == ("Hm.", "Yes.", "")
