"""Opening a saved rule or model."""

from typing import Any

from isocost.base.atomic import FilePath
from isocost.base.envelope import open_file
from isocost.rule.rule import Rule


def load(path: FilePath) -> Any:
    """Open a file written by a ``save`` method, `isocost tune` or `isocost train`.

    Returns
    -------
    Rule, or a fitted classifier

    Raises
    ------
    ValueError
        If the file is damaged, was edited, or comes from a newer release.
    """
    document = open_file(path)
    if document.format != "isocost-model":
        return Rule.from_file(document)
    from isocost.models.saved import load_model

    return load_model(document)
