"""A rule that is given, not learned."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from isocost.base.errors import InputError, Option, check_choice
from isocost.base.text import counted, listing
from isocost.goal.goal import Goal
from isocost.goal.search import is_number
from isocost.inputs.aliases import Direction, Kind
from isocost.inputs.labels import LabelIndex, distinct_labels, sort_labels
from isocost.inputs.scores import ScoreFormat
from isocost.rule.stages.cuts import Cuts, action_ladder


def given_goal(
    classes: Any, kind: Kind, direction: Direction, column: str | None, options: Mapping[str, Any]
) -> Goal:
    check_choice(Option("kind"), kind, get_args(Kind))
    check_choice(Option("direction"), direction, get_args(Direction))
    names, kind = distinct_labels(classes, "classes"), "raw" if direction == "lower" else kind
    if len(names) < 2 or (len(names) > 2 and kind != "raw"):
        words = " must name the negative class and then the positive one. Only ", Option("kind", "raw")
        raise InputError(Option("classes"), *words, " takes a longer scale.")
    if options.get("by") or options.get("confidence"):
        raise InputError("A given threshold has no segments and no guarantee. For those, use isocost.tune.")
    ordered = sort_labels(names)
    declared = tuple(map(ordered.index, names))
    positive, columns = declared[1] if len(names) == 2 else None, None if column is None else (str(column),)
    format = ScoreFormat(ordered, declared, kind, True, positive, columns, direction)
    goal = Goal.read(format, {**options, "classes": names})
    if goal.capacity:
        raise InputError("A given threshold enforces no capacity. For one, use isocost.tune.")
    return goal


def given_cuts(goal: Goal, threshold: Any, decisions: Any) -> Cuts:
    format, cuts = goal.format, np.array(threshold, dtype=object, ndmin=1).tolist()
    if not cuts or not all(is_number(cut) and abs(cut) < np.inf for cut in cuts):
        raise InputError(f"A threshold must be a finite number; got {threshold!r}.")
    if format.kind == "probability" and not all(0 <= cut <= 1 for cut in cuts):
        raise InputError(
            f"The threshold {threshold!r} is not a probability. Pass ", Option("kind", "raw"), "."
        )
    cuts = sorted({0.0 - cut if format.direction == "lower" else float(cut) for cut in cuts})
    names = [format.classes[code] for code in format.declared] if decisions is None else list(decisions)
    index = LabelIndex(goal.objective.actions)
    if decisions is None and len(format.classes) == len(index.labels) == 2 and None in map(index.find, names):
        names = [index.labels[action] for action in action_ladder(goal.objective, format)]
    if len(names) != len(cuts) + 1 or (decisions is None and None in map(index.find, names)):
        raise InputError(
            "Pass ",
            Option("decisions", ...),
            f" with {counted(len(cuts) + 1, 'name')} from {listing(index.labels)}: one for each band, "
            "from the most negative to the most positive.",
        )
    return Cuts.of("score", cuts, [index.require(name, "A decision") for name in names])
