from . import plots
from .analytic import NoExactAnswer, NoPosterior, Posterior
from .analytic.questions.hypotheses import bayes_rule
from .analytic.questions.plan import Plan, plan
from .analytic.questions.plan_size import SampleSize, sample_size
from .analytic.questions.sequence import sequence
from .comparisons.batch import check_all
from .comparisons.calibrate import Calibration, calibrate
from .comparisons.check import assert_agrees, check
from .comparisons.check_result import Check
from .comparisons.compare import compare
from .comparisons.ranking import Ranking
from .models.kinds import build_model
from .models.sampling import sample
from .models.user.joint import Joint
from .models.user.real import Real
from .prior_checks import prior_predictive, sensitivity
from .problems import (
    Beta,
    Coin,
    Coins,
    Dice,
    Die,
    Dirichlet,
    Discrete,
    Fair,
    Gamma,
    HalfNormal,
    InputError,
    Jeffreys,
    LogDensity,
    LogisticNormal,
    LogitNormal,
    LogNormal,
    Mixture,
    Piecewise,
    Point,
    Prior,
    Problem,
    Rate,
    Rates,
    TruncatedNormal,
    Uniform,
    Updated,
    parse_prior,
)
from .solving import estimate, solve
from .tables.read import read_coin, read_die, read_rate

__version__: str

__all__ = [
    "Beta",
    "Calibration",
    "Check",
    "Coin",
    "Coins",
    "Dice",
    "Die",
    "Dirichlet",
    "Discrete",
    "Fair",
    "Gamma",
    "HalfNormal",
    "InputError",
    "Jeffreys",
    "Joint",
    "LogDensity",
    "LogNormal",
    "LogisticNormal",
    "LogitNormal",
    "Mixture",
    "NoExactAnswer",
    "NoPosterior",
    "Piecewise",
    "Plan",
    "Point",
    "Posterior",
    "Prior",
    "Problem",
    "Ranking",
    "Rate",
    "Rates",
    "Real",
    "SampleSize",
    "TruncatedNormal",
    "Uniform",
    "Updated",
    "assert_agrees",
    "bayes_rule",
    "build_model",
    "calibrate",
    "check",
    "check_all",
    "compare",
    "estimate",
    "parse_prior",
    "plan",
    "plots",
    "prior_predictive",
    "read_coin",
    "read_die",
    "read_rate",
    "sample",
    "sample_size",
    "sensitivity",
    "sequence",
    "solve",
]
