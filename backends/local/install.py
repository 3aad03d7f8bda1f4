"""Builds and installs llama.cpp: `python -m backends.local.install NAME==VERSION [PIP_OPTION...]`.

It does nothing if the installed build is the one asked for. It takes the wheel from our own cache
if that build was made on this machine before.

The work is done by a second process, which writes to a log and holds a lock on it until it ends.
That is how `build.progress` can tell, from any process, that a build is running.

`build` is slow to import, and `make run` waits for this script. So it is imported only inside the
functions that need it.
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

CMAKE_DEFINES = f"LLAVA_BUILD=OFF;CMAKE_PROJECT_llama.cpp_INCLUDE={CMAKE_FILE}"
"""These leave out of the build the libraries that we never load."""
STAMP = Path(sys.prefix) / "llama-build.json"
"""Records the recipe that we last installed, with a hash of the files that it gave."""
POLL_SECONDS = 0.2


def wanted_recipe(requirement: str) -> Recipe:
    """Return the recipe of the build that the user is asking for.

    The installed build's flags hold until others are given, so that a plain `make run` does not
    undo `CMAKE_ARGS=-DGGML_CUDA=ON make setup`.
    """
    flags = flags_in_environment()
    installed = installed_recipe(requirement)
    if installed and flags.items() <= installed.flags.items():  # no flag is new or different
        flags = installed.flags
    return Recipe.here(requirement, flags)


def installed_recipe(requirement: str) -> Recipe | None:
    """Return the recipe of the installed build, or `None` if it was not we who installed it."""
    try:
        stamp = json.loads(STAMP.read_text())
        if stamp["files"] != _hash_of_installed_files(requirement):
            return None  # the package was replaced or removed since
        return Recipe(**stamp["recipe"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def is_up_to_date(wanted: Recipe) -> bool:
    """Return whether the installed package can stay as it is."""
    installed = installed_recipe(wanted.requirement)
    if installed:
        return installed == wanted
    # A build that the user installed by hand is replaced only when another is asked for.
    package = _installed_package(wanted.requirement)
    has_wanted_version = package is not None and wanted.requirement.endswith(f"=={package.version}")
    return has_wanted_version and "CMAKE_ARGS" not in os.environ


def _installed_package(requirement: str) -> importlib.metadata.Distribution | None:
    importlib.invalidate_caches()  # pip may just have changed what is installed
    try:
        return importlib.metadata.distribution(_package_name(requirement))
    except importlib.metadata.PackageNotFoundError:
        return None


def _package_name(requirement: str) -> str:
    return requirement.partition("==")[0]


def _hash_of_installed_files(requirement: str) -> str:
    """Return a hash of the package's RECORD, which in turn has a hash of each of its files."""
    package = _installed_package(requirement)
    record = ""
    if package:
        record = package.read_text("RECORD") or ""
    return hashlib.sha256(record.encode()).hexdigest()


def install(recipe: Recipe, pip_options: list[str]) -> None:
    """Build the wheel unless it is in the cache, and install it."""
    if "CMAKE_ARGS" in os.environ:
        # The user asked for a particular build. If it fails, the old one must not run in its place.
        # Any other rebuild may fail only for lack of a network, and must not cost a working build.
        _uninstall(recipe.requirement)
    cache_folder = cache_dir() / "builds" / recipe.cache_key()
    if not any(cache_folder.glob("*.whl")):
        _build_wheel(recipe, cache_folder, pip_options)

    _uninstall(recipe.requirement)  # pip would keep another build of the same version
    wheel = next(cache_folder.glob("*.whl"))
    try:
        _pip("install", *pip_options, str(wheel))
    except subprocess.CalledProcessError:
        if not zipfile.is_zipfile(wheel):  # it is damaged, so let the next try build it again
            wheel.unlink()
        raise

    stamp = {"recipe": asdict(recipe), "files": _hash_of_installed_files(recipe.requirement)}
    STAMP.write_text(json.dumps(stamp, indent=2))


def _uninstall(requirement: str) -> None:
    if _installed_package(requirement):
        _pip("uninstall", "--yes", _package_name(requirement))


def _build_wheel(recipe: Recipe, cache_folder: Path, pip_options: list[str]) -> None:
    """Compile the package from source, and put its wheel into `cache_folder`."""
    defines = CMAKE_DEFINES
    user_defines = recipe.flags.get("SKBUILD_CMAKE_DEFINE")
    if user_defines:
        defines += f";{user_defines}"
    variables = recipe.flags | {"SKBUILD_CMAKE_DEFINE": defines}
    package_name = _package_name(recipe.requirement)
    from_source = ["--no-cache-dir", "--no-deps", "--no-binary", package_name]

    # The wheel enters the cache whole or not at all, even if two clones build at once.
    cache_folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_folder) as work_folder:
        # With --verbose, the compiler's progress reaches the log.
        arguments = ["--verbose", *from_source, "--wheel-dir", work_folder, *pip_options]
        _pip("wheel", *arguments, recipe.requirement, variables=variables)
        [wheel] = Path(work_folder).glob("*.whl")
        wheel.replace(cache_folder / wheel.name)


def _pip(*arguments: str, variables: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", "pip", *arguments]
    subprocess.run(command, env=os.environ | (variables or {}), check=True)


def start(requirement: str, pip_options: list[str]) -> subprocess.Popen[bytes] | None:
    """Start the process that builds and installs. Returns `None` if one is already running.

    It outlives this process, and runs at a low priority so that the console stays responsive.
    """
    from backends.local import build

    with build.LOG.open("ab") as log:
        if build.progress() is not None:
            return None
        # The new process inherits the open log, and so holds this lock until it ends.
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
    """Install the wanted build and show its progress. If that fails, exit with the cause."""
    from backends.local import build

    # A build may be running already, perhaps with other flags. Let it finish first.
    _show_progress_until_done()
    while not is_up_to_date(wanted_recipe(requirement)):
        builder = start(requirement, pip_options)
        _show_progress_until_done()
        if builder is None:
            continue  # another process started a build first, so look at what that installed
        if builder.wait() != 0:
            sys.exit(build.failure())
        return


def _show_progress_until_done() -> None:
    """Wait for any running build, and print its progress in steps of 10%."""
    from backends.local import build

    shown_percent = None
    while True:
        share_done = build.progress()
        if share_done is None:
            return
        percent = 10 * int(share_done * 10)
        if percent != shown_percent:
            print(f"Building llama.cpp: {percent}%", flush=True)
            shown_percent = percent
        time.sleep(POLL_SECONDS)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--background", action="store_true", help="do not wait for the build")
    parser.add_argument(
        "--show-cmake-args", action="store_true", help="print the CMAKE_ARGS in force, and exit"
    )
    # `start` passes this to the second process.
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("requirement")
    parser.add_argument("pip_options", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)

    recipe = wanted_recipe(options.requirement)
    cmake_args = recipe.flags.get("CMAKE_ARGS", "")
    if options.show_cmake_args:
        print(cmake_args)
    elif options.work:
        install(recipe, options.pip_options)
    elif options.background:
        if not is_up_to_date(recipe):
            start(options.requirement, options.pip_options)
    else:
        if cmake_args and "CMAKE_ARGS" not in os.environ:
            print(f"llama.cpp keeps CMAKE_ARGS={cmake_args}. `CMAKE_ARGS= make setup` clears that.")
        install_and_wait(options.requirement, options.pip_options)


if __name__ == "__main__":
    main(sys.argv[1:])
