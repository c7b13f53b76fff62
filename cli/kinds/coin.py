"""`coin`: one coin, or several groups."""

from dataclasses import replace
from typing import Any

from ...problems import Coin, Coins, Problem, Uniform, parse_prior
from .. import options, values
from ..data import Data
from ..options import Option
from ..request import Request
from .kind import ProblemKind, Stated, count_lists, without_missing

# These three stay text until all are known, since each can show that another is a list.
HEADS = Option("--heads", "N[,N...]", "Heads, or successes. A list gives several groups.")
TAILS = Option("--tails", "N[,N...]", "Tails, or failures.")
TRIALS = Option("--trials", "N[,N...]", "Flips in all, in place of --tails.")
FLIPS = Option("--flips", "FLIPS", "Raw flips: HHTH, or yes,no,yes.", values.flips)
SUCCESS = Option(
    "--success", "VALUE", "The outcome that is heads, if not 1, true, yes or H.", anywhere=True
)
COLUMNS = (
    Option("--heads-column", "NAME", "Each row's heads, where rows hold counts."),
    Option("--tails-column", "NAME", "Each row's tails."),
    Option("--trials-column", "NAME", "Each row's flips, in place of its tails."),
)
PRIOR = options.prior(
    "uniform (the default), jeffreys, 'beta(2, 8)', 'truncnormal(0.5, 0.1)', "
    "'logitnormal(0, 1)', 'point(0.5)', fair, or a mixture: '0.9*beta(2, 8) + 0.1*uniform'.",
    parse_prior,
)
POOLING = replace(
    options.POOLING,
    help="What groups have in common: none (the default), partial or complete.",
    read=values.choice(*Coins.poolings),
)
RHO_PRIOR = Option(
    "--rho-prior", "PRIOR", "Under partial pooling, the prior of the spread rho.", parse_prior
)


def _from_typed(request: Request, stated: Stated) -> Data:
    if "flips" in request:
        request.refuse("does not go with --flips", "heads", "tails", "trials", "names")
        flips = _flips(request)
        return Data([Coin.from_flips(flips, stated.get("prior"), **request.pick("success"))])
    if not request.pick("heads", "tails", "trials"):
        raise ValueError("there are no data: give --heads and --tails, or --flips, or a FILE")
    request.refuse("needs --flips or a FILE", "success")
    heads, tails = _heads_and_tails(request)
    if len(heads) == 1 and "names" not in request:
        return Data([Coin(heads[0], tails[0], stated.get("prior", Uniform()))])
    return Data([Coins(heads, tails, request.get("names", ()), **stated)])


def _series(request: Request, problem: Problem) -> dict[str, Any]:
    if "flips" in request:
        return {"observations": _flips(request), **request.pick("success")}
    return {"observations": [*zip(*_heads_and_tails(request), strict=True)], "kind": "batches"}


def _flips(request: Request) -> list[str]:
    return without_missing(request, "flips", stated=request.pick("success").values())


def _heads_and_tails(request: Request) -> tuple[list[int], list[int]]:
    texts = request.pick("heads", "tails", "trials")
    if "heads" not in texts or len(texts) != 2:
        found = " and ".join(f"--{name} {text}" for name, text in texts.items())
        raise ValueError(f"give --heads with one of --tails and --trials, not {found}")
    heads, other = count_lists(request, **dict.fromkeys(texts, values.counts))
    if "trials" in texts:
        return heads, [Coin.from_trials(*group).tails for group in zip(heads, other, strict=True)]
    return heads, other


COIN = ProblemKind(
    "coin",
    typed=(HEADS, TAILS, TRIALS, options.NAMES, FLIPS),
    table=(options.COLUMN, SUCCESS, options.COUNT_COLUMN, *COLUMNS, *options.ANY_TABLE),
    model=(PRIOR, POOLING, RHO_PRIOR),
    from_typed=_from_typed,
    series=_series,
)
