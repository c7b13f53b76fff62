"""The joint distribution of a die's probabilities, which lie on a simplex."""

from .component import PointMass
from .dirichlet import DirichletDistribution
from .joint import SimplexMixture
from .logistic_normal import LogisticNormalDistribution

__all__ = ["DirichletDistribution", "LogisticNormalDistribution", "PointMass", "SimplexMixture"]
