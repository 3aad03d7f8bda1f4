"""People in a class get their own seat's information, and nobody else's."""

import json

import pytest

from market.errors import InputError
from tests.support.classroom import hosted


async def test_only_the_informed_person_is_told_and_the_signal_stays_private(tmp_path):
    seats = [{"model": "human", "sees": "forecasts", "signal_sd": 5}, {"model": "human"}]
    async with hosted(tmp_path, seats) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await ann.play(1, 41.0)
        assert "41.00" not in json.dumps(await bob.state())
        assert "For period" not in json.dumps((await ann.state())["information"])
        await bob.play(1, 52.0)
        information = (await ann.until(period=2))["information"]

        rows = [line for line in information["whole"] if line.startswith("For period")]
        assert rows == ["For period 1: 41.00, 52.00", "For period 2: 41.00, 52.00"]
        assert rows[0] not in information["latest"] and rows[1] in information["latest"]
        assert information["latest"][-1].startswith("Reading in period 2: ")
        for other in (bob, site.projector):
            assert "Reading" not in json.dumps(await other.state())


@pytest.mark.parametrize("wording", [2, 3, 4, 5])
async def test_a_paid_class_reads_a_wording_without_its_exchange_rate(tmp_path, wording):
    async with hosted(tmp_path, market={"wording": wording}, rate="0.001") as site:
        text = json.dumps((await site.call("api/welcome"))["instructions"])
    assert "pension fund" in text and "Your role" not in text and "Dutch" not in text


async def test_people_cannot_have_different_instructions(tmp_path):
    seats = [{"model": "human", "wording": 2}, {"model": "human"}]
    with pytest.raises(InputError, match="all human seats need the same instructions"):
        async with hosted(tmp_path / "class", seats):
            pass
    assert not (tmp_path / "class").exists()
