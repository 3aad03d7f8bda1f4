"""A class's folder: carrying on in it, refusing to, and reading it afterwards."""

import asyncio
import shutil
import signal
import stat
from pathlib import Path

import pytest

from market.classroom.classroom import Classroom
from market.classroom.terms import Terms
from market.errors import InputError
from market.record.runfile import read_run
from market.settings.plan import load_plan
from spirits_tui.cli import host_headless
from tests.support.classroom import (
    Site,
    host_process,
    hosted,
    next_message,
    people_in,
    refusal,
)
from tests.support.command import spirits
from tests.support.scripted import Scripted

SAMPLE = Path(__file__).parents[1] / "fixtures" / "additions" / "class"
"""A class as the first version wrote it. It is never regenerated."""


async def test_after_kill_9_the_same_command_carries_on_at_the_same_address(home):
    command = ("--seats", "2xhuman,rule:trend", "--periods", 3, "--rate", "0.001")
    with host_process(*command) as first:
        site = Site(first.url)
        ann, bob = await site.join_all("Ann", "Bob")
        await asyncio.gather(ann.play(1, 55), bob.play(1, 58))
        before = await ann.play(2, 61.5)
        first.send_signal(signal.SIGKILL)
        first.wait()

    with host_process(*command) as second:
        assert second.url == first.url
        async with ann.page() as page:
            assert await next_message(page) == before
        assert await ann.answer(2, 61.5) == before
        assert (await refusal(ann.answer(2, 70))).code == "already-answered"
        await asyncio.gather(ann.play_to_the_end(60), bob.play_to_the_end(60))
        await site.http.aclose()
        second.send_signal(signal.SIGTERM)
        _, errors = second.communicate()

    [folder] = (home / "runs").iterdir()
    assert f"--out {folder}" in errors and "Traceback" not in errors and "Ann" not in errors
    assert read_run(folder / "group-1.jsonl").seats[1].forecasts == [55, 55, 61.5, 60]
    assert people_in(folder)["Ann"]["answered"] == "3"
    for private in ("class.journal", "people.csv"):
        assert stat.S_IMODE((folder / private).stat().st_mode) == 0o600
    assert all(ann.token not in file.read_text() for file in folder.iterdir())


async def test_the_command_ends_once_the_class_is_over_and_everyone_has_left(tmp_path, monkeypatch):
    monkeypatch.setattr(host_headless, "SECONDS_TO_LINGER", 0)
    async with hosted(tmp_path, "human,rule:naive") as site:
        waiting = asyncio.create_task(host_headless.report_until_deserted(site.hosting))
        ann = await site.join("Ann")
        async with site.projector.page() as projector:
            await next_message(projector)
            await ann.play_to_the_end()
            await asyncio.wait([waiting], timeout=2 * host_headless.SECONDS_BETWEEN_LOOKS)
            assert not waiting.done()
        await waiting


async def test_what_the_host_did_survives_a_restart(tmp_path):
    async with hosted(tmp_path, "3xhuman") as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await site.host.control("replace", group=1, seat=3, **{"with": "rule:naive"})
        await ann.until(status="asked")
        await site.host.control("pause")
        await site.host.control("free", group=1, seat=2)
    with (tmp_path / "class.journal").open("ab") as journal:
        journal.write(b'{"entry":"joined","per')  # what a crash leaves

    async with hosted(tmp_path, "3xhuman") as again:
        assert (again.url, again.host.token) == (site.url, site.host.token)
        ann.site = bob.site = again
        assert (await ann.state())["paused"] and (await bob.state())["status"] == "removed"
        await again.host.control("end")
        await again.host.control("reveal", stage="seats")

    async with hosted(tmp_path, "3xhuman") as ann.site:
        seats = (await ann.state())["debrief"]["seats"]
    assert [seat["kind"] for seat in seats] == ["person", "person", "rule"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seats": "2xhuman"}, "2 seats (was 2 x human + rule:naive)"),
        ({"seats": "2xhuman,rule:trend"}, "seat 3 rule:trend"),
        ({"market": {"periods": 9}}, "periods=9 (was periods=4)"),
        ({"market": {"seed": 2}}, "seed=2 (was seed=1)"),
        ({"groups": 2}, "--groups 2 (was 1)"),
        ({"rate": "0.1"}, "--rate 0.1 (was not given)"),
        ({"consent": "I agree."}, "another text for --consent"),
    ],
)
async def test_a_changed_command_is_refused_with_the_cause(tmp_path, change, cause):
    async with hosted(tmp_path):
        pass
    before = (tmp_path / "class.journal").read_bytes()
    with pytest.raises(InputError) as error:
        async with hosted(tmp_path, **change):
            pass
    assert cause in str(error.value)
    assert (tmp_path / "class.journal").read_bytes() == before


async def test_a_folder_that_is_in_use_or_has_lost_a_file_is_refused(tmp_path):
    async def require_refusal(cause):
        with pytest.raises(InputError, match=cause):
            async with hosted(tmp_path, "human,rule:naive"):
                pass

    async with hosted(tmp_path, "human,rule:naive") as site:
        await (await site.join("Ann")).play(1)
        await require_refusal("Another process")

    (tmp_path / "group-1.jsonl").rename(tmp_path / "moved")
    await require_refusal("group-1.jsonl is missing")
    (tmp_path / "moved").rename(tmp_path / "group-1.jsonl")
    with (tmp_path / "class.journal").open("a") as journal:
        journal.write('{"entry": "freed", "person": 7}\n')
    await require_refusal("damaged")
    (tmp_path / "class.journal").unlink()
    await require_refusal("nothing is overwritten")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--seats rule:trend", "no seat for a person"),
        ("--seats human,no-such-model", "no-such-model"),
        ("--seats human,gpt-5-mini", "OPENAI_API_KEY"),
        ("--groups 0", "from 1 to 1,000"),
        ("--groups 200", "at most 1,000"),
        ("--timeout -1", "timeout"),
        ("--rate 1,000", "could be 1 or 1000"),
        ("--fee 0.001", "two decimals"),
        ("--fee 3€", "--currency"),
        ("--completion-url javascript:alert(1)", "https://"),
        ("--spare-seat gpt-5-mini", "cannot take a seat"),
        ("--address my-laptop", "no IP address"),
        ("--url example.org", "whole address"),
    ],
)
def test_a_bad_command_says_why_and_leaves_no_folder(tmp_path, monkeypatch, flags, cause):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    done = spirits("host", "--port", 0, "--out", tmp_path / "class", *flags.split(), status=2)
    assert cause in done.stderr and not done.stdout
    assert not (tmp_path / "class").exists()


async def test_the_sample_of_a_stored_class_carries_on(tmp_path):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "class"))
    (folder / "people.csv").unlink()
    plan = load_plan(None, {"seats": "2xhuman,rule:naive", "periods": 4})
    classroom = Classroom(plan, Terms(groups=2, timeout=0, rate="1/2600", fee="2"), folder)
    try:
        await classroom.begin(Scripted())
        assert (folder / "people.csv").read_bytes() == (SAMPLE / "people.csv").read_bytes()
        assert classroom.pace.is_paused and classroom.groups[0].is_finished
        assert classroom.join("Eve", key="the key of Eve's page").person.number == 5
        assert classroom.groups[1].settings.seat(3).model == "rule:trend"
    finally:
        await classroom.close()


def test_analysis_reads_a_classs_folder_and_never_its_names():
    done = spirits("analyse", SAMPLE, "--include-unfinished")
    assert "human" in done.stdout and "people.csv" not in done.stderr
    with_wildcard = spirits("export", *sorted(SAMPLE.iterdir()))
    assert "Ann" not in with_wildcard.stdout
    assert "class's folder" in spirits("analyse", SAMPLE / "people.csv", status=2).stderr
