from datetime import datetime, timedelta

import polars as pl
import pytest

from isocost.base.errors import InputError
from isocost.tables.options import ReadOptions
from isocost.tables.parsing.times import EPOCH
from isocost.tables.roles.features import known_features, training_features
from isocost.tables.source import read_table

MOMENTS = [datetime(2024, 1, 31, 14, 30), datetime(2023, 2, 1, 0, 5)]


def days(moment):
    return (moment - EPOCH) / timedelta(days=1)


def in_1970(*offsets):
    return [None if offset is None else days(datetime(1970, 1, 1)) + offset for offset in offsets]


@pytest.fixture
def table_of(saved):
    def make(options=None, **columns):
        return read_table(saved(pl.DataFrame(columns, strict=False).write_csv()), options)

    return make


@pytest.mark.parametrize(
    "date",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%a, %B %d, %Y"],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", "T%H:%M:%S.%fZ", " %I:%M %p"])
def test_dates_in_the_usual_spellings(table_of, date, clock):
    table = table_of(t=[moment.strftime(date + clock) for moment in MOMENTS], y=[0, 1])
    expected = [days(moment) if clock else int(days(moment)) for moment in MOMENTS]
    assert table.times("t").to_list() == pytest.approx(expected, abs=1e-9)


def test_time_zones_months_and_plain_numbers(table_of):
    table = table_of(
        zone=["2024-01-31T16:30+02:00", "2024-01-31 09:30 -0500"], month=["1970-02", "Mar 1970"], n=[3, 1]
    )
    assert table.times("zone").to_list() == pytest.approx([days(MOMENTS[0])] * 2, abs=1e-9)
    assert table.times("month").to_list() == in_1970(31, 59)
    assert table.times("n").to_list() == [3, 1]


def test_an_ambiguous_date_asks_for_the_order(table_of):
    cells = {"t": ["01/02/1970", "03/01/1970"], "y": [0, 1]}
    with pytest.raises(InputError, match=r"line 2: .*date_order"):
        table_of(**cells).times("t")
    assert table_of(ReadOptions(date_order="dmy"), **cells).times("t").to_list() == in_1970(31, 2)
    assert table_of(ReadOptions(date_order="mdy"), **cells).times("t").to_list() == in_1970(1, 59)


@pytest.mark.parametrize("cell", ["soon", "2024-02-30", "2024-01-31 25:00"])
def test_what_is_not_a_date_is_reported(table_of, cell):
    with pytest.raises(InputError, match=r"line 3: .* is not a date"):
        table_of(t=["2024-01-31", cell], y=[0, 1]).times("t")


def test_each_column_gets_the_type_that_its_cells_show(table_of):
    table = table_of(
        size=["1.5", "n/a", "", "2"],
        code=["01", "1", "02", "01"],
        region=["NA", "None", "", "EU"],
        doors=["2", "4", "more", "more"],
        member=["TRUE", "false", "True", "FALSE"],
        day=["1970-01-02", "1970-01-03", "", "1970-01-05"],
        mass=["3 kg", "4 kg", "5.5 kg", ""],
        empty=["", "", "", ""],
        grade=[1, 2, 3, 1],
        y=list("abab"),
    )
    assert training_features(table, "Y", categorical=["Grade"]).to_dict(as_series=False) == {
        "size": [1.5, None, None, 2.0],
        "code": ["01", "1", "02", "01"],
        "region": ["NA", "None", None, "EU"],
        "doors": ["2", "4", "more", "more"],
        "member": ["true", "false", "true", "false"],
        "day": in_1970(1, 2, None, 4),
        "mass": [3.0, 4.0, 5.5, None],
        "grade": ["1", "2", "3", "1"],
    }
    assert any("'doors' mixes numbers with words" in note for note in table.notes)


@pytest.mark.parametrize("word", ["about 3", "#DIV/0!", "inf"])
def test_a_stray_word_never_turns_numbers_into_categories(table_of, word):
    table = table_of(size=["1", "2", word, "1", "2"], y=list("ababa"))
    with pytest.raises(InputError, match="line 4: column 'size'"):
        training_features(table, "y")


def test_identifiers_and_copies_of_the_label_are_pointed_out(table_of):
    rows = range(40)
    table = table_of(
        **{"Unnamed: 0": rows},
        row=rows,
        ticket=[f"T{row}" for row in rows],
        outcome=[row % 2 for row in rows],
        size=[row * 1.37 for row in rows],
        shape=[row % 4 for row in rows],
        y=["ab"[row % 2] for row in rows],
    )
    assert training_features(table, "y").columns == ["row", "ticket", "outcome", "size", "shape"]
    assert [note.split(".")[0] for note in table.notes[1:]] == [
        "Column 'row' looks like an identifier",
        "Column 'ticket' looks like an identifier",
        "Column 'outcome' looks like a copy of the label",
    ]


def test_new_rows_are_read_with_the_types_and_names_of_training(table_of):
    table = table_of(DOORS=["2"], Size=["1.5"], day=["2 Jan 1970"], other=["x"])
    features = known_features(table, ["size", "doors", "day"], numeric=["size", "day"])
    assert features.to_dicts() == [{"size": 1.5, "doors": "2", "day": in_1970(1)[0]}]


def test_a_constant_column_is_no_copy_of_a_rare_label(table_of):
    table = table_of(area=[1] * 300, y=[1] + [0] * 299)
    training_features(table, "y")
    assert not table.notes


def test_values_that_look_alike_are_pointed_out(table_of):
    table = table_of(city=["Paris", "PARIS"], y=["yes", "yes."])
    training_features(table, "y")
    table.labels("y")
    assert [note.split(" look alike")[0] for note in table.notes] == [
        "In column 'city', 'PARIS', 'Paris'",
        "In column 'y', 'yes', 'yes.'",
    ]


def test_parquet_columns_keep_their_declared_types(tmp_path):
    rows = range(12)
    cells = {"text": [f"{row}.5" for row in rows], "flag": True, "day": MOMENTS[0], "size": rows, "y": 0}
    pl.DataFrame(cells).write_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet")
    assert training_features(table, "y").row(1) == ("1.5", "true", pytest.approx(days(MOMENTS[0])), 1.0)
    assert "'text' is stored as text" in table.notes[0]
