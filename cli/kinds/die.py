"""`die`: one die, a die for each group, or with `--pooling` the groups of one table."""

from typing import Any

from ...problems import Die, Problem, Uniform, parse_prior
from ...problems.die import face_names
from ...problems.labels import in_user_order
from .. import options, values
from ..data import Data
from ..options import Option
from ..request import Request
from .kind import ProblemKind, Stated, without_missing

COUNTS = Option(
    "--counts", "N,N,...", "Each face's count: 8,12,9 or red=3,blue=4.", values.face_counts
)
ROLLS = Option("--rolls", "A,B,...", "Raw rolls: 3,1,6,6.", values.rolls)
FACES = Option(
    "--faces",
    "N|A,B,...",
    "The faces in order, with any that never came up. A number N means 1 to N.",
    values.faces,
    anywhere=True,
)
COUNT_COLUMNS = Option(
    "--count-columns", "A,B,...", "A column for each face, where rows hold counts.", values.items
)
PRIOR = options.prior(
    "'dirichlet(1)' (the default), 'dirichlet(2, 1, 1)', jeffreys, 'ratio(9, 3, 3, 1)', benford, "
    "'logisticnormal(0, 1)', fair, or a mixture: '0.5*fair + 0.5*dirichlet(1)'.",
    parse_prior,
)


def _from_typed(request: Request, stated: Stated) -> Data:
    prior = stated.get("prior", Uniform())
    given = request.get("faces")
    listed = [] if given is None else list(face_names(given))
    if "rolls" in request:
        request.refuse("does not go with --rolls", "counts")
        rolls = without_missing(request, "rolls", stated=listed)
        faces = _all_faces(in_user_order(rolls), listed, given)
        data = Data([Die.from_rolls(rolls, prior, faces=faces)], order_stated=faces == listed)
        data.admit(prior)
        return data
    if "counts" not in request:
        raise ValueError("there are no data: give --counts, or --rolls, or a FILE")
    counts = request["counts"]
    has_names = isinstance(counts, dict)
    faces = _all_faces(list(counts), listed, given) if has_names and listed else listed
    return Data([Die(counts, prior, faces)])


def _all_faces(seen: list[str], listed: list[str], given: Any) -> list[str]:
    """As for a file, `--faces` adds to those seen, and sets the order if it has them all."""
    known = set(listed)
    faces = listed
    if strays := [face for face in seen if face not in known]:
        if isinstance(given, int):
            raise ValueError(f"{strays[0]!r} is not a face from 1 to {given}")
        faces = in_user_order([*seen, *listed])
    if len(faces) < 2:
        raise ValueError(f"the only faces are {faces}: add the rest with --faces")
    return faces


def _series(request: Request, problem: Problem) -> dict[str, Any]:
    return {"observations": request["rolls"], "kind": "rolls", "faces": problem.data()["faces"]}


DIE = ProblemKind(
    "die",
    typed=(COUNTS, ROLLS, FACES),
    table=(options.COLUMN, options.COUNT_COLUMN, COUNT_COLUMNS, *options.ANY_TABLE),
    model=(PRIOR, options.POOLING),
    from_typed=_from_typed,
    series=_series,
)
