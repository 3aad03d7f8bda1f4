import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from market.prompts.reply_json import Unreadable
from market.prompts.talk import Voice
from market.prompts.tool_calls import read_call
from market.seats.tools.calculator import FUNCTIONS, CalculatorError, calculate


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("116.28 * 1.12 ** 2", "145.861632"),
        ("2 * 3^2 + 1", "19"),
        ("-2^2", "-4"),
        ("6 × 7 ÷ 2 − 1 =", "20"),
        ("0.1 + 0.2", "0.3"),
        ("0.1 + 0.2 - 0.3", "0"),
        ("(100.3 - 100.2) - (100.2 - 100.1)", "0"),
        ("1.1^2 - 1.21", "0"),
        ("sqrt(0.3 - 0.1 - 0.2) + mean(0.1, 0.2, -0.3)", "0"),
        ("1000000.01 - 1000000", "0.01"),
        ("1e15 + 1 - 1e15", "1"),
        ("1e-3 * 2E3", "2"),
        ("round(2.5) + round(2.675, 2)", "5.68"),
        ("mean(1, 2, 6) + max(1) + ln(exp(2)) + log10(100)", "8"),
        ("-0 * 1", "0"),
        ("(" * 90 + "1" + ")" * 90, "1"),
    ],
)
def test_it_calculates(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("100 * 5% + 3", "percentage"),
        ("1,000 + 1", "comma"),
        ("max(1,200)", "comma"),
        ("61,5", "comma"),
        ("61·5", "decimal point"),
        ("1 / (0.1 + 0.2 - 0.3)", "divides by zero"),
        ("log(100)", "ln or log10"),
        ("price * 2", "knows no 'price'"),
        ("1_000", "knows no"),
        ("True + 1", "knows no"),
        ("2j", "knows no"),
        ("().__class__", "knows no"),
        ("9^9^9^9", "too large"),
        ("1 / (1e308 * 10)", "too large"),
        ("1 / 0", "divides by zero"),
        ("(-8) ^ 0.5", "no real value"),
        ("round(1, 1e9)", "whole number of decimals"),
        ("1+" * 200 + "1", "300 characters"),
        *(
            (text, "not one arithmetic expression")
            for text in ("", "1 000", "1, 2", "7 // 2", "'1' * 9", "2(3)", "1\n+2", "1 # 2", "sqrt")
        ),
    ],
)
def test_what_could_be_misread_or_has_no_value_is_refused(expression, message):
    with pytest.raises(CalculatorError, match=message):
        calculate(expression)


PIECES = [*"0123456789.,+-*/^()e %'[]=", "...", "1e308", *(f"{name}(" for name in FUNCTIONS)]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_finite_number_or_a_message(text):
    try:
        assert math.isfinite(float(calculate(text)))
    except CalculatorError as error:
        assert 0 < len(str(error)) < 200


@pytest.mark.parametrize(
    ("reply", "request_"),
    [
        ('Let me see. {"Tool": "Calculator", "input": "1+1"}', ("calculator", "1+1")),
        ('{"tool": "calculator", "input": 2.5, "prediction": null}', ("calculator", "2.5")),
        ('{"tool": null, "input": null, "justification": "x", "prediction": 6}', None),
        ('<think>{"tool": "calculator", "input": "1"}</think>{"prediction": 6}', None),
        ('{"justification": "The \\"tool\\": it said 6.", "prediction": 6}', None),
    ],
)
def test_a_reply_is_a_call_or_is_left_to_the_reader(reply, request_):
    assert read_call(reply, ["calculator"], calls_left=1) == request_


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ('{"tool": "calculator", "input": "1+1", "prediction": 0}', "both"),
        ('{"tool": "calculator", "input": "1+1"} {"prediction": 2}', "both"),
        ('{"tool": "abacus", "input": "1+1", "prediction": 2}', "both"),
        ('{"tool": null, "input": "1+1", "prediction": 2}', "both"),
        ('{"prediction": 2, "next": {"tool": "calculator"}}', "both"),
        ("{'tool': 'calculator', 'input': '1+1'} {\"prediction\": 2}", "both"),
        ('{"tool": "abacus", "input": "1+1"}', "do not have"),
        ('{"tool": "calculator"}', "not one call"),
        ('{"tool": "calculator", "input": "1"} {"tool": "calculator", "input": "2"}', "not one"),
        ('{"tool": "calculator", "input": ["1"]}', "not a text"),
        ('{"tool": "calculator", "input": "%s"}' % ("1" * 301), "more than 300"),
    ],
)
def test_any_other_reply_with_a_call_is_refused(reply, problem):
    with pytest.raises(Unreadable, match=problem):
        read_call(reply, ["calculator"], calls_left=1)


def test_nothing_in_a_message_or_in_notes_counts_as_a_call_or_against_one():
    voice = Voice("all", notes=True)
    answer = '{"prediction": 60, "notes": {"tool": "calculator", "input": "57 + 3"}}'
    assert read_call(answer, ["calculator"], 1, voice) is None
    call = '{"tool": "calculator", "input": "57 + 3", "message": {"prediction": 99}}'
    assert read_call(call, ["calculator"], 1, voice) == ("calculator", "57 + 3")
