"""The columns that options mention, which a reader has to know before it knows the classes."""

from collections.abc import Mapping
from typing import Any

from isocost.goal.costs import Costs
from isocost.goal.parsing.statements import requirement_columns
from isocost.inputs.rows import NOTHING, Reads, column_names


def reads_of(options: Mapping[str, Any]) -> Reads:
    """What `Goal.reads` will be for these options of `tune`."""
    objective = options.get("objective")
    keys = *column_names(options.get("by"), "by"), *requirement_columns(options.get("require", ()))
    return Reads(keys=keys) | (objective.reads if isinstance(objective, Costs) else NOTHING)
