"""Requirements: how often they hold, the gap to brute force, guarantees beside MAPIE's, and their time.

python -m benchmarks.rules.requirements [holding] [letters] [gap] [coverage] [weighted] [many] [--data FOLDER]
"""

import argparse
import warnings
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import special, stats

import isocost
from benchmarks.harness import (
    binary_scores,
    class_scores,
    duration,
    few,
    optional,
    print_header,
    print_row,
    sized,
    timed,
    timed_warm,
)
from isocost.search.constrain.refusal import readings_of
from isocost.search.problem.reading import read_problem
from isocost.search.tune import learn
from tests.twins import class_rows, every_weighting

CONFIDENCE, SHARE, SEPARATION = 0.9, 0.3, 2.0


def holding(runs=150):
    """Without a confidence. Each rule is tuned on a few rows and measured on the rest of 100,000."""
    zone = {"objective": "coverage", "reject": "grey"}
    print_header("Classes", "Goal", "Rows", "Refused", "Held", "Objective", "With ascent")
    for classes, sizes, require, options in few(
        [
            (2, (300, 3_000), ["recall >= 0.9"], {}),
            (2, (300, 3_000), ["fpr <= 0.05"], {"objective": "recall"}),
            (2, (300, 3_000), ["precision >= 0.75"], {"objective": "recall"}),
            (2, (300, 3_000), ["sensitivity >= 0.9", "specificity >= 0.9"], zone),
            (2, (3_000,), ["precision >= 0.4"], {"objective": "recall", "priors": {1: 0.05}}),
            (2, (1_000,), ["npv >= 0.95"], {"objective": "specificity"}),
            (5, (500, 5_000), ["recall[2] >= 0.9"], {}),
            (5, (500, 5_000), ["precision[1] >= 0.9"], {"objective": "macro_f1"}),
            (5, (500, 5_000), ["accuracy >= 0.95"], {"objective": "coverage"}),
            (5, (5_000,), ["recall[2] >= 0.85", "precision[1] >= 0.85", "rate[0] <= 0.5"], {}),
        ]
    ):
        y, scores = (
            binary_scores(sized(100_000, 4_000))
            if classes == 2
            else class_scores(100_000, classes, skewed=True)
        )
        for rows in sizes:
            print_holding(y, scores, rows, runs // (1 if classes == 2 else 3), require=require, **options)
    rng = np.random.default_rng(0)
    shop, logits = rng.integers(60, size=(size := sized(50_000, 3_000))), 1.5 * rng.normal(size=size) - 1
    y = rng.random(len(shop)) < special.expit(logits + rng.normal(0, 0.7, 60)[shop])
    print_holding(
        y, logits, 2_000, runs // 3, kind="logit", require=["recall >= 0.8"], by="shop", data={"shop": shop}
    )


def letters(data, runs=50):
    """Logistic regression on 26 letters, whose recalibration has hundreds of numbers to fit."""
    import polars as pl
    from sklearn import linear_model, preprocessing, utils

    table, train = pl.read_csv(data / "extra/letter.csv"), sized(5_000, 500)
    X, y = utils.shuffle(table.drop("class").to_numpy(), table["class"].to_numpy(), random_state=0)
    X, y = preprocessing.scale(X), np.unique(y, return_inverse=True)[1]
    scores = linear_model.LogisticRegression(max_iter=200).fit(X[:train], y[:train]).predict_proba(X[train:])
    print_header("Classes", "Goal", "Rows", "Refused", "Held", "Objective", "With ascent")
    for more in ({}, {"confidence": 0.95}):
        print_holding(
            y[train:], scores, 2_000, runs, require=["accuracy >= 0.95"], objective="coverage", **more
        )


def print_holding(y, scores, rows, runs, **options):
    """Each rule is measured on all the rows that it was not tuned on."""
    problem, runs = read_problem(y, scores, **options), sized(runs, 1)

    def outcomes(method):
        for run in range(runs):
            tuning, new = map(problem.take, np.split(np.random.default_rng(run).permutation(len(y)), [rows]))
            with suppress(isocost.InfeasibleError):
                rule = learn(tuning.with_search(method=method))
                yield all(each.met for each in readings_of(new, rule)), new.outcome(rule).value

    found = list(outcomes("auto"))
    held, value = np.mean(found or [(0, 0)], axis=0)
    plain = (
        "" if "confidence" in options else "{:.0%}, {:.3f}".format(*np.mean(list(outcomes("ascent")), axis=0))
    )
    more = [f"{name}={options[name]}" for name in ("by", "priors", "confidence") if name in options]
    goal = "; ".join([problem.goal.title, *options["require"], *more])
    print_row(problem.shape[0], goal, f"{rows:,}", runs - len(found), f"{held:.0%}", f"{value:.3f}", plain)


def gap(problems=100):
    """Three classes and 40 rows, where every labelling that class weights can give is enumerated."""
    tests = {
        "recall[0] >= 0.9": lambda y, d: (d[:, y == 0] == 0).mean(axis=1) >= 0.9,
        "precision[1] >= 0.8": lambda y, d: (
            (d[:, y == 1] == 1).sum(axis=1) >= np.maximum(0.8 * (d == 1).sum(axis=1) - 1e-9, 1)
        ),
        "rate[2] <= 0.15": lambda y, d: (d == 2).mean(axis=1) <= 0.15,
    }
    cases = [class_rows(np.random.default_rng(1_000 + seed), 40, 3) for seed in range(sized(problems, 1))]
    labellings = [every_weighting(scores) for _, scores in cases]
    print_header(
        "Requirements", "Feasible for weights", "Found", "As accurate or more", "Mean shortfall in accuracy"
    )
    for require in [*([text] for text in tests), list(tests)]:
        gaps = []
        for (y, scores), decided in zip(cases, labellings, strict=True):
            feasible = np.all([tests[text](y, decided) for text in require], axis=0)
            if feasible.any():
                rule = attempt(y, scores, require=require, method="ascent")
                gaps.append(
                    np.nan if rule is None else (decided[feasible] == y).mean(axis=1).max() - rule.value
                )
        found = np.array(gaps)[~np.isnan(gaps)]
        print_row(
            ", ".join(require), len(gaps), len(found), (found < 1e-9).sum(), f"{found.clip(0).mean():.4f}"
        )


def attempt(y, scores, **options):
    try:
        return isocost.tune(y, scores, **options)
    except isocost.InfeasibleError:
        return None


def true_rates(threshold):
    cut = (special.logit(threshold) - special.logit(SHARE)) / SEPARATION + SEPARATION / 2
    recall, fpr = stats.norm.sf(cut - SEPARATION), stats.norm.sf(cut)
    return {"recall": recall, "fpr": fpr, "precision": SHARE * recall / (SHARE * recall + (1 - SHARE) * fpr)}


@optional(0.5)
def mapie_threshold(y, scores, measure, level, other, procedure):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda p: np.column_stack([1 - p, p]), measure, level, CONFIDENCE, other, fwer_method=procedure
    )
    return controller.calibrate(scores, y).best_predict_param


def our_threshold(y, scores, measure, level, other):
    require = f"{measure} {'<=' if measure == 'fpr' else '>='} {level}"
    costs = isocost.Costs([[0, 1], [1e-6 if other == "fpr" else 1e6, 0]], [0, 1])  # only `other` matters
    rule = attempt(y, scores, objective=costs, require=require, confidence=CONFIDENCE, method="exact")
    return rule and rule.threshold


def coverage(runs=1_000):
    """Calibrated binormal scores, so true rates are known. A refusal counts as flagging none, or all."""
    runs = sized(runs, 1)
    print_header("Guarantee", "Rows", "Tool", "Refused", "Guarantee held", "Mean of the other rate")
    for measure, level, other in few(
        [
            ("recall", 0.9, "fpr"),
            ("fpr", 0.05, "recall"),
            ("precision", 0.85, "recall"),
        ]
    ):
        for rows in few((500, 5_000)):
            tools = {
                "isocost": our_threshold,
                "MAPIE, default": lambda *given: mapie_threshold(*given, "bonferroni_holm"),
                "MAPIE, fixed sequence": lambda *given: mapie_threshold(*given, "fixed_sequence"),
            }
            for name, tool in list(tools.items())[: 2 if measure == "precision" else 3]:
                found = [tool(*binormal(rows, seed), measure, level, other) for seed in range(runs)]
                rates = true_rates(np.array([threshold for threshold in found if threshold is not None]))
                refused = runs - len(rates[measure])
                broken = (rates[measure] > level if measure == "fpr" else rates[measure] < level).sum()
                kept = (rates[other].sum() + refused * (other == "fpr")) / runs
                print_row(
                    f"{measure} {level}",
                    f"{rows:,}",
                    name,
                    refused,
                    f"{1 - broken / runs:.1%}",
                    f"{other} {kept:.3f}",
                )
    many_class_coverage(sized(100, 1))


def binormal(rows, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < SHARE).astype(int)
    evidence = rng.normal(size=rows) + SEPARATION * y
    return y, special.expit(SEPARATION * (evidence - SEPARATION / 2) + special.logit(SHARE))


def many_class_coverage(runs, rows=3_000):
    y, scores = class_scores(runs * rows + sized(500_000, 1_000), 3, seed=5, skewed=True)
    (y_new, new), recalls = (y[runs * rows :], scores[runs * rows :]), []
    for part in np.arange(runs * rows).reshape(runs, rows):
        rule = attempt(y[part], scores[part], require="recall[2] >= 0.9", confidence=CONFIDENCE)
        recalls += [] if rule is None else [(rule.predict(new[y_new == 2]) == 2).mean()]
    held = f"{1 - (np.array(recalls) < 0.9).sum() / runs:.1%}"
    print_row(
        "recall 0.9, 3 classes",
        f"{rows:,}",
        "isocost",
        runs - len(recalls),
        held,
        f"its recall {np.mean(recalls):.3f}",
    )


def weighted(runs=100, size=200_000):
    """Samples of a population with 5% positives, and weights of one over the chance of being drawn."""
    rng, runs, size = np.random.default_rng(1), sized(runs, 1), sized(size, 5_000)
    y = rng.random(size) < 0.05
    x, site = rng.normal(size=size) + 3 * y, rng.integers(2, size=size)
    root = np.sqrt(special.expit(3 * (x - 1.5) + special.logit(0.05)))
    designs = {
        "Root of the score, a tenth uniform": 0.9 * root / root.mean() + 0.1,
        "High scores 10 times as often": np.where(x > 1.8, 10.0, 1),
        "Positives 19 times as often": np.where(y, 19.0, 1),
        "The same, times random factors": np.where(y, 19, 1) * rng.lognormal(0, 0.5, size),
    }
    goals = {
        "recall >= 0.9": lambda flags: flags[y].mean(),
        "precision >= 0.9": lambda flags: y[flags].mean(),
        "recall >= 0.9 in each site": lambda flags: min(flags[y & (site == at)].mean() for at in (0, 1)),
    }
    print_header("Drawn by", "Rows", *goals)
    for (name, odds), rows in few(product(designs.items(), (600, 6_000))):
        chances, reached = np.minimum(rows * odds / odds.sum(), 1), {goal: [] for goal in goals}
        for run in range(runs):
            drawn = np.flatnonzero(np.random.default_rng([rows, run]).random(size) < chances)
            given = {"sample_weight": 1 / chances[drawn], "data": {"site": site[drawn]}, "kind": "raw"}
            for goal, measure in list(goals.items())[: 3 if run < runs // 5 else 2]:
                rule = attempt(y[drawn], x[drawn], require=goal, confidence=0.95, method="exact", **given)
                reached[goal] += [] if rule is None else [measure(rule.predict(x))]
        print_row(
            name,
            f"{rows:,}",
            *(f"{len(e)} given, {(np.array(e) < 0.9).sum()} broken" for e in reached.values()),
        )


def many():
    """A requirement for each class, at a level that the rule without them misses for many."""
    print_header("Scores", "Requirement", "Method", "Result", "Time")
    for rows, classes in sized([(5_000, 50), (5_000, 100), (5_000, 200)], [(200, 3)]):
        y, scores = class_scores(rows, classes, signal=3.5)
        timed_warm(partial(attempt, y[:2_000], scores[:2_000], require="recall[*] >= 0.99"), seconds=0)
        for require in few(["recall[*] >= 0.7", "precision[*] >= 0.85", "recall[*] >= 0.99"]):
            for method in ("auto", "ascent"):
                seconds, rule = timed(partial(attempt, y, scores, require=require, method=method), seconds=0)
                result = "refused" if rule is None else f"accuracy {rule.value:.3f}"
                print_row(f"{rows:,} × {classes}", require, method, result, duration(seconds))


def main():
    parts = {part.__name__: part for part in (holding, gap, coverage, weighted, many)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, help="a folder with extra/letter.csv, for the part letters")
    warnings.simplefilter("ignore")
    arguments = parser.parse_args()
    for name in arguments.parts:
        (parts | {"letters": partial(letters, arguments.data)})[name]()


if __name__ == "__main__":
    main()
