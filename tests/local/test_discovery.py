"""Models that other programs keep: finding them, and playing them where they lie."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from backends.catalogue import resolve
from backends.local.discovery import discover_models
from backends.local.files import model_files
from backends.local.header import read_header
from backends.local.stores import hugging_face, lm_studio, ollama
from backends.local.stores.lm_studio import _homes as lm_studio_homes
from backends.protocol import BackendError
from market.record.runfile import read_run
from tests.support.command import spirits
from tests.support.console import choose, console, screen_text, see, until
from tests.support.stores import CHAT, into_hub_cache, into_ollama, into_ollama_v2, stub

STUB_WEIGHT_BYTES = 2 * 32 * 4
"""A stub ends with one tensor of 2 by 32 floats. Damage there is no part of its header."""


@pytest.fixture
def chat(tmp_path):
    return stub(tmp_path / "chat.gguf").read_bytes()


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A home folder, with no variable that leads elsewhere."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("OLLAMA_MODELS", "HF_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(lm_studio, "_homes", lm_studio_homes)
    monkeypatch.setattr(ollama, "SERVICE_SETTINGS", tmp_path / "systemd")
    monkeypatch.setattr(ollama, "SERVICE_FOLDERS", (tmp_path / "service",))
    return tmp_path


def found():
    return {entry.name: obstacle for entry, obstacle in discover_models()}


def file_of(name):
    return model_files(resolve(name))[0]


def test_each_model_is_listed_once_under_a_name_that_seats_it(user, home, chat):
    studio = user / ".lmstudio/models"
    expected = {
        "ollama:hf.co/me/repo:Q4_0": into_ollama("hf.co/me/repo/Q4_0", model=chat),
        "ollama:qwen3:8b": into_ollama("qwen3/8b", model=chat, projector=b"1", params=b"{}"),
        "ollama:me/own:latest": into_ollama("registry.ollama.ai/me/own/latest", model=chat),
        "hf:me/repo/Q4/m.gguf": into_hub_cache("me/repo", "Q4/m.gguf", chat),
        "gguf:~/.lmstudio/models/a/b/s-00001-of-00002.gguf": studio / "a/b/s-00001-of-00002.gguf",
        "gguf:~/.cache/lm-studio/models/a/b/m.GGUF": stub(
            user / ".cache/lm-studio/models/a/b/m.GGUF"
        ),
        "gguf:~/home/models/a/b/old.gguf": stub(home / "models/a/b/old.gguf"),
    }
    stub(studio / "a/b/s.gguf", tensors=("one", "two"), split=1)
    (studio / "a/link.gguf").symlink_to(expected["ollama:qwen3:8b"])
    (studio / "a/up").symlink_to(studio)
    assert found() == dict.fromkeys(expected)
    assert {name: file_of(name) for name in expected} == expected
    rows = [line.split() for line in spirits("models").stdout.splitlines()]
    assert [row[:3] for row in rows[-7:]] == [[name, "on", "disk"] for name in found()]


def test_what_is_no_whole_chat_model_is_left_out(user, chat):
    folder = user / ".lmstudio/models/a/b"
    stub(folder / "mmproj.gguf", {}, architecture="clip")
    stub(folder / "lora.gguf", CHAT | {"general.type": "adapter"})
    stub(folder / "embedding.gguf", CHAT | {"llama.pooling_type": 3})
    stub(folder / "encoder.gguf", CHAT | {"llama.attention.causal": False})
    stub(folder / "downloading_m.gguf.part")
    for name, lost in (("first", 1), ("second", 2)):
        stub(folder / f"{name}.gguf", tensors=("one", "two"), split=1)
        (folder / f"{name}-0000{lost}-of-00002.gguf").unlink()
    (folder / "cut.gguf").write_bytes(chat[:-1])
    (folder / "empty.gguf").touch()
    (folder / "folder.gguf").mkdir()
    (folder / "circle.gguf").symlink_to(folder / "circle.gguf")
    os.mkfifo(folder / "pipe.gguf")
    into_hub_cache("me/repo", "dangling.gguf", chat).resolve().unlink()
    into_ollama("lost/latest", model=chat + b"1").unlink()
    into_ollama("cloud/latest")
    into_ollama("good/latest", model=chat)
    for number, text in enumerate([b"", b"\xff", b"[]", b'{"layers": [{"digest": "../x"}]}']):
        (user / f".ollama/models/manifests/registry.ollama.ai/library/good/{number}").write_bytes(
            text
        )
    assert found() == {"ollama:good:latest": None}


def test_a_model_that_cannot_play_says_why_and_odd_names_stay_text(user):
    folder = user / ".lmstudio/models"
    stub(folder / "base.gguf", {"tokenizer.ggml.model": "gpt2"})
    stub(folder / "oss.gguf", architecture="gptoss")
    stub(folder / "vision.gguf", tensors=("output.weight", "v.blk.0.attn_q.weight"))
    stub(folder / "[b]é  模型.gguf", architecture="\x1b[2J")
    stub(folder / "\x1b[2J\n\udcff.gguf")
    assert {Path(name).name: obstacle for name, obstacle in found().items()} == {
        "base.gguf": "has no chat template",
        "oss.gguf": "needs Ollama's server",
        "vision.gguf": "needs Ollama's server",
        "[b]é  模型.gguf": None,
        "?[2J??.gguf": "needs a plainer name",
    }
    listed = spirits("models").stdout
    assert "\x1b" not in listed and "/[b]é  模型.gguf " in listed


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_cut_file_is_no_model_and_a_damaged_one_hides_no_other(tmp_path, chat, data):
    folder = tmp_path / "lmstudio/models"
    folder.mkdir(parents=True, exist_ok=True)
    sound = folder / "sound.gguf"
    sound.write_bytes(chat)
    offset = data.draw(st.integers(0, len(chat) - 1))
    junk = data.draw(st.binary(min_size=1, max_size=8))
    damaged = chat[:offset] + junk + chat[offset + len(junk) :]
    # Headers are cached by path, size and date, so each example needs a name of its own.
    path = folder / f"{offset}-{junk.hex()}.gguf"

    path.write_bytes(damaged)
    header = read_header(path)
    listed = {file_of(name) for name in found()}
    path.write_bytes(chat[:offset])
    header_when_cut = read_header(path)
    path.unlink()

    assert header_when_cut is None
    assert sound in listed
    if not damaged.startswith(b"GGUF"):
        assert header is None and path not in listed
    if offset >= len(chat) - STUB_WEIGHT_BYTES:
        assert header == read_header(sound) and path in listed


def test_a_catalogue_model_that_another_program_fetched_is_not_fetched_again(user, chat):
    repo, _, file = resolve("qwen3-0.6b").location.rpartition("/")
    in_studio = stub(user / ".lmstudio/models" / repo / file)
    assert file_of("qwen3-0.6b") == in_studio and not found()
    in_studio.unlink()
    earlier = into_hub_cache(repo, file, chat, commit="b" * 40)
    into_hub_cache(repo, "README.md", b"", commit="c" * 40)
    assert spirits("models", "pull", "qwen3-0.6b").stdout.strip() == str(earlier)
    latest = into_hub_cache(repo, file, chat + b"1", commit="d" * 40)
    os.utime(latest.parent, (0, 0))
    assert file_of("qwen3-0.6b") == latest and not found()


def test_the_hub_cache_is_where_its_library_has_it(user, monkeypatch):
    ask = "from huggingface_hub.constants import HF_HUB_CACHE as cache; print(cache)"
    for name in ("UNREAD", "XDG_CACHE_HOME", "HF_HOME", "HUGGINGFACE_HUB_CACHE", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, f"~/{name}/$UNREAD".removesuffix("/$" + name))
        told = subprocess.check_output([sys.executable, "-c", ask], text=True)
        assert hugging_face.folder() == Path(told.strip())


def test_lm_studio_is_followed_to_its_home_and_its_chosen_folder(user):
    (user / ".lmstudio-home-pointer").write_text(f"{user}/moved\n")
    (user / "moved").mkdir()
    for text, folder in [
        (json.dumps({"downloadsFolder": f"{user}/big"}), "big"),
        ('{"downloadsFolder": null}', "moved/models"),
        ("{", "moved/models"),
    ]:
        (user / "moved/settings.json").write_text(text)
        assert lm_studio.folders() == [user / folder]


def test_ollama_is_followed_to_the_folder_of_its_app_its_service_or_its_variable(user, monkeypatch):
    app = user / ollama.APP_SETTINGS
    override = user / "systemd/ollama.service.d/override.conf"
    for path in (app, override):
        path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(app)) as database:
        database.executescript("CREATE TABLE settings(models); INSERT INTO settings VALUES('/app')")
    override.write_text(
        '[Service]\n#Environment=OLLAMA_MODELS=/no\nEnvironment=A=1 "OLLAMA_MODELS=/big disk"\n'
    )
    expected = [Path("/app"), user / ".ollama/models", Path("/big disk"), user / "service"]
    assert ollama.folders() == expected
    app.write_text("no database")
    assert ollama.folders() == expected[1:]
    monkeypatch.setenv("OLLAMA_MODELS", "~/mine")
    assert ollama.folders() == [user / "mine"]


def test_an_ollama_name_is_read_as_ollama_reads_it(chat):
    latest = into_ollama("Qwen3/latest", model=chat)
    with_port = into_ollama("host:5000/me/m/latest", model=chat + b"1")
    for name in ("qwen3", "QWEN3:latest", "library/qwen3", "registry.ollama.ai/library/qwen3"):
        assert file_of(f"ollama:{name}") == latest
    assert file_of("ollama:host:5000/me/m") == with_port


def test_ollamas_newer_layout_is_read_and_gives_the_gguf_that_was_pulled(user, chat):
    into_ollama("plain/latest", model=chat + b"old")
    plain = into_ollama_v2("plain/latest", chat)
    all_three = into_ollama_v2("all/8b", {"mlx": b"1", "ggml": chat + b"2", "llamacpp": chat})
    one = into_ollama_v2("one/8b", {"mlx": None, "llamacpp": None, "ggml": chat + b"3"})
    into_ollama_v2("apple/8b", {"mlx": b"1", "llamacpp": None})
    downgraded = into_ollama("downgraded/latest", model=chat + b"4")
    into_ollama_v2("downgraded/latest", chat + b"5")
    (user / ".ollama/models/manifests-v2/ollama.com/library/downgraded/latest").resolve().unlink()
    assert {name: file_of(name) for name in found()} == {
        "ollama:plain:latest": plain["llamacpp"],
        "ollama:all:8b": all_three["llamacpp"],
        "ollama:one:8b": one["ggml"],
        "ollama:downgraded:latest": downgraded,
    }
    for host in ("ollama.com", "registry.ollama.ai"):
        assert file_of(f"ollama:{host}/library/plain") == plain["llamacpp"]
    with pytest.raises(BackendError, match="does not keep apple:8b as one GGUF"):
        file_of("ollama:apple:8b")


def test_a_users_own_name_that_begins_with_ollama_keeps_its_meaning(home, chat):
    into_ollama("qwen3/8b", model=chat)
    home.mkdir()
    (home / "catalogue.toml").write_text('["ollama:qwen3:8b"]\nsource = "openai:qwen3:8b"')
    assert resolve("ollama:qwen3:8b").source == "openai:qwen3:8b" and not found()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("qwen3", "Did you mean ollama:qwen3:8b? Get it with `ollama pull qwen3`"),
        ("../../x", "set OLLAMA_MODELS"),
        ("tuned", "has an adapter"),
        ("cloud", "seat openai:cloud with base_url"),
        ("lost", "No such file or directory. Get it again with `ollama pull lost`"),
    ],
)
def test_an_ollama_model_that_cannot_play_is_refused_with_a_remedy(chat, name, words):
    into_ollama("qwen3/8b", model=chat)
    into_ollama("tuned/latest", model=chat, adapter=b"1")
    into_ollama("cloud/latest")
    into_ollama("lost/latest", model=b"1").unlink()
    refusal = spirits("run", "--seats", f"ollama:{name}", status=2).stderr
    assert words in " ".join(refusal.split())


def test_a_blob_that_no_longer_has_its_hash_is_refused(chat):
    into_ollama("m/latest", model=chat).write_bytes(chat + b"1")
    into_hub_cache("me/repo", "m.gguf", chat).write_bytes(chat + b"1")
    checked = spirits("models", "check", "ollama:m", "hf:me/repo/m.gguf", status=2).stdout
    assert checked.count("no longer has its checksum") == 2


def test_models_play_in_place_with_no_server_and_no_network(hub, tiny_model, tmp_path):
    into_ollama("smol/135m", model=tiny_model.read_bytes())
    into_hub_cache("me/repo", "m.gguf", tiny_model.read_bytes())
    seats = ["ollama:smol:135m", "hf:me/repo/m.gguf"]
    options = ["--periods", 1, "--layout", "brief", "--seed", 1]
    spirits("run", "--seats", ",".join(seats), *options, "--out", tmp_path / "run.jsonl")
    run = read_run(tmp_path / "run.jsonl")
    assert run.finished and not hub.requests
    assert [run.seats[seat].identity["source"] for seat in (1, 2)] == seats


async def test_the_editor_offers_what_was_found(user, chat):
    into_ollama("qwen3/8b", model=chat)
    stub(user / ".lmstudio/models/a/b/[b]mine.gguf")
    stub(user / ".lmstudio/models/a/b/\x1b[2J.gguf")
    async with console().run_test(size=(120, 36)) as pilot:
        await choose(pilot, "Build a line-up")
        await see(pilot, "Line-up")
        editor = pilot.app.screen
        await pilot.press("ctrl+l")
        await see(pilot, "qwen3:8b", "in Ollama's folder", "[b]mine", "in LM Studio's folder")
        await see(pilot, "needs a plainer name")
        assert "\x1b" not in screen_text(pilot.app)
        await pilot.press("enter")
        await until(
            pilot, lambda: editor._checked_plan().settings.seat(1).model == "ollama:qwen3:8b"
        )
        await see(pilot, "on disk")
