"""Generated score tables."""

import numpy as np
import polars as pl

from benchmarks.harness import binary_scores, class_scores

CLASSES = ["a", "b", "c", "d"]


def two_classes(rows=20_000, seed=0, share=0.3):
    y, p = binary_scores(rows, seed=seed, share=share)
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"y": y, "p": p, "w": rng.integers(0, 4, rows), "amount": rng.lognormal(3, 1, rows)})


def four_classes(rows=20_000, rare=12):
    y, p = class_scores(rows, 4, skewed=True)
    y[np.flatnonzero(y == 3)[rare:]] = 0
    return pl.DataFrame(
        {"y": np.array(CLASSES)[y]} | {f"p_{name}": p[:, k] for k, name in enumerate(CLASSES)}
    )


def save(frame, path):
    frame.write_parquet(path, row_group_size=3_000) if path.suffix == ".parquet" else frame.write_csv(path)
    return path
