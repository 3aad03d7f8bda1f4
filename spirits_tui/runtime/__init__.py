"""The code that the command, the console and the Python API share."""

from market.seats.stand_in import names
from spirits_tui.runtime import datasets

# `market` does not know the user's folders, so it is told here how to find the file behind a seat
# such as `standin:qwen3-14b`.
names.find_file = datasets.stand_in_file
