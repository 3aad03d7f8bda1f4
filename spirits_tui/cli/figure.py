"""`spirits figure`."""

from pathlib import Path
from typing import Annotated

import typer

from market.errors import InputError
from market.files import refuse_existing
from spirits_tui.cli import data
from spirits_tui.cli.common import write_new_files
from spirits_tui.cli.stderr import say

FORMATS = ("pdf", "svg", "png")
KIND_HELP = "prices (the default), typical, outcome, fan, categories, errors or shares."


@data.reads_data
def figure(
    inputs: data.Inputs,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="PDF, SVG or PNG. Never overwritten.")
    ] = Path("figure.pdf"),
    kind: Annotated[str | None, typer.Option(metavar="NAME", help=KIND_HELP)] = None,
    width: Annotated[str, typer.Option(help="With its unit: in, cm, mm or pt.")] = "6.5in",
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="The outcome to draw: bubble, unless given.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Draw the outcome against this value.")
    ] = None,
    human: Annotated[
        bool, typer.Option("--human", help="Mark the published outcome of people.")
    ] = False,
    by: data.By = "group",
    where: data.Where = None,
    chosen: data.Chosen = None,
    names: data.Names = None,
    include_unfinished: data.Unfinished = False,
    bias_level: data.BiasLevel = 0.05,
    bias_errors: data.BiasErrors = "robust",
) -> None:
    """Draw one figure for a paper, and print a caption for it."""
    if (suffix := out.suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"{out} does not say its format. End its name in .pdf, .svg or .png.")
    refuse_existing(out.expanduser())
    from market.report.drawing import Look, inches, saved
    from market.report.gallery import draw

    look = Look(inches(width), measure and measure.lower(), against, human)
    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished, chosen, names)
    drawn = draw(kind, groups, look)
    write_new_files({out: saved(drawn.figure, suffix)})
    say(f"Caption: {drawn.caption}")
