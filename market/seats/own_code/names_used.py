"""Reads from a function's bytecode which outside variables and modules it uses.

    def forecast(seen, rng):
        import params
        log.append(seen.period)
        return level * params.GAIN

This has the global names `log` and `level`, and the import `params`. Only `level` is in
`read_or_set`, because the function does nothing with `log` but append to it.
"""

import dis
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

GLOBAL_OPCODES = ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL")
CLOSURE_OPCODES = ("LOAD_DEREF", "LOAD_CLASSDEREF", "STORE_DEREF", "DELETE_DEREF")
APPENDING_METHODS = ("append", "add", "extend")


@dataclass
class NamesUsed:
    global_names: set[str] = field(default_factory=set)
    read_or_set: set[str] = field(default_factory=set)
    """The global and closure variables that it uses for anything but `APPENDING_METHODS`."""
    imports: set[str] = field(default_factory=set)
    """The modules that it imports when it is called. A relative import keeps its leading dots."""


@lru_cache(maxsize=1024)
def names_used(code: CodeType) -> NamesUsed:
    """Return the names that the code uses, including those in the functions nested inside it."""
    used = NamesUsed()
    for block in _code_blocks(code):
        instructions = _instructions_of(block)
        for index, instruction in enumerate(instructions):
            if instruction.opname in GLOBAL_OPCODES:
                used.global_names.add(instruction.argval)
            if instruction.opname in GLOBAL_OPCODES + CLOSURE_OPCODES:
                if not _is_loaded_to_append(instruction, instructions[index + 1]):
                    used.read_or_set.add(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                # The two instructions before an import push its level and then its from-list.
                leading_dots = instructions[index - 2].argval
                used.imports.add("." * leading_dots + instruction.argval)
    return used


def _code_blocks(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_blocks(constant)


def _instructions_of(code: CodeType) -> list[dis.Instruction]:
    """Return the instructions without `EXTENDED_ARG`, which would come between neighbours."""
    instructions = dis.get_instructions(code)
    return [instruction for instruction in instructions if instruction.opname != "EXTENDED_ARG"]


def _is_loaded_to_append(instruction: dis.Instruction, following: dis.Instruction) -> bool:
    """Return whether the two instructions are the start of `name.append(...)` or the like."""
    return (
        instruction.opname.startswith("LOAD")
        and following.opname in ("LOAD_METHOD", "LOAD_ATTR")
        and following.argval in APPENDING_METHODS
    )
