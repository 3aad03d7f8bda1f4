"""Every text file that a user gives us is read alike, however it was saved."""

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from backends.catalogue import resolve
from backends.decoding import decode
from backends.home import config_dir
from backends.protocol import BackendError
from market.errors import InputError
from market.files import read_text
from market.settings.plan import load_plan
from market.study.design import load_study

UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
WORDS = "Café “Ä” – €5"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\x00\r\ufeff"), max_size=20))
@example("period;price\n1;€5\n2;€6\n")
@example("run,pay\n1,ÜÖ\n")
@example("# coding: cp1252\nname = 'é'")
def test_short_unicode_text_is_read_as_it_was_written(text):
    assert [decode(text.encode(encoding)) for encoding in UNICODE] == [text] * 3


@given(st.text(st.characters(codec="cp1252", min_codepoint=32), max_size=20))
@example("€")
@example("ÅÄÖ")
def test_short_windows_text_is_read_as_it_was_written(text):
    content = f"a={text}".encode("cp1252")
    # A few pairs, such as Ã©, are also a character of UTF-8, which is then the likelier reading.
    assume(content.decode("utf-8", "replace").encode() != content or content.isascii())
    assert decode(content) == f"a={text}"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_large_file(encoding):
    text = "1,2\n" * 3_000_000 + "Zürich"
    assert decode(text.encode(encoding))[-6:] == "Zürich"


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_markets_studies_prompts_and_the_catalogue(tmp_path, encoding):
    files = {
        tmp_path / "words.txt": WORDS,
        tmp_path / "own" / "news.jinja": WORDS,
        tmp_path / "market.toml": (
            f'name = "{WORDS}"\nseats = "rule:naive"\ninstructions = "words.txt"\ntemplates = "own"'
        ),
        tmp_path / "study.toml": f'repeats = 1\n[groups]\n"{WORDS}" = "rule:naive"',
        config_dir() / "catalogue.toml": f'[mine]\nsource = "openai:mine"\nabout = "{WORDS}"',
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding, newline="\r\n")
    plan = load_plan(tmp_path / "market.toml")
    assert plan.name == plan.templates.instructions == plan.templates.texts["news"].strip() == WORDS
    assert [cell.group for cell in load_study(tmp_path / "study.toml").cells] == [WORDS]
    assert resolve("mine").about == WORDS


@pytest.mark.parametrize("content", [b"\x81\x8d\xff", b"PK\x03\x04\x00\x00"])
def test_what_is_no_text_is_refused(content):
    path = config_dir() / "catalogue.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a text file"):
        read_text(path)
    with pytest.raises(BackendError, match=r"catalogue\.toml is not"):
        resolve("mine")
