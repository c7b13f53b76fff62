"""Answer a question twice, and say whether the answers agree."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..analytic import NoExactAnswer, Posterior, solve
from ..models.settings import Sampler, Settings
from ..problems import Problem
from ..problems import validation as valid
from .check_result import Check
from .claims.judge import judge_claim
from .claims.samples import Samples, VarName, match_samples
from .findings.draws import judge_draws
from .verdict import DensityLeg, overall

DRAWS = 2500
"""In each chain: enough to catch a shift of 0.1 sd in one parameter."""
CLOSED_FORM_GAP = 1e-6


def check(
    problem: Any,
    *,
    samples: Any = None,
    var_name: VarName = None,
    claim: Any = None,
    log_evidence: float | None = None,
    alpha: float = 0.001,
    draws: int | None = None,
    chains: int = 4,
    tune: int | None = None,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
) -> Check:
    """Set NUTS, someone's draws or someone's formula against the exact posterior.

    Parameters
    ----------
    problem
        A `Coin`, a `Die`, `Coins`, or your own `pm.Model`.
    samples
        Draws to judge instead of running NUTS: ArviZ data, a file or several, a DataFrame, or an
        array shaped (chain, draw[, face]) or (draw[, face]).
    var_name
        The variable's name in `samples`; for several, {ours: theirs}.
    claim, log_evidence
        A posterior to judge by its density, with no sampling, and the log evidence that goes with
        it. The claim is a SciPy or PreliZ distribution, one of our priors, or a log density.
    alpha
        The most often that right draws may be said to disagree.
    draws, chains, tune, random_seed, nuts_sampler
        As in `sample`. The default is 2,500 draws a chain, or 1,000 past 100 parameters.

    Examples
    --------
    >>> import obverse as ob
    >>> coin = ob.Coin(heads=7, tails=3)
    >>> ob.check(coin, random_seed=1).verdict, ob.check(coin, claim="beta(7, 3)").verdict
    ('agree', 'disagree')
    """
    if log_evidence is not None and claim is None:
        raise ValueError(f"log_evidence={log_evidence!r} needs the claim that it belongs to")
    if var_name is not None and samples is None:
        raise ValueError(f"var_name={var_name!r} names a variable in samples, but there are none")
    # Judging given draws or a formula is not meant to be random, so it repeats unless asked not to.
    runs_nuts = samples is None and claim is None
    seed = valid.seed(0 if random_seed is None and not runs_nuts else random_seed)
    found = Check("inconclusive", "", problem, valid.positive("alpha", alpha, 1e-9, 0.5), seed)
    settings = Settings(DRAWS if draws is None else draws, chains, tune, nuts_sampler)

    if isinstance(problem, Problem):
        posterior = solve(problem)
        posterior.require()
        found = replace(found, posterior=posterior)
        if claim is not None:
            found = replace(found, densities=judge_claim(posterior, claim, log_evidence))
        if runs_nuts:
            many = draws is None and len(posterior.coordinates()) > 100
            found = _with_nuts(
                found, posterior, replace(settings, draws=1000) if many else settings
            )
    else:
        found = _with_model(found, problem, claim, log_evidence, samples is not None, settings)
        samples = found.idata if runs_nuts else samples
    if found.posterior and samples is not None:
        matched = match_samples(samples, found.posterior.coordinates(), var_name)
        found = replace(found, samples=matched)
    if found.posterior and found.samples:
        found = replace(found, draws=judge_draws(found.posterior, found.samples, found.alpha, seed))
    return _concluded(found)


def assert_agrees(problem: Any, **options: Any) -> Check:
    """`check`, for a test suite: anything but "agree" raises AssertionError with the full report.

    Examples
    --------
    >>> import obverse as ob
    >>> ob.assert_agrees(ob.Coin(heads=7, tails=3), claim="beta(8, 4)").verdict
    'agree'
    """
    __tracebackhide__ = True  # pytest then points at the caller
    result = check(problem, **options)
    if result.verdict != "agree":
        raise AssertionError(f"{result.verdict}: {result.reason}\n\n{result!r}")
    return result


def _with_nuts(found: Check, posterior: Posterior, settings: Settings) -> Check:
    """Add our own NUTS draws, and the density leg. Only now is PyMC loaded."""
    from ..models.nuts.run import Run
    from ..models.sampling import to_idata
    from .findings.densities import judge_densities

    run = Run(posterior.problem, settings, found.random_seed)
    densities, gap = judge_densities(posterior, run), posterior.closed_form_gap()
    if gap is not None and not gap <= CLOSED_FORM_GAP:
        densities = DensityLeg("disagree", f"The closed form and quadrature differ by {gap:.2g}.")
    return replace(
        found,
        samples=Samples.from_run(run),
        densities=densities,
        closed_form_gap=gap,
        _idata=partial(to_idata, run),
    )


def _with_model(
    found: Check, model: Any, claim: Any, log_evidence: Any, has_samples: bool, settings: Settings
) -> Check:
    """Add what a user's own PyMC model yields: a judged claim, a reference, or NUTS draws."""
    if not hasattr(model, "free_RVs"):
        raise ValueError(
            f"check needs a Coin, a Die, Coins or a pm.Model, not {valid.shown(model)}"
        )
    from ..models.user.sampling import sample_model
    from .claims.user_model import judge_model_claim, solve_model

    found = replace(found, problem=f"PyMC model of {', '.join(rv.name for rv in model.free_RVs)}.")
    if claim is not None:
        leg = judge_model_claim(model, claim, log_evidence, found.random_seed)
        found = replace(found, densities=leg)
        if not has_samples:
            return found
    try:
        found = replace(found, posterior=solve_model(model))
    except NoExactAnswer as error:
        return replace(found, reason=f"There is no exact answer to compare with: {error}")
    if has_samples:
        return found
    idata = sample_model(model, **vars(settings), random_seed=found.random_seed)
    return replace(found, _idata=lambda: idata)


def _concluded(found: Check) -> Check:
    """The verdict of all the legs, with the reasons of those that decide it."""
    legs = [(leg.verdict, leg.reason) for leg in (found.densities, found.draws) if leg]
    if found.reason:
        legs.append(("inconclusive", found.reason))
    verdict = overall(own for own, _ in legs)
    return replace(
        found, verdict=verdict, reason=" ".join(why for own, why in legs if own == verdict)
    )
