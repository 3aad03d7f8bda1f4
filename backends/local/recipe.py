"""Describes everything that decides what a build of llama.cpp contains, to cache builds by it.

pip's own cache goes by the package's name and version alone. It would hand a CPU build to someone
who asked for CUDA, or a build with one CPU's instructions to another CPU.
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
CPU_INFO_KEYS = (
    "vendor_id",
    "model name",
    "flags",
    "Features",
    "CPU implementer",
    "CPU part",
    "isa",
)
"""The lines that identify a CPU on x86, Arm and RISC-V. Others, such as its clock rate, vary."""
FLAG_VARIABLES = (
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "ARCHFLAGS",
    "CUDACXX",
    "CUDAFLAGS",
    "CUDAARCHS",
    "CUDAHOSTCXX",
    "HIPCXX",
    "MACOSX_DEPLOYMENT_TARGET",
    "SOURCE_DATE_EPOCH",  # with it set, llama.cpp builds for any CPU and not for this one
)
FLAG_PREFIXES = ("CMAKE_", "SKBUILD_")
IGNORED_VARIABLES = ("CMAKE_BUILD_PARALLEL_LEVEL",)
"""These change how fast the build goes, but not what comes out."""


@dataclass(frozen=True)
class Recipe:
    """The inputs of a build. The installed build is replaced when its recipe changes."""

    requirement: str
    """The package and its version, such as `llama_cpp_python==0.3.38`."""
    flags: dict[str, str]
    """The environment variables that steer the build."""
    cpu: str
    """A hash of the processor's model and instruction sets."""
    cmake_file: str
    """A hash of our own additions to the build."""

    @classmethod
    def here(cls, requirement: str, flags: Mapping[str, str]) -> "Recipe":
        """Return the recipe for this machine. A variable that is set to nothing counts as unset."""
        return cls(
            requirement=requirement,
            flags={name: value for name, value in flags.items() if value},
            cpu=_short_hash(_describe_cpu()),
            cmake_file=_short_hash(CMAKE_FILE.read_text()),
        )

    def cache_key(self) -> str:
        """Return a name for the wheel that this recipe gives with this machine's tools and GPUs."""
        compilers = (self.flags.get("CC", "cc"), self.flags.get("CXX", "c++"))
        tools = [_output_of(f"{compiler} --version") for compiler in compilers]
        if self.flags:  # they may ask for CUDA, which builds for the cards that it finds
            tools.append(_output_of(f"{self.flags.get('CUDACXX', 'nvcc')} --version"))
            tools.append(_output_of("nvidia-smi --query-gpu=name --format=csv,noheader"))
        system = (sysconfig.get_platform(), sysconfig.get_config_var("SOABI"), platform.libc_ver())
        return _short_hash(json.dumps([asdict(self), tools, system], sort_keys=True))


def flags_in_environment() -> dict[str, str]:
    """Return the environment variables that are set and would change a build."""
    flags = {}
    for name, value in os.environ.items():
        steers_build = name in FLAG_VARIABLES or name.startswith(FLAG_PREFIXES)
        if steers_build and name not in IGNORED_VARIABLES:
            flags[name] = value
    return flags


def _describe_cpu() -> str:
    """Return the processor's model and the instruction sets that it has."""
    if not CPU_INFO.exists():  # macOS
        return platform.machine() + _output_of("/usr/sbin/sysctl -n machdep.cpu.brand_string")
    distinct_lines = set()  # the file repeats them for every core
    for line in CPU_INFO.read_text().splitlines():
        key = line.partition(":")[0].strip()
        if key in CPU_INFO_KEYS:
            distinct_lines.add(line)
    return "\n".join([platform.machine(), *sorted(distinct_lines)])


def _output_of(command: str) -> str:
    """Return what a command prints, or "" if it cannot be run."""
    try:
        return subprocess.run(shlex.split(command), capture_output=True, text=True).stdout
    except (OSError, ValueError):
        return ""


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
