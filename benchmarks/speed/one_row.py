"""One row through `Rule.predict` and the Python export: python -m benchmarks.speed.one_row

The yardstick is a decision in bare NumPy, with no checks and no recalibration.
"""

import runpy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import isocost
from benchmarks.harness import binary_scores, class_scores, print_header, print_row, sized, timed
from benchmarks.speed.auto import confused_scores

ROWS, CALLS = sized(5_000, 200), sized(100, 1)
NAMES, WEIGHTS = np.arange(10), np.linspace(1, 2, 10)


def bare(row):
    return np.where(row >= 0.3, 1, 0) if row.ndim == 1 else NAMES[(row * WEIGHTS).argmax(axis=1)]


def microseconds(decide, row):
    return timed(lambda: [decide(row) for _ in range(CALLS)], seconds=0.4)[0] / CALLS * 1e6


def exported(rule):
    with tempfile.TemporaryDirectory() as folder:
        isocost.to_python(rule, path := Path(folder, "decide.py"))
        return runpy.run_path(path)["predict"]


def main():
    print_header("Rule", "Bare NumPy", "`predict`", "The Python export")
    for name, make, method in [
        ("A threshold", binary_scores, "auto"),
        ("10 class weights", partial(class_scores, classes=10), "ascent"),
        ("10 classes, a curve and biases", partial(class_scores, classes=10), "auto"),
        ("10 classes, with the matrix", partial(confused_scores, classes=10), "auto"),
    ]:
        y, scores = make(ROWS)
        rule = isocost.tune(y, scores, method=method)
        least, *others = (microseconds(each, scores[:1]) for each in (bare, rule.predict, exported(rule)))
        print_row(name, f"{least:.1f} µs", *(f"{each:.0f} µs ({each / least:.0f}×)" for each in others))


if __name__ == "__main__":
    main()
