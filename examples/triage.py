"""Generate scored clinic visits at three sites, and a harm matrix: python examples/triage.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

LEVELS = ["routine", "urgent", "emergency"]
SHARES = np.array([0.7, 0.22, 0.08])


def visits(patients, seed, signal):
    """A patient's visits share a quirk, so they are not independent."""
    rng = np.random.default_rng(seed)
    patient = np.arange(patients).repeat(rng.integers(1, 6, patients))
    level = rng.choice(3, len(patient), p=SHARES)
    evidence = 0.6 * rng.normal(size=(patients, 3))[patient] + 0.8 * rng.normal(size=(len(patient), 3))
    scores = SHARES * np.exp(3 * (evidence + signal * np.eye(3)[level]))
    scores /= scores.sum(axis=1, keepdims=True)
    columns = {f"p_{name}": scores[:, code] for code, name in enumerate(LEVELS)}
    return pl.DataFrame({"patient": patient, "level": np.array(LEVELS)[level], **columns})


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
visits(8_000, seed=1, signal=2.0).write_csv(folder / "north.csv")
visits(5_000, seed=2, signal=2.0).write_csv(folder / "south.csv")
visits(5_000, seed=3, signal=1.3).write_csv(folder / "east.csv")  # the model works less well here
(folder / "harm.csv").write_text(
    "actual,routine,urgent,emergency\nroutine,0,1,3\nurgent,5,0,2\nemergency,20,8,0\n"
)
