"""What the command, the console and the API share when they go back to a seat's answer.

The rules of `consent.py` hold here too. A run file may be a stranger's, so the model that it names
is not downloaded, paid for or sent a key until the user has agreed to that.
"""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from backends.home import asked_dir
from backends.pool import ModelPool
from backends.protocol import BackendError, Completion, Request
from backends.remote.prices import tariff_for
from market.asking.moment import Moment, moment_of
from market.asking.presenters import presenter_of
from market.asking.recalled import RecalledModel
from market.asking.talk import Talk, ready_questions
from market.data.sources import is_run_file
from market.errors import InputError
from market.play.cost import dollars
from market.record.runfile import read_run
from market.text import counted
from spirits_tui.runtime import datasets
from spirits_tui.runtime.code_and_hosts import describe_hosts_of_seats
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.notices import about_reply
from spirits_tui.runtime.quote import Quote, require_valid_budget


def load_moment(run: Path, seat: int, period: int) -> Moment:
    """Return an answer from a run file, a run's id or a recording's name. The file is only read."""
    path = datasets.locate(run)
    if not is_run_file(path):
        raise InputError(
            f"{path} is not a run file. Imported data have no record of what a seat was sent, so "
            "name a run that this program played."
        )
    return moment_of(read_run(path), seat, period)


def journal_folder(folder: str | Path | None) -> Path:
    return Path(folder).expanduser() if folder else asked_dir()


def questions_or_default(talk: Talk, questions: Sequence[str]) -> Sequence[str]:
    """Return the questions. A rule or a stand-in needs none, and a model must be given one."""
    if questions:
        return questions
    if talk.model is None:
        return [presenter_of(talk.moment).how_question]
    examples = ", ".join(f'"{question}"' for question in ready_questions(talk.moment))
    raise InputError(f"Give a question to ask, such as one of these: {examples}")


def pool_for(model: RecalledModel | None, *, download: bool, trust: Collection[str]) -> ModelPool:
    """Return a pool with only the consent that `--download` and `--trust` give for this model."""
    if model is None:
        return ModelPool()
    try:
        consent = Consent.to_stored_seat(
            model.moment.market, model.settings, download=download, trust=trust
        )
    except BackendError:
        # A journal can answer for a model that is unknown here. Opening it raises this again.
        return ModelPool()
    return consent.give(ModelPool())


def quote_for(model: RecalledModel, requests: Sequence[Request]) -> Quote | None:
    """Return what the requests will cost, or `None` if they are free or the budget covers them.

    The first call for a paid model is slow, because it loads the table of prices.
    """
    if not requests:
        return None
    tariff = tariff_for(model.settings)
    if tariff and tariff.is_free:
        return None

    calls = f"This makes {counted(len(requests), 'call')} to {model.settings.short_name}"
    hosts = " ".join(describe_hosts_of_seats([model.settings]))
    if tariff is None:
        return Quote(f"{calls}, whose price is unknown, so no budget can be kept. {hosts}", None)
    budget = model.budget_for(requests, tariff)
    if model.budget is not None and budget <= model.budget:
        return None
    return Quote(
        f"{calls}. Expected cost: {model.estimate(requests, tariff)}. The budget for all questions "
        f"and draws about this answer will be {dollars(budget)}, of which "
        f"{dollars(model.meter.spent)} is spent. {hosts}",
        budget,
    )


def quote_to_confirm(
    model: RecalledModel | None, requests: Sequence[Request], budget: float | None, *, yes: bool
) -> Quote | None:
    """Apply `--budget` and `--yes`, and return a quote only if neither agrees to the cost.

    A `budget` is itself an agreement to spend that much. `yes` takes the budget of the quote.
    """
    require_valid_budget(budget)
    if model is None:
        return None
    if budget is not None:
        model.budget = budget
        return None
    quote = quote_for(model, requests)
    if quote and yes:
        model.budget = quote.budget
        return None
    return quote


def notices_about(moment: Moment, replies: Iterable[Completion]) -> list[str]:
    """Return the distinct ways in which the replies were not made as the seat's settings ask."""
    notices = []
    for reply in replies:
        try:
            notices += about_reply(moment.market.model_seats[moment.seat], reply)
        except BackendError:
            # The reply is from the journal, and this machine's catalogue no longer has its model.
            notices += reply.notes
    return list(dict.fromkeys(notices))
