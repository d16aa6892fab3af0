"""Names for what users may pass. This module imports nothing heavy, so that ``--help`` is quick."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable


@runtime_checkable
class ArrayLike(Protocol):
    """A NumPy array, a tensor, or a series or frame of pandas, polars or Arrow."""

    def __len__(self) -> int: ...


Label: TypeAlias = str | bool | int | float
Kind: TypeAlias = Literal["probability", "logit", "raw"]
Direction: TypeAlias = Literal["higher", "lower"]
Backend: TypeAlias = Literal["polars", "pandas", "pyarrow"]

Column: TypeAlias = Sequence[object] | ArrayLike  # one value for each row
ScoreTable: TypeAlias = Sequence[object] | Mapping[Any, Column] | ArrayLike  # one or more scores for each row
Data: TypeAlias = Mapping[str, Column] | ArrayLike  # a frame, or a dict of columns
Classes: TypeAlias = Iterable[Label] | Mapping[Any, Label]
Mix: TypeAlias = Mapping[Any, float] | Sequence[float] | ArrayLike | float
Frame: TypeAlias = Any  # its type depends on the `Backend`
