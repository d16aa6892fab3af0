"""The decision rule that every method returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.atomic import FilePath
from isocost.base.errors import InputError
from isocost.goal.costs import Amounts, Costs, take_amounts
from isocost.inputs.labels import Label, code_type, label_array
from isocost.inputs.score_input import read_scores
from isocost.inputs.scores import ScoreFormat, Scores, softmax
from isocost.rule.recalibration import Recalibration
from isocost.rule.record import Certificate, Record
from isocost.rule.stages.cuts import Cuts, Offsets


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """Turns scores into decisions. Get one from `isocost.tune` or `isocost.load`; print it for a summary.

    Attributes
    ----------
    actions : tuple
        The possible decisions, sorted. A tie goes to the first.
    stage : Cuts or Offsets
        Cuts act on the scores as given, so a recalibration beside them serves `predict_proba` only.
    costs : Costs or None
        The costs that the default rule minimises.
    record : Record
        How the rule was learned, and its value on the tuning rows.

    Examples
    --------
    >>> import isocost
    >>> rule = isocost.tune([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], method="exact")
    >>> rule.predict([0.15, 0.35]).tolist(), round(rule.threshold, 2)
    ([0, 1], 0.25)
    """

    format: ScoreFormat
    actions: tuple[Label, ...]
    stage: Cuts | Offsets
    floor: float
    recalibration: Recalibration | None = None
    costs: Costs | None = None
    record: Record = field(default_factory=Record)

    def predict(self, scores: Any, data: Any = None) -> Array:
        """The decision for each row.

        Parameters
        ----------
        scores : array, list or frame
            A frame's columns are matched by name; an array's follow `classes`.
        data : frame or dict, optional
            The columns that cost cells mention. By default they are taken from `scores`.
        """
        checked = read_scores(scores, self.format)
        amounts = self.amounts(scores if data is None else data, len(checked))
        return label_array(self.actions).take(self.decide(checked, amounts))

    def predict_proba(self, scores: Any) -> Floats:
        """The recalibrated probabilities, with a column for each of `classes`."""
        if self.format.kind == "raw" and self.recalibration is None:
            raise InputError(
                'This rule has no probabilities for its raw score. With two classes, use method="auto".'
            )
        checked = read_scores(scores, self.format)
        probabilities = np.empty((len(checked), len(self.classes)))
        for rows in checked.blocks():
            probabilities[rows] = softmax(self.log_scores(checked, rows))[:, list(self.format.declared)]
        return probabilities

    def save(self, path: FilePath) -> None:
        """Write the rule as versioned JSON, which `isocost.load` reads."""
        from isocost.rule.saved import save_rule

        save_rule(self, path)

    def to_dict(self) -> dict[str, Any]:
        """The content of the saved file."""
        from isocost.rule.saved import to_saved

        content: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(to_saved(self)))
        return content

    def summary(self) -> str:
        """The rule and how it was learned, in words."""
        from isocost.rule.summary import summarize

        return summarize(self)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from isocost.display.markup import fragment
        from isocost.rule.markup import rule_html

        return fragment(*rule_html(self))

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes in the order of the tuning scores' columns; for one column, from low to high."""
        return tuple(self.format.classes[code] for code in self.format.declared)

    @property
    def value(self) -> float | None:
        """The objective on the tuning rows. It flatters the rule: `isocost.assess` uses held-out rows."""
        return self.record.value

    @property
    def certificate(self) -> Certificate | None:
        """Whether the rule is proven best on the tuning rows, if the method can tell."""
        return self.record.certificate

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The cuts, as the positive class's score; for two columns of logits, as its lead over the other."""
        if not isinstance(self.stage, Cuts):
            return ()
        return tuple(cut / (1 + cut) if self.stage.axis == "odds" else cut for cut in self.stage.cuts)

    @property
    def threshold(self) -> float | None:
        """The cut, if there is exactly one. Scores at or above it get the upper decision."""
        return self.thresholds[0] if len(self.thresholds) == 1 else None

    @property
    def offsets(self) -> dict[Label, float] | None:
        """The offset of each action, unless the rule is a set of cuts."""
        if isinstance(self.stage, Cuts):
            return None
        return dict(zip(self.actions, self.stage.offsets.tolist(), strict=True))

    @property
    def weights(self) -> dict[Label, float] | None:
        """The paper's class weights, the largest being 1, if the offsets act on log scores."""
        if isinstance(self.stage, Cuts) or self.stage.costs is not None:
            return None
        weights = np.exp(self.stage.offsets - self.stage.offsets.max())
        return dict(zip(self.actions, weights.tolist(), strict=True))

    @property
    def data_columns(self) -> list[str]:
        """The columns that `predict` needs beside the scores."""
        return [] if isinstance(self.stage, Cuts) or self.stage.costs is None else self.stage.costs.columns

    # The methods below take input that is already checked.

    def amounts(self, data: Any, rows: int) -> Amounts:
        costs = None if isinstance(self.stage, Cuts) else self.stage.costs
        return {} if costs is None else costs.amounts(data, rows)

    def decide(self, scores: Scores, amounts: Amounts) -> Ints:
        """Each row's decision, as a position in `actions`."""
        if isinstance(self.stage, Cuts):
            return self.stage.choose(scores.line(self.stage.axis))
        decisions = np.empty(len(scores), code_type(len(self.actions)))
        for rows in scores.blocks(len(self.actions)):
            decisions[rows] = self.stage.choose(self.values(scores, amounts, rows))
        return decisions

    def log_scores(self, scores: Scores, rows: Ints | slice) -> Floats:
        log = scores.log(self.floor, rows)
        return log if self.recalibration is None else self.recalibration.apply(log)

    def values(self, scores: Scores, amounts: Amounts, rows: Ints | slice) -> Floats:
        """What the offsets are added to: (rows, actions)."""
        assert isinstance(self.stage, Offsets)
        log = self.log_scores(scores, rows)
        if self.stage.costs is None:
            return log
        expected = self.stage.costs.expected(softmax(log), take_amounts(amounts, rows))
        return np.negative(expected, out=expected)

    def with_offsets(self, offsets: Floats) -> "Rule":
        assert isinstance(self.stage, Offsets)
        return replace(self, stage=Offsets(offsets, self.stage.costs))

    def recording(self, *notes: str, **facts: Any) -> "Rule":
        """The same rule, with further notes and other facts in its record."""
        record = msgspec.structs.replace(self.record, notes=self.record.notes + notes, **facts)
        return replace(self, record=record)
