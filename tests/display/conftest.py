from functools import cache

import pytest
from matplotlib.figure import Figure

from tests.display.cases import case
from tests.streaming.conftest import tiny_memory  # noqa: F401 - a fixture


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="session")
def page_of(tmp_path_factory):
    """The path of a case's report, which is written once."""

    @cache
    def written(name):
        path = tmp_path_factory.mktemp("report") / "report.html"
        case(name).report(path)
        return path

    return written
