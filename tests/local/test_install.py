"""Building llama.cpp behind the console. The real build is what `make setup` runs."""

import os
import site
import subprocess
import sys
import tarfile
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from backends.local import build, install, recipe
from backends.local.recipe import Recipe
from tests.support import PATIENCE

ROOT = Path(__file__).parents[2]
STAND_IN = "stand_in==1.0"
BUILD_BACKEND = """
import os, sys, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    flags = os.environ.get("CMAKE_ARGS", "")
    if "BROKEN" in flags:
        sys.exit("error: no such option")
    with open(os.environ["COMPILED"], "a") as compiled:
        print(flags or "plain", file=compiled)
    name = "stand_in-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("stand_in.txt", flags or "plain")
        wheel.writestr("stand_in-1.0.dist-info/METADATA", METADATA)
        wheel.writestr("stand_in-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("stand_in-1.0.dist-info/RECORD", "stand_in.txt,,")
    return name

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(os.path.join(folder, "stand_in-1.0.dist-info"))
    with open(os.path.join(folder, "stand_in-1.0.dist-info", "METADATA"), "w") as file:
        file.write(METADATA)
    return "stand_in-1.0.dist-info"

METADATA = "Metadata-Version: 2.1\\nName: stand_in\\nVersion: 1.0\\n"
"""


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Makes environments into which the installer puts a package that tells its build's flags."""
    source = tmp_path / "stand_in-1.0"
    source.mkdir()
    (source / "backend.py").write_text(BUILD_BACKEND)
    (source / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    with tarfile.open(tmp_path / "stand_in-1.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    monkeypatch.setenv("COMPILED", str(tmp_path / "compiled"))
    monkeypatch.delenv("CMAKE_ARGS", raising=False)

    def new_clone(name):
        venv.create(tmp_path / name, symlinks=True)
        [packages] = (tmp_path / name).glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

        def set_up(**variables):
            command = [tmp_path / name / "bin/python", "-m", "backends.local.install", STAND_IN]
            done = subprocess.run(
                [*command, "--no-index", "--find-links", tmp_path],
                cwd=ROOT,
                env=os.environ | variables,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
            )
            installed = packages / "stand_in.txt"
            return installed.read_text() if installed.exists() else (done.returncode, done.stderr)

        return set_up

    return new_clone


def test_a_build_is_made_once_for_its_flags_and_never_stands_in_for_another(clone, tmp_path):
    first, second = clone("first"), clone("second")
    assert first() == "plain"
    assert first(CMAKE_ARGS="-DGPU") == "-DGPU"
    assert first() == "-DGPU"
    assert second(CMAKE_ARGS="-DGPU") == "-DGPU"
    assert first(CMAKE_ARGS="") == "plain"
    assert (tmp_path / "compiled").read_text().split() == ["plain", "-DGPU"]

    status, said = first(CMAKE_ARGS="-DBROKEN")
    assert status == 1 and "did not build" in said and "no such option" in said


def test_another_cpu_compiler_flag_or_version_is_another_build(tmp_path, monkeypatch):
    def key(cpu="flags : avx2\ncpu MHz : 1", requirement=STAND_IN, **flags):
        monkeypatch.setattr(recipe, "CPU_INFO", tmp_path / "cpuinfo")
        recipe.CPU_INFO.write_text(cpu)
        return Recipe.here(requirement, flags).cache_key()

    assert key() == key(cpu="flags : avx2\ncpu MHz : 2", CMAKE_ARGS="")
    others = [key("flags : avx512f"), key(requirement="stand_in==2"), key(CFLAGS="-O1")]
    assert len({key(), *others}) == 4


def test_a_build_installed_by_hand_is_kept_unless_another_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "STAMP", tmp_path / "none.json")
    monkeypatch.delenv("CMAKE_ARGS", raising=False)
    installed = f"pytest=={pytest.__version__}"
    assert install.is_up_to_date(install.wanted_recipe(installed))
    assert not install.is_up_to_date(install.wanted_recipe("pytest==1.0"))
    monkeypatch.setenv("CMAKE_ARGS", "-DGPU")
    assert not install.is_up_to_date(install.wanted_recipe(installed))


def test_a_failed_build_names_its_cause_and_is_no_longer_under_way(monkeypatch):
    monkeypatch.setattr(build, "_package_folder", lambda: None)
    with pytest.raises(SystemExit, match=r"did not build.*no-such-package.*make setup"):
        install.main(["no-such-package==1", "--no-index"])
    assert build.has_failed() and build.progress() is None


def test_make_passes_over_a_python_that_the_pins_do_not_install_on(tmp_path):
    too_new = tmp_path / "python3"
    pretending = "import sys; sys.version_info = (3, 15, 0); exec(sys.argv[2])"
    too_new.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretending}" "$@"')
    too_new.chmod(0o755)
    (tmp_path / "python3.13").symlink_to(sys.executable)

    def make(*arguments):
        place = [f"VENV={tmp_path}/venv", f"{tmp_path}/venv/bin/pip"]
        path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        command = ["make", *arguments, *place]
        return subprocess.run(command, cwd=ROOT, env=path, capture_output=True, text=True)

    assert '"python3.13" -m venv' in make("--dry-run").stdout
    refused = make("PYTHON=python3")
    assert refused.returncode and "3.11 to 3.14 is needed" in refused.stdout


def test_the_pins_keep_to_what_an_intel_mac_can_install():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().split())
    requirements = map(Requirement, project["dependencies"])
    [cryptography] = [needed for needed in requirements if needed.name == "cryptography"]
    assert pins["cryptography"] in cryptography.specifier


@pytest.mark.parametrize(
    ("log", "share"), [("", 0), ("  [1/4] g++\n  [3/4] g++ a[9/9]\n", 0.75), ("[ 20%] C", 0.2)]
)
def test_progress_is_read_from_the_log_while_it_is_locked(building, log, share):
    building.write(log)
    building.flush()
    assert (build.progress(), build.is_installed(), install.start("anything==1", [])) == (
        share,
        False,
        None,
    )
    building.close()
    assert (build.progress(), build.is_installed()) == (None, True)
