"""`obverse check`: the exact posterior against NUTS, someone's draws or someone's formula."""

from dataclasses import replace
from functools import partial
from typing import Any

from ...problems import Beta, ByGroup, Coin, Die, Dirichlet, Groups, Problem, TruncatedNormal
from .. import options, values
from ..command import Command, Question, for_each_kind
from ..data import Data
from ..kinds import COIN, DIE, MODEL, RATE, ProblemKind
from ..options import Option, Sections
from ..reply import Answer, Extra, Reply
from ..request import NUTS, Request, read
from ..terminal import LOADING, SAMPLING, working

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
    reply = _check_all(Data(list(STANDARD.values()), list(STANDARD), "model"), request)
    answers = [
        replace(answer, extras=[Extra([], {"source": source})])
        for answer, source in zip(reply.answers, (BIRTHS, BIRTHS, BIRTHS, WOLF), strict=True)
    ]
    sources = f"Four standard models on published counts. The coin is {BIRTHS}. The die is {WOLF}."
    return replace(reply, answers=answers, opening=[sources, *reply.opening])


def respond(kind: ProblemKind, request: Request) -> Reply:
    """Check each problem."""
    request.needs("log_evidence", "log_evidence_se")
    request.needs("samples", "var_name")
    if theirs := request.pick("samples", "claim"):
        request.refuse(f"does not go with --{next(iter(theirs))}: NUTS is not run", *NUTS)
    if "claim" in request and "samples" not in request:
        # An evidence with a standard error is tested at some alpha, even with no draws.
        unused = ["output"] if "log_evidence_se" in request else ["output", "alpha", "seed"]
        request.refuse("does not go with --claim alone: there are no draws", *unused)
    if request.get("pooling") == "partial":
        request.refuse("cannot spell the joint posterior of --pooling partial", "claim")
    data = kind.load(request)
    if data.names:
        reason = f"is about one problem, but the file has one for each {data.noun}"
        request.refuse(reason, *theirs, "log_evidence")
        return _check_all(data, request)
    request.refuse("needs several dice or segments, from --by", "jobs")

    problem = data.problems[0]
    given = request.pick(*NUTS, "alpha", "effort", "var_name", "log_evidence", "log_evidence_se")
    judged: dict[str, list[str]] = {}
    if "samples" in theirs:
        judged["samples"] = [path for matches in request["samples"] for path in matches]
        given["samples"] = judged["samples"]
    if "claim" in theirs:
        parse = partial(values.named_prior, problem.parameters[0].support.parse)
        claims = [read("claim", parse, text) for text in request["claim"]]
        data.admit(*(claim.prior for claim in claims))
        given["claim"] = _claim(problem, claims)
        judged["claim"] = [str(c.prior) for c in claims]
    seed = request.get("seed") if theirs else request.seed()
    with working("Checking" if theirs else SAMPLING):
        from ...comparisons.check import check

        result = check(problem, random_seed=seed, **given)
    opening = [f"{name.capitalize()}: {', '.join(items)}." for name, items in judged.items()]
    return Reply(data, [Answer(result)], opening, judged)


def _check_all(data: Data, request: Request) -> Reply:
    with working(LOADING):
        from ...comparisons.batch import check_all
    seed = request.seed()
    results = check_all(data.problems, random_seed=seed, **request.pick(*NUTS, "alpha", "jobs"))
    opening = f"Each check takes its own seed from --seed {seed}."
    return Reply(data, [*map(Answer, results)], [opening], {"seed": seed})


def _claim(problem: Problem, claims: list[values.NamedPrior]) -> Any:
    """One formula; or for unpooled groups one each, by name or in their order."""
    groups = problem.names if isinstance(problem, Groups) and problem.pooling == "none" else ()
    if groups and isinstance(whole := claims[0].prior, ByGroup) and len(claims) == 1:
        return dict(whole.priors)
    if groups and all(claim.named for claim in claims) and len(claims) == len(groups):
        return {claim.name: claim.prior for claim in claims}
    if len(claims) != max(len(groups), 1) or any(claim.named for claim in claims):
        each = f"once for each of the {len(groups):,} groups, all by name or all in their order"
        found = " and ".join(claim.name for claim in claims)
        raise ValueError(f"give --claim {each if groups else 'once, with no name'}, not {found}")
    return [claim.prior for claim in claims] if groups else claims[0].prior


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
        "Judge this formula, spelled as a prior is. For groups, give NAME=POSTERIOR for each.",
        repeats=True,
    ),
    Option("--log-evidence", "X", "Judge this log evidence.", values.number),
    Option("--log-evidence-se", "X", "Its standard error, if it is an estimate.", values.number),
)
RUN = (*options.nuts("2,500"), options.ALPHA)
STANDARD_OPTIONS = (
    *RUN,
    replace(options.SEED, help=f"The seed. [default: {STANDARD_SEED}]"),
    options.JOBS,
    *options.OUTPUTS,
)


def _sections(kind: ProblemKind) -> Sections:
    more = (options.EFFORT, options.SEED) if kind is MODEL else (options.SEED, options.JOBS)
    return {"Your own work": THEIRS, "NUTS and the verdict": RUN + more, "Output": options.OUTPUTS}


STATUS = "Exit status: 0 agree, 1 disagree, 3 inconclusive."
PAGES = {
    COIN: f"""
        Check a coin, or several groups.

        {STATUS}
        obverse check coin --heads 7 --tails 3 --prior 'truncnormal(0.5, 0.1)'
        obverse check coin --heads 7 --tails 3 --claim 'beta(8, 4)'
        obverse check coin --heads 7 --tails 3 --samples chain_*.csv --var-name p
        """,
    DIE: f"""
        Check a die, or one for each group.

        {STATUS}
        obverse check die --counts 8,12,9,11,5,15 --seed 1
        obverse check die --counts 1,2,3 --claim 'dirichlet(2, 3, 4)'
        obverse check die survey.csv --column answer --by region --jobs 2
        """,
    RATE: f"""
        Check a rate, or several groups.

        {STATUS}
        obverse check rate --events 9 --exposure 3 --prior 'lognormal(0, 1)'
        obverse check rate --events 9 --exposure 3 --prior 'gamma(2, 1)' --claim 'gamma(11, 4)'
        """,
    MODEL: f"""
        Check your own PyMC model. NAME is the model, or a function that returns it. The file is
        run.

        {STATUS}
        obverse check model mine.py:model
        obverse check model mine.py:model --samples draws.nc
        """,
}
COMMAND = Question(
    "check",
    "Set the exact answer against NUTS, or against your own work.\n\n"
    "With no kind of problem, check four standard models on published counts.",
    *for_each_kind(respond, _sections, PAGES),
    bare=Command(
        "check", respond_bare, {"For the standard models": STANDARD_OPTIONS}, "obverse check"
    ),
)
