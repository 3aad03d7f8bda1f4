"""The API's functions that question a seat about one of its answers, or draw that answer again."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from backends.protocol import Delta, Request, Update
from market.asking import tables
from market.asking.moment import Moment
from market.asking.recalled import RecalledModel
from market.asking.redraw import USUAL_DRAWS, Redraws
from market.asking.talk import Talk
from market.text import without_controls
from spirits_tui.api.arguments import Names, as_strings, as_whole_number
from spirits_tui.api.frames import as_frame
from spirits_tui.api.own_thread import run_in_own_thread
from spirits_tui.api.user_warnings import warn
from spirits_tui.runtime import asking


def ask_seat(
    path: str | Path,
    questions: Names = (),
    *,
    seat: int,
    period: int,
    budget: float | None = None,
    yes: bool = False,
    verbatim: bool = False,
    download: bool = False,
    trust: Sequence[str | Path] = (),
    journal: str | Path | None = None,
    stream: Callable[[str], object] | None = None,
) -> pd.DataFrame:
    """Question a seat in the context that it had in `period`, and return a row for each question.

    Each question follows the answer to the one before. Answers are kept, so to go on with a
    conversation, make the same call with one more question: only that one is sent. A rule or a
    stand-in needs no question, and gives its arithmetic.

    A paid model needs a `budget` in US dollars, or `yes` for the expected cost. `stream` is called
    with each piece of an answer as it is written. A call that is retried starts its answer again.
    The other keywords are the flags of `spirits ask`.
    """
    moment = _load_moment(path, seat, period)
    talk = Talk(moment, asking.journal_folder(journal), verbatim=verbatim)
    questions_to_ask = asking.questions_or_default(talk, as_strings(questions))
    _require_agreement(talk.model, talk.pending(questions_to_ask), budget, yes)
    pool = asking.pool_for(talk.model, download=download, trust=as_strings(trust))

    def report(update: Update) -> None:
        if stream and isinstance(update, Delta) and update.kind == "answer":
            stream(without_controls(update.text))

    async def ask_all() -> None:
        async with pool:
            for question in questions_to_ask:
                await talk.ask(question, pool, report)

    run_in_own_thread(ask_all())
    problems = [turn.problem for turn in talk.turns if turn.problem]
    for notice in [*moment.caveats, *problems, *asking.notices_about(moment, talk.replies)]:
        warn(notice)
    return as_frame(tables.turns_table(moment, talk.turns))


def redraw_answer(
    path: str | Path,
    again: int = USUAL_DRAWS,
    *,
    seat: int,
    period: int,
    budget: float | None = None,
    yes: bool = False,
    download: bool = False,
    trust: Sequence[str | Path] = (),
    journal: str | Path | None = None,
) -> pd.DataFrame:
    """Draw a seat's answer `again` times under fresh seeds, and return a row for each draw.

    A row has the draw's `forecast` and the `price` that it would have made, which are missing if
    the reply could not be read. A trader's also has its `orders`, and the `volume` of that auction.
    The keywords are as in `ask_seat`. If this raises `MarketStopped`, the draws so far are kept,
    and the same call carries on.
    """
    moment = _load_moment(path, seat, period)
    again = as_whole_number("again", again)
    redraws = Redraws(moment, asking.journal_folder(journal))
    _require_agreement(redraws.model, redraws.pending(again), budget, yes)
    pool = asking.pool_for(redraws.model, download=download, trust=as_strings(trust))

    async def draw_all() -> None:
        async with pool:
            await redraws.draw(again, pool, lambda update: None)

    run_in_own_thread(draw_all())
    for notice in [*moment.caveats, *asking.notices_about(moment, redraws.replies(again))]:
        warn(notice)
    return as_frame(tables.draws_table(moment, redraws.draws(again)))


def _load_moment(path: str | Path, seat: object, period: object) -> Moment:
    return asking.load_moment(
        Path(path), as_whole_number("seat", seat), as_whole_number("period", period)
    )


def _require_agreement(
    model: RecalledModel | None, requests: Sequence[Request], budget: float | None, yes: bool
) -> None:
    quote = asking.quote_to_confirm(model, requests, budget, yes=yes)
    if quote:
        raise quote.error_for_api()
