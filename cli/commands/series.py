"""`obverse sequence` and `obverse sensitivity`: a series of exact posteriors."""

from dataclasses import replace
from typing import Any

from ...problems import Groups
from .. import options, values
from ..answer import Answer, Reply
from ..command import DataCommand, Question
from ..data import Data
from ..kinds import COIN, DIE, RATE, Kind
from ..options import Option, Sections
from ..request import Request, read
from ..terminal import working


def respond_sequence(kind: Kind, request: Request) -> Reply:
    """Follow the posterior through the data, in order."""
    if kind is DIE and not request.pick("file", "rolls"):
        raise ValueError("there are no data: give --rolls, or a FILE")
    request.needs("file", "date_column")
    if isinstance(request.get("by"), list):
        raise ValueError(f"sequence takes one --by, not {request['by']}")
    as_one: dict[str, Any] = {"pooling": "none"} if "by" in request else {}
    data = kind.load(request, ordered=True, **as_one, **request.pick("date_column"))
    problem: Any = data.problems[0]
    assert kind.series
    series = data.reading.series if data.reading else kind.series(request, problem)
    with working("Solving"):
        from ...analytic.questions.sequence import sequence

        given = _against(request, data) | request.pick("every")
        path = sequence(prior=problem.prior, **series, **given)
    return Reply(data, [Answer(path, request.pick("mass"))])


def respond_sensitivity(kind: Kind, request: Request) -> Reply:
    """Solve each problem under weaker and stronger versions of its prior."""
    data = kind.load(request)
    if isinstance(first := data.problems[0], Groups):
        raise ValueError(f"sensitivity takes one {kind.name}, not {len(first.names):,} groups")
    given = _against(request, data) | request.pick("strengths", "mass")
    with working("Solving"):
        from ...analytic.questions.sensitivity import sensitivity

        problems: list[Any] = data.problems
        return Reply(data, [Answer(sensitivity(one, **given)) for one in problems])


def _against(request: Request, data: Data) -> dict[str, Any]:
    if "against" not in request:
        return {}
    rival = read("against", data.problems[0].parameters[0].support.parse, request["against"])
    data.admit(rival)
    return {"against": rival}


def _sections(kind: Kind, answer: tuple[Option, ...], lists: str, *unwanted: str) -> Sections:
    """The kind's options, with what a list of typed counts means here in place of groups."""
    sections = options.without(kind.sections, "names", "pooling", "rho_prior", *unwanted)
    typed = [
        replace(option, help=option.help.replace(" A list gives several groups.", lists))
        for option in sections[options.TYPED]
    ]
    return sections | {options.TYPED: tuple(typed), "Answer": answer, "Output": options.OUTPUTS}


AGAINST = Option("--against", "PRIOR", "The Bayes factor's rival. [default: fair, if there is one]")
DATES = Option("--date-column", "NAME", "Make one step of each date in this column, in order.")
EVERY = Option("--every", "N", "Make one step of N observations or rows.", values.count)
STRENGTHS = Option(
    "--strengths", "N,N,...", "The priors' worth in trials. [default: 1,2,5,10...]", values.numbers
)
STEPS = (AGAINST, DATES, EVERY, options.MASS)
RANGE = (AGAINST, STRENGTHS, options.MASS)
BATCHES = " A list gives batches, in order."

SEQUENCE = Question(
    "sequence",
    "Follow the posterior and the Bayes factor through the data.",
    DataCommand(
        COIN,
        respond_sequence,
        _sections(COIN, STEPS, BATCHES),
        "Follow a coin, or the arms of a test, through flips or batches of flips.",
        """
        obverse sequence coin --flips HHTHHHTHTH
        obverse sequence coin --heads 7,4,9 --tails 3,6,1 --prior 'beta(2, 2)'
        obverse sequence coin visits.csv --column converted --every 100 --plot path.png
        obverse sequence coin visits.csv --column converted --by variant --date-column day
        """,
    ),
    DataCommand(
        DIE,
        respond_sequence,
        _sections(DIE, STEPS, BATCHES, "counts"),
        "Follow a die through its rolls.",
        """
        obverse sequence die --rolls 3,1,6,6,2,6 --faces 6
        obverse sequence die rolls.txt --every 100 --output path.csv
        """,
    ),
    DataCommand(
        RATE,
        respond_sequence,
        _sections(RATE, STEPS, BATCHES),
        "Follow a rate through batches of events.",
        "obverse sequence rate --events 2,4,3 --exposure 1,1,1 --prior 'gamma(2, 1)'",
    ),
)
SENSITIVITY = Question(
    "sensitivity",
    "Show how the answer moves with the prior's strength.",
    DataCommand(
        COIN,
        respond_sensitivity,
        _sections(COIN, RANGE, "", "by"),
        "Vary the strength of a coin's prior.",
        """
        obverse sensitivity coin --heads 140 --tails 110
        obverse sensitivity coin --heads 140 --tails 110 --strengths 2,100,2000 --plot range.png
        """,
    ),
    DataCommand(
        DIE,
        respond_sensitivity,
        _sections(DIE, RANGE, ""),
        "Vary the strength of a die's prior.",
        "obverse sensitivity die --counts 8,12,9,11,5,15",
    ),
    DataCommand(
        RATE,
        respond_sensitivity,
        _sections(RATE, RANGE, "", "by"),
        "Vary the strength of a rate's prior.",
        "obverse sensitivity rate --events 9 --exposure 3 --prior 'gamma(2, 1)'",
    ),
)
