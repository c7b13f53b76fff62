"""`obverse check`: the exact posterior against NUTS, someone's draws or someone's formula."""

from dataclasses import replace
from typing import Any

from ..problems import Beta, Coin, Coins, Die, Dirichlet, Problem, TruncatedNormal, parse_prior
from . import options, values
from .answer import Answer, Extra, Reply
from .command import Command, DataCommand, Question
from .data import Data, load
from .options import Option
from .request import NUTS, Request
from .terminal import LOADING, SAMPLING, working

STANDARD_SEED = 1
BIRTHS = (
    "437 girls among 980 births with placenta previa "
    "(Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.4)"
)
WOLF = "20,000 rolls of Rudolf Wolf's white die"
STANDARD: dict[str, Problem] = {
    "coin, uniform prior": Coin(437, 543),
    "coin, Beta prior": Coin(437, 543, Beta(97, 103)),
    "coin, truncated-normal prior": Coin(437, 543, TruncatedNormal(0.485, 0.035)),
    "die, Dirichlet prior": Die([3246, 3449, 2897, 2841, 3635, 3932], Dirichlet(1)),
}


def respond_bare(request: Request) -> Reply:
    """Check the four standard models on published counts."""
    request.seed(STANDARD_SEED)
    reply = _check_all(Data(list(STANDARD.values()), list(STANDARD)), request)
    answers = [
        replace(answer, extras=[Extra([], {"source": WOLF if isinstance(one, Die) else BIRTHS})])
        for answer, one in zip(reply.answers, STANDARD.values(), strict=True)
    ]
    sources = f"Four standard models on published counts. The coin is {BIRTHS}. The die is {WOLF}."
    return replace(reply, answers=answers, opening=[sources, *reply.opening], as_list=True)


def respond(request: Request) -> Reply:
    """Check each problem."""
    request.needs("claim", "log_evidence")
    request.needs("samples", "var_name")
    if theirs := request.pick("samples", "claim"):
        request.refuse(f"does not go with --{next(iter(theirs))}: NUTS is not run", *NUTS)
        if "samples" not in theirs:
            request.refuse("does not go with --claim alone: there are no draws", *_FOR_DRAWS)
    if request.get("pooling") == "partial":
        request.refuse("cannot spell the joint posterior of --pooling partial", "claim")
    data = load(request)
    if data.names:
        request.refuse("is about one die, but the file has one for each group", *theirs)
        return _check_all(data, request)
    request.refuse("needs several dice, from --by", "jobs")

    problem, given = data.problems[0], request.pick(*NUTS, "alpha", "var_name", "log_evidence")
    if "samples" in theirs:
        given["samples"] = [path for matches in request["samples"] for path in matches]
    if "claim" in theirs:
        given["claim"] = _claim(problem, request["claim"])
    seed = request.get("seed") if theirs else request.seed()
    with working("Checking" if theirs else SAMPLING):
        from ..comparisons.check import check

        result = check(problem, random_seed=seed, **given)
    judged = {"samples": given.get("samples", []), "claim": [*map(str, request.get("claim", ()))]}
    opening = [f"{name.capitalize()}: {', '.join(judged[name])}." for name in theirs]
    return Reply(data, [Answer(result)], opening, {name: judged[name] for name in theirs})


def _check_all(data: Data, request: Request) -> Reply:
    with working(LOADING):
        from ..comparisons.batch import check_all
    seed = request.seed()
    results = check_all(data.problems, random_seed=seed, **request.pick(*NUTS, "alpha", "jobs"))
    opening = f"Each check takes its own seed from --seed {seed}."
    return Reply(data, [*map(Answer, results)], [opening], {"seed": seed})


def _claim(problem: Problem, claims: list[Any]) -> Any:
    several = isinstance(problem, Coins) and problem.pooling == "none"
    wanted = len(problem.counts) // 2 if several else 1
    if len(claims) != wanted:
        each = f"once for each of the {wanted:,} groups, in their order" if several else "once"
        raise ValueError(f"give --claim {each}, not {' and '.join(map(str, claims))}")
    return claims if several else claims[0]


_FOR_DRAWS = ("alpha", "seed", "output")
THEIRS = (
    Option(
        "--samples",
        "FILE...",
        "Judge these draws: NetCDF, CmdStan's CSV (a file a chain), CSV, Parquet or .npy.",
        values.paths,
        repeats=True,
    ),
    options.VAR_NAME,
    Option(
        "--claim",
        "POSTERIOR",
        "Judge this formula, spelled as a prior is. For groups, give one for each.",
        parse_prior,
        repeats=True,
    ),
    Option("--log-evidence", "X", "Judge this log evidence with the claim.", values.number),
)
RUN = (*options.nuts("2,500"), options.ALPHA)
SECTIONS = {"Your own work": THEIRS, "NUTS and the verdict": (*RUN, options.SEED)}

COMMAND = Question(
    "check",
    "Set the exact answer against NUTS, or against your own work.\n\n"
    "With neither coin nor die, check four standard models on published counts.",
    DataCommand(
        "coin",
        respond,
        {**options.COIN, **SECTIONS, "Output": options.OUTPUTS},
        "Check a coin, or several groups.\n\nExit status: 0 agree, 1 disagree, 3 inconclusive.",
        """
        obverse check coin --heads 7 --tails 3 --prior 'truncnormal(0.5, 0.1)'
        obverse check coin --heads 7 --tails 3 --claim 'beta(8, 4)'
        obverse check coin --heads 7 --tails 3 --samples chain_*.csv --var-name p
        """,
    ),
    DataCommand(
        "die",
        respond,
        {
            **options.DIE,
            **SECTIONS,
            "NUTS and the verdict": (*RUN, options.SEED, options.JOBS),
            "Output": options.OUTPUTS,
        },
        "Check a die, or one for each group.\n\nExit status: 0 agree, 1 disagree, 3 inconclusive.",
        """
        obverse check die --counts 8,12,9,11,5,15 --seed 1
        obverse check die --counts 1,2,3 --claim 'dirichlet(2, 3, 4)'
        obverse check die survey.csv --column answer --by region --jobs 2
        """,
    ),
    bare=Command(
        "check",
        respond_bare,
        {
            "For the standard models": (
                *RUN,
                replace(options.SEED, help=f"The seed. [default: {STANDARD_SEED}]"),
                options.JOBS,
                *options.OUTPUTS,
            )
        },
        "",
        "obverse check",
    ),
)
