"""The best rule made of cuts: for two classes with constant costs, or ordered classes on one score."""

from dataclasses import replace

import numpy as np

from isocost.goal.objectives import Coverage, MeanCost
from isocost.roc.tally import TallySource
from isocost.rule.record import Certificate
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts, cheapest_bands
from isocost.search.cuts.bands import best_bands
from isocost.search.cuts.cut import CutGoal, best_edge, line_of
from isocost.search.problem.problem import Problem


def fit_cuts(problem: Problem, goal: CutGoal | None = None, *, midway: bool = False) -> Rule:
    """The best cuts on the problem's rows; if none meet its requirements, the nearest."""
    default = problem.default_rule
    cuts, proven = best_cuts(line_of(problem), goal or CutGoal.of(problem), default.as_cuts, midway=midway)
    rule = replace(default, stage=cuts)
    # `tune` fills in the bound, which is the rule's own value.
    return rule.recording(certificate=Certificate(True, 0.0, 0.0, "thresholds")) if proven else rule


def best_cuts(
    source: TallySource, goal: CutGoal, default: Cuts, *, midway: bool = False
) -> tuple[Cuts, bool]:
    """The best cuts, and whether they are proven best.

    A cut of `default` is kept where it is as good as any, unless `midway` asks for the middle of its gap.
    """
    if isinstance(goal.objective, Coverage) and not goal.requirements:
        return default, True  # it rejects nothing
    ladder = goal.ladder
    if len(ladder) > 2:
        if len(goal.format.classes) > 2 or goal.requirements or not isinstance(goal.objective, MeanCost):
            tally, edges, proven = best_bands(source, goal, ladder)
            defaults = [cut_beyond(default, ladder, place) for place in range(len(edges))]
            placed = [
                goal.cut_at(tally, edge, cut) for edge, cut in zip(edges.tolist(), defaults, strict=True)
            ]
            return Cuts.of(goal.axis, placed, ladder), proven
        # The best bands follow the ROC hull, so each cut between cheapest actions is best on its own.
        assert goal.objective.costs is not None
        ladder = cheapest_bands(goal.objective.costs.constant[list(goal.format.ladder)])[0]
    cuts = []
    for place in range(len(ladder) - 1):
        preferred = cut_beyond(default, ladder, place)
        tally, edge = best_edge(source, goal, (ladder[place], ladder[place + 1]), preferred)
        cuts.append(goal.cut_at(tally, edge, None if midway and 0 < edge < len(tally) else preferred))
    return Cuts.of(goal.axis, cuts, ladder), True


def cut_beyond(cuts: Cuts, ladder: list[int], place: int) -> float:
    """The score from which these cuts take an action beyond ``ladder[place]``."""
    starts = zip((-np.inf, *cuts.cuts), cuts.choices, strict=True)
    return next((start for start, choice in starts if choice in ladder[place + 1 :]), np.inf)
