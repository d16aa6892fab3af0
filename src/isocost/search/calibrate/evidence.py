"""What a calibration finds, and how it allows for what the rows leave uncertain.

A calibration weighs several accounts of how the scores may be wrong, "not at all" among them, by how well
each predicts the labels. Its probabilities are the mean over the accounts and over their uncertain
parameters. So a rare event that was not seen keeps the chance that the rows cannot rule out.
"""

from dataclasses import dataclass, field

import numpy as np

from isocost.base.arrays import Floats
from isocost.rule.recalibration import Recalibration

LIKELY = 0.5
PLAUSIBLE = 0.3  # a little below the weight that "the scores are right" has before any rows
ONLY_CONFIDENCE = "Corrected how sure the scores are; the rows show no bias in them."


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a fit arrived at, for the tuning rows' own class mix."""

    recalibration: Recalibration | None  # None: the scores as they are
    findings: tuple[str, ...]  # sentences; none if nothing was learned
    # The same from the plainer accounts alone, if they are plausible: no change, or one of confidence only.
    simpler: tuple["Calibration", ...] = field(default=(), kw_only=True)
    # If it has a matrix, whose probabilities allow for no doubt: the same without that.
    fallback: "Calibration | None" = field(default=None, kw_only=True)


def posterior(log_weights: Floats) -> Floats:
    odds: Floats = np.exp(log_weights - log_weights.max())
    odds /= odds.sum()
    return odds


def odds_in_words(unchanged: float) -> str:
    """For the sentence that says what was learned, given the weight of "the scores are right"."""
    if unchanged > PLAUSIBLE:
        return "the scores may be right as they are, but the rows cannot rule out a costly error"
    if unchanged > 0.05:
        return "the rows suggest that the scores need it, so it is applied in part"
    return "the rows clearly show that the scores need it"


def softened(log: Floats, bend: float) -> Floats:
    """Log scores as they are, but drawn in below `bend`, where they claim more than a model tends to know."""
    drawn_in: Floats = np.maximum(log, bend) - np.log1p(np.maximum(bend - log, 0.0))
    return drawn_in
