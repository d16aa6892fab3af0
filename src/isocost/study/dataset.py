"""Labelled rows for a classifier, and the goal that its decisions are judged by, checked once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sklearn.utils import _safe_indexing, indexable

from isocost.base.arrays import Array, Ints
from isocost.base.errors import InputError, RowError, Words
from isocost.base.text import listing
from isocost.estimators.handing import take_rows
from isocost.goal.costs import Costs
from isocost.goal.objectives import Objective, bind_objective
from isocost.inputs.labels import Label, LabelIndex, distinct_labels, label_array, sort_labels
from isocost.inputs.rows import Reads, read_rows
from isocost.inputs.score_input import class_codes, typed_like
from isocost.models.base import read_target


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` is whatever the model takes. `codes` are positions among the objective's sorted classes."""

    codes: Ints
    objective: Objective
    positive: int | None
    order: tuple[int, ...] | None  # the codes as the user declared the classes
    X: Any
    weights: Array | None
    groups: Ints | None
    times: Ints | None  # each row's rank in time; equal times have equal ranks
    data: dict[str, Array] | None  # the columns that cost cells mention

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def y(self) -> Array:
        return label_array(self.objective.classes).take(self.codes)

    def take(self, rows: Ints, columns: Ints | None = None) -> "Dataset":
        def part(column: Any) -> Any:
            return None if column is None else column[rows]

        X = take_rows(self.X, rows)
        return replace(
            self,
            X=X if columns is None else _safe_indexing(X, columns, axis=1),
            codes=self.codes[rows],
            weights=part(self.weights),
            groups=part(self.groups),
            times=part(self.times),
            data=self.data and {name: column[rows] for name, column in self.data.items()},
        )


class RowErrorInTest(RowError):
    """Bad input in a row of a separate test set."""

    def __init__(self, row: int, *problem: Words) -> None:
        super().__init__(row, *problem)
        InputError.__init__(self, "In the test set: ", *self.words)


@contextmanager
def in_test_set() -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise RowErrorInTest(error.row, *error.problem) from None


def read_datasets(
    training: Mapping[str, Any], test: Mapping[str, Any] | None, objective: Any, positive: Any, classes: Any
) -> tuple[Dataset, Dataset | None]:
    """Check sets of rows, each given as X, y and optionally sample_weight, groups, time and data."""
    target = read_target(training["y"], count_rows(training["X"]))
    with in_test_set():
        tested = target if test is None else read_target(test["y"], count_rows(test["X"]))
    declared = None if classes is None else distinct_labels(classes, "classes")
    names = _all_classes([target[0], tested[0]], declared, objective)
    index = LabelIndex(names)
    if positive is None and names == (0, 1):
        positive = names[1]
    place = None if positive is None else index.require(positive, "positive")
    order = None if declared is None else tuple(index.require(label, "A class") for label in declared)
    goal = bind_objective(objective, names, positive=place, order=order)
    rows = Dataset(
        class_codes(*target, names), goal, place, order, **_columns(training, len(target[1]), goal)
    )
    if test is None:
        return rows, None
    with in_test_set():
        return rows, replace(rows, codes=class_codes(*tested, names), **_columns(test, len(tested[1]), goal))


def _columns(part: Mapping[str, Any], rows: int, goal: Objective) -> dict[str, Any]:
    reads = Reads() if goal.costs is None else goal.costs.reads
    read = read_rows(rows, part, reads=reads, beside=part["X"])
    if goal.costs is not None:
        goal.costs.amounts(read)  # refuses bad cells, while row numbers are still the user's
    return {
        "X": indexable(part["X"])[0],
        "weights": read.weights,
        "groups": read.groups,
        "times": read.time_ranks,
        "data": read.data or None,
    }


def count_rows(X: Any) -> int:
    try:
        return int(X.shape[0] if hasattr(X, "shape") else len(X))
    except (TypeError, IndexError):
        raise InputError(f"X must be a frame, an array or a list of rows; got {type(X).__name__}.") from None


def _all_classes(
    seen: list[tuple[Label, ...]], declared: tuple[Label, ...] | None, objective: Any
) -> tuple[Label, ...]:
    """The labels as the first rows have them, then any other class that is named."""
    names = list(seen[0])
    for others in [*seen[1:], declared or (), objective.classes if isinstance(objective, Costs) else ()]:
        index = LabelIndex(names)
        names += [label for label in typed_like(others, seen[0]) if index.find(label) is None]
    if declared is not None and len(declared) < len(names):
        raise InputError(f"classes lists {listing(declared)}, but the classes are {listing(names)}.")
    if len(seen[0]) < 2:
        raise InputError(f"Every row has the class {listing(seen[0])}. Give rows of at least two classes.")
    return sort_labels(names)
