"""Tuning on a table of any size: in memory if it fits, and otherwise chunk by chunk."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack, get_args

from isocost.base.atomic import FilePath
from isocost.base.errors import InputError, Option, check_choice
from isocost.goal.confusion import Confusion
from isocost.goal.options import RuleOptions, takes, with_defaults
from isocost.goal.reads import reads_of
from isocost.goal.search import Search
from isocost.inputs.aliases import Column
from isocost.search.problem.reading import read_problem
from isocost.search.tune import tune
from isocost.streaming.all_rows import AllRows
from isocost.streaming.labelled import Incomplete, load_labelled
from isocost.streaming.opening import LargeTable, open_labelled
from isocost.streaming.result import TableTuning
from isocost.streaming.whole_rule import on_all_rows
from isocost.tables.options import ReadOptions
from isocost.tables.roles.scores import Roles


@takes(RuleOptions)
def tune_large(
    table: LargeTable,
    label: str | Column | None = None,
    *,
    labels: FilePath | None = None,
    scores: Sequence[str] = (),
    weight: str | None = None,
    counts: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    missing: Incomplete = "error",
    cv: int | None = 5,
    reading: ReadOptions | None = None,
    **options: Unpack[RuleOptions],
) -> TableTuning:
    """Learn and assess a rule on a table that need not fit in memory. This is ``isocost tune``.

    A small table is read whole. Of a large one, a sample that keeps the rare classes is held in memory. The
    rule is fitted on it and checked on all the rows; for two classes, every method but ``auto`` finds the
    best cut on all of them. If a Dask client is open, its workers do the passes over the rows.

    Parameters
    ----------
    table : path, or Dask DataFrame or array
        A file or folder in any format that `read_table` takes.
    label : str or array
        The column of true classes; for a Dask array of scores, an array of them.
    labels : path, optional
        A file with the true classes, row for row, as for scores in a ``.npy`` file.
    scores : list of str, optional
        The score columns, if their names do not tell.
    weight, counts, groups, time : str, optional
        The columns for `isocost.tune`'s ``sample_weight``, ``counts``, ``groups`` and ``time``.
    missing : {"error", "skip"}
        "skip" sets aside, and counts, the rows that lack a score or an amount.
    cv : int or None
        The folds of the held-out assessment. None skips it.
    reading : ReadOptions, optional
    {options}

    Examples
    --------
    >>> path = getfixture("tmp_path") / "scores.csv"
    >>> _ = path.write_text("y,score\\n0,0.1\\n0,0.2\\n1,0.3\\n1,0.4\\n")
    >>> round(tune_large(path, "y", method="exact", cv=None).rule.threshold, 2)
    0.25
    """
    if given := sorted({"sample_weight", "data"} & options.keys()):
        raise InputError(f"{given[0]} comes from the table: name a column in weight, or in a cost cell.")
    check_choice(Option("missing"), missing, get_args(Incomplete))
    Search.read(with_defaults(options))  # refuses a bad option before any long work
    chunks, name = open_labelled(table, label, labels, reading)
    stated = (scores,) if isinstance(scores, str) else tuple(scores)
    roles = Roles(name, stated, weight=weight, counts=counts, groups=groups, time=time)
    labelled = load_labelled(chunks, roles.reading(reads_of(options)), options, missing)
    with labelled.table.located():
        arguments = labelled.roles.arguments(labelled.table)
        arguments.update(options)
        rows = None if labelled.stands_for is None else AllRows.of(labelled, read_problem(**arguments))
        if rows is not None:
            arguments["priors"] = rows.mix
        assessment = None
        if cv is not None:
            from isocost.assess.assess import assess

            assessment = assess(**arguments, cv=cv)
        rule = tune(**arguments) if assessment is None else assessment.rule
    result = TableTuning(rule, assessment, arguments, **vars(labelled.summary()))
    if rows is None or labelled.stands_for is None:
        return result
    rule, outcome = on_all_rows(result.rule, rows, labelled.stands_for, result.rows)
    return replace(
        result,
        rule=rule,
        assessment=result.assessment and replace(result.assessment, rule=rule),
        confusion=Confusion(outcome.confusion, rule.format.classes, rule.actions),
    )
