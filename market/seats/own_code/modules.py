"""Gives a seat its own modules, which no other seat and no library can import.

Suppose that `bull/seat.py` and `bear/seat.py` both say `import params`, and each has a `params.py`
beside it. Python keeps one table of modules for the whole process, `sys.modules`, so the second
seat would get the first one's `params`. Here a seat's modules are in that table only while its
code runs.

The seat's folder is not put on `sys.path`. Libraries often try an import to see what is installed,
and that must not run a file which happens to lie beside a seat.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)
from pathlib import Path
from types import CodeType, FrameType, ModuleType

from market.seats.own_code.libraries import is_installed, is_library_module, is_library_path

IMPORT_MACHINERY = ("importlib", "_frozen_importlib", __name__)
"""The modules whose frames lie between an `import` statement and our finder."""


class SeatModules:
    """One seat's modules. It is also the finder on `sys.meta_path` that loads them."""

    def __init__(self, seat_file: Path, contents: Mapping[Path, bytes]) -> None:
        """`contents` holds the seat's files as they were when their hash was checked."""
        self.main = ModuleType(f"spirits_seat_{seat_file.stem}")
        """The module in which the seat's own file is run."""
        self.main.__file__ = str(seat_file)
        self._folder = seat_file.parent
        self._contents = contents
        self._modules = {self.main.__name__: self.main}
        self._owned_names = set(self._modules)
        """The name of every module that has been found for this seat."""
        self._names_in_folder = _module_names_in(self._folder)
        self._added_folders: list[str] = []
        """The folders that the seat's code put on `sys.path` in earlier calls."""
        self._path_before_call: list[str] = []

    @contextmanager
    def swapped_in(self) -> Iterator[None]:
        """Put the seat's modules and finder in place, and restore the process's own afterwards."""
        displaced = {name: sys.modules.pop(name) for name in self._clashing_module_names()}
        sys.modules.update(self._modules)
        self._path_before_call = list(sys.path)
        # Assign a new list, since another thread may be iterating over the old one.
        sys.meta_path = [self, *sys.meta_path]
        try:
            yield
        finally:
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            self._take_added_folders_off_the_path()
            # Take back the seat's modules, including any that it imported during this call.
            loaded_names = [name for name in self._owned_names if name in sys.modules]
            self._modules = {name: sys.modules.pop(name) for name in loaded_names}
            sys.modules.update(displaced)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find a module that belongs to the seat, or return `None` to leave it to other finders.

        Python calls this for each import of a module that is not loaded. For a submodule, `path`
        has the folders of its package.
        """
        if path is None:
            spec = self._find_top_level(name)
        elif name.partition(".")[0] in self._owned_names:
            spec = self._find_in(name, path)
        else:
            spec = None
        if spec:
            self._owned_names.add(name)
        return spec

    def _find_top_level(self, name: str) -> ModuleSpec | None:
        # An installed library wins over a module of the same name beside the seat.
        if is_installed(name):
            return None

        added_folders = [*self._folders_added_in_this_call(), *self._added_folders]
        if self._importer_is_the_seat():
            spec = self._find_in(name, [*added_folders, str(self._folder)])
        else:
            spec = self._find_for_a_library(name, added_folders)

        # A folder without `__init__.py` has no loader, and gives way to a module found elsewhere.
        is_bare_folder = spec is not None and spec.loader is None
        if is_bare_folder and PathFinder.find_spec(name, self._path_before_call):
            return None
        return spec

    def _find_for_a_library(self, name: str, added_folders: list[str]) -> ModuleSpec | None:
        """Search the folders that the seat has put on `sys.path`, except the seat's own."""
        seats_folder = self._folder.resolve()
        others = [folder for folder in added_folders if Path(folder).resolve() != seats_folder]
        spec = self._find_in(name, others)
        # If the seat has put its own folder on the path, returning `None` would let Python's
        # usual finder load the file from there. Only an error stops the search.
        seats_folder_was_added = others != added_folders
        if not spec and seats_folder_was_added and name in self._names_in_folder:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec

    def _find_in(self, name: str, folders: Sequence[str]) -> ModuleSpec | None:
        """Search folders in order. As in Python, a package with no `__init__.py` comes last."""
        bare_folder = None
        for folder in folders:
            finder = FileFinder(
                str(folder),
                (ExtensionFileLoader, EXTENSION_SUFFIXES),
                (partial(_PinnedSourceLoader, self._contents), [".py"]),  # type: ignore[arg-type]
            )
            spec = finder.find_spec(name)
            if spec and spec.loader:
                return spec
            if bare_folder is None:
                bare_folder = spec
        return bare_folder

    def _importer_is_the_seat(self) -> bool:
        """Return whether the import in progress was made by the seat's code, and not a library."""
        frame: FrameType | None = sys._getframe()
        while frame and str(frame.f_globals.get("__name__")).startswith(IMPORT_MACHINERY):
            frame = frame.f_back
        if frame is None:
            return False
        importer = frame.f_globals.get("__name__")
        # When the seat unpickles an object, `pickle` imports the object's class on its behalf.
        return importer in self._owned_names or importer == "pickle"

    def _folders_added_in_this_call(self) -> list[str]:
        """Return the user's folders that are new on `sys.path`. A library may add its own too."""
        new_folders = [folder for folder in sys.path if folder not in self._path_before_call]
        return [folder for folder in new_folders if not is_library_path(str(folder))]

    def _take_added_folders_off_the_path(self) -> None:
        """Undo the seat's additions to `sys.path`, and remember them for its later imports."""
        new_folders = self._folders_added_in_this_call()
        if new_folders:
            self._added_folders = list(dict.fromkeys([*new_folders, *self._added_folders]))
            sys.path[:] = [folder for folder in sys.path if folder not in new_folders]

    def _clashing_module_names(self) -> list[str]:
        """Return the loaded modules that would hide one of the seat's, with their submodules.

        An example is a `params` that the user's notebook has imported from another folder.
        """
        clashing = set()
        for name in self._names_in_folder | self._owned_names:
            if name in sys.modules and not is_library_module(name):
                clashing.add(name)
        if not clashing:
            return []  # the usual case, which saves going through every module on every call
        return [name for name in list(sys.modules) if name.partition(".")[0] in clashing]


class _PinnedSourceLoader(SourceFileLoader):
    """Compiles a module from the very bytes that were hashed, or else from its file.

    Python's `.pyc` cache is never used, because it can miss an edit made within the same second.
    """

    def __init__(self, contents: Mapping[Path, bytes], name: str, path: str) -> None:
        super().__init__(name, path)
        self._content = contents.get(Path(path))

    def get_code(self, fullname: str) -> CodeType:
        content = self._content
        if content is None:
            content = self.get_data(self.path)
        return compile(content, self.path, "exec", dont_inherit=True)


def _module_names_in(folder: Path) -> set[str]:
    modules = {file.stem for file in folder.glob("*.py")}
    packages = {file.parent.name for file in folder.glob("*/__init__.py")}
    # A `__main__.py` in the folder must not displace the program that is running.
    return (modules | packages) - {"__main__"}
