"""A limit on a gap between groups, beside fairlearn and OxonFair: how often it is kept, its price and time.

python -m benchmarks.rules.fairness [kept] [others] [speed] [--data FOLDER] [--runs N]
"""

import argparse
import logging
import warnings
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

import isocost
from benchmarks.harness import (
    duration,
    few,
    optional,
    print_header,
    print_row,
    sized,
    timed,
    timed_warm,
    workers_for,
)
from benchmarks.rules.requirements import print_holding

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)

LIMIT = 0.05
OUR_LEVELS = sized((0.03, LIMIT, 0.07, 0.09, 0.12, 0.16, 0.22), (LIMIT,))


def generated(rows, groups, classes=2, seed=0):
    """Groups of unlike sizes and class mixes, and a model that is a little too sure."""
    rng, sizes = np.random.default_rng(seed), np.linspace(2, 1, groups)
    group = rng.choice(groups, rows, p=sizes / sizes.sum())
    logits = 1.3 * rng.normal(size=(rows, classes))
    logits[:, 1] += np.linspace(-1.2, 0.6, groups)[group]
    y, scores = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), special.softmax(1.2 * logits, axis=1)
    return y, scores[:, 1].copy() if classes == 2 else scores, group


def ours(y, scores, group, measure, level=LIMIT):
    rule = isocost.tune(y, scores, require=f"gap({measure}, g) <= {level}", by="g", data={"g": group})
    return lambda scores, group: rule.predict(scores, {"g": group})


@optional(np.greater)
def fairlearn(y, scores, group, measure):
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.base import BaseEstimator

    class Given(BaseEstimator):
        def fit(self, X, y):
            self.fitted_ = True
            return self

        def predict(self, X):
            return np.asarray(X)[:, 0]

    parity = "demographic_parity" if measure == "rate" else "true_positive_rate_parity"
    model = ThresholdOptimizer(estimator=Given(), constraints=parity, predict_method="predict", tol=LIMIT)
    model.fit(scores[:, None], y, sensitive_features=group)
    return lambda scores, group: model.predict(scores[:, None], sensitive_features=group, random_state=0)


@optional(np.greater)
def oxonfair(y, scores, group, measure):
    from oxonfair import DataDict, FairPredictor
    from oxonfair import group_metrics as metrics

    def table(y, scores, group):
        return DataDict(y, np.column_stack([1 - scores, scores]), group)

    model = FairPredictor(None, table(y, scores, group))
    gap = (metrics.pos_pred_rate if measure == "rate" else metrics.recall).max_diff
    width = False if group.max() < 3 else 13  # its default, 30, is far slower on four groups
    model.fit(metrics.accuracy, gap, LIMIT, grid_width=width)
    return lambda scores, group: model.predict(table(0 * group, scores, group))


def tasks(data):
    """Each has a name, its rows, and how many of them to tune on."""
    for name, column, rows in [
        ("adult", "sex", 24_421),
        ("adult", "sex", 4_000),
        ("adult", "race", 24_421),
        ("german_credit", "sex", 500),
    ][: 4 * bool(data)]:
        table = pl.read_csv(data / f"segments/{name}.csv.gz")
        _, codes, sizes = np.unique(table[column].to_numpy(), return_inverse=True, return_counts=True)
        group = np.argsort(np.argsort(-sizes)).clip(max=2)[codes]  # the two largest, and the rest
        yield (
            f"{name} by {column}",
            (table["y"].to_numpy(), table["score_logistic"].to_numpy(), group),
            sized(rows, 500),
        )
    for groups, rows in [(2, 10_000), (4, 20_000)]:
        yield f"generated, {groups} groups", generated(100_000, groups), rows


def held_out(fit, columns, rows, measure, runs):
    """For each run: the gap and the accuracy on the rows that were not tuned on."""
    results = []
    for run in range(runs):
        tuning, new = np.split(np.random.default_rng(run).permutation(len(columns[0])), [rows])
        y, scores, group = (each[new] for each in columns)
        decided = np.asarray(fit(*(each[tuning] for each in columns), measure)(scores, group))
        counted = y == 1 if measure == "recall" else slice(None)
        shares = np.bincount(group[counted], decided[counted]) / np.bincount(group[counted])
        results.append((np.ptp(shares), np.mean(decided == y)))
    return np.array(results).T


def kept(data, runs):
    """A peer's last figure is our accuracy less theirs, where our mean gap equals theirs."""
    print_header("Task", "Rows", "Gap in", "isocost: kept, accuracy", "fairlearn", "OxonFair")
    with workers_for(2, get_context("spawn")) as pool:
        jobs = [
            pool.submit(kept_line, *task, measure, runs)
            for task in few(tasks(data))
            for measure in ("rate", "recall")
        ]
        for job in jobs:
            print_row(*job.result())


def kept_line(name, columns, rows, measure, runs):
    tried = [held_out(partial(ours, level=at), columns, rows, measure, runs) for at in OUR_LEVELS]
    frontier = np.array(sorted(each.mean(axis=1).tolist() for each in tried)).T
    gaps, accuracy = tried[OUR_LEVELS.index(LIMIT)]
    cells = [f"{np.mean(gaps <= LIMIT):.0%}, {accuracy.mean():.4f}"]
    for peer in (fairlearn, oxonfair):
        gaps, accuracy = held_out(peer, columns, rows, measure, runs)
        lead = np.interp(gaps.mean(), *frontier, left=np.nan) - accuracy.mean()
        cells.append(f"{np.mean(gaps <= LIMIT):.0%}, {accuracy.mean():.4f}, {lead:+.4f}")
    return name, f"{rows:,}", measure, *cells


def others(data, runs):
    """What the peers cannot do, or not by one rule for all."""
    print_header("Classes", "Goal", "Rows", "Refused", "Held", "Objective", "With ascent")
    for classes, groups, rows, require, options in few(
        [
            (2, 8, 8_000, ["recall >= 0.8 in each g"], {"by": "g"}),
            (2, 4, 4_000, ["recall >= 0.8 in each g"], {}),
            (2, 3, 4_000, ["ratio(rate, g) >= 0.8"], {"by": "g"}),
            (2, 2, 8_000, ["gap(recall, g) <= 0.08", "gap(fpr, g) <= 0.08"], {"by": "g"}),
            (4, 3, 6_000, ["gap(rate[*], g) <= 0.06"], {"by": "g"}),
            (4, 3, 6_000, ["accuracy >= 0.8 in each g"], {"by": "g", "objective": "coverage"}),
        ]
    ):
        y, scores, group = generated(sized(100_000, 10_000), groups, classes)
        print_holding(y, scores, rows, runs, require=require, data={"g": group}, **options)


def speed(data, runs):
    print_header("Rows", "Groups", "isocost", "OxonFair", "fairlearn")
    for rows in sized((10**4, 10**6), [500]):
        for groups in few((2, 4, 8)):
            given = *generated(rows, groups), "rate"
            own = timed_warm(partial(ours, *given), seconds=0.5)[0]
            timer = timed_warm if rows < 10**6 else timed
            cells = ["not run"] * (groups > 4)  # OxonFair took over a minute on five groups
            for peer in (oxonfair, fairlearn)[len(cells) :]:
                seconds = timer(partial(peer, *given), seconds=0.3)[0]
                cells.append(f"{duration(seconds)} ({seconds / own:.1f}×)")
            print_row(f"{rows:,}", groups, duration(own), *cells)


def main():
    parts = {part.__name__: part for part in (kept, others, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument(
        "--data", type=Path, help="a folder with segments/adult.csv.gz and german_credit.csv.gz"
    )
    parser.add_argument("--runs", type=int, default=30)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, arguments.runs)


if __name__ == "__main__":
    main()
