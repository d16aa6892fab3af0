"""Whether a new class mix is all that has happened to some rows' scores."""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.lazy import lazy
from isocost.base.text import counted, listing
from isocost.inputs.labels import Label
from isocost.rule.drift.chi_squared import chi_squared_tail, distance, root_gaps
from isocost.rule.drift.estimate import Estimate, most_likely_mix

CELL_TOLERANCE = 0.05

_TRAIT_TOLERANCE = 0.03  # of a trait's spread within a class
_LEEWAY = 3  # the standard errors by which a share may differ from the likeliest
_RESTLESS_ROWS = 30
_LEAST_VOUCHING_ROWS = 8


@dataclass(frozen=True, eq=False)
class Explanation:
    """Under a new mix alone, each class's scores are spread as they were in the tuning rows."""

    estimate: Estimate

    @lazy
    def p_value(self) -> float:
        """The traits are keener where there are many rows, and the cells where a class has few."""
        return 0.0 if self._stuck else min(self._p_traits / 0.8, self._p_cells / 0.2, 1.0)

    def fault(self, rows: str) -> str:
        """What to say if `p_value` is small."""
        if self._stuck:
            names = listing(self._stuck)
            return f"the score for {names} is the same in all of {rows}, so that column is broken."
        return f"no class mix explains the scores of {rows}, so the model or its inputs have changed."

    def doubt(self, rows: str) -> str | None:
        """Why the tests cannot vouch for the estimate, if they cannot.

        They are weak where it leans on a class with few tuning rows, so they must pass more clearly there.
        """
        mix, profile = self.estimate.mix, self.estimate.profile
        leaning, before = (each**2 / np.maximum(profile.sizes, 1) for each in (mix, profile.mix))
        if leaning.sum() < 3 * before.sum() or self.p_value > (_LEAST_VOUCHING_ROWS * leaning.sum()) ** 2:
            return None
        code = int(leaning.argmax())
        name, few = self.estimate.digest.scores.format.classes[code], round(profile.sizes[code])
        return (
            f"many of {rows} look like {name}, but its {counted(few, 'tuning row')} cannot tell that from "
            "a change in the inputs."
        )

    @property
    def drift(self) -> float:
        """The share of the rows that would have to change cells for the scores to look as they did."""
        estimate, format = self.estimate, self.estimate.digest.scores.format
        usual = estimate.profile.table @ (
            estimate.profile.mix if estimate.stated is None else estimate.stated
        )
        pools = estimate.profile.saved.cells.views(format)[int(format.takes_cuts)]
        return float(np.abs(np.bincount(pools + 1, self._cell_shares - usual)[1:]).sum() / 2)

    @lazy
    def _stuck(self) -> list[Label]:
        """The classes whose score is the same in every row, though it would vary at any mix."""
        scores = self.estimate.digest.scores
        if scores.format.single:
            return []
        suspects = np.flatnonzero(
            np.array(self.estimate.profile.saved.restless) * len(scores) > _RESTLESS_ROWS
        )
        columns = ((code, scores.values[:, scores.order[code]]) for code in suspects)
        return [
            scores.format.classes[code] for code, at in columns if at[0] == at[-1] and (at == at[0]).all()
        ]

    @lazy
    def _cell_shares(self) -> Floats:
        profile, digest, weights = self.estimate.profile, self.estimate.digest, self.estimate.weights
        shares: Floats = np.sum([np.bincount(each, weights, len(profile.table)) for each in digest.cells], 0)
        return shares

    @property
    def _p_cells(self) -> float:
        estimate, seen = self.estimate, self._cell_shares
        table, sizes = estimate.profile.table, np.maximum(estimate.profile.sizes, 1)
        smooth = table + 0.5 / len(table) / sizes
        mix = most_likely_mix(smooth, seen / seen.sum(), 1e-9 * estimate.known, estimate.likeliest)
        columns, p_values = (seen, table @ mix, smooth @ (mix**2 / sizes), smooth @ mix), []
        for pools in estimate.profile.saved.cells.views(estimate.digest.scores.format):
            new, old, spread, mass = (np.bincount(pools + 1, each)[1:].astype(float) for each in columns)
            excess = (new - old).clip(0)  # may be of a class whose tuning rows happened to miss the cell
            tuning = np.maximum(spread / mass, (spread + excess * (mix**2 / sizes).sum()) / (mass + excess))
            parts = root_gaps(new, old, 1 / estimate.digest.informative_rows + tuning, CELL_TOLERANCE)
            p_values.append(chi_squared_tail(float(parts.sum()), int(np.count_nonzero(new + old)) - 1))
        return len(p_values) * min(p_values)

    @property
    def _p_traits(self) -> float:
        """Hansen's test: the traits' means must be the classes' own, in about the likeliest mix."""
        estimate, digest, profile = self.estimate, self.estimate.digest, self.estimate.profile
        mix, chances, weights = estimate.likeliest, estimate.likeliest_chances, estimate.weights
        traits, usual = profile.saved.cells.traits(digest.scores, digest.cells[0]), mix @ profile.means
        traits -= (mean := traits @ weights)[:, None]
        # The new rows give the spread within each class, which counts as far as its mean is unsure.
        unsure, totals = mix**2 / np.maximum(profile.sizes, 1), weights @ chances + 1e-300
        by_class = (traits * weights) @ chances / totals
        within = (traits * (weights * (chances @ (unsure / totals)))) @ traits.T
        within -= (by_class * unsure) @ by_class.T
        noise = within + (traits * weights) @ traits.T / digest.informative_rows
        moves = (profile.means - usual).T * np.minimum(_LEEWAY * estimate.errors, 0.3) * estimate.known
        # Few new rows show too little spread, and that of the tuning rows makes up for it.
        unseen = (0.002 + len(traits) / len(digest)) * (unsure.sum() + 1 / digest.informative_rows)
        floor = unseen * np.array(profile.saved.spreads) + 0.01 * np.diag(noise) + 1e-6
        allowance = moves @ moves.T + _TRAIT_TOLERANCE**2 / unsure.sum() * within + np.diag(floor)
        noise += moves @ moves.T / _LEEWAY**2
        return chi_squared_tail(*distance(mean - usual, noise, allowance, most_scaling=2.0))
