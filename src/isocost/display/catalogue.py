"""Which plots each kind of result has."""

from typing import Any

from matplotlib.axes import Axes

from isocost.base.errors import InputError
from isocost.display import displayed
from isocost.display.faces import Displayed
from isocost.display.plots.base import Plot
from isocost.display.view import Plots, View, chosen
from isocost.roc.curve import RocCurve
from isocost.roc.view import curve_plots


def plot(result: Any, kind: str | None = None, ax: Axes | None = None) -> Plot:
    """Draw one of a result's plots.

    Parameters
    ----------
    result : Assessment, Evaluation, Comparison, RocCurve, Confusion or Rule
    kind : str, optional
        Such as "roc", "threshold", "cost", "triangle", "confusion", "reliability", "classes" or "models". An
        error lists those that the result has. By default, the one that sums it up.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Plot
        It keeps its data, its ``ax`` and its ``figure``, and can ``draw`` itself again.

    Examples
    --------
    >>> import isocost
    >>> from matplotlib.figure import Figure
    >>> result = isocost.assess([0, 0, 1, 1] * 5, [0.1, 0.2, 0.3, 0.4] * 5, method="exact")
    >>> picture = plot(result, "roc", Figure().subplots())
    >>> [(mark.name, mark.fpr, mark.tpr) for mark in picture.marks]
    [('default rule', 0.0, 0.0), ('learned rule', 0.0, 1.0)]
    """
    return chosen(_plots_of(result), kind).draw(ax)


def view_of(result: Displayed) -> View:
    # These load scikit-learn, which the report of `isocost tune` does without.
    from isocost.study.comparison import Comparison
    from isocost.study.result import Evaluation
    from isocost.study.views.comparison import ComparisonView
    from isocost.study.views.evaluation import EvaluationView

    if isinstance(result, Comparison):
        return ComparisonView(result)
    assert isinstance(result, Evaluation)
    return EvaluationView(result)


def _plots_of(result: Any) -> Plots:
    if isinstance(result, displayed.Displayed):
        return result.plots()
    if hasattr(result, "ledger"):
        return _new(result).plots()
    if isinstance(result, Displayed):
        return view_of(result).plots()
    if isinstance(result, RocCurve):
        return curve_plots(result)
    raise InputError(
        "plot takes the result of assess, evaluate, compare, roc_curve, confusion or tune; "
        f"got {type(result).__name__}."
    )


def _new(result: Any) -> Any:
    from types import SimpleNamespace

    from isocost.assess.views.assessment import assessment_document, assessment_pictures

    return SimpleNamespace(
        plots=assessment_pictures(result).kinds, document=lambda: assessment_document(result)
    )
