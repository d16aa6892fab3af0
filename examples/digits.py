"""Write cross-fitted naive Bayes scores for scikit-learn's digits: python examples/digits.py FOLDER"""

import sys
from pathlib import Path

import polars as pl
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

X, y = load_digits(return_X_y=True)
folds = StratifiedKFold(5, shuffle=True, random_state=0)
scores = cross_val_predict(GaussianNB(), X, y, cv=folds, method="predict_proba")

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
pl.DataFrame({"digit": y} | {f"p_{digit}": scores[:, digit] for digit in range(10)}).write_csv(
    folder / "scores.csv"
)
