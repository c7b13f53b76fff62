"""One file for each kind of problem: its options, and how they become a problem."""

from .coin import COIN
from .die import DIE
from .kind import ProblemKind
from .model import MODEL
from .rate import RATE

__all__ = ["COIN", "DIE", "MODEL", "RATE", "ProblemKind"]
