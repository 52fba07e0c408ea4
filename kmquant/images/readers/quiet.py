"""Silence for the Pillow plugins that warn, log, or let libtiff print to stderr."""

import ctypes
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from PIL import _imaging

_lock = threading.Lock()
_undo = ExitStack()
_users = 0


@contextmanager
def quiet() -> Iterator[None]:
    """The switches are process-wide: the first thread in sets them, the last out resets them."""
    global _users
    with _lock:
        if not _users:
            _silence()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def _silence() -> None:
    # Only our own filter is taken out again; catch_warnings would undo other threads' too.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    _undo.callback(_drop_filter, warnings.filters[0])
    logger, handler = logging.getLogger("PIL"), logging.NullHandler()
    logger.addHandler(handler)
    _undo.callback(logger.removeHandler, handler)
    with suppress(OSError, AttributeError):  # a static build hides libtiff's functions
        set_handler = ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler
        set_handler.argtypes, set_handler.restype = [ctypes.c_void_p], ctypes.c_void_p
        _undo.callback(set_handler, set_handler(None))


def _drop_filter(entry: object) -> None:
    with suppress(ValueError):
        warnings.filters.remove(entry)  # type: ignore[attr-defined]
