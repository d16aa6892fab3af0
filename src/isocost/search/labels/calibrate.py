"""One logistic model for all the labels, from which each label departs as far as its own rows support.

Labels share a slope, a bias and the weights of what the rest of a row says. Each label has a slope and a bias
of its own on top, drawn from a normal whose width is learned from all of them. The shared weights are shrunk
towards "the scores are right" in the same way.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from isocost.base.arrays import Floats
from isocost.goal.objectives import share
from isocost.inputs.rows import Rows
from isocost.inputs.scores import expit
from isocost.rule.label_model import LabelModel
from isocost.search.labels.cells import Cells
from isocost.search.problem.worth import weight_unit

_MOST_STEPS = 40
_SETTLED = 0.02  # log likelihood, for each of a hundred parameters
# Of a label's own bias and slope, of the shared ones, and of the other weights.
_FIRST_WIDTHS = np.array([0.4, 0.15, 1.0, 0.5])
_WIDEST = 25 * _FIRST_WIDTHS
_LONGEST_OWN_STEPS = np.array([[3.0], [1.0]])
_DOUBT = 0.25  # how many parameters' worth of evidence those widths count for


@dataclass(frozen=True, eq=False)
class Fitted:
    model: LabelModel
    log_odds: Floats  # of the cells, each with the links of the other rows


def calibrate(cells: Cells, rows: Rows) -> Fitted:
    width = rows.label_sets.width
    design = _Design(cells, cells.mass / weight_unit(rows), width)
    shared, own = _Newton(design).solve()
    bias, slope, level, rarity, chance, *row_weights, link = (shared / design.scales).tolist()
    biases = bias - design.means @ (shared / design.scales) + level * design.levels + rarity * design.rarities
    model = LabelModel(
        cells.squeeze,
        1 + slope + own[1],
        biases + own[0] - own[1] * design.centres,
        chance,
        (row_weights[0], row_weights[1], row_weights[2]),
        None if cells.links is None else (cells.links * link).round(5),
    )
    return Fitted(model, design.log_odds(shared, own))


class _Design:
    def __init__(self, cells: Cells, weights: Floats, width: int) -> None:
        self.truth, self.weights, self.base, self.width = cells.truth, weights, cells.log_odds, width
        self.sizes = np.bincount(cells.labels, minlength=width)
        self._firsts = (self.sizes.cumsum() - self.sizes)[self.sizes > 0]
        total, expected = self.sums(weights), self.sums(weights * cells.chances)
        self.levels = share(self.sums(weights * self.base), total, cells.squeeze.low)
        self.rarities = np.log(share(expected, total).clip(1e-9))
        self.centres = share(self.sums(weights * cells.chances * self.base), expected)
        self.centred = self.base - self.spread(self.centres)
        by_label = (self.spread(each) for each in (self.levels, self.rarities))
        table = np.array(
            [np.ones(len(weights)), self.base, *by_label, cells.chances, *cells.row_terms, cells.linked]
        )
        # Scaled where the decisions are made, so that one width of prior suits every weight.
        focus = weights * (cells.truth + cells.chances.clip(1e-9))
        self.means = np.append(0.0, table[1:] @ focus / focus.sum())
        table -= self.means[:, None]
        self.scales = np.sqrt(np.square(table) @ focus / focus.sum())
        self.scales[self.scales < 1e-6] = np.inf
        self.table = table / self.scales[:, None]

    def sums(self, values: Floats) -> Floats:
        """By label, along the last axis."""
        sums = np.zeros((*values.shape[:-1], self.width))
        sums[..., self.sizes > 0] = np.add.reduceat(values, self._firsts, axis=-1)
        return sums

    def spread(self, by_label: Floats) -> Floats:
        return by_label.repeat(self.sizes)

    def log_odds(self, shared: Floats, own: Floats) -> Floats:
        own_part = self.spread(own[0]) + self.spread(own[1]) * self.centred
        return cast(Floats, self.base + shared @ self.table + own_part)


class _Newton:
    """The labels' own parameters are eliminated from each step, so its cost grows only with the cells."""

    def __init__(self, design: _Design) -> None:
        self.design, self.widths = design, _FIRST_WIDTHS**2
        self.group = np.array([2, 2, *[3] * (len(design.table) - 2)])
        self.shared, self.own = np.zeros(len(design.table)), np.zeros((2, design.width))
        self.narrowing = 0.0  # the log of how much less room the parameters have than under their priors

    def solve(self) -> tuple[Floats, Floats]:
        """The parameters, each times the chance that the scores need any correction at all."""
        misfit, chances = self._misfit(self.shared, self.own)
        as_given = misfit
        for _ in range(_MOST_STEPS):
            step, own_step = self._step(chances)
            before = misfit + self._penalty(self.shared, self.own)
            for length in 0.5 ** np.arange(30):
                shared, own = self.shared + length * step, self.own + length * own_step
                misfit, chances = self._misfit(shared, own)
                if (gained := before - misfit - self._penalty(shared, own)) >= -1e-9 * before:
                    break
            self.shared, self.own = shared, own
            if gained < max(_SETTLED * (1 + own.size / 100), 1e-4 * misfit):
                break
        evidence = as_given - misfit - self._penalty(self.shared, self.own) - self.narrowing
        needed = float(expit(np.array(evidence)))
        return needed * self.shared, needed * self.own

    def _misfit(self, shared: Floats, own: Floats) -> tuple[float, Floats]:
        design = self.design
        chances = expit(design.log_odds(shared, own))
        return -float(design.weights @ np.log(np.abs(1 - design.truth - chances) + 1e-300)), chances

    def _penalty(self, shared: Floats, own: Floats) -> float:
        return (
            float(
                np.square(shared) @ (1 / self.widths[self.group])
                + np.square(own).sum(axis=1) @ (1 / self.widths[:2])
            )
            / 2
        )

    def _step(self, chances: Floats) -> tuple[Floats, Floats]:
        """The step, with the priors' widths that the rows make most likely (MacKay, 1992)."""
        design, centred = self.design, self.design.centred
        curvature, residuals = (
            design.weights * chances * (1 - chances),
            design.weights * (design.truth - chances),
        )
        weighted = design.table * curvature
        joint, slopes = weighted @ design.table.T, design.table @ residuals
        across = np.array([design.sums(weighted), design.sums(weighted * centred)])  # own, shared, label
        within = np.array([across[0, 0], across[1, 0], design.sums(curvature * centred**2)])
        own_slopes = np.array([design.sums(residuals), design.sums(residuals * centred)])
        for _ in range(4):
            pull = own_slopes - self.own / self.widths[:2, None]
            # Where a label's scores are far off, its curvature is tiny and a plain step would overshoot.
            damping = 1 / self.widths[:2, None] + np.abs(pull) / _LONGEST_OWN_STEPS
            (a, c), b = within[::2] + damping, within[1]
            inverse = np.array([[c, -b], [-b, a]]) / (a * c - b * b)
            solved = np.einsum("ijl,jsl->isl", inverse, across)
            reduced = (
                joint - np.tensordot(across, solved, ([0, 2], [0, 2])) + np.diag(1 / self.widths[self.group])
            )
            spread = np.linalg.inv(reduced)
            step = spread @ (
                slopes - self.shared / self.widths[self.group] - np.einsum("isl,il->s", solved, pull)
            )
            own_step = np.einsum("ijl,jl->il", inverse, pull) - np.einsum("isl,s->il", solved, step)
            own_doubt = np.einsum("iil->il", inverse) + np.einsum("isl,isl->il", solved, spread @ solved)
            used, self.widths = self.widths, self._likeliest(step, own_step, spread.diagonal(), own_doubt)
        self.widths = used
        own_part = np.log((a * c - b * b) * used[0] * used[1]).sum()
        self.narrowing = (own_part + np.linalg.slogdet(reduced * used[self.group])[1]) / 2
        return step, own_step

    def _likeliest(self, step: Floats, own_step: Floats, doubt: Floats, own_doubt: Floats) -> Floats:
        squares = np.append(
            np.square(self.own + own_step).sum(axis=1),
            np.bincount(self.group, np.square(self.shared + step))[2:],
        )
        own_known = (1 - own_doubt / self.widths[:2, None]).sum(axis=1)
        known = np.append(own_known, np.bincount(self.group, 1 - doubt / self.widths[self.group])[2:])
        widths: Floats = (squares + _DOUBT * _FIRST_WIDTHS**2) / (known.clip(0) + _DOUBT)
        return widths.clip(max=_WIDEST**2)
