"""The one place that writes files: atomically, and never over another file unasked."""

import os
import tempfile
from pathlib import Path

from kmquant.errors import OutputError

StrPath = str | os.PathLike[str]


def write_file(path: StrPath, data: bytes, *, force: bool = False) -> bool:
    """Write `data` to `path`. Returns False if the file already held exactly these bytes."""
    path = Path(path)
    try:
        if path.exists():
            if path.read_bytes() == data:
                return False
            if not force:
                raise OutputError(f"{path} already exists; use --force to replace it")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(data)
        os.replace(file.name, path)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}; choose another -o") from error
    return True
