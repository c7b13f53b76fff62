"""Recompute the figures in coins.json, dice.json and rates.json, in 80-digit arithmetic,
and write models.json, whose data and figures come from linear_models.py.

    python tests/reference/regenerate.py

To add a case, add a row with only its data and prior. Nothing here comes from Obverse: each
density is written out plainly and integrated by Gauss-Legendre panels, since 80 digits leave
room for every cancellation that the library has to avoid.
"""

import json
from functools import cache
from itertools import pairwise
from pathlib import Path

import linear_models
from flint import arb, ctx

DIGITS = 80
NODES = 24
DEPTH = 100
"""Panels stop once the density is this many nats below its peak."""
LEVELS = {"q025": "0.025", "median": "0.5", "q975": "0.975"}


def coin_prior(name, *given):
    """A prior's log kernel in θ and 1 − θ, with its bounds."""
    count = 0 if name == "uniform" else 2
    shapes, (lower, upper) = map(arb, given[:count]), map(arb, given[count:] or (0, 1))
    a, b = shapes if count else (1, 1)
    kernels = {
        "uniform": lambda p, q: arb(0),
        "beta": lambda p, q: (a - 1) * p.log() + (b - 1) * q.log(),
        "truncnormal": lambda p, q: -(p - a) * (p - a) / (2 * b * b),
        "logitnormal": lambda p, q: -square(((p / q).log() - a) / b) / 2 - (p * q).log(),
    }
    return kernels[name], lower, upper


def coin_density(prior, heads, tails):
    """u ↦ (θ, log of kernel × likelihood × Jacobian), with u the logit of θ within its bounds."""
    kernel, lower, upper = coin_prior(*prior)

    def density(u):
        left, right = (upper - lower) / (1 + (-u).exp()), (upper - lower) / (1 + u.exp())
        p, q = lower + left, 1 - upper + right
        return p, kernel(p, q) + heads * p.log() + tails * q.log() + (left * right).log()

    return density


def rate_density(prior, events, exposure):
    """u ↦ (λ, log of kernel × likelihood × Jacobian), with u = log λ."""
    name, a, b, *_ = prior[0], *map(arb, prior[1:]), None, None
    kernel = {
        "jeffreys": lambda u: -u / 2,
        "gamma": lambda u: (a - 1) * u - b * u.exp(),
        "lognormal": lambda u: -square((u - a) / b) / 2 - u,
        "halfnormal": lambda u: -square(u.exp() / a) / 2,
    }[name]
    return lambda u: (u.exp(), kernel(u) + events * u - exposure * u.exp() + u)


class Integral:
    """The integral of a density with one peak, on panels laid outward from that peak."""

    def __init__(self, density):
        self.density, self.peak = density, peak(lambda u: density(u)[1])
        self.top = density(self.peak)[1]
        self.edges = [*self.walk(-1)[::-1], self.peak, *self.walk(1)]
        panels = [self.moments(low, high) for low, high in pairwise(self.edges)]
        self.masses = [panel[0] for panel in panels]
        self.total, first, second = map(sum, zip(*panels, strict=True))
        self.log_total = self.top + self.total.log()
        self.mean, self.mean_square = first / self.total, second / self.total

    def walk(self, side):
        """Edges between which the density changes by under 8 nats, and which avoid its poles."""
        edges, u, height, step = [], self.peak, self.top, arb(1)
        while height > self.top - DEPTH:
            step = min(2 * step, 1 + abs(u) / 4).mid()
            while abs(self.density(u + side * step)[1] - height) > 8:
                step /= 2
            u = (u + side * step).mid()
            height = self.density(u)[1]
            edges.append(u)
        return edges

    def moments(self, low, high):
        half = (high - low) / 2
        points = [(self.density(low + half * (1 + x)), half * w) for x, w in legendre()]
        terms = [(value, w * (height - self.top).exp()) for (value, height), w in points]
        return [sum(mass * value**power for value, mass in terms) for power in range(3)]

    def cdf(self, u):
        whole = sum(edge < u for edge in self.edges[1:])
        inside = self.edges[0] < u < self.edges[-1]
        part = self.moments(self.edges[whole], u)[0] if inside else 0
        return (sum(self.masses[:whole]) + part) / self.total


def posterior(density, prior, data, proper=True):
    """The estimates, and the log of the likelihood's kernel averaged over the prior."""
    weights, parts = zip(*(prior[1:] if prior[0] == "mixture" else [(1, prior)]), strict=True)
    after = [Integral(density(part, *data)) for part in parts]
    before = [Integral(density(part, 0, 0)).log_total if proper else 0 for part in parts]
    shares = [w * (a.log_total - b).exp() for w, a, b in zip(weights, after, before, strict=True)]
    evidence = sum(shares)

    def average(quantity):
        return sum(share * quantity(a) for share, a in zip(shares, after, strict=True)) / evidence

    def quantile(level):
        low, high = min(a.edges[0] for a in after), max(a.edges[-1] for a in after)
        for _ in range(90):
            middle = ((low + high) / 2).mid()
            below = average(lambda a, u=middle: a.cdf(u)) < level
            low, high = (middle, high) if below else (low, middle)
        return after[0].density(low)[0]

    mean = average(lambda a: a.mean)
    estimates = {"mean": mean, "sd": (average(lambda a: a.mean_square) - mean * mean).sqrt()}
    return estimates | {key: quantile(arb(level)) for key, level in LEVELS.items()}, evidence.log()


def coin(row):
    counts = row["heads"], row["tails"]
    estimates, sequence = posterior(coin_density, row["prior"], counts)
    evidence = sequence + log_orderings(counts)
    return {**estimates, "log_evidence": evidence, "log_sequence_evidence": sequence}


def rate(row):
    events, exposure, proper = row["events"], arb(row["exposure"]), row["prior"] != ["jeffreys"]
    estimates, kernel = posterior(rate_density, row["prior"], (events, exposure), proper)
    evidence = kernel + events * exposure.log() - arb(events + 1).lgamma()
    return {**estimates, "log_evidence": evidence if proper else None}


def die(row):
    counts, given = row["counts"], row["alpha"]
    alpha = [arb(a) for a in (given if isinstance(given, list) else [given] * len(counts))]
    shapes = [a + n for a, n in zip(alpha, counts, strict=True)]
    total, sequence = sum(shapes), log_beta(shapes) - log_beta(alpha)
    return {
        "mean": [a / total for a in shapes],
        "sd": [(a * (total - a) / (total + 1)).sqrt() / total for a in shapes],
        "log_evidence": sequence + log_orderings(counts),
        "log_sequence_evidence": sequence,
        "log_bayes_factor_against_fair": sequence + sum(counts) * arb(len(counts)).log(),
    }


def log_beta(shapes):
    return sum(a.lgamma() for a in shapes) - sum(shapes).lgamma()


def log_orderings(counts):
    return arb(sum(counts) + 1).lgamma() - sum(arb(n + 1).lgamma() for n in counts)


def peak(height):
    """Ternary search."""
    low, high = arb(-100), arb(100)
    for _ in range(150):
        left, right = ((2 * low + high) / 3).mid(), ((low + 2 * high) / 3).mid()
        low, high = (left, high) if height(left) < height(right) else (low, right)
    return low


def square(x):
    return x * x


@cache
def legendre():
    return [arb.legendre_p_root(NODES, k, weight=True) for k in range(NODES)]


def regenerated(name, row):
    """A row with its figures worked out afresh, as doubles."""
    with ctx.workdps(DIGITS):
        figures = {"coins": coin, "dice": die, "rates": rate}[name](row)
    return row | json.loads(json.dumps(figures, default=float))


def write(name, rows):
    lines = ",\n".join(json.dumps(row) for row in rows)
    Path(__file__).with_name(f"{name}.json").write_text(f"[\n{lines}\n]\n", "utf-8")


if __name__ == "__main__":
    for name in ("coins", "dice", "rates"):
        stored = json.loads(Path(__file__).with_name(f"{name}.json").read_text("utf-8"))
        write(name, [regenerated(name, row) for row in stored])
    write("models", map(linear_models.solved, linear_models.simulated()))
