import json
import sys
from pathlib import Path

import polars as pl
import pytest

import isocost
from tests.rule.exports.export_engines import on_sqlite
from tests.rule.exports.export_rules import RULES, offset_rule


@pytest.fixture
def export(command):
    RULES["one cut"].save("rule.json")
    return lambda *options: command("export", "rule.json", *options)


def test_sql_alone_goes_to_standard_output(export):
    result = export("--to", "sql", "--rename", "score=p")
    assert (result.status, result.err) == (0, "")
    assert on_sqlite(result.out, pl.DataFrame({"p": [0.1, 0.2, None]})) == ["band 1", "band 0", None]


def test_sql_as_a_file_and_as_json(export):
    expected = isocost.to_sql(RULES["one cut"], "postgresql")
    assert export("--to", "SQL", "--dialect", "Postgres", "-o", "rule.sql").out == ""
    assert Path("rule.sql").read_text() == expected + "\n"
    assert json.loads(export("--to", "sql", "--dialect", "postgresql", "--json").out)["sql"] == expected


def test_onnx_goes_to_a_file(export):
    onnx = pytest.importorskip("onnx")
    assert export("--to", "onnx", "-o", "rule.onnx", "--input-type", "float32").status == 0
    assert onnx.load("rule.onnx") == isocost.to_onnx(RULES["one cut"], input_type="float32")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--to onnx", "-o rule.onnx"),
        ("--to onnx -o kept --dialect sqlite", "go with --to sql"),
        ("--to sql -o kept --dialect oracle", "dialect must be one of"),
        ("--to sql -o kept --rename p", "score=p_fraud"),
        ("--to sql -o rule.json", "also read"),
    ],
)
def test_a_refusal_leaves_files_alone(export, options, message):
    Path("kept").write_text("before")
    result = export(*options.split())
    assert (result.status, result.out, Path("kept").read_text()) == (2, "", "before")
    assert message in result.err


def test_a_damaged_rule_is_refused(export):
    Path("rule.json").write_text(Path("rule.json").read_text().replace("0.2", "0.3"))
    assert "damaged or was edited" in export("--to", "sql").err


def test_control_characters_reach_a_pipe_but_not_a_terminal(export, monkeypatch):
    offset_rule(["\x1b[2J", "a", "b"]).save("rule.json")
    assert "'\x1b[2J'" in export("--to", "sql").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    result = export("--to", "sql")
    assert (result.status, result.out) == (2, "")
