"""A generated table of numbers, categories and blanks."""

import numpy as np
import polars as pl


def mixed_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    size = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(y).round(1))
    colour = rng.choice(["red", "green", "blue", "grey", ""], 5, replace=False)[
        y + rng.integers(3, size=rows)
    ]
    table = pl.DataFrame({"size": size, "colour": colour, "count": rng.poisson(1 + y)})
    return table, np.array(["a", "b", "c"])[y]
