"""`spirits ask`, which questions a seat about one of its answers, or draws that answer again."""

from pathlib import Path
from typing import Annotated

import typer

from market.errors import InputError
from spirits_tui.cli import table_options
from spirits_tui.cli.common import Download, run_until_signal

Run = Annotated[
    Path,
    typer.Argument(
        metavar="RUN", help="A run file, a run's id, or a name from `spirits recorded`."
    ),
]
Questions = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[QUESTION]...",
        help="Each question follows the answer to the one before. With none, you type them one "
        "by one.",
    ),
]
Seat = Annotated[int, typer.Option(help="The seat's number.")]
Period = Annotated[int, typer.Option(help="The period in which it answered.")]
Again = Annotated[
    int | None,
    typer.Option(metavar="N", help="Ask no question, but draw the answer N times more."),
]
Budget = Annotated[
    float | None,
    typer.Option(
        metavar="USD",
        help="Agree to pay up to this many US dollars. What earlier questions and draws about the "
        "same answer cost counts too.",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", help="Agree to the expected cost of a paid model.")]
Verbatim = Annotated[
    bool,
    typer.Option("--verbatim", help="Send the questions without the request for plain words."),
]
Trust = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL",
        help="Allow an API key to be sent to this URL, which only the run file names. It is "
        "remembered.",
    ),
]
Journal = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder for the replies. By default, asked/ in your data folder."
    ),
]


def ask(
    run: Run,
    seat: Seat,
    period: Period,
    questions: Questions = None,
    again: Again = None,
    budget: Budget = None,
    yes: Yes = False,
    verbatim: Verbatim = False,
    download: Download = False,
    trust: Trust = None,
    journal: Journal = None,
    style: table_options.Format = "table",
    as_json: table_options.Json = False,
) -> None:
    """Question a seat about one answer, or draw that answer again.

    The seat has exactly what it was sent in that period and its own reply, and nothing from later.
    A rule or a stand-in shows its arithmetic. The run is not changed, and nothing is paid for
    twice.
    """
    # Imported late to keep start-up fast.
    from market.asking.redraw import Redraws
    from market.asking.talk import Talk
    from spirits_tui.cli.asking import Payment, converse, redraw
    from spirits_tui.runtime import asking

    if questions and again is not None:
        raise InputError("Give either questions or --again, since a draw repeats the same prompt.")
    moment = asking.load_moment(run, seat, period)
    folder = asking.journal_folder(journal)
    payment = Payment(budget, yes)
    style = "json" if as_json else style
    if again is None:
        talk = Talk(moment, folder, verbatim=verbatim)
        pool = asking.pool_for(talk.model, download=download, trust=trust or ())
        run_until_signal(converse(talk, questions or [], pool, payment, style))
    else:
        redraws = Redraws(moment, folder)
        pool = asking.pool_for(redraws.model, download=download, trust=trust or ())
        run_until_signal(redraw(redraws, again, pool, payment, style))
