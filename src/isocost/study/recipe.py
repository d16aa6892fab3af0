"""Learning parameters, a model and its rule from training rows, and repeating that for each split."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from isocost.base.arrays import Ints
from isocost.base.errors import InputError
from isocost.base.progress import Progress
from isocost.estimators.handing import rows_of_whole
from isocost.estimators.tuned import TunedClassifier
from isocost.study.dataset import Dataset
from isocost.study.fitting import (
    Predicted,
    fit_model,
    from_probabilities,
    has_shortcuts,
    predict_rows,
    takes_weights,
)
from isocost.study.outcomes import Outcomes
from isocost.study.resampling import CannotSplitError, Plan, make_plan

MAX_SETTINGS = 10_000

Setting = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Recipe:
    """A model, the settings to choose among, and the options of the rule to learn on top, if any."""

    model: Any
    settings: Sequence[Setting] = ()
    rule: Mapping[str, Any] | None = None
    least_cost: bool = False
    inner_cv: Any = 5
    seed: int = 0

    def fit(self, rows: Dataset) -> tuple[Any, Setting]:
        """The fitted model, and the setting that did best within these rows."""
        setting = self._best_setting(rows) if len(self.settings) > 1 else dict(*self.settings)
        model = _with_setting(self.model, setting)
        if self.rule is not None:
            classes = rows.objective.classes
            lacking = len(np.unique(rows.codes)) < len(classes)  # costs and requirements may name any class
            model = TunedClassifier(model, **{"classes": classes if lacking else None, **self.rule})
        return fit_model(model, rows, self.seed), setting

    def _best_setting(self, rows: Dataset) -> Setting:
        """Of equally good settings, or where the rows cannot tell, the first."""
        if rows.codes.min() == rows.codes.max():
            return self.settings[0]
        try:
            plan = make_plan(rows, self.inner_cv, seed=self.seed)
        except CannotSplitError:
            return self.settings[0]
        merits = [
            Outcomes.of(rows, plan, decided).merit for decided in self._decisions_by_setting(rows, plan)
        ]
        return self.settings[int(np.argmax(np.round(merits, 12)))]

    def _decisions_by_setting(self, rows: Dataset, plan: Plan) -> list[Ints]:
        """Where only free parameters vary, such as the k of kNN, one fit serves all the settings."""
        free: frozenset[str] = getattr(self.model, "free_parameters", frozenset())
        if not (free and has_shortcuts(self.model) and all(map(free.issuperset, self.settings))):
            recipes = (
                Recipe(self.model, [one], None, self.least_cost, seed=self.seed) for one in self.settings
            )
            return [hold_out(recipe, rows, plan, n_jobs=1).predicted.decided for recipe in recipes]
        model = clone(self.model)

        def decide(each: Any, tested: Dataset) -> Ints:
            found = (from_probabilities(shares, model, tested, least_cost=self.least_cost) for shares in each)
            return np.array([predicted.decided for predicted in found])

        if plan.leaves_one_out:
            return list(
                decide(model.leave_one_out_proba_each(rows.X, rows.y, self.settings), rows)[:, plan.tested]
            )
        parts = []
        for train, test in plan:
            with rows_of_whole(train):
                trained, tested = rows.take(train), rows.take(test)
                model.fit(trained.X, trained.y)
            with rows_of_whole(test):
                parts.append(decide(model.predict_proba_each(tested.X, self.settings), tested))
        return list(np.concatenate(parts, axis=1))


@dataclass(frozen=True)
class HeldOut:
    """Predictions in the order of ``plan.tested``, and the setting chosen in each split."""

    predicted: Predicted
    settings: list[Setting] = field(default_factory=list)
    whole: Any = None  # the model fitted on all rows, if that came for free


def read_settings(model: Any, grid: Any) -> list[Setting]:
    """Check a model, and list the combinations of a scikit-learn parameter grid."""
    if isinstance(model, type) or not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
        raise InputError(f"A model must be a scikit-learn classifier, such as NaiveBayes(); got {model!r}.")
    if grid is None:
        return []
    try:
        settings = ParameterGrid(grid)
    except TypeError as error:
        raise InputError(f"param_grid must map parameters to lists of values. {error}") from None
    if len(settings) > MAX_SETTINGS:
        raise InputError(f"param_grid has {len(settings):,} combinations; the limit is {MAX_SETTINGS:,}.")
    return list(settings)


def hold_out(recipe: Recipe, rows: Dataset, plan: Plan, n_jobs: int | None, name: str = "") -> HeldOut:
    """Predict each split's test rows from its training rows alone."""
    if plan.leaves_one_out and (held_out := _without_refitting(recipe, rows, plan)):
        return held_out
    progress, parts, settings = Progress(f"Evaluating {name}".strip()), [], []
    for predicted, setting in _run_splits(recipe, rows, plan, n_jobs):
        parts.append(predicted)
        settings.append(setting)
        progress.update(f"{len(parts):,} of {len(plan):,} splits")
    alike = all(part.scores is not None and part.kind == parts[0].kind for part in parts)
    scores = np.concatenate([part.scores for part in parts if part.scores is not None]) if alike else None
    return HeldOut(
        Predicted(np.concatenate([part.decided for part in parts]), scores, parts[0].kind), settings
    )


def _run_splits(
    recipe: Recipe, rows: Dataset, plan: Plan, n_jobs: int | None
) -> Iterator[tuple[Predicted, Setting]]:
    if effective_n_jobs(n_jobs) == 1:
        return (_test_split(recipe, rows, train, test) for train, test in plan)
    tasks = (delayed(_test_split)(recipe, rows, train, test) for train, test in plan)
    results: Iterator[tuple[Predicted, Setting]] = Parallel(n_jobs, return_as="generator")(tasks)
    return results


def _test_split(recipe: Recipe, rows: Dataset, train: Ints, test: Ints) -> tuple[Predicted, Setting]:
    columns = train if _is_pairwise(recipe.model) else None
    with rows_of_whole(train):
        model, setting = recipe.fit(rows.take(train, columns))
    with rows_of_whole(test):
        return predict_rows(model, rows.take(test, columns), least_cost=recipe.least_cost), setting


def _without_refitting(recipe: Recipe, rows: Dataset, plan: Plan) -> HeldOut | None:
    plain = len(recipe.settings) < 2 and recipe.rule is None
    if not (plain and has_shortcuts(recipe.model) and hasattr(recipe.model, "leave_one_out_proba")):
        return None
    model = _with_setting(recipe.model, dict(*recipe.settings))
    weights = rows.weights if takes_weights(model) else None
    probabilities = model.leave_one_out_proba(rows.X, rows.y, weights)
    if probabilities is None:
        return None
    found = from_probabilities(probabilities, model, rows, least_cost=recipe.least_cost)
    assert found.scores is not None
    return HeldOut(Predicted(found.decided[plan.tested], found.scores[plan.tested]), whole=model)


def _is_pairwise(model: Any) -> bool:
    """Whether X has a column for each row, as a precomputed kernel does."""
    return hasattr(model, "__sklearn_tags__") and bool(get_tags(model).input_tags.pairwise)


def _with_setting(model: Any, setting: Setting) -> Any:
    return clone(model).set_params(**clone(setting, safe=False))
