"""Old names, until their users have moved."""

from ..ordering import Contrast
from ..ordering import UndefinedContrast as UndefinedLift

Difference = Lift = Contrast
__all__ = ["Contrast", "Difference", "Lift", "UndefinedLift"]
