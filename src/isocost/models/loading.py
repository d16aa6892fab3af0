"""Opening a saved rule or model."""

from typing import Any

from isocost.base.atomic import FilePath
from isocost.base.envelope import open_document
from isocost.rule.saved import load_rule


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
    document = open_document(path)
    if document.format != "isocost-model":
        return load_rule(document)
    from isocost.models.saved import load_model

    return load_model(document)
