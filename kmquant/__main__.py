"""The `kmquant` program, and the settings of a process that it has to itself."""

import _thread
import gc
import os
import signal
import sys
import time

INTERRUPTED = 130
GRACE = 1.0  # seconds from Ctrl-C, to finish a write and clean up


def run() -> None:
    try:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin against ours
        gc.set_threshold(100_000)  # imports make many objects and no garbage
        bytes(2 << 20)  # once glibc has freed so much, it reuses the pages of smaller arrays
        if os.name == "posix":
            _fill_closed_streams()
            _watch_for_interrupt()
        from kmquant import files
        from kmquant.cli import main

        files.owns_stderr = True
        main(prog_name="kmquant")
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)
    except SystemExit as done:
        # Files are closed and workers gone, and tearing NumPy down takes as long as decoding a
        # photo. The last line printed was flushed too, so there is nothing left to fail.
        if isinstance(done.code, int) and "distributed" not in sys.modules:
            os._exit(done.code)
        raise


def _fill_closed_streams() -> None:
    """Or the next file opened would take a stream's number, and get what a library prints."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDWR)


def _watch_for_interrupt() -> None:
    """Python sees Ctrl-C only between calls, and one call on a huge image can take a minute."""
    if 0 < os.sysconf("SC_OPEN_MAX") < 16:  # the work needs the handles more
        return
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    watching = _thread.allocate_lock()
    program = os.getpid()

    def watch() -> None:
        while number := os.read(signals, 1)[0]:
            if number == signal.SIGINT:
                time.sleep(GRACE)
                os._exit(INTERRUPTED)
        watching.release()

    def start() -> None:
        if os.getpid() == program:
            watching.acquire()
            _thread.start_new_thread(watch, ())

    def stop() -> None:
        if os.getpid() == program:
            os.write(wakeup, b"\0")
            watching.acquire()
            watching.release()

    # A fork is safe only without threads. This one stands aside for it, so `threading`, which
    # the workers ask, need not count it.
    os.register_at_fork(before=stop, after_in_parent=start)
    start()


if __name__ == "__main__":
    run()
