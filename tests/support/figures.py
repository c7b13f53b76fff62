"""The figures in tests/reference, and how closely a posterior must match them."""

import json
from pathlib import Path

from pytest import approx

import obverse as ob

PRIORS = {
    "uniform": ob.Uniform,
    "beta": ob.Beta,
    "truncnormal": ob.TruncatedNormal,
    "logitnormal": ob.LogitNormal,
    "gamma": ob.Gamma,
    "lognormal": ob.LogNormal,
    "halfnormal": ob.HalfNormal,
    "jeffreys": ob.Jeffreys,
}


def rows(name):
    return json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text())


def prior_of(spec):
    name, *parameters = spec
    if name == "mixture":
        return ob.Mixture([w for w, _ in parameters], [prior_of(p) for _, p in parameters])
    return PRIORS[name](*parameters)


def assert_matches(post, row):
    quantiles = {0.025: row["q025"], 0.5: row["median"], 0.975: row["q975"]}
    quantiles = {level: x for level, x in quantiles.items() if x > 0}  # one underflows
    close = {"abs": 1e-6 * row["sd"], "rel": 1e-15}
    assert post.mean() == approx(row["mean"], **close)
    assert post.std() == approx(row["sd"], rel=1e-6, abs=0)
    assert post.ppf([*quantiles]) == approx([*quantiles.values()], **close)
    assert post.cdf([*quantiles.values()]) == approx([*quantiles], abs=1e-7)
    for name in ("log_evidence", "log_sequence_evidence"):
        if row.get(name) is not None:
            assert getattr(post, name) == approx(row[name], rel=1e-9, abs=1e-9)
