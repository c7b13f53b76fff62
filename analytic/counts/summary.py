"""The posterior of one coin, die or rate as text, HTML and JSON."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...display import (
    Block,
    Field,
    Table,
    Technical,
    from_log,
    interval,
    number,
    percent,
    plain,
    table_of,
    values_of,
)
from ...problems import Coin, Die, Prior, Rate
from ..mixture import as_written
from ..summary import IMPOSSIBLE, MAX_PIECES, MAX_ROWS, estimates_table, region_text, unit_of

GAMMA_NOTE = ", as gamma(shape, rate)"
"""How a prior says what a Gamma's numbers mean. A summary needs it only once."""


def to_dict(post: Any, mass: float) -> dict[str, Any]:
    """The problem and the evidence and, unless that is 0, the estimates."""
    return dict(plain(post.problem.to_dict())) | values_of(_fields(post, mass))


def columns(post: Any, estimates: dict[str, Any]) -> dict[str, Any]:
    """The columns of `estimates`, led by the data in place of the scalars' names."""
    problem = post.problem
    estimates = {title: column for title, column in estimates.items() if title != "name"}
    if isinstance(problem, Die):
        faces = {"face": list(problem.faces), "count": list(problem.counts)}
        return faces | estimates | {"prior_mean": post.prior.mean()}
    stated = {key: [value] for key, value in problem.to_dict().items()}
    return stated | estimates | {"log_evidence": [post.log_evidence]}


def blocks(post: Any, mass: float) -> list[Block]:
    """The same for reading."""
    if post.log_evidence == -np.inf:
        return [f"{post.problem} {IMPOSSIBLE}"]
    name = _family(post, post.problem.prior)
    # A report states the problem above its pictures, so here the heading adds only the family.
    heading = Technical(f"{post.problem} Posterior: {name}.") if name else str(post.problem)
    faces = _face_blocks(post, mass) if isinstance(post.problem, Die) else []
    facts = table_of(f"exact posterior, by {post.method}", _fields(post, mass))
    return [heading, *faces, facts, *_weight_blocks(post)]


def _fields(post: Any, mass: float) -> list[Field]:
    problem, possible = post.problem, post.log_evidence != -np.inf
    fields = [Field("method", lambda: post.method), Field("evidence_is_zero", lambda: not possible)]
    if not possible:
        fields.append(Field("mle", lambda: post.mle))
    elif isinstance(problem, Die):
        fields += _die_estimates(post, mass) + _posterior_itself(post, mass)
    else:
        fields += _scalar_estimates(post, mass) + _posterior_itself(post, mass)
    if possible and isinstance(problem, Coin):
        fields += _either_side_of_half(post)
    if isinstance(problem, Die):
        fields.append(Field("prior_mean", post.prior.mean))
    return fields + _evidence(post)


def _scalar_estimates(post: Any, mass: float) -> list[Field]:
    problem, unit = post.problem, unit_of(post.problem)
    std, ends = post.std(), post.eti(mass)
    scale = min(std, ends[1] - ends[0]) or std
    to_scale = partial(number, scale=scale, unit=unit)

    def modes_text(modes: Sequence[float]) -> str:
        listed = ", ".join(map(to_scale, modes[:MAX_PIECES]))
        if not modes:
            return "none: the top is flat"
        return listed if len(modes) == 1 else f"{len(modes)} modes: {listed}"

    def mle_text(mle: float | None) -> str:
        return "none: there are no data" if mle is None else to_scale(mle)

    mean = "mean"
    if problem.words.from_table:
        mean = f"mean of {problem.words.ratio}"
    elif isinstance(problem, Coin):
        mean = "mean, and P(next flip is heads)"
    eti, eti_text = "equal-tailed interval", partial(interval, scale=scale, unit=unit)
    hdi, hdi_text = "highest-density region", partial(region_text, scale=scale, unit=unit)
    return [
        Field("mean", post.mean, mean, partial(number, scale=std, unit=unit), technical=False),
        Field("std", lambda: std, "sd", partial(number, scale=std, unit=unit.of_difference)),
        Field("median", post.median, "median", to_scale, technical=False),
        Field(None, lambda: post.modes, "MAP", modes_text),
        Field("mle", lambda: post.mle, "MLE", mle_text),
        Field("eti", lambda: ends, f"{percent(mass)} {eti}", eti_text, technical=False),
        Field("hdi", partial(post.hdi, mass), f"{percent(mass)} {hdi}", hdi_text),
    ]


def _die_estimates(post: Any, mass: float) -> list[Field]:
    """People read these in the table of faces, so a row here says only why one is missing."""

    def no_map(count: int) -> str:
        return f"none: {count:,} modes" if count else "none: the top is flat"

    return [
        Field("mean", post.mean),
        Field("std", post.std),
        Field("median", post.median),
        Field(None, lambda: len(post.modes), "MAP" if post.map is None else None, no_map),
        Field("mle", lambda: post.mle),
        Field(None, lambda: "none: there are no data", "MLE" if post.mle is None else None),
        Field("eti", partial(post.eti, mass)),
        Field("hdi", partial(post.hdi, mass)),
    ]


def _posterior_itself(post: Any, mass: float) -> list[Field]:
    is_mixture = bool(as_written(post.problem.prior))
    return [
        Field("mass", lambda: mass),
        Field("posterior", lambda: str(post.as_prior())),
        Field("map", lambda: post.map),
        # A sparse die with no data has a mode at each of up to 10,000 corners.
        Field("modes", lambda: post.modes[:MAX_ROWS]),
        Field("mode_count", lambda: len(post.modes)),
        Field("weights" if is_mixture else None, lambda: post.weights),
    ]


def _either_side_of_half(post: Any) -> list[Field]:
    name = "rate" if post.problem.words.from_table else "theta"
    half = number(0.5, unit=unit_of(post.problem))
    return [
        Field("log_p_at_most_half", partial(post.logcdf, 0.5), f"P({name} <= {half})", _with_log),
        Field("log_p_above_half", partial(post.logsf, 0.5), f"P({name} > {half})", _with_log),
    ]


def _evidence(post: Any) -> list[Field]:
    def nats(value: float) -> str:
        return number(value, 1e-4) if post.problem.prior.proper else "none: the prior is improper"

    if isinstance(post.problem, Rate):
        return [Field("log_evidence", lambda: post.log_evidence, "log evidence of the count", nats)]
    rows = [
        ("log_evidence", "log evidence of the counts", nats),
        ("log_sequence_evidence", "log evidence of one sequence", nats),
        ("log_bayes_factor_against_fair", "Bayes factor, this prior over fair", _with_log),
    ]
    return [Field(key, partial(getattr, post, key), label, text) for key, label, text in rows]


def _with_log(log_value: float) -> str:
    """A positive number, with its logarithm where it is extreme."""
    if 20 < abs(log_value) < np.inf:
        return f"{from_log(log_value)} (log {number(log_value, 1e-4)})"
    return from_log(log_value)


def _face_blocks(post: Any, mass: float) -> list[Block]:
    die, unit, shown = post.problem, unit_of(post.problem), post.marginals[:MAX_ROWS]
    leading = [
        (die.words.face, die.faces),
        ("count", [f"{count:,}" for count in die.counts[:MAX_ROWS]]),
        ("prior mean", [number(mean, mean, unit) for mean in post.prior.mean()[:MAX_ROWS]]),
    ]
    trailing = []
    if post.map is not None:
        pairs = zip(post.map, shown, strict=False)
        trailing = [("MAP", [number(mode, face.std(), unit) for mode, face in pairs])]
    outcome = "observation has that value" if die.words.from_table else "roll shows that face"
    return [
        estimates_table(leading, shown, mass, trailing, unit=unit),
        f"Each mean is also the probability that the next {outcome}.",
    ]


def _weight_blocks(post: Any) -> list[Block]:
    """The components of a mixture or a discrete prior, with their weights before and after."""
    written = as_written(post.problem.prior)
    if not written:
        return []
    shown = written[:MAX_ROWS]
    columns = {
        "component": [part.describe().removesuffix(GAMMA_NOTE) for _, part in shown],
        "posterior": [_family(post, part) for _, part in shown],
        "prior weight": [number(weight) for weight, _ in shown],
        "posterior weight": [from_log(value) for value in post.log_weights[: len(shown)]],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    rows = list(zip(*columns.values(), strict=True))
    return [Table([*columns], rows, len(columns) - 2, len(written) - len(rows))]


def _family(post: Any, part: Prior) -> str:
    """The posterior of one density by its family's name, such as "Beta(17, 13)", if it has one."""
    named = post.conjugate_update(part)
    if named is None:
        return ""
    text: str = named.describe()
    return (text.removesuffix(GAMMA_NOTE) if part.proper else text).capitalize()
