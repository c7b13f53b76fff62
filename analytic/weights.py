"""A mixture's posterior weights, gathered back into the components that its author wrote."""

import numpy as np

from ..display import Block, Table, from_log, number
from ..problems import Array, Discrete, Mixture, Point, Prior, components
from .posterior import MAX_ROWS
from .special import log_sum


def written_components(prior: Prior) -> list[tuple[float, Prior]]:
    """The weighted components of a mixture or discrete prior; none for any other."""
    match prior:
        case Mixture(weights, parts):
            return list(zip(weights, parts, strict=True))
        case Discrete(values, weights):
            return [(weight, Point(value)) for weight, value in zip(weights, values, strict=True)]
    return []


def gather(prior: Prior, log_weights: Array) -> Array:
    """Sum the log weights of the flattened components within each written one."""
    sizes = [len(components(part)) if weight else 0 for weight, part in written_components(prior)]
    if not sizes:
        return np.zeros(1)
    return np.array([log_sum(group) for group in np.split(log_weights, np.cumsum(sizes)[:-1])])


def weight_blocks(prior: Prior, log_weights: Array) -> list[Block]:
    """A table of the weights before and after the data, if the prior has components."""
    rows = [
        (str(part), number(weight), from_log(log_weight))
        for (weight, part), log_weight in zip(written_components(prior), log_weights, strict=False)
    ]
    header = ("component", "prior weight", "posterior weight")
    return [Table(header, rows[:MAX_ROWS], omitted=len(rows[MAX_ROWS:]))] if rows else []
