"""What a rule is judged against, and by."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from isocost.base.errors import InputError, Option
from isocost.cli.flags.building import FlagSet, text
from isocost.cli.flags.shared import EVIDENCE
from isocost.cli.flags.values import listed

if TYPE_CHECKING:
    from isocost.evidence.baseline import Current
    from isocost.tables.source import Source

_BASELINE = "What runs today: a threshold, a saved rule, or the column that holds its decisions."
BaselineFlag = Annotated[str | None, text("0.8|FILE|COLUMN", _BASELINE, under=EVIDENCE)]


@dataclass(frozen=True)
class Judging:
    baseline: BaselineFlag = None
    breakdown: Annotated[
        list[str] | None, text("COLUMN,...", "Also give the figures by these.", under=EVIDENCE)
    ] = None

    @property
    def files(self) -> list[Path]:
        return [Path(self.baseline)] if self.baseline and self.baseline != "-" else []

    def read(self, source: "Source") -> dict[str, Any]:
        return {"baseline": self._baseline(source), "breakdown": listed(self.breakdown, source.names)}

    def _baseline(self, source: "Source") -> "Current | None":
        from isocost.base.envelope import open_file
        from isocost.rule.rule import Rule

        if self.baseline is None:
            return None
        column = source.columns.find(self.baseline)
        try:
            threshold = float(self.baseline)
        except ValueError:
            if column is None and not Path(self.baseline).exists():
                raise InputError(
                    Option("baseline"),
                    f" is {self.baseline!r}, which is no number, no file and no column of the table.",
                ) from None
            return column or Rule.from_file(open_file(self.baseline))
        if column is not None:
            raise InputError(
                Option("baseline", self.baseline),
                f" is also a column's name. For the threshold, write {threshold:+}.",
            )
        return threshold


JudgingFlags = Annotated[Judging, FlagSet.of(Judging)]
