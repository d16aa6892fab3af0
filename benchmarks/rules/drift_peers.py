"""Other packages' estimates of a class mix and of accuracy, from labelled and unlabelled scores."""

import os
from functools import partial, wraps

import numpy as np

from benchmarks.harness import optional

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"  # or NannyML reports each call to its makers


def or_nan(method):
    @wraps(method)
    def guarded(*arguments, **options):
        try:
            return method(*arguments, **options)
        except (ValueError, AssertionError):
            return np.nan

    return guarded


@optional(0.0)
def emq(y, scores, new):
    from quapy.method.aggregative import EMQ

    return EMQ.EM(np.bincount(y, minlength=scores.shape[1]) / len(y) + 1e-9, new)[0]


@optional(0.0)
@or_nan
def kdey(y, scores, new, bandwidth):
    from quapy.method.aggregative import KDEyML
    from sklearn.dummy import DummyClassifier

    quantifier = KDEyML(
        DummyClassifier().fit(scores[: scores.shape[1]], np.arange(scores.shape[1])),
        fit_classifier=False,
        bandwidth=bandwidth,
    )
    return quantifier.aggregation_fit(scores, y).aggregate(new)


@optional(0.0)
@or_nan
def abstention(y, scores, new):
    """EM after bias-corrected temperature scaling, as its authors advise."""
    from abstention.calibration import TempScaling
    from abstention.label_shift import EMImbalanceAdapter

    scores, new = ((each + 1e-6) / (each + 1e-6).sum(axis=1, keepdims=True) for each in (scores, new))
    adapter = EMImbalanceAdapter(calibrator_factory=TempScaling(bias_positions="all", verbose=False))
    return adapter(new, scores, np.eye(scores.shape[1])[y])(new).mean(axis=0)


MIX = {"QuaPy's EMQ": emq, "QuaPy's KDEy": partial(kdey, bandwidth=0.1), "abstention": abstention}


@optional(lambda new: 0.0)
def nanny(y, scores, rule, periods=1):
    """A function from new scores to CBPE's estimate of the rule's accuracy."""
    import nannyml
    import pandas as pd

    classes = scores.shape[1]

    def table(values):
        columns = {f"p{code}": values[:, code] for code in range(classes)}
        return pd.DataFrame(columns | {"decided": rule.predict(values)})

    estimator = nannyml.CBPE(
        y_pred_proba="p1" if classes == 2 else {code: f"p{code}" for code in range(classes)},
        y_pred="decided",
        y_true="y",
        metrics=["accuracy"],
        chunk_number=periods,
        problem_type="classification_binary" if classes == 2 else "classification_multiclass",
    )
    try:
        estimator.fit(table(scores).assign(y=y))
    except nannyml.exceptions.NannyMLException:
        return lambda new: np.nan
    return lambda new: (
        estimator.estimate(table(new)).filter(period="analysis").to_df()["accuracy", "value"].mean()
    )
