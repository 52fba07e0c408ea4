"""The one place that writes files: atomically, and never over another file unasked."""

import errno
import io
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from kmquant.errors import InputError, OutputError
from kmquant.limits import MAX_STDIN_BYTES

StrPath = str | os.PathLike[str]
Identity = tuple[int, int] | str
Content = bytes | BinaryIO  # an open file is copied, with its permissions

STREAM = "-"  # the name of standard input or output

owns_stderr = False  # true in the `kmquant` program; a caller's process is left alone

_CHUNK = 1 << 20
_ACL = "system.posix_acl_access"

_CAUSES = {
    errno.EEXIST: "something else took the name; remove it, or write elsewhere",
    errno.ENOTDIR: "part of its path is a file, not a folder; write elsewhere",
    errno.ENOSPC: "the disk is full; free some space",
    errno.EDQUOT: "the disk quota is used up; free some space",
    errno.EMFILE: "too many files are open; raise the limit with ulimit -n",
    errno.ENAMETOOLONG: "the name is too long; choose a shorter one",
}


class ExistsError(OutputError):
    """Another file is in the way, and `force` would replace it."""


def write_file(path: StrPath, data: Content, *, force: bool = False, dry_run: bool = False) -> bool:
    """Write `data` to `path`. Returns False if the file already held exactly these bytes.

    Missing folders are made. A new file follows the umask, a replaced one keeps its permissions
    and attributes, and a symlink is written through. `dry_run` makes the checks and writes nothing.
    """
    name = os.fspath(path)
    try:
        old = _status(name)
        if old and not stat.S_ISREG(old.st_mode):
            raise OutputError(f"{name} is a folder or a device; name a file instead")
        if old and _holds(name, old.st_size, data):
            return False
        linked = os.path.islink(name)
        if (old or linked) and not force:
            raise ExistsError(f"{name} already exists; use --force to replace it")
        # Renaming needs no right to the file itself, and root has them all.
        if old and not (old.st_mode & 0o222 and os.access(name, os.W_OK)):
            raise OutputError(f"{name} is read-only; make it writable, or write elsewhere")
        target = os.path.realpath(name) if linked else name
        if dry_run:
            _check_folder(target)
        else:
            _publish(target, data, old)
    except OSError as error:
        raise unwritable(name, error) from error
    return True


def write_all(files: Mapping[str, bytes], *, force: bool = False) -> dict[str, bool]:
    """Whether each file changed. If any is refused, none is written."""
    for path, data in files.items():
        write_file(path, data, force=force, dry_run=True)
    return {path: write_file(path, data, force=force) for path, data in files.items()}


def read_file(path: StrPath) -> bytes:
    with open(path, "rb") as file:
        regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        return file.read() if regular else read_stream(file)


def read_stream(stream: BinaryIO, head: bytes = b"") -> bytes:
    """All of a pipe, which may have no end. `head` is what was read of it already."""
    whole = io.BytesIO()
    whole.write(head)
    with suppress(MemoryError):
        while whole.tell() <= MAX_STDIN_BYTES:
            if not whole.write(stream.read(_CHUNK)):
                return whole.getvalue()
    raise InputError(
        f"too much came through the pipe (the limit is {MAX_STDIN_BYTES >> 20} MiB); "
        "save it as a file"
    )


@contextmanager
def muted_stderr() -> Iterator[None]:
    """For a C library that prints what it also raises."""
    with ExitStack() as stack:
        if owns_stderr:
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                stack.callback(os.close, saved := os.dup(2))
                stack.callback(os.dup2, saved, 2)
                os.dup2(nowhere.fileno(), 2)
        yield


def identity(path: str) -> Identity | None:
    """What tells a file from all others, under any name or link. None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not status.st_ino:  # some network and FAT drivers number no file
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def unreadable(error: OSError) -> str:
    """Why a file could not be read, for a message that has named it."""
    if error.errno == errno.EMFILE:
        return _CAUSES[errno.EMFILE]
    return f"{str(error.strerror).lower()}; check the path"


def unwritable(name: str, error: OSError) -> OutputError:
    cause = _CAUSES.get(error.errno or 0, f"{str(error.strerror).lower()}; write elsewhere")
    return OutputError(f"cannot write {name}: {cause}")


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _holds(path: str, size: int, data: Content) -> bool:
    if isinstance(data, bytes):
        return size == len(data) and read_file(path) == data
    if size != os.fstat(data.fileno()).st_size:
        return False
    data.seek(0)
    with open(path, "rb") as file:
        return all(file.read(_CHUNK) == data.read(_CHUNK) for _ in range(0, size, _CHUNK))


def _check_folder(path: str) -> None:
    folder = os.path.dirname(path)
    while folder and not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if not os.access(folder or os.curdir, os.W_OK | os.X_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _publish(path: str, data: Content, old: os.stat_result | None) -> None:
    """The file gets its name only when it is whole."""
    folder = os.path.dirname(path) or "."
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    # Not derived from the file's name, which may be as long as names get.
    temporary = os.path.join(folder, f".kmquant-{os.urandom(8).hex()}.tmp")
    mode = 0o666 if isinstance(data, bytes) else os.fstat(data.fileno()).st_mode & 0o777 | 0o200
    if old:
        mode = 0o600
    try:
        if (nameless := _open_nameless(folder, mode)) is not None:
            with open(nameless, "wb") as file:
                _fill(file, data, path, old)
                # Only with a folder's descriptor does Python ask link() to follow /proc's link.
                os.link(
                    f"/proc/self/fd/{nameless}", temporary if old else path, src_dir_fd=nameless
                )
            if not old:
                return
        else:
            with open(temporary, "xb", opener=lambda at, how: os.open(at, how, mode)) as file:
                _fill(file, data, path, old)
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


def _fill(file: BinaryIO, data: Content, path: str, old: os.stat_result | None) -> None:
    if isinstance(data, bytes):
        file.write(data)
    else:
        data.seek(0)
        file.writelines(iter(lambda: data.read(_CHUNK), b""))
    file.flush()
    if old is None:
        return
    if os.name == "posix":
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):  # only root can give a file away
                os.fchown(file.fileno(), *owner)
        _copy_attributes(path, file.fileno())
        with suppress(PermissionError):  # FAT has no modes
            os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
    os.fsync(file.fileno())  # or a power cut could take the old file and the new


def _copy_attributes(path: str, descriptor: int) -> None:
    """Extended attributes, the ACL among them. Python reaches them only on Linux."""
    if sys.platform != "linux":
        return
    try:
        names = os.listxattr(path)
    except OSError:  # the file system has none
        return
    with suppress(OSError):  # the folder may have handed down an ACL that the old file lacked
        os.removexattr(descriptor, _ACL)
    for name in names:
        try:
            os.setxattr(descriptor, name, os.getxattr(path, name))
        except OSError:
            if not name.startswith("security."):  # these are the system's to give
                raise


def _name_anew(temporary: str, path: str) -> None:
    """Unlike a rename, a link fails if another process got there first."""
    try:
        os.link(temporary, path)
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, path) from None
        os.rename(temporary, path)  # FAT and some network disks have no links
