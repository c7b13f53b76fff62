"""Sample any problem: NUTS on each component of its posterior, and the draws mixed by weight.

    weight of component c ∝ its prior probability × ∫ prior_c(θ) likelihood(θ) dθ

The integrals are this side's own, by quadrature or by bridge sampling.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..problems import Array, NoPosterior, Problem
from ..problems.caching import cached_property
from .backend.interrupts import interruptible
from .kinds import kind_of
from .kinds.kind import Components, Kind
from .nuts.target import Chains, Target, Values
from .settings import Settings

NEGLIGIBLE = -40.0
"""A component with less log probability than this is not sampled: exp(−40) is 4e-18."""
MAX_DENSITY_CHECKS = 20
"""Only this many of the likeliest targets are set against the PyMC model."""


class DensityCheck(NamedTuple):
    """The log joint at some points, by the PyMC model and by a target that stood in for it."""

    values: Values
    model: Array
    target: Array
    rounding: Array


@dataclass(frozen=True)
class TargetDraws:
    """A target with its draws. Arrays have an entry for each of its components."""

    kind: Kind
    target: Target
    chains: Chains
    groups: Array
    log_factors: Array
    log_weights: Array
    """Each component's posterior probability within its group."""

    @property
    def z(self) -> Array:
        """Shaped (chain, draw, size)."""
        return self.chains.z

    @property
    def log_constants(self) -> Array:
        """log P(component, data), less the log integral of the component's density."""
        return self.log_factors - self.target.normaliser().log_integral

    def log_likelihood(self, z: Array) -> Array:
        """The log probability of each distinct observation: (point, component, observation)."""
        return self.kind.log_likelihood(self.target.constrain(z), self.groups)


@dataclass(frozen=True)
class Run:
    """One seeded run. Its draws are shaped (chain, draw, ...)."""

    problem: Problem
    settings: Settings
    seed: int
    kind: Kind
    targets: list[TargetDraws]
    log_evidence_by_group: Array
    """What the weights were divided by. It is 0 if no group had components to weigh."""

    @cached_property
    def values(self) -> Values:
        """The draws. A point mass appears as the very number that the prior gave."""
        return self._mixed([each.chains.parameters.values for each in self.targets])

    @cached_property
    def unconstrained(self) -> Values:
        """The logits of probabilities and the logs of rates, which do not tie at a bound."""
        return self._mixed([each.chains.parameters.unconstrained for each in self.targets])

    @cached_property
    def z(self) -> Array:
        """Everything that NUTS moved."""
        return np.concatenate([each.z for each in self.targets], axis=-1)

    @cached_property
    def counts(self) -> Array:
        """How often each distinct observation occurs, shaped (group, observation)."""
        return self.kind.counts()

    @cached_property
    def statistics(self) -> Values:
        """The sampler's statistics on the likeliest target, and every kept draw's divergence."""
        diverging = np.zeros((self.settings.chains, self.settings.draws), dtype=bool)
        for each, chosen in zip(self.targets, self._chosen_from_each(), strict=True):
            kept = chosen.any(axis=1).reshape(diverging.shape)
            diverging |= kept & each.chains.statistics.get("diverging", False)
        likeliest = self._by_weight()[:1]
        return (likeliest[0].chains.statistics if likeliest else {}) | {"diverging": diverging}

    def density_checks(self) -> Iterator[DensityCheck]:
        """What NUTS sampled beside the PyMC model, for each target that stood in for it."""
        for each in self._by_weight()[:MAX_DENSITY_CHECKS]:
            if probe := each.target.probe():
                kind = kind_of(probe.problem)
                joint, rounding = kind.log_joint(probe.values)
                # Where θ has rounded onto a bound the model has nothing to say, unless it is
                # zero everywhere.
                rounding = np.where(np.isfinite(joint), rounding + probe.error, np.inf)
                rounding = np.zeros_like(joint) if np.isneginf(joint).all() else rounding
                target = probe.log_joint + kind.log_constant()
                yield DensityCheck(probe.values, joint, target, rounding)

    def _by_weight(self) -> list[TargetDraws]:
        sampled = (each for each in self.targets if each.target.size)
        return sorted(sampled, key=lambda each: -np.exp(each.log_weights).sum())

    @cached_property
    def _chosen(self) -> Array:
        """Each group's component in each draw, counted through all targets: (draw, group)."""
        groups = np.concatenate([each.groups for each in self.targets])
        weights = np.exp(np.concatenate([each.log_weights for each in self.targets]))
        order = np.argsort(groups, kind="stable")
        draws = self.settings.chains * self.settings.draws
        if len(order) == self.kind.groups:  # No group has a choice.
            return np.broadcast_to(order, (draws, len(order)))
        rng = np.random.default_rng([self.seed, 3])
        offered = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        picks = [rng.choice(own, draws, p=weights[own] / weights[own].sum()) for own in offered]
        return np.column_stack(picks)

    def _chosen_from_each(self) -> Iterator[Array]:
        """For each target, whether each (draw, group) comes from it."""
        ends = np.cumsum([len(each.groups) for each in self.targets])
        for each, end in zip(self.targets, ends, strict=True):
            yield (end - len(each.groups) <= self._chosen) & (self._chosen < end)

    def _mixed(self, tables: list[Values]) -> Values:
        """Each draw from its chosen component, given tables shaped (draw or 1, component, ...)."""
        found = {}
        for name in tables[0]:
            mixed = self._picked([table[name] for table in tables])
            shape = mixed.shape[1:] if self.kind.has_group_axis else mixed.shape[2:]
            found[name] = mixed.reshape(self.settings.chains, self.settings.draws, *shape)
        return found

    def _picked(self, arrays: list[Array]) -> Array:
        """One variable, shaped (draw, group, ...), from each target's array of it."""
        chosen, first = self._chosen, arrays[0]
        if len(arrays) == 1 and first.shape[:2] == chosen.shape:
            return first
        mixed, start = np.empty(chosen.shape + first.shape[2:]), 0
        for array, is_from_here in zip(arrays, self._chosen_from_each(), strict=True):
            draws = np.nonzero(is_from_here)[0] % len(array)  # Point masses have a single row.
            mixed[is_from_here] = array[draws, chosen[is_from_here] - start]
            start += array.shape[1]
        return mixed


@interruptible()
def run_nuts(
    problem: Problem, settings: Settings, seed: int, components: list[Components] | None = None
) -> Run:
    """Sample the problem's posterior, or another mixture of `components` for the same groups.

    Raises
    ------
    NoPosterior
        If the prior rules the data out.
    InputError
        If the draws would not fit in memory.
    """
    settings.require_room(sum(parameter.size for parameter in problem.parameters))
    kind, rng = kind_of(problem), np.random.default_rng(seed)
    components = components or kind.components()
    groups = [each.groups[each.target.rows] for each in components]
    factors = [each.log_factors[each.target.rows] for each in components]
    drawn: dict[int, Chains] = {}

    def log_joints(index: int) -> Array:
        """log P(component, data) for one target. A bridge needs draws, which are then kept."""
        target = components[index].target
        integrals = target.log_integrals()
        if integrals is None:
            drawn[index] = target.draw(settings, int(rng.integers(2**32)))
            integrals = target.bridge(drawn[index].z, rng)[0]
        return factors[index] - target.normaliser().log_integral + target.by_component(integrals)

    # Weigh the components, unless each group is one density.
    totals = np.zeros(kind.groups)
    joints = [np.zeros(len(own)) for own in groups]
    has_mixture = sum(map(len, groups)) > kind.groups
    has_point_mass = any(each.target.size == 0 for each in components)
    if has_mixture or has_point_mass:
        joints = [log_joints(index) for index in range(len(components))]
        totals = np.full(kind.groups, -np.inf)
        np.logaddexp.at(totals, np.concatenate(groups), np.concatenate(joints))
        if np.isneginf(totals).any():
            raise NoPosterior.impossible(problem)

    # Sample those that matter.
    targets, held = [], 0
    for index, (target, *_) in enumerate(components):
        weights = joints[index] - totals[groups[index]]
        # A point mass costs nothing to keep, and leaving one observation out may revive it.
        kept = weights > NEGLIGIBLE if target.size else np.ones(len(weights), dtype=bool)
        if kept.any():
            target = target if kept.all() else target.only(kept)
            held += target.size
            settings.require_room(held)
            chains = drawn.get(index) or target.draw(settings, int(rng.integers(2**32)))
            own_groups, own_factors = groups[index][kept], factors[index][kept]
            draws = TargetDraws(kind, target, chains, own_groups, own_factors, weights[kept])
            targets.append(draws)
    return Run(problem, settings, seed, kind, targets, totals)


def adopt(problem: Problem, values: Values) -> Run:
    """A user's own draws of their model, shaped (chain, draw, ...), as a run.

    Raises
    ------
    InputError
        If a draw is outside the model's support, or the problem is not a user's model.
    """
    kind = kind_of(problem)
    chains = kind.adopt(values)
    ((target, groups, factors),) = kind.components()
    settings = Settings(draws=chains.z.shape[1], chains=len(chains.z))
    own = TargetDraws(kind, target, chains, groups, factors, np.zeros(1))
    return Run(problem, settings, 0, kind, [own], np.zeros(1))
