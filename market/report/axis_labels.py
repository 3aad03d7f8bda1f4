"""Puts the user's own names on a figure's axes."""

import textwrap

from matplotlib.figure import Figure

from market.report.drawing import CHARACTERS_PER_INCH
from market.text import one_line


def rename_axes(figure: Figure, x_label: str | None, y_label: str | None) -> None:
    """Replace the axes' names. `None` keeps a name, and an empty text removes it.

    Where a figure has two unlike panels, these are the axes of the first.
    """
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    first_names = (panels[0].get_xlabel(), panels[0].get_ylabel())
    panels = [axes for axes in panels if (axes.get_xlabel(), axes.get_ylabel()) == first_names]
    position = panels[0].get_position()
    width, height = figure.get_size_inches()

    if x_label is not None and figure.get_supxlabel():
        figure.supxlabel(_wrapped(x_label, width))
    elif x_label is not None:
        for axes in panels:
            axes.set_xlabel(_wrapped(x_label, 0.85 * position.width * width))

    if y_label is not None and figure.get_supylabel():
        figure.supylabel(_wrapped(y_label, height))
    elif y_label is not None:
        for axes in panels:
            axes.set_ylabel(_wrapped(y_label, position.height * height))


def _wrapped(text: str, inches: float) -> str:
    characters = max(int(inches * CHARACTERS_PER_INCH), 10)
    return "\n".join(textwrap.wrap(one_line(text), characters, break_on_hyphens=False))
