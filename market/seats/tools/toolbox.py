"""Describes a seat's tools to its model, and runs them."""

import ast
import inspect
import os
import shlex
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from market.errors import InputError, MarketStopped
from market.prompts.tool_calls import ToolRequest
from market.prompts.tool_turns import MAX_DESCRIPTION_CHARS, MAX_RESULT_CHARS, OfferedTool
from market.seats.own_code import calling
from market.seats.own_code.seat_file import SeatFile
from market.seats.tools.calculator import CalculatorError, calculate
from market.seats.tools.names import CALCULATOR, FunctionTool, function_of, functions_among
from market.text import cut_between_numbers, one_line, storable, without_controls

CUT_MARK = " [the rest is cut off]"
SECRET_VARIABLE_ENDINGS = ("_API_KEY", "_TOKEN", "_SECRET")
MIN_SECRET_LENGTH = 8


class ToolOutput(NamedTuple):
    text: str
    failed: bool = False
    """Whether `text` says what went wrong, in place of a result."""


def offered_tools(
    tools: Iterable[str], sources: Mapping[str, str] | None = None
) -> tuple[OfferedTool, ...]:
    """Return the tools as a model is told of them.

    `sources` has the functions' code by its hash, as a run file keeps it. Without it they get
    descriptions of the greatest length, for estimates.
    """
    offered = []
    for tool in tools:
        function = function_of(tool)
        if function is None:
            offered.append(OfferedTool(tool, is_function=False))
            continue
        if sources is None:
            description = "word " * (MAX_DESCRIPTION_CHARS // len("word "))
        else:
            description = _docstring_in(sources[function.sha256], function.name)
        offered.append(OfferedTool(function.name, is_function=True, description=description))
    return tuple(offered)


def _docstring_in(source: str, name: str) -> str:
    """Return a function's docstring on one line, from the text of its file, which is not run."""
    docstring = ""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) and statement.name == name:
            docstring = ast.get_docstring(statement) or ""
    return one_line(docstring)


class Toolbox:
    """One seat's tools, ready to run."""

    def __init__(self, tools: tuple[str, ...], seat: int, trusted: Collection[str]) -> None:
        """Raises `InputError` if a function is not trusted, has changed, or cannot be a tool."""
        self._files: dict[str, SeatFile] = {}
        self.sources: dict[str, str] = {}
        """The code of the user's functions by its hash, for the run file to keep."""
        for function in functions_among(tools):
            file = _read_trusted_file(function, seat, trusted)
            loaded = file.load(function.name, signature="text")
            _argument_count(loaded.function, function.name)
            if len(_docstring_in(loaded.source, function.name)) > MAX_DESCRIPTION_CHARS:
                raise InputError(
                    f"The docstring of {function.name} in {function.file} is sent to the model, "
                    f"and may have {MAX_DESCRIPTION_CHARS} characters. Shorten it."
                )
            self._files[function.name] = file
            self.sources[function.sha256] = loaded.source
        self.offered = offered_tools(tools, self.sources)

    def may_run_again(self, name: str) -> bool:
        """Return whether running a tool has no effect but its result."""
        return name not in self._files

    async def run(self, request: ToolRequest, seen: object) -> ToolOutput:
        """Run a tool. If it fails, the output says why. `seen` is for a function that takes it."""
        if request.tool in self._files:
            return await self._run_function(request, seen)
        assert request.tool == CALCULATOR
        try:
            return ToolOutput(calculate(request.input))
        except CalculatorError as error:
            return ToolOutput(str(error), failed=True)

    async def _run_function(self, request: ToolRequest, seen: object) -> ToolOutput:
        file = self._files[request.tool]
        try:
            # The file is run anew for each call, so that no call depends on an earlier one. What a
            # function remembered could not be rebuilt after a resume without running it twice.
            loaded = file.load(request.tool)
            arguments = (request.input, seen)[: _argument_count(loaded.function, request.tool)]
            result, _ = await calling.call(loaded, *arguments)
            if result is None:
                return ToolOutput("it returned nothing", failed=True)
            with calling.reporting_errors(str(file.path), MarketStopped):
                return ToolOutput(bounded(str(result)))
        except (InputError, MarketStopped) as error:
            # Our own message quotes the user's path and code, which are not for the model.
            cause = error.__cause__ or error
            message = f"{type(cause).__name__}: {cause}".replace(f"{file.path.parent}/", "")
            return ToolOutput(bounded(message), failed=True)


def bounded(text: str) -> str:
    """Return a result as it is stored and sent: short, with no keys or control characters."""
    text = _without_keys(without_controls(storable(text)))
    if len(text) <= MAX_RESULT_CHARS:
        return text
    return cut_between_numbers(text, MAX_RESULT_CHARS - len(CUT_MARK)) + CUT_MARK


def _without_keys(text: str) -> str:
    """Hide the environment's keys. The error of an HTTP client may well quote one."""
    for variable, value in os.environ.items():
        if variable.endswith(SECRET_VARIABLE_ENDINGS) and len(value.strip()) >= MIN_SECRET_LENGTH:
            text = text.replace(value.strip(), "[key]")
    return text


def _read_trusted_file(function: FunctionTool, seat: int, trusted: Collection[str]) -> SeatFile:
    if function.file not in trusted:
        raise InputError(
            f"A tool of seat {seat} would run the code in {function.file}. Read it and what it "
            f"imports, and if you agree add --trust {shlex.quote(function.file)}"
        )
    file = SeatFile.read(Path(function.file))
    if file.sha256 != function.sha256:
        what = f"{function.file}, or a module that it imports," if file.imports else function.file
        raise InputError(
            f"{what} has changed since seat {seat} was given it as a tool. Put it back as it was, "
            f"or record the change by naming the seat's tools again, as in --seat "
            + shlex.quote(f"{seat}.tools={function._replace(sha256='')}")
        )
    return file


def _argument_count(function: calling.Function, name: str) -> int:
    """Return 2 if the function takes `seen` after its text, and otherwise 1."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some built-in functions have none
        return 1
    takes_seen = list(signature.parameters)[1:2] == ["seen"]
    arguments = ("text", "seen") if takes_seen else ("text",)
    with suppress(TypeError):
        signature.bind(*arguments)
        return len(arguments)
    raise InputError(
        f"The tool {name} cannot be called with one text. Write it as def {name}(text), or as "
        f"def {name}(text, seen)."
    )
