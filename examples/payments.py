"""Generate 50,000 scored payments, and what each decision costs: python examples/payments.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

ROWS = 50_000

rng = np.random.default_rng(0)
fraud = rng.random(ROWS) < 0.02
# The model was trained on balanced classes, so its probabilities are too high.
log_odds = 2.4 * (rng.normal(size=ROWS) + 2.4 * fraud) - 2.9
payments = {
    "amount": rng.lognormal(4.2, 1.2, ROWS).round(2),
    "p_fraud": 1 / (1 + np.exp(-log_odds)),
    "outcome": np.where(fraud, "fraud", "legit"),
}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
pl.DataFrame(payments).write_csv(folder / "payments.csv")
(folder / "costs.csv").write_text("actual,approve,decline\nlegit,0,10\nfraud,amount,0\n")
