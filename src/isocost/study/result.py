"""What `evaluate` returns."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.errors import InputError
from isocost.base.text import counted, json_number, number, printable, table
from isocost.base.version import VERSION
from isocost.display.faces import Displayed
from isocost.goal.confusion import Confusion
from isocost.goal.objectives import Objective
from isocost.goal.requirements import Requirement
from isocost.inputs.frames import to_frame
from isocost.inputs.labels import Label, label_array, label_text
from isocost.roc.auc import roc_auc
from isocost.stats.intervals import Interval
from isocost.study.outcomes import Outcomes
from isocost.study.recipe import HeldOut, Setting
from isocost.study.resampling import Plan

_SHOWN_CLASSES = 15
_SHOWN_SETTINGS = 4


@dataclass(frozen=True)
class Figure:
    """One metric: pooled over the test rows, as a mean over the splits, and on the training rows."""

    title: str
    pooled: Interval
    split_mean: float
    split_deviation: float
    training: float

    def to_dict(self) -> dict[str, float | None]:
        others = {
            name: json_number(getattr(self, name)) for name in ("split_mean", "split_deviation", "training")
        }
        return self.pooled.to_dict() | others


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    """A model's predictions for rows that it was not fitted on, and the figures that follow. Print it.

    `rows`, `splits`, `actual`, `predictions` and `probabilities` have an entry for each time that a row was
    tested, in order of row. After k-fold or leave-one-out, they line up with `X`.

    Attributes
    ----------
    name : str
    model : estimator or None
        The final fit on all rows. ``refit=False`` skips it, unless a separate test set needs it.
    best_params : dict
        What the final fit chose from `param_grid`. `split_params` has each split's own choice.
    notes : tuple of str

    Examples
    --------
    >>> import isocost
    >>> X, y = [[0], [1], [2], [9], [8], [4]], list("aaabbb")
    >>> result = isocost.evaluate(isocost.MixedKNN(1), X, y, cv="loo")
    >>> result.predictions.tolist(), result.metric("recall[a]")
    (['a', 'a', 'a', 'b', 'b', 'a'], 1.0)
    >>> print(result.interval("accuracy"))
    0.8333 (0.4365 to 0.9699)
    """

    name: str
    plan: Plan
    held_out: HeldOut
    outcomes: Outcomes
    on_training: Outcomes | None
    requirements: tuple[Requirement, ...]
    model: Any
    best_params: Setting
    confidence: float
    seed: int
    notes: tuple[str, ...]

    @property
    def objective(self) -> Objective:
        return self.outcomes.objective

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.objective.classes

    @property
    def scheme(self) -> str:
        """Such as "stratified 10-fold cross-validation on 150 rows"."""
        return f"{self.plan.description} on {counted(self.plan.rows, 'row')}"

    @property
    def value(self) -> float:
        """The objective, pooled over all test rows."""
        return self.metric()

    @property
    def accuracy(self) -> float:
        """The share of all test rows that were classified correctly; NaN if no action names a class."""
        return self.metric("accuracy") if self.objective.correct.any() else np.nan

    @property
    def cost(self) -> float:
        """The mean cost of a test row, if the objective is a `Costs`."""
        return self.metric("cost")

    @property
    def training_accuracy(self) -> float:
        """The final model's accuracy on its own training rows. Far above `accuracy`, it shows overfitting."""
        return np.nan if np.isnan(self.accuracy) else self._training("accuracy")

    @cached_property
    def auc(self) -> float:
        """From the pooled scores, or NaN without any. Many classes are each set against the rest."""
        found, actual, weights = self.held_out.predicted, self.outcomes.actual, self.outcomes.weights
        if found.scores is None or np.count_nonzero(np.bincount(actual, weights)) < 2:
            return np.nan
        return roc_auc(actual, found.scores, kind=found.kind, sample_weight=weights)

    @property
    def confusion(self) -> Confusion:
        """Over all test rows. A row that was tested several times counts each time."""
        return Confusion(self.outcomes.counts, self.classes, self.objective.actions, self.outcomes.order)

    def metric(self, name: Any = None) -> float:
        """A pooled figure: any objective, "cost", "auc", or a measure such as "recall[spam]"."""
        return self.auc if name in ("auc", "roc_auc") else self.outcomes.value(name)

    def interval(self, name: Any = None) -> Interval:
        """A pooled figure and its interval; by default the objective."""
        if name in ("auc", "roc_auc"):
            raise InputError("The pooled AUC has no interval. Its value is in .auc.")
        return self.outcomes.interval(name, self.confidence, self.seed)

    def by_split(self, name: Any = None) -> Floats:
        """A metric in each split; by default the objective."""
        return self.outcomes.by_split(name)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The objective first, then what is required, then accuracy, balanced accuracy and macro-F1."""
        titles = {self.objective.name: str(self.objective)}
        titles |= {each.measure.name: each.measure.name for each in self.requirements}
        if self.outcomes.names_classes:
            titles |= {
                "accuracy": "accuracy",
                "balanced_accuracy": "balanced accuracy",
                "macro_f1": "macro-F1",
            }
        return {name: self._figure(name, title) for name, title in titles.items()}

    @property
    def unmet(self) -> list[str]:
        """The rule's requirements that the test rows miss."""
        return [str(each) for each in self.requirements if each.shortfall(self.outcomes.counts)]

    @cached_property
    def per_class(self) -> dict[Label, dict[str, Interval]]:
        """Each class's "recall", "precision" and "f1". Empty if the decisions are not the classes."""
        if not self.outcomes.names_classes:
            return {}
        found = self.outcomes.by_class(self.confidence)
        return {label: {name: found[name][code] for name in found} for code, label in enumerate(self.classes)}

    @property
    def split_params(self) -> list[Setting]:
        return self.held_out.settings

    @property
    def rows(self) -> Ints:
        return self.plan.tested[self._order]

    @property
    def splits(self) -> Ints:
        return self.outcomes.splits[self._order]

    @property
    def actual(self) -> Array:
        return label_array(self.classes).take(self.outcomes.actual[self._order])

    @property
    def predictions(self) -> Array:
        return label_array(self.objective.actions).take(self.outcomes.decided[self._order])

    @property
    def probabilities(self) -> Floats | None:
        """A column for each of `classes`, or None if the model gives no probabilities."""
        found = self.held_out.predicted
        return None if found.scores is None or found.kind != "probability" else found.scores[self._order]

    def frame(self, backend: str = "polars") -> Any:
        """One line for each of `figures`."""
        return records_frame(
            [{"metric": name} | each.to_dict() for name, each in self.figures.items()], backend
        )

    def class_frame(self, backend: str = "polars") -> Any:
        """One line for each class and each of recall, precision and F1."""
        records = [
            {"class": label_text(label), "metric": name} | interval.to_dict()
            for label, intervals in self.per_class.items()
            for name, interval in intervals.items()
        ]
        return records_frame(records, backend)

    def row_frame(self, backend: str = "polars") -> Any:
        """One line for each held-out prediction: row, split, actual, decision and ``p_<class>``."""
        columns: dict[str, Any] = {"row": self.rows, "split": self.splits}
        columns |= {"actual": _one_type(self.actual), "decision": _one_type(self.predictions)}
        if (probabilities := self.probabilities) is not None:
            columns |= {
                f"p_{label_text(label)}": probabilities[:, at] for at, label in enumerate(self.classes)
            }
        return to_frame(columns, backend)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "scheme": self.plan.description,
            "rows": self.plan.rows,
            "splits": len(self.plan),
            "objective": self.objective.name,
            "value": json_number(self.value),
            "accuracy": json_number(self.accuracy),
            "auc": json_number(self.auc),
            "metrics": {name: figure.to_dict() for name, figure in self.figures.items()},
            "per_class": [
                {"class": label} | {name: interval.to_dict() for name, interval in intervals.items()}
                for label, intervals in self.per_class.items()
            ],
            "confusion": self.confusion.to_dict(),
            "best_params": {name: _plain(value) for name, value in self.best_params.items()},
            "unmet": self.unmet,
            "notes": list(self.notes),
            "seed": self.seed,
            "version": VERSION,
        }

    def __repr__(self) -> str:
        heading = printable(f"{self.name}: {self.scheme}.")
        return "\n\n".join([heading, self.details(), *map(printable, self.notes)])

    def details(self) -> str:
        """The tables of the summary."""
        missed = printable(f"Not met on the test rows: {', '.join(self.unmet)}.") if self.unmet else ""
        blocks = [self._figure_table(), missed, repr(self.confusion), self._class_table(), self._choices()]
        return "\n\n".join(filter(None, blocks))

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.plan.tested, kind="stable")

    def _training(self, name: str) -> float:
        return np.nan if self.on_training is None else self.on_training.value(name)

    def _figure(self, name: str, title: str) -> Figure:
        values = self.by_split(name)
        values = values[~np.isnan(values)]
        mean = float(values.mean()) if len(values) else np.nan
        deviation = float(values.std(ddof=1)) if len(values) > 1 else np.nan
        return Figure(title, self.interval(name), mean, deviation, self._training(name))

    def _figure_table(self) -> str:
        lines = [["", "held out", f"{100 * self.confidence:g}% interval", "mean of splits", "training"]]
        lines += [[each.title, *figure_cells(each)] for each in self.figures.values()]
        if not np.isnan(self.auc):
            lines.append(["AUC", number(self.auc), "", "", ""])
        return table(lines)

    def _class_table(self) -> str:
        sizes = np.bincount(self.outcomes.actual, minlength=len(self.classes))
        shown = sorted(np.argsort(-sizes, kind="stable")[:_SHOWN_CLASSES]) if self.per_class else []
        lines = [
            [
                self.classes[code],
                f"{sizes[code]:,}",
                *map(_short, self.per_class[self.classes[code]].values()),
            ]
            for code in shown
        ]
        rest = len(self.per_class) - len(lines)
        more = f"\n... and {counted(rest, 'smaller class', 'smaller classes')}." if rest else ""
        return table([["class", "rows", "recall", "precision", "F1"], *lines]) + more if lines else ""

    def _choices(self) -> str:
        counts = Counter(setting_text(setting) for setting in self.split_params if setting)
        chosen = "; ".join(f"{text} in {count}" for text, count in counts.most_common(_SHOWN_SETTINGS))
        sentences = (
            [f"The splits chose {chosen}{'; ...' if len(counts) > _SHOWN_SETTINGS else '.'}"]
            if counts
            else []
        )
        if self.best_params:
            sentences.append(f"The final model has {setting_text(self.best_params)}.")
        return printable(" ".join(sentences))


def figure_cells(figure: Figure) -> list[str]:
    """The value, the interval, the mean of splits and the training value, for a text table."""
    pooled, spread = (
        figure.pooled,
        "" if np.isnan(figure.split_deviation) else f" ± {figure.split_deviation:.2g}",
    )
    mean, training = ("" if np.isnan(each) else number(each) for each in (figure.split_mean, figure.training))
    return [number(pooled.value), f"{number(pooled.low)} to {number(pooled.high)}", mean + spread, training]


def records_frame(records: list[dict[str, Any]], backend: str) -> Any:
    return to_frame({name: [record[name] for record in records] for name in (records or [{}])[0]}, backend)


def setting_text(setting: Setting) -> str:
    return ", ".join(f"{name}={value}" for name, value in setting.items())


def _one_type(labels: Array) -> list[Any]:
    """As text if the labels mix types, as 0, 1 and "review" do."""
    return list(map(str, labels)) if labels.dtype == object else list(labels.tolist())


def _short(share: Interval) -> str:
    return (
        "undefined" if np.isnan(share.value) else f"{share.value:.3f} ({share.low:.2f} to {share.high:.2f})"
    )


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    finite = isinstance(value, float) and np.isfinite(value)
    return value if finite or isinstance(value, str | int | None) else repr(value)
