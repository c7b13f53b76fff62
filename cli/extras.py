"""The further figures that `solve` can be asked for, and the remarks that `compare` adds."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ..display import Table, from_log, number
from ..problems import Coin, Coins, NoExactAnswer, Rates
from ..problems import validation as valid
from .reply import Extra
from .request import Request

MAX_LISTED = 1000
"""The most flips whose every outcome the JSON lists."""
_ACCURACY = 1e-8
"""The accuracy of the integral that gives a face's chance of being the likeliest."""
_IGNORED = "Every model here takes a group's rows to be alike, so the Bayes factors are too sure."


def asked_for(posterior: Any, request: Request) -> list[Extra]:
    """Each figure that the request's options ask for."""
    extras = []
    if "likeliest" in request:
        extras.append(_likeliest(posterior))
    if "greater" in request:
        extras.append(_greater(posterior, request["greater"]))
    if "order" in request:
        extras.append(_order(posterior, request["order"]))
    if "predict" in request:
        extras.append(_prediction(posterior, request["predict"], request.pick("mass")))
    return extras


def _prediction(posterior: Any, size: float, view: dict[str, Any]) -> Extra:
    predictive = posterior.predictive(size)
    is_scalar = not posterior.problem.axes
    view = view if is_scalar else {}
    summary = predictive.to_dict(**view)
    if isinstance(posterior.problem, Coin) and size <= MAX_LISTED:
        summary["pmf"] = predictive.columns()["probability"]
    columns = {
        f"predictive_{key}": [summary[key]] if is_scalar else summary[key]
        for key in ("mean", "std")
    }
    return Extra(predictive.blocks(**view), {"predictive": summary}, columns, predictive)


def _likeliest(posterior: Any) -> Extra:
    from ..analytic.summary import MAX_ROWS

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
    return Extra.in_words(text, {"greater": faces, "p_greater": chance})


def _order(posterior: Any, names: list[str]) -> Extra:
    if not posterior.problem.axes:
        raise ValueError("--order needs faces or groups: give lists of counts, or --by")
    log_p = posterior.log_p_order(names)
    log_factor = posterior.log_bayes_factor_order(names)
    text = (
        f"P({' < '.join(names)}): {from_log(log_p)}. "
        f"The Bayes factor for that order over any order is {from_log(log_factor)}."
    )
    values = {
        "order": names,
        "p_order": math.exp(log_p),
        "log_p_order": log_p,
        "log_bayes_factor_order": log_factor,
    }
    test = getattr(posterior, "overdispersion", None)
    if test and test.flagged and set(names) <= set(test.means.names):
        log_p = test.means.log_p_order(names)
        text = (
            f"P({' < '.join(names)}), allowing for how the rows vary: {from_log(log_p)}. Taking "
            f"them to be alike, {text}"
        )
        values["overdispersed_p_order"] = math.exp(log_p)
    return Extra.in_words(text, values)


def about_poolings(models: Iterable[Any]) -> list[Extra]:
    """What to bear in mind about a comparison in which one model has unpooled coins or rates."""
    from ..analytic import solve
    from ..analytic.groups.exports import BY_DEFAULT
    from ..analytic.groups.headline import why_at_odds
    from ..analytic.groups.tables import ranking_of

    groups = [model for model in models if isinstance(model, Coins | Rates)]
    unpooled = next((model for model in groups if model.pooling == "none"), None)
    if unpooled is None:
        return []
    post = solve(unpooled)
    if post.overdispersion and post.overdispersion.flagged:
        text = f"{post.overdispersion.finding} {_IGNORED}"
        return [Extra.in_words(text, {"overdispersion": post.overdispersion.to_dict()})]
    pooled = [
        each for each in groups if each.pooling == "complete" and each.prior == unpooled.prior
    ]
    if not pooled or len(unpooled.names) > BY_DEFAULT or not math.isfinite(post.log_evidence):
        return []
    with suppress(NoExactAnswer):
        log_factor = post.log_evidence - solve(pooled[0]).log_evidence
        why = why_at_odds(unpooled.names, ranking_of(post, lowest=False)["p_best"], log_factor)
        if why:
            return [Extra.in_words(why, {"explanation": why})]
    return []


def _chance(value: float) -> str:
    """A probability, without the digits that are beyond the accuracy of its integral."""
    if _ACCURACY <= value <= 1 - _ACCURACY:
        return number(value, min(value, 1 - value))
    return f"<{_ACCURACY}" if value < 0.5 else f">{1 - _ACCURACY}"
