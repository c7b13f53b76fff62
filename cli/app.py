"""The program: its commands, and how each way of ending becomes a message and a status."""

import sys
from typing import Any, NoReturn

import click

from .. import __version__
from .command import WORDS, Question
from .commands import calibrate, check, compare, estimate, plan, sample, series, solve
from .process import Status, report_failure, write
from .terminal import note

HELP = """Answer a Bayesian question twice, exactly and by NUTS, and see whether the answers agree.

\b
Examples:
  obverse check
  obverse solve coin --heads 7 --tails 3 --prior 'beta(10, 10)'
  obverse solve coin visits.csv --column converted --by variant
  obverse solve rate --events 9 --exposure 3 --prior 'gamma(2, 1)'
  obverse check model mine.py:model
  obverse compare die --counts 8,12,9,11,5,15
  obverse check coin --help
"""
EPILOG = "Exit status: 0 done or agree, 1 disagree, 2 bad input, 3 inconclusive."


class Program(click.Group):
    """A group that ends with one line for any error, and never with a verdict's status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, args: Any = None, prog_name: Any = None, *_: Any, **extra: Any) -> NoReturn:
        # click's own `main` would exit with 1 on Ctrl-C and on a closed pipe.
        words = list(sys.argv[1:] if args is None else args)
        try:
            with self.make_context("obverse", words.copy(), **extra) as ctx:
                ctx.meta[WORDS] = ["obverse", *words]
                self.invoke(ctx)
        except click.exceptions.Exit as end:
            sys.exit(int(end.exit_code))
        except click.exceptions.NoArgsIsHelpError as error:
            write(sys.stderr, error.format_message())
            sys.exit(Status.BAD_INPUT)
        except BrokenPipeError:  # Only the help and the version can get this far.
            write(sys.stdout, "")
            sys.exit(Status.DONE)
        except (click.UsageError, ValueError, OSError) as error:
            note(f"Error: {_explained(error)}")
            sys.exit(Status.BAD_INPUT)
        except (Exception, SystemExit) as error:
            sys.exit(report_failure(error))
        raise AssertionError("every command exits with a status")


def _explained(error: Exception) -> str:
    if isinstance(error, click.UsageError) and error.ctx:
        command, path = error.ctx.command, error.ctx.command_path
        if isinstance(command, Question) and isinstance(error, click.NoSuchOption):
            name = error.option_name
            kinds = [
                kind.name
                for kind in command.kinds
                if any(name in parameter.opts for parameter in kind.params)
            ]
            if kinds:
                return f"put {name} after " + " or ".join(f"'{path} {kind}'" for kind in kinds)
        if isinstance(command, click.Group) and error.message.startswith("No such command"):
            return f"{error.message} After '{path}' comes one of: {', '.join(command.commands)}."
        return f"{error.format_message()} See '{path} --help'."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


obverse = Program(
    "obverse",
    [
        solve.COMMAND,
        estimate.COMMAND,
        sample.COMMAND,
        check.COMMAND,
        compare.COMMAND,
        calibrate.COMMAND,
        series.SEQUENCE,
        series.SENSITIVITY,
        plan.COMMAND,
    ],
    help=HELP,
    epilog=EPILOG,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, prog_name="obverse", message="%(prog)s %(version)s")(obverse)
