"""Pillow's process-wide settings, changed only while a file needs it and then put back."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from PIL import ImageFile

_lock = threading.RLock()
_undo = ExitStack()
_users = 0


@contextmanager
def borrowed() -> Iterator[None]:
    """Pillow stays silent, and refuses cut files. The last thread to leave restores everything."""
    global _users
    with _lock:
        if not _users:
            _silence()
        _users += 1
    try:
        override(ImageFile, "LOAD_TRUNCATED_IMAGES", False)
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def override(module: object, name: str, value: object) -> None:
    """Within `borrowed`, change one of Pillow's settings."""
    with _lock:
        if (before := getattr(module, name)) != value:
            _undo.callback(setattr, module, name, before)
            setattr(module, name, value)


def _silence() -> None:
    # Only our own filter is taken out again; catch_warnings would undo other threads' too.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    _undo.callback(_drop_filter, warnings.filters[0])
    logger, handler = logging.getLogger("PIL"), logging.NullHandler()
    logger.addHandler(handler)
    _undo.callback(logger.removeHandler, handler)


def _drop_filter(entry: object) -> None:
    with suppress(ValueError):
        warnings.filters.remove(entry)  # type: ignore[attr-defined]
