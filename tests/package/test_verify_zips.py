"""What `spirits verify` refuses to open."""

import stat
import tempfile
import zipfile

import pytest

from market.package.verify import opening
from spirits_tui import api
from tests.support.command import spirits


@pytest.fixture(autouse=True)
def unpacking_folder(tmp_path, monkeypatch):
    """Unpack deep in the test's own folder, and check that nothing is left or gets out."""
    folder = tmp_path / "outer" / "temporary"
    folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert list((tmp_path / "outer").rglob("*")) == [folder]


def zip_of(folder, *members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(folder / "package.zip", "w", method) as archive:
        for member in ("manifest.json", *members):
            archive.writestr(member, "0" * 1000)
    return folder / "package.zip"


def refusal(path):
    return spirits("verify", path, status=2).stderr


@pytest.mark.parametrize("name", ["../../out", "a/../../../out", "{tmp}/outer/out", "..\\out"])
def test_a_path_that_leads_out_is_refused(name, tmp_path):
    assert "not a plain path" in refusal(zip_of(tmp_path, name.format(tmp=tmp_path)))


def test_links_clashes_and_odd_compression_are_refused(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    assert "is a link" in refusal(zip_of(tmp_path, link))
    assert "two entries for one path" in refusal(zip_of(tmp_path, "a", "a/b"))
    assert "Deflate" in refusal(zip_of(tmp_path, method=zipfile.ZIP_BZIP2))


def test_the_limits_hold(tmp_path, monkeypatch):
    assert "over 16 folders deep" in refusal(zip_of(tmp_path, "a/" * 16 + "b"))
    monkeypatch.setattr(opening, "MAX_BYTES", 2999)
    assert "it would take over" in refusal(zip_of(tmp_path, "a", "b"))
    monkeypatch.setattr(opening, "MAX_FILES", 2)
    assert "it has over 2 files" in refusal(zip_of(tmp_path, "a", "b"))


def test_what_is_no_package_gets_a_cause_and_a_remedy(tmp_path):
    assert "There is no package at" in refusal(tmp_path / "missing")
    assert "has no manifest.json" in refusal(tmp_path)
    path = zip_of(tmp_path)
    assert "is not a package's manifest" in refusal(path)
    path.write_bytes(path.read_bytes()[:50])
    assert "is not a zip, or is damaged" in refusal(path)
    with pytest.raises(api.InputError, match="Give 0 or more"):
        api.verify(path, replay=-1)
