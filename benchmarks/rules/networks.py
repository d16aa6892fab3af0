"""Accuracy on the saved outputs of neural networks and language models, from few labels.

    python -m benchmarks.rules.networks DATA/networks

Each draw tunes on some rows and tests on the others. The peer needs probmetrics, and its results are cached.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax

from benchmarks.harness import print_header, print_row
from benchmarks.rules import quality_methods as methods
from benchmarks.rules.quality_scores import CACHE, Split

SIZES = (12, 100, 1_000)
METHODS = {"auto": lambda *given: methods.tuned("auto", *given), "probmetrics": methods.probmetrics}
TEST_ROWS = 5_000


def read_models(folder):
    """Of a model with several prompts, the first."""
    for path in sorted(Path(folder).glob("*.npz")):
        with np.load(path) as saved:
            scores = softmax(saved["logits"].astype(float), -1) if "logits" in saved else saved["probs"]
            scores = (scores if scores.ndim == 2 else scores[:, 0]).astype(float)
            yield path.stem, saved["y"].astype(int), scores / scores.sum(axis=1, keepdims=True)


def errors(method, y, scores, size, draws):
    """The mean share of errors on the test rows."""
    costs, shares = 1 - np.eye(scores.shape[1]), []
    for seed in range(draws):
        tuning, test = np.split(
            np.random.default_rng([seed, size]).permutation(len(y))[: size + TEST_ROWS], [size]
        )
        shares.append(
            np.mean(method(Split(y[tuning], scores[tuning], y[test], scores[test]), costs) != y[test])
        )
    return np.mean(shares)


def change(name, model, *task):
    """The errors, as a multiple of the default rule's."""
    path = CACHE / f"networks-{model}-{name}-{task[-2]}-{task[-1]}.npy"
    if name != "auto" and not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, errors(METHODS[name], *task))
    return (errors(METHODS[name], *task) if name == "auto" else np.load(path)) / errors(
        methods.default, *task
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder of .npz files, each with y and with logits or probs")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--draws", type=int, default=20)
    options = parser.parse_args()
    columns = [(size, name) for size in SIZES for name in options.methods]
    print_header("Change in errors", *(f"{size:,}: {name}" for size, name in columns))
    table = []
    for model, y, scores in read_models(options.data):
        table.append(
            [
                change(name, model, y, scores, size, options.draws) if size < len(y) else np.nan
                for size, name in columns
            ]
        )
        print_row(model, *("" if np.isnan(ratio) else f"{ratio - 1:+.1%}" for ratio in table[-1]))
    print_row("Geometric mean", *(f"{ratio - 1:+.1%}" for ratio in np.exp(np.nanmean(np.log(table), axis=0))))


if __name__ == "__main__":
    main()
