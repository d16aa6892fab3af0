"""One result for each kind of rule and evaluation, made once and shared by the tests."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import isocost
from isocost import Costs

AWKWARD = ["</script><b>'\"&", "$x^{$ 犬", "=1+$A$1", "_under\\$"]
MISS_COSTS_FIVE = Costs([[0, 1], [5, 0]], ["ham", "spam"])
REVIEW = Costs([[0, 1, 6], [12, 1, 0]], ["ham", "spam"], ["pass", "review", "block"])
ZONE = ["sensitivity >= 0.95", "specificity >= 0.9"]
BY_AMOUNT = Costs(
    [[0, 4, "0.1*amount + 2"], ["amount + 15", 4, 0]], ["ham", "spam"], ["approve", "review", "decline"]
)


def two_classes(rows=1500, share=0.3, bias=1.2, names=("ham", "spam"), signal=1.8):
    """Labels, and probabilities whose log odds are too high by `bias`."""
    rng = np.random.default_rng(0)
    y = rng.random(rows) < share
    evidence = signal * (rng.normal(size=rows) + signal * (y - 0.5))
    return np.array(names)[y.astype(int)], expit(evidence + np.log(share / (1 - share)) + bias)


def many_classes(names, rows=1500):
    rng = np.random.default_rng(1)
    y = rng.integers(len(names), size=rows)
    logits = 2.2 * (
        rng.normal(size=(rows, len(names))) + 2.2 * np.eye(len(names))[y] * (1 + len(names) / 200)
    )
    return np.array(names)[y], softmax(0.6 * logits + rng.normal(size=len(names)), axis=1)


def spam(rows=1500, share=0.3, bias=1.2, **options):
    return isocost.assess(*two_classes(rows, share, bias), positive="spam", **{"method": "ascent", **options})


def classes(names, rows=1500, **options):
    return isocost.assess(*many_classes(names, rows), classes=names, **{"method": "ascent", **options})


def amounts(rows=1500):
    return {"amount": np.random.default_rng(2).lognormal(3, 1.2, rows)}


def _transformed(change, **options):
    y, p = two_classes()
    return isocost.assess(y, change(p), **{"positive": "spam", "method": "ascent", **options})


def sites():
    """Rows whose scores are far too low at one site."""
    y, p = two_classes(bias=0.8)
    data = {"site": np.array(["east", "north", "west"])[np.arange(1500) % 3], "day": np.arange(1500) // 50}
    return y, expit(logit(p) - 3 * (data["site"] == "west")), data


def by_site(**options):
    y, p, data = sites()
    return isocost.assess(y, p, data=data, **{"positive": "spam", "method": "ascent", **options})


def _grades():
    rng = np.random.default_rng(3)
    y = rng.integers(1, 6, 1200)
    scores = 10 * y + rng.normal(0, 7, len(y))
    return isocost.assess(y, scores, kind="raw", classes=[1, 2, 3, 4, 5], objective="quadratic_kappa")


def _awkward_pair():
    y, p = two_classes(names=AWKWARD[:2])
    costs = Costs([[0, 1], [3, 0]], AWKWARD[:2])
    return isocost.assess(y, p, positive=AWKWARD[1], objective=costs, method="ascent")


def _three_by_amount():
    costs = Costs([[0, 1, 2], ["0.1*amount", 0, 1], [4, 1, 0]], list("abc"))
    return classes(list("abc"), objective=costs, data=amounts())


def _cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return X[:, :4], np.array(["malignant", "benign"])[y]


def _compared():
    models = {"naive Bayes": GaussianNB(), "knn": isocost.MixedKNN(7)}
    costs = Costs([[0, 1], [8, 0]], ["benign", "malignant"])
    return isocost.compare(models, *_cancer(), cv=3, objective=costs, rule=True, positive="malignant")


CASES = {
    "costs": lambda: spam(objective=MISS_COSTS_FIVE, bias=-1.2, method="auto"),
    "unchanged": lambda: spam(bias=0.0, method="auto"),
    "f1 in time": lambda: spam(objective="f1", time=np.arange(1500)),
    "function": lambda: spam(objective=lambda matrix: matrix[1, 1] - matrix[0, 1], rows=200),
    "rare": lambda: spam(40_000, 0.004, 2.0, objective=Costs([[0, 1], [15, 0]], ["ham", "spam"])),
    "never": lambda: isocost.assess([0, 0, 1, 0] * 5, [0.9, 0.6, 0.4, 0.2] * 5, method="exact"),
    "always": lambda: spam(objective=Costs([[1, 0], [5, 0]], ["ham", "spam"])),
    "required": lambda: spam(bias=-1.0, require="recall[spam] >= 0.9"),
    "guaranteed": lambda: spam(bias=-1.0, require="recall[spam] >= 0.9", confidence=0.95),
    "priors": lambda: spam(priors={"spam": 0.02}, trained_priors={"spam": 0.3}, objective="mcc"),
    "weights and groups": lambda: spam(sample_weight=np.arange(1500) % 4 / 2, groups=np.arange(1500) // 30),
    "three actions": lambda: spam(objective=REVIEW),
    "reject": lambda: spam(reject="ask", require="coverage >= 0.8"),
    "amounts": lambda: spam(objective=BY_AMOUNT, data=amounts(), method="auto"),
    "raw": lambda: _transformed(lambda p: 900 * p**3, kind="raw", method="auto"),
    "logits": lambda: _transformed(lambda p: np.log([1 - p, p]).T, kind="logit", classes=["ham", "spam"]),
    "odds": lambda: _transformed(lambda p: np.c_[p, 1.001 * (1 - p)].clip(0, 1), classes=["spam", "ham"]),
    "ties": lambda: _transformed(lambda p: (3 * p).round() / 3),
    "constant": lambda: _transformed(np.zeros_like),
    "one class": lambda: isocost.assess([0] * 9, np.linspace(0, 1, 9), classes=[0, 1], method="ascent"),
    "grades": _grades,
    "three": lambda: classes(["low", "medium", "high"], method="auto"),
    "three with reject": lambda: classes(list("abc"), reject_cost=0.2),
    "three by amount": _three_by_amount,
    "eight": lambda: classes([f"product line {n}" for n in range(8)], objective="macro_f1"),
    "letters": lambda: classes(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 5000),
    "eighty": lambda: classes([f"department number {n} of the long name" for n in range(80)], 8000),
    "awkward pair": _awkward_pair,
    "awkward three": lambda: classes(AWKWARD[1:]),
    "no rows kept": lambda: replace(case("costs"), held_out=None),
    "three, no rows kept": lambda: replace(case("three"), held_out=None),
    "amounts, no rows kept": lambda: replace(case("amounts"), held_out=None),
    "baseline": lambda: spam(objective=MISS_COSTS_FIVE, baseline=0.8),
    "baseline column": lambda: spam(baseline=np.where(two_classes()[1] > 0.9, "spam", "ham")),
    "lower": lambda: _transformed(lambda p: np.round(200 - 150 * p), kind="raw", direction="lower"),
    "counts": lambda: isocost.assess(
        [0] * 5 + [1] * 5, [1, 2, 3, 4, 5] * 2, kind="raw", counts=[33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    ),
    "forty": lambda: classes([f"type {n}" for n in range(40)], 4000, objective="macro_f1"),
    "simplified": lambda: spam(objective=BY_AMOUNT, data=amounts(), method="auto", simplify=3),
    "breakdown": lambda: by_site(breakdown=["site", "day"]),
    "segments": lambda: by_site(by="site", method="auto"),
    "gap": lambda: by_site(by="site", require="gap(recall[spam], site) <= 0.05", method="auto"),
    "capacity": lambda: by_site(objective=REVIEW, require="count[review] <= 8 per day", method="auto"),
    "zone": lambda: _transformed(
        lambda p: 100 * p, kind="raw", objective="coverage", reject="retest", require=ZONE, method="auto"
    ),
    "scores": lambda: isocost.compare_scores(
        two_classes()[0],
        {AWKWARD[0]: two_classes(signal=1.2)[1], "new": two_classes()[1]},
        objective=MISS_COSTS_FIVE,
        positive="spam",
        baseline=0.8,
    ),
    "check": lambda: isocost.check(case("costs").rule, *two_classes(900, bias=-3.0)),
    "failed check": lambda: isocost.check(case("required").rule, *two_classes(900, bias=-3.0)),
    "check of three": lambda: isocost.check(
        case("three").rule, *many_classes(["low", "medium", "high"], 300)
    ),
    "model": lambda: isocost.evaluate(GaussianNB(), *_cancer(), cv=5, positive="malignant"),
    "model of three": lambda: isocost.evaluate(GaussianNB(), *load_wine(return_X_y=True), cv=3),
    "model of margins": lambda: isocost.evaluate(RidgeClassifier(), *_cancer(), cv=3),
    "models": _compared,
}


@cache
def case(name):
    return CASES[name]()
