"""`obverse sequence` and `obverse sensitivity`: a series of exact posteriors."""

from dataclasses import replace
from typing import Any

from ..problems import Coins, Die
from . import options, values
from .answer import Answer, Reply
from .command import DataCommand, Question
from .data import heads_and_tails, load
from .options import Option
from .request import Request
from .terminal import working


def respond_sequence(request: Request) -> Reply:
    """Follow the posterior through the data, in order."""
    if request.kind == "die" and not request.pick("file", "rolls"):
        raise ValueError("there are no data: give --rolls, or a FILE")
    data = load(request, ordered=True)
    problem = data.problems[0]
    shape: dict[str, Any] = {"faces": problem.faces} if isinstance(problem, Die) else {}
    observations: Any
    if data.reading:
        observations, shape["kind"] = data.reading.batches, "positions" if shape else "batches"
    elif "rolls" in request:
        observations, shape["kind"] = request["rolls"], "rolls"
    elif "flips" in request:
        observations, shape = request["flips"], request.pick("success")
    else:
        observations, shape["kind"] = [*zip(*heads_and_tails(request), strict=True)], "batches"
    with working("Solving"):
        from ..analytic.questions.sequence import sequence

        path = sequence(observations, problem.prior, **shape, **request.pick("against", "every"))
    return Reply(data, [Answer(path, request.pick("mass"))])


def respond_sensitivity(request: Request) -> Reply:
    """Solve each problem under weaker and stronger versions of its prior."""
    data, answers = load(request), []
    with working("Solving"):
        from ..analytic.questions.sensitivity import sensitivity

        for problem in data.problems:
            if isinstance(problem, Coins):
                raise ValueError(f"sensitivity takes one coin, not {len(problem.names):,} groups")
            result = sensitivity(problem, **request.pick("strengths", "against", "mass"))
            answers.append(Answer(result))
    return Reply(data, answers)


ONE_COIN = options.without(
    options.COIN, options.NAMES, options.BY, options.POOLING, options.RHO_PRIOR
)
EVERY = Option("--every", "N", "Make one step of N observations or rows.", values.count)
STRENGTHS = Option(
    "--strengths", "N,N,...", "The priors' worth in trials. [default: 1,2,5,10...]", values.numbers
)
STEPS = {"Answer": (options.AGAINST, EVERY, options.MASS), "Output": options.OUTPUTS}
RANGE = {"Answer": (options.AGAINST, STRENGTHS, options.MASS), "Output": options.OUTPUTS}
BATCHES = replace(options.HEADS, help="Heads in each batch, in order.")
TOTALS = (
    replace(options.HEADS, metavar="N", help="Heads, or successes."),
    replace(options.TAILS, metavar="N"),
    replace(options.TRIALS, metavar="N"),
)

SEQUENCE = Question(
    "sequence",
    "Follow the posterior and the Bayes factor through the data.",
    DataCommand(
        "coin",
        respond_sequence,
        options.without(ONE_COIN, options.COUNT_COLUMN)
        | {options.TYPED: (options.FLIPS, BATCHES, options.TAILS, options.TRIALS)}
        | STEPS,
        "Follow a coin through its flips, or batches of flips.",
        """
        obverse sequence coin --flips HHTHHHTHTH
        obverse sequence coin --heads 7,4,9 --tails 3,6,1 --prior 'beta(2, 2)'
        obverse sequence coin visits.csv --column converted --every 100 --plot path.png
        """,
    ),
    DataCommand(
        "die",
        respond_sequence,
        options.without(
            options.DIE, options.COUNTS, options.COUNT_COLUMN, options.COUNT_COLUMNS, options.BY
        )
        | STEPS,
        "Follow a die through its rolls.",
        """
        obverse sequence die --rolls 3,1,6,6,2,6 --faces 6
        obverse sequence die rolls.txt --every 100 --output path.csv
        """,
    ),
)
SENSITIVITY = Question(
    "sensitivity",
    "Show how the answer moves with the prior's strength.",
    DataCommand(
        "coin",
        respond_sensitivity,
        ONE_COIN | {options.TYPED: (*TOTALS, options.FLIPS)} | RANGE,
        "Vary the strength of a coin's prior.",
        """
        obverse sensitivity coin --heads 140 --tails 110
        obverse sensitivity coin --heads 140 --tails 110 --strengths 2,100,2000 --plot range.png
        """,
    ),
    DataCommand(
        "die",
        respond_sensitivity,
        options.DIE | RANGE,
        "Vary the strength of a die's prior.",
        "obverse sensitivity die --counts 8,12,9,11,5,15",
    ),
)
