"""`obverse compare`: which prior, pooling or model do the data favour?"""

from dataclasses import replace
from typing import Any

import click

from ...problems import Fair, Groups, Point, Prior, Problem, Uniform, components
from ...problems.labels import distinct_labels
from .. import extras, options, values
from ..command import Command, Question, for_each_kind
from ..data import Data
from ..kinds import COIN, DIE, RATE, ProblemKind
from ..kinds.model import load_model
from ..options import Option, Sections
from ..reply import Answer, Reply
from ..request import NUTS, Request
from ..terminal import LOADING, SAMPLING, working

Change = dict[str, Any]
"""What a model changes in the problem, as its keyword arguments."""
_CAN_BE_FAIR = (COIN, DIE)


def respond(kind: ProblemKind, request: Request) -> Reply:
    """Compare priors and poolings on each problem's data."""
    # A file's dice are one table, and not a die for each group, once pooling is in question.
    as_one = {"pooling": "none"} if kind is DIE and {"pooling", "by"} <= {*request} else {}
    request.needs("file", "expected_column")
    data = kind.load(request, model=False, **as_one, **request.pick("expected_column"))
    priors = [(each.name, each.prior) for each in request.get("prior", ())]
    if data.reading and data.reading.expected:
        priors.insert(0, ("expected", Point.from_ratio(data.reading.expected)))
    data.admit(*(prior for _, prior in priors))
    changes = _models(kind, request, data.problems[0], priors)
    problems: list[Any] = data.problems
    each = [{name: replace(one, **change) for name, change in changes.items()} for one in problems]
    return _compared(request, data, each)


def respond_models(request: Request) -> Reply:
    """Compare the user's own models."""
    names = distinct_labels("the models", request.get("models", ()))
    if len(names) < 2:
        raise ValueError(f"name two or more models as FILE.py:name, not {list(names)}")
    with working(LOADING):
        models = {name: load_model(name) for name in names}
    return _compared(request, Data([models[names[0]]]), [models])


def _compared(request: Request, data: Data, each: list[dict[str, Problem]]) -> Reply:
    sampled, opening = "no_sampling" not in request, []
    if not sampled:
        request.refuse("does not go with --no-sampling", *NUTS, "alpha", "seed")
    given = request.pick(*NUTS, "alpha", "loo_only")
    given["random_seed"] = request.seed() if sampled else None
    if "odds" in request:
        given["prior_odds"] = odds = _odds(request["odds"], list(each[0]))
        listed = ", ".join(f"{weight:g} for {name!r}" for name, weight in odds.items())
        opening.append(f"Prior odds: {listed}.")
    with working(SAMPLING if sampled else "Solving"):
        from ...comparisons.compare import compare

        answers = [
            Answer(
                compare(models, sampled=sampled, **given),
                extras=extras.about_poolings(models.values()),
            )
            for models in each
        ]
    return Reply(data, answers, opening)


def _models(
    kind: ProblemKind, request: Request, problem: Any, priors: list[tuple[str, Prior]]
) -> dict[str, Change]:
    """Every prior under every pooling, with whatever is lacking for a comparison supplied."""
    poolings: list[str] = request.get("pooling", [])
    lacks_a_rival = not priors or (len(priors) == 1 and kind not in _CAN_BE_FAIR)
    if isinstance(problem, Groups) and not poolings and lacks_a_rival:
        poolings = list(problem.poolings)
        number = "three" if len(poolings) == 3 else "two"
        request.notes.append(f"No poolings were given, so the {number} poolings are compared.")
    if "partial" not in poolings:
        request.refuse("needs --pooling partial", "rho_prior")
    if len(priors) < 2 and len(poolings) < 2:
        priors = _with_a_rival(kind, request, priors)

    models = []
    for name, prior in priors or [("", problem.prior)]:
        for pooling in poolings or [""]:
            change: Change = {"prior": prior}
            if pooling:
                change["pooling"] = pooling
            if pooling == "partial":
                change |= request.pick("rho_prior")
            # A model is named by what sets it apart from the others.
            if len(poolings) < 2:
                models.append((name, change))
            else:
                models.append((f"{name}, {pooling}" if len(priors) > 1 else pooling, change))
    distinct_labels("the models' names", [name for name, _ in models])
    return dict(models)


def _with_a_rival(
    kind: ProblemKind, request: Request, priors: list[tuple[str, Prior]]
) -> list[tuple[str, Prior]]:
    """A prior of point masses is set against uniform, and any other against fair."""
    if kind not in _CAN_BE_FAIR:
        raise ValueError(f"a {kind.name} has no standard rival: give --prior twice or more")
    if not priors:
        request.notes.append("No priors were given, so fair is compared with uniform.")
        return [("fair", Fair()), ("uniform", Uniform())]
    ((_, prior),) = priors
    is_certain = prior == Fair() or all(isinstance(part, Point) for _, part in components(prior))
    name, rival = ("uniform", Uniform()) if is_certain else ("fair", Fair())
    request.notes.append(f"One prior was given, so it is compared with {name}.")
    return [*priors, (name, rival)]


def _odds(odds: list[float] | dict[str, float], names: list[str]) -> dict[str, float]:
    if len(odds) != len(names) or (isinstance(odds, dict) and {*odds} != {*names}):
        raise ValueError(f"--odds needs a number for each of the models {names}, not {odds}")
    return odds if isinstance(odds, dict) else dict(zip(names, odds, strict=True))


def _sections(kind: ProblemKind) -> Sections:
    """The kind's prior and pooling, each to be given once for each model."""
    prior, pooling, *rest = kind.model
    spellings = prior.help.replace(" (the default)", "").partition(" Give")[0]
    text = f"A model; give it once for each. One of {spellings}"
    priors = replace(prior, metavar="[NAME=]PRIOR", help=text, merge=list)
    poolings = replace(pooling, help=f"{pooling.help} Give it once for each.", repeats=True)
    expected = [EXPECTED] if kind is DIE else []
    return {options.MODEL_HEADING: (priors, *expected, poolings, *rest, ODDS), **SECTIONS}


ODDS = Option(
    "--odds", "A:B...", "Prior odds: 9:1, or fair=9,biased=1. [default: even]", values.weights
)
EXPECTED = Option("--expected-column", "NAME", "A model: the FILE's column of expected counts.")
SECTIONS = {
    "NUTS and the verdict": (
        Option("--no-sampling", None, "Give the exact figures alone, and no verdict."),
        Option("--loo-only", None, "Give leave-one-out scores alone, as improper priors allow."),
        *options.nuts("2,500"),
        options.ALPHA,
        options.SEED,
    ),
    "Output": options.OUTPUTS,
}
RIVALS = (
    "With no priors, fair is compared with uniform. A lone point is compared with uniform, "
    "and any other lone prior with fair."
)
STATUS = "The exit status says whether NUTS agrees, not which model won."
PAGES = {
    COIN: f"""
        Compare priors for a coin, or poolings of groups.

        {RIVALS} Groups with neither priors nor poolings are compared under the three poolings.
        {STATUS}
        obverse compare coin --heads 140 --tails 110 --prior 'point(0.5)' --prior uniform
        obverse compare coin --heads 140 --tails 110 --prior 'biased=beta(50, 50)' --odds 1:9
        obverse compare coin visits.csv --column converted --by variant --no-sampling
        """,
    DIE: f"""
        Compare priors for a die, or poolings of a table's rows.

        {RIVALS} {STATUS}
        obverse compare die --counts 8,12,9,11,5,15
        obverse compare die --counts 315,101,108,32 --prior 'mendel=ratio(9, 3, 3, 1)'
        obverse compare die survey.csv --column answer --by region --pooling none --pooling complete
        """,
    RATE: f"""
        Compare priors for a rate, or poolings of groups.

        Jeffreys' prior has no evidence, so give proper ones. {STATUS}
        obverse compare rate --events 9 --exposure 3 --prior 'point(2)' --prior 'gamma(2, 1)'
        obverse compare rate --events 12,25 --exposure 40,45 --prior 'gamma(1, 2)'
        """,
}
COMMAND = Question(
    "compare",
    "Say which model the data favour, exactly and from NUTS.",
    *for_each_kind(respond, _sections, PAGES),
    Command(
        "model",
        respond_models,
        {options.MODEL_HEADING: (ODDS,), **SECTIONS},
        f"Compare your own PyMC models of the same data.\n\n{STATUS}\n"
        "obverse compare model mine.py:line mine.py:curve",
        click.Argument(["models"], nargs=-1, metavar="FILE.py:NAME..."),
    ),
)
