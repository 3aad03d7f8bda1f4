import asyncio
import errno
import os
import random

import pytest

from market.errors import InputError, MarketStopped
from market.play.run import Run
from market.record.runfile import read_run
from tests.support.scripted import Scripted, answer, by_seed, finish, new_run, play


def moody(seat, request):
    """Often unreadable or over the cap, so that cuts land inside rounds of attempts."""
    return [answer(request, 2000), answer(request, 2000), "No.", by_seed(seat, request)][
        request.seed % 4
    ]


MOODY = {
    "seats": "3xm,rule:switching",
    "layout": "compact",
    "attempts": 2,
    "on_failure": "repeat",
    "periods": 6,
}


@pytest.fixture
def whole(tmp_path):
    return asyncio.run(play(tmp_path, Scripted(moody), **MOODY, seed=2))


async def test_a_run_cut_at_any_byte_resumes_to_the_same_end_and_repeats_no_call(tmp_path, whole):
    data = whole.path.read_bytes()
    ends = [index for index, byte in enumerate(data) if byte == ord("\n")]
    assert b'"capped"' in data and b'"repeated"' in data
    for cut in [
        *ends,
        *(end + 1 for end in ends),
        *random.Random(1).sample(range(ends[0], len(data)), 40),
    ]:
        path = tmp_path / "cut.jsonl"
        path.write_bytes(data[:cut])
        kept = sum(
            line.startswith(b'{"event":"attempt"') and b'"model":"script"' in line
            for line in whole_lines(path)
        )
        provider = Scripted(moody)
        await finish(Run.resume(path), provider)
        assert read_run(path).prices == whole.state.prices
        assert kept + sum(map(len, provider.requests.values())) == data.count(b'"model":"script"')


def whole_lines(path):
    return [line for line in path.read_bytes().splitlines() if line.endswith(b"}]}")]


def test_damage_gives_a_plain_error_or_a_true_part_of_the_run(tmp_path, whole):
    lines = whole.path.read_bytes().splitlines(True)
    generator = random.Random(2)
    for _ in range(300):
        damaged = list(lines)
        at = generator.randrange(len(lines))
        line = lines[at]
        middle = generator.randrange(len(lines[at]))
        damaged[at] = generator.choice(
            [b"", line * 2, line[:middle], line[middle:], b"\0\xff" + line, b"[]\n", b"{}\n"]
        )
        (tmp_path / "damaged.jsonl").write_bytes(b"".join(damaged))
        try:
            prices = read_run(tmp_path / "damaged.jsonl").prices
        except InputError as error:
            assert "damaged.jsonl" in str(error)
        else:
            assert prices == whole.state.prices[: len(prices)]


def test_a_file_that_passed_through_windows_opens(whole):
    whole.path.write_bytes(b"\xef\xbb\xbf" + whole.path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_run(whole.path).prices == whole.state.prices


def test_a_newer_format_is_refused(whole):
    whole.path.write_text(whole.path.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(InputError, match="Upgrade"):
        read_run(whole.path)


def test_there_is_one_writer_at_a_time(whole):
    first = Run.resume(whole.path)
    with pytest.raises(InputError, match="Another process"):
        Run.resume(whole.path)
    first.close()
    Run.resume(whole.path).close()


async def test_a_full_disk_stops_the_run_and_keeps_the_answers_for_a_retry(tmp_path, monkeypatch):
    provider = Scripted()
    run = new_run(tmp_path)
    write = os.write
    await run.take_seats(provider)
    room = run.path.stat().st_size + 100

    def write_until_full(descriptor, data):
        if (left := room - os.fstat(descriptor).st_size) <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data[:left])

    with monkeypatch.context() as patch, pytest.raises(MarketStopped, match="No space left"):
        patch.setattr(os, "write", write_until_full)
        await run.step()
    assert run.path.read_bytes().endswith(b"\n")
    await run.play()
    run.close()
    assert len(read_run(run.path).prices) == 4
    assert sum(map(len, provider.requests.values())) == 24


async def test_half_a_surrogate_pair_can_be_stored(tmp_path):
    run = await play(
        tmp_path, Scripted(lambda seat, request: answer(request, 60, "a\ud83d") + "\udc00")
    )
    assert read_run(run.path).seats[1].answers[0].justification == "a\ufffd"
