"""`monitor`, and `adapt` on a table: rows in memory are one chunk, and a file or Dask frame is many."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from isocost.assess.monitor.monitoring import Monitoring
from isocost.assess.monitor.watch import Length, Watch
from isocost.base.atomic import FilePath
from isocost.base.errors import InputError
from isocost.goal.goal import Goal
from isocost.goal.options import Metric
from isocost.inputs.aliases import Column, Data, ScoreTable
from isocost.inputs.frames import as_column
from isocost.inputs.keys import Key, read_key
from isocost.inputs.rows import named_columns, read_rows, read_time
from isocost.inputs.score_input import class_codes, read_scores
from isocost.rule.drift.adapting import adapted
from isocost.rule.drift.digest import Digest
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts
from isocost.rule.stages.offsets import Offsets
from isocost.tables.options import ReadOptions

_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def monitor(
    rule: Rule,
    scores: ScoreTable | FilePath,
    y: Column | str | None = None,
    time: Column | str | None = None,
    data: Data | None = None,
    *,
    period: Length | None = None,
    by: str | None = None,
    sample_weight: Column | str | None = None,
    counts: Column | str | None = None,
    objective: Metric | None = None,
    false_alarms: float = 0.05,
    columns: Sequence[str] = (),
    reading: ReadOptions | None = None,
) -> Monitoring:
    """Watch a rule in use: estimate how it does in each period, without labels, and flag any change.

    Parameters
    ----------
    rule : Rule
    scores : array, frame, path, or Dask DataFrame
        As for `Rule.predict`. A file, folder or Dask frame is read in chunks, and need not fit in memory.
    y : array-like or column name, optional
        The labels that have arrived, with a missing value for the others.
    time : array-like or column name, optional
        Dates, or any names of periods. Without it, all the rows are one period.
    data : frame or dict, optional
        The columns that the rule or another option names. By default they are taken from `scores`.
    period : {"hour", "day", "week", "month", "year"}, optional
        How dates are pooled. By default, by the day.
    by : str, optional
        A column whose segments are also shown apart.
    sample_weight, counts : array-like or column name, optional
        As for `isocost.tune`. Give weights if the rule was tuned with them.
    objective : optional
        What to measure, if not the rule's own objective.
    false_alarms : float
        The chance of any alarm over these periods, or over 52 if there are fewer, when nothing changes.
    columns, reading : optional
        For a file: its score columns, if they are not named as in tuning, and how to read it.

    Examples
    --------
    >>> import isocost
    >>> def rows(share, rng=np.random.default_rng(0)):
    ...     y = rng.random(5000) < share
    ...     return y, rng.normal(size=5000) + 3 * y
    >>> rule = isocost.tune(*rows(0.1), kind="raw")
    >>> live = np.concatenate([rows(0.1)[1], rows(0.2)[1]])
    >>> result = monitor(rule, live, time=np.repeat(["May", "June"], 5000))
    >>> result.alarm, {each.name.period: each.alarm for each in result.periods}
    (True, {'May': None, 'June': 'mix'})
    """
    if not isinstance(rule, Rule):
        raise InputError(f"monitor needs a rule from tune; got {type(rule).__name__}.")
    goal = rule.goal if objective is None else rule.goal.judged_by(objective)
    watch = Watch(rule, goal, by, period)
    given = {"label": y, "time": time, "sample_weight": sample_weight, "counts": counts}
    if not is_table(scores):
        return Monitoring.of(_digest_in_memory(watch, scores, given, data), watch, false_alarms)
    from isocost.streaming.digests import digest_of_table

    digest, notes = digest_of_table(watch, scores, given, columns, reading)
    return Monitoring.of(digest, watch, false_alarms, notes)


def adapt_large(
    rule: Rule,
    table: Any,
    *,
    sample_weight: str | None = None,
    counts: str | None = None,
    columns: Sequence[str] = (),
    reading: ReadOptions | None = None,
) -> Rule:
    """`Rule.adapt` on a file, a folder or a Dask DataFrame that need not fit in memory.

    The other arguments are as for `monitor`.

    Examples
    --------
    >>> import isocost
    >>> rule = isocost.tune([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4])
    >>> path = getfixture("tmp_path") / "new.csv"
    >>> _ = path.write_text("score\\n0.15\\n0.35\\n")
    >>> adapt_large(rule, path).adaptation.finding
    'unchanged'
    """
    from isocost.streaming.digests import digest_of_table

    # The mix depends on the scores alone, so a rule that reads nothing else stands in.
    plain = replace(
        rule,
        stage=Cuts("score", (), (0,)) if rule.format.takes_cuts else Offsets(np.zeros(len(rule.classes))),
    )
    watch = Watch(plain, Goal.read(rule.format, {}), None, None)
    named = {"sample_weight": sample_weight, "counts": counts}
    return adapted(rule, digest_of_table(watch, table, named, columns, reading)[0])


def is_table(scores: object) -> bool:
    return isinstance(scores, str | os.PathLike) or hasattr(scores, "__dask_graph__")


def _digest_in_memory(watch: Watch, scores: Any, given: dict[str, Any], data: Data | None) -> Digest:
    checked, table = read_scores(scores, watch.rule.format), scores if data is None else data
    size, classes = len(checked), watch.rule.format.classes
    named = named_columns(table, [name for name in given.values() if isinstance(name, str)])
    given = {option: named[value] if isinstance(value, str) else value for option, value in given.items()}
    y, time, labels = given.pop("label"), given.pop("time"), None
    if y is not None:
        seen = read_key(y, "y", size)
        labels = class_codes((*seen.names, classes[0]), seen.codes, classes).astype(np.intp)
        labels[seen.codes == len(seen.names)] = len(classes)
    rows = read_rows(size, given, labels=labels, reads=watch.reads, beside=table)
    periods = None if time is None else _periods(watch, time, size)
    return watch.digest(checked, rows, periods, watch.rule.decide(checked, rows))


def _periods(watch: Watch, time: Column, size: int) -> Key:
    first = as_column(time, "time")[:1]
    dated = first.dtype.kind == "M" or any(isinstance(each, date) or _ISO.match(str(each)) for each in first)
    if dated:
        return watch.periods(read_time(time, size))
    watch.refuse_length()
    return read_key(time, "time", size, blanks=False)
