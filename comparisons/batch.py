"""Many checks at once."""

from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from ..display.progress import progress
from ..models.user import as_problem
from ..problems import Problem
from ..problems import validation as valid
from .check import check
from .check_result import Check
from .workers import in_order


def check_all(
    problems: Iterable[Any],
    *,
    executor: Executor | None = None,
    jobs: int = 1,
    random_seed: Any = None,
    progressbar: bool = True,
    **options: Any,
) -> list[Check]:
    """`check` each problem or `pm.Model`. The results are the same with any number of workers.

    Parameters
    ----------
    executor, jobs
        Any `concurrent.futures.Executor`, or a number of local processes.
    random_seed
        Each check gets its own seed from this one.
    **options
        Passed to `check`. `alpha` applies to each check, not to the batch.

    Returns
    -------
    list of Check
        In the order of `problems`.

    Raises
    ------
    InputError
        As `check` does, for the first problem that it refuses.

    Examples
    --------
    >>> import obverse as ob
    >>> results = ob.check_all([ob.Coin(7, 3), ob.Die([1, 2, 3])], random_seed=1)
    >>> [result.verdict for result in results]
    ['agree', 'agree']
    """
    # As a Problem, a model can be sent to a worker by the standard library's pickle.
    problems = [as_problem(problem) for problem in valid.listed("problems", problems)]
    seeds = np.random.SeedSequence(valid.seed(random_seed)).generate_state(len(problems)).tolist()
    tasks = zip(problems, seeds, strict=True)
    results = []
    with (
        progress("Checking", len(problems), show=progressbar) as advance,
        closing(in_order(partial(_one, options), tasks, executor, jobs)) as outcomes,
    ):
        for result in outcomes:
            results.append(result)
            advance(1)
    return results


def _one(options: dict[str, Any], task: tuple[Problem, int]) -> Check:
    return check(task[0], random_seed=task[1], **options)
