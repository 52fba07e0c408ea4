"""The one place that writes files: atomically, and never over another file unasked."""

import errno
import os
import stat
from contextlib import suppress
from typing import BinaryIO

from kmquant.errors import OutputError

StrPath = str | os.PathLike[str]

_CAUSES = {
    errno.EEXIST: "something else took the name; remove it, or write elsewhere",
    errno.ENOTDIR: "part of its path is a file, not a folder; write elsewhere",
    errno.ENOSPC: "the disk is full; free some space",
    errno.EDQUOT: "the disk quota is used up; free some space",
    errno.ENAMETOOLONG: "the name is too long; choose a shorter one",
}


class ExistsError(OutputError):
    """Another file is in the way, and `force` would replace it."""


def write_file(path: StrPath, data: bytes, *, force: bool = False, dry_run: bool = False) -> bool:
    """Write `data` to `path`. Returns False if the file already held exactly these bytes.

    Missing folders are made. A new file follows the umask, a replaced one keeps its permissions,
    and a symlink is written through. `dry_run` makes the checks and writes nothing.
    """
    name = os.fspath(path)
    try:
        old = _status(name)
        if old and not stat.S_ISREG(old.st_mode):
            raise OutputError(f"{name} is a folder or a device; name a file instead")
        if old and old.st_size == len(data) and read_file(name) == data:
            return False
        linked = os.path.islink(name)
        if (old or linked) and not force:
            raise ExistsError(f"{name} already exists; use --force to replace it")
        # Renaming needs no right to the file itself, and root has them all.
        if old and not (old.st_mode & 0o222 and os.access(name, os.W_OK)):
            raise OutputError(f"{name} is read-only; make it writable, or write elsewhere")
        if not dry_run:
            _publish(os.path.realpath(name) if linked else name, data, old)
    except OSError as error:
        cause = _CAUSES.get(error.errno or 0, f"{str(error.strerror).lower()}; write elsewhere")
        raise OutputError(f"cannot write {name}: {cause}") from error
    return True


def read_file(path: StrPath) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def unreadable(error: OSError) -> str:
    """Why a file could not be read, for a message that has named it."""
    return f"{str(error.strerror).lower()}; check the path"


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _publish(path: str, data: bytes, old: os.stat_result | None) -> None:
    """The file gets its name only when it is whole."""
    folder = os.path.dirname(path) or "."
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    # Not derived from the file's name, which may be as long as names get.
    temporary = os.path.join(folder, f".kmquant-{os.urandom(8).hex()}.tmp")
    mode = 0o600 if old else 0o666
    try:
        if (nameless := _open_nameless(folder, mode)) is not None:
            with open(nameless, "wb") as file:
                _fill(file, data, old)
                # Only with a folder's descriptor does Python ask link() to follow /proc's link.
                os.link(
                    f"/proc/self/fd/{nameless}", temporary if old else path, src_dir_fd=nameless
                )
            if not old:
                return
        else:
            with open(temporary, "xb", opener=lambda at, how: os.open(at, how, mode)) as file:
                _fill(file, data, old)
        if old:
            os.replace(temporary, path)
        else:
            _name_anew(temporary, path)
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def _open_nameless(folder: str, mode: int) -> int | None:
    """A file that not even SIGKILL leaves behind, where the system has such a thing."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _fill(file: BinaryIO, data: bytes, old: os.stat_result | None) -> None:
    file.write(data)
    file.flush()
    if old is None:
        return
    if os.name == "posix":
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):  # only root can give a file away
                os.fchown(file.fileno(), *owner)
        with suppress(PermissionError):  # FAT has no modes
            os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
    os.fsync(file.fileno())  # or a power cut could take the old file and the new


def _name_anew(temporary: str, path: str) -> None:
    """Unlike a rename, a link fails if another process got there first."""
    try:
        os.link(temporary, path)
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, path) from None
        os.rename(temporary, path)  # FAT and some network disks have no links
