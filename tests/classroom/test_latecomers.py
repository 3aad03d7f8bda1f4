"""People who take a seat in mid-run: in the run file, in the debrief and in the payments."""

import pytest

from market.record.runfile import read_run
from tests.support.classroom import hosted, people_in, refusal

ONE_AHEAD = {"horizon": 1, "periods": 6}


def spans(folder, seat):
    state = read_run(folder / "group-1.jsonl")
    return [(span.occupant.title, span.when) for span in state.spans(seat)]


async def test_each_person_in_a_seat_has_their_own_periods_and_points(tmp_path):
    async with hosted(tmp_path, "human,rule:naive", market=ONE_AHEAD) as site:
        for name, periods in [("Ann", (1, 2)), ("Bob", (3, 4))]:
            person = await site.join(name)
            for period in periods:
                view = await person.until(status="asked", period=period)
                await person.answer(period, view["prices"][-1] if view["prices"] else 50)
            await person.until(status="asked", period=period + 1)
            await site.host.control("free", group=1, seat=1)
        cy = await site.join("Cy")

    async with hosted(tmp_path, "human,rule:naive", market=ONE_AHEAD) as cy.site:
        view = await cy.until(status="asked", period=5)
        await cy.site.host.control("fill")
        await cy.play(6, view["prices"][-1])
        await cy.until(status="finished")
        await cy.site.host.control("reveal", stage="seats")
        view = await cy.state()

    assert spans(tmp_path, 1) == [
        ("human", "1-2"),
        ("latecomer: human", "3-4"),
        ("latecomer 2: human", "5-6"),
    ]
    assert float(people_in(tmp_path)["Bob"]["points"]) > 0
    assert view["debrief"]["seats"][0]["points"] == pytest.approx(view["total_points"])


async def test_a_rule_that_takes_a_seat_is_not_credited_with_the_persons_points(tmp_path):
    async with hosted(tmp_path, "human,rule:fundamental", market=ONE_AHEAD) as site:
        ann = await site.join("Ann")
        await ann.play(1, 60)
        await ann.until(status="asked", period=2)
        await site.host.control("free", group=1, seat=1)
        await site.host.control("replace", group=1, seat=1, substitute="rule:fundamental")
        view = await site.host.until(phase="finished")
    # Period 1 was Ann's, and period 2 was filled in.
    seat = view["host"]["groups"][0]["seats"][0]
    assert (seat["points"], seat["fill_ins"]) == (4 * 1300, 0)


async def test_someone_who_returns_to_their_seat_is_no_latecomer(tmp_path):
    async with hosted(tmp_path, "human,rule:naive", market=ONE_AHEAD) as site:
        await (await site.join("Ann")).play(1)
        await site.host.control("free", group=1, seat=1)
        await (await site.join("Ann")).play_to_the_end()
    assert spans(tmp_path, 1) == [("human", "1-6")]


@pytest.mark.parametrize("outside_id", ["PID", None])
async def test_someone_who_holds_two_seats_in_turn_gets_one_fee_and_one_total(tmp_path, outside_id):
    terms = {"groups": 2, "fee": "3", "rate": "1/1300", "outside_id": outside_id}
    # The rule forecasts 60, so a forecast of 60 is exact, and earns 1,300 points.
    async with hosted(tmp_path, "human,rule:fundamental", market=ONE_AHEAD, **terms) as site:
        ann = await site.join("Ann", outside_id="a")
        await ann.play(1, 60)
        await ann.until(period=2)
        await site.host.control("free", group=1, seat=1)
        await site.host.control("replace", group=1, seat=1, substitute="rule:naive")
        ann = await site.join("Ann", outside_id="a")
        view = await ann.play_to_the_end(60)
        await site.host.control("end")
        leaderboard = (await site.host.control("reveal", stage="results"))["leaderboard"]
        rank = (await ann.state())["debrief"]["rank"]

    rows = (tmp_path / "people.csv").read_text().splitlines()
    assert [row.split(",")[10:13] for row in rows if row.startswith("Ann")] == [
        ["3.00", "1.00", "4.00"],
        ["0.00", "6.00", "6.00"],
    ]
    assert view["completion"]["payment"] == 10
    [standing] = [row for row in leaderboard if row["kind"] == "person"]
    assert standing["points"] == view["completion"]["points"] == 7 * 1300
    assert (standing["rank"], rank, standing["group"]) == (1, 1, 2)


async def test_a_seat_with_nothing_left_to_answer_is_not_given_out(tmp_path):
    async with hosted(tmp_path, "2xhuman", market={"periods": 2}, groups=2) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await ann.play(1)
        await bob.play(1)
        await bob.play(2)
        await site.host.control("free", group=1, seat=2)
        assert (await (await site.join("Cy")).state())["group"] == 2


async def test_a_class_that_has_finished_says_so_to_a_newcomer(tmp_path):
    async with hosted(tmp_path, "human,rule:naive") as site:
        await (await site.join("Ann")).play_to_the_end()
        assert (await refusal(site.join("Bob"))).message == "This class has ended."


async def test_invisible_characters_make_no_name_and_no_other_name(tmp_path):
    async with hosted(tmp_path) as site:
        await site.join("Ann")
        for name in ("A\u200bnn", "Ann \u3164", "An\u00adn"):
            assert (await refusal(site.join(name))).code == "name-taken"
        for name in ("\u3164", "\u2800\u2800"):
            assert (await refusal(site.join(name))).code == "bad-name"
