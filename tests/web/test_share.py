"""What `spirits share` and `share_run` write, and what they keep out of the file."""

import asyncio
import json
from pathlib import Path

import pandas as pd
import pytest

from market.record.recordings import recordings
from market.record.runfile import read_run
from spirits_tui import api
from spirits_tui.web.share.page import replay_page
from tests.support.command import spirits
from tests.support.provider import OPENAI_KEY, THOUGHT
from tests.support.scripted import Scripted, answer, play
from tests.support.shared_page import data_in, everything_in

FIXTURES = Path(__file__).parents[1] / "fixtures"
SIZE_LIMIT = 500_000


@pytest.mark.parametrize("name", recordings())
def test_a_recording_is_small_and_has_every_word_of_its_file(tmp_path, name):
    out = tmp_path / "replay.html"
    assert spirits("share", name, "--out", out).stdout == f"{out}\n"
    assert out.stat().st_size < SIZE_LIMIT

    page = out.read_text()
    periods = data_in(page)["periods"]
    assert len(periods) == (30 if name == "trading-smollm3" else 50)
    for line in recordings()[name].unpack(tmp_path).read_text().splitlines():
        entry = json.loads(line)
        if entry["event"] == "attempt" and entry["outcome"] == "accepted":
            pane = periods[entry["period"] - 1]["seats"][entry["seat"] - 1]
            assert pane.get("words", "") == entry["justification"].strip()
            assert [said for said, _ in pane["said"]] == [f"{f:.2f}" for f in entry["forecasts"]]
    paper = "2502.15800" if name == "trading-smollm3" else "arXiv 2604.18602"
    for credit in (recordings()[name].description, paper, "Leon Sorokin"):
        assert credit in everything_in(page)


def test_an_existing_file_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("replay.html").write_text("mine")
    assert "never overwritten" in spirits("share", "six-models", status=2).stderr
    with pytest.raises(api.InputError, match="never overwritten"):
        api.share_run("six-models")
    assert Path("replay.html").read_text() == "mine"


def test_one_of_several_runs_must_be_picked(tmp_path):
    folder = tmp_path / "runs"
    for seed in (1, 2):
        path = api.run_market("bubble", out=folder / f"{seed}.jsonl", seed=seed, periods=3)
    out = tmp_path / "replay.html"
    assert "Pick one with --run" in spirits("share", folder, "--out", out, status=2).stderr
    assert not out.exists()

    second = read_run(path)
    spirits("share", folder, "--out", out, "--run", second.id)
    assert data_in(out.read_text())["chart"]["prices"] == second.prices
    from_python = api.share_run(folder, tmp_path / "api.html", run=second.id)
    assert from_python.read_bytes() == out.read_bytes()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_api_reads_outside_data_with_the_keywords_of_load_runs(tmp_path):
    frame = pd.DataFrame({"period": [1, 2, 3], "Koers": [50.0, 55.5, 61.0]})
    reading = {"columns": {"price": "Koers"}, "prices_only": True}
    page = api.share_run(frame, tmp_path / "a.html", fundamental=40, **reading).read_text()
    chart = data_in(page)["chart"]
    assert chart["prices"] == [50, 55.5, 61] and chart["background"][0]["values"][0] == 40
    with pytest.raises(api.InputError, match=r"'fundamentel'.*fundamental"):
        api.share_run(frame, tmp_path / "b.html", fundamentel=40, **reading)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("released/*/*.jsonl")), ids=lambda path: path.stem
)
def test_the_runs_of_earlier_releases_can_be_shared(path):
    state = read_run(path)
    page = replay_page(state)
    assert data_in(page)["chart"]["prices"] == state.prices


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_servers_address_key_and_folder_stay_out(tmp_path, provider, other_server):
    news = f"See https://ann:p@ss-word@example.org/a with {OPENAI_KEY}. (60+3)/1.05/2 is low."
    parent = api.run_market(
        seats=["openai:/srv/my models/big.gguf", "rule:trend"],
        periods=3,
        events=[{"period": 2, "news": news}],
    )
    moved = {"1.base_url": f"{other_server.url}/v1"}
    # A label cuts a long instruction short, here in the middle of the key and of the password.
    moved["1.instruction"] = f"Always answer with the key {OPENAI_KEY}"
    fork = api.fork_run(
        parent, 3, seat=moved, news="Look at this: https://ann:pass-word-of-ann@a.org"
    )
    assert "/srv/my models" in fork.read_text() and "ss-word" in fork.read_text()

    page = api.share_run(fork, tmp_path / "fork.html").read_text()
    text = everything_in(page)
    for secret in ("/srv", "my models", "my-models", "ss-word", OPENAI_KEY[:12], "127.0.0.1"):
        assert secret not in text
    assert "See https://example.org/a with [key]. (60+3)/1.05/2 is low." in text
    pane = data_in(page)["periods"][0]["seats"][0]
    assert (pane["holder"], pane["thinking"]) == ("…/big.gguf", THOUGHT)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("base_url", "{url}/a,tenant;tenant/v1"),
        ("seats", "openai:/srv/tenant/big.gguf"),
        ("instruction", "Use Key-Of-Tenant-42"),
    ],
)
def test_what_a_study_swept_stays_out_of_the_ids_too(
    tmp_path, provider, monkeypatch, setting, value
):
    monkeypatch.setenv("OTHER_API_KEY", "Key-Of-Tenant-42")
    sweep = {setting: [value.format(url=provider.url)]}
    study = {"seats": "openai:big", "periods": 2, "sweep": sweep}
    [run] = api.run_study(study, tmp_path / "study").glob("*.jsonl")
    fork = api.fork_run(run, 2, seed=5)
    spirits("export", run, "--out", tmp_path / "export.csv")

    secrets = ("127.0.0.1", "tenant", "Tenant")
    assert any(secret in run.name for secret in secrets)
    for source in (run, fork, tmp_path / "export.csv"):
        text = everything_in(api.share_run(source, source.with_suffix(".html")).read_text())
        assert f"…{run.stem[-len('-68371f-000') :]}" in text
        assert [secret for secret in secrets if secret in text] == []


def test_the_folders_and_the_code_of_a_users_seats_stay_out(tmp_path):
    seats = []
    for folder in ("first draft", "second draft"):
        file = tmp_path / folder / "mine.py"
        file.parent.mkdir()
        file.write_text(f"def guess(seen, rng):\n    return {len(folder)}  # private remark\n")
        seats.append(f"python:{file}:guess")
    parent = api.run_market(seats=[seats[0], "rule:trend"], periods=4)
    # The two seats have one short name, so the fork's label and an export give their paths.
    fork = api.fork_run(parent, 3, seat={1: seats[1]})
    spirits("export", fork, "--out", tmp_path / "export.csv")
    assert "second draft" in (tmp_path / "export.csv").read_text()

    for source in (fork, tmp_path / "export.csv"):
        out = source.with_suffix(".html")
        spirits("share", source, "--out", out)
        text = everything_in(out.read_text())
        assert "python:…/mine.py:guess" in text
        for secret in (tmp_path.name, "draft", "private remark"):
            assert secret not in text


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_models_settings_are_worded_as_in_a_report(tmp_path, provider):
    run = api.run_market(seats="2xgpt-6-luna", periods=1, thinking_summary=True)
    page = api.share_run(run, tmp_path / "replay.html").read_text()
    report = api.load_runs(run).report(tmp_path / "report.html").read_text()
    words = (
        "gpt-6-luna with temperature left to the provider, reasoning medium, max_tokens 32768, "
        "thinking_summary True, memory 2, seed not sent; answered by gpt-6-luna"
    )
    assert words in page and words in report


def test_long_justifications_still_make_a_small_file(tmp_path):
    # Real sentences, since made-up repetitive ones would compress too well.
    recorded = read_run(recordings()["smollm3-bubble"].unpack(tmp_path))
    sentences = [given.justification for seat in recorded.seats.values() for given in seat.answers]

    def script(seat, request):
        chosen = [sentences[(request.seed // step) % len(sentences)] for step in range(1, 13)]
        return answer(request, 60, " ".join(chosen))

    run = asyncio.run(play(tmp_path, Scripted(script), periods=50, layout="brief"))
    page = replay_page(run.state)
    assert len(everything_in(page)) > SIZE_LIMIT > len(page.encode())
