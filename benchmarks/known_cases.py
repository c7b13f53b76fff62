"""Models with known answers: the tests' simulated ones, or those in a folder of outside data.

Such a folder holds files named *regressions.json, *hierarchies.json and *logistic.json, each a list
of cases in the form of tests/reference/models.json. A logistic case has `beta_sd` as its prior.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import structured
from known_models import ANSWERS, LEVELS, build, hierarchy, read_cases

__all__ = ["LEVELS", "build", "cases_and_arguments", "hierarchy", "structured"]


def cases_and_arguments():
    """The cases by name, from the folder after --data if there is one; and the other arguments."""
    arguments = sys.argv[1:]
    if "--data" not in arguments:
        return ANSWERS, arguments
    at = arguments.index("--data")
    folder = Path(arguments[at + 1])
    kinds = ("regressions", "hierarchies", "logistic")
    paths = [path for kind in kinds for path in sorted(folder.glob(f"*{kind}.json"), reverse=True)]
    if not paths:
        raise SystemExit(f"{folder} holds no cases")
    return read_cases(*paths), arguments[:at] + arguments[at + 2 :]
