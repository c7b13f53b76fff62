"""`obverse estimate`: the exact posterior, or else a Monte Carlo one with its errors."""

from .. import options
from ..command import Question, for_each_kind
from ..kinds import COIN, DIE, MODEL, RATE, ProblemKind
from ..reply import Answer, Reply
from ..request import Request
from ..terminal import working


def respond(kind: ProblemKind, request: Request) -> Reply:
    """Estimate each problem."""
    with working("Estimating"):
        data = kind.load(request)
        seed = request.seed()
        from ...solving import estimate

        given = request.pick("effort")
        posteriors = [estimate(problem, random_seed=seed, **given) for problem in data.problems]
    return Reply(data, [Answer(posterior, request.pick("mass")) for posterior in posteriors])


SECTIONS = {"Answer": (options.MASS, options.EFFORT, options.SEED), "Output": options.OUTPUTS}
PAGES = {
    MODEL: """
        Give the posterior and the evidence of your own PyMC model, without NUTS.
        obverse estimate model mine.py:model --effort 4
        """,
    DIE: """
        Give the posterior of a die whose prior has no exact answer.
        obverse estimate die --counts 8,12,9,11,5,15 --prior 'logisticnormal(0, 1)' --seed 1
        """,
    COIN: """
        Give the posterior of a coin, which is exact.
        obverse estimate coin --heads 7 --tails 3
        """,
    RATE: """
        Give the posterior of a rate, which is exact.
        obverse estimate rate --events 9 --exposure 3 --prior 'lognormal(0, 1)'
        """,
}
COMMAND = Question(
    "estimate",
    "Give the exact posterior, or else an estimate.",
    *for_each_kind(respond, lambda _: SECTIONS, PAGES),
)
