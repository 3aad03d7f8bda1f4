"""What the launcher and the editor say about a market before it starts."""

import asyncio

from rich.text import Text

from market.record.recordings import Recording
from market.settings.plan import Plan
from market.text import one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.dialogs import Choice, ChoiceDialog
from spirits_tui.runtime.consent import reasons_to_confirm
from spirits_tui.runtime.estimates import expected_cost, expected_memory, expected_time
from spirits_tui.runtime.readiness import retirements, seat_readiness
from widgets.colours import Colours


def describe_estimates(plan: Plan, gpu: bool, colours: Colours) -> Text:
    facts = {
        "time": expected_time([(plan, plan.settings.periods)], gpu),
        "cost": str(expected_cost(plan)),
        "memory": expected_memory(plan),
    }
    return Text("\n").join(
        Text.assemble((f"{key:<8}", colours.muted), value) for key, value in facts.items() if value
    )


def describe_plan(plan: Plan, gpu: bool, colours: Colours) -> Text:
    settings = plan.settings
    lines = [Text(one_line(settings.lineup), "bold"), Text(one_line(plan.about)), Text()]
    for seat in {seat.model: seat for seat in settings.model_seats.values()}.values():
        ready, words = seat_readiness(seat)
        lines.append(
            Text.assemble(
                f"{one_line(seat.label):<20} ", (words, colours.good if ready else colours.warning)
            )
        )
    lines += [Text(notice, colours.muted) for notice in retirements(settings)]
    layout = ""
    if settings.models:
        layout = f", {settings.layout} layout"
        lines.append(Text())
    lines += [
        Text.assemble((f"{'market':<8}", colours.muted), f"{settings.periods} periods{layout}")
    ]
    return Text("\n").join([*lines, describe_estimates(plan, gpu, colours)])


def describe_recording(recording: Recording, colours: Colours) -> Text:
    lines = [
        Text("A recorded market", "bold"),
        Text(recording.about),
        Text(),
        Text("It replays with no model and no download. Press f to fork it."),
        Text(),
        Text.assemble(("played by  ", colours.muted), recording.command),
    ]
    return Text("\n").join(lines)


async def confirm_start(app: Host, plan: Plan) -> None:
    """One key starts a market, unless it costs money or a long download."""
    reasons = await asyncio.to_thread(reasons_to_confirm, plan)
    dialog = ChoiceDialog(
        "Start this market?",
        "\n\n".join(reasons),
        [Choice("escape", "Not now"), Choice("y", "Start")],
    )
    if not reasons or await app.push_screen_wait(dialog) == "y":
        app.start_market(plan)
