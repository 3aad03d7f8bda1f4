"""Isolates each test from the developer's machine, and provides the local models."""

import fcntl
import gc
import os

import pytest
from hypothesis import settings

from backends.catalogue import resolve
from backends.local import build
from backends.local.checksum import checksum_path
from backends.local.files import model_files
from tests.support import real_model

pytest_plugins = ["tests.support.hub", "tests.support.provider"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200
)
settings.load_profile("seeded")

KEY_AND_ADDRESS_PREFIXES = ("ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "SPIRITS_")
QUICK_TESTS = (
    "tests/market/",
    "tests/promises/",
    "tests/trading/",
    "tests/study/test_design",
    "tests/test_doc",
    "tests/remote/test_requests",
    "tests/analysis/test_measures",
    "tests/analysis/test_treatment",
)

# Idle threads of llama.cpp and of numpy's BLAS spin, which takes cores from the other test
# processes. Each library reads its variable once, as it loads.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Without cached bytecode, every process that a test starts would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that `make quick` runs, and those that must share a process."""
    for item in items:
        if item.nodeid.startswith("tests/test_released"):
            # Their sample files name one port, on which only one server can listen at a time.
            item.add_marker(pytest.mark.xdist_group("released"))
        elif item.nodeid.startswith(QUICK_TESTS):
            item.add_marker(pytest.mark.quick)


def pytest_collection_finish():
    """Keep the garbage collector from sweeping the imported modules again and again."""
    gc.freeze()
    gc.set_threshold(20_000)  # as the `spirits` command does


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Give each test an empty home, none of the developer's keys, and no way to Hugging Face."""
    for name in list(os.environ):
        if name.startswith(KEY_AND_ADDRESS_PREFIXES):
            monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("SPIRITS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # There is a test process for each core already. See `every_core` for the exceptions.
    monkeypatch.setenv("SPIRITS_THREADS", "1")
    monkeypatch.setattr("backends.local.build.LOG", tmp_path / "llama-build.log")
    # The console slows a model's replies down for a reader, and no test reads.
    monkeypatch.setattr("spirits_tui.runtime.playback.PACE_OF_MODELS", 0.5)
    return tmp_path / "home"


@pytest.fixture
def every_core(home, monkeypatch):
    """Let llama.cpp take as many threads as it does for a user.

    Tests of exact repeatability need this, since the way in which threads divide a sum can change
    its rounding.
    """
    monkeypatch.delenv("SPIRITS_THREADS")


@pytest.fixture(scope="session")
def smollm_file():
    """Return the GGUF of the real model, `smollm2-135m`. It is shared, so never write to it."""
    return real_model.converted_file()


@pytest.fixture(scope="session")
def smollm_q4_file():
    """Return the real model in Q4_0, the quantisation for which the CPU kernels are tuned."""
    return real_model.converted_file("Q4_0")


@pytest.fixture
def models_folder(home, tmp_path_factory, monkeypatch):
    """Choose an empty models folder outside the home, which a cluster's workers can see too."""
    monkeypatch.setenv("SPIRITS_MODELS", str(tmp_path_factory.mktemp("models")))


def _new_model_path(name):
    """Return where the program will look for a model, and make the folder for it."""
    path = model_files(resolve(name))[0]
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def smollm(smollm_file, models_folder):
    """Put `smollm2-135m` on disk for one test, and return its file."""
    link = _new_model_path(real_model.NAME)
    link.symlink_to(smollm_file)
    checksum_path(link).symlink_to(checksum_path(smollm_file))
    return smollm_file


@pytest.fixture
def tiny_model(models_folder):
    """Put the model called `TINY` on disk for one test, and return its file.

    It plays a period in milliseconds. Use it wherever a test does not depend on real weights.
    """
    # Imported here, so that numpy loads after its number of threads has been set.
    from tests.support.tiny_family import TINY, terse_gguf

    return terse_gguf(_new_model_path(TINY))


@pytest.fixture
def building(home):
    """Pretend that llama.cpp is being built, and yield the log. Closing it ends the build."""
    with build.LOG.open("w") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        yield log
