"""Solve a model with each distribution that PyMC exports, against quadrature of PyMC's density.

Usage: python benchmarks/distributions.py [NAME ...]
"""

import sys
from pathlib import Path

from common import stack, table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from every_distribution import ROLES, check


def main(names):
    errors, refusals, failures = [], [], []
    for name, role in ROLES:
        if names and name not in names:
            continue
        try:
            found = check(name, role)
        except Exception as error:
            failures.append((name, role, repr(error)[:300]))
        else:
            if isinstance(found, str):
                refusals.append((name, role, found))
            else:
                errors.append(found)

    print(stack(), end="\n\n")
    worst = [f"{max(each):.1e}" for each in zip(*errors, strict=True)]
    header = ["Solved", "Refused", "Failed", "Worst log evidence", "Worst mean"]
    table(header, [[len(errors), len(refusals), len(failures), *worst]])
    table(["Distribution", "Role", "Refusal or failure"], refusals + failures)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
