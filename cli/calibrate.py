"""`obverse calibrate`: test a sampler on data simulated from the prior."""

from . import options, values
from .answer import Answer, Reply
from .command import DataCommand, Question
from .data import load
from .options import Option
from .request import NUTS, Request
from .sampler import NamedSampler
from .terminal import LOADING, working


def respond(request: Request) -> Reply:
    """Calibrate on each problem."""
    request.needs("sampler", "var_name")
    if "sampler" in request:
        request.refuse("does not go with --sampler: our NUTS is not run", *NUTS)
    data, seed = load(request), request.seed()
    with working(LOADING):
        if "sampler" in request:
            request["sampler"].load()
        from ..comparisons.calibrate import calibrate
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
            NamedSampler,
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
    "\n\nThe data give only the number of trials: each simulation draws its own counts. "
    "Exit status: 0 agree, 1 disagree, 3 inconclusive."
)

COMMAND = Question(
    "calibrate",
    "Test NUTS, or your own sampler, on simulated data.",
    DataCommand(
        "coin",
        respond,
        options.COIN | SECTIONS,
        f"Calibrate a sampler on a coin, or on several groups.{DETAILS}",
        """
        obverse calibrate coin --heads 7 --tails 3 --prior 'beta(2, 2)'
        obverse calibrate coin --heads 7 --tails 3 --sampler mine.py:draw --jobs 4
        """,
    ),
    DataCommand(
        "die",
        respond,
        options.DIE | SECTIONS,
        f"Calibrate a sampler on a die.{DETAILS}",
        "obverse calibrate die --counts 8,12,9,11,5,15 --simulations 200 --plot ranks.png",
    ),
)
