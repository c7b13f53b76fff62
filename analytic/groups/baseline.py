"""Every group of an experiment against its baseline, by each measure that suits the data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...problems import Array, NoExactAnswer
from ..ordering import (
    Contrast,
    ContrastEstimates,
    GapMeasure,
    UndefinedContrast,
    contrast_estimates,
)
from .compared import Compared


class AgainstBaseline:
    """Contrasts of the groups at the indices `others` with the group called `baseline`."""

    def __init__(self, arms: Compared, baseline: str, others: Array, mass: float) -> None:
        self._arms, self._mass = arms, mass
        self.baseline, self.others = baseline, others
        self.names = [arms.problem.names[j] for j in others.tolist()]
        self.notes: dict[str, str] = {}
        """Why a measure was left out, for each that has been."""

    def contrasts(self, name: str) -> dict[str, Contrast]:
        """One group's whole distributions, by the name of each measure."""
        found = self._each_measure(lambda m: self._arms.contrast(m, self.baseline, name))
        return {measure.name: contrast for measure, contrast in found.items()}

    def estimates(self, most: int | None = None) -> dict[GapMeasure, ContrastEstimates]:
        """For each measure, the estimates of the first groups."""
        if not self.names:
            return {}
        (base,) = self._arms.members([self._arms.problem.index(self.baseline)])
        batch = self._arms.batch(self.others[:most])
        return self._each_measure(
            lambda m: contrast_estimates(m, self.baseline, self.names, base, batch, self._mass)
        )

    def exported(self) -> tuple[list[Any], dict[str, dict[str, Any]]]:
        """P(above the baseline), and each measure's estimates: None for a group that has none."""
        chances: list[Any] = []
        by_measure = {}
        for measure, estimates in self.estimates().items():
            table = np.full((len(estimates), len(self._arms.has_data)), np.nan)
            table[:, self.others] = estimates
            columns = dict(zip(estimates._fields, or_none(table), strict=True))
            p_higher = columns.pop("p_higher")
            chances = chances or p_higher
            by_measure[measure.name] = columns
        return chances, by_measure

    def _each_measure(self, compute: Callable[[GapMeasure], Any]) -> dict[GapMeasure, Any]:
        """Something of each measure. One that has no answer is left out, with a note."""
        found = {}
        for measure in self._arms.likelihood.measures:
            try:
                found[measure] = compute(measure)
            except (NoExactAnswer, UndefinedContrast) as refusal:
                note = f"No {measure.name.replace('_', ' ')}: {refusal}."
                self.notes.setdefault(measure.name, note)
        return found


def or_none(values: Array) -> Any:
    """An array as lists, with None for NaN."""
    return np.where(np.isnan(values), np.array(None), values).tolist()
