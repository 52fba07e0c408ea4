"""The `kmquant` program."""

import os
import sys

from kmquant.cli import main


def run() -> None:
    try:
        main(prog_name="kmquant")
    except SystemExit as done:
        # Files are closed and workers gone, and tearing NumPy down takes as long as decoding a
        # photo. The last line printed was flushed too, so there is nothing left to fail.
        if isinstance(done.code, int) and "distributed" not in sys.modules:
            os._exit(done.code)
        raise


if __name__ == "__main__":
    run()
