"""Lists that ignore Enter, so that their screen can bind it and name it in the footer.

A priority binding on the screen would do that too. But it overtakes keys that are still queued,
so after a quick Down and Enter it would act on the row that the user has just left.
"""

from rich.text import Text
from textual.widgets import DataTable, OptionList


class MenuList(OptionList):
    """An option list that passes Enter on to its screen."""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "select"


class RunTable(DataTable[Text]):
    """A table with a row cursor that passes Enter on to its screen."""

    def __init__(self) -> None:
        # "renderable" lets the cells keep their own colours under the cursor.
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "select_cursor"
