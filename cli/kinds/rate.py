"""`rate`: events in an exposure, for one group or several."""

from typing import Any

from ...problems import POSITIVE, Jeffreys, Problem, Rate, Rates
from .. import options, values
from ..data import Data
from ..options import Option
from ..request import Request
from .kind import ProblemKind, Stated, count_lists

EVENTS = Option("--events", "N[,N...]", "The events counted. A list gives several groups.")
EXPOSURE = Option("--exposure", "X[,X...]", "The time or population they are from. [default: 1]")
COLUMNS = (
    Option("--events-column", "NAME", "Each row's events."),
    Option("--exposure-column", "NAME", "Each row's exposure. [default: 1 for each row]"),
)
PRIOR = options.prior(
    "jeffreys (the default, which is improper), 'gamma(2, 1)' as shape and rate, "
    "'lognormal(0, 1)', 'halfnormal(5)', 'point(3)', or a mixture of proper ones.",
    POSITIVE.parse,
)


def _from_typed(request: Request, stated: Stated) -> Data:
    events, exposure = _events_and_exposure(request)
    if len(events) == 1 and "names" not in request:
        return Data([Rate(events[0], exposure[0], stated.get("prior", Jeffreys()))])
    return Data([Rates(events, exposure, request.get("names", ()), **stated)])


def _series(request: Request, problem: Problem) -> dict[str, Any]:
    return {"observations": [*zip(*_events_and_exposure(request), strict=True)], "kind": "events"}


def _events_and_exposure(request: Request) -> tuple[list[int], list[float]]:
    if "events" not in request:
        raise ValueError("there are no data: give --events and --exposure, or a FILE")
    events, *exposure = count_lists(request, events=values.counts, exposure=values.numbers)
    return events, exposure[0] if exposure else [1.0] * len(events)


RATE = ProblemKind(
    "rate",
    typed=(EVENTS, EXPOSURE, options.NAMES),
    table=(*COLUMNS, *options.ANY_TABLE),
    model=(PRIOR, options.POOLING),
    from_typed=_from_typed,
    series=_series,
)
