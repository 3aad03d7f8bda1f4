"""Shows the address at which people join a class, and its QR code."""

from functools import lru_cache

import segno
from rich.text import Text

from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

QUIET_ZONE = 4
"""The light modules that the standard asks for on every side of a code."""
DARK = "#000000"
LIGHT = "#ffffff"
"""Many cameras read only dark on light, so the code ignores the theme."""
NO_ROOM = "Enlarge the terminal to see the QR code."


class JoinCode(CachedLinesWidget[str]):
    """Draws the largest code of the address that fits. One that is cut off is never drawn."""

    def draw(self, url: str, width: int, height: int, colours: Colours) -> list[Text]:
        caption = self._wrap(Text(short_address(url), "bold"), width)
        modules = _modules(url)
        # A cell is about twice as high as it is wide, so it holds two modules, one above the other.
        scale = min(width, 2 * (height - len(caption))) // len(modules)
        if scale < 1:
            lines = [*caption, *self._wrap(Text(NO_ROOM, colours.muted), width)]
        else:
            lines = [*_code_lines(modules, scale), *caption]

        blank_lines = [Text() for _ in range((height - len(lines)) // 2)]
        return blank_lines + [_centred(line, width) for line in lines]


def short_address(url: str) -> str:
    """Return what to type into a browser, such as `192.168.1.20:8400`."""
    return one_line(url).removeprefix("http://").removesuffix("/")


def code_size(url: str) -> tuple[int, int]:
    """Return the columns and rows that the smallest code of `url` takes, without the address."""
    side = len(_modules(url))
    return side, (side + 1) // 2


@lru_cache(maxsize=4)
def _modules(url: str) -> list[list[bool]]:
    """Return the code's rows with its quiet zone. A dark module is `True`."""
    code = segno.make(url, micro=False)
    return [[bool(module) for module in row] for row in code.matrix_iter(border=QUIET_ZONE)]


def _code_lines(modules: list[list[bool]], scale: int) -> list[Text]:
    pixel_rows = []
    for row in modules:
        pixel_rows += [[DARK if is_dark else LIGHT for is_dark in row]] * scale
    if len(pixel_rows) % 2:
        pixel_rows.append(pixel_rows[-1])

    lines = []
    for upper_row, lower_row in zip(pixel_rows[::2], pixel_rows[1::2], strict=True):
        line = Text()
        for upper, lower in zip(upper_row, lower_row, strict=True):
            # Many fonts leave gaps around a full block, and none around a cell's background.
            character = " " if upper == lower else "▄"
            line.append(character * scale, f"{lower} on {upper}")
        lines.append(line)
    return lines


def _centred(line: Text, width: int) -> Text:
    return Text(" " * ((width - line.cell_len) // 2)) + line
