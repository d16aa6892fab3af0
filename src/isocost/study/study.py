"""The rows and splits of one call, on which any number of models can be tested."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.base.errors import InputError
from isocost.base.text import listing
from isocost.goal.requirements import parse_requirements
from isocost.inputs.labels import factorize
from isocost.stats.intervals import check_confidence
from isocost.study.dataset import Dataset, in_test_set, read_datasets
from isocost.study.fitting import predict_rows, takes_weights
from isocost.study.outcomes import Outcomes
from isocost.study.recipe import HeldOut, Recipe, Setting, hold_out, read_settings
from isocost.study.resampling import Plan, make_plan, read_scheme
from isocost.study.result import Evaluation

_TEST_KEYS = ("X", "y", "sample_weight", "groups", "data")


@dataclass(frozen=True, eq=False)
class Learning:
    """The training rows, and how to learn from them."""

    rows: Dataset
    goal: Mapping[str, Any]  # the options that a rule shares with the evaluation
    inner_cv: Any
    least_cost: bool
    seed: int

    def recipe(self, model: Any, param_grid: Any = None, rule: bool | Mapping[str, Any] = False) -> Recipe:
        if not isinstance(rule, bool | Mapping):
            raise InputError(
                f"rule must be True, False or a dict of TunedClassifier's options; got {rule!r}."
            )
        options = {**self.goal, "random_state": self.seed, **({} if isinstance(rule, bool) else rule)}
        settings = read_settings(model, param_grid)
        return Recipe(
            model, settings, None if rule is False else options, self.least_cost, self.inner_cv, self.seed
        )


@dataclass(frozen=True, eq=False)
class Study:
    learning: Learning
    test: Dataset | None
    plan: Plan
    confidence: float
    refit: bool
    n_jobs: int | None

    def run(self, name: str, recipe: Recipe, rule: bool | Mapping[str, Any]) -> Evaluation:
        """The requirements among the options of `rule` are measured whether or not this recipe has a rule."""
        rows = self.learning.rows
        required = rule.get("require") if isinstance(rule, Mapping) else None
        requirements = parse_requirements(required, rows.objective, rows.positive)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* takes no sample_weight")  # said once, in the notes
            held_out, model, best = self._learn(name, recipe)
        on_training = None
        if self.refit:
            decided = predict_rows(model, rows, least_cost=recipe.least_cost, scores=False).decided
            on_training = Outcomes.of(rows, None, decided)
        return Evaluation(
            name=name,
            plan=self.plan,
            held_out=held_out,
            outcomes=Outcomes.of(self.test or rows, self.plan, held_out.predicted.decided),
            on_training=on_training,
            requirements=requirements,
            model=model,
            best_params=best,
            confidence=self.confidence,
            seed=self.learning.seed,
            notes=tuple(self._notes(name, recipe)),
        )

    def _learn(self, name: str, recipe: Recipe) -> tuple[HeldOut, Any, Setting]:
        """The held-out predictions, the final model and its setting."""
        rows = self.learning.rows
        if self.test is not None:
            model, best = recipe.fit(rows)
            with in_test_set():
                return HeldOut(predict_rows(model, self.test, least_cost=recipe.least_cost)), model, best
        held_out = hold_out(recipe, rows, self.plan, self.n_jobs, name)
        if not self.refit:
            return held_out, None, {}
        if held_out.whole is not None:
            return held_out, held_out.whole, dict(*recipe.settings)
        return held_out, *recipe.fit(rows)

    def _notes(self, name: str, recipe: Recipe) -> Iterator[str]:
        rows = self.learning.rows
        sizes = np.bincount(rows.codes, minlength=len(rows.objective.classes))
        second, first = np.sort(sizes)[-2:]
        if self.plan.leaves_one_out and first - second <= 1:
            yield (
                "The largest classes are level, so leaving a row out puts its own class behind. A model that "
                "follows the majority then scores as low as 0, and its opposite as high as 1, with no skill "
                "either way. Stratified folds avoid this."
            )
        if self.test is not None and not sizes[self.test.codes].all():
            unseen = (rows.objective.classes[code] for code in np.setdiff1d(self.test.codes, rows.codes))
            yield f"The test set has classes that no training row has: {listing(unseen)}."
        if rows.weights is not None and not takes_weights(recipe.model):
            yield f"{name} takes no row weights, so it was fitted without them. The figures use them."


def read_learning(
    training: Mapping[str, Any],
    test: Mapping[str, Any] | None = None,
    *,
    objective: Any,
    positive: Any,
    classes: Any,
    inner_cv: Any,
    least_cost: bool,
    random_state: int,
) -> tuple[Learning, Dataset | None]:
    """Check the training rows, and the separate test rows if there are any."""
    random_state = 0 if random_state is None else random_state
    if not isinstance(random_state, int | np.integer) or not 0 <= random_state < 2**32:
        raise InputError(f"random_state must be a whole number from 0 to 2**32 - 1; got {random_state!r}.")
    rows, tested = read_datasets(training, test, objective, positive, classes)
    goal = {"objective": objective, "positive": positive}
    if rows.order is not None:
        goal["classes"] = [rows.objective.classes[code] for code in rows.order]
    return Learning(rows, goal, read_scheme(inner_cv, what="inner_cv"), least_cost, int(random_state)), tested


def read_study(
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    repeats: int = 1,
    test_size: float | None = None,
    test: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    objective: Any = "accuracy",
    positive: Any = None,
    classes: Any = None,
    data: Any = None,
    least_cost: bool = False,
    inner_cv: Any = 5,
    refit: bool = True,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Study:
    """Check the arguments that `evaluate` and `compare` share."""
    check_confidence(confidence)
    given = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups, "time": time, "data": data}
    if test is not None and (cv is not None or test_size is not None or repeats != 1):
        raise InputError("A separate test set needs no splits. Leave out cv, test_size and repeats.")
    learning, tested = read_learning(
        given,
        None if test is None else _test_part(test, groups),
        objective=objective,
        positive=positive,
        classes=classes,
        inner_cv=inner_cv,
        least_cost=least_cost,
        random_state=random_state,
    )
    if tested is None:
        plan = make_plan(learning.rows, cv, repeats=repeats, test_size=test_size, seed=learning.seed)
        return Study(learning, None, plan, confidence, refit, n_jobs)
    size = len(tested)
    plan = Plan(
        "a separate test", size, np.arange(size), np.array([0, size]), [np.arange(len(learning.rows))]
    )
    return Study(learning, tested, plan, confidence, refit, n_jobs)


def _test_part(test: Any, groups: Any) -> Mapping[str, Any]:
    part = dict(zip("Xy", test, strict=True)) if isinstance(test, tuple | list) and len(test) == 2 else test
    if not isinstance(part, Mapping) or not {"X", "y"} <= part.keys() <= set(_TEST_KEYS):
        raise InputError(f"test must be a pair (X, y), or a dict with keys among {listing(_TEST_KEYS)}.")
    if groups is not None and part.get("groups") is not None:
        trained, tested = (set(map(str, factorize(each, "groups")[0])) for each in (groups, part["groups"]))
        if shared := sorted(trained & tested):
            raise InputError(
                f"The training and test rows share the groups {listing(shared)}. Keep each group on one side."
            )
    return part
