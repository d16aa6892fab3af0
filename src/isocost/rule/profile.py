"""What a rule keeps of its tuning rows, so that it can be adapted and monitored. Never single rows."""

from isocost.base.envelope import Strict


class Profile(Strict, frozen=True):
    mix: tuple[float, ...]  # each sorted class's share of the tuning rows' weight
