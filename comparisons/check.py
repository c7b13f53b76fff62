"""Answer a question twice, and say whether the answers agree."""

from functools import partial
from typing import Any

import numpy as np

from ..analytic.estimation import EFFORTS
from ..display.progress import progress, report
from ..models.settings import Sampler, Settings
from ..models.user import as_problem
from ..problems import Argument, InputError, Problem
from ..problems import validation as valid
from .check_result import Check
from .claims.formula import judge_formula
from .claims.samples import VarName, match_samples
from .findings.draws import judge_draws
from .findings.evidence import ClaimedEvidence, judge_evidence
from .reference import find_reference
from .samples import Samples
from .verdict import Finding

DRAWS = 2500
"""In each chain: enough to catch a shift of 0.1 sd in one parameter."""
DRAWS_OF_MANY, MANY = 1000, 100
"""With more than `MANY` parameters, fewer draws keep the time and the memory down."""


def check(
    problem: Any = None,
    *,
    samples: Any = None,
    var_name: VarName = None,
    claim: Any = None,
    log_evidence: float | None = None,
    log_evidence_se: float | None = None,
    alpha: float = 0.001,
    effort: float = 1,
    draws: int | None = None,
    chains: int = 4,
    tune: int | None = None,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
    progressbar: bool = True,
) -> Check:
    """Set NUTS, or someone's draws, formula or evidence, against the true posterior.

    Parameters
    ----------
    problem
        A `Coin`, a `Die`, a `Rate`, groups of them, or your own `pm.Model`: by default
        that of the enclosing `with model:` block.
    samples
        Draws to judge instead of running NUTS: ArviZ data, a sampler's own result, a file or
        several, a table, a dict, or an array shaped (chain, draw, ...) or (draw, ...).
    var_name
        The variable's name in `samples`; for several, {ours: theirs}; for an array with a
        parameter axis, a list of the variables in the order of that axis.
    claim
        A posterior to judge by its density, with no sampling: a SciPy, PreliZ or PyMC
        distribution, one of our priors, a dict of those, or a log density.
    log_evidence, log_evidence_se
        A log evidence to judge, and its standard error if it is an estimate.
    alpha
        The most often that right draws, or an honest estimate, may be said to disagree.
    effort
        Where there is no exact answer, how much to spend on the reference: 4 takes about four times
        as long, and at least halves its error.
    draws, chains, tune, random_seed, nuts_sampler
        As in `sample`. The default is 2,500 draws a chain, or 1,000 past 100 parameters.
    progressbar
        Whether to show progress, in a terminal or a notebook, once two seconds have passed.

    Returns
    -------
    Check
        The verdict, what it rests on, and the figures behind it.

    Raises
    ------
    NoPosterior
        If the prior rules the data out.
    ValueError
        If the draws or the claim cannot be matched to the problem's parameters.

    Examples
    --------
    >>> import obverse as ob
    >>> coin = ob.Coin(heads=7, tails=3)
    >>> ob.check(coin, random_seed=1).verdict, ob.check(coin, claim="beta(7, 3)").verdict
    ('agree', 'disagree')
    """
    problem, alpha = as_problem(problem), valid.positive("alpha", alpha, 1e-9, 0.5)
    effort = valid.positive("effort", effort, *EFFORTS)
    settings = Settings(
        _default_draws(problem) if draws is None else draws, chains, tune, nuts_sampler
    )
    if samples is None and var_name is not None:
        raise InputError(
            Argument("var_name"), " names draws, but there are no ", Argument("samples")
        )
    if log_evidence is None and log_evidence_se is not None:
        raise InputError(Argument("log_evidence_se"), " needs ", Argument("log_evidence"))
    evidence = None if log_evidence is None else ClaimedEvidence.of(log_evidence, log_evidence_se)
    matched = None if samples is None else match_samples(samples, problem, var_name)
    runs_nuts = matched is None and claim is None and evidence is None
    # Judging someone's work is not meant to be random, so it repeats unless asked not to.
    seed = valid.seed(0 if random_seed is None and not runs_nuts else random_seed)
    rng = np.random.default_rng([seed, 2])

    with progress("Checking", show=progressbar):
        # 1. Find the truth, without a look at the answer that is to be judged.
        for_draws = claim is None and evidence is None
        reference = find_reference(problem, rng, effort, for_draws=for_draws)
        findings: list[Finding] = [*reference.findings]

        # 2. With no one's answer given, NUTS gives one. It must have sampled the right density.
        idata = None
        if runs_nuts and reference.is_proper:
            from ..models.run import run_nuts  # only now is PyMC loaded
            from ..models.sampling import to_idata
            from .findings.densities import judge_model

            report("sampling with NUTS")
            run = run_nuts(problem, settings, seed)
            findings += judge_model(reference.posterior, run)
            matched, idata = Samples.from_run(run), partial(to_idata, run)

        # 3. A formula must be proportional to the posterior. If it is normalised, that gives the
        #    evidence too.
        if claim is not None:
            formula, reference = judge_formula(reference, claim, rng)
            findings.append(formula)

        # 4. An evidence must be within its error, and draws must follow the posterior. Chance can
        #    fail either test, so the two share alpha.
        share = alpha / 2 if evidence and matched else alpha
        if evidence and reference.is_proper:
            findings.append(judge_evidence(reference, evidence, share))
        if matched and reference.is_proper:
            report("testing the draws")
            findings.append(judge_draws(reference, matched, share, rng))

    # 5. The verdict is a function of the findings alone.
    return Check.of(reference, findings, matched, idata, alpha, seed)


def assert_agrees(problem: Any = None, **options: Any) -> Check:
    """`check`, for a test suite.

    Returns
    -------
    Check
        The result, if it is "agree".

    Raises
    ------
    AssertionError
        With the whole report, if the verdict is anything else.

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


def _default_draws(problem: Problem) -> int:
    return DRAWS if sum(each.size for each in problem.parameters) <= MANY else DRAWS_OF_MANY
