"""`obverse solve`: the exact posterior."""

from typing import Any

from ...display import Table, number
from ...problems import Coin, Coins, Problem
from ...problems import validation as valid
from .. import options, values
from ..answer import Answer, Extra, Reply
from ..command import DataCommand, Question
from ..kinds import COIN, DIE, MODEL, RATE, Kind
from ..options import Option
from ..request import Request
from ..terminal import working

MAX_LISTED = 1000
"""The most flips whose every outcome the JSON lists."""


def respond(kind: Kind, request: Request) -> Reply:
    """Solve each problem."""
    view = request.pick("mass")
    data = kind.load(request)
    first = data.problems[0]
    if not (isinstance(first, Coins) and first.pooling == "none" and len(first.names) > 1):
        request.refuse("needs two or more groups with --pooling none", "lowest", "rank")
    ranking = {"rank": True, **request.pick("lowest")} if request.pick("lowest", "rank") else {}
    with working("Solving", slow=not data.is_small):
        return Reply(data, [_answer(one, request, view | ranking) for one in data.problems])


def _answer(problem: Problem, request: Request, view: dict[str, Any]) -> Answer:
    from ...analytic import solve

    posterior, extras = solve(problem), []
    if "likeliest" in request:
        extras.append(_likeliest(posterior))
    if "greater" in request:
        extras.append(_greater(posterior, request["greater"]))
    if "predict" in request:
        extras.append(_prediction(posterior, request["predict"], request.pick("mass")))
    return Answer(posterior, view, extras)


def _prediction(posterior: Any, trials: int, view: dict[str, Any]) -> Extra:
    predictive, one_coin = posterior.predictive(trials), isinstance(posterior.problem, Coin)
    view = view if one_coin else {}
    summary = predictive.to_dict(**view)
    if one_coin and trials <= MAX_LISTED:
        summary["pmf"] = predictive.columns()["probability"]
    columns = {f"predictive_{k}": [summary[k]] if one_coin else summary[k] for k in ("mean", "std")}
    return Extra(predictive.blocks(**view), {"predictive": summary}, columns, predictive)


def _likeliest(posterior: Any) -> Extra:
    from ...analytic.posterior import MAX_ROWS

    chances = posterior.p_likeliest()
    ranked = sorted(zip(posterior.problem.faces, chances, strict=True), key=lambda pair: -pair[1])
    rows = [(face, _chance(chance)) for face, chance in ranked[:MAX_ROWS]]
    table = Table(("face", "P(likeliest)"), rows, omitted=len(ranked) - len(rows))
    sentence = f"P(likeliest) is {', '.join(f'{chance} for {face!r}' for face, chance in rows)}."
    return Extra([table], {"p_likeliest": chances}, {"p_likeliest": chances}, sentence=sentence)


def _greater(posterior: Any, faces: list[str]) -> Extra:
    if len(faces) != 2 or faces[0] == faces[1]:
        raise ValueError(f"--greater takes two different faces, not {valid.shown(faces)}")
    chance = posterior.p_greater(*faces)
    text = f"P(face {faces[0]!r} is likelier than face {faces[1]!r}): {_chance(chance)}."
    return Extra([text], {"greater": faces, "p_greater": chance}, sentence=text)


def _chance(value: float) -> str:
    """A probability, without the digits that are beyond the accuracy of its integral."""
    if 1e-8 <= value <= 1 - 1e-8:
        return number(value, min(value, 1 - value))
    return "<1e-08" if value < 0.5 else ">0.99999999"


PREDICT = Option("--predict", "N", "Also predict the next N trials.", values.count)
LOWEST = Option("--lowest", None, "The best group is the one with the lowest rate.")
RANK = Option("--rank", None, "Rank the groups even if there are over 1,000.")
LIKELIEST = Option("--likeliest", None, "Also give each face's chance of being the likeliest.")
GREATER = Option("--greater", "A,B", "Also give P(face A is likelier than B).", values.items)

COMMAND = Question(
    "solve",
    "Give the exact posterior.",
    DataCommand(
        COIN,
        respond,
        {
            "Answer": (options.MASS, PREDICT, LOWEST, RANK),
            "Output": options.OUTPUTS,
        },
        "Give the exact posterior of a coin, or of several groups.",
        """
        obverse solve coin --heads 7 --tails 3 --prior 'truncnormal(0.5, 0.1)'
        obverse solve coin --flips HHTHHHTHTH --predict 20
        obverse solve coin --heads 80,50 --trials 1500,1000 --names old,new
        obverse solve coin visits.csv --column converted --by variant --report test.html
        obverse solve coin rats.csv --heads-column y --trials-column K --pooling partial
        """,
    ),
    DataCommand(
        DIE,
        respond,
        {
            "Answer": (options.MASS, PREDICT, LIKELIEST, GREATER),
            "Output": options.OUTPUTS,
        },
        "Give the exact posterior of a die, or of one for each group.",
        """
        obverse solve die --counts 8,12,9,11,5,15 --prior 'dirichlet(1)'
        obverse solve die --counts red=727,blue=583,other=137 --likeliest
        obverse solve die --rolls 3,1,6,6,2 --faces 6
        obverse solve die survey.csv --column answer --by region --output answers.csv
        """,
    ),
)
