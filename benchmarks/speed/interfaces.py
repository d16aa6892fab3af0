"""Every public function, estimator and command on small, usual and ten-times inputs of awkward kinds.

python -m benchmarks.speed.interfaces [TEXT ...]     only the jobs whose names contain one of the texts

Each cell has our time and, in brackets, how many times as long the yardstick takes. The yardstick is the
fastest peer or, where there is none, reading the same input from a CSV file with polars. Run it twice after
installing: the first run includes the compiling of kernels that only large inputs need.
"""

import io
import runpy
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
from scipy import stats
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
    few,
    print_header,
    print_row,
    sized,
    timed,
    timed_warm,
)
from benchmarks.speed.search import greedy_pass, rapidstats_table, scors_auc
from examples.customers import LINKS, generate

SEED, TUNING_ROWS = 2027, sized(5_000, 200)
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
    return rapidstats_table(y, scores, metrics=["acc"], sample_weight=weights)["value"].max()


def isotonic(y, scores, weights=None):
    return [IsotonicRegression().fit(column, y == code, weights) for code, column in enumerate(scores.T)]


def awkward_two(rows, kind):
    y, scores = two(rows)
    weights = np.random.default_rng(SEED).lognormal(size=rows) if kind == "weights" else None
    y, scores = (
        binary_scores(rows, seed=SEED, share=sized(0.005, 0.05)) if kind == "a rare class" else (y, scores)
    )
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
            scors_auc, y, scores, weights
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
        y, scores = many(rows, sized(1_000, 5), signal=4.0)
        return partial(isocost.tune, y, scores, method=method), partial(peer, y, scores)


@job("tune, 5 ordered classes, quadratic kappa", "reading")
def _(rows):
    y, scores = many(rows, 5)
    raw = y + np.log(scores[:, 0])
    return partial(isocost.tune, y, raw, kind="raw", objective="quadratic_kappa"), reading(y, raw)


@job("tune, 3 actions, costs by row, a budget", "reading")
def _(rows):
    (y, scores), amount = two(rows), np.random.default_rng(SEED).lognormal(3, 1, rows)
    options = {
        "objective": isocost.Costs(*FRAUD),
        "data": {"amount": amount},
        "require": "rate[review] <= 0.05",
    }
    return partial(isocost.tune, y, scores, **options), reading(y, scores, amount)


for classes, make in ((2, two), (10, many)):

    @job(f"assess, {classes} classes", "reading")
    def _(rows, make=make):
        y, scores = make(rows)
        return partial(isocost.assess, y, scores), reading(y, scores)

    @job(f"Rule.predict, {classes} classes", "isotonic", (1, 100_000, 1_000_000))
    def _(rows, make=make):
        (y, scores), new = make(TUNING_ROWS), make(rows)[1]
        rule, curves = isocost.tune(y, scores), isotonic(y, scores.reshape(len(y), -1))
        columns = new.reshape(rows, -1).T
        return partial(rule.predict, new), lambda: np.argmax(
            [c.predict(x) for c, x in zip(curves, columns, strict=True)], axis=0
        )


@job("check, 10 classes", "reading")
def _(rows):
    y, scores = many(rows)
    return partial(isocost.check, isocost.tune(*many(TUNING_ROWS)), y, scores), reading(y, scores)


@job("tradeoff, every threshold", "rapidstats")
def _(rows):
    y, scores = two(rows)
    names = ["acc", "tpr", "precision", "fpr", "ppr"]
    return partial(isocost.tradeoff, y, scores), partial(rapidstats_table, y, scores, metrics=names)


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
    y, scores = many(TUNING_ROWS, classes)
    rule, path = isocost.tune(y, scores), FOLDER / "rule.json"
    return lambda: (rule.save(path), isocost.to_sql(isocost.load(path))), reading(y, scores)


def payments(rows):
    (y, scores), rng = two(rows), np.random.default_rng(SEED)
    columns = {
        "amount": rng.lognormal(3, 1, rows),
        "site": rng.zipf(1.5, rows) % 40,
        "sex": rng.integers(2, size=rows),
    }
    return y, scores, pl.DataFrame(columns | {"day": np.arange(rows) * 20 // rows})


FRAUD = [[0, 4, "0.1*amount + 9"], ["amount", 4, 0]], [0, 1], ["approve", "review", "decline"]
OPTIONS = {
    "by 40 segments": lambda: {"by": "site"},
    "a gap between two groups": lambda: {"require": "gap(rate[1], sex) <= 0.05"},
    "a capacity": lambda: {"objective": isocost.Costs(*FRAUD), "require": "count[review] <= 9 per day"},
    "simplify": lambda: {"objective": isocost.Costs(*FRAUD), "simplify": 4},
    "a guarantee": lambda: {"require": "recall >= 0.9", "confidence": 0.95},
}
for name, options in OPTIONS.items():

    @job(f"tune, 2 classes, {name}", "reading")
    def _(rows, options=options):
        y, scores, data = payments(rows)
        return partial(isocost.tune, y, scores, data=data, **options()), reading(y, scores, data["amount"])


@job("tune, 20 labels on a row", "isotonic", FEWER_ROWS)
def _(rows):
    scores = np.random.default_rng(SEED).beta(0.4, 3, (rows, 20))
    y = np.random.default_rng(0).random(scores.shape) < scores**1.3
    ours = partial(isocost.tune, y, scores, multilabel=True, objective="macro_f1")
    return ours, lambda: [IsotonicRegression().fit(*pair) for pair in zip(scores.T, y.T, strict=True)]


def blurred(scores):
    return scores * np.random.default_rng(SEED).uniform(0.8, 1, len(scores))


# Each takes the labels, the scores, other columns, and a rule.
ON_TWO_CLASSES = {
    "assess, with a baseline and a breakdown": lambda y, p, data, _: partial(
        isocost.assess, y, p, data=data, baseline=0.8, breakdown="site"
    ),
    "assess and its report": lambda y, p, *_: lambda: isocost.assess(y, p).report(FOLDER / "report.html"),
    "compare_scores": lambda y, p, *_: partial(isocost.compare_scores, y, {"a": p, "b": blurred(p)}),
    "auc_interval": lambda y, p, *_: partial(isocost.auc_interval, y, p),
    "delong_test": lambda y, p, *_: partial(isocost.delong_test, y, p, blurred(p)),
    "net_benefit": lambda y, p, *_: partial(isocost.net_benefit, y, p, np.linspace(0.01, 0.99, 99)),
    "decision_curve": lambda y, p, *_: partial(isocost.decision_curve, y, p),
    "with_reference": lambda y, p, *_: partial(
        isocost.with_reference, isocost.Rule.from_threshold(0.7), y, p
    ),
    "monitor, 20 periods": lambda _, p, data, rule: partial(isocost.monitor, rule, p, time=data["day"]),
    "monitor, 20 periods with labels": lambda y, p, data, rule: partial(
        isocost.monitor, rule, p, y, data["day"]
    ),
}
for name, call in ON_TWO_CLASSES.items():

    @job(f"{name}, 2 classes", "reading")
    def _(rows, call=call):
        y, scores, data = payments(rows)
        return call(y, scores, data, isocost.tune(*two(TUNING_ROWS))), reading(y, scores)


@job("Rule.adapt, 10 classes", "reading")
def _(rows):
    y, scores = many(rows + TUNING_ROWS)
    return partial(isocost.tune(y[rows:], scores[rows:]).adapt, scores[:rows]), reading(scores[:rows])


@job("tune without labels, 10 classes", "reading")
def _(rows):
    scores = many(rows)[1]
    return partial(isocost.tune, None, scores, priors=dict.fromkeys(range(10), 0.1)), reading(scores)


@job("with_priors and with_costs, by classes", "reading the scores", (3, 10, 100))
def _(classes):
    y, scores = many(TUNING_ROWS, classes)
    rule, mix = isocost.tune(y, scores), dict(enumerate(np.random.default_rng(SEED).dirichlet([5] * classes)))
    costs = isocost.Costs((1 - np.eye(classes)) * np.arange(1, classes + 1), range(classes))
    return lambda: rule.with_priors(mix).with_costs(costs), reading(y, scores)


@job("to_python and to_onnx, by classes", "reading the scores", (3, 10, 100))
def _(classes):
    y, scores = many(TUNING_ROWS, classes)
    rule = isocost.tune(y, scores)
    return lambda: (isocost.to_python(rule), isocost.to_onnx(rule)), reading(y, scores)


@job("the Python export, 10 classes", "Rule.predict", (1, 100_000, 1_000_000))
def _(rows):
    rule, scores = isocost.tune(*many(TUNING_ROWS)), many(rows)[1]
    isocost.to_python(rule, FOLDER / "decide.py")
    return partial(runpy.run_path(FOLDER / "decide.py")["predict"], scores), partial(rule.predict, scores)


@job("intervals and tests of significance, by folds", "scipy.stats", (10, 100, 1_000))
def _(folds):
    gaps = np.random.default_rng(SEED).normal(size=folds)
    return (
        lambda: (
            isocost.exact_interval(7, folds),
            isocost.wilson_interval(7, folds),
            isocost.mcnemar_test(7, folds),
            isocost.paired_t_test(gaps),
            isocost.corrected_t_test(gaps),
        ),
        lambda: (stats.binomtest(7, folds).proportion_ci(), stats.ttest_1samp(gaps, 0)),
    )


ON_FILES = {
    "read_table": lambda _, path: isocost.read_table(path),
    "tune_large": lambda _, path: isocost.tune_large(path, "y", scores=["p"], cv=None),
    "apply_large": lambda rule, path: isocost.apply_large(rule, path, FOLDER / "out.csv", scores=["p"]),
    "adapt_large": lambda rule, path: isocost.adapt_large(rule, path),
}
for name, call in ON_FILES.items():

    @job(f"{name}, CSV", "reading")
    def _(rows, call=call):
        y, scores = two(rows)
        pl.DataFrame({"y": y, "p": scores}).write_csv(path := FOLDER / "two.csv")
        y, scores = two(TUNING_ROWS)
        return partial(call, isocost.tune(y, pl.DataFrame({"p": scores})), path), partial(pl.read_csv, path)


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
        partial(table, columns=sized(1_000, 5)),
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
    "rule": "--threshold 0.8 -o cut.json",
    "compare": "two.csv --label y --scores a --scores b",
    "adapt": "rule.json scores.csv -o adapted.json",
    "monitor": "rule.json scores.csv",
    "train": "table.csv --label y -o model.json",
    "predict": "model.json table.csv -o out.csv",
    "evaluate": "table.csv --label y --model naive-bayes",
}
for name, arguments in few(COMMANDS.items()):

    @job(
        f"isocost {name}, from a cold start",
        "importing scikit-learn and reading",
        {"evaluate": FEWER_ROWS, "export": ROWS[:1], "rule": ROWS[:1]}.get(name, ROWS),
    )
    def _(rows, name=name, arguments=arguments):
        if "table.csv" in arguments:
            X, y = table(rows)
            pl.DataFrame(X).with_columns(y=y).write_csv(FOLDER / (source := "table.csv"))
            isocost.train(isocost.NaiveBayes(), pl.DataFrame(X[:1_000]), y[:1_000], rule=True).save(
                FOLDER / "model.json"
            )
        elif "two.csv" in arguments:
            y, scores = two(rows)
            pl.DataFrame({"y": y, "a": scores, "b": blurred(scores)}).write_csv(
                FOLDER / (source := "two.csv")
            )
        else:
            y, scores = many(rows)
            frame = pl.DataFrame(scores, [f"p_{code}" for code in range(10)])
            frame.with_columns(y=y).write_csv(FOLDER / (source := "scores.csv"))
            isocost.tune(y[:5_000], frame[:5_000]).save(FOLDER / "rule.json")
        script = f"import polars, sklearn.base; polars.read_csv({source!r})"
        return run("-m", "isocost", name.split()[0], *arguments.split()), run("-c", script)


def cell(ours, theirs, *, warm):
    own = (timed_warm if warm else timed)(ours, seconds=0.1)[0]
    other = (timed_warm if warm else timed)(theirs, seconds=0.1)[0]
    return f"{duration(own)} ({other / own:{'.2g' if other < 10 * own else '.0f'}}×)"


def main():
    warnings.simplefilter("ignore")
    print_header("Job", "Yardstick", "Sizes", "Small", "Usual", "Ten times")
    for name, yardstick, sizes, make in JOBS:
        if not sys.argv[1:] or any(text in name for text in sys.argv[1:]):
            cells = [cell(*make(size), warm=size in sizes[:2]) for size in sized(sizes, [min(sizes[0], 300)])]
            shown = ", ".join(f"{size:,}".replace(",000,000", "M").replace(",000", "k") for size in sizes)
            print_row(name, yardstick, shown, *cells, *[""] * (3 - len(cells)))
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
