"""Whether two things are independent in a joint table."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from isocost.base.arrays import Array, Ints
from isocost.base.text import number, printable
from isocost.inputs.frames import to_frame

_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False)
class Independence:
    """The result of `JointBayes.independence`. It is true if the two are independent in the table.

    Attributes
    ----------
    first, second : str
        What was compared.
    independent : bool
        Whether P(first, second) = P(first) P(second) holds exactly in the table.
    joint, product : float
        The two sides of that equation. For whole columns, at the pair of values that occurs together and
        departs furthest from it.
    p_value : float
        Pearson's chi-squared test of independence in the population that the rows came from. It is rough
        when a cell expects fewer than five rows.
    """

    first: str
    second: str
    independent: bool
    joint: float
    product: float
    p_value: float

    def __bool__(self) -> bool:
        return self.independent

    def __repr__(self) -> str:
        return printable(
            f"{self.first} and {self.second} are {'independent' if self else 'dependent'} in this table: "
            f"together {number(self.joint)}, product {number(self.product)} "
            f"(chi-squared p = {number(self.p_value)})."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def frame(self, backend: str = "polars") -> Any:
        return to_frame({name: [value] for name, value in self.to_dict().items()}, backend)


def measure_independence(names: tuple[str, str], pairs: Ints, weights: Array, events: bool) -> Independence:
    """From the distinct pairs of codes that occur. With `events`, code 1 means that an event holds."""
    shares = weights / weights.sum()
    first, second = (np.bincount(codes, shares, 2) for codes in pairs.T)
    products = first[pairs[:, 0]] * second[pairs[:, 1]]
    gaps = abs(shares - products)
    independent = bool((gaps <= _ROUNDING * products).all())
    # Pairs that never occur each add their expected share, and together those make up the rest of 1.
    statistic = weights.sum() * ((gaps**2 / products).sum() + max(1 - products.sum(), 0))
    freedom = (np.count_nonzero(first) - 1) * (np.count_nonzero(second) - 1)
    from scipy.special import chdtrc  # slow to load, and predicting does without it

    p_value = 1.0 if independent or not freedom else float(chdtrc(freedom, statistic))
    if events:
        joint, product = shares[pairs.all(axis=1)].sum(), first[1] * second[1]
    else:
        joint, product = shares[gaps.argmax()], products[gaps.argmax()]
    return Independence(*names, independent, float(joint), float(product), p_value)
