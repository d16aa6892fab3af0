"""The methods that show a result. They import report/, and with it matplotlib, only when called."""

from typing import TYPE_CHECKING

from isocost.base.atomic import FilePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from isocost.display.plots.base import Plot


class Displayed:
    """Gives a result its plots, its report and its view in a notebook."""

    def plot(self, kind: str | None = None, ax: "Axes | None" = None) -> "Plot":
        """Draw one of the result's plots, such as ``"roc"`` or ``"confusion"``. See `isocost.plot`."""
        from isocost.display.catalogue import plot

        return plot(self, kind, ax)

    def report(self, path: FilePath, *, title: str | None = None) -> None:
        """Write one self-contained HTML page: the verdict, the pictures and the method.

        Examples
        --------
        >>> import isocost
        >>> path = getfixture("tmp_path") / "report.html"
        >>> isocost.assess([0, 0, 1, 1] * 5, [0.1, 0.2, 0.3, 0.4] * 5, method="exact").report(path)
        >>> "Use the learned rule" in path.read_text(encoding="utf-8")
        True
        """
        from isocost.display.page import write_report

        write_report(self, path, title)

    def _repr_html_(self) -> str:
        from isocost.display.page import notebook_view

        return notebook_view(self)
