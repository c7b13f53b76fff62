"""How much to sample, and with what."""

from dataclasses import dataclass
from typing import Literal, get_args

from ..problems import validation as valid
from ..problems.priors.record import settle

Sampler = Literal["nutpie", "pymc"]

MAX_VALUES = 100_000_000
"""Chains × draws × parameters in one run."""


@dataclass(frozen=True)
class Settings:
    """The arguments that `pm.sample` takes under the same names. `tune=None` suits the problem."""

    draws: int = 1000
    chains: int = 4
    tune: int | None = None
    nuts_sampler: Sampler = "nutpie"

    def __post_init__(self) -> None:
        settle(
            self,
            draws=valid.count("draws", self.draws, 1, MAX_VALUES),
            chains=valid.count("chains", self.chains, 1, 1000),
            tune=None if self.tune is None else valid.count("tune", self.tune, 20, 1_000_000),
        )
        if self.nuts_sampler not in get_args(Sampler):
            raise ValueError(f"nuts_sampler must be 'nutpie' or 'pymc', not {self.nuts_sampler!r}")

    def require_room(self, parameters: int) -> None:
        """Refuse a run whose draws would not fit in memory."""
        if (values := self.chains * self.draws * parameters) > MAX_VALUES:
            raise ValueError(
                f"{self.chains:,} chains of {self.draws:,} draws of {parameters:,} parameters "
                f"are {values:,} values, past the limit of {MAX_VALUES:,}"
            )
