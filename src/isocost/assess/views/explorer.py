"""The data behind the page's sliders. Every stop is a real threshold, with its exact counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.assess.views.ranking import Ranking, score_name
from isocost.base.arrays import Floats, Ints
from isocost.base.text import number
from isocost.display.plots.base import short, short_names
from isocost.display.plots.roc import spread_along
from isocost.goal.objectives import MeanCost
from isocost.goal.requirements import total_shortfall

_STEPS = 500
_PLAIN_ODDS = 1e9  # beyond these odds, a probability has too few digits to name a threshold


@dataclass(frozen=True)
class Explorer:
    """`presets` are thresholds on the problem's axis, each with a button. The sliders start at the last."""

    ranking: Ranking
    presets: dict[str, float]

    @property
    def rows(self) -> str:
        return self.ranking.rows

    def data(self) -> dict[str, Any]:
        """What explorer.js reads. Stops run from flagging nothing to flagging everything."""
        ranking, curve = self.ranking, self.ranking.curve
        places = {name: self._stop_at(cut) for name, cut in self.presets.items()}
        stops = self._stops(list(places.values()))
        alarms, hits = curve.false_positives[stops], curve.true_positives[stops]
        named = {place: self.presets[name] for name, place in places.items()}
        format, actions = ranking.problem.format, ranking.objective.actions
        decisions = [actions[ranking.ladder[end]] for end in (0, -1)]
        return {
            "rows": self.rows,
            "classes": short_names(format.classes[code] for code in format.ladder),
            "decisions": short_names(decisions),
            "falsePositives": alarms.tolist(),
            "truePositives": hits.tolist(),
            "tests": [self._test(stop, named.get(stop)) for stop in stops.tolist()],
            "presets": [[name, int(stops.searchsorted(place))] for name, place in places.items()],
            **self._prices(),
            **self._goal(ranking.confusions(alarms, hits)),
        }

    def _stop_at(self, cut: float) -> int:
        """A cut of inf flags nothing, not even rows whose odds are infinite."""
        return 0 if cut == np.inf else int(np.count_nonzero(self.ranking.curve.thresholds[1:] >= cut))

    def _stops(self, wanted: list[int]) -> Ints:
        """Even steps along the curve, and the hull's corners, which are where the least cost lies."""
        curve = self.ranking.curve
        hull = curve.hull()
        distances, to_corners = curve.fpr + curve.tpr, hull.fpr + hull.tpr
        corners = distances.searchsorted(to_corners[spread_along(to_corners, 2 * _STEPS)])
        return np.unique(
            np.concatenate([spread_along(distances, _STEPS), corners, np.array(wanted, np.intp)])
        )

    def _test(self, stop: int, preset: float | None) -> str:
        """Which rows a stop flags, in as few digits as still pick out just those rows."""
        thresholds, problem = self.ranking.curve.thresholds, self.ranking.problem
        if stop in (0, len(thresholds) - 1):
            return "always" if stop else "never"
        below, above = thresholds[[stop + 1, stop]].tolist()
        name = short(score_name(problem), 60)
        if problem.scores.axis == "odds" and below >= _PLAIN_ODDS:
            name = f"the odds of {short(self.ranking.curve.positive)}"
        elif problem.scores.axis == "odds":
            below, above, preset = _chance(below), _chance(above), preset and _chance(preset)
        wish = preset
        if wish is None:
            wish = below / 2 + above / 2 if above < np.inf else below + abs(below) + 1
        rounded = (float(f"{wish:.{digits}g}") for digits in range(3 if preset is None else 4, 18))
        cut = next((each for each in rounded if below < each <= above), above)
        return f"when {name} ≥ {repr(cut).removesuffix('.0')}"

    def _prices(self) -> dict[str, Any]:
        """With stated costs, the page's cost is in their units; otherwise, in false alarms."""
        ranking = self.ranking
        alarm, miss = ranking.prices or (1.0, 1.0)
        costs = ranking.objective.costs
        stated = isinstance(ranking.objective, MeanCost) and ranking.is_one_cut and ranking.prices is not None
        if costs is None or not stated:
            return {"ratio": miss / alarm, "alarmCost": 1.0, "baseCost": 0.0, "statedCosts": False}
        right = costs.constant[ranking.problem.format.ladder, ranking.ladder]
        base = float(np.average(right, weights=ranking.totals))
        return {"ratio": miss / alarm, "alarmCost": alarm, "baseCost": base, "statedCosts": True}

    def _goal(self, confusions: Floats) -> dict[str, Any]:
        """The objective at each stop, unless it is the cost, and whether the requirements hold there."""
        objective, requirements = self.ranking.objective, self.ranking.problem.requirements
        one_cut = self.ranking.is_one_cut
        own = one_cut and not isinstance(objective, MeanCost)
        return {
            "objective": str(objective) if own else None,
            "values": list(map(number, objective.value(confusions).tolist())) if own else None,
            "meets": (total_shortfall(requirements, confusions) == 0).tolist()
            if one_cut and requirements
            else None,
        }


def _chance(odds: float) -> float:
    return odds / (1 + odds) if odds < np.inf else 1.0
