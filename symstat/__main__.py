"""The entry point of `symstat`, or `python -m symstat`."""

import io
import sys

from symstat.service.process import configure_process
lazy from symstat.cli import main


def run_cli() -> None:
    configure_process()
    if isinstance(sys.stdout, io.TextIOWrapper):  # the console's encoding may lack the é of Cramér
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        main(prog_name="symstat")
    except KeyboardInterrupt:  # during the import of `main`; a running command prints a message
        sys.exit(130)


if __name__ == "__main__":
    run_cli()
