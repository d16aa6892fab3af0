"""MixedKNN beside scikit-learn: ``python -m benchmarks.models.knn [--rows 1000 50000] [--columns 3 10 50]``.

Both find the five nearest rows by range-normalised Manhattan distance. A time covers fit and predict.
"""

import argparse
import tracemalloc

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from benchmarks.harness import duration, print_header, print_row, timed, timed_warm
from isocost import MixedKNN

PEERS = [
    {"algorithm": algorithm, "n_jobs": jobs}
    for algorithm, jobs in [("brute", None), ("kd_tree", 1), ("kd_tree", -1), ("ball_tree", -1)]
]
TRIAL_QUERIES = 1_000


def table(rows, columns, queries):
    """Three overlapping normal classes."""
    rng = np.random.default_rng(columns)
    y = rng.integers(3, size=rows + queries)
    X = rng.normal(size=(len(y), columns)) + rng.normal(scale=2 / np.sqrt(columns), size=(3, columns))[y]
    return X[:rows], y[:rows], X[rows:]


def peer(**options):
    return make_pipeline(MinMaxScaler(), KNeighborsClassifier(p=1, **options))


def peers_worth_timing(X, y, queries):
    """Those within three times the best on a few queries, so that the hopeless ones cost no minutes."""
    times = []
    for options in PEERS:
        model = peer(**options).fit(X, y)
        times.append(timed(lambda model=model: model.predict(queries[:TRIAL_QUERIES]), seconds=0.05)[0])
    return [options for options, time in zip(PEERS, times, strict=True) if time < 3 * min(times)]


def compare(X, y, queries):
    ours, predicted = timed_warm(lambda: MixedKNN().fit(X, y).predict(queries), seconds=0.4)
    results = [
        (*timed(lambda options=options: peer(**options).fit(X, y).predict(queries), seconds=0.4), options)
        for options in peers_worth_timing(X, y, queries)
    ]
    theirs, expected, options = min(results, key=lambda result: result[0])
    assert np.array_equal(predicted, expected)
    return duration(ours), f"{duration(theirs)} ({options['algorithm']})", f"{theirs / ours:.1f}×"


def search_over_k(X, y, queries):
    settings = [{"n_neighbors": k} for k in range(1, 26, 2)]
    together = timed(lambda: MixedKNN().fit(X, y).predict_proba_each(queries, settings), seconds=0.2)[0]
    largest = timed(lambda: MixedKNN(25).fit(X, y).predict_proba(queries), seconds=0.2)[0]
    return f"{together / largest:.2f}×"


def peak_memory(X, y, queries):
    tracemalloc.start()
    MixedKNN().fit(X, y).predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.1f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 50_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[3, 10, 50])
    parser.add_argument("--queries", type=int, default=10_000, help="at most; and no more than the rows")
    arguments = parser.parse_args()
    MixedKNN(1).fit([[0]], [0]).predict([[0]])
    print_header(
        "Rows × columns", "isocost", "scikit-learn's fastest", "Ratio", "13 values of k / one", "Peak"
    )
    for rows in arguments.rows:
        for columns in arguments.columns:
            data = table(rows, columns, min(rows, arguments.queries))
            print_row(f"{rows:,} × {columns}", *compare(*data), search_over_k(*data), peak_memory(*data))


if __name__ == "__main__":
    main()
