"""The user's own sampler, named on the command line."""

import importlib.util
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any


class NamedSampler:
    """A function given as file.py:function or module:function.

    Only the name crosses to a worker, which loads the function for itself.
    """

    def __init__(self, name: str) -> None:
        place, _, function = name.rpartition(":")
        if not (place and function):
            raise ValueError(f"{name!r} is not written as file.py:function or module:function")
        self.__name__, self.function = name, function
        self.place = os.path.abspath(os.path.expanduser(place)) if place.endswith(".py") else place

    @property
    def file(self) -> str:
        """Its source, if that is a file or a module in this folder."""
        named = self.place.endswith(".py")
        return self.place if named else os.path.abspath(f"{self.place.replace('.', os.sep)}.py")

    def __call__(self, problem: Any, seed: int) -> Any:
        sampler = self.load()
        with self._blamed(f"failed with seed {seed} ({problem.describe_data()[:-1]})"):
            return sampler(problem, seed)

    def load(self) -> Any:
        """The function itself."""
        with self._blamed("cannot be loaded"):
            sampler = getattr(_module(self.place), self.function)
        if not callable(sampler):
            raise ValueError(f"the sampler {self.__name__} is not a function")
        return sampler

    @contextmanager
    def _blamed(self, what: str) -> Iterator[None]:
        """Keep the user's prints out of our results, and their errors apart from ours."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [frame for frame in frames if frame.filename == self.file]
            line = f", on line {theirs[-1].lineno}" if theirs else ""
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"the sampler {self.__name__} {what}{line}: {cause}") from None


@cache
def _module(place: str) -> Any:
    if not place.endswith(".py"):
        sys.path.insert(0, os.getcwd())
        return pkgutil.resolve_name(f"{place}:")
    # As when Python runs the file, it can import its neighbours.
    sys.path.insert(0, os.path.dirname(place))
    spec = importlib.util.spec_from_file_location(f"sampler_{Path(place).stem}", place)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
