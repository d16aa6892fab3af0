"""Every public function, estimator and command on small, usual and ten-times inputs of awkward kinds.

python -m benchmarks.speed.interfaces [TEXT ...]     only the jobs whose names contain one of the texts

Each cell has our time and, in brackets, how many times as long the yardstick takes. The yardstick is the
fastest peer or, where there is none, reading the same input from a CSV file with polars.
"""

import io
import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import scors
from rapidstats.metrics import confusion_matrix_at_thresholds
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import TunedThresholdClassifierCV, cross_val_score, cross_validate
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OrdinalEncoder

import isocost
from benchmarks.harness import (
    binary_scores,
    class_scores,
    duration,
    print_header,
    print_row,
    timed,
    timed_warm,
)
from benchmarks.speed.search import greedy_pass
from examples.customers import LINKS, generate

SEED = 2027
ROWS = (1_000, 100_000, 1_000_000)
FEWER_ROWS = (1_000, 10_000, 100_000)
FOLDER = Path(tempfile.mkdtemp())
JOBS = []


def job(name, yardstick, sizes=ROWS):
    """Register a function from a size to our call and the yardstick's."""

    def register(make):
        JOBS.append((name, yardstick, sizes, make))
        return make

    return register


def two(rows):
    return binary_scores(rows, seed=SEED)


def many(rows, classes=10, **options):
    return class_scores(rows, classes, seed=SEED, **options)


def reading(*columns):
    text = pl.DataFrame(np.column_stack(columns)).write_csv().encode()
    return lambda: pl.read_csv(io.BytesIO(text))


def rapid(y, scores, weights=None):
    return confusion_matrix_at_thresholds(y, scores, metrics=["acc"], sample_weight=weights)["value"].max()


def isotonic(y, scores, weights=None):
    return [IsotonicRegression().fit(column, y == code, weights) for code, column in enumerate(scores.T)]


def awkward_two(rows, kind):
    y, scores = two(rows)
    weights = np.random.default_rng(SEED).lognormal(size=rows) if kind == "weights" else None
    y, scores = binary_scores(rows, seed=SEED, share=0.005) if kind == "a rare class" else (y, scores)
    changed = {
        "many ties": scores.round(2),
        "float32": scores.astype(np.float32),
        "heavy tails": np.sinh(60 * scores - 30),
    }
    return y, changed.get(kind, scores), weights


def register_two_class(kind):
    for method in ("exact", "auto"):

        @job(f"tune, {method}, 2 classes, {kind}", "rapidstats")
        def _(rows, method=method):
            y, scores, weights = awkward_two(rows, kind)
            options = {
                "method": method,
                "sample_weight": weights,
                "kind": "raw" if kind == "heavy tails" else "probability",
            }
            if kind != "text labels in a frame":
                return partial(isocost.tune, y, scores, **options), partial(rapid, y, scores, weights)
            frame = pd.DataFrame({"y": np.array(["ham", "spam"])[y], "p": scores})
            ours = partial(isocost.tune, frame.y, frame.p, positive="spam", **options)
            return ours, lambda: rapid(frame.y == "spam", frame.p)


for kind in ("many ties", "heavy tails", "float32", "weights", "a rare class", "text labels in a frame"):
    register_two_class(kind)

for kind in ("many ties", "float32", "weights"):

    @job(f"roc_auc, {kind}", "scors")
    def _(rows, kind=kind):
        y, scores, weights = awkward_two(rows, kind)
        y = y.astype(bool)
        return partial(isocost.roc_auc, y, scores, sample_weight=weights), partial(
            scors.roc_auc, y, scores, weights
        )


@job("roc_auc, Hand and Till, 10 classes", "scikit-learn")
def _(rows):
    y, scores = many(rows)
    return partial(isocost.roc_auc, y, scores, average="hand_till"), partial(
        metrics.roc_auc_score, y, scores, multi_class="ovo"
    )


@job("roc_curve and its hull", "scikit-learn")
def _(rows):
    y, scores = two(rows)
    return lambda: isocost.roc_curve(y, scores).hull(), partial(metrics.roc_curve, y, scores)


def votes(scores):
    return np.random.default_rng(SEED).multinomial(40, scores) / 40


for name, options, change in [
    ("forest votes", {}, votes),
    ("rare classes, float32", {"skewed": True}, np.float32),
]:
    for method, (yardstick, peer) in {
        "ascent": ("threshold-opt", greedy_pass),
        "auto": ("isotonic", isotonic),
    }.items():

        @job(f"tune, {method}, 10 classes, {name}", yardstick)
        def _(rows, options=options, change=change, method=method, peer=peer):
            y, scores = many(rows, **options)
            scores = change(scores)
            return partial(isocost.tune, y, scores, method=method), partial(peer, y, scores)


for method, (yardstick, peer) in {
    "ascent": ("threshold-opt", greedy_pass),
    "auto": ("isotonic", isotonic),
}.items():

    @job(f"tune, {method}, 1,000 classes", yardstick, (200, 1_000, 10_000))
    def _(rows, method=method, peer=peer):
        y, scores = many(rows, 1_000, signal=4.0)
        return partial(isocost.tune, y, scores, method=method), partial(peer, y, scores)


@job("tune, 5 ordered classes, quadratic kappa", "reading")
def _(rows):
    y, scores = many(rows, 5)
    raw = y + np.log(scores[:, 0])
    return partial(isocost.tune, y, raw, kind="raw", objective="quadratic_kappa"), reading(y, raw)


@job("tune, 3 actions, costs by row, a budget", "reading")
def _(rows):
    (y, scores), amount = two(rows), np.random.default_rng(SEED).lognormal(3, 1, rows)
    costs = isocost.Costs(
        [[0, 4, "0.1*amount + 9"], ["amount", 4, 0]], [0, 1], ["approve", "review", "decline"]
    )
    options = {"objective": costs, "data": {"amount": amount}, "require": "rate[review] <= 0.05"}
    return partial(isocost.tune, y, scores, **options), reading(y, scores, amount)


for classes, make in ((2, two), (10, many)):

    @job(f"assess, {classes} classes", "reading")
    def _(rows, make=make):
        y, scores = make(rows)
        return partial(isocost.assess, y, scores), reading(y, scores)

    @job(f"Rule.predict, {classes} classes", "isotonic", (1, 100_000, 1_000_000))
    def _(rows, make=make):
        (y, scores), new = make(5_000), make(rows)[1]
        rule, curves = isocost.tune(y, scores), isotonic(y, scores.reshape(len(y), -1))
        columns = new.reshape(rows, -1).T
        return partial(rule.predict, new), lambda: np.argmax(
            [c.predict(x) for c, x in zip(curves, columns, strict=True)], axis=0
        )


@job("check, 10 classes", "reading")
def _(rows):
    y, scores = many(rows)
    return partial(isocost.check, isocost.tune(*many(5_000)), y, scores), reading(y, scores)


@job("tradeoff, every threshold", "rapidstats")
def _(rows):
    y, scores = two(rows)
    names = ["acc", "tpr", "precision", "fpr", "ppr"]
    return partial(isocost.tradeoff, y, scores), partial(
        confusion_matrix_at_thresholds, y, scores, metrics=names
    )


@job("confusion, text labels", "scikit-learn")
def _(rows):
    y, scores = many(rows)
    y, decided = (np.array(list("abcdefghij"))[codes] for codes in (y, scores.argmax(axis=1)))
    return partial(isocost.confusion, y, decided), partial(metrics.confusion_matrix, y, decided)


@job("weights_for, 10 classes", "reading")
def _(rows):
    _, scores = many(rows)
    wanted = (scores * np.arange(1, 11)).argmax(axis=1)
    return partial(isocost.weights_for, scores, wanted), reading(wanted, scores)


@job("save, load and to_sql, by classes", "reading the scores", (3, 10, 100))
def _(classes):
    y, scores = many(5_000, classes)
    rule, path = isocost.tune(y, scores), FOLDER / "rule.json"
    return lambda: (rule.save(path), isocost.to_sql(isocost.load(path))), reading(y, scores)


def table(rows, columns=10, classes=3):
    rng = np.random.default_rng(SEED)
    y = rng.integers(classes, size=rows)
    return rng.standard_t(3, size=(rows, columns)) + rng.normal(size=(classes, columns))[y] / 2, y


def words(rows, columns=10):
    X, y = table(rows, columns)
    return pd.DataFrame(np.array(list("abcde"))[X.clip(-2, 2).round().astype(int) + 2]).add_prefix("x"), y


def fit_and_predict(model, X, y):
    return lambda: model.fit(X, y).predict(X)


def categorical_bayes():
    return make_pipeline(OrdinalEncoder(), CategoricalNB())


def scaled_knn():
    return make_pipeline(MinMaxScaler(), KNeighborsClassifier(p=1, n_jobs=-1))


MODELS = {
    "NaiveBayes, text frame": (isocost.NaiveBayes, categorical_bayes, words, ROWS),
    "NaiveBayes, Gaussian, 1,000 columns": (
        partial(isocost.NaiveBayes, numbers="gaussian"),
        GaussianNB,
        partial(table, columns=1_000),
        (100, 2_000, 20_000),
    ),
    "JointBayes, text frame": (isocost.JointBayes, categorical_bayes, words, ROWS),
    "MixedKNN, heavy tails": (isocost.MixedKNN, scaled_knn, table, (500, 3_000, 30_000)),
    "TunedClassifier, 2 classes": (
        lambda: isocost.TunedClassifier(GaussianNB()),
        lambda: TunedThresholdClassifierCV(GaussianNB()),
        partial(table, classes=2),
        FEWER_ROWS,
    ),
    "TunedClassifier, 10 classes": (
        lambda: isocost.TunedClassifier(GaussianNB()),
        lambda: CalibratedClassifierCV(GaussianNB(), method="isotonic", ensemble=False),
        partial(table, classes=10),
        FEWER_ROWS,
    ),
}
for name, (ours, theirs, make, sizes) in MODELS.items():

    @job(f"{name}: fit and predict", "scikit-learn", sizes)
    def _(rows, ours=ours, theirs=theirs, make=make):
        X, y = make(rows)
        return fit_and_predict(ours(), X, y), fit_and_predict(theirs(), X, y)

    if name in ("NaiveBayes, text frame", "MixedKNN, heavy tails", "TunedClassifier, 10 classes"):

        @job(f"{name}: one row, by training rows", "scikit-learn", sizes)
        def _(rows, ours=ours, theirs=theirs, make=make):
            X, y = make(rows)
            return (partial(model().fit(X, y).predict, X[:1]) for model in (ours, theirs))


@job("Database and RelationalBayes, by customers: fit and predict", "reading", (200, 2_000, 20_000))
def _(customers):
    tables = generate(customers, seed=SEED)
    text = pl.DataFrame(tables["orders"]).write_csv().encode()

    def ours():
        shop = isocost.Database(tables, root="customers", links=LINKS, label="status")
        return isocost.RelationalBayes("1bc2").fit(shop).predict(shop)

    return ours, lambda: pl.read_csv(io.BytesIO(text))


@job("evaluate, NaiveBayes", "scikit-learn", FEWER_ROWS)
def _(rows):
    X, y = words(rows)
    return partial(isocost.evaluate, isocost.NaiveBayes(), X, y), partial(
        cross_val_score, categorical_bayes(), X, y, cv=10
    )


@job("compare, two scikit-learn models", "scikit-learn", FEWER_ROWS)
def _(rows):
    (X, y), models = table(rows), {"a": GaussianNB(), "b": GaussianNB(var_smoothing=0.1)}
    scoring = ["accuracy", "balanced_accuracy", "f1_macro", "roc_auc_ovr"]  # what `compare` reports
    return partial(isocost.compare, models, X, y), lambda: [
        cross_validate(m, X, y, cv=10, scoring=scoring) for m in models.values()
    ]


def run(*arguments):
    return partial(
        subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True, cwd=FOLDER
    )


COMMANDS = {
    "tune": "scores.csv --label y -o rule.json",
    "tune --report": "scores.csv --label y --report report.html",
    "apply": "rule.json scores.csv -o out.csv",
    "check": "rule.json scores.csv --label y",
    "export": "rule.json --to sql",
    "train": "table.csv --label y -o model.json",
    "predict": "model.json table.csv -o out.csv",
    "evaluate": "table.csv --label y --model naive-bayes",
}
for name, arguments in COMMANDS.items():

    @job(
        f"isocost {name}, from a cold start",
        "importing scikit-learn and reading",
        FEWER_ROWS if name == "evaluate" else ROWS,
    )
    def _(rows, name=name, arguments=arguments):
        if "table.csv" in arguments:
            X, y = table(rows)
            pl.DataFrame(X).with_columns(y=y).write_csv(FOLDER / (source := "table.csv"))
            isocost.train(isocost.NaiveBayes(), pl.DataFrame(X[:1_000]), y[:1_000], rule=True).save(
                FOLDER / "model.json"
            )
        else:
            y, scores = many(rows)
            frame = pl.DataFrame(scores, [f"p_{code}" for code in range(10)])
            frame.with_columns(y=y).write_csv(FOLDER / (source := "scores.csv"))
            isocost.tune(y[:5_000], frame[:5_000]).save(FOLDER / "rule.json")
        script = f"import polars, sklearn.base; polars.read_csv({source!r})"
        return run("-m", "isocost", name.split()[0], *arguments.split()), run("-c", script)


def main():
    warnings.simplefilter("ignore")
    print_header("Job", "Yardstick", "Sizes", "Small", "Usual", "Ten times")
    for name, yardstick, sizes, make in JOBS:
        if not sys.argv[1:] or any(text in name for text in sys.argv[1:]):
            cells = []
            for size in sizes:
                ours, theirs = make(size)
                own = timed_warm(ours, seconds=0.25)[0]  # each size may need another kernel
                other = (timed_warm if size == sizes[0] else timed)(theirs, seconds=0.25)[0]
                cells.append(
                    f"{duration(own)} ({other / own:.2g}×)"
                    if other < 10 * own
                    else f"{duration(own)} ({other / own:.0f}×)"
                )
            print_row(
                name,
                yardstick,
                ", ".join(f"{size:,}".replace(",000,000", "M").replace(",000", "k") for size in sizes),
                *cells,
            )
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
