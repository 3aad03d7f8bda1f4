"""Builds llama.cpp here: `python -m backends.local.install NAME==VERSION [PIP_OPTION...]`.

It does nothing if the installed build is the one asked for, and takes the wheel from our own cache
if that build was made on this machine before.

The work is done by a second process, which writes to a log and holds its lock until it ends. That
is how `build.progress` can tell, from any process, that a build is under way. `build` is imported
only where it is needed, since `make run` waits for this script.
"""

import argparse
import fcntl
import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import asdict
from pathlib import Path

from backends.home import cache_dir
from backends.local.recipe import CMAKE_FILE, Recipe, flags_in_environment

ONLY_WHAT_WE_LOAD = f"LLAVA_BUILD=OFF;CMAKE_PROJECT_llama.cpp_INCLUDE={CMAKE_FILE}"
STAMP = Path(sys.prefix) / "llama-build.json"
"""The recipe of the installed build, and a hash that tells whether it is still that build."""


def wanted_recipe(requirement: str) -> Recipe:
    """The build that is asked for.

    The installed build's flags hold until others are given, so that a plain `make run` does not
    undo `CMAKE_ARGS=-DGGML_CUDA=ON make setup`.
    """
    flags = flags_in_environment()
    installed = installed_recipe(requirement)
    if installed and flags.items() <= installed.flags.items():
        flags = installed.flags
    return Recipe.here(requirement, flags)


def installed_recipe(requirement: str) -> Recipe | None:
    """The recipe of what is installed, or `None` if we did not install it."""
    try:
        stamp = json.loads(STAMP.read_text())
        return (
            Recipe(**stamp["recipe"]) if stamp["files"] == _installed_files(requirement) else None
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None


def is_up_to_date(wanted: Recipe) -> bool:
    if installed := installed_recipe(wanted.requirement):
        return installed == wanted
    # A build that the user installed by hand is replaced only when another is asked for.
    package = _distribution(wanted.requirement)
    has_the_version = package is not None and wanted.requirement.endswith(f"=={package.version}")
    return has_the_version and "CMAKE_ARGS" not in os.environ


def _distribution(requirement: str) -> importlib.metadata.Distribution | None:
    importlib.invalidate_caches()  # pip may just have changed what is installed
    try:
        return importlib.metadata.distribution(_name_in(requirement))
    except importlib.metadata.PackageNotFoundError:
        return None


def _name_in(requirement: str) -> str:
    return requirement.partition("==")[0]


def _installed_files(requirement: str) -> str:
    """A hash of the package's RECORD, which has a hash of each of its files."""
    package = _distribution(requirement)
    record = package and package.read_text("RECORD")
    return hashlib.sha256((record or "").encode()).hexdigest()


def install(recipe: Recipe, pip_options: list[str]) -> None:
    """Build the wheel unless it is in the cache, and install it."""
    if "CMAKE_ARGS" in os.environ:
        # If the build that was asked for fails, no other may play in its place. Any other rebuild
        # may fail only for lack of a network, and must not cost the user a working one.
        _uninstall(recipe.requirement)
    folder = cache_dir() / "builds" / recipe.cache_key()
    if not any(folder.glob("*.whl")):
        _build_wheel(recipe, folder, pip_options)
    _uninstall(recipe.requirement)  # pip would keep another build of the same version
    wheel = next(folder.glob("*.whl"))
    try:
        _pip("install", *pip_options, str(wheel))
    except subprocess.CalledProcessError:
        if not zipfile.is_zipfile(wheel):  # so that the next try builds it again
            wheel.unlink()
        raise
    stamp = {"recipe": asdict(recipe), "files": _installed_files(recipe.requirement)}
    STAMP.write_text(json.dumps(stamp, indent=2))


def _uninstall(requirement: str) -> None:
    if _distribution(requirement):
        _pip("uninstall", "--yes", _name_in(requirement))


def _build_wheel(recipe: Recipe, folder: Path, pip_options: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    defines = filter(None, [ONLY_WHAT_WE_LOAD, recipe.flags.get("SKBUILD_CMAKE_DEFINE")])
    variables = recipe.flags | {"SKBUILD_CMAKE_DEFINE": ";".join(defines)}
    from_source = ["--no-cache-dir", "--no-deps", "--no-binary", _name_in(recipe.requirement)]
    # The wheel enters the cache whole or not at all, even if two clones build at once.
    with tempfile.TemporaryDirectory(dir=folder) as work:
        arguments = ["--verbose", *from_source, "--wheel-dir", work, *pip_options]
        _pip("wheel", *arguments, recipe.requirement, variables=variables)
        [wheel] = Path(work).glob("*.whl")
        wheel.replace(folder / wheel.name)


def _pip(*arguments: str, variables: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", "pip", *arguments]
    subprocess.run(command, env=os.environ | (variables or {}), check=True)


def start(requirement: str, pip_options: list[str]) -> subprocess.Popen[bytes] | None:
    """Start the second process, unless a build is under way.

    It outlives this process, and gives way to the console.
    """
    from backends.local import build

    with build.LOG.open("ab") as log:
        if build.progress() is not None:
            return None
        fcntl.flock(log, fcntl.LOCK_EX)
        log.truncate(0)
        command = [sys.executable, "-m", "backends.local.install", "--work", requirement]
        return subprocess.Popen(
            ["nice", *command, *pip_options],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def install_and_wait(requirement: str, pip_options: list[str]) -> None:
    """Exit with the cause unless the build that is asked for ends up installed."""
    from backends.local import build

    _show_progress()  # of a build that is under way, and that may be for other flags
    while not is_up_to_date(wanted_recipe(requirement)):
        worker = start(requirement, pip_options)
        _show_progress()
        if worker:
            if worker.wait():
                sys.exit(build.failure())
            return


def _show_progress() -> None:
    """Wait for the build that is under way, if there is one."""
    from backends.local import build

    shown = None
    while (share := build.progress()) is not None:
        tenths = int(share * 10)
        if tenths != shown:
            print(f"Building llama.cpp: {tenths * 10}%", flush=True)
            shown = tenths
        time.sleep(0.2)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--background", action="store_true", help="do not wait for the build")
    parser.add_argument("--show-cmake-args", action="store_true", help="print them, and no more")
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("requirement")
    parser.add_argument("pip_options", nargs=argparse.REMAINDER)
    given = parser.parse_args(arguments)
    recipe = wanted_recipe(given.requirement)
    cmake_args = recipe.flags.get("CMAKE_ARGS", "")
    if given.show_cmake_args:
        print(cmake_args)
    elif given.work:
        install(recipe, given.pip_options)
    elif given.background:
        if not is_up_to_date(recipe):
            start(given.requirement, given.pip_options)
    else:
        if cmake_args and "CMAKE_ARGS" not in os.environ:
            print(f"llama.cpp keeps CMAKE_ARGS={cmake_args}. `CMAKE_ARGS= make setup` clears that.")
        install_and_wait(given.requirement, given.pip_options)


if __name__ == "__main__":
    main(sys.argv[1:])
