"""Testing several classifiers on the same splits."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from isocost.base.errors import InputError, check_choice
from isocost.base.text import listing
from isocost.stats.significance import holm
from isocost.study.comparison import WITH_RULE, Comparison
from isocost.study.difference import Difference, measure_difference
from isocost.study.models.majority import Majority
from isocost.study.recipe import Recipe
from isocost.study.result import Evaluation
from isocost.study.study import Learning, read_study

MAX_MODELS = 200

TESTS = ("auto", "corrected", "paper", "mcnemar")


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    param_grids: Mapping[str, Any] | None = None,
    rule: bool | Mapping[str, Any] = False,
    baseline: bool = True,
    significance: str = "auto",
    correction: str | None = "holm",
    **options: Any,
) -> Comparison:
    """Evaluate models on the same splits, beside a baseline, and test each pair for a real difference.

    Parameters
    ----------
    models : dict
        Classifiers by name.
    X, y, **options
        As for `evaluate`: `cv`, `groups`, `objective`, `n_jobs` and so on. Differences are significant at
        ``1 - confidence``.
    param_grids : dict, optional
        `evaluate`'s `param_grid` for some of the names.
    rule : bool or dict
        Also test each model with a learned decision rule, as "NAME + rule".
    baseline : bool
        Add "majority", which always decides the largest class; under costs, "constant", the cheapest action.
    significance : {"auto", "corrected", "paper", "mcnemar"}
        The corrected paired t-test, the plain one-sided one, or McNemar's exact test. "auto" takes the first
        for several splits, and the last for one; for other objectives than accuracy, a paired test on rows.
    correction : "holm" or None
        The correction for testing many pairs.

    Examples
    --------
    >>> import isocost
    >>> from sklearn.datasets import load_wine
    >>> result = compare({"knn": isocost.MixedKNN()}, *load_wine(return_X_y=True), cv=5)
    >>> print(result.verdict)
    knn is best, with accuracy 0.9...: significantly better than majority.
    """
    check_choice("significance", significance, TESTS)
    if correction is not None:
        check_choice("correction, if not None,", correction, ("holm",))
    study = read_study(X, y, **options)
    recipes = _recipes(study.learning, models, param_grids or {}, rule)
    simplest = None
    if baseline:
        simplest = "majority" if study.learning.rows.objective.costs is None else "constant"
        simplest += " baseline" * (simplest in recipes)
        recipes[simplest] = replace(study.learning.recipe(Majority()), least_cost=True)
    if len(recipes) < 2:
        raise InputError("A comparison needs two models. Add one, or keep the baseline.")
    evaluations = {name: study.run(name, recipe, rule) for name, recipe in recipes.items()}
    differences = _differences(evaluations, significance, correction, 1 - study.confidence)
    return Comparison(evaluations, tuple(differences), simplest, correction)


def _recipes(
    learning: Learning, models: Any, grids: Mapping[str, Any], rule: bool | Mapping[str, Any]
) -> dict[str, Recipe]:
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise InputError('models must be a dict from names to classifiers, such as {"bayes": NaiveBayes()}.')
    if len(models) > MAX_MODELS:
        raise InputError(f"There are {len(models):,} models; the limit is {MAX_MODELS}.")
    if strays := [name for name in grids if name not in models]:
        raise InputError(f"param_grids names {listing(strays)}, but the models are {listing(models)}.")
    recipes = {}
    for name, model in models.items():
        recipes[name] = learning.recipe(model, grids.get(name))
        if rule is not False:
            if name + WITH_RULE in models:
                raise InputError(
                    f"The name {name + WITH_RULE!r} is needed for {name!r} with its rule. Rename it."
                )
            recipes[name + WITH_RULE] = learning.recipe(model, grids.get(name), rule)
    return recipes


def _differences(
    evaluations: dict[str, Evaluation], test: str, correction: str | None, level: float
) -> Iterator[Difference]:
    """Which model is best and whether the rules help are two questions, so each has its own correction."""
    pairs = list(combinations(evaluations, 2))
    measured = {pair: measure_difference(evaluations[pair[0]], evaluations[pair[1]], test) for pair in pairs}
    p_values = {pair: found.p_value for pair, (_, found) in measured.items()}
    for about_rules in (False, True) if correction else ():
        family = [pair for pair in pairs if (pair[0] + WITH_RULE == pair[1]) == about_rules]
        p_values |= zip(family, holm([p_values[pair] for pair in family]), strict=True)
    for pair, (gain, found) in measured.items():
        agreed = gain.value * found.statistic > 0  # the pooled figure and the splits can point different ways
        yield Difference(*pair, gain, found, p_values[pair], bool(p_values[pair] < level and agreed))
