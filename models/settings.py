"""How much to sample, with what, and whether there is room for it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, get_args

import psutil

from ..problems import Argument, InputError, Remedy
from ..problems import validation as valid
from ..problems.priors.record import settle

Sampler = Literal["nutpie", "pymc"]

MAX_VALUES = 100_000_000
"""Chains × draws × parameters in one run."""
BYTES_PER_DRAW, BYTES_PER_VALUE = 400, 130
"""A check's peak memory: nutpie's statistics, and the copies that transform and judge a value."""
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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
            fault = f" must be 'nutpie' or 'pymc', not {self.nuts_sampler!r}"
            raise InputError(Argument("nuts_sampler"), fault)

    def tuned(self, default: int) -> Self:
        """These settings, with this much tuning unless the user chose another amount."""
        return replace(self, tune=default) if self.tune is None else self

    def require_room(self, parameters: int) -> None:
        """Refuse a run that would not fit in memory, where nutpie would abort the process."""
        asked = f"{self.chains:,} chains of {self.draws:,} draws of "
        asked += valid.counted(parameters, "parameter")
        if (values := self.chains * self.draws * parameters) > MAX_VALUES:
            fault = f"are {values:,} values, past the limit of {MAX_VALUES:,}"
        else:
            steps = self.chains * (self.draws + (self.tune or 0))  # nutpie stores tuning draws too
            needed = steps * (BYTES_PER_DRAW + BYTES_PER_VALUE * parameters)
            if needed < (free := _free_memory()):
                return
            fault = f"need about {needed / 1e9:.2g} GB of memory, but {free / 1e9:.2g} GB is free"
        raise InputError(f"{asked} {fault}: ask for fewer with ", Remedy("draws"))


def _free_memory() -> int:
    """The least that the machine, a container or a limit on this process has left, in bytes."""
    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    if hasattr(process, "rlimit"):
        limits = {psutil.RLIMIT_AS: used.vms, psutil.RLIMIT_DATA: getattr(used, "data", used.rss)}
        for resource, taken in limits.items():
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - taken)
    for path in filter(Path.exists, map(Path, _CONTAINER_LIMITS)):
        if (text := path.read_text().strip()).isdigit():
            room.append(int(text) - used.rss)
    return max(int(min(room)), 0)
