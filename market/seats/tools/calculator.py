"""The calculator: arithmetic on plain numbers, by simpleeval.

Every number is a float and there are no loops, so the time that an expression takes is bounded by
its length. What could be read in two ways is refused, with a message that the model can act on:

    2^3            8, since a model that writes `^` means a power
    100 * 5%       refused: a percentage, or a remainder
    max(1,200)     refused: one number, or two
    log(100)       refused: to the base e, or to the base 10
    61·5           refused: a product, or a decimal point
"""

import ast
import functools
import math
import operator
import re
import warnings
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal

from backends.protocol import MAX_TOOL_INPUT_CHARS

SIGNIFICANT_DIGITS = 10
MAX_DECIMALS = 12
CANCELLING_TOLERANCE = 8e-16
"""Two numbers this close, relative to their size, differ only by rounding in binary."""

_SPELLINGS = {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-"}
_FOREIGN_CHARACTER = re.compile(r"[^0-9a-zA-Z_.,+\-*/() \t]")
_COMMA_IN_NUMBER = re.compile(r"[0-9],[0-9]")
_RAISED_DOT_IN_NUMBER = re.compile(r"[0-9]·[0-9]")
# A word, but not the exponent in `1e-3`.
_WORD = re.compile(r"(?![eE][+-]?[0-9])[a-zA-Z_]\w*")
_NOT_ARITHMETIC = "that is not one arithmetic expression. Write it like (7 + 2) * 1.5"


class CalculatorError(ValueError):
    """An expression has no value. The message is for the model that wrote it."""


def _round(value: float, decimals: float = 0.0) -> float:
    """Round as people do. Python's own `round` gives 2 for 2.5, and 2.67 for 2.675."""
    if not decimals.is_integer() or abs(decimals) > MAX_DECIMALS:
        raise CalculatorError(f"round takes a whole number of decimals, up to {MAX_DECIMALS}")
    scaled = Decimal(f"{value:.15g}").scaleb(int(decimals))
    return float(scaled.to_integral_value(ROUND_HALF_UP).scaleb(-int(decimals)))


def _add(left: float, right: float) -> float:
    """Add in decimal. In binary 0.1 + 0.2 - 0.3 is 5.55e-17, which a model may take for 5.55."""
    if math.isclose(left, -right, rel_tol=CANCELLING_TOLERANCE):
        return 0.0
    return float(Decimal(repr(left)) + Decimal(repr(right)))


def _mean(*values: float) -> float:
    return functools.reduce(_add, values) / len(values)


FUNCTIONS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "exp": math.exp,
    "ln": lambda value: math.log(value),  # which takes no base
    "log10": math.log10,
    "max": lambda *values: max(values),
    "mean": _mean,
    "min": lambda *values: min(values),
    "round": _round,
    "sqrt": math.sqrt,
}
_OPERATORS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: _add,
    ast.Sub: lambda left, right: _add(left, -right),
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,  # unlike `**`, it never gives a complex number
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculate(expression: str) -> str:
    """Return the value of an expression as text. Raises `CalculatorError` if it has none."""
    import simpleeval

    text = _in_plain_spelling(expression)
    _refuse_what_is_unclear(text)

    evaluator = simpleeval.SimpleEval(
        operators={node: _staying_finite(function) for node, function in _OPERATORS.items()},
        functions={name: _staying_finite(function) for name, function in FUNCTIONS.items()},
        names={},
    )
    # By default it also knows strings, attributes, comparisons and more.
    evaluator.nodes = {node: evaluator.nodes[node] for node in (ast.BinOp, ast.UnaryOp, ast.Call)}
    evaluator.nodes[ast.Constant] = lambda node: _finite(node.value)
    try:
        with warnings.catch_warnings(action="ignore"):  # the parser warns of some odd literals
            tree = ast.parse(text, mode="eval").body
        value = evaluator.eval(text, previously_parsed=tree)
    except CalculatorError:
        raise
    except ZeroDivisionError as error:
        raise CalculatorError("it divides by zero") from error
    except OverflowError as error:
        raise CalculatorError("a number in it is too large") from error
    except ValueError as error:
        raise CalculatorError("it has no real value") from error
    except (SyntaxError, TypeError, RecursionError, simpleeval.InvalidExpression) as error:
        raise CalculatorError(_NOT_ARITHMETIC) from error
    return f"{value + 0.0:.{SIGNIFICANT_DIGITS}g}"  # adding 0.0 turns -0.0 into 0.0


def _in_plain_spelling(expression: str) -> str:
    if len(expression) > MAX_TOOL_INPUT_CHARS:
        raise CalculatorError(f"an expression may have {MAX_TOOL_INPUT_CHARS} characters")
    if _RAISED_DOT_IN_NUMBER.search(expression):
        raise CalculatorError("write * for a product, and . for a decimal point")
    text = expression.strip().removesuffix("=").strip()
    for written, plain in _SPELLINGS.items():
        text = text.replace(written, plain)
    return text


def _refuse_what_is_unclear(text: str) -> None:
    if "%" in text:
        raise CalculatorError("% is not allowed. Write a percentage as a decimal, such as 0.05")
    if _COMMA_IN_NUMBER.search(text):
        raise CalculatorError(
            "a comma between digits is not allowed. Write a number like 1234.5, and put a space "
            "after a comma between two numbers"
        )
    for word in _WORD.findall(text):
        if word == "log":
            raise CalculatorError("write ln or log10 in place of log")
        if word not in FUNCTIONS:
            raise CalculatorError(
                f"it knows no '{word[:30]}'. Write numbers in place of words. Its functions are "
                + ", ".join(FUNCTIONS)
            )
    if _FOREIGN_CHARACTER.search(text):
        raise CalculatorError(_NOT_ARITHMETIC)


def _finite(value: object) -> float:
    if type(value) not in (int, float):
        raise CalculatorError(_NOT_ARITHMETIC)
    number = float(value)  # type: ignore[arg-type]
    if not math.isfinite(number):
        raise OverflowError
    return number


def _staying_finite(function: Callable[..., float]) -> Callable[..., float]:
    """Wrap a step so that it fails on overflow. Otherwise a later step could hide an infinity."""
    return lambda *values: _finite(function(*values))
