"""Everything that comes with someone's draws is matched to the model, and judged or refused."""

from functools import cache

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import obverse as ob
from obverse.comparisons.claims.labels import label_order
from obverse.comparisons.claims.samples import match_samples
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

MEANS = np.array([[0.0, 3.0], [-2.0, 7.0]])
DOSES = np.linspace(0, 2, 5)
COORDS = {"site": ["north", "south"], "arm": ["old", "new"], "dose": DOSES}


@cache
def trial():
    """With no data, so that right draws are easy to make."""
    with pm.Model(coords=COORDS) as model:
        effect = pm.Normal("effect", MEANS, dims=("site", "arm"))
        pm.Deterministic("lift", effect[:, 1] - effect[:, 0], dims="site")
        pm.Deterministic("curve", pm.math.sigmoid(effect[0, 0] * DOSES), dims="dose")
        pm.Deterministic("wins", effect[0, 1] > effect[0, 0] + 3)
        pm.Deterministic("noisy", effect[0, 0] + pm.Normal.dist())
    return as_problem(model)


def right_draws():
    rng, draw = np.random.default_rng(0), ("chain", "draw")
    effect = rng.normal(MEANS, size=(4, 500, 2, 2))
    lift = effect[..., 1] - effect[..., 0]
    variables = {
        "effect": ((*draw, "site", "arm"), effect),
        "lift": ((*draw, "site"), lift),
        "curve": ((*draw, "dose"), 1 / (1 + np.exp(-effect[..., 0, :1] * DOSES))),
        "wins": (draw, lift[..., 0] > 3),
    }
    return xr.Dataset(variables, COORDS)


def stored_as(text):
    return lambda values: np.char.mod(text, values).astype(float)


@pytest.mark.parametrize("store", [np.asarray, np.float32, stored_as("%.6g"), stored_as("%.2f")])
def test_right_deterministics_agree_however_they_were_stored(store):
    draws = right_draws().map(lambda array: array.copy(data=store(array.values)))
    result = ob.check(trial(), samples=draws)
    assert result.verdict == "agree", result.reason
    assert "Recomputing lift, curve, wins gives the stored values." in result.reason


def one_draw_off(values):
    values[2, 7] += 0.01
    return values


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("lift", lambda values: 0 * values + 99),
        ("lift", lambda values: values[:, ::-1]),  # the right distribution, in the wrong draws
        ("lift", lambda values: values * np.nan),
        ("lift", one_draw_off),
        ("curve", np.zeros_like),
        ("wins", np.logical_not),
    ],
)
def test_a_wrong_deterministic_is_named(name, spoil):
    draws = right_draws()
    draws[name].values = spoil(draws[name].values)
    result = ob.check(trial(), samples=draws)
    assert (result.verdict, result.draws.at_fault) == ("disagree", (name,))
    assert result.reason.startswith(f"The Deterministic {name} does not follow")


def test_a_deterministic_may_be_renamed_and_must_have_its_shape():
    draws = right_draws().rename(lift="gain")
    draws["gain"] += 1
    result = ob.check(trial(), samples=draws, var_name={"lift": "gain"})
    assert "one has lift[north] = " in result.reason
    with pytest.raises(ValueError, match=r"curve has shape \(4, 500, 3\)"):
        ob.check(trial(), samples=right_draws().isel(dose=slice(3)))


def test_what_cannot_be_judged_is_named():
    draws = right_draws()
    result = ob.check(trial(), samples=draws.assign(noisy=draws.wins * 1.0, y_rep=draws.lift))
    assert result.verdict == "agree"
    assert "do not determine noisy, y_rep in this model, so nothing was checked" in result.reason


def test_axes_are_matched_by_name_or_else_by_their_labels():
    right = right_draws()
    turned = right.transpose("arm", "draw", "site", "chain", "dose").isel(arm=[1, 0])
    columns = right.effect.stack(entry=["arm", "site"]).values.reshape(-1, 4)
    titles = [f"effect[{arm},{site}]" for arm in COORDS["arm"] for site in COORDS["site"]]
    for samples in (
        turned,
        turned.rename(site="place", arm="variant"),
        right.transpose(..., "arm", "site").drop_vars(["site", "arm"]),
        pd.DataFrame(columns, columns=titles),
    ):
        found = match_samples(samples, trial(), None).values["effect"]
        assert_array_equal(found.ravel(), right.effect.values.ravel())
    assert ob.check(trial(), samples=turned)


DAYS = pd.date_range("2024-03-30", periods=3)


@pytest.mark.parametrize(
    "labels",
    [
        [0.5, 1.0, 2.0],
        np.float32([0.1, 0.2, 1]),
        DAYS,
        DAYS.to_numpy().astype("datetime64[ns]"),
        DAYS.to_numpy().astype("datetime64[D]"),
        DAYS - DAYS[0],
        [True, False],
    ],
    ids=["doses", "singles", "dates", "nanoseconds", "days", "durations", "booleans"],
)
def test_coords_are_matched_by_value(labels, tmp_path):
    with pm.Model(coords={"at": labels}) as model:
        pm.Normal("x", dims="at")
    right = np.random.default_rng(0).normal(size=(2, 5, len(labels)))
    draws = xr.Dataset({"x": (("chain", "draw", "at"), right)}, {"at": labels})
    backwards = draws.isel(at=slice(None, None, -1))
    backwards.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    for samples in (draws, backwards, tmp_path / "draws.nc"):
        assert_array_equal(match_samples(samples, as_problem(model), None).values["x"], right)


@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=6, unique=True), st.randoms())
def test_numbers_match_in_any_spelling_and_order(tenths, random):
    ours = [str(each / 10) for each in tenths]
    theirs = [f"{each / 10:.8e}" for each in random.sample(tenths, len(tenths))]
    order = label_order(theirs, ours, "they are")
    assert [float(theirs[position]) for position in order] == [*map(float, ours)]


def test_other_values_do_not_match():
    assert label_order(["b, 1", "a, 2"], ["('a', 2)", "('b', 1)"], "they are") == [1, 0]
    for theirs, ours in [
        (["0.5", "2.5"], ["0.5", "2.0"]),
        (["2024-01-01", "2024-01-02"], ["2024-01-01 00:00:00", "2024-01-02 12:00:00"]),
        (["100000001", "100000002"], ["100000001", "100000003"]),
    ]:
        with pytest.raises(ValueError, match="they are labelled"):
            label_order(theirs, ours, "they are")


def test_a_models_own_weight_is_no_weight_of_the_draws():
    with pm.Model() as model:
        pm.Normal("weight"), pm.Normal("draw")
    weight, draw = np.random.default_rng(0).normal(size=(2, 2000))
    frame = pd.DataFrame({"weight": weight, "draw": draw})
    assert ob.check(model, samples=frame)
    with pytest.raises(ValueError, match="have weights, in 'logwt'"):
        ob.check(model, samples=frame.assign(logwt=draw))
