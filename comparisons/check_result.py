"""What a check found."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ..analytic import Posterior
from ..analytic.summary import unit_of
from ..display import Block, Result, Table, number, plain, technical
from ..models.choice import what_is_sampled, why_reparameterised
from ..problems import Problem
from ..problems.caching import cached_property
from .findings.draws import DrawsFinding
from .findings.estimates import SummaryRow, estimates
from .findings.evidence import EvidenceFinding
from .findings.scores import ScoredDraws
from .reference import Basis, Evidence, Reference
from .samples import Samples
from .verdict import DensityFinding, Finding, Verdict, conclude

if TYPE_CHECKING:
    import pandas as pd

    from ..models.backend.arviz import InferenceData

MAX_SHOWN, WORST_SHOWN = 8, 4
"""With more scalars than the first, only the worst are printed. `table` holds them all."""

AnyFinding = TypeVar("AnyFinding", bound=Finding)


@dataclass(frozen=True, repr=False, eq=False)
class Check(Result):
    """A verdict, with its reason and the figures behind it. It is true only if it is "agree".

    Attributes
    ----------
    verdict, reason
        "agree", "disagree" or "inconclusive", and why.
    reference
        What the verdict rests on: "exact", "importance sampling", "tempering" or "none".
    findings
        What each test found. `densities`, `draws` and `evidence` pick them out.
    posterior
        The exact answer, if there is one.
    """

    verdict: Verdict
    reason: str
    problem: Problem
    reference: Basis
    findings: tuple[Finding, ...]
    alpha: float
    random_seed: int
    posterior: Posterior | None = None
    samples: Samples | None = None
    _evidence: Evidence = field(default_factory=Evidence)
    _idata: Callable[[], Any] | None = None

    @classmethod
    def of(
        cls,
        reference: Reference,
        findings: Sequence[Finding],
        samples: Samples | None,
        idata: Callable[[], Any] | None,
        alpha: float,
        seed: int,
    ) -> Self:
        """The verdict that follows from these findings."""
        # Draws can show the reference to be unsound, and are then judged without it.
        draws = _first(findings, DrawsFinding)
        basis = draws.reference if draws else reference.basis
        evidence = reference.evidence if basis == reference.basis else Evidence()
        found = conclude(findings)
        return cls(
            verdict=found.verdict,
            reason=found.reason,
            problem=reference.problem,
            reference=basis,
            findings=tuple(findings),
            alpha=alpha,
            random_seed=seed,
            posterior=reference.posterior,
            samples=samples,
            _evidence=evidence,
            _idata=idata,
        )

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    @property
    def densities(self) -> DensityFinding | None:
        """What a comparison of densities found: a claim's, or the PyMC model's."""
        found = [each for each in self.findings if isinstance(each, DensityFinding)]
        return min(found, key=lambda each: each.verdict != self.verdict, default=None)

    @property
    def draws(self) -> DrawsFinding | None:
        """What the tests of the draws found."""
        return _first(self.findings, DrawsFinding)

    @property
    def evidence(self) -> EvidenceFinding | None:
        """What the test of a claimed log evidence found."""
        return _first(self.findings, EvidenceFinding)

    @property
    def sampled(self) -> str | None:
        """What NUTS ran on, if this check ran it: the model as written, or else what and why."""
        return what_is_sampled(self.problem) if self._idata else None

    @property
    def rhat(self) -> float:
        """The largest R-hat."""
        return self.draws.rhat if self.draws else math.nan

    @property
    def ess(self) -> float:
        """The smallest effective sample size, for a mean or a variance."""
        return self.draws.ess if self.draws else math.nan

    @property
    def divergences(self) -> int | None:
        """The number of divergent transitions, if the draws recorded it."""
        return self.draws.divergences if self.draws else None

    @property
    def detectable_shift(self) -> float:
        """The smallest shift, in posterior sd, that would be caught 95% of the time."""
        return self.draws.detectable_shift if self.draws else math.nan

    @property
    def closed_form_gap(self) -> float | None:
        """How far a closed form and its quadrature are apart, where both apply."""
        first = _first(self.findings, DensityFinding)
        return first.closed_form_gap if first else None

    @property
    def log_evidence(self) -> float | None:
        """The reference's log evidence, or the one that follows from a normalised claim."""
        return None if math.isnan(self._evidence.value) else self._evidence.value

    @property
    def log_evidence_se(self) -> float | None:
        """The standard error of `log_evidence`, which is 0 unless that is an estimate."""
        return None if self.log_evidence is None else self._evidence.se

    @property
    def scalars(self) -> list[ScoredDraws]:
        """Each scalar's draws, with its marginal in the reference and its normal scores."""
        return self.draws.scalars if self.draws else []

    def worst(self, count: int = 1) -> list[ScoredDraws]:
        """The scalars whose draws fit least well, the worst first."""
        return [self.scalars[j] for j in self.draws.ranking[:count]] if self.draws else []

    @cached_property
    def idata(self) -> "InferenceData | None":
        """The NUTS draws as ArviZ data, if this check made them."""
        return self._idata() if self._idata else None

    @cached_property
    def table(self) -> "pd.DataFrame":
        """The reference's figures against the draws', indexed by parameter and statistic."""
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index(["parameter", "statistic"])

    def columns(self) -> dict[str, list[Any]]:
        """The same table as plain columns."""
        return {
            f.name: [getattr(row, f.name) for row in self._estimates] for f in fields(SummaryRow)
        }

    def to_dict(self) -> dict[str, Any]:
        summary = {"verdict": self.verdict, "reason": self.reason, "reference": self.reference}
        summary |= self.problem.to_dict()
        figures: dict[str, Any] = {"sampled": self.sampled}
        if posterior := self.posterior:
            figures["method"] = posterior.method
            figures |= {name: getattr(posterior, name)() for name in ("mean", "std", "eti", "hdi")}
        names = "log_evidence log_evidence_se closed_form_gap rhat ess divergences detectable_shift"
        figures |= {name: getattr(self, name) for name in (*names.split(), "alpha", "random_seed")}
        for name in ("densities", "draws", "evidence"):
            found = getattr(self, name)
            figures[name] = found and {
                f.name: getattr(found, f.name) for f in fields(found) if f.repr
            }
        return dict(plain(summary | figures | {"table": [*map(asdict, self._estimates)]}))

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [str(self.problem)]
        shown = self.scalars if len(self.scalars) <= MAX_SHOWN else self.worst(WORST_SHOWN)
        if rows := [row for scalar in shown for row in _cells(scalar, self.problem)]:
            if len(shown) < len(self.scalars):
                blocks.append(
                    f"The {len(shown)} of {len(self.scalars):,} parameters that fit least well:"
                )
            sides = "exact" if self.posterior else "reference", "NUTS" if self._idata else "draws"
            blocks.append(Table(("parameter", "statistic", *sides, "MC error"), rows, labels=2))
        if facts := self._facts():
            blocks.append(technical(Table((), facts, labels=2)))
        if self.sampled and why_reparameterised(self.problem):
            blocks.append(f"NUTS sampled {self.sampled}.")
        return [*blocks, f"{self.verdict.upper()}. {self.reason}"]

    @cached_property
    def _estimates(self) -> list[SummaryRow]:
        return [row for each in self.scalars for row in estimates(each, self.problem.prediction)]

    def _facts(self) -> list[tuple[str, str]]:
        densities, draws, evidence = self.densities, self.draws, self._evidence
        facts = []
        if self.reference != "exact":
            facts.append(("reference", str(self.reference)))
        if self.log_evidence is not None:
            value = number(evidence.value, 10 * evidence.se or max(10 * evidence.slack, 1e-4))
            error = f" ± {evidence.se:.2g}" if evidence.se else ""
            facts.append(("log evidence", f"{value}{error}, by {evidence.method}"))
        if self.closed_form_gap is not None:
            facts.append(("closed form vs quadrature", f"{self.closed_form_gap:.1g} apart"))
        if densities and math.isfinite(densities.gap):
            gap = f"{densities.gap:.2g} nats apart (rounding allows {densities.tolerance:.2g})"
            facts.append(("densities", gap))
        if self.sampled and not why_reparameterised(self.problem):
            facts.append(("NUTS sampled", self.sampled))
        if draws:
            seed = f", seed {self.random_seed}" if self._idata else ""
            facts.append(("chains x draws", f"{draws.chains:,} x {draws.draws:,}{seed}"))
        if draws and math.isfinite(draws.ess):
            diverged = "not recorded" if draws.divergences is None else f"{draws.divergences:,}"
            facts.append(
                ("R-hat, ESS, divergences", f"{draws.rhat:.3f}, {draws.ess:,.0f}, {diverged}")
            )
        if math.isfinite(self.detectable_shift):
            shift = f"{self.detectable_shift:.2g} sd, at alpha = {self.alpha:g}"
            facts.append(("smallest detectable shift", shift))
        return facts


def _first(findings: Sequence[Finding], kind: type[AnyFinding]) -> AnyFinding | None:
    return next((each for each in findings if isinstance(each, kind)), None)


def _cells(scalar: ScoredDraws, problem: Problem) -> list[tuple[str, ...]]:
    """One scalar's rows. What it predicts is its mean, so for reading the two share a row."""
    rows, prediction, unit = estimates(scalar, None), problem.prediction, unit_of(problem)
    if rows and prediction and scalar.predicts:
        rows[0] = replace(rows[0], statistic=f"mean, {prediction}")
    return [
        (
            "" if index else row.parameter,
            row.statistic,
            *(number(value, 10 * row.mcse, unit) for value in (row.exact, row.sampled)),
            f"{unit.factor * row.mcse:.2g}{unit.suffix}" if math.isfinite(row.mcse) else "none",
        )
        for index, row in enumerate(rows)
    ]
