"""What the commands make of the names of their outputs."""

from pathlib import Path

import pytest

SCORES = "y,score\n" + "0,0.1\n0,0.6\n1,0.4\n1,0.9\n" * 10


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("tune", "--output"),
        ("tune", "--report"),
        ("evaluate", "--predictions"),
        ("evaluate", "--report"),
        ("train", "--output"),
    ],
)
def test_a_dash_never_becomes_a_file(command, name, option):
    Path("scores.csv").write_text(SCORES)
    outcome = command(name, "scores.csv", "--label", "y", option, "-")
    assert outcome.status == 2
    assert f"{option} needs the name of a file" in outcome.err
    assert not Path("-").exists()


def test_the_rule_does_not_replace_the_file_of_classes(command):
    Path("scores.csv").write_text(SCORES)
    Path("classes.txt").write_text("0\n1\n")
    outcome = command("tune", "scores.csv", "--label", "y", "--classes", "classes.txt", "-o", "classes.txt")
    assert outcome.status == 2
    assert "also an input, or another output" in outcome.err
    assert Path("classes.txt").read_text() == "0\n1\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ("train", "schema.toml", "-o"),
        ("evaluate", "schema.toml", "--predictions"),
        ("predict", "model.json", "schema.toml", "-o"),
    ],
)
def test_an_output_does_not_replace_a_table_of_the_schema(command, arguments):
    Path("rows.csv").write_text(SCORES)
    Path("schema.toml").write_text('label = "y"\n[tables]\nrows = "rows.csv"\n')
    outcome = command(*arguments, "rows.csv")
    assert outcome.status == 2
    assert "also an input, or another output" in outcome.err
    assert Path("rows.csv").read_text() == SCORES
