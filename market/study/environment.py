"""Describes this machine and its software, with nothing that names the machine or its user."""

import os
import platform
import tomllib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import psutil
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from backends.record import Record
from market import __version__

DISTRIBUTION = "machine-spirits"
INSTALL_FOLDER = Path(__file__).parents[2]
"""The folder that holds our packages: a source tree, or `site-packages`."""


class Environment(Record):
    version: str
    """The version of Machine Spirits."""
    python: str
    system: str
    processor: str | None
    cores: int | None
    memory_gb: float
    libraries: dict[str, str]
    """The version of each library that Machine Spirits needs, directly or not."""

    @property
    def in_words(self) -> str:
        processor = self.processor or "a processor of unknown make"
        cores = f" with {self.cores} logical cores" if self.cores else ""
        return (
            f"Machine Spirits {self.version} and Python {self.python} on {self.system}, "
            f"{processor}{cores}, {self.memory_gb:g} GB of memory"
        )


@cache
def this_environment() -> Environment:
    return Environment(
        version=__version__,
        python=platform.python_version(),
        system=f"{platform.system()} ({platform.machine()})",
        processor=_processor_name(),
        cores=os.cpu_count(),
        memory_gb=round(psutil.virtual_memory().total / 1e9, 1),
        libraries=_installed_libraries(),
    )


def own_requirements() -> list[Requirement]:
    """Return what Machine Spirits requires. Those of an extra have a marker that names it."""
    # A source tree's own file comes first, since an editable install's metadata can be older.
    with suppress(OSError, tomllib.TOMLDecodeError, KeyError):
        project = tomllib.loads((INSTALL_FOLDER / "pyproject.toml").read_text("utf-8"))["project"]
        if project["name"] == DISTRIBUTION:
            lines = list(project["dependencies"])
            for extra, extra_lines in project["optional-dependencies"].items():
                lines += [f'{line}; extra == "{extra}"' for line in extra_lines]
            return [Requirement(line) for line in lines]
    with suppress(metadata.PackageNotFoundError):
        return [Requirement(line) for line in metadata.requires(DISTRIBUTION) or []]
    return []


def _installed_libraries() -> dict[str, str]:
    """Follow the requirements from library to library, and return the installed versions."""
    versions = {}
    visited: set[tuple[str, str]] = set()
    pending = [(requirement, "") for requirement in own_requirements()]
    while pending:
        requirement, extra = pending.pop()
        if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
            continue
        name = canonicalize_name(requirement.name)
        new_extras = {
            wanted for wanted in ("", *requirement.extras) if (name, wanted) not in visited
        }
        if not new_extras:
            continue
        visited.update((name, wanted) for wanted in new_extras)
        try:
            library = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue
        # What follows a `+` names a local build, which no index has.
        versions[str(name)] = library.version.partition("+")[0]
        for line in library.requires or []:
            with suppress(ValueError):  # some old libraries write requirements that are not valid
                pending += [(Requirement(line), wanted) for wanted in new_extras]
    return dict(sorted(versions.items()))


def _processor_name() -> str | None:
    with suppress(OSError), Path("/proc/cpuinfo").open(errors="replace") as lines:
        for line in lines:
            key, _, value = line.partition(":")
            if key.strip() == "model name":
                return " ".join(value.split())
    return None
