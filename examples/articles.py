"""Write a tagger's held-out scores for generated articles: python examples/articles.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

TAGS = {"politics": 0.3, "sport": 0.2, "money": 0.1, "health": 0.05, "science": 0.02, "weather": 0.01}


def articles(rows, rng, words):
    """Each tag makes its own words more likely."""
    tags = rng.random((rows, len(TAGS))) < list(TAGS.values())
    return rng.poisson(0.5 + tags @ words), tags


def main(folder):
    rng = np.random.default_rng(0)
    words = 0.8 * (rng.random((len(TAGS), 60)) < 0.15)
    tagger = OneVsRestClassifier(LogisticRegression(C=0.01)).fit(*articles(2_000, rng, words))
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("scores", "later"):
        counts, tags = articles(4_000, rng, words)
        cells = pl.Series("tags", ["|".join(np.array(list(TAGS))[row]) for row in tags])
        scores = pl.DataFrame(tagger.predict_proba(counts), schema=[f"p_{tag}" for tag in TAGS])
        scores.with_columns(cells).with_row_index("article").write_csv(folder / f"{name}.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
