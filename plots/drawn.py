"""The ArviZ data that `sample` returns, as a result with a table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..analytic.posterior import MAX_ROWS
from ..display import Block, Result, Table, interval, number, percent, plain
from ..problems import Array


@dataclass(frozen=True, repr=False, eq=False)
class Drawn(Result):
    """Draws with no exact answer beside them: a (chain, draw) array for each scalar."""

    problem: str
    random_seed: str | None
    names: list[str]
    values: list[Array]
    rates: int
    """How many of the scalars, from the first, belong to theta."""

    @classmethod
    def of(cls, idata: Any) -> Self | None:
        """Read the posterior group, if `idata` is ArviZ data with draws of theta."""
        group = getattr(idata, "posterior", None)
        if group is None or "theta" not in getattr(group, "data_vars", ()):
            return None
        theta = group["theta"].transpose("chain", "draw", ...)
        names = ["theta"] if theta.ndim == 2 else list(map(str, theta[theta.dims[2]].values))
        values = list(np.moveaxis(theta.values.reshape(*theta.shape[:2], len(names)), -1, 0))
        shared = [name for name in ("mu", "rho") if name in group.data_vars]
        return cls(
            group.attrs.get("problem", "Draws."),
            group.attrs.get("random_seed"),
            names + shared,
            values + [group[name].values for name in shared],
            len(names),
        )

    def eti(self, index: int, mass: float) -> Array:
        """The equal-tailed interval of one scalar's draws."""
        return np.asarray(np.quantile(self.values[index], [(1 - mass) / 2, (1 + mass) / 2]))

    def to_dict(self) -> dict[str, Any]:
        means = [values.mean() for values in self.values]
        return dict(plain({"problem": self.problem, "names": self.names, "mean": means}))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        from ..models.diagnostics import ess, rhat

        rows = []
        for j in [*range(min(self.rates, MAX_ROWS)), *range(self.rates, len(self.names))]:
            x, sd = self.values[j], self.values[j].std()
            estimates = number(x.mean(), sd), f"{sd:.3g}", interval(self.eti(j, mass), sd)
            health = (f"{rhat(x):.3f}", f"{ess(x):,.0f}") if np.ptp(x) else ("none", "none")
            rows.append((self.names[j], *estimates, *health))
        header = ("parameter", "mean", "sd", f"{percent(mass)} equal-tailed", "R-hat", "ESS")
        chains, draws = self.values[0].shape
        return [
            self.problem,
            Table(header, rows, omitted=len(self.names) - len(rows)),
            f"Chains x draws: {chains:,} x {draws:,}. They were not set against the exact answer.",
        ]
