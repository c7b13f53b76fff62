"""Sample a problem: NUTS on each smooth part of its posterior, and the parts mixed by weight.

The weights come from this side's own integrals of its own densities.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ...problems import Array, Coins, Die, Problem
from ..diagnostics import ess, rhat
from ..evidence.bridge import bridge
from ..settings import Settings
from .parts import Atoms, atoms, outcome_counts, targets
from .sampler import Chains, run_nuts
from .target import Target, Values

NEGLIGIBLE = -40.0
"""An alternative with less log probability than this is not sampled."""


@dataclass(frozen=True)
class Part:
    """A target with its draws."""

    target: Target
    log_prior: float
    chains: Chains
    seed: int

    @cached_property
    def logits(self) -> Values:
        """Each variable, shaped (chain × draw, alternative, ...)."""
        return self.target.logits(self.chains.z.reshape(-1, self.target.size))

    @cached_property
    def bridged(self) -> tuple[Array, Array]:
        """log P(alternative, data) by bridge sampling, and its variance."""
        target = self.target
        masses, variances = bridge(target.density, self.chains.z, np.random.default_rng(self.seed))
        joint = self.log_prior + target.log_constants()[0] + target.by_alternative(masses)
        return joint, target.by_alternative(variances)


class Run:
    """One seeded run. `values` and `logits` hold each variable, shaped (chain, draw, ...)."""

    def __init__(self, problem: Problem, settings: Settings, seed: int) -> None:
        self.problem, self.settings, self.seed = problem, settings, seed
        self.atoms: Atoms = atoms(problem)
        self.counts = outcome_counts(problem)
        self._rng = np.random.default_rng(seed)
        settings.require_room(max(self.counts.size // (1 if isinstance(problem, Die) else 2), 1))
        self.log_totals = np.zeros(len(self.counts))
        """What each group's weights were divided by, if it has several alternatives."""
        self.parts, self.log_weights = self._sample_parts()
        """`log_weights` has an array for each part's alternatives, then one for the atoms."""

    @cached_property
    def logits(self) -> Values:
        """The draws as logits, which do not tie at 0 or 1."""
        tables = [part.logits for part in self.parts]
        if self.atoms.values.size:
            tables.append({"theta": logit(self._per_alternative(self.atoms.values))})
        return {name: self._mixed([table[name] for table in tables]) for name in tables[0]}

    @cached_property
    def values(self) -> Values:
        """The draws. A point mass appears as the very number that the prior gave."""
        if not self.atoms.values.size:
            return {name: expit(logits) for name, logits in self.logits.items()}
        smooth = [expit(part.logits["theta"]) for part in self.parts]
        return {"theta": self._mixed([*smooth, self._per_alternative(self.atoms.values)])}

    @cached_property
    def statistics(self) -> Values:
        """The statistics of the likeliest part, and the divergences of every draw kept."""
        shape = self.settings.chains, self.settings.draws
        diverging, start = np.zeros(shape, dtype=bool), 0
        for part in self.parts:
            stop = start + len(part.target.owners)
            kept = ((start <= self._chosen) & (self._chosen < stop)).any(axis=1).reshape(shape)
            diverging, start = diverging | (kept & part.chains.statistics["diverging"]), stop
        if not self.parts:
            return {"diverging": diverging}
        likeliest = int(np.argmax([np.exp(weights).sum() for weights in self.log_weights[:-1]]))
        return self.parts[likeliest].chains.statistics | {"diverging": diverging}

    def diagnostics(self) -> tuple[float, float]:
        """The largest R-hat and the smallest ESS of anything that NUTS moved."""
        columns = [z for part in self.parts for z in np.moveaxis(part.chains.z, -1, 0)]
        return np.max([1, *map(rhat, columns)]), np.min([np.inf, *map(ess, columns)])

    @property
    def owners(self) -> list[Array]:
        """The group of each alternative, laid out as `log_weights`."""
        return self._owners([part.target for part in self.parts])

    def total(self, log_terms: list[Array], owners: list[Array]) -> Array:
        """The log of each group's sum over its alternatives."""
        terms = np.concatenate(log_terms)
        totals = np.full((len(self.counts), *terms.shape[1:]), -np.inf)
        np.logaddexp.at(totals, np.concatenate(owners), terms)
        return totals

    def _owners(self, smooth: list[Target]) -> list[Array]:
        for_atoms = np.tile(np.arange(len(self.counts)), len(self.atoms.values))
        return [*(target.owners for target in smooth), for_atoms]

    def _sample_parts(self) -> tuple[list[Part], list[Array]]:
        found = targets(self.problem)
        at_atoms = self.atoms.log_joint(self.counts).ravel()
        owners = self._owners([target for _, target in found])
        if found and sum(map(len, owners)) == len(self.counts):  # nothing to weigh
            return [self._part(*found[0])], [np.zeros(len(self.counts)), at_atoms]

        joints, early = [], {}
        for index, (weight, target) in enumerate(found):
            if (masses := target.log_masses()) is None:
                early[index] = self._part(weight, target)
                joints.append(early[index].bridged[0])
            else:
                constants = np.log(weight) + target.log_constants()[0]
                joints.append(constants + target.by_alternative(masses))
        totals = self.log_totals = self.total([*joints, at_atoms], owners)
        if np.isneginf(totals).any():
            raise ValueError(
                f"{self.problem} The prior gives these data no probability: "
                "the evidence is 0, and there is no posterior."
            )

        parts, log_weights = [], []
        for index, (weight, target) in enumerate(found):
            shares = joints[index] - totals[target.owners]
            if (kept := shares > NEGLIGIBLE).any():
                parts.append(early.get(index) or self._part(weight, target.only(kept)))
                log_weights.append(shares[kept])
        return parts, [*log_weights, at_atoms - totals[owners[-1]]]

    def _part(self, weight: float, target: Target) -> Part:
        self.settings.require_room(target.size)
        for_nuts, for_bridge = self._rng.integers(2**32, size=2).tolist()
        return Part(target, np.log(weight), run_nuts(target, self.settings, for_nuts), for_bridge)

    @cached_property
    def _chosen(self) -> Array:
        """The alternative that each group takes in each draw, shaped (chain × draw, group)."""
        owners, weights = np.concatenate(self.owners), np.exp(np.concatenate(self.log_weights))
        draws = self.settings.chains * self.settings.draws
        order = np.argsort(owners, kind="stable")
        if len(order) == len(self.counts):
            return np.broadcast_to(order, (draws, len(order)))
        offered = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
        picks = [
            self._rng.choice(own, draws, p=weights[own] / weights[own].sum()) for own in offered
        ]
        return np.column_stack(picks)

    def _per_alternative(self, values: Array) -> Array:
        return np.repeat(values, len(self.counts), axis=0)[None]

    def _mixed(self, tables: list[Array]) -> Array:
        """Each draw from its chosen alternative, given (draw or 1, alternative, ...) tables."""
        chosen, start = self._chosen, 0
        mixed = np.empty(chosen.shape + tables[0].shape[2:])
        for table in tables:
            rows, groups = np.nonzero((start <= chosen) & (chosen < start + table.shape[1]))
            mixed[rows, groups] = table[rows % len(table), chosen[rows, groups] - start]
            start += table.shape[1]
        separate = isinstance(self.problem, Coins) and self.problem.pooling == "none"
        shape = mixed.shape[1 if separate else 2 :]
        return mixed.reshape(self.settings.chains, self.settings.draws, *shape)
