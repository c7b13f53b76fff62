"""A figure with its error."""

import math
from typing import NamedTuple


class Estimate(NamedTuple):
    """A figure and its standard error. The default stands for no figure."""

    value: float = math.nan
    se: float = math.nan

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate."""
        return Estimate(self.value - other.value, math.hypot(self.se, other.se))


UNKNOWN = Estimate()
