"""A summary of NUTS draws that needs no exact answer."""

import math
from typing import Any

import numpy as np

from ..analytic.posterior import MAX_ROWS
from ..comparisons.health import MAX_DIVERGENT, MAX_RHAT, MIN_ESS
from ..display import Block, Result, Table, interval, number, percent, plain
from ..models.diagnostics import ess, rhat
from ..problems import Array, Coins, Die, Problem


class DrawsSummary(Result):
    """The mean, sd, interval and diagnostics of each parameter."""

    def __init__(self, problem: Problem, idata: Any, seed: int) -> None:
        self.problem, self.seed = problem, seed
        posterior = idata["posterior"]
        self.variables: dict[str, Array] = {
            name: posterior[name].values for name in ("theta", "mu", "rho") if name in posterior
        }
        self.chains, self.draws = self.variables["theta"].shape[:2]
        self.divergences = int(idata["sample_stats"]["diverging"].sum())

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """One row for each parameter, unrounded."""
        labels = self.problem.faces if isinstance(self.problem, Die) else ()
        labels = self.problem.names if isinstance(self.problem, Coins) else labels
        table: dict[str, list[Any]] = {}
        for name, draws in self.variables.items():
            figures = _figures(draws, mass)
            ends = figures.pop("eti")
            names = [f"{name}[{label}]" for label in labels] if draws.ndim > 2 else [name]
            figures |= {"eti_low": ends[..., 0], "eti_high": ends[..., 1]}
            table.setdefault("parameter", []).extend(names)
            for key, values in figures.items():
                table.setdefault(key, []).extend(np.ravel(values).tolist())
        return table

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        problem = self.problem
        figures = {name: _figures(draws, mass) for name, draws in self.variables.items()}
        summary = {**problem.to_dict()}
        if isinstance(problem, Coins):
            summary["pooling"] = problem.pooling
            summary |= {"rho_prior": str(problem.rho_prior)} if "rho" in figures else {}
        health = [np.hstack([one[key] for one in figures.values()]) for key in ("rhat", "ess")]
        summary |= {"mass": mass, **figures.pop("theta"), **figures}
        summary |= {key: getattr(self, key) for key in ("chains", "draws", "divergences")}
        return dict(plain({**summary, "random_seed": self.seed, "notes": self._cautions(*health)}))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        table = self.columns(mass)
        every = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        shared = [row for row in every if not row["parameter"].startswith("theta")]
        rows = [_cells(row) for row in (shared + every[: len(every) - len(shared)])[:MAX_ROWS]]
        ends = f"{percent(mass)} equal-tailed"
        header = ("parameter", "mean", "MC error", "sd", ends, "ESS", "R-hat")
        return [
            str(self.problem),
            Table(header, rows, omitted=len(every) - len(rows)),
            f"NUTS: {self.chains:,} x {self.draws:,} draws, {self.divergences:,} divergent, "
            f"seed {self.seed}.",
            *self._cautions(np.array(table["rhat"]), np.array(table["ess"])),
        ]

    def _cautions(self, rhats: Array, sizes: Array) -> list[str]:
        """Signs of trouble. A constant, such as a point mass, has no diagnostics."""
        signs = []
        if (share := self.divergences / (self.chains * self.draws)) > MAX_DIVERGENT:
            signs.append(f"{share:.0%} of them diverged")
        if (rhats > MAX_RHAT).any():
            signs.append(f"R-hat reaches {np.nanmax(rhats):.3f}")
        if (least := np.nanmin([*sizes, self.chains * self.draws])) < MIN_ESS:
            signs.append(f"they are worth only {least:.0f} independent ones")
        return [f"Do not rely on these draws: {', and '.join(signs)}."] if signs else []


def _figures(draws: Array, mass: float) -> dict[str, Any]:
    """Each figure of a variable, in the shape of one draw."""
    scalars = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
    sizes, rhats = (np.reshape([*map(f, scalars)], draws.shape[2:]) for f in (ess, rhat))
    # Measured from one of the draws, a constant has an sd of exactly 0.
    offsets = draws - draws[0, 0]
    std = offsets.std(axis=(0, 1))
    ends = np.quantile(draws, [(1 - mass) / 2, (1 + mass) / 2], (0, 1), method="inverted_cdf")
    return {
        "mean": draws[0, 0] + offsets.mean(axis=(0, 1)),
        "mcse": std / np.sqrt(sizes),
        "std": std,
        "eti": np.moveaxis(ends, 0, -1),
        "ess": sizes,
        "rhat": rhats,
    }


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
