"""A package names no folder of its author's, and keeps apart the things that were apart."""

from hypothesis import given, settings
from hypothesis import strategies as st

from market.package.scrubber import Scrubber

WORDS = st.text("abcXYZé019_-", max_size=6).map(lambda text: f"private{text}")
FOLDER_NAMES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)
FOLDERS = st.lists(FOLDER_NAMES, min_size=1, max_size=4).map("/".join)
PLACES = (
    "python:{}/seat.py:guess",
    "gguf:{}/model.gguf",
    "Cannot read {}/notes.txt: it is gone.",
    '{{"justification": "See\\n{}/notes.txt"}}',
    "file://{}/notes.txt",
)


@settings(max_examples=40)
@given(st.sets(FOLDERS, min_size=1, max_size=4), st.sampled_from(["/home/", "/Users/", "~/"]))
def test_every_folder_is_hidden_and_different_ones_stay_different(folders, root):
    scrubber = Scrubber()
    for place in PLACES:
        cleaned = {scrubber.clean(place.format(root + folder)) for folder in folders}
        assert cleaned == {place.format(f"folder-{n + 1}") for n in range(len(folders))}
