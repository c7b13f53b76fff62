"""`obverse plan`: how much data is enough, and what a design's chances are."""

from typing import Any

from ...problems import parse_prior
from .. import options, values
from ..command import Command, Question
from ..data import Data
from ..options import Option
from ..reply import Answer, Reply
from ..request import Request
from ..terminal import working


def respond(request: Request) -> Reply:
    """Find the trials that are needed, or judge those that are given."""
    given = request.pick("above", "threshold")
    given |= {name: _one_or_each(request[name]) for name in request.pick("rates", "prior")}
    with working("Summing"):
        from ...analytic.questions.plan import plan
        from ...analytic.questions.plan_size import sample_size

        if "trials" in request:
            request.refuse("does not go with --trials, which fix the design", "power", "ratio")
            result: Any = plan(_one_or_each(request["trials"]), **given)
        elif "rates" in request:
            result = sample_size(**given, **request.pick("power", "ratio"))
        else:
            raise ValueError(
                "give the true --rates to find the trials for, or the --trials to judge"
            )
    return Reply(Data([]), [Answer(result)])


def _one_or_each(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items


def _trials(text: str) -> list[int]:
    if values.THOUSANDS.fullmatch(text.strip()):
        raise ValueError(values.one_or_several(text))
    return values.counts(text)


SECTIONS = {
    "Design": (
        Option("--rates", "P[,P]", "The true rate of the coin, or of each arm.", values.numbers),
        Option("--power", "P", "The chance of a win to aim at. [default: 0.8]", values.number),
        Option("--ratio", "R", "Trials in the second arm for each in the first.", values.number),
        Option(
            "--trials", "N[,N]", "Judge these trials in each arm, in place of --power.", _trials
        ),
    ),
    "A win": (
        Option("--above", "P", "For one coin, the rate that it must beat.", values.number),
        Option("--threshold", "P", "How sure a win must be. [default: 0.975]", values.number),
        Option(
            "--prior",
            "PRIOR",
            "The prior of the analysis; or twice, for each arm. [default: uniform]",
            parse_prior,
            repeats=True,
        ),
    ),
    "Output": options.OUTPUTS,
}
PAGE = """
    Find the trials that two arms, or one coin, need; or the chances of a given design.

    The second arm wins if P(second > first) passes --threshold, and one coin if
    P(rate > --above) does.
    obverse plan coin --rates 0.05,0.06 --power 0.8
    obverse plan coin --trials 50 --above 0.2 --threshold 0.95 --rates 0.4
    obverse plan coin --trials 20,40 --prior 'beta(11, 32)' --prior uniform --rates 0.25,0.55
    """
COMMAND = Question(
    "plan", "Find how much data is enough.", Command("coin", respond, SECTIONS, PAGE)
)
