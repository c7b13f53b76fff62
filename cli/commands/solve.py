"""`obverse solve`: the exact posterior."""

from typing import Any

from ...problems import Groups, NoPosterior
from .. import extras, options, values
from ..command import Question, for_each_kind
from ..data import Data
from ..kinds import COIN, DIE, MODEL, RATE, ProblemKind
from ..options import Option, Sections
from ..reply import Answer, Extra, Reply
from ..request import Request
from ..terminal import working


def respond(kind: ProblemKind, request: Request) -> Reply:
    """Solve each problem."""
    data = kind.load(request)
    first = data.problems[0]
    has_arms = False
    if isinstance(first, Groups):
        request.refuse("is about one die: leave out --pooling", "likeliest", "greater")
        has_arms = "face" not in first.axes and first.pooling == "none" and len(first.names) > 1
    if not has_arms:
        request.refuse("needs two or more groups with --pooling none", *(o.name for o in ARMS))
    view = request.pick("mass", *(option.name for option in ARMS))
    if "lowest" in request:
        view["rank"] = True
    with working("Solving", slow=not data.is_small):
        from ...analytic import solve

        posteriors = [solve(problem) for problem in data.problems]
        answers = [Answer(posteriors[0], view, extras.asked_for(posteriors[0], request))]
        untitled = {key: value for key, value in view.items() if key != "title"}
        answers += [Answer(each, untitled, _extras(each, request)) for each in posteriors[1:]]
        opening = _reversal(data, posteriors, "lowest" in request) if has_arms else []
    return Reply(data, answers, opening, answer_first=has_arms)


def _extras(posterior: Any, request: Request) -> list[Extra]:
    """A segment's further figures. If it has no posterior it says so, and the rest go on."""
    try:
        return extras.asked_for(posterior, request)
    except NoPosterior as refusal:
        return [Extra.in_words(f"No further figures: {refusal}.", {})]


def _reversal(data: Data, posteriors: list[Any], lowest: bool) -> list[str]:
    """A warning of Simpson's paradox: the arm that leads overall trails in most segments."""
    if data.noun != "segment":
        return []
    whole, *segments = posteriors
    leader = int(whole.p_best(lowest=lowest).argmax())
    contested = [each for each in segments if each.has_data[leader] and each.has_data.sum() > 1]
    led = sum(int(each.p_best(lowest=lowest).argmax()) == leader for each in contested)
    if 2 * led >= len(contested):
        return []
    return [
        f"{whole.problem.names[leader]!r} leads overall, but in only {led} of {len(contested)} "
        "segments. If the groups differ in their mix of segments, go by the segments."
    ]


PREDICT = Option("--predict", "N", "Also predict the next N trials.", values.count)
PREDICT_EVENTS = Option("--predict", "X", "Also predict the next exposure of X.", values.exposure)
ORDER = Option(
    "--order",
    "A,B,...",
    "Also give the probability of this order, lowest first, and its Bayes factor.",
    values.items,
)
ARMS = (
    Option("--baseline", "NAME", "The group to set the others against. [default: the first]"),
    Option(
        "--split",
        "A,B,...",
        "The intended shares, to test the actual ones against: 50,50 or old=9,new=1.",
        values.weights,
    ),
    Option("--title", "TEXT", "The experiment's name."),
    Option("--lowest", None, "The best group is the one with the lowest rate."),
    Option("--rank", None, "Rank the groups even if there are over 1,000."),
)
LIKELIEST = Option("--likeliest", None, "Also give each face's chance of being the likeliest.")
GREATER = Option("--greater", "A,B", "Also give P(face A is likelier than B).", values.items)
EXTRAS = {
    COIN: (PREDICT, ORDER),
    DIE: (PREDICT, LIKELIEST, GREATER, ORDER),
    RATE: (PREDICT_EVENTS, ORDER),
    MODEL: (),
}


def _sections(kind: ProblemKind) -> Sections:
    arms = ARMS if kind in (COIN, RATE) else ()
    return {"Groups": arms, "Answer": (options.MASS, *EXTRAS[kind]), "Output": options.OUTPUTS}


PAGES = {
    COIN: """
        Give the exact posterior of a coin, or of several groups.
        obverse solve coin --heads 7 --tails 3 --prior 'truncnormal(0.5, 0.1)'
        obverse solve coin --flips HHTHHHTHTH --predict 20
        obverse solve coin --heads 80,50 --trials 1500,1000 --names old,new
        obverse solve coin visits.csv --column converted --by variant --split 50,50 --report ab.html
        obverse solve coin rats.csv --heads-column y --trials-column K --pooling partial
        """,
    DIE: """
        Give the exact posterior of a die, or of one for each group.
        obverse solve die --counts 8,12,9,11,5,15 --prior 'dirichlet(1)'
        obverse solve die --counts red=727,blue=583,other=137 --likeliest
        obverse solve die --rolls 3,1,6,6,2 --faces 6
        obverse solve die survey.csv --column answer --by region --output answers.csv
        """,
    RATE: """
        Give the exact posterior of a rate of events, or of several groups.
        obverse solve rate --events 9 --exposure 3 --prior 'gamma(2, 1)' --predict 1.5
        obverse solve rate --events 12,25 --exposure 400,450 --names a,b --lowest
        obverse solve rate kicks.csv --events-column deaths --exposure-column years --by corps
        """,
    MODEL: """
        Give the exact posterior of your own PyMC model, where it has one.
        obverse solve model mine.py:model
        """,
}
COMMAND = Question("solve", "Give the exact posterior.", *for_each_kind(respond, _sections, PAGES))
