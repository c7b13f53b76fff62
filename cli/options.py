"""The options that several commands or kinds of problem share, each declared once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..problems import Groups, Prior
from . import values


@dataclass(frozen=True)
class Option:
    """An option that `read` turns into a value. With no `metavar` it is a flag.

    Attributes
    ----------
    repeats
        Whether it can be given again. `merge` makes one value of the list.
    anywhere
        Whether it serves data on the command line and data in a file alike.
    """

    spellings: str
    metavar: str | None
    help: str
    read: Callable[[str], Any] = str
    repeats: bool = False
    merge: Callable[[list[Any]], Any] = list
    anywhere: bool = False

    @property
    def name(self) -> str:
        """Its name in Python."""
        return self.spellings.split()[0].removeprefix("--").replace("-", "_")


def prior(spellings: str, parse: Callable[[str], Prior]) -> Option:
    """The option for a prior, or for one in each group."""
    text = f"{spellings} Give NAME=PRIOR for each group, if they differ."
    read = partial(values.named_prior, parse)
    return Option("--prior", "PRIOR", text, read, repeats=True, merge=values.one_prior)


NAMES = Option("--names", "A,B,...", "The groups' names.", values.items)
POOLING = Option(
    "--pooling",
    "KIND",
    "What groups have in common: none (the default) or complete.",
    values.choice(*Groups.poolings),
)

COLUMN = Option("--column", "NAME", "The column of outcomes.")
COUNT_COLUMN = Option("--count-column", "NAME", "How often each row's outcome occurred.")
BY = Option(
    "--by",
    "NAME",
    "The column of group names. A second --by divides the groups into segments.",
    repeats=True,
    merge=values.by,
)
ANY_TABLE = (
    BY,
    Option(
        "--where",
        "COLUMN=VALUE",
        "Keep only these rows. Repeat it to allow more values, or to test more columns.",
        values.condition,
        repeats=True,
        merge=values.conditions,
    ),
    Option("--sheet", "NAME", "The sheet of a workbook."),
    Option("--missing", "A,B,...", "More codes for a blank, or totals to leave out.", values.items),
    Option("--keep", "A,B,...", "Labels that are data, though like NA or a total.", values.items),
    Option(
        "--blank",
        "MEANING",
        "What a blank means, where that is unclear: missing, tails, zero, or the label above.",
        values.choice("missing", "tails", "zero", "above"),
    ),
    Option(
        "--letter-case",
        "HOW",
        "For labels that differ only in case: merge them, or keep them apart.",
        values.choice("merge", "keep"),
    ),
    Option("--running-totals", None, "Each row's counts include those of the rows before."),
    Option("--no-running-totals", None, "They do not, although they only rise."),
)

MASS = Option("--mass", "P", "The probability in each interval. [default: 0.95]", values.mass)
ALPHA = Option("--alpha", "P", "The rate of false alarms. [default: 0.001]", values.number)
EFFORT = Option(
    "--effort", "X", "How much to spend where there is no exact answer. [default: 1]", values.number
)
SEED = Option("--seed", "N", "Repeat a run. [default: random, and printed]", values.seed)
TUNE = Option("--tune", "N", "Tuning steps in each chain. [default: to suit]", values.count)
NUTS_SAMPLER = Option(
    "--nuts-sampler", "NAME", "nutpie (the default), or pymc.", values.choice("nutpie", "pymc")
)
JOBS = Option("--jobs", "N", "Processes to use. They change no result. [default: 1]", values.count)
VAR_NAME = Option(
    "--var-name",
    "NAME",
    "The variable's name in the draws; for several, theta=p,mu=m,rho=r.",
    values.var_name,
)

JSON = Option("--json", None, "Print strict JSON, unrounded.")
CSV = Option("--output --csv", "FILE", "Write the table as CSV; - prints it.", values.path)
PLOT = Option("--plot", "FILE", "Draw a picture: .png, .svg, .pdf, .jpg or .webp.", values.path)
REPORT = Option("--report", "FILE.html", "Write one self-contained page.", values.path)
OUTPUTS = (JSON, CSV, PLOT, REPORT)

Sections = dict[str, tuple[Option, ...]]
"""Options under the headings of the help."""

TYPED_HEADING = "Data on the command line"
TABLE_HEADING = "Data in FILE (tables or bare lists; - is stdin)"
MODEL_HEADING = "Model"


def nuts(draws: str, chains: int = 4) -> tuple[Option, ...]:
    """The options of NUTS, whose defaults differ by command."""
    return (
        Option("--draws", "N", f"Draws in each chain. [default: {draws}]", values.count),
        Option("--chains", "N", f"Chains. [default: {chains}]", values.count),
        TUNE,
        NUTS_SAMPLER,
    )
