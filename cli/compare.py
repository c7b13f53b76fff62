"""`obverse compare`: which prior, or which pooling, do the data favour?"""

from dataclasses import replace
from typing import Any

from ..problems import Coins, Fair, Prior, Problem, Uniform
from . import options, values
from .answer import Answer, Reply
from .command import DataCommand, Question
from .data import load
from .options import Option
from .request import NUTS, Request
from .terminal import SAMPLING, working


def respond(request: Request) -> Reply:
    """Compare the models on each problem's data."""
    sampled = "no_sampling" not in request
    if not sampled:
        request.refuse("does not go with --no-sampling", *NUTS, "alpha", "seed")
    data = load(request, model=False)
    changes = _models(request, data.problems[0])
    given = request.pick(*NUTS, "alpha")
    given["random_seed"] = request.seed() if sampled else None
    if "odds" in request:
        given["prior_odds"] = odds = _odds(request["odds"], list(changes))
        listed = ", ".join(f"{weight:g} for {name!r}" for name, weight in odds.items())
    with working(SAMPLING if sampled else "Solving"):
        from ..comparisons.compare import compare

        each = [{n: replace(one, **c) for n, c in changes.items()} for one in data.problems]
        answers = [Answer(compare(models, sampled=sampled, **given)) for models in each]
    return Reply(data, answers, [f"Prior odds: {listed}."] if "odds" in request else [])


def _models(request: Request, problem: Problem) -> dict[str, dict[str, Any]]:
    """What each model changes in the problem: every prior given, under every pooling given."""
    priors: list[tuple[str, Prior]] = request.get("prior", [])
    poolings: list[str] = request.get("pooling", [])
    if isinstance(problem, Coins) and not priors and not poolings:
        poolings = ["none", "partial", "complete"]
        request.notes.append(
            "No priors or poolings were given, so the three poolings are compared."
        )
    if "partial" not in poolings:
        request.refuse("needs --pooling partial", "rho_prior")

    models = []
    for name, prior in priors or [("uniform", Uniform())]:
        for pooling in poolings or [""]:
            change = {"prior": prior, **({"pooling": pooling} if pooling else {})}
            change |= request.pick("rho_prior") if pooling == "partial" else {}
            both = f"{name}, {pooling}" if len(priors) > 1 else pooling
            models.append((both if len(poolings) > 1 else name, change))
    if not priors and len(models) == 1:
        models.insert(0, ("fair", {"prior": Fair()}))
        request.notes.append("No priors were given, so fair is compared with uniform.")
    elif len(models) == 1:
        is_fair = replace(problem, prior=priors[0][1]) == replace(problem, prior=Fair())
        rival, prior = ("uniform", Uniform()) if is_fair else ("fair", Fair())
        models.append((rival, {"prior": prior}))
        request.notes.append(f"One prior was given, so it is compared with {rival}.")

    names = [name for name, _ in models]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two models are called {repeated[0]!r}")
    return dict(models)


def _odds(odds: list[float] | dict[str, float], names: list[str]) -> dict[str, float]:
    if len(odds) != len(names) or (isinstance(odds, dict) and {*odds} != {*names}):
        raise ValueError(f"--odds needs a number for each of the models {names}, not {odds}")
    return odds if isinstance(odds, dict) else dict(zip(names, odds, strict=True))


def _repeated(prior: Option) -> Option:
    spellings = prior.help.replace(" (the default)", "")
    text = f"A model; give it once for each. One of {spellings}"
    return Option("--prior", "[NAME=]PRIOR", text, values.named_prior, repeats=True)


POOLINGS = replace(
    options.POOLING, help="none, partial or complete; give it once for each.", repeats=True
)
ODDS = Option(
    "--odds", "A:B...", "Prior odds: 9:1, or fair=9,biased=1. [default: even]", values.odds
)
SECTIONS = {
    "NUTS and the verdict": (
        Option("--no-sampling", None, "Give the exact figures alone, and no verdict."),
        *options.nuts("2,500"),
        options.ALPHA,
        options.SEED,
    ),
    "Output": options.OUTPUTS,
}

COMMAND = Question(
    "compare",
    "Say which model the data favour, exactly and from NUTS.",
    DataCommand(
        "coin",
        respond,
        options.COIN
        | {"Model": (_repeated(options.COIN_PRIOR), POOLINGS, options.RHO_PRIOR, ODDS)}
        | SECTIONS,
        "Compare priors for a coin, or poolings of groups.\n\n"
        "With no priors, fair is compared with uniform; with one, it is compared with fair. "
        "Groups with neither priors nor poolings are compared under the three poolings. "
        "The exit status says whether NUTS agrees, not which model won.",
        """
        obverse compare coin --heads 140 --tails 110 --prior 'point(0.5)' --prior uniform
        obverse compare coin --heads 140 --tails 110 --prior 'biased=beta(50, 50)' --odds 1:9
        obverse compare coin visits.csv --column converted --by variant --no-sampling
        """,
    ),
    DataCommand(
        "die",
        respond,
        options.DIE | {"Model": (_repeated(options.DIE_PRIOR), ODDS)} | SECTIONS,
        "Compare priors for a die.\n\n"
        "With no priors, fair is compared with uniform; with one, it is compared with fair. "
        "The exit status says whether NUTS agrees, not which model won.",
        """
        obverse compare die --counts 8,12,9,11,5,15
        obverse compare die --counts 315,101,108,32 --prior 'mendel=point(9/16, 3/16, 3/16, 1/16)'
        """,
    ),
)
