"""The `obverse` command."""

from .process import owning_the_process

__all__ = ["main"]


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its status."""
    with owning_the_process():
        # Imported only now, so that Ctrl-C is already answered while the libraries load.
        from .app import obverse

        obverse(prog_name="obverse")
