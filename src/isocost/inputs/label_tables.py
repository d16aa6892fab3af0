"""Labels that come as a table of 0 and 1, with a column for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.base.arrays import Flags, Ints
from isocost.base.errors import InputError, Option, RowError
from isocost.base.text import counted, listing
from isocost.inputs.frames import as_array, as_floats, as_frame
from isocost.inputs.labels import Label, as_label, encode_labels
from isocost.inputs.score_columns import match_columns


@dataclass(frozen=True, eq=False)
class LabelTable:
    """`names` is None where the columns go by their order."""

    flags: Flags
    names: list[Label] | None

    @classmethod
    def of(cls, y: Any) -> "LabelTable | None":
        """None if `y` has one value for each row."""
        if (frame := as_frame(y)) is not None:
            numbered = frame.columns == list[Any](range(len(frame.columns)))
            values, names = frame.to_numpy(), None if numbered else list(map(as_label, frame.columns))
        elif getattr(y, "ndim", 1) == 2 or (isinstance(y, list | tuple) and y and np.ndim(y[0]) == 1):
            values, names = as_array(y), None
        else:
            return None
        if values.shape[1] < 2:
            return None
        if values.dtype != bool:
            values = as_floats(values, "y")
            if (odd := ((values != 0) & (values != 1)).any(axis=1)).any():
                raise RowError(int(odd.argmax()), "a table of labels must hold only 0 and 1.")
        return cls(values.astype(bool, copy=False), names)

    def one_each(self, classes: Sequence[Label] | None) -> tuple[tuple[Label, ...], Ints]:
        """As from `encode_labels`. `classes` are those of the scores, in their order, if known."""
        if (odd := self.flags.sum(axis=1) != 1).any():
            raise RowError(
                int(odd.argmax()), "y does not have exactly one label. Set ", Option("multilabel", True), "."
            )
        width = self.flags.shape[1]
        if self.names is None and classes is not None and len(classes) != width:
            raise InputError(f"y has {counted(width, 'column')}, for the classes {listing(classes)}.")
        names = self.names or classes or range(width)
        if self.names and classes and (match := match_columns(self.names, classes)):
            own = dict(zip(match.columns, classes, strict=True))
            names = [own.get(name, name) for name in self.names]
        places, codes = encode_labels(self.flags.argmax(axis=1))
        return tuple(names[int(place)] for place in places), codes
