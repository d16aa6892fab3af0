"""Tuning on a table of any size: in memory if it fits, and otherwise chunk by chunk."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from isocost.base.errors import InputError
from isocost.base.text import counted, number
from isocost.goal.confusion import Confusion
from isocost.goal.options import with_defaults
from isocost.goal.search import Search
from isocost.inputs.labels import Label
from isocost.rule.profile import Profile
from isocost.rule.record import Certificate, Record
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts
from isocost.search.constrain.fit import refuse_if_unmet
from isocost.search.cuts.best import best_cuts
from isocost.search.cuts.cut import CutGoal
from isocost.search.problem.problem import Outcome, Problem
from isocost.search.problem.reading import read_problem
from isocost.search.tune import learn, requirement_results, tune
from isocost.streaming.all_rows import AllRows
from isocost.streaming.labelled import Labelled, load_labelled
from isocost.streaming.line import ChunkedLine, TooFineError
from isocost.streaming.passes.chunks import Chunks, FileChunks
from isocost.streaming.passes.dask_tables import ARRAY_LABEL, DaskChunks, is_dask, is_frame
from isocost.streaming.result import TableTuning
from isocost.tables.options import ReadOptions
from isocost.tables.roles.scores import Roles, open_scores

# With fewer rows of a class than this, "auto" does better on new rows than the best cut on these.
_ROWS_FOR_A_PLAIN_CUT = 1_000
_TIGHTENINGS = 4


def tune_large(
    table: Any,
    label: Any = None,
    *,
    labels: Any = None,
    scores: Sequence[str] = (),
    weight: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    cv: int | None = 5,
    reading: ReadOptions | None = None,
    **options: Any,
) -> TableTuning:
    """Learn and assess a rule on a table that need not fit in memory. This is ``isocost tune``.

    A small table is read whole. Of a large one, a sample that keeps the rare classes is held in memory. Two
    classes then get the best cut on all the rows; other rules are fitted on the sample and checked on all.
    If a Dask client is open, its workers do the passes over the rows.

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
    weight, groups, time : str, optional
        The columns of row weights, of groups that are held out together, and of the order in time.
    cv : int or None
        The folds of the held-out assessment. None skips it.
    reading : ReadOptions, optional
    **options
        Those of `isocost.tune`, such as ``objective``, ``method`` and ``require``.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "scores.csv"
    >>> _ = path.write_text("y,score\\n0,0.1\\n0,0.2\\n1,0.3\\n1,0.4\\n")
    >>> round(tune_large(path, "y", method="exact", cv=None).rule.threshold, 2)
    0.25
    """
    if given := sorted({"sample_weight", "data"} & options.keys()):
        raise InputError(f"{given[0]} comes from the table: name a column in weight, or in a cost cell.")
    Search.read(with_defaults(options))  # refuses a bad option before any long work
    chunks, name = _open(table, label, labels, reading or ReadOptions())
    roles = Roles(name, (scores,) if isinstance(scores, str) else tuple(scores), (), weight, groups, time)
    labelled = load_labelled(chunks, roles, options)
    with labelled.table.located():
        arguments = options | labelled.roles.arguments(labelled.table)
        rows = None
        if labelled.stands_for is not None:
            problem = read_problem(**arguments)
            rows = AllRows(chunks, labelled.roles, labelled.census, problem)
            arguments["priors"] = _mix(rows)
        result = _in_memory(arguments, cv, labelled, chunks.describe(labelled.rows))
    return result if rows is None else _on_all_rows(result, rows, labelled)


def _open(table: Any, label: Any, labels: Any, reading: ReadOptions) -> tuple[Chunks, str]:
    if not is_dask(table):
        source, name = open_scores(table, label, labels, reading)
        return FileChunks(source), name
    if label is None or is_frame(table) != isinstance(label, str):
        raise InputError("label must be a column's name for a Dask DataFrame, and an array for a Dask array.")
    return (DaskChunks(table), label) if is_frame(table) else (DaskChunks(table, label), ARRAY_LABEL)


def _mix(rows: AllRows) -> dict[Label, float]:
    """The class mix in use. Giving it to the sample as `priors` is what weights the classes back."""
    weights = rows.totals * rows.class_factors
    return dict(zip(rows.problem.format.classes, (weights / weights.sum()).tolist(), strict=True))


def _in_memory(arguments: dict[str, Any], cv: int | None, labelled: Labelled, read: str) -> TableTuning:
    assessment = None
    if cv is not None:
        from isocost.assess.assess import assess

        assessment = assess(**arguments, cv=cv)
    rule = tune(**arguments) if assessment is None else assessment.rule
    return TableTuning(
        rule=rule,
        assessment=assessment,
        read=read,
        roles=labelled.roles,
        rows=labelled.census.labelled,
        unlabelled=labelled.rows - labelled.census.labelled,
        notes=labelled.notes,
        arguments=arguments,
    )


def _on_all_rows(result: TableTuning, rows: AllRows, labelled: Labelled) -> TableTuning:
    """Turn the result on the sample into the result on the table."""
    sample = rows.problem.with_goal(priors=np.array(list(_mix(rows).values())))
    rule = _exact_cuts(result.rule, rows, sample, labelled)
    is_exact = rule is not None
    rule = rule or result.rule
    default, outcome = rows.outcomes([sample.default_rule, rule])
    if not is_exact:
        rule, outcome = _meeting_requirements(rule, outcome, rows, sample)
        note = (
            f"It was fitted on a sample of {counted(len(sample), 'row')} that keeps the rare classes, and "
            "then checked on all the rows. It is not proven best."
        )
        rule = rule.recording(note, certificate=None)
    refuse_if_unmet(sample, rule, outcome)
    rule = rule.recording(
        *_price_of_requirements(result.rule.record, sample.goal.title),
        rows=result.rows,
        value=outcome.value,
        default_value=default.value,
        certificate=rule.certificate and Certificate(True, outcome.value, 0.0, rule.certificate.family),
        requirements=requirement_results(sample.requirements, outcome.confusion),
        unconstrained_value=None,  # known for the sample only
    )
    rule = replace(
        rule, goal=rows.problem.goal, profile=Profile(tuple((rows.totals / rows.totals.sum()).tolist()))
    )
    return replace(
        result,
        rule=rule,
        assessment=result.assessment and replace(result.assessment, rule=rule),
        sampled=len(sample),
        confusion=Confusion(outcome.confusion, rule.format.classes, rule.actions),
    )


def _price_of_requirements(on_sample: Record, title: str) -> list[str]:
    if on_sample.unconstrained_value is None or on_sample.value is None:
        return []
    free, bound = number(on_sample.unconstrained_value), number(on_sample.value)
    return [f"On the sample, the requirements take {title} from {free} to {bound}."]


def _exact_cuts(fitted: Rule, rows: AllRows, sample: Problem, labelled: Labelled) -> Rule | None:
    """The best cuts on all the rows; None where the rule is not to be found that way."""
    if not sample.takes_cuts or sample.shape[0] > 2 or sample.goal.confidence is not None:
        return None
    if sample.search.method == "auto" and rows.sizes.min() < _ROWS_FOR_A_PLAIN_CUT:
        return None
    default = sample.default_rule.stage
    assert isinstance(default, Cuts)
    assert labelled.stands_for is not None
    goal = replace(CutGoal.of(sample), class_factors=rows.class_factors)
    try:
        cuts, proven = best_cuts(
            ChunkedLine(rows, labelled.stands_for), goal, default, midway=sample.search.method == "paper"
        )
    except TooFineError:
        return None
    certificate = Certificate(True, 0.0, 0.0, "thresholds") if proven else None
    record = msgspec.structs.replace(
        fitted.record, notes=(), threshold_interval=None, certificate=certificate
    )
    return replace(fitted, stage=cuts, record=record)


def _meeting_requirements(
    rule: Rule, outcome: Outcome, rows: AllRows, sample: Problem
) -> tuple[Rule, Outcome]:
    """A requirement that is only just met on the sample may be missed on all rows; if so, ask for more."""
    asked = sample.requirements
    for attempt in range(_TIGHTENINGS):
        if not outcome.shortfall:
            break
        misses = (float(each.shortfall(outcome.confusion)) for each in sample.requirements)
        asked = tuple(
            each.stricter_by(miss * 1.25 * 2**attempt) for each, miss in zip(asked, misses, strict=True)
        )
        rule = learn(replace(sample, requirements=asked))
        (outcome,) = rows.outcomes([rule])
    return rule, outcome
