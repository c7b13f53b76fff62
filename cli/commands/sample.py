"""`obverse sample`: NUTS draws, with no exact answer needed."""

from .. import options, values
from ..command import Question, for_each_kind
from ..kinds import COIN, DIE, MODEL, RATE, ProblemKind
from ..options import Option
from ..reply import Answer, Extra, Reply
from ..request import NUTS, Request
from ..terminal import SAMPLING, working


def respond(kind: ProblemKind, request: Request) -> Reply:
    """Sample each problem."""
    request.needs("output", "posterior_predictive")
    data = kind.load(request)
    seed = request.seed()
    if data.names:
        request.refuse("holds the draws of one problem, but the file has several", "output")
    settings = request.pick(*NUTS, "posterior_predictive")
    answers = []
    with working(SAMPLING):
        from ...models.sampling import sample
        from ...plots.drawn import Drawn

        for problem in data.problems:
            idata = sample(problem, random_seed=seed, **settings)
            stated = Extra([], {**problem.to_dict(), "random_seed": seed})
            answers.append(Answer(Drawn.of(idata), request.pick("mass"), [stated]))
    return Reply(data, answers)


SECTIONS = {
    "NUTS": (*options.nuts("1,000"), options.SEED),
    "Output": (
        options.MASS,
        options.JSON,
        Option("--output", "FILE.nc", "Write the draws as NetCDF, for ArviZ.", values.path),
        Option("--posterior-predictive", None, "Add simulated counts to the draws."),
        Option("--csv", "FILE", "Write the summary as CSV; - prints it.", values.path),
        options.PLOT,
        options.REPORT,
    ),
}
PAGES = {
    COIN: """
        Draw from the posterior of a coin, or of several groups.
        obverse sample coin --heads 7 --tails 3 --output draws.nc
        obverse sample coin rats.csv --heads-column y --trials-column K --pooling partial
        """,
    DIE: """
        Draw from the posterior of a die, or of one for each group.
        obverse sample die --counts 8,12,9,11,5,15 --prior 'logisticnormal(0, 1)' --seed 1
        obverse sample die survey.csv --column answer --output draws.nc
        """,
    RATE: """
        Draw from the posterior of a rate, or of several groups.
        obverse sample rate --events 9 --exposure 3 --prior 'lognormal(0, 1)' --output draws.nc
        """,
    MODEL: """
        Draw from the posterior of your own PyMC model.
        obverse sample model mine.py:model --output draws.nc
        """,
}
COMMAND = Question(
    "sample",
    "Draw from the posterior with NUTS.",
    *for_each_kind(respond, lambda _: SECTIONS, PAGES),
)
