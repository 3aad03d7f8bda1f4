"""Finds everything that a callable can reach: its code, and the values that are bound to it.

    def make(level):
        history = []
        def forecast(seen, rng):
            history.append(seen.period)
            return level + len(history)
        return forecast

`make(50)` and `make(70)` have the same source, but they are different seats, so the hash must cover
`level`. Two seats that both play `make(50)` must not share `history`, so it must be copied. One
walk over the reachable objects gives both the hash and the list of variables to copy.

The walk follows closures, default arguments, globals, instances, classes and the user's own
modules. It stops at a library's functions and classes, which are identified by their names.

The hash is stored in run files and studies. A change to the order of the walk, or to any tag that
is passed to `_add_to_hash`, would keep stored studies from recognising their seats.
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

SCALAR_TYPES = (type(None), bool, int, float, complex, str)
MUTABLE_CONTAINERS = (list, set, dict, deque)
CONTAINER_MODULES = ("builtins", "collections", "functools", "types")
"""Libraries whose objects, such as a `partial`, only hold other values and are walked into."""
PICKLE_PROTOCOL = 4


class Bindings:
    """The result of walking a callable. The walk is breadth-first, and runs in the constructor."""

    def __init__(self, function: object) -> None:
        self.scopes: list[scopes.Scope] = []
        """The variables in which the callable can keep state between calls."""
        self.shared: dict[int, object] = {}
        """The objects that all seats share, by `id`, since a copy is impossible or wrong."""
        self.logs_and_connections: list[object] = []
        """Shared objects whose contents are not hashed, such as a log list or an API client."""
        self.container_methods: list[BuiltinMethodType] = []
        """Methods such as `values.pop`, which `deepcopy` leaves bound to the user's own list."""
        self.has_generator = False

        self._hash = hashlib.sha256()
        self._queue = deque([function])
        # By `id`, the order in which each object was met. The object itself is held too, because
        # Python would give its `id` to another one once it was freed.
        self._visited: dict[int, tuple[int, object]] = {}
        self._globals_by_namespace: dict[int, scopes.Globals] = {}
        self._known_cell_ids: set[int] = set()
        self._append_only_containers: list[object] = []
        self._names_by_module: dict[str, dict[int, str]] = {}

        while self._queue:
            self._visit(self._queue.popleft())
        self.sha256 = self._hash.hexdigest()

        # A container that the code only appends to, and that the walk met nowhere else, is a log.
        # It cannot affect a forecast, and the user will want to read it, so it is not copied.
        for container in self._append_only_containers:
            if id(container) not in self._visited:
                self._share(container)
                self.logs_and_connections.append(container)

    def _add_to_hash(self, tag: str, children: Iterable[object] = ()) -> None:
        """Hash the tag that describes a value, and queue the values inside it."""
        children = list(children)
        # With the two lengths, different structures cannot give the same series of bytes.
        self._hash.update(f"{len(tag)} {tag} {len(children)};".encode(errors="surrogatepass"))
        self._queue += children

    def _share(self, value: object) -> None:
        self.shared[id(value)] = value

    def _visit(self, value: Any) -> None:
        """Hash an immutable value by its content, and any other object once only."""
        value_type = type(value)
        if value_type is int:
            self._add_to_hash(hex(value))  # `repr` refuses very long integers
        elif value_type in SCALAR_TYPES:
            self._add_to_hash(repr(value))
        elif value_type is bytes:
            self._add_to_hash(f"bytes {hashlib.sha256(value).hexdigest()}")
        elif value_type is tuple:
            self._add_to_hash("tuple", value)
        elif value_type is frozenset:
            self._add_to_hash("frozenset", sorted(value, key=repr))
        elif id(value) in self._visited:
            # Referring back ends cycles, and tells one list used twice from two equal lists.
            position, _ = self._visited[id(value)]
            self._add_to_hash(f"as number {position}")
        else:
            self._visited[id(value)] = (len(self._visited), value)
            self._visit_first_time(value)

    def _visit_first_time(self, value: Any) -> None:
        if type(value) is list:
            self._add_to_hash("list", value)
        elif type(value) is set:
            self._add_to_hash("set", sorted(value, key=repr))
        elif type(value) is dict:
            self._add_to_hash("dict", value.items())
        elif isinstance(value, MethodType):
            self._add_to_hash("method", [value.__func__, value.__self__])
        elif isinstance(value, BuiltinMethodType) and type(value.__self__) in MUTABLE_CONTAINERS:
            self.container_methods.append(value)
            self._add_to_hash(value.__name__, [value.__self__])
        elif isinstance(value, FunctionType):
            if libraries.is_library_namespace(value.__globals__):
                self._visit_library_function(value)
            else:
                self._visit_users_function(value)
        elif isinstance(value, CodeType):
            # The file name and line numbers are left out, because a notebook gives a cell a new
            # name each time that it runs.
            arguments = (value.co_argcount, value.co_kwonlyargcount, value.co_varnames)
            self._add_to_hash("code", [value.co_code, value.co_consts, value.co_names, arguments])
        elif isinstance(value, ModuleType):
            self._visit_module(value)
        elif isinstance(value, type):
            self._visit_class(value)
        elif _functions_in_descriptor(value):
            self._share(value)
            self._add_to_hash(type(value).__name__, _functions_in_descriptor(value))
        elif isinstance(value, GeneratorType):
            self.has_generator = True
            self._share(value)
            self._add_to_hash("generator", [value.gi_code, dict(inspect.getgeneratorlocals(value))])
        else:
            self._visit_instance(value)

    def _visit_library_function(self, function: FunctionType) -> None:
        tag = f"{function.__globals__.get('__name__')}.{function.__code__.co_qualname}"
        if _is_importable_from_a_library(function):
            self._add_to_hash(tag, [function.__qualname__])
            return
        # The library made this function on demand, as a decorator makes its wrapper. So its
        # attributes and closure may hold the user's own function and values.
        bound_values = [scopes.FunctionAttributes(function).read()]
        for closure in _closures_of(function).values():
            bound_values.append(closure.read())
        self._add_to_hash(tag, bound_values)

    def _visit_users_function(self, function: FunctionType) -> None:
        used = names_used(function.__code__)

        # Note where the function can keep state, and collect the outside variables that it uses.
        attributes = scopes.FunctionAttributes(function)
        self.scopes.append(attributes)
        self._scope_of_globals(function.__globals__).names |= used.global_names
        variables = scopes.Globals(function.__globals__, used.global_names).read()
        for name, closure in _closures_of(function).items():
            # Functions that were defined side by side may share a cell.
            if id(closure.cell) not in self._known_cell_ids:
                self._known_cell_ids.add(id(closure.cell))
                self.scopes.append(closure)
            contents = closure.read()
            if contents:
                variables[name] = contents["value"]

        # A log grows from run to run, so its contents must stay out of the hash.
        for name, value in variables.items():
            if name not in used.read_or_set and type(value) in MUTABLE_CONTAINERS:
                self._append_only_containers.append(value)
                variables[name] = "a log"

        package = function.__globals__.get("__package__")
        modules = _import_users_modules(sorted(used.imports), package)
        children = [function.__code__, attributes.read(), *modules, *sorted(variables.items())]
        self._add_to_hash("function", children)

    def _visit_module(self, module: ModuleType) -> None:
        # A module cannot be copied. If it is the user's own, its variables are copied instead.
        self._share(module)
        namespace = vars(module)
        if libraries.is_library_namespace(namespace):
            self._add_to_hash(f"module {module.__name__}")
            return
        variables = scopes.without_internals(namespace)
        self._scope_of_globals(namespace).names |= variables.keys()
        self._add_to_hash("module", sorted(variables.items()))

    def _visit_class(self, cls: type) -> None:
        if libraries.is_library_module(str(cls.__module__)):
            self._add_to_hash(f"class {cls.__module__}.{cls.__qualname__}")
            return
        # Another metaclass, such as that of an Enum, may forbid setting the class's attributes.
        if type(cls) in (type, ABCMeta):
            self.scopes.append(scopes.ClassAttributes(cls))
        attributes = []
        for name, value in vars(cls).items():
            # Methods count even under names such as `__call__`.
            is_code = inspect.isfunction(value) or _functions_in_descriptor(value)
            if is_code or not scopes.is_internal(name):
                attributes.append((name, value))
        self._add_to_hash(f"class {cls.__name__}", [cls.__bases__, *attributes])

    def _visit_instance(self, value: object) -> None:
        """Visit any other object, through the parts from which `pickle` would rebuild it."""
        module_name = str(type(value).__module__)
        is_container = module_name in CONTAINER_MODULES
        is_library_object = not is_container and libraries.is_library_module(module_name)

        if is_library_object:
            # A library's own global, such as `os.environ`, is identified by its name.
            global_name = self._name_in_module(value, module_name)
            if global_name:
                self._share(value)
                self._add_to_hash(f"{module_name}.{global_name}")
                return

        # An API client or a queue has parts that cannot be copied, and half a copy would not work.
        must_stay_whole = is_library_object and not _can_be_pickled(value)
        reduced = None if must_stay_whole else _reduce(value)
        if reduced is None:
            self._share(value)
            self.logs_and_connections.append(value)
            self._add_to_hash("unreadable", [type(value), *_visible_traits(value)])
        elif isinstance(reduced, str):
            # Pickle would store only its name, as it does for a function under `functools.cache`.
            origin = [getattr(value, "__module__", None), getattr(value, "__wrapped__", None)]
            self._add_to_hash(reduced, origin)
        else:
            # With copies of a random generator, every seat and repeat would draw the same numbers.
            if isinstance(value, random.Random) or module_name.startswith("numpy.random"):
                self._share(value)
            # The tuple has a constructor, its arguments, the state, and iterators over any items.
            items = [list(iterator or ()) for iterator in reduced[3:5]]
            self._add_to_hash("object", [*reduced[:3], *items])

    def _scope_of_globals(self, namespace: dict[str, Any]) -> scopes.Globals:
        """Return the one scope that all functions with these globals share."""
        if id(namespace) not in self._globals_by_namespace:
            scope = scopes.Globals(namespace)
            self._globals_by_namespace[id(namespace)] = scope
            self.scopes.append(scope)
        return self._globals_by_namespace[id(namespace)]

    def _name_in_module(self, value: object, module_name: str) -> str:
        """Return the name of the module's variable that holds this very object, or else ""."""
        if module_name not in self._names_by_module:
            variables = getattr(sys.modules.get(module_name), "__dict__", {})
            name_by_id = {id(variable): name for name, variable in variables.items()}
            self._names_by_module[module_name] = name_by_id
        return self._names_by_module[module_name].get(id(value), "")


def _closures_of(function: FunctionType) -> dict[str, scopes.Closure]:
    """Return, by name, the variables of enclosing functions that this function uses."""
    names_and_cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: scopes.Closure(cell) for name, cell in names_and_cells}


def _functions_in_descriptor(value: object) -> list[object]:
    """Return the functions inside a property, a class method or a static method, or else []."""
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    return []


def _is_importable_from_a_library(function: FunctionType) -> bool:
    """Return whether looking up the function's name in a library leads to this very function."""
    target: object = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        target = getattr(target, name, None)
    return target is function and libraries.is_library_module(function.__module__)


def _import_users_modules(names: Iterable[str], package: str | None) -> list[ModuleType]:
    """Import and return those of the named modules that are the user's own.

    The names come from `import` statements inside a function, which may not have run yet.
    """
    modules = []
    for name in names:
        # A relative import starts with a dot, and stays within the function's own package.
        top_level_name = name.partition(".")[0] or str(package).partition(".")[0]
        if libraries.is_installed(top_level_name):
            continue
        # If the import fails, it will fail again in the function, where it is reported.
        with suppress(Exception):
            modules.append(importlib.import_module(name, package))
    return modules


def _reduce(value: object) -> str | tuple[Any, ...] | None:
    """Return what `__reduce_ex__` gives `pickle` and `copy`, or `None` if the object refuses."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        if reducer:
            return reducer(value)
        return value.__reduce_ex__(PICKLE_PROTOCOL)
    except Exception:  # an object may refuse in any way
        return None


class _DataPickler(pickle.Pickler):
    """A pickler that skips functions, modules and classes, so that only data can make it fail."""

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, FunctionType | ModuleType | type):
            return "code"
        return None


def _can_be_pickled(value: object) -> bool:
    try:
        _DataPickler(io.BytesIO(), PICKLE_PROTOCOL).dump(value)
    except Exception:
        return False
    return True


def _visible_traits(value: object) -> list[object]:
    """Return what can be hashed of an object that cannot be taken apart, such as an open file.

    That is its `repr` without memory addresses, and its public attributes that are scalars.
    """
    traits: list[object] = [re.sub(r"0x[0-9a-fA-F]+", "", repr(value))]
    for name, attribute in getattr(value, "__dict__", {}).items():
        if not name.startswith("_") and type(attribute) in SCALAR_TYPES:
            traits.append((name, attribute))
    return traits
