"""How much of a fitted correction the rows support, judged on rows that the fit left out."""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.rule.recalibration import Recalibration

LEAST_ROWS = 20  # with less evidence than this, held-out rows can tell nothing

_SHARES = np.linspace(0, 1, 7, dtype=np.float32)
_LEAST_PROBABILITY = 1e-3  # caps what one surprising row can count for
_LEAST_BAYES_FACTOR = 3.0  # the customary line for evidence worth a mention


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a fit arrived at, for the tuning rows' own class mix."""

    recalibration: Recalibration | None
    findings: tuple[str, ...]  # sentences; none if the rows support nothing
    too_few_rows: bool


def softened(log: Floats, bend: float) -> Floats:
    """Log scores as they are, but drawn in below `bend`, where they claim more than a model tends to know."""
    drawn_in: Floats = np.maximum(log, bend) - np.log1p(np.maximum(bend - log, 0.0))
    return drawn_in


def probabilities(log: Floats) -> tuple[Floats, Floats]:
    """The softmax of (..., classes, rows) log scores, and its log divisor. `log` is moved to peak at 0."""
    log -= log.max(axis=-2, keepdims=True)
    result = np.exp(np.maximum(log, -60.0))  # subnormal floats are very slow
    total = result.sum(axis=-2, keepdims=True)
    result /= total
    return result, np.log(total[..., 0, :])


def own_cells(codes: Ints) -> Ints:
    """Where each row's own class lies in a flattened (classes, rows) array."""
    return codes.astype(np.intp) * len(codes) + np.arange(len(codes))


def capped_log_loss(own_probability: Floats, weights: Floats) -> Floats:
    """The weighted sum over the last axis."""
    loss: Floats = -np.log(own_probability + _LEAST_PROBABILITY, dtype=np.float64) @ weights
    return loss


def posterior(losses: Floats) -> Floats:
    """The weight of each candidate, from its loss in nats."""
    odds: Floats = np.exp(losses.min() - losses)
    odds /= odds.sum()
    return odds


def blend_losses(start: Floats, held_out: Floats, codes: Ints, weights: Floats) -> Floats:
    """The log loss and the Brier score at steps from one (classes, rows) set of log scores to the other."""
    blends, _ = probabilities(start + _SHARES[:, None, None] * (held_out - start))
    own = blends.reshape(len(_SHARES), -1).take(own_cells(codes), axis=1)
    brier = (np.einsum("skn,skn->sn", blends, blends) - 2 * own).astype(np.float64) @ weights
    return np.array([capped_log_loss(own, weights), brier])


def supported_share(losses: Floats) -> float:
    """How far to go from the start towards a fit, given `blend_losses`: 0 unless it predicts better.

    The log loss tells whether to move. The Brier score tells how far, because it looks at the large
    probabilities, which are the ones that decide.
    """
    log_loss, brier = losses
    if np.exp(np.minimum(log_loss[0] - log_loss[1:], 50.0)).mean() < _LEAST_BAYES_FACTOR:
        return 0.0
    return float(posterior(2 * brier) @ _SHARES)  # near even odds, twice the Brier score is the log loss


def strength(share: float) -> str:
    """For the sentence that says what was learned."""
    return "in full" if share > 0.95 else f"at {share:.0%} strength"


def weight_unit(weights: Floats | None) -> float:
    """The weight that counts as one row's evidence, so that scaling all weights changes nothing."""
    if weights is None:
        return 1.0
    scaled = weights / weights.max()
    return float(scaled @ weights / scaled.sum())


def design_effect(residuals: Floats, weights: Floats, groups: Ints | None) -> float:
    """How many rows give one independent row's evidence, from (classes, rows) residuals that groups share."""
    if groups is None:
        return 1.0
    weighted = (residuals - (residuals @ weights / weights.sum())[:, None]) * weights
    together = sum(float(np.square(np.bincount(groups, row)).sum()) for row in weighted)
    apart, count = float(np.square(weighted).sum()), np.count_nonzero(np.bincount(groups))
    if count == 1 or apart == 0:
        return len(groups) / count
    return max(together / apart * count / (count - 1), 1.0)
