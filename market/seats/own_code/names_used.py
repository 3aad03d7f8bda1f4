"""Reads from a function's bytecode which outside variables and modules it uses."""

import dis
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

GLOBAL_ACCESS = ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL")
CLOSURE_ACCESS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "STORE_DEREF", "DELETE_DEREF")
ADDING = ("append", "add", "extend")


@dataclass
class NamesUsed:
    global_names: set[str] = field(default_factory=set)
    read_or_set: set[str] = field(default_factory=set)
    """The variables that it uses in any way but `name.append(...)` and the like."""
    imports: set[str] = field(default_factory=set)
    """A relative one keeps its dots."""


@lru_cache(maxsize=1024)
def names_used(code: CodeType) -> NamesUsed:
    used = NamesUsed()
    for part in with_nested(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for position, step in enumerate(steps):
            if step.opname in GLOBAL_ACCESS:
                used.global_names.add(step.argval)
            if step.opname in GLOBAL_ACCESS + CLOSURE_ACCESS:
                if not _only_adds(step, steps[position + 1]):
                    used.read_or_set.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                level = steps[position - 2].argval
                used.imports.add("." * level + step.argval)
    return used


def with_nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def _only_adds(step: dis.Instruction, following: dis.Instruction) -> bool:
    takes_method = following.opname in ("LOAD_METHOD", "LOAD_ATTR") and following.argval in ADDING
    return step.opname.startswith("LOAD") and takes_method
