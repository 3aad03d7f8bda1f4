"""The files that a class keeps beside its run files. They name people, and hold no runs."""

from pathlib import Path

JOURNAL = "class.journal"
PEOPLE_LIST = "people.csv"
FIRST_COLUMNS = ("name", "outside_id", "group", "seat")
"""The list of people is known by these, wherever it has been copied to."""


def is_list_of_people(path: Path) -> bool:
    if path.name != PEOPLE_LIST:
        return False
    try:
        with path.open("rb") as file:
            return ",".join(FIRST_COLUMNS).encode() in file.readline(200)
    except OSError:
        return False
