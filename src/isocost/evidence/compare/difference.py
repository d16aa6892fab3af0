"""How one model differs from another, allowing for the number of pairs that are looked at."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from isocost.base.text import printable
from isocost.stats.intervals import Interval
from isocost.stats.significance import Significance, holm

Pair = tuple[str, str]


@dataclass(frozen=True)
class Difference:
    """Two models, by name.

    Attributes
    ----------
    gain : Interval
        How much better `first` is, pooled: its figure less the other's, or the cost that it saves.
    significance : Significance
    p_value : float
        After the correction for many comparisons.
    significant : bool
    """

    first: str
    second: str
    gain: Interval
    significance: Significance
    p_value: float
    significant: bool

    def __str__(self) -> str:
        finding = "significant" if self.significant else "not significant"
        return printable(
            f"{self.first} against {self.second}: gain {self.gain}, p = {self.p_value:.3g}, {finding}."
        )

    @property
    def p_text(self) -> str:
        return "<0.001" if self.p_value < 0.001 else f"{self.p_value:.3f}"

    def reversed(self) -> "Difference":
        found = self.significance
        test = Significance(found.test, 0.0 - found.statistic, found.p_value)
        return Difference(self.second, self.first, -self.gain, test, self.p_value, self.significant)

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "gain": self.gain.to_dict(),
            **self.significance.to_dict(),
            "corrected_p_value": self.p_value,
            "significant": self.significant,
        }


def judged(
    tests: Mapping[Pair, tuple[Interval, Significance]], level: float, *, corrected: bool = True
) -> Iterator[Difference]:
    """The differences of one family of pairs, by Holm's correction."""
    p_values = [found.p_value for _, found in tests.values()]
    for (pair, (gain, found)), p_value in zip(
        tests.items(), holm(p_values) if corrected else p_values, strict=True
    ):
        agreed = gain.value * found.statistic > 0  # the pooled figure and the splits can point different ways
        yield Difference(*pair, gain, found, p_value, bool(p_value < level and agreed))
