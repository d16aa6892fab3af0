"""The class mix of unlabelled rows, and whether a new mix is all that has happened to them."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.lazy import lazy
from isocost.goal.objectives import share
from isocost.inputs.labels import Label
from isocost.rule.drift.digest import MASS, Digest
from isocost.rule.profile import Profile

_PRIOR_ROWS = 0.5  # for each class
_MOST_ROUNDS = 200
_RESTLESS_ROWS = 30
_TOLERANCE = 0.05  # a cell's share may be off by this part of itself, however many rows show it


@dataclass(frozen=True, eq=False)
class Estimate:
    """Some new rows beside a rule's profile. `stated` is the mix that the rule was set for, if one was."""

    digest: Digest
    profile: Profile
    floor: float
    stated: Floats | None

    @lazy
    def weights(self) -> Floats:
        weights: Floats = self.digest.sums[MASS] / self.digest.sums[MASS].sum()
        return weights

    @lazy
    def _likelihoods(self) -> Floats:
        """(rows, classes): how likely each row's scores are in each class, up to a factor for each row."""
        return self.profile.probabilities(self.digest.scores, self.floor) / self.profile.assumed

    @lazy
    def _open(self) -> Floats:
        """1 for each class whose scores are known."""
        return 1.0 * (self.profile.sizes > 0)

    @lazy
    def mix(self) -> Floats:
        """By expectation-maximisation (Saerens, Latinne and Decaestecker, 2002)."""
        prior = _PRIOR_ROWS / self.digest.independent_rows * self._open
        return most_likely_mix(self._likelihoods, self.weights, prior, self.profile.assumed * self._open)

    @lazy
    def probabilities(self) -> Floats:
        """(rows, classes), at the estimated mix."""
        joint = self._likelihoods * self.mix + 1e-300
        joint /= joint.sum(axis=1, keepdims=True)
        return joint

    @lazy
    def errors(self) -> Floats:
        """The standard error of each class's share, from these rows and from the tuning rows, both finite."""
        chances, mix, sizes = (
            self.probabilities,
            np.maximum(self.mix, 1e-12),
            np.maximum(self.profile.sizes, 1),
        )
        weighted = chances * self.weights[:, None]
        joint = weighted.T @ chances
        noise = (joint - np.outer(mix, mix)) / self.digest.independent_rows
        noise += (weighted * (chances @ (mix / sizes))[:, None]).T @ chances - (joint / sizes) @ joint
        # `joint / mix` is the soft confusion matrix, through which noise in the scores reaches the mix.
        undo = np.linalg.inv(joint / mix + 1e-6 * np.eye(len(mix)))
        binomial = mix * (1 - mix) / self.digest.independent_rows
        errors: Floats = np.sqrt(np.maximum(np.einsum("ij,ij->i", undo @ noise, undo), binomial))
        return errors

    def mix_bounds(self, confidence: float = 0.95) -> tuple[Floats, Floats]:
        reach = NormalDist().inv_cdf((1 + confidence) / 2)
        return self.mix_at(-reach), self.mix_at(reach)

    def mix_at(self, errors: Floats | float) -> Floats:
        """Each class's share, so many standard errors from its estimate."""
        shares: Floats = np.sin((_angle(self.mix) + errors * self._angle_errors).clip(0, np.pi / 2)) ** 2
        return shares

    @lazy
    def _angle_errors(self) -> Floats:
        """On the scale of `_angle`, where a share's error does not depend on its size."""
        return share(self.errors, 2 * np.sqrt(self.mix * (1 - self.mix)))

    @lazy
    def moves(self) -> Floats:
        """How far each class's share is from the one that the rule is set for, in standard errors."""
        if self.stated is not None:
            return share(_angle(self.mix) - _angle(self.stated), self._angle_errors) * self._open
        usual, sizes = self.profile.assumed, self.profile.sizes
        tuning_rows = np.where(sizes > 0, share(sizes, self.profile.mix), 1.0)
        errors = np.sqrt(self._angle_errors**2 + 1 / (4 * tuning_rows))
        moves: Floats = (_angle(self.mix) - _angle(usual)) / errors * self._open
        return moves

    @property
    def p_same_mix(self) -> float:
        """The p-value of "the mix is as the rule assumes": by the largest move, and by all together."""
        classes, largest = int(self._open.sum()), math.erfc(np.abs(self.moves).max() / math.sqrt(2))
        if classes <= 2:
            return largest
        return min(2 * classes * largest, 2 * chi_squared_tail(float(self.moves @ self.moves), classes), 1.0)

    @lazy
    def cell_shares(self) -> Floats:
        cells, count = self.profile.saved.cells, len(self.profile.table)
        shares: Floats = np.sum(
            [np.bincount(each, self.weights, count) for each in cells.of(self.digest.scores)], axis=0
        )
        return shares

    @property
    def drift(self) -> float:
        """The share of the rows that would have to change cells for the scores to look as they did."""
        usual = self.profile.table @ (self.profile.mix if self.stated is None else self.stated)
        pools = self.profile.saved.cells.views(self.digest.scores.format)[
            int(self.digest.scores.format.takes_cuts)
        ]
        return float(np.abs(np.bincount(pools + 1, self.cell_shares - usual)[1:]).sum() / 2)

    @lazy
    def stuck(self) -> list[Label]:
        """The classes whose score is the same in every row, though it would vary at any mix."""
        scores = self.digest.scores
        if scores.format.single:
            return []
        constant = (scores.values == scores.values[0]).all(axis=0).take(scores.order)
        restless = np.array(self.profile.saved.restless) * len(scores) > _RESTLESS_ROWS
        return [scores.format.classes[code] for code in np.flatnonzero(constant & restless)]

    @lazy
    def p_explained(self) -> float:
        """The p-value of "some mix of the tuning rows' classes would give these scores"."""
        if self.stuck:
            return 0.0
        table, sizes, seen = self.profile.table, np.maximum(self.profile.sizes, 1), self.cell_shares
        smooth = table + 0.5 / len(table) / sizes
        mix = most_likely_mix(smooth, seen / seen.sum(), 1e-9 * self._open, self.mix)
        rows = min(self.digest.independent_rows, len(self.digest) / 2 if self.digest.sampled else math.inf)
        views = self.profile.saved.cells.views(self.digest.scores.format)
        p_values = []
        for pools in views:
            new, old, spread, mass = (
                np.bincount(pools + 1, each)[1:]
                for each in (seen, table @ mix, smooth @ (mix**2 / sizes), smooth @ mix)
            )
            # Square roots of counts have the same variance at any size. The offset tames the smallest.
            scale = 1 / rows + spread / mass
            gaps = np.sqrt(new + 0.375 * scale) - np.sqrt(old + 0.375 * scale)
            statistic = float((4 * gaps**2 / (scale + _TOLERANCE**2 * old)).sum())
            p_values.append(chi_squared_tail(statistic, int(np.count_nonzero(new + old)) - 1))
        return min(len(views) * min(p_values), 1.0)


def most_likely_mix(likelihoods: Floats, weights: Floats, prior: Floats, start: Floats) -> Floats:
    """`weights` add up to 1, and `prior` is extra weight for each class. Varadhan's SQUAREM speeds it up."""

    def improved(mix: Floats) -> Floats:
        found: Floats = mix * ((weights / (likelihoods @ mix + 1e-300)) @ likelihoods) + prior
        return found / float(found.sum())

    mix = improved(start)
    for _ in range(_MOST_ROUNDS):
        once = improved(mix)
        twice = improved(once)
        step, bend = once - mix, twice - 2 * once + mix
        reach = max(math.sqrt((step @ step) / (bend @ bend + 1e-300)), 1.0)
        if reach * np.abs(share(step, np.sqrt(once))).max() < 1e-5:
            return twice
        mix = improved(np.maximum(mix + 2 * reach * step + reach**2 * bend, twice / 10))
    return mix


def chi_squared_tail(statistic: float, freedom: float) -> float:
    """By Wilson and Hilferty's cube root, which errs on the safe side, and saves loading SciPy."""
    if freedom < 1:
        return 1.0
    spread = 2 / (9 * freedom)
    return math.erfc(((statistic / freedom) ** (1 / 3) - 1 + spread) / math.sqrt(2 * spread)) / 2


def _angle(shares: Floats) -> Floats:
    angles: Floats = np.arcsin(np.sqrt(shares.clip(0, 1)))
    return angles
