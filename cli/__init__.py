"""The `obverse` command.

`app.py` lists the commands. `command.py` turns the words that were typed into a `Request`. A file
in `commands/` answers it with a `Reply`, after one in `kinds/` has made a problem of its data, and
`delivery.py` prints the reply and writes its files.

Libraries are imported inside the functions that need them, so that a command starts quickly.
"""

from .process import owning_the_process

__all__ = ["main"]


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its status."""
    with owning_the_process():
        # Imported only now, so that Ctrl-C is already answered while the libraries load.
        from .app import obverse

        obverse(prog_name="obverse")
