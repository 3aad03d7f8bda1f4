"""What the console offers when a market stops. There is always a way on."""

from collections.abc import Sequence

from backends.catalogue import entries, resolve
from backends.protocol import DownloadError, NoRoomError, Offer
from market.errors import BudgetReached, MarketStopped
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.rule import RULE_SEATS
from market.settings.changes import change_market, change_seat
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog, Field, FormDialog
from spirits_tui.runtime.player import Player
from spirits_tui.runtime.requirements import describe_smaller, with_smaller_models


def seat_names() -> list[str]:
    return [*entries(), *RULE_SEATS]


def check_models(settings: MarketSettings) -> MarketSettings:
    for model in settings.models:
        resolve(model)
    return settings


async def offer_remedies(app: Host, player: Player) -> None:
    while player.error:
        settings = player.state.settings
        changed = None
        match await app.push_screen_wait(_stop_dialog(player)):
            case "r":
                player.retry()
            case "c":
                changed = await app.push_screen_wait(_model_dialog(settings, _stuck_seats(player)))
            case "b":
                changed = await app.push_screen_wait(_budget_dialog(settings))
            case "f" if isinstance(player.error, NoRoomError):
                changed = await _choose_offer(app, settings, player.error.offers)
            case "s" if smaller := _smaller_market(player):
                return app.start_market(smaller)
            case "m":
                app.open()
                return None
            case "q":
                return app.exit()
            case _:
                return None
        if changed:
            player.change(changed)
    return None


async def _choose_offer(
    app: Host, settings: MarketSettings, offers: Sequence[Offer]
) -> MarketSettings | None:
    numbered = {str(number): offer for number, offer in enumerate(offers, 1)}
    lines = [f"{key}. With {offer.words}" for key, offer in numbered.items()]
    text = "\n".join([*lines, "", "Each may change what the seats write, and is recorded."])
    choices = [Choice("escape", "Back"), *(Choice(key, "Use") for key in numbered)]
    chosen = numbered.get(await app.push_screen_wait(ChoiceDialog("Make it fit", text, choices)))
    return with_offer(settings, chosen) if chosen else None


def with_offer(settings: MarketSettings, offer: Offer) -> MarketSettings:
    """API seats take no memory, so they stay as they are."""
    of_seats = dict(offer.changes)
    layout = of_seats.pop("layout", None)
    seats = [
        seat.model_copy(update=of_seats)
        if isinstance(seat, ModelSettings) and resolve(seat.model).is_local
        else seat
        for seat in settings.seats
    ]
    return change_market(settings, {"seats": seats, "layout": layout})


def _smaller_market(player: Player) -> Plan | None:
    """What to offer in place of a new market whose model does not fit, or cannot be fetched."""
    state = player.state
    is_new = not player.run.started and not state.header.parent
    if is_new and isinstance(player.error, DownloadError | NoRoomError):
        return with_smaller_models(Plan(state.settings, state.header.templates))
    return None


def _stuck_seats(player: Player) -> tuple[int, ...]:
    """Those of the last stop, also when the model put in their place has failed to start."""
    if isinstance(player.error, MarketStopped):
        return player.error.seats
    return player.state.stopped.seats if player.state.stopped else ()


def _stop_dialog(player: Player) -> ChoiceDialog:
    error = player.error
    started = player.run.started
    text = str(error)
    choices = [Choice("r", "Retry")]
    if isinstance(error, BudgetReached):
        choices = [Choice("b", "Raise the budget")]
    elif isinstance(error, NoRoomError):
        if error.offers:
            choices.insert(0, Choice("f", "Make it fit"))
    elif _stuck_seats(player):
        choices.append(Choice("c", "Change model"))
    if smaller := _smaller_market(player):
        text += f"\n\n{describe_smaller(smaller)}"
        choices.insert(0, Choice("s", "Smaller"))
    if started:
        text += "\n\nEvery answer so far is kept."
    title = "The market stopped" if started else "The market cannot start"
    return ChoiceDialog(
        title, text, [*choices, Choice("m", "Markets"), Choice("q", "Quit")], trouble=True
    )


def _model_dialog(settings: MarketSettings, seats: tuple[int, ...]) -> FormDialog[MarketSettings]:
    def parse(model: str) -> MarketSettings:
        changed = settings
        for seat in seats:
            changed = change_seat(changed, seat, {"model": model})
        return check_models(changed)

    text = f"The new model for seat {', '.join(map(str, seats))}. The run file notes the change."
    return FormDialog("Change model", text, [Field("Model", suggestions=seat_names())], parse)


def _budget_dialog(settings: MarketSettings) -> FormDialog[MarketSettings]:
    def parse(amount: str) -> MarketSettings:
        return change_market(settings, {"budget": amount.removeprefix("$")})

    return FormDialog(
        "Raise the budget",
        "For the whole run.",
        [Field("US dollars", f"{settings.budget:g}")],
        parse,
    )
