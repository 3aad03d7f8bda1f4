"""How a user writes a tool, and how it is stored.

A user writes `calculator` or `python:FILE:FUNCTION`. A function is stored pinned, with its file's
absolute path and hash, so that a run cannot silently go on with a file that has been edited:

    python:tools.py:trend    becomes    python:/home/ann/tools.py:trend@9f86d081...
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from market.errors import InputError, suggest
from market.files import absolute
from market.seats.own_code.seat_file import SeatFile

CALCULATOR = "calculator"
NO_TOOLS = ("", "none")
MAX_TOOLS = 8
HASH_DIGITS_SHOWN = 12

_FUNCTION = re.compile(
    r"(?i:python):\s*(?P<file>.+?)\s*:\s*(?P<name>[^\W\d]\w{0,63})(?:@(?P<sha256>[0-9a-f]{64}))?"
)
# In text, a separator counts only before a tool, since a folder's name may hold one too.
_SEPARATOR = re.compile(rf"""["']?\s*[,+]\s*["']?(?=python:|{CALCULATOR}\s*(?:$|[,+"']))""", re.I)


class FunctionTool(NamedTuple):
    """A user's function as a tool."""

    file: str
    name: str
    sha256: str
    """The hash of the file and its imports. It is "" until the tool is pinned."""

    def __str__(self) -> str:
        pin = f"@{self.sha256}" if self.sha256 else ""
        return f"python:{self.file}:{self.name}{pin}"


def function_of(tool: str) -> FunctionTool | None:
    """Return the parts of `python:FILE:FUNCTION`, or `None` for any other text."""
    match = _FUNCTION.fullmatch(tool)
    return FunctionTool(match["file"], match["name"], match["sha256"] or "") if match else None


def functions_among(tools: Iterable[str]) -> list[FunctionTool]:
    return [function for function in map(function_of, tools) if function]


def name_of(tool: str) -> str:
    """Return the name by which a model calls the tool."""
    function = function_of(tool)
    return function.name if function else tool


def short_name_of(tool: str) -> str:
    """Return the tool as labels show it, with no folder: `python:trend@9f86d081884c`."""
    function = function_of(tool)
    if not function:
        return tool
    pin = f"@{function.sha256[:HASH_DIGITS_SHOWN]}" if function.sha256 else ""
    return f"python:{function.name}{pin}"


def without_pins(tools: Iterable[str]) -> list[str]:
    """Return the tools as a market file has them, so that it still works after an edit."""
    written = []
    for tool in tools:
        function = function_of(tool)
        written.append(str(function._replace(sha256="")) if function else tool)
    return written


def as_one_text(written: Any) -> Any:
    """Return a list of tools or facts as a flag would give it, and anything else unchanged."""
    if isinstance(written, list | tuple) and all(isinstance(tool, str) for tool in written):
        return "+".join(written) or "none"
    return written


def checked_tools(written: Any) -> tuple[str, ...]:
    """Return the setting as it is stored, or raise `ValueError`. It reads no file."""
    tools = set()
    for tool in _listed(written):
        function = function_of(tool)
        if function is None and tool.lower() != CALCULATOR:
            hint = "" if ":" in tool else f" {suggest(tool, [CALCULATOR])}"
            raise ValueError(f"a tool is {CALCULATOR} or python:FILE:FUNCTION.{hint}")
        # Pinning a file counts as naming it, so a run file must not be able to leave that to us.
        if function and not function.sha256:
            raise ValueError(f"{function} lacks the hash of its file.")
        tools.add(str(function) if function else CALCULATOR)

    if len(tools) > MAX_TOOLS:
        raise ValueError(f"a seat may have up to {MAX_TOOLS} tools.")
    if len({name_of(tool).lower() for tool in tools}) < len(tools):
        raise ValueError("a model calls a tool by its name, and two have the same. Rename one.")
    return tuple(sorted(tools, key=name_of))


def with_tools_pinned(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return a user's table with each function among its `tools` found from `folder`, and pinned.

    Raises `InputError` if a file cannot be read. Any other mistake is left to `checked_tools`.
    """
    try:
        tools = _listed(table.get("tools", ()))
    except ValueError:
        return dict(table)
    if not functions_among(tools):
        return dict(table)
    return {**table, "tools": [_pinned(tool, folder) for tool in tools]}


def _pinned(tool: str, folder: Path) -> str:
    function = function_of(tool)
    if function is None:
        return tool
    file = absolute(function.file, folder)
    try:
        sha256 = function.sha256 or SeatFile.read(Path(file)).sha256
    except InputError as error:
        raise InputError(f"tools: {error}") from error
    return str(FunctionTool(file, function.name, sha256))


def _listed(written: Any) -> list[str]:
    """Return the tools in a list, or in a flag's text: `a,b`, `["a", "b"]` or `none`."""
    if isinstance(written, str):
        text = written.strip().removeprefix("[").removesuffix("]").strip().strip("\"'")
        written = _SEPARATOR.split(text)
    if not isinstance(written, list | tuple) or not all(isinstance(tool, str) for tool in written):
        raise ValueError(f'write a list, such as ["{CALCULATOR}", "python:tools.py:trend"].')
    return [tool.strip() for tool in written if tool.strip().lower() not in NO_TOOLS]
