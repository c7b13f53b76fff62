"""Build click commands from declared options and a function that answers a request."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import click

from ..problems import Argument, InputError
from . import values
from .delivery import check_destinations, deliver
from .kinds import MODEL, ProblemKind
from .options import Option, Sections
from .reply import Reply
from .request import Request, read, spelled

WORDS = "obverse.words"
"""Where the context keeps the command line."""


class Command(click.Command):
    """A command whose help has sections and examples, and which ignores nothing it is given.

    The lines of `page` that start with "obverse" are the examples, and the rest describe it.
    """

    def __init__(
        self,
        name: str,
        respond: Callable[[Request], Reply],
        sections: Sections,
        page: str,
        *arguments: click.Argument,
    ) -> None:
        self.respond, self.sections = respond, sections
        self.declared = {option.name: option for group in sections.values() for option in group}
        lines = [line.strip() for line in page.splitlines()]
        self.examples = [line for line in lines if line.startswith("obverse ")]
        description = "\n".join(line for line in lines if line not in self.examples).strip()
        parameters = [*map(_parameter, self.declared.values()), *arguments]
        super().__init__(name, params=parameters, help=description)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(_each_with_its_option("--samples", args)))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.sections.items():
            if options:
                with formatter.section(heading):
                    formatter.write_dl([(_usage(option), option.help) for option in options])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_examples(formatter, self.examples)

    def invoke(self, ctx: click.Context) -> Any:
        request = Request(ctx.meta[WORDS], dict(self._given(ctx)))
        # Where --csv is an option of its own, --output is for the draws.
        table = "csv" if "csv" in self.declared else "output"
        check_destinations(request, table)
        try:
            ctx.exit(deliver(self.respond(request), request, table))
        except InputError as error:
            raise ValueError(error.spelled(self._spell)) from None

    def _spell(self, argument: Argument) -> str:
        """An argument of the library as this command's option, if it has one for it."""
        option = spelled(argument.name)
        known = any(option in each.spellings.split() for each in self.declared.values())
        return option if known else argument.name

    def _given(self, ctx: click.Context) -> Iterator[tuple[str, Any]]:
        if files := ctx.params.get("file"):
            yield "file", [path for file in files for path in values.paths(file)]
        if models := ctx.params.get("models"):
            yield "models", list(models)
        for name, option in self.declared.items():
            if not (texts := ctx.params[name]):
                continue
            if option.metavar is None:
                yield name, True
            elif option.repeats:
                each = [read(name, option.read, text) for text in texts]
                yield name, read(name, option.merge, each)
            elif len(texts) > 1:
                raise ValueError(
                    f"{spelled(name)} takes one value, but was given {texts[0]!r} and {texts[1]!r}"
                )
            else:
                yield name, read(name, option.read, texts[0])


def for_each_kind(
    respond: Callable[[ProblemKind, Request], Reply],
    sections: Callable[[ProblemKind], Sections],
    pages: Mapping[ProblemKind, str],
) -> Iterator[Command]:
    """A question as it is asked of each kind of problem. `sections` go over the kind's own."""
    for kind, page in pages.items():
        usage = "FILE.py:NAME" if kind is MODEL else "[FILE]..."
        file = click.Argument(["file"], nargs=-1, metavar=usage)
        yield Command(kind.name, partial(respond, kind), kind.sections | sections(kind), page, file)


class Question(click.Group):
    """A command that is asked of some kind of problem. `bare` is what it does with none."""

    def __init__(self, name: str, help: str, *kinds: Command, bare: Command | None = None) -> None:
        choices = "|".join(str(kind.name) for kind in kinds)
        super().__init__(
            name,
            kinds,
            help=help,
            params=bare.params if bare else None,
            invoke_without_command=bare is not None,
            callback=self._start,
            subcommand_metavar=f"[{choices} ...]" if bare else f"{choices} ...",
        )
        self.bare, self.kinds = bare, kinds

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        if self.bare:
            self.bare.format_options(ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_examples(formatter, [each.examples[0] for each in (self.bare, *self.kinds) if each])

    def _start(self, **given: Any) -> None:
        ctx = click.get_current_context()
        # Options that come before a kind of problem belong to the bare command, and not to it.
        if self.bare and ctx.invoked_subcommand is None:
            self.bare.invoke(ctx)
        for name in filter(given.get, given):
            raise ValueError(f"put {spelled(name)} after '{ctx.invoked_subcommand}'")


def _write_examples(formatter: click.HelpFormatter, examples: list[str]) -> None:
    with formatter.section("Examples"):
        formatter.write("".join(f"  {line}\n" for line in examples))


def _usage(option: Option) -> str:
    return f"{', '.join(option.spellings.split())} {option.metavar or ''}".strip()


def _parameter(option: Option) -> click.Option:
    names = [*option.spellings.split(), option.name]
    if option.metavar is None:
        return click.Option(names, is_flag=True)
    # Left to itself, click keeps the last of a repeated option and drops the rest.
    return click.Option(names, multiple=True)


def _each_with_its_option(option: str, args: list[str]) -> Iterator[str]:
    """Turn `--samples a b`, which a shell makes of a pattern, into `--samples a --samples b`."""
    listing = False
    for before, word in zip(["", *args], args, strict=False):
        if listing and not word.startswith("-"):
            yield option
        else:
            listing = before == option or word.startswith(f"{option}=")
        yield word
