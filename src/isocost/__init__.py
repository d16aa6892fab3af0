"""Learn the decision rule for a classifier's scores.

Names are imported on first use, so that applying a rule loads neither numba nor scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from isocost.decision.version import VERSION

if TYPE_CHECKING:
    pass

__version__ = VERSION

_MODULES = {
    "decision.confusion": ["Confusion", "confusion"],
    "decision.costs": ["Costs"],
    "decision.errors": ["InfeasibleError", "InputError"],
    "decision.rule": ["Rule"],
    "roc.auc": ["roc_auc"],
    "roc.curve": ["RocCurve", "roc_curve"],
    "search.labelling": ["weights_for"],
    "search.tune": ["tune"],
    "models.database": ["Database"],
    "models.joint_bayes": ["JointBayes"],
    "models.knn": ["MixedKNN"],
    "models.naive_bayes": ["NaiveBayes"],
    "models.relational_bayes": ["RelationalBayes"],
    "models.tuned": ["TunedClassifier"],
    "evaluation.assess": ["assess"],
    "evaluation.assessment": ["Assessment"],
    "evaluation.check": ["check"],
    "evaluation.compare": ["compare"],
    "evaluation.comparison": ["Comparison"],
    "evaluation.evaluate": ["evaluate", "train"],
    "evaluation.intervals": ["Interval", "exact_interval", "wilson_interval"],
    "evaluation.result": ["Evaluation"],
    "evaluation.significance": ["corrected_t_test", "mcnemar_test", "paired_t_test"],
    "evaluation.tally": ["wins_and_losses"],
    "evaluation.tradeoff": ["tradeoff"],
    "files.costs": ["read_costs"],
    "files.loading": ["load"],
    "files.onnx": ["to_onnx"],
    "files.options": ["ReadOptions"],
    "files.schema": ["read_database"],
    "files.source": ["read_table"],
    "files.sql": ["to_sql"],
    "streaming.apply": ["apply_large"],
    "streaming.tune": ["tune_large"],
    "report.catalogue": ["plot"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'isocost' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"isocost.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
