"""Testing a rule for many labels: on held-out folds, and frozen on other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isocost.base.errors import InputError, Option
from isocost.base.progress import Progress
from isocost.base.text import counted, listing
from isocost.evidence.baseline import reads_of
from isocost.evidence.labels.ledger import LabelLedger
from isocost.evidence.labels.results import LabelAssessment, LabelCheck
from isocost.evidence.trial import check_folds
from isocost.goal.goal import Goal
from isocost.goal.search import is_number
from isocost.inputs.frames import check_length
from isocost.inputs.many.ragged import Ragged, sparse_part
from isocost.inputs.many.reading import read_label_sets
from isocost.inputs.rows import Reads, Rows
from isocost.inputs.scores import Scores
from isocost.rule.rule import Rule
from isocost.rule.stages.labels import LabelCuts
from isocost.search.labels.fit import default_stage, given_by, learn_labels, search_labels
from isocost.search.problem.problem import Problem
from isocost.stats.splits import Scheme, Splits


def assess_labels(
    problem: Problem, cv: Scheme, baseline: Any = None, breakdown: Sequence[str] = ()
) -> LabelAssessment:
    goal, rows = problem.goal, problem.rows
    if breakdown:
        goal.format.refuse_many(Option("breakdown"))
    splits = Splits.of(rows.for_splitting(), cv, seed=problem.seed)
    check_folds(splits)
    fixed, rule = _fixed_rules(goal, problem.scores, rows, baseline), learn_labels(problem)
    parts, notes, progress = [], [], Progress("Assessing on held-out rows")
    for train, test in splits:
        found = search_labels(problem.take(*train))
        parts.append(given_by(found.stage, problem.scores.take(test.rows)))
        if found.unmet.any():
            notes = [
                "In some folds a label could not meet its requirements, and its nearest threshold was tested."
            ]
        progress.update(f"{counted(len(parts), 'fold')} done")
    decided = {name: given[splits.tested.rows] for name, given in fixed.items()}
    decided["learned"] = Ragged.stacked(parts, len(goal.format.classes))
    tested = rows.take(*splits.tested)
    if tested.groups is None and len(np.unique(splits.tested.rows)) < len(tested) and rows.counts is None:
        tested = replace(tested, groups=splits.tested.rows)  # a row that is tested twice is no new evidence
    ledger = LabelLedger.of(goal.label_objective, tested, decided)
    return LabelAssessment(rule=rule, goal=goal, ledger=ledger, scheme=splits.description, notes=tuple(notes))


def _fixed_rules(goal: Goal, scores: Scores, rows: Rows, baseline: Any) -> dict[str, Ragged]:
    decided = {"default": given_by(default_stage(goal, scores), scores)}
    baseline = rows.keys[baseline].values() if isinstance(baseline, str) else baseline
    return decided if baseline is None else decided | {"baseline": _given_today(baseline, scores)}


def _given_today(baseline: Any, scores: Scores) -> Ragged:
    """From one threshold for all the labels, a rule, or each row's labels."""
    format = scores.format
    if is_number(baseline):
        if not (0 <= baseline <= 1 if format.kind == "probability" else np.isfinite(baseline)):
            raise InputError(
                Option("baseline"), f" is {baseline:g}, which is not on the scale of the scores."
            )
        cuts = np.full(len(format.classes), float(baseline))
        return given_by(LabelCuts(cuts, sparse=sparse_part(scores) is not None), scores)
    if isinstance(baseline, Rule):
        theirs = baseline.format
        if not theirs.multilabel or (theirs.classes, theirs.kind) != (format.classes, format.kind):
            raise InputError(
                Option("baseline"),
                f" must be a rule for {format.kind} scores of the labels {listing(format.classes)}.",
            )
        return given_by(baseline.as_label_cuts, scores)
    given = read_label_sets(baseline, format)
    check_length(given, "baseline", len(scores))
    return given


@dataclass(frozen=True, eq=False)
class LabelCheckPlan:
    """As `CheckPlan`: a large table adds up the ledgers of its chunks."""

    rule: Rule
    goal: Goal
    baseline: Any
    tuning_value: float | None

    @classmethod
    def of(cls, rule: Rule, baseline: Any, breakdown: Any, changes: dict[str, Any]) -> "LabelCheckPlan":
        if breakdown:
            rule.format.refuse_many(Option("breakdown"))
        goal, stage = rule.goal.changed(**changes), rule.as_label_cuts
        limits = goal.label_limits
        if limits.least > stage.least or (limits.most or np.inf) < (stage.most or np.inf):
            raise InputError(
                "A limit on the labels of a row is part of a rule, not a check. Tune again with it."
            )
        return cls(rule, goal, baseline, None if "objective" in changes else rule.value)

    @property
    def reads(self) -> Reads:
        return reads_of(self.baseline)

    def ledger(self, scores: Scores, rows: Rows) -> LabelLedger:
        learned = {"learned": given_by(self.rule.as_label_cuts, scores)}
        decided = _fixed_rules(self.goal, scores, rows, self.baseline) | learned
        return LabelLedger.of(self.goal.label_objective, rows, decided)

    def result(self, ledger: LabelLedger, problem: Problem | None = None) -> LabelCheck:
        return LabelCheck(rule=self.rule, goal=self.goal, ledger=ledger, tuning_value=self.tuning_value)
