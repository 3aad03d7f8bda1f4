"""Gives a seat modules of its own, which no other seat and no library can import.

Python keeps one table of modules for the whole process. A seat's are put in it while its code
runs, and taken out again afterwards. Its folder is never put on `sys.path`.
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


class SeatModules:
    """One seat's modules, and the finder on `sys.meta_path` that loads them."""

    def __init__(self, seat_file: Path, contents: Mapping[Path, bytes]) -> None:
        """`contents` are the files as they were when their hash was checked."""
        self.main = ModuleType(f"spirits_seat_{seat_file.stem}")
        self.main.__file__ = str(seat_file)
        self._folder = seat_file.parent
        self._contents = contents
        self._modules = {self.main.__name__: self.main}
        self._names = set(self._modules)
        self._names_in_folder = _module_names_in(self._folder)
        self._added_folders: list[str] = []
        """Those that the seat's code has put on `sys.path`."""
        self._usual_path: list[str] = []

    @contextmanager
    def in_place(self) -> Iterator[None]:
        displaced = {name: sys.modules.pop(name) for name in self._namesakes()}
        sys.modules.update(self._modules)
        self._usual_path = list(sys.path)
        # A new list, since another thread may be going through the old one.
        sys.meta_path = [self, *sys.meta_path]
        try:
            yield
        finally:
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            if added := self._newly_on_path():
                self._added_folders = list(dict.fromkeys([*added, *self._added_folders]))
                sys.path[:] = [entry for entry in sys.path if entry not in added]
            loaded = [name for name in self._names if name in sys.modules]
            self._modules = {name: sys.modules.pop(name) for name in loaded}
            sys.modules.update(displaced)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Python calls this for each module that is not loaded. `None` leaves it to the others."""
        if path is None:
            spec = self._find_top_level(name)
        elif name.partition(".")[0] in self._names:
            spec = self._find_in(name, path)
        else:
            spec = None
        if spec:
            self._names.add(name)
        return spec

    def _find_top_level(self, name: str) -> ModuleSpec | None:
        if is_installed(name):
            return None
        added = [*self._newly_on_path(), *self._added_folders]
        elsewhere = [entry for entry in added if Path(entry).resolve() != self._folder.resolve()]
        if self._is_seats_own_import():
            spec = self._find_in(name, [*added, str(self._folder)])
        else:
            # Libraries try imports to see what is installed, and must not run what lies beside a
            # seat, even if the seat has put its own folder on the path.
            spec = self._find_in(name, elsewhere)
            if not spec and added != elsewhere and name in self._names_in_folder:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        is_bare_folder = spec is not None and spec.loader is None
        if is_bare_folder and PathFinder.find_spec(name, self._usual_path):
            return None
        return spec

    def _find_in(self, name: str, folders: Sequence[str]) -> ModuleSpec | None:
        """As Python would: a folder with no `__init__.py` counts only if nothing else does."""
        bare_folder = None
        for folder in folders:
            finder = FileFinder(
                str(folder),
                (ExtensionFileLoader, EXTENSION_SUFFIXES),
                (partial(_SourceLoader, self._contents), [".py"]),  # type: ignore[arg-type]
            )
            spec = finder.find_spec(name)
            if spec and spec.loader:
                return spec
            bare_folder = bare_folder or spec
        return bare_folder

    def _is_seats_own_import(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame and str(frame.f_globals.get("__name__")).startswith(IMPORT_MACHINERY):
            frame = frame.f_back
        importer = frame.f_globals.get("__name__") if frame else None
        # Unpickling imports the classes of the objects that the seat has asked for.
        return importer in self._names or importer == "pickle"

    def _newly_on_path(self) -> list[str]:
        added = [entry for entry in sys.path if entry not in self._usual_path]
        return [entry for entry in added if not is_library_path(str(entry))]

    def _namesakes(self) -> list[str]:
        """Loaded modules of the user's, such as a notebook's, that have the name of a seat's."""
        clashing = {
            name
            for name in self._names_in_folder | self._names
            if name in sys.modules and not is_library_module(name)
        }
        if not clashing:
            return []
        return [name for name in list(sys.modules) if name.partition(".")[0] in clashing]


class _SourceLoader(SourceFileLoader):
    """Skips Python's cache of compiled files, which misses an edit made within the same second."""

    def __init__(self, contents: Mapping[Path, bytes], name: str, path: str) -> None:
        super().__init__(name, path)
        self._content = contents.get(Path(path))

    def get_code(self, fullname: str) -> CodeType:
        content = self.get_data(self.path) if self._content is None else self._content
        return compile(content, self.path, "exec", dont_inherit=True)


def _module_names_in(folder: Path) -> set[str]:
    files = {file.stem for file in folder.glob("*.py")}
    packages = {file.parent.name for file in folder.glob("*/__init__.py")}
    return (files | packages) - {"__main__"}
