import gzip
import io
import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pyarrow import parquet

from obverse.tables.draws import as_draws, from_frame, from_idata, read_draws

THETA = np.random.default_rng(1).dirichlet([1, 2, 3], size=(2, 5))
RATE = THETA[..., 0]
POSTERIOR = xr.Dataset(
    {
        "theta": (("chain", "draw", "face"), THETA),
        "rate": (("chain", "draw"), RATE.astype(np.float32)),
    },
    coords={"chain": [0, 1], "draw": range(5), "face": ["b", "a", "c"]},
)
STATS = xr.Dataset({"diverging": (("chain", "draw"), np.arange(10).reshape(2, 5) < 3)})
TREE = xr.DataTree.from_dict(
    {"posterior": POSTERIOR, "sample_stats": STATS, "warmup_posterior": POSTERIOR * 0}
)


def read(*texts):
    return read_draws([io.StringIO(text) for text in texts])


def assert_posterior(draws):
    assert draws.labelled
    assert_array_equal(draws.variables["theta"], THETA, strict=True)
    assert_array_equal(draws.variables["rate"], RATE.astype(np.float32), strict=True)
    assert draws.coords == {"theta": ["b", "a", "c"]}


def stan(chain, *, save="0", warmup=0, thin=1, marker=True, samples=None):
    rows = [f"-7,{int(n == 0)},{','.join(map(repr, p))}" for n, p in enumerate(chain.tolist())]
    lines = [
        "# model = die_model",
        "# method = sample (Default)",
        f"#     num_samples = {samples or len(rows) * thin}",
        f"#     num_warmup = {warmup}",
        f"#     save_warmup = {save}",
        f"#     thin = {thin} (Default)",
        "lp__,divergent__,theta.1,theta.2,theta.3",
        *["-9,1,1,0,0"] * (len(range(0, warmup, thin)) if save in ("1", "true") else 0),
        *["# Adaptation terminated", "# Step size = 0.9", "# 0.5, 0.6"] * marker,
        *rows,
        "# ",
        "#  Elapsed Time: 0.01 seconds (Warm-up)",
    ]
    return "\n".join(lines)


@pytest.mark.parametrize(
    "data",
    [
        TREE,
        TREE["posterior"],
        POSTERIOR,
        POSTERIOR.transpose("face", "draw", "chain"),
        POSTERIOR.stack(sample=["chain", "draw"]),
        POSTERIOR.stack(sample=["draw", "chain"]).isel(sample=[3, 1, 4, 0, 5, 9, 2, 6, 8, 7]),
    ],
)
def test_xarray_containers(data):
    assert_posterior(from_idata(data))


def test_inference_data():
    class InferenceData(dict):
        def groups(self):
            return list(self)

    draws = from_idata(InferenceData(posterior=POSTERIOR, sample_stats=STATS))
    assert_posterior(draws)
    assert draws.divergences == 3


def test_one_chain_of_an_array():
    draws = from_idata(POSTERIOR["theta"].sel(chain=1))
    assert_array_equal(draws.variables["theta"], THETA[1:])
    assert draws.divergences is None
    assert_array_equal(from_idata(xr.DataArray(RATE[0], dims="sample")).variables[""], RATE[:1])


def test_a_subset_of_stacked_draws_is_one_chain_in_order():
    subset = POSTERIOR.stack(sample=["chain", "draw"]).isel(sample=[7, 0, 3])
    assert_array_equal(from_idata(subset).variables["theta"], [THETA.reshape(10, 3)[[0, 3, 7]]])


def test_positions_are_not_labels():
    assert from_idata(POSTERIOR.assign_coords(face=[0, 1, 2])).coords == {}
    assert from_idata(POSTERIOR.assign_coords(face=[3, 1, 2])).coords == {"theta": ["3", "1", "2"]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (xr.DataTree.from_dict({"prior": POSTERIOR}), r"no posterior draws.*\['prior'\]"),
        (xr.DataArray(RATE), "dim_0.*holds the draws"),
        (SimpleNamespace(), "not ArviZ"),
    ],
)
def test_data_without_posterior_draws(data, message):
    with pytest.raises(ValueError, match=message):
        from_idata(data)


def test_netcdf(tmp_path):
    TREE.to_netcdf(tmp_path / "tree", engine="h5netcdf")
    POSTERIOR.to_netcdf(tmp_path / "flat", engine="h5netcdf")
    POSTERIOR.to_netcdf(tmp_path / "classic", engine="scipy")
    for name in ("tree", "flat", "classic"):
        assert_posterior(read_draws(tmp_path / name))
    assert read_draws(str(tmp_path / "tree")).divergences == 3
    (tmp_path / "cut").write_bytes((tmp_path / "tree").read_bytes()[:2000])
    with pytest.raises(ValueError, match="cut: cannot read this as NetCDF"):
        read_draws(tmp_path / "cut")


@pytest.mark.parametrize("marker", [True, False])
@pytest.mark.parametrize("thin", [1, 3])
@pytest.mark.parametrize("save", ["0", "false", "1", "true"])
def test_cmdstan(save, thin, marker):
    draws = read(*(stan(chain, save=save, warmup=7, thin=thin, marker=marker) for chain in THETA))
    assert list(draws.variables) == ["theta"]
    assert_array_equal(draws.variables["theta"], THETA)
    assert (draws.labelled, draws.coords, draws.divergences) == (True, {}, 2)


def test_the_mean_of_a_variational_fit_is_not_a_draw():
    text = stan(THETA[0], marker=False).replace("= sample", "= variational")
    assert_array_equal(read(text).variables["theta"], THETA[:1, 1:])


@pytest.mark.parametrize(
    "text",
    [
        "chain,draw,p\n0,0,.1\n0,1,.2\n1,0,.3\n1,1,.4",
        "Chain,p\na,.1\nb,.3\na,.2\nb,.4",
        ",chain,iteration,p\n0,2,10,.4\n1,1,10,.2\n2,2,9,.3\n3,1,9,.1",
        '"",".chain",".iteration",".draw","p"\n"1",1,1,1,.1\n"2",1,2,2,.2\n"3",2,1,3,.3\n"4",2,2,4,.4',
        '"chain" "p"\n"1" 1 .1\n"2" 1 .2\n"3" 2 .3\n"4" 2 .4',
        "\ufeffchain;p\r\n1;0,1\r\n1;0,2\r\n;\r\n2;0,3\r\n2;0,4\r\n",
        "chain\tp\tnote\n1\t.1\tok\n1\t.2\t\n2\t.3\tok\n2\t.4\tok",
        " chain    p\n  1  0.1\n  1  0.2\n  2  0.3\n 2   0.4 ",
        "# chain,p\n1.0,.1\n1.0,.2\n2.0,.3\n2.0,.4",
        "chain , p,\n1 , .1 ,\n1, .2,\n2, .3,\n2, .4,",
    ],
)
def test_plain_tables(text):
    draws = read(text)
    assert list(draws.variables) == ["p"]
    assert draws.variables["p"].tolist() == [[0.1, 0.2], [0.3, 0.4]]


@pytest.mark.parametrize(
    ("header", "values", "coords"),
    [
        ("p[0],p[1],p[2],p[3]", [1, 2, 3, 4], {}),
        ("p.2,p.1,p.4,p.3", [2, 1, 4, 3], {}),
        ("p.1.,p.2.,p.3.,p.4.", [1, 2, 3, 4], {}),
        ("p[z],p[a],p[None],p[1.5]", [1, 2, 3, 4], {"p": ["z", "a", "None", "1.5"]}),
        ("p.1.1,p.2.1,p.1.2,p.2.2", [[1, 3], [2, 4]], {}),
        ("p[1,1],p[1,2],p[2,1],p[2,2]", [[1, 2], [3, 4]], {}),
    ],
)
def test_columns_make_up_a_variable(header, values, coords):
    draws = read(f"{header}\n1,2,3,4")
    assert_array_equal(draws.variables["p"], np.array([[values]]), strict=True)
    assert draws.coords == coords


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.1\n2e-1\ninf\n", [0.1, 0.2, np.inf]),
        ("# my draws\n0.1 0.2\n0.3 0.4", [[0.1, 0.2], [0.3, 0.4]]),
        ("0\n0.1\n0.2", [0.1, 0.2]),
        ("0\n1\n1", [0, 1, 1]),
        ("0,1\n0.1,0.2\n0.3,0.4", [[0.1, 0.2], [0.3, 0.4]]),
        (",0\n0,0.1\n1,0.2", [0.1, 0.2]),
    ],
)
def test_bare_numbers_are_unlabelled(text, values):
    draws = read(text)
    assert not draws.labelled
    assert draws.variables[""].tolist() == values


@pytest.mark.parametrize(
    "text",
    [
        'p,n\n0.5,"1,200.5"\n0.25,"−3,000"',
        "p;n\n0,5;1.200,5\n0,25;-3.000",
        "p;n\n0,5;1\u202f200,5\n0,25;-3 000",
    ],
)
def test_thousands_separators(text):
    assert read(text).variables["n"].tolist() == [[1200.5, -3000]]


def test_the_other_columns_show_the_decimal_mark():
    assert read("p;n\n0,5;1.200").variables["n"] == read("p\tn\n0.5\t1,200").variables["n"] == 1200
    assert read("p;n\n2,125;1,200").variables["n"] == read("p;n\n2.125;1.200").variables["n"] == 1.2


def test_columns_as_arviz_names_them():
    frame = pd.DataFrame({"chain": [0], ("p[0]", "b"): [0.25], ("p[1]", "a"): [0.75]})
    for draws in (from_frame(frame), read(frame.to_csv())):
        assert draws.variables["p"].tolist() == [[[0.25, 0.75]]]
        assert draws.coords == {"p": ["b", "a"]}


def test_bare_columns_are_a_chain_each():
    draws = read("0.1\n0.2", "0.3\n0.4")
    assert draws.labelled
    assert draws.variables[""].tolist() == [[0.1, 0.2], [0.3, 0.4]]


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_floats_round_trip(values):
    assert_array_equal(read("\n".join(["x", *map(repr, values)])).variables["x"], [values])


def test_other_containers(tmp_path):
    np.save(tmp_path / "a.npy", RATE.astype(np.float32))
    draws = read_draws(tmp_path / "a.npy")
    assert not draws.labelled
    assert_array_equal(draws.variables[""], RATE.astype(np.float32), strict=True)
    frame = POSTERIOR[["rate"]].to_dataframe()
    frame.to_parquet(tmp_path / "a.parquet")
    for draws in (from_frame(frame), from_frame(frame["rate"]), read_draws(tmp_path / "a.parquet")):
        assert_array_equal(draws.variables["rate"], RATE.astype(np.float32), strict=True)
    zipped = io.BytesIO(gzip.compress("my rate\n0.25\n".encode("utf-16")))
    assert read_draws(zipped).variables["my rate"].tolist() == [[0.25]]
    assert read("p\n1,250e-01").variables["p"] == 0.125
    assert read("p\n0,25\n0,5").variables["p"].tolist() == [[0.25, 0.5]]
    assert not from_frame(pd.DataFrame(RATE)).labelled


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], dtype=object))
    for source in (tmp_path / "a.npy", io.BytesIO(pickle.dumps(RATE))):
        with pytest.raises(ValueError, match="pickle"):
            read_draws(source)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "no file"),
        ([""], "no data"),
        (["p\n"], "no draws"),
        (["name\nx"], "no column holds draws"),
        (["p\n.1\n\nNA\n.2"], "line 4, column 'p': 'NA' is not a number"),
        (["p,q\n.1,.2\n.3,"], "line 3, column 'q': it is blank"),
        (["p,q\n.1,.2\n.3"], "line 3 has 1 cell where 2"),
        (["p,q\n0,1,0,2"], "line 2 has 4 cells where 2"),
        (["0,53\n0,61"], "one number or two"),
        (['n\n"1,200"\n950'], "'1,200' could be a decimal or have a thousands separator"),
        (["p\n0.5\n2,5"], "line 3, column 'p': '2,5' is not a number"),
        (["p,p\n.1,.2"], "2 columns are named 'p'"),
        (["p,p.1\n.1,.2"], "do not fill an array"),
        (["p.1,p[1]\n.1,.2"], "name the same number"),
        (["chain,p\n1,.1\n1,.2\n2,.3"], "lengths differ: {1: 2, 2: 1}"),
        (["chain,p\n1,.1\n,.2"], "line 3 does not say which chain"),
        (["draw,p\n1,.1\n2,.2\n1,.3\n2,.4"], "draw 1 comes twice"),
        (["draw,p\n1,.1\nnan,.2"], "should number the draws"),
        (["p\n.1", "q\n.2"], "variables differ"),
        (["p[a],p[b]\n.1,.9", "p[b],p[a]\n.2,.8"], "labels differ"),
        ([stan(THETA[0]), stan(THETA[1, :4])], "lengths differ.* 5 .* 4"),
        (["# diagnostic_file = d.csv\nlp__,x,p_x,g_x\n-7,.3,1,2"], "diagnostic file.*output file"),
        ([stan(THETA[0]), stan(THETA[0])], "the same draws"),
        ([stan(THETA[0], samples=1000)], "promise 1,000 draws.* 5"),
        ([stan(THETA[0]).replace("= sample", "= optimize")], "makes no draws"),
    ],
)
def test_refusals(texts, message):
    with pytest.raises(ValueError, match=message):
        read(*texts)


@pytest.mark.parametrize(
    "text",
    [
        "My draws\n\ntheta\n0.5\n0.25",
        "Draws of 3 May,\nBy Ann,\nchain,theta\n1,0.5\n1,0.25",
        "sep=;\nchain;theta\n1;0,5\n1;0,25",
        "who,what,theta\nAnn Lee,a run,0.5\n\nAnn Lee,a run,0.25\n\nMade by Ann",
    ],
)
def test_titles_and_footnotes(text):
    assert read(text).variables["theta"].tolist() == [[0.5, 0.25]]


@pytest.mark.parametrize("text", ["theta\nn/a\n0.5\n0.25", "theta\n0.5\n0.25\nrun failed"])
def test_a_missing_draw_is_no_title_or_footnote(text):
    with pytest.raises(ValueError, match="is not a number"):
        read(text)


def test_tables_of_other_libraries():
    polars = pytest.importorskip("polars")
    columns = {"chain": np.repeat([0, 1], 5)} | {
        f"p.{j + 1}": THETA[..., j].ravel() for j in range(3)
    }
    frame = polars.DataFrame(columns)
    for samples in (
        columns,
        frame,
        frame.lazy(),
        pa.table(columns),
        frame.to_numpy(structured=True),
    ):
        assert_array_equal(as_draws(samples).variables["p"], THETA)


def test_every_axis_keeps_its_labels():
    draws = read("m[b,1],m[b,2],m[a,1],m[a,2]\n1,2,3,4")
    assert draws.axes == {"m": [["b", "a"], None]}
    assert as_draws(POSTERIOR["theta"].expand_dims(k=2, axis=3)).axes == {
        "theta": [["b", "a", "c"], None]
    }


def test_an_ensembles_walkers_are_its_chains():
    emcee = pytest.importorskip("emcee")
    sampler = emcee.EnsembleSampler(6, 2, lambda x: -x @ x)
    sampler.run_mcmc(np.random.default_rng(1).normal(size=(6, 2)), 3)
    draws = as_draws(sampler)
    assert_array_equal(draws.variables[""][4], sampler.get_chain()[:, 4])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*return_inferencedata:FutureWarning")
def test_a_multitrace():
    import pymc as pm
    import pytensor

    with pm.Model(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        pm.HalfNormal("s", shape=3)
        options = {"return_inferencedata": False, "compute_convergence_checks": False}
        trace = pm.sample(5, tune=5, chains=2, cores=1, progressbar=False, random_seed=1, **options)
    draws = as_draws(trace)
    assert list(draws.variables) == ["s"]
    assert_array_equal(draws.variables["s"][1], trace.get_values("s", chains=1))


@pytest.mark.parametrize(
    "name", ["weight", "Weights", "log_weight", ".log_weight", "logwt", "lw__"]
)
def test_weights_are_refused_wherever_they_are_kept(name):
    weights = np.arange(10.0)
    frame = pd.DataFrame({"p": RATE.ravel(), name: weights})
    labelled = {name: (("chain", "draw"), weights.reshape(2, 5))}
    for samples in (
        frame,
        frame.set_index(name),
        frame.to_dict("list"),
        io.StringIO(frame.to_csv(index=False)),
        POSTERIOR.assign(labelled),
        POSTERIOR.assign_coords(labelled),
        xr.DataTree.from_dict({"posterior": POSTERIOR, "sample_stats": xr.Dataset(labelled)}),
    ):
        with pytest.raises(ValueError, match=f"have weights, in '{name}.*resample"):
            as_draws(samples)


def test_equal_weights_and_variables_named_like_them_are_no_weights():
    frame = pd.DataFrame({"p": RATE[0], "weight": RATE[1], "body_weight": RATE[1]})
    assert list(as_draws(frame, ["weight"]).variables) == ["p", "weight", "body_weight"]
    assert list(as_draws(frame.assign(weight=0.2)).variables) == ["p", "body_weight"]
    assert list(as_draws(frame[["weight"]]).variables) == ["weight"]


@pytest.mark.parametrize(
    "comments",
    [
        "",
        "# diagnostic_file =  (Default)\n",
        "# diagnostic_file = d.csv\n# Adaptation terminated\n",
    ],
)
def test_stan_variables_may_be_named_like_momenta(comments):
    assert list(read(f"{comments}lp__,x,p_x,g_x\n-7,.3,1,2").variables) == ["x", "p_x", "g_x"]


def test_variables_may_be_named_like_the_columns_that_number_rows():
    from_stan = read("# method = sample\nlp__,draw,chain,index\n-7,1,3,2\n-8,0,4,1\n-9,1,3,0")
    assert from_stan.variables["draw"].tolist() == [[1, 0, 1]]
    assert list(from_stan.variables) == ["draw", "chain", "index"]
    assert read("draw,p\n.5,.1\n.25,.2").variables["draw"].tolist() == [[0.5, 0.25]]
    for samples in ({"draw": [1, 0, 1]}, pd.DataFrame({"draw": [1, 0, 1]})):
        assert as_draws(samples, ["draw"]).variables["draw"].ravel().tolist() == [1, 0, 1]


def test_labels_restore_the_order_of_shuffled_draws():
    order = [3, 1, 4, 0, 2]
    assert_posterior(from_idata(POSTERIOR.isel(draw=order)))
    frame = pd.DataFrame({"p": RATE[0]}).iloc[order]
    numbered = xr.DataArray(RATE[0], {"sample": range(5)}, name="p")
    for samples in (
        frame,
        frame["p"],
        frame.reset_index(),
        io.StringIO(frame.to_csv()),
        {"draw": order, "p": RATE[0, order]},
        numbered.isel(sample=order),
    ):
        (values,) = as_draws(samples).variables.values()
        assert_array_equal(values.ravel(), RATE[0])
    # Chains laid end to end repeat their row numbers, which then show no order.
    twice = pd.concat([pd.DataFrame({"p": chain}) for chain in RATE])
    assert_array_equal(as_draws(twice).variables["p"].ravel(), RATE.ravel())


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is a folder: give the file"):
        as_draws(tmp_path)


def test_arrow_string_views(tmp_path):
    table = pa.table({"chain": pa.array([*"aaaaabbbbb"], pa.string_view()), "p": RATE.ravel()})
    parquet.write_table(table, tmp_path / "a.parquet")
    for samples in (table, tmp_path / "a.parquet", table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_array_equal(as_draws(samples).variables["p"], RATE)


class StanFit:
    """What all CmdStanPy's fits share. Each subclass has the methods of its namesake."""

    column_names = ("lp__", "log_p__", "theta[1]", "theta[2]", "theta[3]", "draw")
    rows = np.column_stack([np.zeros((5, 2)), THETA[0], [1, 0, 1, 1, 0]])

    def stan_variables(self):
        raise NotImplementedError

    def __getattr__(self, name):
        raise AttributeError(f"Unknown variable name: {name}")


class CmdStanVB(StanFit):
    columns = 6

    @property
    def variational_sample_pd(self):
        return pd.DataFrame(self.rows, columns=self.column_names)


class CmdStanPathfinder(StanFit):
    def draws(self):
        return self.rows


class CmdStanMCMC(StanFit):
    def draws_pd(self):
        frame = pd.DataFrame(self.rows, columns=self.column_names)
        return frame.assign(chain__=1.0, iter__=range(5), draw__=range(5))


@pytest.mark.parametrize("fit", [CmdStanVB, CmdStanPathfinder, CmdStanMCMC])
def test_cmdstanpy_fits(fit):
    draws = as_draws(fit())
    assert list(draws.variables) == ["theta", "draw"]
    assert_array_equal(draws.variables["theta"], THETA[:1])


def test_a_point_estimate_is_refused():
    with pytest.raises(ValueError, match="CmdStanMLE holds a point estimate"):
        as_draws(type("CmdStanMLE", (StanFit,), {})())


class MCMC:
    """NumPyro's, whose draws are nested as `init_params` was if it has only a `potential_fn`."""

    def __init__(self, draws):
        self.draws = draws

    def get_samples(self, group_by_chain=False):
        assert group_by_chain
        assert self.draws is not None
        return self.draws

    def get_extra_fields(self):
        return {"diverging": np.arange(10) < 3}


def test_numpyro():
    assert_array_equal(as_draws(MCMC({"theta": THETA})).variables["theta"], THETA)
    bare = as_draws(MCMC(THETA))
    assert_array_equal(bare.variables[""], THETA)
    assert (bare.labelled, bare.divergences) == (True, 3)
    for nested in ([RATE, RATE], (RATE, THETA), {"a": {"b": RATE}}):
        with pytest.raises(ValueError, match="have no names"):
            as_draws(MCMC(nested))
    with pytest.raises(ValueError, match="no draws yet"):
        as_draws(MCMC(None))
