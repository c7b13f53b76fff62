"""Numbers as people read them. Nothing is rounded anywhere else."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum

_IN_PERCENT = ContextVar("in_percent", default=False)


@contextmanager
def percentages() -> Iterator[None]:
    """Within this block, tables and pictures write proportions as percentages."""
    token = _IN_PERCENT.set(True)
    try:
        yield
    finally:
        _IN_PERCENT.reset(token)


class Unit(Enum):
    """What kind of number is written. The value is what follows it within `percentages`."""

    PLAIN = ""
    PROPORTION = "%"
    POINTS = " pp"
    """A difference between proportions, in percentage points."""

    @property
    def suffix(self) -> str:
        """What follows the number now."""
        return self.value if _IN_PERCENT.get() else ""

    @property
    def factor(self) -> int:
        """What the number is multiplied by now."""
        return 100 if self.suffix else 1

    @property
    def of_difference(self) -> "Unit":
        """The unit of a difference between two such numbers."""
        return Unit.POINTS if self is Unit.PROPORTION else self


def digits_for(value: float, scale: float) -> int:
    """Significant digits that show `value` to about a hundredth of `scale`."""
    if not (0 < scale < math.inf and 0 < abs(value) < math.inf):
        return 6
    extra = math.floor(math.log10(abs(value))) - math.floor(math.log10(scale))
    return min(max(4, extra + 3), 16)


def number(value: float | None, scale: float = math.nan, unit: Unit = Unit.PLAIN) -> str:
    """Format `value`, with enough digits to see a change as small as `scale`.

    >>> with percentages():
    ...     number(0.050724, 0.003, Unit.PROPORTION)
    '5.072%'
    """
    if value is None or math.isnan(value):
        return "none"
    return f"{unit.factor * value:z.{digits_for(value, scale)}g}{unit.suffix}"


def interval(ends: Iterable[float], scale: float = math.nan, unit: Unit = Unit.PLAIN) -> str:
    """Format the two ends of an interval."""
    return f"[{', '.join(number(end, scale, unit) for end in ends)}]"


def percent(share: float) -> str:
    """Format a share that the user chose, such as 0.975, as a percentage."""
    return f"{100 * share:.10g}%"


def from_log(log_value: float) -> str:
    """Format exp(`log_value`), even where a double would overflow or underflow.

    >>> from_log(-1036.6741)
    '6e-451'
    """
    if math.isnan(log_value):
        return "none"
    if abs(log_value) < 700 or math.isinf(log_value):
        return f"{math.exp(log_value):.4g}"
    power, fraction = divmod(log_value / math.log(10), 1)
    if abs(power) > 1e15:  # Not even the power's own digits are all known.
        return f"10^({power:.6g})"
    # The fraction of a huge logarithm has few trustworthy digits.
    digits = min(3, max(0, 12 - len(str(int(abs(power))))))
    mantissa, carry = f"{10**fraction:.{digits}e}".split("e")
    return f"{float(mantissa):g}e{int(power) + int(carry):+d}"
