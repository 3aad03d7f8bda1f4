"""What the console's screens have in common."""

from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from textual.screen import Screen

from market.text import inert

if TYPE_CHECKING:
    from spirits_tui.app import SpiritsApp

Result = TypeVar("Result")


class SpiritsScreen(Screen[Result]):
    """The help is made from `ABOUT` and from the bindings that have a tooltip."""

    ABOUT: ClassVar[str] = ""

    @property
    def spirits(self) -> "SpiritsApp":
        return cast("SpiritsApp", self.app)

    def tell(self, text: str, seconds: float = 4) -> None:
        self.notify(inert(text), markup=False, timeout=seconds)
