import numpy as np
import polars as pl
import pytest

from isocost.base.errors import InputError
from isocost.tables.source import read_table
from isocost.tables.writer import beside, write_table

FRAME = pl.DataFrame({"id": ["01", "2", "3"], "decision": ["a", None, "b,c"]})


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "OUT.PARQUET"])
@pytest.mark.parametrize("chunks", [[FRAME], [FRAME[:1], FRAME[1:2], FRAME[2:]]])
def test_chunks_are_written_in_order(tmp_path, name, chunks):
    write_table(chunks, tmp_path / name)
    assert read_table(tmp_path / name).cells.equals(FRAME)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", None])
def test_an_error_in_a_late_chunk_writes_nothing(saved, capsys, name):
    def chunks():
        yield from (FRAME, FRAME)
        raise InputError("late")

    earlier = saved("earlier", name or "unused")
    with pytest.raises(InputError, match="late"):
        write_table(chunks(), name and earlier)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]
    assert capsys.readouterr().out == ""


def test_text_stays_text_in_a_spreadsheet(capsys):
    write_table([pl.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-cmd|x", "-1e-3", "+", "-2.5", "a=b", None]})])
    assert capsys.readouterr().out.split() == [
        "'=name", "'=1+1", "'@SUM(A1)", "'-cmd|x", "-1e-3", "+", "-2.5", "a=b", '""'
    ]  # fmt: skip


def test_guarded_text_is_read_back_as_it_was(tmp_path):
    frame = pl.DataFrame({"=name": ["=1+1", "'=1+1", "''+ve", "'tis", "-ve", "'-1"], "n": "1"})
    write_table([frame], tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv").cells.equals(frame)


def test_rows_without_a_result_get_empty_cells(saved):
    table = read_table(saved("ID,p\n01,\n02,1\n03,\n04,2\n"))
    frame = beside(
        table, ["id"], pl.DataFrame({"decision": ["a", "b"]}), np.array([False, True, False, True])
    )
    assert frame.rows() == [("01", None), ("02", "a"), ("03", None), ("04", "b")]
