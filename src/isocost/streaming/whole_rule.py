"""From the rule of a sample to the rule of the whole table."""

from dataclasses import replace

import msgspec

from isocost.base.arrays import Floats
from isocost.base.text import counted, number
from isocost.rule.record import Certificate, Record
from isocost.rule.rule import Rule
from isocost.search.constrain.fit import refuse_if_unmet
from isocost.search.cuts.best import best_cuts
from isocost.search.cuts.cut import CutGoal
from isocost.search.problem.problem import Outcome, Problem
from isocost.search.profiling import profile_of
from isocost.search.tune import learn, requirement_results
from isocost.streaming.all_rows import AllRows
from isocost.streaming.line import ChunkedLine, TooFineError

_TIGHTENINGS = 4


def on_all_rows(fitted: Rule, rows: AllRows, stands_for: Floats, size: int) -> tuple[Rule, Outcome]:
    """The rule to save, and what it comes to on all `size` rows. `fitted` is that of the sample."""
    sample = rows.sample
    exact = _exact_cuts(fitted, rows, stands_for)
    default, outcome = rows.outcomes([sample.default_rule, exact or fitted])
    if exact is None:
        rule, outcome = _meeting_requirements(fitted, outcome, rows)
        note = (
            f"It was fitted on a sample of {counted(len(sample), 'row')} that keeps the rare classes, and "
            "then checked on all the rows. It is not proven best."
        )
        rule = rule.recording(note, certificate=None)
    else:
        rule = exact
    refuse_if_unmet(sample, rule, outcome)
    rule = rule.recording(
        *_price_of_requirements(fitted.record, sample.goal.title),
        rows=size,
        value=outcome.value,
        default_value=default.value,
        certificate=rule.certificate and Certificate(True, outcome.value, 0.0, rule.certificate.family),
        requirements=requirement_results(sample.requirements, outcome.confusion),
        unconstrained_value=None,  # known for the sample only
    )
    return replace(rule, goal=rows.stated.goal, profile=profile_of(rows.stated, rows.totals)), outcome


def _price_of_requirements(on_sample: Record, title: str) -> list[str]:
    if on_sample.unconstrained_value is None or on_sample.value is None:
        return []
    free, bound = number(on_sample.unconstrained_value), number(on_sample.value)
    return [f"On the sample, the requirements take {title} from {free} to {bound}."]


def _exact_cuts(fitted: Rule, rows: AllRows, stands_for: Floats) -> Rule | None:
    """The best cuts on all the rows; None where the rule is not to be found that way.

    `auto` is not after those: they fit rare, costly rows too closely, and leave requirements no margin.
    """
    sample, goal = rows.sample, rows.stated.goal
    if sample.search.method == "auto" or goal.confidence is not None or goal.reads.keys:
        return None
    if not sample.takes_cuts or sample.shape[0] > 2:
        return None
    try:
        cuts, proven = best_cuts(
            ChunkedLine(rows, stands_for),
            replace(CutGoal.of(sample), class_factors=rows.class_factors),
            sample.default_rule.as_cuts,
            midway=sample.search.method == "paper",
        )
    except TooFineError:
        return None
    certificate = Certificate(True, 0.0, 0.0, "thresholds") if proven else None
    record = msgspec.structs.replace(
        fitted.record, notes=(), threshold_interval=None, certificate=certificate
    )
    return replace(fitted, stage=cuts, record=record)


def _meeting_requirements(rule: Rule, outcome: Outcome, rows: AllRows) -> tuple[Rule, Outcome]:
    """A requirement that is only just met on the sample may be missed on all rows; if so, ask for more."""
    sample: Problem = rows.sample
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
