"""Every option, declared once, so that it means the same in every command."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..problems import parse_prior
from . import values


@dataclass(frozen=True)
class Option:
    """An option that `read` turns into a value. With no `metavar` it is a flag."""

    spellings: str
    metavar: str | None
    help: str
    read: Callable[[str], Any] = str
    repeats: bool = False


def choice(*words: str) -> Callable[[str], str]:
    """A reader of one of these words."""

    def read(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(f"{text!r} is not one of {', '.join(words)}")
        return text.lower()

    return read


# These three stay text until all are known, since each can show that another is a list.
HEADS = Option("--heads", "N[,N...]", "Heads, or successes. A list gives several groups.")
TAILS = Option("--tails", "N[,N...]", "Tails, or failures.")
TRIALS = Option("--trials", "N[,N...]", "Flips in all, in place of --tails.")
NAMES = Option("--names", "A,B,...", "The groups' names.", values.items)
FLIPS = Option("--flips", "FLIPS", "Raw flips: HHTH, or yes,no,yes.", values.flips)
COUNTS = Option(
    "--counts", "N,N,...", "Each face's count: 8,12,9 or red=3,blue=4.", values.face_counts
)
ROLLS = Option("--rolls", "A,B,...", "Raw rolls: 3,1,6,6.", values.rolls)
FACES = Option(
    "--faces",
    "N|A,B,...",
    "The faces, with any that never came up. A number N means 1 to N.",
    values.faces,
)

COLUMN = Option("--column", "NAME", "The column of outcomes.")
SUCCESS = Option("--success", "VALUE", "The outcome that is heads, if not 1, true, yes or H.")
COUNT_COLUMN = Option("--count-column", "NAME", "How often each row's outcome occurred.")
HEADS_COLUMN = Option("--heads-column", "NAME", "Each row's heads, where rows hold counts.")
TAILS_COLUMN = Option("--tails-column", "NAME", "Each row's tails.")
TRIALS_COLUMN = Option("--trials-column", "NAME", "Each row's flips, in place of its tails.")
COUNT_COLUMNS = Option(
    "--count-columns", "A,B,...", "A column for each face, where rows hold counts.", values.items
)
BY = Option("--by", "NAME", "The column of group names.")
SHEET = Option("--sheet", "NAME", "The sheet of a workbook.")

COIN_PRIOR = Option(
    "--prior",
    "PRIOR",
    "uniform (the default), jeffreys, 'beta(2, 8)', 'truncnormal(0.5, 0.1)', "
    "'logitnormal(0, 1)', 'point(0.5)', fair, or a mixture: '0.9*beta(2, 8) + 0.1*uniform'.",
    parse_prior,
)
DIE_PRIOR = Option(
    "--prior",
    "PRIOR",
    "'dirichlet(1)' (the default), 'dirichlet(2, 1, 1)', jeffreys, 'point(0.5, 0.3, 0.2)', "
    "'logisticnormal(0, 1)', fair, or a mixture: '0.5*fair + 0.5*dirichlet(1)'.",
    parse_prior,
)
POOLING = Option(
    "--pooling",
    "KIND",
    "What groups have in common: none (the default), partial or complete.",
    choice("none", "partial", "complete"),
)
RHO_PRIOR = Option(
    "--rho-prior", "PRIOR", "Under partial pooling, the prior of the spread rho.", parse_prior
)
AGAINST = Option("--against", "PRIOR", "The Bayes factor's rival. [default: fair]", parse_prior)

MASS = Option("--mass", "P", "The probability in each interval. [default: 0.95]", values.mass)
ALPHA = Option("--alpha", "P", "The rate of false alarms. [default: 0.001]", values.number)
SEED = Option("--seed", "N", "Repeat a run. [default: random, and printed]", values.seed)
TUNE = Option("--tune", "N", "Tuning steps in each chain. [default: to suit]", values.count)
NUTS_SAMPLER = Option(
    "--nuts-sampler", "NAME", "nutpie (the default), or pymc.", choice("nutpie", "pymc")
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

TYPED, TABLE = "Data on the command line", "Data in FILE (a table or a bare list; - is stdin)"
COIN_TABLE = (COLUMN, SUCCESS, COUNT_COLUMN, HEADS_COLUMN, TAILS_COLUMN, TRIALS_COLUMN, BY, SHEET)
DIE_TABLE = (COLUMN, COUNT_COLUMN, COUNT_COLUMNS, BY, SHEET)
COIN: Sections = {
    TYPED: (HEADS, TAILS, TRIALS, NAMES, FLIPS),
    TABLE: COIN_TABLE,
    "Model": (COIN_PRIOR, POOLING, RHO_PRIOR),
}
DIE: Sections = {TYPED: (COUNTS, ROLLS, FACES), TABLE: DIE_TABLE, "Model": (DIE_PRIOR,)}


def without(sections: Sections, *unwanted: Option) -> Sections:
    """The same sections, less some options."""
    return {
        heading: tuple(option for option in options if option not in unwanted)
        for heading, options in sections.items()
    }


def nuts(draws: str, chains: int = 4) -> tuple[Option, ...]:
    """The options of NUTS, whose defaults differ by command."""
    return (
        Option("--draws", "N", f"Draws in each chain. [default: {draws}]", values.count),
        Option("--chains", "N", f"Chains. [default: {chains}]", values.count),
        TUNE,
        NUTS_SAMPLER,
    )
