"""The remedies that the console offers when a market stops or cannot start."""

from collections.abc import Sequence

from backends.catalogue import entries, resolve
from backends.protocol import DownloadError, NoRoomError, Offer
from market.errors import BudgetReached, MarketStopped
from market.games.base import Game
from market.seats.kinds.model import ModelSettings
from market.settings.changes import change_market, change_seat
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog, Field, FormDialog
from spirits_tui.runtime.player import Player
from spirits_tui.runtime.requirements import describe_smaller, with_smaller_models


def seat_names(game: Game) -> list[str]:
    """Return what a model field suggests: the catalogue's models and the game's rules."""
    return [*entries(), *game.rule.descriptions]


def check_models(settings: MarketSettings) -> MarketSettings:
    """Return the settings unchanged, or raise an error if they name an unknown model."""
    for model in settings.models:
        resolve(model)
    return settings


async def offer_remedies(app: Host, player: Player) -> None:
    """Show why the market stopped, and carry out the remedy that the user chooses.

    If the user cancels a remedy's own dialog, the first dialog is shown again.
    """
    while player.error:
        settings = player.state.settings
        new_settings = None
        match await app.push_screen_wait(_stop_dialog(player)):
            case "r":
                player.retry()
            case "c":
                dialog = _model_dialog(settings, _stuck_seats(player))
                new_settings = await app.push_screen_wait(dialog)
            case "b":
                new_settings = await app.push_screen_wait(_budget_dialog(settings))
            case "f" if isinstance(player.error, NoRoomError):
                new_settings = await _choose_offer(app, settings, player.error.offers)
            case "s":
                smaller_plan = _smaller_market(player)
                if smaller_plan:
                    app.start_market(smaller_plan)
                return
            case "m":
                app.open()
                return
            case "q":
                app.exit()
                return
            case _:
                return
        if new_settings:
            # This also clears the error, which ends the loop.
            player.change(new_settings)


async def _choose_offer(
    app: Host, settings: MarketSettings, offers: Sequence[Offer]
) -> MarketSettings | None:
    """Ask which way of saving memory to take. Return the settings with it, or `None`."""
    offers_by_key = {str(number): offer for number, offer in enumerate(offers, 1)}
    lines = []
    choices = [Choice("escape", "Back")]
    for key, offer in offers_by_key.items():
        lines.append(f"{key}. With {offer.words}")
        choices.append(Choice(key, "Use"))
    lines += ["", "Each may change what the seats write, and is recorded."]

    key = await app.push_screen_wait(ChoiceDialog("Make it fit", "\n".join(lines), choices))
    if key not in offers_by_key:
        return None
    return with_offer(settings, offers_by_key[key])


def with_offer(settings: MarketSettings, offer: Offer) -> MarketSettings:
    """Return the settings with an offer to save memory applied to the seats of local models.

    Other seats use no memory for a model, so they stay as they are.
    """
    seat_changes = dict(offer.changes)
    # The layout is a setting of the market. All the offer's other changes are settings of a seat.
    layout = seat_changes.pop("layout", None)
    seats = list(settings.seats)
    for index, seat in enumerate(seats):
        if isinstance(seat, ModelSettings) and resolve(seat.model).is_local:
            seats[index] = seat.model_copy(update=seat_changes)
    return change_market(settings, {"seats": seats, "layout": layout})


def _smaller_market(player: Player) -> Plan | None:
    """Return the same market with smaller models, if that would solve the player's error.

    It is offered only in place of a new market whose model does not fit, or cannot be downloaded.
    """
    state = player.state
    is_new = not player.run.started and not state.header.parent
    if is_new and isinstance(player.error, DownloadError | NoRoomError):
        return with_smaller_models(Plan(state.settings, state.header.templates))
    return None


def _stuck_seats(player: Player) -> tuple[int, ...]:
    """Return the seats that stopped the market."""
    if isinstance(player.error, MarketStopped):
        return player.error.seats
    # The error may be that their new model failed to start. The last stop still names the seats.
    last_stop = player.state.stopped
    return last_stop.seats if last_stop else ()


def _stop_dialog(player: Player) -> ChoiceDialog:
    """Return the dialog that shows the player's error, with the remedies that suit it."""
    error = player.error
    paragraphs = [str(error)]
    choices = []

    smaller_plan = _smaller_market(player)
    if smaller_plan:
        paragraphs.append(describe_smaller(smaller_plan))
        choices.append(Choice("s", "Smaller"))

    if isinstance(error, BudgetReached):
        choices.append(Choice("b", "Raise the budget"))
    elif isinstance(error, NoRoomError):
        if error.offers:
            choices.append(Choice("f", "Make it fit"))
        choices.append(Choice("r", "Retry"))
    else:
        choices.append(Choice("r", "Retry"))
        if _stuck_seats(player):
            choices.append(Choice("c", "Change model"))
    choices += [Choice("m", "Markets"), Choice("q", "Quit")]

    if player.run.started:
        title = "The market stopped"
        paragraphs.append("Every answer so far is kept.")
    else:
        title = "The market cannot start"
    return ChoiceDialog(title, "\n\n".join(paragraphs), choices, is_warning=True)


def _model_dialog(settings: MarketSettings, seats: tuple[int, ...]) -> FormDialog[MarketSettings]:
    """Return a form that gives `seats` to another model."""

    def parse(model: str) -> MarketSettings:
        new_settings = settings
        for seat in seats:
            new_settings = change_seat(new_settings, seat, {"model": model})
        return check_models(new_settings)

    seat_numbers = ", ".join(map(str, seats))
    text = f"The new model for seat {seat_numbers}. The run file notes the change."
    fields = [Field("Model", suggestions=seat_names(settings.rules_of_game))]
    return FormDialog("Change model", text, fields, parse)


def _budget_dialog(settings: MarketSettings) -> FormDialog[MarketSettings]:
    """Return a form that sets a new budget."""

    def parse(amount: str) -> MarketSettings:
        return change_market(settings, {"budget": amount.removeprefix("$")})

    fields = [Field("US dollars", f"{settings.budget:g}")]
    return FormDialog("Raise the budget", "For the whole run.", fields, parse)
