import asyncio
import fcntl
import os

import pytest
from hypothesis import settings

from backends.catalogue import resolve
from backends.local import build
from backends.local.download import download
from backends.local.files import model_files, on_disk

pytest_plugins = ["tests.support.hub", "tests.support.provider"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200
)
settings.load_profile("seeded")

KEY_AND_ADDRESS_PREFIXES = ("OPENAI_", "GEMINI_", "GOOGLE_", "SPIRITS_")
QUICK = (
    *("tests/market/", "tests/promises/", "tests/study/test_design", "tests/test_docs"),
    *(
        "tests/remote/test_requests",
        "tests/analysis/test_measures",
        "tests/analysis/test_treatment",
    ),
)

# llama.cpp's threads would spin against the other test processes. It is read once, as that loads.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of the real model share one process, which converts it once."""
    for item in items:
        if "smollm_file" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("real model"))
        elif item.nodeid.startswith("tests/test_released"):  # its samples name one port
            item.add_marker(pytest.mark.xdist_group("released"))
        elif item.nodeid.startswith(QUICK):
            item.add_marker(pytest.mark.quick)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has an empty home, none of the developer's keys, and no way to Hugging Face."""
    for name in [name for name in os.environ if name.startswith(KEY_AND_ADDRESS_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("SPIRITS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("backends.local.build.LOG", tmp_path / "llama-build.log")
    # Models are paced for a reader, and no test reads.
    monkeypatch.setattr("spirits_tui.runtime.playback.PACE_OF_MODELS", 0.5)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def smollm_file(tmp_path_factory):
    """The real model, fetched and converted as on a user's first run.

    Hugging Face's cache spares the download.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPIRITS_HOME", str(tmp_path_factory.mktemp("first-run")))
        patch.delenv("SPIRITS_MODELS", raising=False)
        patch.delenv("HF_HUB_OFFLINE", raising=False)
        entry = resolve("smollm2-135m")
        assert not on_disk(entry)
        asyncio.run(download(entry, lambda update: None))
        return model_files(entry)[0]


@pytest.fixture(scope="session")
def smollm_q4_file(smollm_file):
    """The same model at the quantisation of the tuned path."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPIRITS_HOME", str(smollm_file.parents[3]))
        patch.delenv("SPIRITS_MODELS", raising=False)
        patch.delenv("HF_HUB_OFFLINE", raising=False)
        entry = resolve("smollm2-135m").model_copy(update={"quantisation": "Q4_0"})
        asyncio.run(download(entry, lambda update: None))
        return model_files(entry)[0]


@pytest.fixture
def smollm(smollm_file, home, monkeypatch):
    """Puts `smollm2-135m` on disk for one test."""
    monkeypatch.setenv("SPIRITS_MODELS", str(smollm_file.parents[2]))
    return smollm_file


@pytest.fixture
def building(home):
    """The log of a build of llama.cpp, which is under way until it is closed."""
    with build.LOG.open("w") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        yield log
