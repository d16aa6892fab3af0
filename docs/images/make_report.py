"""Regenerate report.png: the top of a report on generated payments, against the threshold in use.

Needs the ``test`` extra, and Chromium on the PATH. Run it as ``python docs/images/make_report.py``.
"""

import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import isocost

WIDTH = 1200


def assessment():
    rng = np.random.default_rng(0)
    fraud = rng.random(20_000) < 0.04
    scores = 1 / (1 + np.exp(-(2.5 * rng.normal(size=len(fraud)) + 6.25 * fraud - 4.5)))
    costs = isocost.Costs([[0, 8], [120, 0]], ["legit", "fraud"])
    labels = np.where(fraud, "fraud", "legit")
    return isocost.assess(labels, scores, positive="fraud", objective=costs, baseline=0.8)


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
        assessment().report(page_path, title="card payments")
        picture = screenshot(page_path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    picture.save(Path(__file__).with_name("report.png"), optimize=True)


if __name__ == "__main__":
    main()
