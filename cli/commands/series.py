"""`obverse sequence` and `obverse sensitivity`: a series of exact posteriors."""

from dataclasses import replace
from typing import Any

from ...problems import Groups
from .. import options, values
from ..command import Question, for_each_kind
from ..data import Data
from ..kinds import COIN, DIE, RATE, ProblemKind
from ..options import Option, Sections
from ..reply import Answer, Reply
from ..request import Request, read
from ..terminal import working


def respond_sequence(kind: ProblemKind, request: Request) -> Reply:
    """Follow the posterior through the data, in order."""
    if kind is DIE and not request.pick("file", "rolls"):
        raise ValueError("there are no data: give --rolls, or a FILE")
    request.needs("file", "date_column")
    request.needs("date_column", "date_format")
    if isinstance(request.get("by"), list):
        raise ValueError(f"sequence takes one --by, not {request['by']}")
    as_one: dict[str, Any] = {"pooling": "none"} if "by" in request else {}
    dates = request.pick("date_column", "date_format")
    data = kind.load(request, ordered=True, **as_one, **dates)
    problem: Any = data.problems[0]
    assert kind.series
    series = data.reading.series if data.reading else kind.series(request, problem)
    with working("Solving"):
        from ...analytic.questions.sequence import sequence

        given = _against(request, data) | request.pick("every")
        path = sequence(prior=problem.prior, **series, **given)
    return Reply(data, [Answer(path, request.pick("mass"))])


def respond_sensitivity(kind: ProblemKind, request: Request) -> Reply:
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


def _sections(
    kind: ProblemKind, answer: tuple[Option, ...], lists: str, *unwanted: str
) -> Sections:
    """The kind's options, with what a list of typed counts means here in place of groups."""
    unwanted += ("names", "pooling", "rho_prior")
    sections = {
        heading: tuple(option for option in section if option.name not in unwanted)
        for heading, section in kind.sections.items()
    }
    typed = [
        replace(option, help=option.help.replace(" A list gives several groups.", lists))
        for option in sections[options.TYPED_HEADING]
    ]
    return sections | {
        options.TYPED_HEADING: tuple(typed),
        "Answer": answer,
        "Output": options.OUTPUTS,
    }


AGAINST = Option("--against", "PRIOR", "The Bayes factor's rival. [default: fair, if there is one]")
DATES = Option("--date-column", "NAME", "Make one step of each date in this column, in order.")
DATE_FORMAT = Option(
    "--date-format", "FORMAT", "How the dates are written, such as %y/%m/%d; or excel, or unix."
)
EVERY = Option("--every", "N", "Make one step of N observations or rows.", values.count)
STRENGTHS = Option(
    "--strengths", "N,N,...", "The priors' sample sizes. [default: 1,2,5,10...]", values.numbers
)


def _sequence_sections(kind: ProblemKind) -> Sections:
    answer = (AGAINST, DATES, DATE_FORMAT, EVERY, options.MASS)
    return _sections(kind, answer, " A list gives batches, in order.", "counts")


def _sensitivity_sections(kind: ProblemKind) -> Sections:
    # The dice of a file are separate problems, but its coins or rates are groups.
    unwanted = [] if kind is DIE else ["by"]
    return _sections(kind, (AGAINST, STRENGTHS, options.MASS), "", *unwanted)


SEQUENCE_PAGES = {
    COIN: """
        Follow a coin, or the arms of a test, through flips or batches of flips.
        obverse sequence coin --flips HHTHHHTHTH
        obverse sequence coin --heads 7,4,9 --tails 3,6,1 --prior 'beta(2, 2)'
        obverse sequence coin visits.csv --column converted --every 100 --plot path.png
        obverse sequence coin visits.csv --column converted --by variant --date-column day
        """,
    DIE: """
        Follow a die through its rolls.
        obverse sequence die --rolls 3,1,6,6,2,6 --faces 6
        obverse sequence die rolls.txt --every 100 --output path.csv
        """,
    RATE: """
        Follow a rate through batches of events.
        obverse sequence rate --events 2,4,3 --exposure 1,1,1 --prior 'gamma(2, 1)'
        """,
}
SENSITIVITY_PAGES = {
    COIN: """
        Vary the strength of a coin's prior.
        obverse sensitivity coin --heads 140 --tails 110
        obverse sensitivity coin --heads 140 --tails 110 --strengths 2,100,2000 --plot range.png
        """,
    DIE: """
        Vary the strength of a die's prior.
        obverse sensitivity die --counts 8,12,9,11,5,15
        """,
    RATE: """
        Vary the strength of a rate's prior.
        obverse sensitivity rate --events 9 --exposure 3 --prior 'gamma(2, 1)'
        """,
}
SEQUENCE = Question(
    "sequence",
    "Follow the posterior and the Bayes factor through the data.",
    *for_each_kind(respond_sequence, _sequence_sections, SEQUENCE_PAGES),
)
SENSITIVITY = Question(
    "sensitivity",
    "Show how the answer moves with the prior's strength.",
    *for_each_kind(respond_sensitivity, _sensitivity_sections, SENSITIVITY_PAGES),
)
