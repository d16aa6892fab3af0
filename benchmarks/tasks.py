"""The public classification tasks: a folder of CSV files described by its ``tasks.csv``."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Task:
    name: str
    X: pl.DataFrame
    y: np.ndarray
    facts: dict[str, str]  # the task's line of tasks.csv


def read_tasks(folder):
    with (Path(folder) / "tasks.csv").open(encoding="utf-8") as stream:
        for facts in csv.DictReader(stream):
            yield _read_task(Path(folder), facts)


def _read_task(folder, facts):
    target = facts["target"]
    text = dict.fromkeys([target, *filter(None, facts["nominal"].split(";"))], pl.String)
    table = pl.read_csv(folder / facts["file"], schema_overrides=text, infer_schema_length=None)
    table = table.drop(*filter(None, facts["drop"].split(";"))).drop_nulls(target)
    return Task(facts["task"], table.drop(target), np.array(table[target].to_list()), facts)
