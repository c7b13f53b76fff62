"""The data of a request, from the command line or from a file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..problems import Coin, Coins, Die, Problem
from ..problems import validation as valid
from ..problems.die import face_names
from ..problems.labels import natural_order
from . import values
from .request import Request, read, spelled
from .terminal import working

if TYPE_CHECKING:
    from ..tables.reading import Reading

TYPED = ("heads", "tails", "trials", "names", "flips", "counts", "rolls")
TABLE = (
    *("column", "count_column", "heads_column", "tails_column", "trials_column"),
    *("count_columns", "by", "sheet"),
)


@dataclass(frozen=True)
class Data:
    """One problem, or a die for each of `names`."""

    problems: list[Problem]
    names: list[str] | None = None
    reading: "Reading[Any] | None" = None

    @property
    def is_small(self) -> bool:
        """Whether an exact answer is sure to come sooner than a progress bar could."""
        return self.reading is None and isinstance(self.problems[0], Coin)


def load(request: Request, *, model: bool = True, ordered: bool = False) -> Data:
    """The problem that a request states. With `model` off, its priors and pooling are left out."""
    stated = request.pick("prior", "pooling", "rho_prior") if model else {}
    if model and stated.get("pooling") != "partial":
        request.refuse("needs --pooling partial", "rho_prior")
    if "file" in request:
        request.refuse(f"does not go with a FILE, here {request['file']!r}", *TYPED)
        data = _from_file(request, stated, ordered)
    else:
        place = ", which goes before --samples" if "samples" in request else ""
        request.refuse(f"needs a FILE{place}", *TABLE)
        typed = _coin if request.kind == "coin" else _die
        data = Data([typed(request, stated)])
    if not isinstance(data.problems[0], Coins):
        request.refuse("needs groups: give lists of counts, or --by", "pooling", "rho_prior")
    return data


def heads_and_tails(request: Request) -> tuple[list[int], list[int]]:
    """The counts typed for each group."""
    texts = request.pick("heads", "tails", "trials")
    if "heads" not in texts or len(texts) != 2:
        found = " and ".join(f"{spelled(name)} {text}" for name, text in texts.items())
        raise ValueError(f"give --heads with one of --tails and --trials, not {found}")
    lists = {spelled(name): read(name, values.counts, text) for name, text in texts.items()}
    doubtful = [name for name, text in texts.items() if values.THOUSANDS.fullmatch(text.strip())]
    heads, other = lists.values()
    grouped = len(doubtful) == 1 or request.pick("names", "pooling")
    if doubtful and not (grouped and len(heads) == len(other)):
        text = texts[doubtful[0]].strip()
        raise ValueError(
            f"{spelled(doubtful[0])} {text} could be one count or several: write "
            f"{text.replace(',', '')} for one, or '{text.replace(',', ', ')}' for several"
        )
    valid.same_length(**lists)
    if "trials" in texts:
        return heads, [Coin.from_trials(*group).tails for group in zip(heads, other, strict=True)]
    return heads, other


def _from_file(request: Request, stated: dict[str, Any], ordered: bool) -> Data:
    with working("Reading", slow=request["file"] != "-"):
        from ..tables.read import read_coin, read_die

        reader: Any = read_coin if request.kind == "coin" else read_die
        shape = request.pick(*TABLE, "success", "faces")
        reading = reader(request["file"], **shape, **stated, ordered=ordered)
    if isinstance(dice := reading.problem, dict):
        return Data(list(dice.values()), list(dice), reading)
    return Data([reading.problem], None, reading)


def _coin(request: Request, stated: dict[str, Any]) -> Coin | Coins:
    if "flips" in request:
        request.refuse("does not go with --flips", "heads", "tails", "trials", "names")
        return Coin.from_flips(request["flips"], stated.get("prior"), **request.pick("success"))
    if not request.pick("heads", "tails", "trials"):
        raise ValueError("there are no data: give --heads and --tails, or --flips, or a FILE")
    request.refuse("needs --flips or a FILE", "success")
    heads, tails = heads_and_tails(request)
    if len(heads) == 1 and "names" not in request:
        return Coin(heads[0], tails[0], stated.get("prior", "uniform"))
    return Coins(heads, tails, request.get("names", ()), **stated)


def _die(request: Request, stated: dict[str, Any]) -> Die:
    prior, faces = stated.get("prior", "uniform"), request.get("faces")
    if "rolls" in request:
        request.refuse("does not go with --rolls", "counts")
        rolls = request["rolls"]
        return Die.from_rolls(rolls, prior, faces=_all_faces(natural_order(set(rolls)), faces))
    if "counts" not in request:
        raise ValueError("there are no data: give --counts, or --rolls, or a FILE")
    if isinstance(counts := request["counts"], dict):
        names = _all_faces([*counts], faces)
        return Die([counts.get(face, 0) for face in names], prior, names)
    return Die(counts, prior, () if faces is None else face_names(faces))


def _all_faces(seen: list[str], given: int | list[str] | None) -> list[str]:
    """As for a file, `--faces` adds to those seen, and sets the order if it has them all."""
    faces = [] if given is None else list(face_names(given))
    listed = set(faces)
    if strays := [face for face in seen if face not in listed]:
        if isinstance(given, int):
            raise ValueError(f"{strays[0]!r} is not a face from 1 to {given}")
        faces = list(dict.fromkeys([*seen, *faces]))
        faces = natural_order(faces) if seen == natural_order(seen) else faces
    if len(faces) < 2:
        raise ValueError(f"{faces[0]!r} is the only face: add the rest with --faces")
    return faces
