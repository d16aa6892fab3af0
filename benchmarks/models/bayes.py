"""NaiveBayes beside scikit-learn with the encoders that it needs."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

from benchmarks.harness import duration, print_header, print_row, timed_warm
from isocost import NaiveBayes

COLUMNS = 10
WORDS = np.array([f"value {number}" for number in range(8)], object)


def generate(rows):
    """Labels of three classes, with columns of numbers and columns of small codes that depend on them."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=rows)
    numbers = rng.normal(size=(rows, COLUMNS)) + 0.3 * y[:, None]
    return y, numbers, rng.binomial(len(WORDS) - 1, 0.4 + 0.05 * y[:, None], (rows, COLUMNS))


def jobs(numbers, codes):
    """Each job's name, table, our model and scikit-learn's."""
    text = {f"text{place}": WORDS[column] for place, column in enumerate(codes.T)}
    mixed = pd.DataFrame(text | {f"number{place}": column for place, column in enumerate(numbers.T)})
    binner = KBinsDiscretizer(10, encode="ordinal", quantile_method="averaged_inverted_cdf", random_state=0)
    encoder = make_column_transformer((binner, make_column_selector("number")), remainder=OrdinalEncoder())
    on_text = make_pipeline(OrdinalEncoder(), CategoricalNB())
    yield "numbers, Gaussian", numbers, NaiveBayes(numbers="gaussian"), GaussianNB()
    yield "numbers, binned", numbers, NaiveBayes(), make_pipeline(binner, CategoricalNB())
    yield "integer codes", codes, NaiveBayes(numbers="categories"), CategoricalNB()
    yield "text, pandas", mixed[list(text)], NaiveBayes(), on_text
    yield "text, polars", pl.from_pandas(mixed[list(text)]), NaiveBayes(), on_text
    yield "both, pandas", mixed, NaiveBayes(), make_pipeline(encoder, CategoricalNB())


def fit_and_predict(sizes):
    print_header("Rows", "Table", "Fit", "scikit-learn", "Ratio", "Predict", "scikit-learn", "Ratio", "Both")
    for rows in sizes:
        y, numbers, codes = generate(rows)
        for name, X, ours, theirs in jobs(numbers, codes):
            fits = [timed_warm(partial(model.fit, X, y), seconds=0.2)[0] for model in (ours, theirs)]
            calls = [timed_warm(partial(model.predict_proba, X), seconds=0.2)[0] for model in (ours, theirs)]
            cells = [cell for a, b in (fits, calls) for cell in (duration(a), duration(b), f"{b / a:.1f}×")]
            print_row(f"{rows:,}", name, *cells, f"{(fits[1] + calls[1]) / (fits[0] + calls[0]):.1f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    fit_and_predict(parser.parse_args().rows)
