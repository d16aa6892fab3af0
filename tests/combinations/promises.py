"""What holds for every rule, whatever the rows and options. Costly checks run on a seeded share of draws."""

import json
import re
import warnings
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import isocost
from isocost.program.nodes import STALE
from tests.combinations import interfaces
from tests.combinations.counting import unmet
from tests.combinations.interfaces import as_text

PROMISES = {}

# Why a draw may be refused, beside requirements that cannot be met.
_REASONS_IN_THE_ROWS = [
    "seem to be in another order",
    "against the labels",
    "no row has that class",
    "no row there has the class",
    "needs groups to compare",
    "probably not arrived yet",
    "with round cuts was found",
]
_RATE = r"(gap\(|ratio\()?(rate|coverage|count)\b"
_LIMITS = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text(encoding="utf-8")
# The last column of the table of options that do not combine.
REASONS_IN_THE_OPTIONS = [
    words
    for cell in re.findall(r'\| (".*") \|$', _LIMITS, re.MULTILINE)
    for words in cell[1:-1].split('", "')
]


@dataclass
class Findings:
    faults: dict = field(default_factory=dict)  # the exception, by the promise that it breaks
    refusals: dict = field(default_factory=dict)  # likewise, for those that isocost raised on purpose

    @contextmanager
    def watching(self, name, *, may_refuse):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                yield
        except Exception as error:
            is_refusal = may_refuse and isinstance(error, isocost.InputError)
            (self.refusals if is_refusal else self.faults)[name] = error


@contextmanager
def _only_known_refusals():
    try:
        yield
    except isocost.InputError as refusal:
        is_known = any(reason in str(refusal) for reason in _REASONS_IN_THE_ROWS + REASONS_IN_THE_OPTIONS)
        if not (is_known or isinstance(refusal, isocost.InfeasibleError)):
            raise AssertionError(f"A refusal for no known reason: {refusal}") from refusal
        raise


def examine(draw, folder):
    findings, rule = Findings(), None
    with findings.watching("tune", may_refuse=True), _only_known_refusals():
        rule = draw.tune()
    for name, (check, share, applies, may_refuse) in PROMISES.items():
        if rule is not None and applies(draw) and draw.rng(name).random() < share:
            with findings.watching(name, may_refuse=may_refuse):
                check(draw, rule, folder)
    return findings


def promise(share=1.0, where=lambda draw: True, may_refuse=False):
    def register(check):
        PROMISES[check.__name__] = check, share, where, may_refuse
        return check

    return register


@contextmanager
def _no_refusal(but=None):
    try:
        yield
    except isocost.InputError as refusal:
        if str(refusal) == but:
            raise
        raise AssertionError(f"A result that was given cannot be used: {refusal}") from refusal


def _all_rows(draw):
    return draw.on(pl.concat([draw.table, draw.later]))


def _assert_alike(ours, theirs):
    differing = [
        (row, *pair) for row, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1]
    ]
    assert not differing, f"{len(differing)} of {len(ours)} rows differ: {differing[:4]}"


# One rule decides one way, everywhere.


@promise()
def what_is_saved_opens(draw, rule, folder):
    rule.save(folder / "rule.json")
    opened, rows = isocost.load(folder / "rule.json"), _all_rows(draw)
    _assert_alike(rows.decisions(rule), rows.decisions(opened))
    assert opened.to_json() == rule.to_json()
    assert str(opened) == str(rule)
    assert len(str(rule).splitlines()) <= 25, rule


@promise(where=lambda draw: not draw.capacity)
def a_row_is_decided_alone_as_among_others(draw, rule, folder):
    alone = [draw.on(draw.later[row]).decisions(rule)[0] for row in range(3)]
    _assert_alike(draw.on(draw.later).decisions(rule)[:3], alone)


@promise(where=lambda draw: draw.options["kind"] != "raw")
def probabilities_are_probabilities(draw, rule, folder):
    chances = rule.predict_proba(draw.on(draw.later).scores, draw.later)
    assert ((chances >= 0) & (chances <= 1)).all()
    assert draw.many or chances.sum(axis=1) == pytest.approx(1)


def _decides_alike(interface, draw, rule, folder):
    rows = _all_rows(draw)
    _assert_alike(as_text(draw, rows.decisions(rule)), interface(rows, rule, folder))


def _sql_decides_alike(interface, draw, rule, folder):
    """The engine breaks ties for a period's last place, so under a capacity the places taken are compared."""
    if not draw.capacity:
        return _decides_alike(interface, draw, rule, folder)
    rows = _all_rows(draw)
    ours, theirs = as_text(draw, rows.decisions(rule)), interface(rows, rule, folder)
    days, action = rows.table["day"], as_text(draw, [draw.capacity.subject])[0]
    places = [Counter(days.filter(np.equal(decisions, action))) for decisions in (ours, theirs)]
    assert places[0] == places[1]
    free = np.not_equal(ours, action) & np.not_equal(theirs, action)
    return _assert_alike(np.compress(free, ours), np.compress(free, theirs))


@promise(0.5)
def python_decides_alike(*case):
    _decides_alike(interfaces.in_python, *case)


# In a subquery, SQLite renames a column called True or False.
@promise(0.5, where=lambda draw: "True" not in draw.columns or not any(need.within for need in draw.needs))
def sqlite_decides_alike(*case):
    _sql_decides_alike(interfaces.in_sqlite, *case)


@promise(0.1)
def duckdb_decides_alike(*case):
    _sql_decides_alike(interfaces.in_duckdb, *case)


@promise(0.3, where=lambda draw: not draw.capacity)
def onnx_decides_alike(*case):
    _decides_alike(interfaces.in_onnx, *case)


@promise(0.2)
def a_file_in_parts_is_decided_alike(*case):
    _decides_alike(interfaces.applied_to_parts, *case)


@promise(0.1)
def the_command_decides_alike(*case):
    _decides_alike(interfaces.applied_by_command, *case)


# The same rows give the same rule, however they are handed over.


def _same_rule(draw, rule, other):
    rows = _all_rows(draw)
    _assert_alike(as_text(draw, rows.decisions(rule)), as_text(draw, rows.decisions(other)))


def _rests_on_the_seed(draw, rule):
    def learned(rule):
        return {name: part for name, part in rule.to_dict().items() if name not in ("search", "profile")}

    try:
        return any(learned(draw.tune(random_state=seed)) != learned(rule) for seed in range(100, 104))
    except isocost.InfeasibleError:
        return True


def _same_rule_but_for_chance(draw, rule, rearranged):
    """Folds and samples are dealt by position, and so is the lottery for a capacity's last place."""
    try:
        _same_rule(draw, rule, rearranged.tune())
    except (AssertionError, isocost.InfeasibleError):
        has_ties = draw.table.select(*draw.columns, "day").is_duplicated().any()
        has_lottery = draw.rations_a_population or (draw.capacity and has_ties)
        if not has_lottery and not _rests_on_the_seed(draw, rule):
            raise


@promise(0.7, where=lambda draw: "counts" in draw.roles)
def counts_equal_their_expanded_rows(draw, rule, folder):
    _same_rule_but_for_chance(draw, rule, draw.expanded())


@promise(0.4)
def row_order_changes_nothing(draw, rule, folder):
    shuffled = draw.table[draw.rng("rows").permutation(len(draw.table))]
    _same_rule_but_for_chance(draw, rule, draw.on(shuffled))


@promise(0.4, where=lambda draw: len(draw.columns) > 1 and draw.options["objective"] != "quadratic_kappa")
def column_order_changes_nothing(draw, rule, folder):
    """Only quadratic kappa is meant to read the order of `classes`, as a scale."""
    classes, columns = draw.classes[::-1], draw.columns[::-1]
    table = _all_rows(draw).table.select(draw.table.columns[::-1])
    turned = draw.on(table, classes=classes, columns=columns, options=draw.options | {"classes": classes})
    decisions = turned.decisions(turned.on(table[: len(draw.table)]).tune())
    _assert_alike(as_text(draw, _all_rows(draw).decisions(rule)), as_text(turned, decisions))


@promise(0.12)
def a_file_in_parts_gives_the_same_rule(draw, rule, folder):
    _same_rule(draw, rule, interfaces.tuned_on_parts(draw, folder))


@promise(0.12, where=lambda draw: not callable(draw.options["objective"]) or draw.costs)
def the_command_gives_the_same_rule(draw, rule, folder):
    _same_rule(draw, rule, interfaces.tuned_by_command(draw, folder))


@promise(
    0.3, where=lambda draw: draw.labelled and (draw.shape, draw.options["kind"]) == ("columns", "probability")
)
def a_tuned_classifier_decides_alike(draw, rule, folder):
    rows = _all_rows(draw)
    decisions = interfaces.tuned_classifier(draw).predict(rows.table.drop("y"))
    _assert_alike(as_text(draw, rows.decisions(rule)), as_text(draw, decisions))


# What is said of a rule is true.


def _missed(draw, rule, new_rows=False):
    """A label that has no threshold anywhere is off."""
    rows, off = draw.expanded(), []
    if draw.rations_a_population:
        rows = rows.on(rows.table, needs=[draw.capacity])
    if draw.options.get("unmet") == "off":
        lowest = rule.frame().group_by("label").agg(cut=pl.min_horizontal(pl.col("^.*threshold$")).min())
        never = lowest.filter(pl.col("cut").is_infinite())["label"].str.to_lowercase()
        off = [name for name in draw.classes if str(name).lower() in never]
    return unmet(rows, rows.decisions(rule), off, new_rows=new_rows)


@promise(where=lambda draw: draw.needs)
def requirements_are_met_on_the_tuning_rows(draw, rule, folder):
    if not draw.labelled:  # the rows are then taken to have the stated mix, and are not weighted to it
        draw = draw.on(draw.table, options={k: v for k, v in draw.options.items() if k != "priors"})
    assert not (missed := _missed(draw, rule)), missed


def _check(draw, rule):
    again = {"objective": draw.options["objective"]} if callable(draw.options["objective"]) else {}
    return isocost.check(rule, draw.y, draw.scores, **again, **draw.rows)


@promise(0.3, where=lambda draw: draw.labelled, may_refuse=True)
def a_rule_reaches_its_reported_value(draw, rule, folder):
    found = _check(draw, rule).learned
    assert found.value.value == pytest.approx(np.nan if rule.value is None else rule.value, nan_ok=True)
    assert found.meets_requirements


@promise(0.4, may_refuse=True)
def a_check_counts_rightly_and_is_shown(draw, rule, folder):
    later = draw.on(draw.later)
    result = _check(later, rule)
    missed = _missed(later, rule, new_rows=True)
    assert result.learned.meets_requirements == (not missed) or draw.rations_a_population, missed
    assert not (missed and result.passed)
    _show(draw, result, folder)


@promise(0.25, where=lambda draw: draw.labelled, may_refuse=True)
def an_assessment_holds_the_same_rule_and_is_shown(draw, rule, folder):
    result = isocost.assess(draw.y, draw.scores, cv=2, **draw.options, **draw.rows)
    _same_rule(draw, rule, result.rule)
    _show(draw, result, folder)


@promise(0.3, may_refuse=True)
def a_rule_moves_to_another_mix(draw, rule, folder):
    later, rng = draw.on(draw.later), draw.rng("mix")
    mix = dict(zip(draw.classes, rng.dirichlet(np.full(len(draw.classes), 3)).tolist(), strict=True))
    with warnings.catch_warnings(), _only_known_refusals():
        warnings.simplefilter("ignore", UserWarning)  # such as that a guarantee is dropped
        moved = rule.with_priors(mix) if rng.random() < 0.5 else rule.adapt(later.scores, later.table)
    with _no_refusal(but=STALE):  # the price of a place in a short period does not move
        what_is_saved_opens(draw, moved, folder)
        _decides_alike(interfaces.in_python, draw, moved, folder)


# The same where only some rows have labels.


def with_hidden_labels(draw):
    """All the rows, those that keep their label, and the options that say how they were chosen."""
    rows, rng = _all_rows(draw), draw.rng("labels")
    ranks = rows.table[draw.columns[0]].rank().to_numpy() / len(rows.table)
    how = rng.choice(["at random", "by score", "a range", "a sample"])
    if how == "a sample":
        sample = isocost.choose_rows(rows.scores, len(ranks) // 2, **draw.options, **rows.rows)
        return rows, np.isin(np.arange(len(ranks)), sample.rows), {"sample": sample}
    chances = {"at random": 0.5, "by score": np.where(ranks > 0.5, 0.95, 0.15), "a range": ranks < 0.6}[how]
    return rows, rng.random(len(ranks)) < chances, {}


@promise(0.2, where=lambda draw: draw.labelled, may_refuse=True)
def unlabelled_rows_count(draw, rule, folder):
    with warnings.catch_warnings(), _only_known_refusals():
        warnings.simplefilter("ignore", UserWarning)
        rows, known, design = with_hidden_labels(draw)
        y = (
            np.where(known[:, None], rows.y, np.nan)
            if draw.many
            else np.where(known, np.array(rows.y, object), None)
        )
        given = design | rows.rows
        rule = isocost.tune(y, rows.scores, **draw.options, **given)
        again = {"objective": draw.options["objective"]} if callable(draw.options["objective"]) else {}
        checked = isocost.check(rule, y, rows.scores, **again, **given)
        assessed = isocost.assess(y, rows.scores, cv=2, **draw.options, **given)
    with _no_refusal():
        what_is_saved_opens(draw, rule, folder)
    _same_rule(draw, rule, assessed.rule)
    for result in (rule, checked, assessed):
        _show(draw, result, folder)
    rates = [need for need in draw.needs if need.measure in ("rate", "coverage", "count", "labels")]
    if "priors" not in draw.options and not draw.rations_a_population:
        assert not (missed := _missed(rows.on(rows.table, needs=rates), rule)), missed
        assert not (missed := [each for each in checked.learned.unmet if re.match(_RATE, each)]), missed


@promise()
def a_rule_is_shown(draw, rule, folder):
    _show(draw, rule, folder)


def _show(draw, result, folder):
    rng = draw.rng(type(result).__name__)
    with _no_refusal():
        assert 0 < len(str(result).splitlines()) <= 25, result
        assert str(result).splitlines()[0] in result.details()
        assert result.frame().width
        json.dumps(result.to_dict(), allow_nan=False)
        if rng.random() < 0.08:
            result.report(folder / "report.html")
        if rng.random() < 0.08 and (kinds := list(result.plots())):
            result.plot(kinds[rng.integers(len(kinds))], Figure().subplots())
