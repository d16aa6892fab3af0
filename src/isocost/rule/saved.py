"""The saved form of a rule. docs/rule-format.md describes it."""

from typing import Annotated

import msgspec
import numpy as np

from isocost.base.atomic import FilePath
from isocost.base.envelope import Document, Strict, save_document
from isocost.base.errors import InputError
from isocost.goal.costs import Costs
from isocost.goal.formulas import parse_formula
from isocost.inputs.labels import Label, distinct_labels, sort_labels
from isocost.inputs.scores import Axis, ScoreFormat
from isocost.rule.recalibration import Recalibration
from isocost.rule.record import Record
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts, Offsets

RULE_FORMAT = "isocost-rule"
RULE_VERSION = 1

_MOST_ACTIONS_INDENTED = 50


class SavedCosts(Strict, frozen=True):
    constant: list[list[float]]
    formulas: list[tuple[int, int, str]]  # class, action, and the text that is added to that cell


class SavedCuts(Strict, frozen=True, tag="cuts"):
    axis: Axis
    cuts: tuple[float, ...]
    choices: tuple[int, ...]


class SavedOffsets(Strict, frozen=True, tag="offsets"):
    offsets: list[float]
    costs: SavedCosts | None


class SavedRule(Strict, frozen=True):
    scores: ScoreFormat
    actions: tuple[Label, ...]
    floor: Annotated[float, msgspec.Meta(lt=0)]
    recalibration: Recalibration | None
    stage: SavedCuts | SavedOffsets
    costs: SavedCosts | None
    record: Record


def save_rule(rule: Rule, path: FilePath) -> None:
    indent = 2 if len(rule.actions) <= _MOST_ACTIONS_INDENTED else -1
    save_document(path, RULE_FORMAT, RULE_VERSION, to_saved(rule), indent=indent)


def load_rule(document: Document) -> Rule:
    saved = document.content(RULE_FORMAT, RULE_VERSION, SavedRule)
    try:
        return from_saved(saved)
    except InputError as error:
        raise document.damaged(str(error)) from None


def to_saved(rule: Rule) -> SavedRule:
    stage: SavedCuts | SavedOffsets
    if isinstance(rule.stage, Cuts):
        stage = SavedCuts(rule.stage.axis, rule.stage.cuts, rule.stage.choices)
    else:
        stage = SavedOffsets(rule.stage.offsets.tolist(), _save_costs(rule.stage.costs))
    costs = _save_costs(rule.costs)
    return SavedRule(rule.format, rule.actions, rule.floor, rule.recalibration, stage, costs, rule.record)


def from_saved(saved: SavedRule) -> Rule:
    """Rebuild a rule. Parts that do not fit each other raise an `InputError`."""
    _check_format(saved.scores)
    _check_sorted(saved.actions, "actions")
    for mix in (saved.record.priors, saved.record.trained_priors):
        _expect(mix is None or (len(mix) == len(saved.scores.classes) and min(mix) >= 0), "priors")
    if saved.recalibration is not None:
        saved.recalibration.check(len(saved.scores.classes))
    if isinstance(saved.stage, SavedCuts):
        stage: Cuts | Offsets = _load_cuts(saved.stage, saved)
    else:
        stage = _load_offsets(saved.stage, saved)
    costs = _load_costs(saved.costs, saved)
    return Rule(saved.scores, saved.actions, stage, saved.floor, saved.recalibration, costs, saved.record)


def _expect(condition: bool, part: str) -> None:
    if not condition:
        raise InputError(f"its {part} do not fit the rest of the rule")


def _check_sorted(labels: tuple[Label, ...], part: str) -> None:
    _expect(len(labels) > 1 and sort_labels(distinct_labels(labels, part)) == labels, part)


def _check_format(format: ScoreFormat) -> None:
    count = len(format.classes)
    _check_sorted(format.classes, "classes")
    _expect(sorted(format.declared) == list(range(count)), "declared classes")
    _expect(format.positive is None or 0 <= format.positive < count, "classes")
    _expect(format.single if format.kind == "raw" else count == 2 or not format.single, "scores")
    _expect(format.columns is None or len(format.columns) == (1 if format.single else count), "columns")


def _load_cuts(stage: SavedCuts, saved: SavedRule) -> Cuts:
    format = saved.scores
    axes = ("score",) if format.single else ("difference",) if format.kind == "logit" else ("score", "odds")
    _expect(format.takes_cuts and stage.axis in axes, "cuts")
    _expect(len(stage.choices) == len(stage.cuts) + 1 and list(stage.cuts) == sorted(set(stage.cuts)), "cuts")
    _expect(stage.axis != "odds" or min(stage.cuts, default=0) >= 0, "cuts")
    _expect(all(0 <= choice < len(saved.actions) for choice in stage.choices), "choices")
    return Cuts(stage.axis, stage.cuts, stage.choices)


def _load_offsets(stage: SavedOffsets, saved: SavedRule) -> Offsets:
    _expect(len(stage.offsets) == len(saved.actions), "offsets")
    _expect(not saved.scores.single or len(saved.scores.classes) == 2, "offsets")
    _expect(stage.costs is not None or saved.actions == saved.scores.classes, "actions")
    return Offsets(np.array(stage.offsets), _load_costs(stage.costs, saved))


def _save_costs(costs: Costs | None) -> SavedCosts | None:
    if costs is None:
        return None
    formulas = [(int(row), int(column), f.text) for (row, column), f in sorted(costs.formulas.items())]
    return SavedCosts(costs.constant.tolist(), formulas)


def _load_costs(costs: SavedCosts | None, saved: SavedRule) -> Costs | None:
    if costs is None:
        return None
    _expect(all(len(row) == len(saved.actions) for row in costs.constant), "costs")
    result = Costs(np.array(costs.constant), saved.scores.classes, saved.actions)
    for row, column, text in costs.formulas:
        formula = result.formulas[row, column] = parse_formula(text)
        inside = 0 <= row < len(result.classes) and 0 <= column < len(result.actions)
        _expect(inside and bool(formula.columns), "costs")
    return result
