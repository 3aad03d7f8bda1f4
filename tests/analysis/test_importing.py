"""Plain tables as people save them, and our own exports read reloaded."""

import io
import random
from pathlib import Path

import pandas as pd
import pytest

from market.data.export import rows, write_csv
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.errors import InputError
from market.play.fork import branch_off
from market.record.entries import Imported
from market.record.state import fold
from tests.support.scripted import Scripted, answer, play

RELEASED = Path(__file__).parents[1] / "fixtures" / "released" / "4888feb"
PRICES = [50.48, 52.86, 59.05, 1003.5]
FORECASTS = [[48, 49, 51.5, 58], [52, 51, 53.5, 60]]
WIDE = "period,price,Ann,Bo\n" + "".join(
    f"{period},{price},{ann},{bo}\n"
    for period, price, ann, bo in zip("1234", PRICES, *FORECASTS, strict=True)
)
LONG = "run_id,time_step,agent_id,predicted_price,actual_price\n" + "".join(
    f"7,{t},{seat},{FORECASTS[seat][t]},{PRICES[t]}\n" for t in range(4) for seat in (0, 1)
)


def load(path, content=None, warnings=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    if warnings is None:
        warnings = []
    return list(load_states([path], ImportOptions(**options), warnings.append))


def prices_and_forecasts(state):
    return state.prices, [seat.forecasts for seat in state.seats.values()]


def shuffled(text):
    heading, *lines = text.splitlines(True)
    return heading + "".join(random.Random(1).sample(lines, len(lines)))


@pytest.mark.parametrize("clean", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize(
    "save",
    [
        str,
        shuffled,
        str.upper,
        lambda text: text.replace(",", ";").replace(".", ",").replace("1003,5", "1.003,50"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace(",", "  "),
        lambda text: text.replace("\n", ",,\r\n").encode("utf-8-sig"),
        lambda text: ("Café prices, 2008\n\n" + text.replace("\n", "\n\n") + "Total,,9\n").encode(
            "cp1252"
        ),
        lambda text: f"```csv\n{text}```\n",
        lambda text: text.replace("\n", ",\n").replace(",\n", ",treatment\n", 1),
        lambda text: "sep=|\n" + text.replace(",", " | "),
        lambda text: text.replace("1003.5", '"$1,003.50"').replace("_", " "),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, clean, save):
    [state] = load(tmp_path / "data.csv", save(clean))
    assert prices_and_forecasts(state) == (PRICES, FORECASTS)


def test_parquet_and_workbooks(tmp_path):
    long, wide = (pd.read_csv(io.StringIO(text)) for text in (LONG, WIDE))
    long.astype({"actual_price": "float32"}).to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        pd.DataFrame({"Read me": []}).to_excel(book, sheet_name="Notes")
        for name in ("Group 1", "Group 2"):
            wide.to_excel(book, sheet_name=name, startrow=2, startcol=1)
    states = load(tmp_path)
    assert [state.id for state in states] == ["7", "Group 1", "Group 2"]
    assert all(prices_and_forecasts(state) == (PRICES, FORECASTS) for state in states)


@pytest.mark.parametrize(
    "text", ["price\n50,5\n61\n", "Market price\n50.5\n61\n", "t;Price (EUR)\n2;61\n1;50,5"]
)
def test_prices_alone(tmp_path, text):
    assert prices_and_forecasts(*load(tmp_path / "p.csv", text)) == ([50.5, 61], [])


def test_columns_and_the_decimal_mark_can_be_named(tmp_path):
    text = "when;koers;x;y\n1;1.050;1.040;9\n"
    columns = {"period": "when", "price": "Koers", "forecast": "x"}
    with pytest.raises(InputError, match=r"row 2: '1\.050'.*--decimal"):
        load(tmp_path / "d.csv", text, columns=columns)
    assert prices_and_forecasts(*load(tmp_path / "d.csv", columns=columns, decimal="comma")) == (
        [1050],
        [[1040]],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("2,52.86,49,51\n", ""), "row 3: .*period 2 is missing"),
        (WIDE + "2,52.86,49,51\n", "row 6: .*duplicate of period 2, first seen in row 3"),
        (WIDE.replace("52.86", ""), "row 3: .*period 2 has no price"),
        (WIDE.replace(",49,", ",4x9,"), "row 3: '4x9' under 'Ann' is not a number"),
        (WIDE.replace(",49,", ",-49,"), "row 3: .*negative"),
        (WIDE.replace("52.86", "52,86"), "row 3: it has 5 cells"),
        (WIDE.replace("2,52", "2.5,52"), "row 3: .*not a whole number"),
        (WIDE.replace("\n4,", "\n#REF!,"), "row 5: '#REF!' under 'period' is not a number"),
        ("\n", "is empty"),
        (LONG.replace("51,52.86", "51,53"), "row 4: .*two prices"),
        (LONG + "7,0,0,1,50.48\n", "row 10: .*duplicate"),
        (LONG.replace("\n7,1,1", "\n,1,1"), "row 5: the run is blank"),
        ("price,market price\n1,2", "--column price=NAME"),
        ("a,b\n1,2", "--column price=NAME"),
        ("period,price\n", "no rows"),
        ("period,price,1\n1,,50\n", "Check the files named above"),
        ("PAR1 cut short", "Parquet"),
        ("PK\x03\x04 cut short", "workbook"),
    ],
)
def test_what_is_wrong_is_named_with_its_file_and_row(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"bad\.csv.*{message}"):
        load(tmp_path / "bad.csv", text)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(InputError, match="200 MB"):
        load(tmp_path / "huge.csv")


async def test_our_export_comes_back_whole_and_an_off_by_one_is_noticed(tmp_path):
    provider = Scripted(
        lambda seat, request: answer(request, 5000 if seat == 1 else request.seed % 99, "=1+1")
    )
    state = (await play(tmp_path, provider, periods=8)).state
    out = io.StringIO()
    write_csv([state], out)
    warnings = []
    [reloaded] = load(tmp_path / "export.csv", out.getvalue(), warnings)
    assert (list(rows(reloaded)), reloaded.finished, warnings) == (list(rows(state)), True, [])

    frame = pd.read_csv(tmp_path / "export.csv")
    frame.assign(forecast=frame.groupby("seat").forecast.shift(-1)).dropna(subset="price").to_csv(
        tmp_path / "off.csv"
    )
    load(tmp_path / "off.csv", warnings=warnings)
    assert "a period early (off by one)" in warnings[0]


def marks_and_justifications(state):
    return [
        [(answer.mark, answer.justification) for answer in seat.answers]
        for seat in state.seats.values()
    ]


@pytest.mark.parametrize("words", ["[repeated] as before", "[capped]", "[clipped] [capped] so"])
async def test_a_seats_own_words_never_become_a_mark(tmp_path, words):
    provider = Scripted(lambda seat, request: answer(request, 5000 if seat == 1 else 50, words))
    state = (await play(tmp_path, provider, seats="2xqwen3-14b")).state
    expected = [[("capped", "")] * 4, [(None, words)] * 4]
    assert marks_and_justifications(state) == expected

    out = io.StringIO()
    write_csv([state], out)
    [reloaded] = load(tmp_path / "export.csv", out.getvalue())
    assert marks_and_justifications(reloaded) == expected

    header, history = branch_off(reloaded, 4, "fork")
    stored = Imported.model_validate_json(history.model_dump_json())
    assert marks_and_justifications(fold([header, stored])) == [seat[:3] for seat in expected]

    table = f"period,seat,forecast,price,justification\n1,1,50,50,{words}\n"
    assert marks_and_justifications(*load(tmp_path / "lab.csv", table)) == [[(None, words)]]


def test_older_files_keep_the_marks_in_front_of_their_justifications():
    [run], [exported] = load(RELEASED / "python.jsonl"), load(RELEASED / "python.csv")
    assert marks_and_justifications(exported) == marks_and_justifications(run)
    assert "clipped" in {mark for mark, _ in marks_and_justifications(run)[1]}

    header, history = branch_off(exported, 2, "fork")
    seat = {"forecasts": [50, 50], "justifications": ["[capped] Up."] * 2}
    older = Imported.model_validate(history.model_dump() | {"seats": [seat] * 3})
    assert marks_and_justifications(fold([header, older]))[0] == [("capped", "Up.")]


def test_an_export_keeps_its_marks_under_headings_in_capitals(tmp_path):
    heading, rest = (RELEASED / "python.csv").read_text().split("\n", 1)
    [state] = load(tmp_path / "export.csv", f"{heading.upper()}\n{rest}")
    assert marks_and_justifications(state) == marks_and_justifications(
        *load(RELEASED / "python.jsonl")
    )
