import json
from pathlib import Path

import polars as pl
import pytest

from tests.many_labels import NAMES, cells, tagged


@pytest.mark.parametrize("is_large", [False, True])
def test_a_rule_for_many_labels_from_tuning_to_export(command, monkeypatch, is_large):
    y, p = tagged(1500, bias=2)
    pl.DataFrame(p, schema=NAMES).with_columns(tags=pl.Series(cells(y))).write_csv("t.csv")
    Path("costs.csv").write_text("label,false_negative,false_positive\nowl,1,1\ncat,2,1\nyak,5,1\ndog,9,1\n")
    tuned = command(
        "tune", "t.csv", "--label", "tags", "--costs", "costs.csv", "-o", "r.json", "--report", "r.html"
    )
    assert (tuned.status, "Use the learned rule" in tuned.out) == (0, True)
    assert command("apply", "r.json", "t.csv", "--keep", "*", "--probabilities", "-o", "d.csv").status == 0
    if is_large:
        monkeypatch.setattr("isocost.streaming.passes.sample.IN_MEMORY_ROWS", 100)
        monkeypatch.setattr("isocost.streaming.passes.sample.SAMPLE_ROWS", 100)
    checked = json.loads(
        command("check", "r.json", "d.csv", "--label", "tags", "--baseline", "decision", "--json").out
    )
    assert (checked["passed"], checked["rows"], checked["gain"]["value"]) == (True, 1500, 0)
    assert '"yak"' in command("export", "r.json", "--to", "sql").out
