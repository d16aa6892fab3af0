"""What `compare` returns."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw

from isocost.base.errors import check_choice
from isocost.base.text import number, printable, table
from isocost.display.faces import Displayed
from isocost.study.difference import Difference
from isocost.study.result import Evaluation, figure_cells, records_frame

WITH_RULE = " + rule"

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """Several models on the same splits. Print it, or index it by a model's name for its `Evaluation`.

    Attributes
    ----------
    evaluations : dict
        By name, in the order given, with the baseline last.
    differences : tuple of Difference
        One for each pair of models.
    baseline : str or None
        The name of the baseline.
    correction : "holm" or None

    Examples
    --------
    >>> import isocost
    >>> from sklearn.datasets import load_iris
    >>> result = isocost.compare({"knn": isocost.MixedKNN()}, *load_iris(return_X_y=True))
    >>> result.best, result.difference("knn", "majority").significant, round(result["majority"].accuracy, 2)
    ('knn', True, 0.33)
    """

    evaluations: dict[str, Evaluation]
    differences: tuple[Difference, ...]
    baseline: str | None
    correction: str | None

    def __getitem__(self, name: str) -> Evaluation:
        check_choice("A model's name", name, self.evaluations)
        return self.evaluations[name]

    @property
    def ranking(self) -> list[str]:
        """The names, best first. Among equals, the baseline leads and then the order given."""
        merits = {name: float(f"{each.outcomes.merit:.12g}") for name, each in self.evaluations.items()}
        return sorted(merits, key=lambda name: (-merits[name], name != self.baseline))

    @property
    def best(self) -> str:
        return self.ranking[0]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for each in self.evaluations.values() for note in each.notes))

    def difference(self, first: str, second: str) -> Difference:
        """How much better `first` did than `second`."""
        check_choice("first", first, self.evaluations)
        check_choice("second", second, [name for name in self.evaluations if name != first])
        found = next(each for each in self.differences if {each.first, each.second} == {first, second})
        return found if found.first == first else found.reversed()

    @property
    def rule_gains(self) -> dict[str, Difference]:
        """For each model that was also tested with a learned rule, what the rule gained."""
        names = [name for name in self.evaluations if name + WITH_RULE in self.evaluations]
        return {name: self.difference(name + WITH_RULE, name) for name in names}

    @property
    def verdict(self) -> str:
        """The finding, in one sentence."""
        best, *others = self.ranking
        figure = f"{self[best].objective} {number(self[best].value)}"
        missed = f"; it misses {_joined(self[best].unmet, 'and')}" if self[best].unmet else ""
        if best == self.baseline:
            return printable(f"No model beats the baseline, {best}, with {figure}{missed}.")
        others.sort(key=lambda name: name != self.baseline)  # so that a long list still names it
        beaten = [name for name in others if self.difference(best, name).significant]
        level = _joined([name for name in others if name not in beaten], "or")
        if not level:
            finding = f"is best, with {figure}: significantly better than {_joined(beaten, 'and')}"
        elif beaten:
            finding = f"leads, with {figure}: significantly better than {_joined(beaten, 'and')}"
            finding += f", but not than {level}"
        else:
            finding = f"leads, with {figure}, but is not significantly better than {level}"
        return printable(f"{best} {finding}{missed}.")

    @property
    def method(self) -> str:
        """The splits and the test, in words."""
        first = self[self.best]
        tests = " and ".join(dict.fromkeys(each.significance.test for each in self.differences))
        corrected = ", with Holm's correction" if self.correction and len(self.differences) > 1 else ""
        level = f"{100 * (1 - first.confidence):.3g}%"
        return f"Tested by {first.scheme}.\nSignificance: {tests} at {level}{corrected}."

    def frame(self, backend: str = "polars") -> Any:
        """One line for each model, best first, with the figures of the objective."""
        figures = {name: self[name].figures[self[name].objective.name] for name in self.ranking}
        return records_frame(
            [{"model": name} | figure.to_dict() for name, figure in figures.items()], backend
        )

    def difference_frame(self, backend: str = "polars") -> Any:
        """One line for each pair of models."""
        records = [each.to_dict() for each in self.differences]
        for record in records:
            gain = record["gain"]
            record |= {"gain": gain["value"], "low": gain["low"], "high": gain["high"]}
        return records_frame(records, backend)

    def row_frame(self, backend: str = "polars") -> Any:
        """Every model's `Evaluation.row_frame`, one below the other, after a column with its name."""
        parts = [
            nw.from_native(each.row_frame(backend)).select(nw.lit(name).alias("model"), nw.all())
            for name, each in self.evaluations.items()
        ]
        return nw.concat(parts, how="diagonal").to_native()

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "best": self.best,
            "baseline": self.baseline,
            "correction": self.correction,
            "models": {name: each.to_dict() for name, each in self.evaluations.items()},
            "differences": [each.to_dict() for each in self.differences],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        blocks = [
            self.verdict,
            self._model_table(),
            self._rule_table(),
            self.method,
            *map(printable, self.notes),
        ]
        return "\n\n".join(filter(None, blocks))

    def _model_table(self) -> str:
        best = self[self.best]
        goal = best.objective
        lines = [
            [
                "model",
                goal,
                f"{100 * best.confidence:g}% interval",
                "mean of splits",
                "training",
                "p against best",
            ]
        ]
        for name in self.ranking:
            p_value = "" if name == best.name else _p_text(self.difference(best.name, name))
            lines.append([name, *figure_cells(self[name].figures[goal.name]), p_value])
        further = [each.measure.name for each in best.requirements] + [
            "accuracy"
        ] * best.outcomes.names_classes
        for metric in dict.fromkeys(name for name in further if name != goal.name):
            cells = [metric, *(number(self[name].metric(metric)) for name in self.ranking)]
            lines = [[*line, cell] for line, cell in zip(lines, cells, strict=True)]
        return table(lines)

    def _rule_table(self) -> str:
        lines = [[name, each.gain, _p_text(each)] for name, each in self.rule_gains.items()]
        return table([["model", "gain from its rule", "p"], *lines]) if lines else ""


def _p_text(difference: Difference) -> str:
    return "<0.001" if difference.p_value < 0.001 else f"{difference.p_value:.3f}"


def _joined(names: list[str], word: str) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)
