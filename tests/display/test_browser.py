"""The page in headless Chromium, opened from a local file."""

import shutil

import numpy as np
import pytest

import isocost
from isocost.base.text import number
from tests.display import cases
from tests.display.cases import AWKWARD, case

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")

CELLS = ["true-negatives", "false-positives", "false-negatives", "true-positives"]
Y, P = cases.two_classes(bias=-1.2)


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, timeout=0)
        yield browser.new_context(offline=True)
        browser.close()


@pytest.fixture
def opened(browser, page_of):
    """Opens a case's page, which must then log no error and ask for nothing but itself."""
    page, troubles = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def open_case(name):
        page.goto(page_of(name).as_uri())
        return page

    yield open_case
    page.close()
    assert troubles == []


def matrix(page):
    return [float(page.inner_text(f"#{cell} b").replace(",", "")) for cell in CELLS]


def counts(decisions):
    return isocost.confusion(Y, decisions).counts.ravel().tolist()


def test_the_sliders_start_at_the_learned_rule(opened):
    page, rule = opened("costs"), case("costs").rule
    assert matrix(page) == counts(rule.predict(P))
    assert page.inner_text("#ratio-text") == "a miss costs as much as 5 false alarms"
    assert number(rule.value) in page.inner_text("#figures")


def test_the_threshold_moves_the_point_and_the_matrix(opened):
    page = opened("costs")
    before = float(page.get_attribute("#point", "cx"))
    page.fill("#threshold", "800")
    threshold = float(page.inner_text("#threshold-text").rpartition("≥")[2])
    assert matrix(page) == counts(np.where(threshold <= P, "spam", "ham"))
    assert float(page.get_attribute("#point", "cx")) < before
    page.locator("#threshold").press("Home")
    assert page.inner_text("#threshold-text") == "decide spam always"
    page.get_by_role("button", name="Default rule").click()
    assert matrix(page) == counts(np.where(P > 1 / 6, "spam", "ham"))


@pytest.mark.parametrize("exponent", [-1, 0, 1])
def test_the_cost_ratio_moves_to_the_cheapest_threshold(opened, exponent):
    page, ratio = opened("costs"), 10.0**exponent
    page.fill("#ratio", str(exponent))
    _, alarms, misses, _ = matrix(page)
    costs = isocost.Costs([[0, 1], [ratio, 0]], ["ham", "spam"])
    best = isocost.tune(Y, P, positive="spam", objective=costs, method="exact")
    assert (alarms + ratio * misses) / len(Y) == pytest.approx(best.value)


def test_the_sliders_of_a_model_start_at_its_own_decisions(opened):
    assert matrix(opened("model")) == case("model").confusion.counts.ravel().tolist()


def test_names_stay_text_in_the_sliders(opened):
    headings = opened("awkward pair").locator("#matrix tbody th").all_inner_texts()
    assert headings == [f"really {name}" for name in AWKWARD[:2]]


@pytest.mark.parametrize("name", ["required", "amounts", "never", "constant", "eighty", "models"])
def test_pages_show_their_pictures_and_fit_a_phone(opened, name):
    page = opened(name)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert "NaN" not in page.inner_text("main")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
