"""From what was typed to the files that it means."""

import codecs
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kmquant.errors import InputError, OptionError, OutputError
from kmquant.images import IMAGE_SUFFIXES

STREAM = "-"  # standard input or output

Identity = tuple[int, int]


class Input(NamedTuple):
    path: str
    root: str | None = None  # the folder that was named, for a file found inside one
    error: str | None = None  # why it cannot be used, beginning with the path


class Found:
    def __init__(self) -> None:
        self.inputs: list[Input] = []
        self.folders: list[str] = []  # those that were named
        self.passed_over = 0  # files in them that are not images

    @property
    def several(self) -> bool:
        """Whether the call is for anything but one file."""
        return len(self.inputs) != 1 or bool(self.folders)


def find_inputs(names: Iterable[str], *, avoid: str | None = None) -> Found:
    """Expand patterns and walk folders, except the folder `avoid`, in a fixed order.

    Any other name passes as it is, `-` and missing files too: reading it will tell what is wrong.
    """
    found = Found()
    fence = {identity(avoid)} if avoid else set()
    for name in dict.fromkeys(_expanded(names)):
        if name != STREAM and os.path.isdir(name):
            found.folders.append(name)
            _walk(name, fence, found)
        else:
            found.inputs.append(Input(name))
    return found


def listed_names(listing: bytes) -> list[str]:
    """The names in a `--files-from` list: one a line, or ended by NULs."""
    if listing.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("the --files-from list is in UTF-16; save it as UTF-8")
    listing = listing.removeprefix(codecs.BOM_UTF8)
    entries = listing.split(b"\0") if b"\0" in listing else listing.splitlines()
    names = [os.fsdecode(entry) for entry in entries if entry.strip()]
    names = [name if os.path.lexists(name) else name.strip() for name in names]  # stray spaces
    return [os.path.join(os.curdir, name) if name == STREAM else name for name in names]


def suffix_format(path: str) -> str | None:
    """The image format that a name announces."""
    return IMAGE_SUFFIXES.get(os.path.splitext(path)[1].lower())


def identity(path: str) -> Identity | None:
    """What tells a file from all others, under any name or link. None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse outputs that are inputs, or each other. None and `-` are passed over."""
    files = [path for path in outputs if path not in (None, STREAM) and path]
    places = [os.path.realpath(path).casefold() for path in files]
    uses = Counter(places)
    for path, place in zip(files, places, strict=True):
        if uses[place] > 1:
            raise OptionError(f"two outputs would both be {path}; give each its own name")
    existing = {known: path for path in files if (known := identity(path))}
    for known in map(identity, inputs if existing else ()):
        if known in existing:
            raise OutputError(f"{existing[known]} is an input; choose another name for the output")


def _expanded(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        matches = []
        if not {*"*?["}.isdisjoint(name) and not os.path.lexists(name):
            import glob

            matches = sorted(glob.glob(name, recursive=True))
        yield from matches or [name]


def _walk(root: str, fence: set[Identity | None], found: Found) -> None:
    # A link to a folder is followed, unless it leads back to one that we are inside.
    pending = [(root, fence | {identity(root)})]
    while pending:
        folder, above = pending.pop()
        try:
            with os.scandir(folder) as scan:
                names = sorted(entry.name for entry in scan)
        except OSError as error:
            reason = f"{folder}: {str(error.strerror).lower()}; check the folder's permissions"
            found.inputs.append(Input(folder, root, reason))
            continue
        below = []
        for name in names:
            path = os.path.join(folder, name)
            if os.path.isdir(path):
                if (known := identity(path)) not in above:
                    below.append((path, above | {known}))
            elif _is_image(path):
                found.inputs.append(Input(path, root))
            else:
                found.passed_over += 1
        pending += reversed(below)


def _is_image(path: str) -> bool:
    # macOS leaves the metadata of photo.png in ._photo.png on other systems' disks.
    named = suffix_format(path) and not os.path.basename(path).startswith("._")
    return bool(named) and os.path.isfile(path)
