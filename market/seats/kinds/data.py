"""A participant in imported data. It has recorded forecasts, and cannot make new ones."""

from market.errors import InputError
from market.seats.base import Place, Seat, SeatSettings


class DataSettings(SeatSettings):
    plays_unattended = False

    @staticmethod
    def short_name_of(model: str) -> str:
        return model.removeprefix("data:")

    def take(self, place: Place) -> Seat:
        raise InputError(
            f"Seat {place.number} holds imported data, which cannot forecast. Give it to a "
            "stand-in, which `spirits fit` makes, or to a rule."
        )


SETTINGS = DataSettings
