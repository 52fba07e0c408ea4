"""Settings for a process that kmquant has to itself."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
GRACE = 1.0  # seconds from Ctrl-C, to finish a write and clean up


@contextmanager
def own_process() -> Iterator[None]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin against ours
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    if os.name == "posix":
        _watch_for_interrupt()
    try:
        yield
    finally:
        gc.freeze()  # or the interpreter sweeps all of NumPy on its way out


def _watch_for_interrupt() -> None:
    """Python sees Ctrl-C only between calls, and one call on a huge image can take a minute."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)

    def watch() -> None:
        while os.read(signals, 1)[0] != signal.SIGINT:
            pass
        time.sleep(GRACE)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
