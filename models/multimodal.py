"""Sample every mode of a user's model, which one run of NUTS would not.

A chain does not cross a valley, and chains that start together all find the same mode. So after a
first run:

1. L-BFGS climbs from dispersed starts.
2. A short chain sets out from each peak that lies outside the draws so far.
3. If it stays apart from them, it has found another mode.
4. Each mode is then sampled on its own, and the draws are mixed by their bridge-sampled masses.
"""

import warnings
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..problems import Array, InputError
from ..problems.density import DensityProblem
from .kinds.kind import Components
from .nuts.user_model.target import ModelTarget
from .run import Run, run_nuts

CLIMBS = 32
"""They miss a mode that draws a tenth of all starts once in 30 searches."""
MAX_MODES = 8
"""Of more modes than this, each of which draws an equal share, the climbs would often miss one."""
_NEGLIGIBLE = 30.0
"""A peak this many nats below a typical draw would have to be e^20 times as wide to matter."""
_APART = 2.5
"""Two like normals whose means differ by this many times the sum of their sd have a valley of 2.4
nats between them. NUTS crosses any that is shallower."""
_TRIAL_TUNE, _TRIAL_DRAWS = 200, 100
"""The short chain from a peak. It must find its mode's mean and sd only roughly."""


def with_every_mode(run: Run) -> Run:
    """The run itself if it has found the only mode; otherwise a new one that covers them all."""
    problem, target = run.problem, run.targets[0].target
    if not (isinstance(problem, DensityProblem) and isinstance(target, ModelTarget)):
        return run
    if problem.discrete or run.settings.draws < _TRIAL_DRAWS:
        return run
    modes = _find_modes(problem, target, run)
    if len(modes) == 1:
        return run
    if len(modes) > MAX_MODES:
        _warn(f"The posterior has over {MAX_MODES} separate modes, and they cover only some.")
        return run

    targets = [target.starting_from(problem.constrain(draws)) for draws in modes]
    components = [Components.single(each) for each in targets]
    mixed = run_nuts(problem, run.settings, run.seed, components)
    found = [each.z.reshape(-1, target.size) for each in mixed.targets]
    if not all(_are_apart(*pair) for pair in combinations(found, 2)):
        _warn("The posterior has several modes, which the chains cross only now and then.")
        return run
    return mixed


def _find_modes(problem: DensityProblem, target: ModelTarget, run: Run) -> list[Array]:
    """Some draws from each mode, as rows on the real line."""
    rng = np.random.default_rng([run.seed, 4])
    modes: list[Array] = []
    for chain in run.z:
        _add(modes, chain)
    typical = np.nanmedian(problem.log_density(run.z[:, -10:].reshape(-1, target.size)))
    trial = replace(run.settings, draws=_TRIAL_DRAWS, chains=1, tune=_TRIAL_TUNE)
    # A peak may lie far from its own draws, as in a hierarchy. A climb from them shows which it is.
    tried = [*target.climb(run.z[:, -1])]
    peaks = target.climb(problem.starting_points(CLIMBS, rng))
    for peak in peaks[problem.log_density(peaks) > typical - _NEGLIGIBLE]:
        is_covered = any(_is_within(peak, draws) for draws in modes)
        is_repeated = any((np.abs(peak - other) < modes[0].std(axis=0)).all() for other in tried)
        if is_covered or is_repeated:
            continue
        tried.append(peak)
        try:
            from_peak = target.starting_from(problem.constrain(peak[None]))
            _add(modes, from_peak.draw(trial, int(rng.integers(2**32))).z[0])
        except InputError:  # NUTS cannot start there, as on the edge of the support.
            continue
        if len(modes) > MAX_MODES:
            break
    return modes


def _add(modes: list[Array], chain: Array) -> None:
    """Count a chain as a new mode if it is apart from all the others. A stuck one shows none."""
    moves = np.isfinite(chain).all() and np.ptp(chain, axis=0).all()
    if not modes or (moves and all(_are_apart(chain, draws) for draws in modes)):
        modes.append(chain)


def _are_apart(first: Array, second: Array) -> bool:
    gaps = np.abs(first.mean(axis=0) - second.mean(axis=0))
    return bool((gaps > _APART * (first.std(axis=0) + second.std(axis=0))).any())


def _is_within(point: Array, draws: Array) -> bool:
    return bool(((draws.min(axis=0) <= point) & (point <= draws.max(axis=0))).all())


def _warn(reason: str) -> None:
    warnings.warn(f"these draws may be wrong. {reason} Try ob.estimate.", stacklevel=4)
