"""The data behind the page's sliders. Every stop is a real threshold, with its exact counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.decision.arrays import Floats, Ints
from isocost.decision.objectives import MeanCost
from isocost.decision.requirements import total_shortfall
from isocost.decision.text import number
from isocost.report.plots.base import short
from isocost.report.plots.roc import spread_along
from isocost.report.ranking import Ranking, score_name

_STEPS = 500
_PLAIN_ODDS = 1e9  # beyond these odds, a probability has too few digits to name a threshold


@dataclass(frozen=True)
class Explorer:
    """`presets` are the thresholds, on the problem's axis, that get a button. The sliders start at the last."""

    ranking: Ranking
    presets: dict[str, float]

    @property
    def rows(self) -> str:
        return self.ranking.rows

    def data(self) -> dict[str, Any]:
        """What explorer.js reads. Stops run from flagging nothing to flagging everything."""
        ranking, curve = self.ranking, self.ranking.curve
        places = {
            name: int(np.count_nonzero(curve.thresholds[1:] >= cut)) for name, cut in self.presets.items()
        }
        stops = self._stops(list(places.values()))
        alarms, hits = curve.false_positives[stops], curve.true_positives[stops]
        named = {place: self.presets[name] for name, place in places.items()}
        format, actions = ranking.problem.format, ranking.objective.actions
        decisions = [actions[ranking.ladder[end]] for end in (0, -1)]
        return {
            "classes": [short(format.classes[code]) for code in format.ladder],
            "decisions": list(map(short, decisions)),
            "falsePositives": alarms.tolist(),
            "truePositives": hits.tolist(),
            "tests": [self._test(stop, named.get(stop)) for stop in stops.tolist()],
            "presets": [[name, int(stops.searchsorted(place))] for name, place in places.items()],
            **self._prices(),
            **self._goal(ranking.confusions(alarms, hits)),
        }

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
        name, wish = short(score_name(problem), 60), below / 2 + above / 2 if preset is None else preset
        if problem.scores.axis == "odds":
            if 1 / _PLAIN_ODDS < below < above < _PLAIN_ODDS:
                below, above, wish = (odds / (1 + odds) for odds in (below, above, wish))
            else:
                name = f"the odds of {short(self.ranking.curve.positive)}"
        rounded = (f"{wish:.{digits}g}" for digits in range(3 if preset is None else 4, 18))
        cut = next((float(text) for text in rounded if below < float(text) <= above), above)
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
