"""The ArviZ data that `sample` returns, as a result that needs no exact answer."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..analytic.posterior import MAX_ROWS
from ..models.health import MAX_DIVERGENT, MAX_RHAT, MIN_ESS
from ..display import Block, Result, Table, interval, number, percent, plain
from ..problems import Array


@dataclass(frozen=True, repr=False, eq=False)
class Drawn(Result):
    """Draws with no exact answer beside them: a (chain, draw) array for each scalar."""

    idata: Any
    problem: str
    random_seed: str | None
    labels: list[str]
    """The faces or groups along theta, which a coin has none of."""
    shared: list[str]
    """The parameters that the groups share, whose values come after theta's."""
    values: list[Array]

    @classmethod
    def of(cls, idata: Any) -> Self | None:
        """Read the posterior group, if `idata` is ArviZ data with draws of theta."""
        group = getattr(idata, "posterior", None)
        if group is None or "theta" not in getattr(group, "data_vars", ()):
            return None
        theta = group["theta"].transpose("chain", "draw", ...)
        labels = [] if theta.ndim == 2 else list(map(str, theta[theta.dims[2]].values))
        shared = [name for name in ("mu", "rho") if name in group.data_vars]
        values = [*np.moveaxis(np.atleast_3d(theta.values), -1, 0)]
        values += [group[name].transpose("chain", "draw").values for name in shared]
        problem, seed = group.attrs.get("problem", "Draws."), group.attrs.get("random_seed")
        return cls(idata, problem, seed, labels, shared, values)

    @property
    def names(self) -> list[str]:
        """A name for each scalar."""
        return [*(self.labels or ["theta"]), *self.shared]

    @property
    def rates(self) -> int:
        """How many of the scalars, from the first, belong to theta."""
        return len(self.labels) or 1

    @property
    def divergences(self) -> int:
        """How many transitions are recorded as divergent."""
        return int(np.sum(getattr(getattr(self.idata, "sample_stats", None), "diverging", 0)))

    def eti(self, index: int, mass: float) -> Array:
        """The equal-tailed interval of one scalar's draws."""
        levels = [(1 - mass) / 2, (1 + mass) / 2]
        return np.asarray(np.quantile(self.values[index], levels, method="inverted_cdf"))

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """One row for each scalar, unrounded."""
        low, high = np.transpose([self.eti(j, mass) for j in range(len(self.values))])
        thetas = [f"theta[{label}]" for label in self.labels] or ["theta"]
        figures = {**self._figures, "eti_low": low, "eti_high": high}
        return {"parameter": thetas + self.shared, **{k: v.tolist() for k, v in figures.items()}}

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        ends = np.array([self.eti(j, mass) for j in range(len(self.values))])

        def figures(where: int | slice) -> dict[str, Any]:
            return {key: column[where] for key, column in {**self._figures, "eti": ends}.items()}

        chains, draws = self.values[0].shape
        summary = {"mass": mass, **figures(slice(self.rates) if self.labels else 0)}
        summary |= {name: figures(j) for j, name in enumerate(self.shared, self.rates)}
        summary |= {"chains": chains, "draws": draws, "divergences": self.divergences}
        return dict(plain({**summary, "notes": self._cautions()}))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        table, count = self.columns(mass), len(self.values)
        shown = [*range(self.rates, count), *range(self.rates)][:MAX_ROWS]
        rows = [_cells({key: column[j] for key, column in table.items()}) for j in shown]
        ends = f"{percent(mass)} equal-tailed"
        header = ("parameter", "mean", "MC error", "sd", ends, "ESS", "R-hat")
        chains, draws = self.values[0].shape
        seed = f", seed {self.random_seed}" if self.random_seed else ""
        return [
            self.problem,
            Table(header, rows, omitted=count - len(rows)),
            f"NUTS: {chains:,} x {draws:,} draws, {self.divergences:,} divergent{seed}.",
            *self._cautions(),
        ]

    @cached_property
    def _figures(self) -> dict[str, Array]:
        from ..models.diagnostics import ess, rhat

        # Measured from one of the draws, a constant has an sd of exactly 0.
        mean = np.array([x[0, 0] + (x - x[0, 0]).mean() for x in self.values])
        std = np.array([(x - x[0, 0]).std() for x in self.values])
        sizes, rhats = (np.array([*map(f, self.values)]) for f in (ess, rhat))
        return {"mean": mean, "mcse": std / np.sqrt(sizes), "std": std, "ess": sizes, "rhat": rhats}

    def _cautions(self) -> list[str]:
        """Signs of trouble. A constant, such as a point mass, has no diagnostics."""
        signs, total, rhats = [], self.values[0].size, self._figures["rhat"]
        if (share := self.divergences / total) > MAX_DIVERGENT:
            signs.append(f"{share:.0%} of them diverged")
        if (rhats > MAX_RHAT).any():
            signs.append(f"R-hat reaches {np.nanmax(rhats):.3f}")
        if (least := np.nanmin([*self._figures["ess"], total])) < MIN_ESS:
            signs.append(f"they are worth only {least:.0f} independent ones")
        return [f"Do not rely on these draws: {', and '.join(signs)}."] if signs else []


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    def defined(key: str, style: str) -> str:
        return "none" if math.isnan(row[key]) else format(row[key], style)

    sd = row["std"]
    return (
        row["parameter"],
        number(row["mean"], sd),
        defined("mcse", ".2g"),
        f"{sd:.3g}",
        interval((row["eti_low"], row["eti_high"]), sd),
        defined("ess", ",.0f"),
        defined("rhat", ".3f"),
    )
