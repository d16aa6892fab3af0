"""The rule for the class mix that unlabelled scores show."""

import warnings
from dataclasses import replace
from typing import TypeVar

import numpy as np
from msgspec import structs

from isocost.base.errors import InputError
from isocost.base.text import counted, listing, percent
from isocost.rule.drift.conditions import Conditioned
from isocost.rule.drift.digest import Digest
from isocost.rule.drift.estimate import Estimate
from isocost.rule.profile import needed
from isocost.rule.record import Adaptation, Finding

AnyRule = TypeVar("AnyRule", bound=Conditioned)

_MOVED, _UNEXPLAINED = 0.05, 0.01  # the p-values below which each is taken as shown
_MOST_NAMED = 3


def adapted(rule: AnyRule, digest: Digest) -> AnyRule:
    if not len(digest):
        raise InputError("There are no rows to estimate the class mix from.")
    estimate = Estimate(digest, needed(rule.profile), rule.floor, rule.goal.priors)
    rows = counted(digest.observations, "unlabelled row")
    finding: Finding
    if estimate.p_explained < _UNEXPLAINED:
        finding = "unexplained"
        note = f"Not adapted: {unexplained(estimate, rows)} Get labels for some new rows, and tune again."
        warnings.warn(note, stacklevel=3)
    elif estimate.p_same_mix >= _MOVED:
        finding, note = "unchanged", f"Left as it was: {rows} show no clear change in the class mix."
    else:
        start = estimate.profile.assumed * (estimate.profile.mix > 0) if rule.goal.priors is None else None
        finding, note = "adapted", f"The mix was estimated from {rows}: {largest_moves(estimate)}."
        rule = rule.for_mix(replace(rule.goal, priors=estimate.mix), start)
    mix, low, high = (tuple(each.tolist()) for each in (estimate.mix, *estimate.mix_bounds()))
    earlier = rule.record.notes[: -1 if rule.record.adaptation else None]
    adaptation = Adaptation(finding, digest.observations, mix, low, high)
    return replace(rule, record=structs.replace(rule.record, notes=(*earlier, note), adaptation=adaptation))


def unexplained(estimate: Estimate, rows: str) -> str:
    if estimate.stuck:
        return (
            f"the score for {listing(estimate.stuck)} is the same in all of {rows}, so that column is broken."
        )
    return f"no class mix explains the scores of {rows}, so the model or its inputs have changed."


def largest_moves(estimate: Estimate) -> str:
    format, (low, high) = estimate.digest.scores.format, estimate.mix_bounds()
    usual = estimate.profile.mix if estimate.stated is None else estimate.stated
    two = len(format.classes) == 2
    codes = format.ladder[1:] if two else np.argsort(-np.abs(estimate.moves), kind="stable")[:_MOST_NAMED]
    return "; ".join(
        f"{format.classes[code]} went from {percent(usual[code])} to {percent(estimate.mix[code])} "
        f"(95% interval {percent(low[code])} to {percent(high[code])})"
        for code in codes
    )
