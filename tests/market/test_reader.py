"""Reading forecasts out of replies: what is forgiven, and what is refused."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from market.prompts.reader import read_reply
from market.prompts.reply_json import Unreadable

KEYS = ("prediction",)
PLAIN = '{"justification": "Up.", "prediction": 61.5}'
forecasts = st.floats(0, 1e9)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        f"```json\n{PLAIN}\n```",
        f"Here is $\\frac{{3}}{{0.05}}$ my answer, 99:\n{PLAIN}\nI hope 70 helps.",
        f'<think>{{"prediction": 5}}</think>{PLAIN}',
        f'Maybe {{"prediction": 5}}\n</think>\n{PLAIN}',
        f"{PLAIN}\n{PLAIN}",
        '{"Justification": "Up.", "PREDICTION": " 61.5"}',
        '{"prediction": 6.15e1}',
        '{"justification": "One\ntwo\tthree", "prediction": 61.5}',
        r'{"justification": "\(p\) \$5 \u12 \x", "prediction": 61.5}',
        '{"justification": "I would not write </think> here", "prediction": 61.5}',
        r'{"justification": "Not {\"prediction\": 5}", "prediction": 61.5}',
    ],
)
def test_wrapping_is_forgiven(text):
    assert read_reply(text, KEYS).forecasts == (61.5,)


@pytest.mark.parametrize(
    "number",
    [
        "62,5",
        "1,050.5",
        "1 050.5",
        "60 + 2.5",
        "63/1.05",
        "1.2k",
        "−5",
        "-5",
        "NaN",
        "Infinity",
        "1e999",
        "true",
        "null",
        "[60]",
        '"62,5"',
        '"1,050"',
        '"60-62"',
        '"about 60"',
        '"$60"',
        '""',
        '"nan"',
        '"1_0"',
        '"٦٠"',
        "9" * 5000,
    ],
)
def test_a_doubtful_number_is_refused(number):
    with pytest.raises(Unreadable):
        read_reply(f'{{"justification": "x", "prediction": {number}}}', KEYS)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "61.5",
        f"<think>{PLAIN}",
        f"<think>{PLAIN}</think>",
        f"{PLAIN}</think> I cannot say.",
        f"<think>a</think><think>{PLAIN}",
        PLAIN + '{"prediction": 70}',
        PLAIN + '{"justification": "No, rather", "prediction": 7',
        PLAIN + " Sorry: {'prediction': 70}",
        PLAIN + " Sorry: {prediction: 70}",
        '{"prediction": 60, "Prediction": 70}',
        '{"prediction": 60, "prediction_2": 70}',
        '{"prediction": 60, "final": {"prediction": 70}}',
        '{"example": {"prediction": 60}}',
        '{"justification": "like {"prediction": 60} but',
        '{"a": ' * 5000,
    ],
)
def test_thinking_and_ambiguity_give_no_forecast(text):
    with pytest.raises(Unreadable):
        read_reply(text, KEYS)


def test_latex_stays_latex_and_real_escapes_stay_escapes():
    reading = read_reply(
        r'{"justification": "\frac{3}{r} \times \beta\nnext \u00e9 \\", "prediction": 0}', KEYS
    )
    assert reading == ((0.0,), "\\frac{3}{r} \\times \\beta\nnext é \\")


def test_the_opening_needs_both_forecasts():
    keys = ("prediction_1", "prediction_2")
    assert read_reply('{"prediction 2": 52, "Prediction_1": 50}', keys).forecasts == (50, 52)
    with pytest.raises(Unreadable, match="prediction_2"):
        read_reply('{"prediction_1": 50}', keys)


@given(st.text(), forecasts, st.booleans())
def test_any_valid_reply_is_read_exactly(justification, forecast, escaped):
    text = json.dumps(
        {"justification": justification, "prediction": forecast}, ensure_ascii=escaped
    )
    assert read_reply(text, KEYS).forecasts == (forecast,)


@given(st.text(), forecasts, st.data())
def test_no_cut_off_reply_is_read(justification, forecast, data):
    text = json.dumps({"justification": justification, "prediction": forecast})
    with pytest.raises(Unreadable):
        read_reply(text[: data.draw(st.integers(0, len(text) - 1))], KEYS)


PIECES = [
    "{",
    "}",
    '"',
    ":",
    ",",
    "\\",
    "\n",
    "[",
    "]",
    "<think>",
    "</think>",
    "```",
    '"prediction"',
    " 7 ",
    "-",
    PLAIN,
]


@given(
    st.lists(
        st.sampled_from(
            [*PIECES, '{"prediction": 7 ', "<think>" + PLAIN.replace("61.5", "13") + "</think>"]
        )
    )
)
def test_debris_never_yields_a_number_that_was_not_answered(pieces):
    try:
        forecasts_read = read_reply("".join(pieces), KEYS).forecasts
    except Unreadable:
        forecasts_read = None
    assert forecasts_read in (None, (61.5,), (7.0,))
