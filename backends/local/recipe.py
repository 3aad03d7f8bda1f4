"""All that decides what a build of llama.cpp contains.

pip's own cache goes by the package's name and version alone, so it would hand a CPU build to
someone who asked for CUDA, or one CPU's instructions to another.
"""

import hashlib
import json
import os
import platform
import shlex
import subprocess
import sysconfig
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

CMAKE_FILE = Path(__file__).with_name("llama-build.cmake")
CPU_INFO = Path("/proc/cpuinfo")
CPU_FACTS = ("vendor_id", "model name", "flags", "Features", "CPU implementer", "CPU part", "isa")
FLAG_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "ARCHFLAGS"),
    *("CUDACXX", "CUDAFLAGS", "CUDAARCHS", "CUDAHOSTCXX", "HIPCXX", "MACOSX_DEPLOYMENT_TARGET"),
    "SOURCE_DATE_EPOCH",  # with it, llama.cpp builds for any CPU and not for this one
)
FLAG_PREFIXES = ("CMAKE_", "SKBUILD_")
ONLY_PACE = ("CMAKE_BUILD_PARALLEL_LEVEL",)


@dataclass(frozen=True)
class Recipe:
    requirement: str
    """Such as `llama_cpp_python==0.3.38`."""
    flags: dict[str, str]
    """The environment variables that steer the build."""
    cpu: str
    cmake_file: str
    """A hash of our own additions to the build."""

    @classmethod
    def here(cls, requirement: str, flags: Mapping[str, str]) -> "Recipe":
        """The recipe for this machine. A variable that is set to nothing counts as unset."""
        in_use = {name: value for name, value in flags.items() if value}
        return cls(requirement, in_use, _digest(_cpu()), _digest(CMAKE_FILE.read_text()))

    def cache_key(self) -> str:
        """A name for the wheel that this recipe gives with this machine's compilers and GPUs."""
        compilers = (self.flags.get("CC", "cc"), self.flags.get("CXX", "c++"))
        tools = [_output(f"{compiler} --version") for compiler in compilers]
        if self.flags:  # a CUDA build is made for the cards that it finds
            tools.append(_output(f"{self.flags.get('CUDACXX', 'nvcc')} --version"))
            tools.append(_output("nvidia-smi --query-gpu=name --format=csv,noheader"))
        system = (sysconfig.get_platform(), sysconfig.get_config_var("SOABI"), platform.libc_ver())
        return _digest(json.dumps([asdict(self), tools, system], sort_keys=True))


def flags_in_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in FLAG_VARIABLES or (name.startswith(FLAG_PREFIXES) and name not in ONLY_PACE)
    }


def _cpu() -> str:
    """The processor's model and the instructions that it has."""
    if not CPU_INFO.exists():  # macOS
        return platform.machine() + _output("/usr/sbin/sysctl -n machdep.cpu.brand_string")
    lines = CPU_INFO.read_text().splitlines()
    facts = {line for line in lines if line.partition(":")[0].strip() in CPU_FACTS}
    return "\n".join([platform.machine(), *sorted(facts)])


def _output(command: str) -> str:
    """What a command prints, or nothing where it cannot be run."""
    try:
        return subprocess.run(shlex.split(command), capture_output=True, text=True).stdout
    except (OSError, ValueError):
        return ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
