"""Builds llama.cpp here: `python -m backends.local.install [--background] PIP_ARGUMENT...`.

pip writes to a log, and holds its lock for as long as it runs. That is how `build.progress` can
tell, from any process, that a build is under way.
"""

import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

from backends.local import build

CMAKE_FILE = Path(__file__).with_name("llama-build.cmake")
ONLY_WHAT_WE_LOAD = f"LLAVA_BUILD=OFF;CMAKE_PROJECT_llama.cpp_INCLUDE={CMAKE_FILE}"


def start(pip_arguments: list[str]) -> subprocess.Popen[bytes] | None:
    """Start pip, unless a build is under way.

    It outlives this process, and gives way to the console.
    """
    with build.LOG.open("ab") as log:
        if build.progress() is not None:
            return None
        fcntl.flock(log, fcntl.LOCK_EX)
        log.truncate(0)
        return subprocess.Popen(
            ["nice", sys.executable, "-m", "pip", "install", "--verbose", *pip_arguments],
            env=os.environ | {"SKBUILD_CMAKE_DEFINE": ONLY_WHAT_WE_LOAD},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def main(arguments: list[str]) -> None:
    pip = start([argument for argument in arguments if argument != "--background"])
    if "--background" in arguments:
        return
    shown = None
    while (share := build.progress()) is not None:
        if (tenths := int(share * 10)) != shown:
            print(f"Building llama.cpp: {tenths * 10}%", flush=True)
            shown = tenths
        time.sleep(0.5)
    if (pip and pip.wait()) or not build.is_installed():
        sys.exit(build.failure())


if __name__ == "__main__":
    main(sys.argv[1:])
