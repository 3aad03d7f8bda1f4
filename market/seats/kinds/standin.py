"""A seat taken by a stand-in: `standin:FILE`, or `standin:NAME` for one of the paper's models."""

from pathlib import Path, PurePath
from typing import Any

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
        description="The model whose hours and dollars `spirits power` reckons with.",
    )

    example = "standin:qwen3-14b"
    is_instant = True
    is_clipped = True

    @staticmethod
    def split(model: str) -> tuple[str, str]:
        location = model.partition(":")[2].strip()
        return ("", name) if (name := known_name(location)) else (location, "")

    @staticmethod
    def short_name_of(model: str) -> str:
        file, name = StandInSettings.split(model)
        return SCHEME + (name or PurePath(file).name.removesuffix(".json"))

    @property
    def path(self) -> Path:
        file, name = self.split(self.model)
        return names.find_file(name) if name else Path(file)

    @classmethod
    def anchored(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        file, name = cls.split(str(table["model"]))
        if name:
            pin = table.get("sha256") or sha256_of(names.find_file(name))
            return table | {"model": SCHEME + name, "sha256": pin}
        if not (folder / file).is_file() and "/" not in file and not file.endswith(".json"):
            raise InputError(
                f"There is no stand-in '{file}'. {suggest(file, PAPERS_MODELS)} For one of your "
                "own, name the file that `spirits fit` wrote."
            )
        return super().anchored(table, folder)

    def take(self, place: Place) -> Seat:
        from market.seats.stand_in.seat import StandInSeat, load  # slow: it brings numpy

        stand_in, analogues = load(self.read(place.number), str(self.path))
        is_the_papers = not self.file
        return StandInSeat(self.short_name, stand_in, analogues, gives_up_its_level=is_the_papers)


SETTINGS = StandInSettings
