"""A seat taken by a stand-in: `standin:FILE`, or `standin:NAME` for one of the paper's models.

This module has the settings. `seats/stand_in/` does the forecasting.
"""

from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import Field

from market.errors import InputError, suggest
from market.seats.base import Place, Seat
from market.seats.pinned import PinnedSettings, sha256_of
from market.seats.stand_in import names
from market.seats.stand_in.names import PAPERS_MODELS, SCHEME, known_name


class StandInSettings(PinnedSettings):
    stands_for: str = Field(
        default="",
        exclude_if=lambda model: not model,
        description="The real model for which `spirits power` estimates hours and dollars.",
    )

    example = "standin:qwen3-14b"
    is_instant = True
    is_clipped = True

    @staticmethod
    def split(model: str) -> tuple[str, str]:
        """Return `("", name)` for one of the paper's models, and `(file, "")` for anything else."""
        location = model.partition(":")[2].strip()
        name = known_name(location)
        if name:
            return "", name
        return location, ""

    @staticmethod
    def short_name_of(model: str) -> str:
        file, name = StandInSettings.split(model)
        return SCHEME + (name or PurePath(file).name.removesuffix(".json"))

    @property
    def path(self) -> Path:
        file, name = self.split(self.model)
        return names.find_file(name) if name else Path(file)

    @classmethod
    def resolve_files(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        file, name = cls.split(str(table["model"]))
        if name:
            # The seat keeps the name and not the path, which differs from machine to machine.
            # `pinned` fills in an empty hash.
            return table | {"model": SCHEME + name, "sha256": table.get("sha256") or ""}

        looks_like_a_path = "/" in file or file.endswith(".json")
        if not (folder / file).is_file() and not looks_like_a_path:
            raise InputError(
                f"There is no stand-in '{file}'. {suggest(file, PAPERS_MODELS)} For one of your "
                "own, name the file that `spirits fit` wrote."
            )
        return super().resolve_files(table, folder)

    def pinned(self) -> Self:
        # To find one of the paper's models takes the authors' data and a fit. So that waits until
        # the market is known to have a place for a stand-in.
        if self.sha256 or self.file:
            return self
        return self.model_copy(update={"sha256": sha256_of(self.path)})

    def take(self, place: Place) -> Seat:
        return self.take_from(self.read_unchanged(place.number), str(self.path))

    def take_from(self, content: bytes, where: str) -> Seat:
        """Return the seat, given what its file holds. `where` names that file in errors."""
        # Imported here because it loads numpy, which would slow down every start of the program.
        from market.seats.stand_in.seat import StandInSeat, load_stand_in

        stand_in, analogues = load_stand_in(content, where)
        is_papers_model = not self.file
        return StandInSeat(self.short_name, stand_in, analogues, gives_up_its_level=is_papers_model)


SETTINGS = StandInSettings
