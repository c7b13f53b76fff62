"""`obverse calibrate`: test a sampler on data simulated from the prior."""

from .. import options, values
from ..command import Question, for_each_kind
from ..kinds import COIN, DIE, MODEL, RATE, ProblemKind
from ..options import Option
from ..reply import Answer, Reply
from ..request import NUTS, Request
from ..terminal import LOADING, working
from ..user_code import UserSampler


def respond(kind: ProblemKind, request: Request) -> Reply:
    """Calibrate on each problem."""
    request.needs("sampler", "var_name")
    if "sampler" in request:
        request.refuse("does not go with --sampler: our NUTS is not run", *NUTS)
    data = kind.load(request)
    seed = request.seed()
    with working(LOADING):
        if "sampler" in request:
            request["sampler"].load()
        from ...comparisons.calibrate import calibrate
    given = request.pick("simulations", "sampler", "var_name", "alpha", "jobs", *NUTS)
    return Reply(data, [Answer(calibrate(one, random_seed=seed, **given)) for one in data.problems])


SECTIONS = {
    "Simulation": (
        Option("--simulations", "N", "Data sets to simulate. [default: 1,000]", values.count),
        Option(
            "--sampler",
            "FILE.py:FUNCTION",
            "Run your own function(problem, seed), which returns draws, in place of NUTS. "
            "MODULE:FUNCTION works too.",
            UserSampler,
        ),
        options.VAR_NAME,
        options.ALPHA,
        options.SEED,
        options.JOBS,
    ),
    "NUTS": options.nuts("1,000", chains=1),
    "Output": options.OUTPUTS,
}
DETAILS = (
    "The data give only their own size: each simulation draws new ones from the prior. "
    "Exit status: 0 agree, 1 disagree, 3 inconclusive."
)
PAGES = {
    COIN: f"""
        Calibrate a sampler on a coin, or on several groups.

        {DETAILS}
        obverse calibrate coin --heads 7 --tails 3 --prior 'beta(2, 2)'
        obverse calibrate coin --heads 7 --tails 3 --sampler mine.py:draw --jobs 4
        """,
    DIE: f"""
        Calibrate a sampler on a die.

        {DETAILS}
        obverse calibrate die --counts 8,12,9,11,5,15 --simulations 200 --plot ranks.png
        """,
    RATE: f"""
        Calibrate a sampler on a rate, or on several groups. The prior must be proper.

        {DETAILS}
        obverse calibrate rate --events 9 --exposure 3 --prior 'gamma(2, 1)'
        """,
    MODEL: f"""
        Calibrate a sampler on your own PyMC model.

        {DETAILS}
        obverse calibrate model mine.py:model --simulations 200
        """,
}
COMMAND = Question(
    "calibrate",
    "Test NUTS, or your own sampler, on simulated data.",
    *for_each_kind(respond, lambda _: SECTIONS, PAGES),
)
