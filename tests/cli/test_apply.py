import json
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import isocost


@pytest.fixture
def applied(command):
    """Apply "1 from 0.25 up" to a table given as text."""
    isocost.tune([0, 0, 1, 1], pl.Series("p", [0.1, 0.2, 0.3, 0.4]), method="exact").save("rule.json")

    def apply(text, *options):
        Path("new.csv").write_text(text)
        return command("apply", "rule.json", "new.csv", *options)

    return apply


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("id,P\n007,0.90\n8,0.1\n", [], "decision\n1\n0\n"),
        ("id,P\n007,0.90\n8,0.1\n", ["--keep", "id"], "id,decision\n007,1\n8,0\n"),
        ("id,P\n007,0.90\n8,0.1\n", ["--keep", "*"], "id,P,decision\n007,0.90,1\n8,0.1,0\n"),
        ("id,risk\n1,0.9\n2,0.1\n", ["--scores", "risk"], "decision\n1\n0\n"),
        ("0.9\n0.1\n", [], "decision\n1\n0\n"),
        ("id,p\n", [], "decision\n"),
        ("id,p\n1,\n2,0.9\n3,NaN\n", ["--missing", "empty", "--keep", "id"], "id,decision\n1,\n2,1\n3,\n"),
        ("id,p\na,0.1\nb,0.2\nc,0.1\nTotal,0.4\n", [], "decision\n0\n0\n0\n1\n"),
        ("id,p\n1,0.9\n,\n\n2,0.1\n", ["--missing", "empty"], 'decision\n1\n""\n""\n0\n'),
        ("id,p\n1,NA\n", ["--missing", "empty"], 'decision\n""\n'),
    ],
)
def test_rows_keep_their_order_and_the_columns_asked_for(applied, text, options, expected):
    assert applied(text, *options).out == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,p\n1,0.5\n2,\n", "new.csv, line 3: 'p' is missing"),
        ("id,p\n1,high\n", "new.csv, line 2: column 'p' holds 'high'"),
        ("id,p\n1,0.5\n2,-3\n", "new.csv, line 3: the score -3 is not a probability"),
        ("id,risk\n1,0.5\n", "--scores"),
    ],
)
def test_a_row_that_cannot_be_decided_stops_everything(applied, text, message):
    outcome = applied(text, "-o", "out.csv")
    assert outcome.status == 2
    assert message in outcome.err
    assert not Path("out.csv").exists()


def test_parquet_keeps_the_type_of_the_labels(applied):
    outcome = applied("p\n0.9\n0.1\n0.8\n", "-o", "out.parquet", "--probabilities", "--json")
    assert json.loads(outcome.out)["decisions"] == [{"decision": 0, "rows": 1}, {"decision": 1, "rows": 2}]
    written = pl.read_parquet("out.parquet")
    assert written["decision"].to_list() == [1, 0, 1]
    assert written["probability_1"].to_list() == pytest.approx([0.9, 0.1, 0.8])


def test_the_input_is_never_overwritten(applied):
    assert applied("p\n0.9\n", "-o", "new.csv").status == 2
    assert Path("new.csv").read_text() == "p\n0.9\n"


def test_costs_by_row_need_their_amounts(command):
    costs = isocost.Costs([[0, 5], ["amount", 0]], ["legit", "fraud"])
    frame = pl.DataFrame({"p": [0.1, 0.9, 0.1, 0.1], "amount": [1.0, 900, 900, 2]})
    y = ["legit", "fraud", "fraud", "legit"]
    isocost.tune(y, frame["p"], positive="fraud", objective=costs, data=frame, method="ascent").save(
        "rule.json"
    )
    Path("new.csv").write_text("Amount;p\n1;0,1\n900;0,1\n;0,1\n")
    assert "line 4: 'Amount' is missing" in command("apply", "rule.json", "new.csv").err
    assert (
        command("apply", "rule.json", "new.csv", "--missing", "empty").out == 'decision\nlegit\nfraud\n""\n'
    )


def test_a_table_inside_an_input_folder_is_never_overwritten(command, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.csv").write_text(text := "y,p\n0,0.1\n0,0.2\n1,0.8\n1,0.9\n")
    assert command("tune", "parts", "--label", "y", "--cv", "0", "-o", "parts/rule.json").status == 0
    assert command("apply", "parts/rule.json", "parts", "-o", "parts/a.csv").status == 2
    assert (tmp_path / "parts" / "a.csv").read_text() == text
    outcome = command("apply", "parts/rule.json", "parts", "-o", "parts/new.csv")
    assert "inside the input folder" in outcome.err


def test_the_library_never_overwrites_or_joins_its_input(tmp_path):
    rule = isocost.tune([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], method="exact")
    (folder := tmp_path / "parts").mkdir()
    (path := tmp_path / "s.csv").write_text("score\n0.1\n")
    (folder / "link.csv").symlink_to(path)
    for table, output in [
        (path, path),
        (folder / "link.csv", path),
        (folder, path),
        (folder, folder / "b.csv"),
    ]:
        with pytest.raises(isocost.InputError, match=r"also an input|inside the input folder"):
            isocost.apply_large(rule, table, output)
    assert path.read_text() == "score\n0.1\n"
    assert not (folder / "b.csv").exists()


def test_labels_that_look_like_formulas_are_safe_and_read_back(command):
    Path("s.csv").write_text("y,p\n" + "+ve,0.9\n-ve,0.1\n" * 10)
    command("tune", "s.csv", "--label", "y", "--positive", "+ve", "--method", "exact", "-o", "rule.json")
    command("apply", "rule.json", "s.csv", "--keep", "*", "-o", "out.csv")
    assert Path("out.csv").read_text().split()[1] == "'+ve,0.9,'+ve"
    for label in ("y", "decision"):
        assert command("check", "rule.json", "out.csv", "--label", label).status == 0


@pytest.mark.parametrize("has_arrow_schema", [True, False])
@pytest.mark.parametrize("keep", ["extra", "*"])
def test_a_column_of_json_can_be_kept(applied, command, has_arrow_schema, keep):
    table = pa.table({"p": [0.9], "extra": pa.array(['{"a": 1}'], pa.json_())})
    pq.write_table(table, "new.parquet", store_schema=has_arrow_schema)
    for name, read in (("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)):
        assert command("apply", "rule.json", "new.parquet", "--keep", keep, "-o", name).status == 0
        assert read(name)["extra"].cast(pl.String).to_list() == ['{"a": 1}']
