"""Binary files that are damaged, or that unpack to far more than their size."""

import random
import signal
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

from market.data.importing import reader_process
from market.data.importing.options import ImportOptions
from market.data.importing.reader_process import Format, ReaderProcess
from market.data.importing.runs import import_runs
from market.data.sources import load_states
from market.errors import InputError
from tests.analysis.support import CASES
from tests.support.command import spirits

TABLE = pd.DataFrame({"period": [1, 2, 3], "price": [52.38, 57.14, 60.95], "pay": "low"})
WRITERS = {
    "parquet": TABLE.to_parquet,
    "xlsx": TABLE.to_excel,
    "dta": partial(TABLE.to_stata, version=118),
    "mat": lambda path: savemat(path, {"market": {"price": TABLE.price.to_numpy()}}),
}


@pytest.fixture(scope="module")
def read_prices():
    """Returns a function that reads a file's prices. All tests share one reader process."""
    with ReaderProcess() as reader:

        def prices_in(path):
            runs = import_runs(path, ImportOptions(), lambda warning: None, reader, None)
            return [list(run.data.prices) for run in runs]

        yield prices_in


def test_a_damaged_matlab_file_gets_a_message():
    printed = spirits("analyse", CASES / "damaged.mat", status=2)
    assert "damaged.mat is not a readable MATLAB file" in printed.stderr


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.dta", b"<stata_dta><header>", "not a readable Stata"),
        ("empty.dta", b"", "not a readable Stata"),
        ("cut.mat", b"MATLAB 5.0 MAT-file", "not a readable MATLAB"),
        ("new.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400), "7.3.*-v7"),
    ],
)
def test_unreadable_files(read_prices, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_prices(tmp_path / name)


@pytest.mark.parametrize("suffix", WRITERS)
def test_damage_anywhere_is_an_input_error_at_worst(read_prices, tmp_path, suffix):
    path = tmp_path / f"lab.{suffix}"
    WRITERS[suffix](path)
    intact = path.read_bytes()
    rng = random.Random(1)
    refused_count = 0
    for _ in range(25):
        damaged = bytearray(intact)
        for _ in range(3):
            damaged[rng.randrange(len(intact))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            read_prices(path)
        except InputError:
            refused_count += 1
    path.write_bytes(intact)
    assert refused_count and read_prices(path) == [list(TABLE.price)]


class Crash:
    """Does to the process that unpickles it what a damaged file can do to a library."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGSEGV,)


class Spin:
    """Keeps the process that unpickles it busy for ever."""

    def __reduce__(self):
        return sum, (range(10**15),)


@pytest.mark.parametrize(("fault", "message"), [(Crash, "it is damaged"), (Spin, "limit of 1 s")])
def test_a_library_that_crashes_or_never_returns_ends_only_the_reader(monkeypatch, fault, message):
    monkeypatch.setattr(reader_process, "BASE_CPU_SECONDS", 1)
    children = set(psutil.Process().children())
    with ReaderProcess() as reader, pytest.raises(InputError, match=message):
        reader.read(Format("file", fault(), "Save it again"), Path("lab.mat"), b"", bool, print)
    assert set(psutil.Process().children()) <= children


def test_one_reader_serves_a_folder_and_ends_with_it(tmp_path):
    for suffix, write in WRITERS.items():
        write(tmp_path / f"{suffix}.{suffix}")
    children = set(psutil.Process().children())
    readers = set()
    for state in load_states([tmp_path], ImportOptions(), lambda warning: None):
        assert state.prices == list(TABLE.price)
        readers |= set(psutil.Process().children()) - children
    assert len(readers) == 1 and not readers.pop().is_running()


def parquet_of_many_cells(path):
    ones = pa.array(np.ones(1_000_000, np.int8))
    pq.write_table(pa.table({"price": ones} | {f"p{seat}": ones for seat in range(30)}), path)


def parquet_of_long_cells(path):
    table = pa.table({"price": [50.0], "note": ["x" * 10_000_000]})
    with pq.ParquetWriter(path, table.schema, compression="zstd", use_dictionary=False) as writer:
        for _ in range(21):
            writer.write_table(table)


def workbook_with_a_far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = "price"
    book.active["XFD1048576"] = 1
    book.save(path)


def ods_of_repeated_cells(path):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            '<table:table table:name="a"><table:table-row table:number-rows-repeated="90000">'
            '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" '
            'office:value="1"></table:table-cell></table:table-row></table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def matlab_of_many_pages(path):
    savemat(path, {"markets": np.ones((3, 2, 30_000), np.uint8)}, do_compression=True)


def matlab_of_many_cells(path):
    savemat(path, {"a": {"b": np.ones((1000, 26_000), np.uint8)}}, do_compression=True)


def stata_that_declares_many_rows(path):
    TABLE.to_stata(path, version=118)
    content = path.read_bytes()
    start = content.index(b"<N>") + 3
    path.write_bytes(content[:start] + (10**12).to_bytes(8, "little") + content[start + 8 :])


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.parquet", parquet_of_many_cells, "25,000,000 cells"),
        ("a.parquet", parquet_of_long_cells, "unpacked, is over the limit of 200 MB"),
        ("a.xlsx", workbook_with_a_far_cell, "not a readable workbook"),
        ("a.ods", ods_of_repeated_cells, "limit of 500 MB of memory"),
        ("a.mat", matlab_of_many_pages, "20,000 arrays"),
        ("a.mat", matlab_of_many_cells, "25,000,000 cells"),
        ("a.dta", stata_that_declares_many_rows, "not a readable Stata"),
    ],
)
def test_a_small_file_that_unpacks_to_too_much_is_refused(
    read_prices, tmp_path, name, write, message
):
    write(tmp_path / name)
    assert (tmp_path / name).stat().st_size < 1_000_000
    with pytest.raises(InputError, match=message):
        read_prices(tmp_path / name)


def test_text_that_every_row_of_a_parquet_file_repeats_is_read_once(read_prices, tmp_path):
    """Written out, it would be 2 GB."""
    note = pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["x" * 2_000_000])
    table = pa.table({"price": [50.0] * 1000, "note": note})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False)
    assert read_prices(tmp_path / "a.parquet") == [[50.0] * 1000]
