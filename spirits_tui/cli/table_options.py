"""The options that choose and group runs, and that say how a table is printed."""

from typing import Annotated, Literal

import typer

from spirits_tui.cli.output import Style

# The analysis has this type too, but importing it from there would slow down start-up.
StandardErrors = Literal["robust", "classic", "hc3", "hac"]

By = Annotated[
    str,
    typer.Option(
        metavar="COLUMN",
        help="Group the runs by this setting or column of the data, such as temperature. "
        "Separate several with commas.",
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LABEL=VALUE",
        help="Keep only the runs with this value of a setting or column. != drops them instead, "
        "and * matches any text. Repeatable.",
    ),
]
ChosenGroups = Annotated[
    list[str] | None,
    typer.Option(
        "--group",
        metavar="NAME",
        help="Keep only this group. Repeat it to keep several, in that order.",
    ),
]
Renames = Annotated[
    list[str] | None,
    typer.Option("--name", metavar="OLD=NEW", help="Rename a group in the output. Repeatable."),
]
IncludeUnfinished = Annotated[
    bool,
    typer.Option(
        "--include-unfinished", help="Also use unfinished runs, as far as they were played."
    ),
]
BiasLevel = Annotated[
    float,
    typer.Option(
        min=1e-9, max=0.5, help="The significance level of the test for biased forecasts."
    ),
]
BiasErrors = Annotated[
    StandardErrors,
    typer.Option(
        help="The standard errors of the test for biased forecasts. `classic` is the plain F-test."
    ),
]
Alternative = Annotated[
    Literal["two-sided", "greater", "less"],
    typer.Option(
        help="The test's alternative hypothesis. `greater` is that the first group's values are "
        "the higher."
    ),
]
Format = Annotated[
    Style,
    typer.Option(
        "--format",
        help="How to print the table. `latex` is a bare tabular, and `journal` a whole LaTeX "
        "table with its caption and note.",
    ),
]
ShownColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--columns",
        metavar="NAME,NAME",
        help="Print only these columns of the table, in this order, as in runs,rd,bubble.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Short for --format json.")]
Caption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="A title for the table, in place of its own.")
]
