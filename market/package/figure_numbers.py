"""Reads the numbers that a figure shows back out of it, so that two drawings can be compared.

They come from what was drawn, so every kind of figure is covered. Only the data are taken, and
nothing that depends on fonts or on the layout.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle


def panels_of(figure: Figure) -> list[dict[str, Any]]:
    """Return each panel's title and what is drawn in it. A colour bar is no panel."""
    return [_panel(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]


def _panel(axes: Axes) -> dict[str, Any]:
    drawn: dict[str, list[Any]] = {
        "lines": [_listed(line.get_xydata()) for line in axes.lines],
        "bars": [],
        "points": [],
        "segments": [],
        "areas": [],
        "cells": [_listed(image.get_array()) for image in axes.images],
        "texts": [text.get_text() for text in axes.texts],
    }
    for patch in axes.patches:
        if isinstance(patch, Rectangle):
            drawn["bars"].append(_listed([*patch.get_xy(), patch.get_width(), patch.get_height()]))
    for collection in axes.collections:
        kind, numbers = _collection_numbers(collection)
        drawn[kind].append(numbers)
    return {"title": axes.get_title()} | {kind: items for kind, items in drawn.items() if items}


def _collection_numbers(collection: Collection) -> tuple[str, Any]:
    if isinstance(collection, PathCollection):
        return "points", _listed(collection.get_offsets())
    if isinstance(collection, QuadMesh):
        return "cells", _listed(collection.get_array())
    kind = "segments" if isinstance(collection, LineCollection) else "areas"
    return kind, [_listed(path.vertices) for path in collection.get_paths()]


def _listed(values: Any) -> Any:
    """Return an array as nested lists, with `None` where it has no finite number."""
    numbers: Any = np.ma.filled(np.ma.asarray(values, float), np.nan)
    cells = numbers.astype(object)
    cells[~np.isfinite(numbers)] = None
    return cells.tolist()
