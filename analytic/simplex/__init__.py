"""The joint distribution of a die's probabilities, which lie on a simplex."""

from .component import PointMass
from .dirichlet import Dirichlet
from .joint import Joint
from .logistic_normal import LogisticNormal

__all__ = ["Dirichlet", "Joint", "LogisticNormal", "PointMass"]
