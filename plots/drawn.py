"""The ArviZ data that `sample` returns, as a result that needs no exact answer."""

import json
import math
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np

from ..analytic.summary import MAX_ROWS
from ..display import Block, Result, Table, interval, number, percent, plain
from ..problems import Array
from ..problems.caching import cached_property
from .subjects import entry_of

_HYPERPARAMETERS = ("mu", "rho")


@dataclass(frozen=True, repr=False, eq=False)
class Drawn(Result):
    """Draws with no exact answer beside them: a (chain, draw) array for each scalar."""

    idata: Any
    problem: str
    random_seed: str | None
    scalars: list[str]
    """Each scalar's name as ArviZ writes it."""
    values: list[Array]
    main_count: int
    """How many of the scalars come before the hyperparameters, mu and rho."""
    variable: str | None
    """The variable that all of those belong to, if there is only one."""

    @classmethod
    def of(cls, idata: Any) -> Self | None:
        """Read the posterior group, if `idata` is ArviZ data that has one."""
        group: Any = getattr(idata, "posterior", None)
        stored = [str(name) for name in getattr(group, "data_vars", ())]
        if not stored:
            return None
        # Beside its parameters, a model may store its logits. Older files do not list the former.
        by_default = ["theta", *_HYPERPARAMETERS] if "logit_theta" in stored else stored
        parameters = json.loads(group.attrs.get("parameters", "[]")) or by_default
        names = [name for name in parameters if name in stored]
        hyperparameters = _HYPERPARAMETERS if {*names} == {"theta", *_HYPERPARAMETERS} else ()
        main = [name for name in names if name not in hyperparameters]
        scalars, values = [], []
        for name in [*main, *hyperparameters]:
            array = group[name].transpose("chain", "draw", ...)
            labels = product(*(map(str, array[dim].values) for dim in array.dims[2:]))
            scalars += [f"{name}[{', '.join(each)}]" if each else name for each in labels]
            by_scalar = array.values.reshape(*array.shape[:2], -1)
            values += list(np.moveaxis(by_scalar, -1, 0))
        problem = group.attrs.get("problem", "Draws.")
        seed = group.attrs.get("random_seed")
        variable = main[0] if len(main) == 1 else None
        main_count = len(scalars) - len(hyperparameters)
        return cls(idata, problem, seed, scalars, values, main_count, variable)

    @cached_property
    def names(self) -> list[str]:
        """A short name for each scalar: a face or a group goes by its own."""
        return [*map(entry_of, self.scalars)] if self.variable else self.scalars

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
        figures = {**self._figures, "eti_low": low, "eti_high": high}
        return {"parameter": self.scalars, **{k: v.tolist() for k, v in figures.items()}}

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        ends = np.array([self.eti(j, mass) for j in range(len(self.values))])

        def figures(where: int | slice) -> dict[str, Any]:
            return {key: column[where] for key, column in {**self._figures, "eti": ends}.items()}

        chains, draws = self.values[0].shape
        is_scalar = self.scalars[0] == self.variable
        summary = {"mass": mass, **figures(0 if is_scalar else slice(self.main_count))}
        if not self.variable:
            summary["names"] = self.scalars
        for j in range(self.main_count, len(self.scalars)):
            summary[self.scalars[j]] = figures(j)
        summary |= {"chains": chains, "draws": draws, "divergences": self.divergences}
        return dict(plain({**summary, "notes": self._cautions()}))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        table = self.columns(mass)
        count = len(self.values)
        shown = [*range(self.main_count, count), *range(self.main_count)][:MAX_ROWS]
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
        from ..models.health import ess, rhat

        # Measured from one of the draws, a constant has an sd of exactly 0.
        mean = np.array([x[0, 0] + (x - x[0, 0]).mean() for x in self.values])
        std = np.array([(x - x[0, 0]).std() for x in self.values])
        sizes = np.array([ess(x) for x in self.values])
        rhats = np.array([rhat(x) for x in self.values])
        return {"mean": mean, "mcse": std / np.sqrt(sizes), "std": std, "ess": sizes, "rhat": rhats}

    def _cautions(self) -> list[str]:
        """Signs of trouble. A constant, such as a point mass, has no diagnostics."""
        from ..models.health import Health

        moving = {n: x for n, x in zip(self.scalars, self.values, strict=True) if np.ptp(x) > 0}
        fault = Health.of(moving, self.divergences).fault if moving else None
        return [f"Do not rely on these draws. {fault}"] if fault else []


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
