"""`spirits figure`, which draws one figure at the size that a paper needs."""

from pathlib import Path
from typing import Annotated

import typer

from market.errors import InputError
from market.files import refuse_if_exists
from spirits_tui.cli import table_options
from spirits_tui.cli.inputs import Inputs, reads_data
from spirits_tui.cli.output import say, write_new_files

FIGURE_FORMATS = ("pdf", "svg", "png")

FigureFile = Annotated[
    Path,
    typer.Option(metavar="FILE", help="The .pdf, .svg or .png file to write. It must not exist."),
]
Kind = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The figure to draw: prices (the default), typical, outcome, phase, fan, categories, "
        "errors or shares. For trading: volume, wealth or curves. For runs of both games: games.",
    ),
]
Width = Annotated[str, typer.Option(help="The figure's width, with its unit: in, cm, mm or pt.")]
Measure = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="For the outcome and phase figures: the measure to draw. By default, bubble, or in "
        "trading rad. A phase figure also takes entropy and rd_sd.",
    ),
]
Against = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL",
        help="For the outcome figure: the setting or label to draw the measure against, such as "
        "one that a study varied. For the phase figure: two of them, as in k,j.",
    ),
]
Period = Annotated[
    int | None,
    typer.Option(
        metavar="T",
        help="For the curves figure: the period whose demand and supply to draw. By default, the "
        "one in which shares traded furthest from the fundamental.",
    ),
]
XLabel = Annotated[
    str | None, typer.Option(metavar="TEXT", help="A name for the horizontal axis, as plain text.")
]
YLabel = Annotated[
    str | None, typer.Option(metavar="TEXT", help="A name for the vertical axis, as plain text.")
]
Human = Annotated[
    bool,
    typer.Option(
        "--human", help="For the outcome figure: mark the published result of human participants."
    ),
]


def figure_format(path: Path) -> str:
    """Return the format that a file's name asks for, such as "pdf". It may be an unknown one."""
    return path.suffix.lower().removeprefix(".")


@reads_data
def figure(
    inputs: Inputs,
    out: FigureFile = Path("figure.pdf"),
    kind: Kind = None,
    width: Width = "6.5in",
    measure: Measure = None,
    against: Against = None,
    human: Human = False,
    period: Period = None,
    by: table_options.By = "group",
    where: table_options.Where = None,
    chosen: table_options.ChosenGroups = None,
    renames: table_options.Renames = None,
    include_unfinished: table_options.IncludeUnfinished = False,
    bias_level: table_options.BiasLevel = 0.05,
    bias_errors: table_options.BiasErrors = "robust",
    x_label: XLabel = None,
    y_label: YLabel = None,
) -> None:
    """Draw one figure for a paper, and print a caption for it."""
    file_format = figure_format(out)
    if file_format not in FIGURE_FORMATS:
        raise InputError(f"{out} does not say its format. End its name in .pdf, .svg or .png.")
    refuse_if_exists(out.expanduser())
    # Imported late, because matplotlib is slow to load.
    from market.report.drawing import FigureOptions, figure_bytes, width_in_inches
    from market.report.gallery import draw

    if measure:
        measure = measure.lower()
    look = FigureOptions(width_in_inches(width), measure, against, human, x_label, y_label, period)
    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished, chosen, renames)
    drawing = draw(kind, groups, look)
    write_new_files({out: figure_bytes(drawing.figure, file_format)})
    say(f"Caption: {drawing.caption}")
