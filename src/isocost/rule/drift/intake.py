"""Faults in what a rule is fed: scores that are missing, and segments that it does not know.

Neither shows in the scores that are left, and no new class mix mends them.
"""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.text import listing, percent
from isocost.goal.slicing import segments_of
from isocost.inputs.rows import Rows
from isocost.rule.drift.conditions import Conditioned

Fault: TypeAlias = Literal["missing", "segments", "empty"]
Faults: TypeAlias = dict[Fault, str]  # each with its reason

_TOLERANCE = 0.05  # of the rows, beyond the usual share
MOST_USUAL = 0.2  # more missing scores are a fault even if they last


def intake_of(
    rule: Conditioned,
    rows: Rows,
    used: Flags | None = None,
    counts: Ints | None = None,
    periods: Ints | int = 0,
) -> Floats:
    """By period: the observations, those with no score, and those of no known segment. Chunks add up.

    `rows` are the `used` ones, which have their scores; `counts` and `periods` are about all.
    """
    used = np.ones(len(rows), bool) if used is None else used
    flags, counts = rule.stage.unfamiliar(rows), rows.counts if used.all() else counts
    unknown = slice(0) if flags is None else used.nonzero()[0][flags]
    places, count = np.broadcast_to(periods, len(used)), int(np.max(periods, initial=0)) + 1
    kinds = slice(None), (~used).nonzero()[0], unknown
    return np.array(
        [np.bincount(places[at], None if counts is None else counts[at], count) for at in kinds], float
    ).T


def faults_in(rule: Conditioned, intake: Floats, level: float = 0.002, usual: float = 0.0) -> Faults:
    """In one line of `intake_of`. `level` is the chance of a false one; `usual`, the share with no score."""
    (rows, missing, unknown), found = intake, Faults()

    def is_beyond(part: float, whole: float, share: float) -> bool:
        share = min(share + _TOLERANCE, 1.0)
        return bool(part > whole * share + np.sqrt(-2 * np.log(level) * whole * share * (1 - share)))

    if is_beyond(missing, rows, usual) or missing == rows > 0:
        found["missing"] = f"{percent(missing / rows)} of the {rows:,.0f} rows lack a score or an amount."
    if is_beyond(unknown, rows - missing, rule.record.unfamiliar):
        found["segments"] = (
            f"in {percent(unknown / (rows - missing))} of the rows, {listing(rule.stage.by)} is new or "
            "blank, so they get the shared rule."
        )
    return found


def faults_by_period(
    rule: Conditioned, intake: Mapping[str, Floats], gaps: Mapping[str, float], level: float
) -> dict[str, Faults]:
    """`gaps` are the periods with no rows, each with the rows to expect."""
    shares = [missing / rows for rows, missing, _ in intake.values()]
    usual = min(np.quantile(shares, 0.25, method="lower"), MOST_USUAL) if len(shares) > 1 else 0.0
    found = {name: faults_in(rule, each, level, usual) for name, each in intake.items()}
    for name, expected in gaps.items():
        if expected > -2 * np.log(level):  # twice what a Poisson count would need, as traffic varies
            found[name] = {"empty": f"there are no rows, where about {expected:,.0f} are usual."}
    return found


def unfamiliar_share(rule: Conditioned, rows: Rows) -> float:
    """Of new rows like these tuning rows: the blank ones, and the Good-Turing share of unseen segments."""
    if (flags := rule.stage.unfamiliar(rows)) is None:
        return 0.0
    counts = np.ones(len(rows)) if rows.counts is None else rows.counts
    sizes = np.bincount(segments_of(rows, rule.stage.by)[1], counts * ~flags)
    return float((counts @ flags + np.count_nonzero(sizes == 1)) / counts.sum())
