"""`tradeoff`: what each threshold, or each level of a requirement, gives and takes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from isocost.assess.trial import Trial
from isocost.base.arrays import Floats
from isocost.base.errors import InfeasibleError, InputError
from isocost.goal.costs import Costs
from isocost.goal.objectives import bind_objective
from isocost.goal.requirements import is_proportion, parse_proportion, parse_requirements
from isocost.inputs.frames import as_column, as_floats, to_frame
from isocost.search.cuts.best import action_ladder
from isocost.search.cuts.cut import CutGoal, line_of
from isocost.search.problem.problem import Problem
from isocost.search.problem.reading import read_problem
from isocost.search.tune import learn
from isocost.stats.splits import Splits

Measure: TypeAlias = Callable[[Floats], Floats]


def tradeoff(
    y: Any,
    scores: Any,
    *,
    metrics: Sequence[Any] | str | None = None,
    thresholds: Any = None,
    vary: str | None = None,
    levels: Any = None,
    cv: Any = 5,
    time: Any = None,
    backend: str = "polars",
    **options: Any,
) -> Any:
    """A frame of metrics against the threshold or, with `vary`, against a requirement's level.

    Parameters
    ----------
    y, scores, **options
        As for `isocost.tune`.
    metrics : list, optional
        Objectives, such as ``"f1"`` or a `Costs`, and measures, such as ``"recall[spam]"``. By default the
        objective and, against the threshold, recall, precision, false-positive rate and the share flagged.
    thresholds : int or list, optional
        Rows at or above a threshold are flagged. By default every distinct score; a whole number picks at
        most that many.
    vary, levels : str and list, optional
        A requirement without its level, such as ``"recall[spam] >="``, and the levels to try. A rule is
        learned for each. A level that cannot be met has ``feasible`` false, and NaN for its figures.
    cv, time
        With `vary`, the figures are on held-out rows, as for `isocost.assess`; ``cv=None`` gives those of
        the tuning rows.
    backend : {"polars", "pandas", "pyarrow"}

    Examples
    --------
    >>> table = tradeoff([1, 1, 0, 0], [0.9, 0.6, 0.6, 0.2], metrics=["accuracy", "recall"])
    >>> table.rows()
    [(0.2, 0.5, 1.0), (0.6, 0.75, 1.0), (0.9, 0.75, 0.5), (inf, 0.5, 0.0)]
    """
    problem = read_problem(y, scores, time=time, **options)
    names = [metrics] if isinstance(metrics, str | Costs) or callable(metrics) else metrics
    if vary is None and levels is None:
        return to_frame(_by_threshold(problem, names, thresholds), backend)
    if not isinstance(vary, str) or levels is None or thresholds is not None:
        raise InputError('Give vary and levels together, such as vary="recall[spam] >=", levels=[0.9, 0.95].')
    return to_frame(_by_level(problem, names or [], vary, _numbers(levels, "levels"), cv), backend)


def _by_threshold(problem: Problem, names: Sequence[Any] | None, thresholds: Any) -> dict[str, Any]:
    if not problem.takes_cuts or problem.shape != (2, 2):
        raise InputError(
            "A single threshold needs two classes, two decisions and constant costs. Vary a requirement "
            'instead: vary="recall[CLASS] >=", levels=[0.9, 0.95].'
        )
    goal, tally = CutGoal.of(problem), line_of(problem).distinct()
    ladder, scores = action_ladder(goal), tally.low
    if goal.axis == "odds":  # shown as the positive class's probability, as `Rule.threshold` is
        scores = np.divide(scores, 1 + scores, out=np.ones(len(scores)), where=np.isfinite(scores))
    if thresholds is None or isinstance(thresholds, int | np.integer):
        if thresholds is not None and thresholds < 2:
            raise InputError(f"thresholds must be a list, or a count of 2 or more; got {thresholds}.")
        edges = (
            np.linspace(0, len(tally), min(int(thresholds or len(tally) + 1), len(tally) + 1))
            .round()
            .astype(np.intp)
        )
        cuts = np.append(scores, np.inf)[edges]
    else:
        cuts = _numbers(thresholds, "thresholds")
        edges = scores.searchsorted(cuts)
    confusions = goal.confusions(tally, ladder)[0].take(edges, axis=0)
    measures = _measures(problem, _usual_metrics(problem, ladder[1]) if names is None else names)
    if names is None:
        measures = {str(problem.objective): problem.objective.value} | measures
    return {"threshold": cuts} | {name: measure(confusions) for name, measure in measures.items()}


def _usual_metrics(problem: Problem, flag: int) -> list[str]:
    negative, positive = (problem.format.classes[code] for code in problem.format.ladder)
    action = problem.objective.actions[flag]
    if action == positive:
        return [f"{name}[{positive}]" for name in ("recall", "precision", "fpr", "rate")]
    rates = [f"rate[{action} | {positive}]", f"rate[{action} | {negative}]", f"rate[{action}]"]
    return [rates[0], f"precision[{positive} | {action}]", *rates[1:]]


def _by_level(problem: Problem, names: Sequence[Any], vary: str, levels: Floats, cv: Any) -> dict[str, Any]:
    stem = vary.rstrip("? ")
    varied = parse_requirements(
        [f"{stem} {level!r}" for level in levels.tolist()], problem.objective, problem.format.positive
    )
    measures = {varied[0].measure.name: varied[0].measure.value} | _measures(problem, names)
    measures.pop(str(problem.objective), None)
    feasible, figures = np.ones(len(levels), dtype=bool), np.full((1 + len(measures), len(levels)), np.nan)
    for place, requirement in enumerate(varied):
        level = replace(problem, requirements=(*problem.requirements, requirement))
        try:
            rule = learn(level)
        except InfeasibleError:
            feasible[place] = False
            continue
        if cv is None:
            outcome = level.outcome(rule)
            value, confusion = outcome.value, outcome.confusion
        else:
            learned = Trial.run(level, Splits.of(level.rows, cv, seed=level.seed), alone=True).decisions()
            value, confusion = learned.value(), learned.confusion.counts
        figures[:, place] = [value, *(float(measure(confusion)) for measure in measures.values())]
    columns = dict(zip([str(problem.objective), *measures], figures, strict=True))
    return {"level": levels, "feasible": feasible} | columns


def _measures(problem: Problem, names: Sequence[Any]) -> dict[str, Measure]:
    format = problem.format
    measures: dict[str, Measure] = {}
    for name in names:
        if isinstance(name, str) and is_proportion(name):
            measures[name] = parse_proportion(name, problem.objective, format.positive).value
            continue
        order = problem.goal.order
        objective = bind_objective(name, format.classes, positive=format.positive, order=order)
        if objective.actions != problem.objective.actions or (objective.costs and objective.costs.formulas):
            raise InputError(f"{objective} cannot be tabulated for these decisions. Make it the objective.")
        measures[name if isinstance(name, str) else str(objective)] = objective.value
    return measures


def _numbers(values: Any, what: str) -> Floats:
    numbers = as_floats(as_column(values, what), what).astype(np.float64)
    if not len(numbers) or np.isnan(numbers).any():
        raise InputError(f"{what} must be a list of numbers; got {values!r}.")
    return numbers
