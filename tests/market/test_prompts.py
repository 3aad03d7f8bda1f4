"""What a model seat is sent in each layout, and what it is never sent."""

import re
from os.path import commonprefix

import pytest

from market.errors import InputError
from market.games.forecasting.economy import PAPER_ECONOMY
from market.games.forecasting.prompts import payoff_table
from market.play.run import Run
from tests.support.scripted import Scripted, answer, finish, play


async def first_seats_requests(tmp_path, **settings):
    def script(seat, request):
        count = len(provider.requests[seat])
        return "<think>private</think>" + answer(
            request, 20 + 11.11 * seat + count, f"seat{seat}-reply{count}"
        )

    provider = Scripted(script)
    run = await play(tmp_path, provider, **{"periods": 5} | settings)
    return provider.requests[1], run


def all_text_of(request):
    return "\n".join(message.content for message in request.messages)


@pytest.mark.parametrize("layout", ["paper", "compact"])
@pytest.mark.parametrize("memory", [0, 2, 9])
async def test_a_seat_sees_its_own_past_and_no_secret(tmp_path, layout, memory):
    requests, run = await first_seats_requests(tmp_path, layout=layout, memory=memory)
    text = all_text_of(requests[-1])
    question = requests[-1].messages[-1].content
    state = run.state
    assert re.findall(r"seat\d-reply\d", text) == [
        f"seat1-reply{count}" for count in range(max(1, 5 - memory), 5)
    ]
    assert f"| 4 | {state.prices[3]:.2f} | {state.seats[1].forecasts[3]:.2f} |" in question
    assert f"| 5 | N/A | {state.seats[1].forecasts[4]:.2f} |" in question
    assert "price in period 6" in question
    assert not re.search(
        rf"private|1000|fundamental|\bsix\b|(?<![.\d])60(?![.\d])|{state.seats[2].forecasts[3]:.2f}",
        text,
    )


async def test_the_paper_layout_remembers_the_very_prompts_that_were_sent(tmp_path):
    requests, _ = await first_seats_requests(tmp_path, layout="paper")
    assert [message.role for message in requests[2].messages] == [
        "system",
        *["user", "assistant"] * 2,
        "user",
    ]
    assert requests[2].messages[1::2] == tuple(request.messages[-1] for request in requests[:3])
    assert payoff_table(PAPER_ECONOMY) in requests[0].messages[0].content


async def test_the_compact_layout_is_one_message_that_starts_with_the_table(tmp_path):
    requests, _ = await first_seats_requests(
        tmp_path, layout="compact", interest=0.07, dividend=2.5
    )
    system, user = requests[-1].messages
    assert user.content.startswith("| Period")
    assert "7% interest" in system.content and "2.5 guilders" in system.content


@pytest.mark.parametrize("memory", [0, 1, 2])
async def test_the_brief_layout_starts_alike_for_all_and_tells_a_seat_its_own_misses(
    tmp_path, memory
):
    provider = Scripted(
        lambda seat, request: answer(request, 20 + 11.11 * seat, f"reply-of-{seat}")
    )
    state = (await play(tmp_path, provider, layout="brief", periods=5, memory=memory)).state
    first = all_text_of(provider.requests[1][-1])
    last = all_text_of(provider.requests[6][-1])
    assert f"Period 4: {state.prices[3]:.2f}\n" in commonprefix([first, last])
    assert first.count(f"{state.prices[3] - 31.11:.2f} too low") == memory
    assert last.count(f"{86.66 - state.prices[3]:.2f} too high") == memory
    assert "price in period 6" in first
    assert not re.search(r"reply-of|1000|fundamental|trend|\bsix\b|(?<![.\d])60(?![.\d])", first)


@pytest.mark.parametrize(("edited", "layout"), [("question", "brief"), ("opening-brief", "paper")])
async def test_an_edit_that_the_layout_would_pass_over_is_refused(tmp_path, edited, layout):
    (tmp_path / f"{edited}.jinja").write_text("Well?")
    with pytest.raises(InputError, match=f"does not use your {edited}.jinja"):
        await play(tmp_path, templates=str(tmp_path), layout=layout)


def test_the_payoff_table():
    cells = dict(re.findall(r"(\d\.\d\d) \| (\d+)", payoff_table(PAPER_ECONOMY)))
    assert (len(cells), cells["0.10"], cells["3.50"], cells["6.95"]) == (138, "1300", "975", "19")


async def test_own_instructions_and_templates_travel_with_the_run(tmp_path):
    (tmp_path / "words.txt").write_text("Guess {well}.", "utf-16")
    (tmp_path / "question.jinja").write_text("Period {{ period }}?")
    own_wording = {
        "instructions": str(tmp_path / "words.txt"),
        "templates": str(tmp_path),
        "instruction": "Be bold.",
    }
    requests, run = await first_seats_requests(tmp_path, **own_wording)
    assert re.fullmatch(r"Guess {well}\..*JSON.*Be bold\.", requests[0].messages[0].content, re.S)

    (tmp_path / "question.jinja").unlink()
    run.path.write_text("".join(run.path.read_text().splitlines(True)[:-2]))
    provider = Scripted()
    await finish(Run.resume(run.path), provider)
    assert provider.requests[6][0].messages[-1].content == "Period 5?"


@pytest.mark.parametrize("template", ["{{ cap }}", "{% if %}", "{{ period.__class__.__mro__ }}"])
async def test_a_bad_template_is_found_before_anything_is_asked_or_written(tmp_path, template):
    (tmp_path / "question.jinja").write_text(template)
    with pytest.raises(InputError, match=r"question\.jinja"):
        await play(tmp_path, templates=str(tmp_path))
    assert not list(tmp_path.glob("*.jsonl"))
