"""Walks everything that a callable can reach: its code, and the values bound to it.

One walk gives both the hash that identifies the callable and what is needed to copy it for a seat.
It follows closures, defaults, globals, instances, classes and the user's own modules. A library's
functions and classes count by their names.
"""

import copyreg
import hashlib
import importlib
import inspect
import io
import pickle
import random
import re
import sys
from abc import ABCMeta
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from types import BuiltinMethodType, CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

from market.seats.own_code import libraries, scopes
from market.seats.own_code.names_used import names_used

PLAIN = (type(None), bool, int, float, complex, str)
CONTAINERS = (list, set, dict, deque)
CONTAINER_MODULES = ("builtins", "collections", "functools", "types")
"""Their objects, such as a `partial`, only hold other values."""
PICKLE_PROTOCOL = 4


class Bindings:
    def __init__(self, function: object) -> None:
        self.scopes: list[scopes.Scope] = []
        self.shared: dict[int, object] = {}
        """By `id`, what every seat uses as it is, since a copy is impossible or would be wrong."""
        self.outlets: list[object] = []
        """Logs and connections. Two callables may differ in these and have the same hash."""
        self.container_methods: list[BuiltinMethodType] = []
        """Such as `values.pop`, which `deepcopy` would leave bound to the user's own list."""
        self.has_generator = False
        self._hash = hashlib.sha256()
        self._waiting = deque([function])
        # Each object is kept, so that no later one can be given its `id`.
        self._visited: dict[int, tuple[int, object]] = {}
        self._globals: dict[int, scopes.Globals] = {}
        self._cells: set[int] = set()
        self._only_added_to: list[object] = []
        self._singletons: dict[str, dict[int, str]] = {}
        while self._waiting:
            self._visit(self._waiting.popleft())
        for log in self._only_added_to:
            # What is never read cannot shape a forecast, so it stays the user's to look at.
            if id(log) not in self._visited:
                self._share(log)
                self.outlets.append(log)
        self.sha256 = self._hash.hexdigest()

    def _note(self, kind: str, parts: Iterable[object] = ()) -> None:
        """Add a value to the hash. Its parts are visited in their turn."""
        parts = list(parts)
        self._hash.update(f"{len(kind)} {kind} {len(parts)};".encode(errors="surrogatepass"))
        self._waiting += parts

    def _share(self, value: object) -> None:
        self.shared[id(value)] = value

    def _visit(self, value: Any) -> None:
        kind = type(value)
        if kind in PLAIN:
            self._note(hex(value) if kind is int else repr(value))
        elif kind is bytes:
            self._note(f"bytes {hashlib.sha256(value).hexdigest()}")
        elif kind is tuple:
            self._note("tuple", value)
        elif kind is frozenset:
            self._note("frozenset", sorted(value, key=repr))
        elif id(value) in self._visited:
            self._note(f"as number {self._visited[id(value)][0]}")
        else:
            self._visited[id(value)] = (len(self._visited), value)
            self._visit_new(value)

    def _visit_new(self, value: Any) -> None:
        if type(value) is list:
            self._note("list", value)
        elif type(value) is set:
            self._note("set", sorted(value, key=repr))
        elif type(value) is dict:
            self._note("dict", value.items())
        elif isinstance(value, MethodType):
            self._note("method", [value.__func__, value.__self__])
        elif isinstance(value, BuiltinMethodType) and type(value.__self__) in CONTAINERS:
            self.container_methods.append(value)
            self._note(value.__name__, [value.__self__])
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, CodeType):
            # Not its file or lines: a notebook gives a cell a new name each time that it runs.
            arguments = (value.co_argcount, value.co_kwonlyargcount, value.co_varnames)
            self._note("code", [value.co_code, value.co_consts, value.co_names, arguments])
        elif isinstance(value, ModuleType):
            self._visit_module(value)
        elif isinstance(value, type):
            self._visit_class(value)
        elif functions := _functions_behind(value):
            self._share(value)
            self._note(type(value).__name__, functions)
        elif isinstance(value, GeneratorType):
            self.has_generator = True
            self._share(value)
            self._note("generator", [value.gi_code, dict(inspect.getgeneratorlocals(value))])
        else:
            self._visit_object(value)

    def _visit_function(self, function: FunctionType) -> None:
        attributes = scopes.FunctionAttributes(function)
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        closure = {name: scopes.Closure(cell) for name, cell in cells.items()}
        if libraries.is_library_namespace(function.__globals__):
            # One that a library made to order, as a decorator does, holds the user's values.
            name = f"{function.__globals__.get('__name__')}.{function.__code__.co_qualname}"
            bound = [attributes.read(), *(scope.read() for scope in closure.values())]
            self._note(name, [function.__qualname__] if _is_importable(function) else bound)
            return
        used = names_used(function.__code__)
        self.scopes.append(attributes)
        self._globals_of(function.__globals__).names |= used.global_names
        variables = scopes.Globals(function.__globals__, used.global_names).read()
        for name, scope in closure.items():
            if id(scope.cell) not in self._cells:
                self._cells.add(id(scope.cell))
                self.scopes.append(scope)
            if contents := scope.read():
                variables[name] = contents["value"]
        for name, value in variables.items():
            if name not in used.read_or_set and type(value) in CONTAINERS:
                self._only_added_to.append(value)
                variables[name] = "a log"
        modules = _users_modules(sorted(used.imports), function.__globals__.get("__package__"))
        parts = [function.__code__, attributes.read(), *modules, *sorted(variables.items())]
        self._note("function", parts)

    def _visit_module(self, module: ModuleType) -> None:
        self._share(module)
        if libraries.is_library_namespace(vars(module)):
            self._note(f"module {module.__name__}")
            return
        variables = {
            name: value for name, value in vars(module).items() if scopes.is_ordinary(name)
        }
        self._globals_of(vars(module)).names |= variables.keys()
        self._note("module", sorted(variables.items()))

    def _visit_class(self, owner: type) -> None:
        if libraries.is_library_module(str(owner.__module__)):
            self._note(f"class {owner.__module__}.{owner.__qualname__}")
            return
        # The attributes of other kinds of class, such as an Enum's, are not ours to set.
        if type(owner) in (type, ABCMeta):
            self.scopes.append(scopes.ClassAttributes(owner))
        attributes = [
            (name, value)
            for name, value in vars(owner).items()
            if scopes.is_ordinary(name) or inspect.isfunction(value) or _functions_behind(value)
        ]
        self._note(f"class {owner.__name__}", [owner.__bases__, *attributes])

    def _visit_object(self, value: object) -> None:
        """Its parts are those from which `pickle` and `copy` would build it again."""
        home = str(type(value).__module__)
        is_librarys = home not in CONTAINER_MODULES and libraries.is_library_module(home)
        if is_librarys and (name := self._singleton_name(value, home)):
            self._share(value)
            self._note(f"{home}.{name}")
            return
        recipe = None if is_librarys and not _can_be_pickled(value) else _recipe_for(value)
        if recipe is None:
            self._share(value)
            self.outlets.append(value)
            self._note("unreadable", [type(value), *_outward_signs(value)])
        elif isinstance(recipe, str):
            self._note(recipe, [getattr(value, key, None) for key in ("__module__", "__wrapped__")])
        else:
            if isinstance(value, random.Random) or home.startswith("numpy.random"):
                self._share(value)  # with copies, every seat and repeat would draw the same numbers
            items = [list(iterator or ()) for iterator in recipe[3:5]]
            self._note("object", [*recipe[:3], *items])

    def _globals_of(self, namespace: dict[str, Any]) -> scopes.Globals:
        if id(namespace) not in self._globals:
            self._globals[id(namespace)] = scopes.Globals(namespace)
            self.scopes.append(self._globals[id(namespace)])
        return self._globals[id(namespace)]

    def _singleton_name(self, value: object, home: str) -> str:
        """The name of an object that its library keeps for the process, such as `os.environ`."""
        if home not in self._singletons:
            variables = getattr(sys.modules.get(home), "__dict__", {})
            self._singletons[home] = {id(held): name for name, held in variables.items()}
        return self._singletons[home].get(id(value), "")


def _functions_behind(value: object) -> list[object]:
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    return [value.func] if isinstance(value, cached_property) else []


def _is_importable(function: FunctionType) -> bool:
    """Whether a library offers this very function under its name."""
    holder: object = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        holder = getattr(holder, name, None)
    return holder is function and libraries.is_library_module(function.__module__)


def _users_modules(names: Iterable[str], package: str | None) -> list[ModuleType]:
    """Those of the user's own among the modules that a function imports when it is called."""
    modules = []
    for name in names:
        if not libraries.is_installed(name.partition(".")[0] or str(package).partition(".")[0]):
            with suppress(Exception):  # the function meets the same fault, and is blamed for it
                modules.append(importlib.import_module(name, package))
    return modules


def _recipe_for(value: object) -> str | tuple[Any, ...] | None:
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        return reducer(value) if reducer else value.__reduce_ex__(PICKLE_PROTOCOL)
    except Exception:  # an object may refuse in any way
        return None


class _DataPickler(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        return "code" if isinstance(value, FunctionType | ModuleType | type) else None


def _can_be_pickled(value: object) -> bool:
    """An API client or a queue cannot, and half a copy of one would not work."""
    try:
        _DataPickler(io.BytesIO(), PICKLE_PROTOCOL).dump(value)
    except Exception:
        return False
    return True


def _outward_signs(value: object) -> list[object]:
    """What can be told of an object that cannot be looked into, such as an open file's name."""
    attributes = getattr(value, "__dict__", {}).items()
    public = [(name, held) for name, held in attributes if name[:1] != "_" and type(held) in PLAIN]
    return [re.sub(r"0x[0-9a-fA-F]+", "", repr(value)), *public]
