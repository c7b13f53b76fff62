"""One result or several as the sections of a picture file or a report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..analytic import Posterior
from ..analytic.groups import Experiment, GroupsPosterior
from ..comparisons.ranking import Ranking
from ..display import Result
from ..problems import validation as valid
from ..problems.caching import cached_property
from .drawn import Drawn
from .panels import Panel, View, of_result, of_segments
from .subjects import impossible, solve_if_problem, subject_of, unsuited

MAX_PICTURED = 12
"""The most results of a list that get pictures."""


@dataclass
class Section:
    """A result with its title, if it has one, its pictures, and the sentences that open it."""

    title: str | None
    result: Any
    view: View
    pictures: list[Panel] = field(default_factory=list)

    @cached_property
    def experiment(self) -> Experiment | None:
        """The result as an experiment, if it is a posterior of groups."""
        if not isinstance(self.result, GroupsPosterior):
            return None
        view = self.view
        return self.result.experiment(view.mass, view.lowest, None, view.baseline, view.split)

    @property
    def warnings(self) -> list[str]:
        """The tests that an experiment failed."""
        return list(getattr(self.experiment or self.result, "warnings", []))

    @property
    def headline(self) -> str | None:
        """The sentence to act on."""
        if isinstance(self.result, Ranking):
            return self.result.summary
        return self.experiment.headline if self.experiment else None

    @property
    def verdict(self) -> str | None:
        """The verdict, if the result has one."""
        return getattr(self.result, "verdict", None)


def sections_of(results: Any, titles: Sequence[str] | None, view: View) -> list[Section]:
    """A section for each result. Titled results of the same arms are segments of an experiment."""
    items = list(results) if isinstance(results, list | tuple) else [results]
    if not items:
        raise ValueError("there must be at least one result, but the list is empty")
    names: Sequence[str | None] = [None] * len(items)
    if titles is not None:
        names = [titles] if isinstance(titles, str) else [*map(str, valid.listed("titles", titles))]
        valid.same_length(results=items, titles=names)
    found = [Section(name, _as_result(item), view) for name, item in zip(names, items, strict=True)]
    for section in found[:MAX_PICTURED]:
        section.pictures = of_result(section.result, view)

    segments = {each.title: each.result for each in found if each.title and _has_arms(each.result)}
    if len(segments) > 1 and len({tuple(arms.names) for arms in segments.values()}) == 1:
        found[0].pictures.append(of_segments(segments, view))
        for section in found[1:]:
            if section.title and _has_arms(section.result):
                del section.pictures[2:]  # Its contrasts are in the picture just added.
    return found


def _as_result(item: Any) -> Result:
    result = Drawn.of(item) or solve_if_problem(item)
    if not isinstance(result, Result):
        raise unsuited("a picture", "a result, a problem or what sample returns", item)
    return result


def _has_arms(result: Result) -> bool:
    return (
        isinstance(result, Posterior) and not impossible(result) and bool(subject_of(result).arms)
    )
