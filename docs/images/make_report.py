"""Regenerate report.png: the top of a report on the breast cancer data that scikit-learn ships.

Needs the ``test`` extra, and Chromium on the PATH. Run it as ``python docs/images/make_report.py``.
"""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

import isocost

WIDTH = 1200


def assessment():
    X, y = load_breast_cancer(return_X_y=True)
    classes = ["malignant", "benign"]
    scores = cross_val_predict(GaussianNB(), X, y, method="predict_proba")
    costs = isocost.Costs([[0, 20], [1, 0]], classes)
    labels = [classes[code] for code in y]
    return isocost.assess(labels, scores, classes=classes, positive="malignant", objective=costs)


def screenshot(page_path):
    """From the verdict to the end of the first section."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
        page.goto(page_path.as_uri())
        box = page.locator("section").first.bounding_box()
        area = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 18}
        return Image.open(io.BytesIO(page.screenshot(clip=area, full_page=True)))


def main():
    with tempfile.TemporaryDirectory() as folder:
        page_path = Path(folder) / "report.html"
        assessment().report(page_path, title="naive Bayes on breast cancer biopsies")
        picture = screenshot(page_path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    picture.save(Path(__file__).with_name("report.png"), optimize=True)


if __name__ == "__main__":
    main()
