"""A user's own sampler or model, named on the command line."""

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


class UserCode:
    """An object given as file.py:name or module:name.

    Only the name crosses to a worker, which loads the object for itself.
    """

    def __init__(self, name: str, noun: str) -> None:
        source, _, attribute = name.rpartition(":")
        if not (source and attribute):
            raise ValueError(f"{name!r} is not written as file.py:name or module:name")
        self.__name__, self.noun, self.attribute = name, noun, attribute
        is_file = source.endswith(".py")
        self.source = os.path.abspath(os.path.expanduser(source)) if is_file else source

    @property
    def file(self) -> str:
        """Its source, if that is a file or a module in this folder."""
        if self.source.endswith(".py"):
            return self.source
        return os.path.abspath(f"{self.source.replace('.', os.sep)}.py")

    def load(self) -> Any:
        """The object itself."""
        with self.blamed("cannot be loaded"):
            module = _module(self.source)
        if not hasattr(module, self.attribute):
            raise ValueError(
                f"the {self.noun} {self.__name__} cannot be loaded: {self.source} defines no "
                f"{self.attribute!r}"
            )
        return getattr(module, self.attribute)

    @contextmanager
    def blamed(self, what: str) -> Iterator[None]:
        """Keep the user's prints out of our results, and their errors apart from ours."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [frame for frame in frames if frame.filename == self.file]
            line = f", on line {theirs[-1].lineno}" if theirs else ""
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"the {self.noun} {self.__name__} {what}{line}: {cause}") from None


class UserSampler(UserCode):
    """A function from a problem and a seed to draws."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "sampler")

    def __call__(self, problem: Any, seed: int) -> Any:
        sampler = self.load()
        with self.blamed(f"failed with seed {seed}"):
            return sampler(problem, seed)

    def load(self) -> Any:
        """The function itself."""
        if not callable(sampler := super().load()):
            raise ValueError(f"the sampler {self.__name__} is not a function")
        return sampler


@cache
def _module(source: str) -> Any:
    if not source.endswith(".py"):
        sys.path.insert(0, os.getcwd())
        return pkgutil.resolve_name(f"{source}:")
    # As when Python runs the file, it can import its neighbours.
    sys.path.insert(0, os.path.dirname(source))
    spec = importlib.util.spec_from_file_location(f"user_{Path(source).stem}", source)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
