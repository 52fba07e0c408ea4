"""From what was typed to the files that it means."""

import codecs
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kmquant.errors import InputError, OptionError
from kmquant.files import STREAM, Identity, identity
from kmquant.formats import IMAGE_SUFFIXES
from kmquant.limits import MAX_LINKS


class Input(NamedTuple):
    path: str
    root: str | None = None  # the folder that was named, for a file found inside one
    error: str | None = None  # why it cannot be used
    link: bool = False  # it is a link, and was not followed

    @property
    def name(self) -> str:
        """Its name in an output folder, which keeps its place in the folder that was named."""
        if self.root:
            return self.path[len(os.path.join(self.root, "")) :]
        return "stdin" if self.path == STREAM else os.path.basename(self.path)


class Found(NamedTuple):
    inputs: list[Input]
    folders: list[str]  # those that were named
    others: list[Input]  # files in them that are no images
    empty: list[Input]  # folders in them that hold nothing

    @property
    def several(self) -> bool:
        """Whether the call is for anything but one file."""
        return len(self.inputs) + len(self.others) != 1 or bool(self.folders)


def find_inputs(
    patterns: Iterable[str],
    listed: Iterable[str] = (),
    *,
    avoid: str | None = None,
    exclude: Sequence[str] = (),
    follow_links: bool = True,
) -> Found:
    """Expand patterns and walk folders, except the folder `avoid`, in a fixed order.

    `listed` names are never patterns. Any other name passes as it is, `-` and missing files too:
    reading it will tell what is wrong.
    """
    found, excluded = Found([], [], [], []), _matcher(exclude)
    walker = _Walker({identity(avoid)} if avoid else set(), follow_links)
    names = [name for pattern in patterns for name in _expanded(pattern, walker)]
    for name in dict.fromkeys([*names, *listed]):
        if name != STREAM and os.path.isdir(name):
            found.folders.append(name)
            for folder, files in walker.walk(name, excluded):
                if not files and not os.listdir(folder):
                    found.empty.append(Input(folder, name))
                for entry in files:
                    wanted = entry.error or entry.link or _is_image(entry.path)
                    (found.inputs if wanted else found.others).append(entry)
        elif not excluded(os.path.normpath(name)):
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


def is_pattern(name: str) -> bool:
    return not ({*"*?["}.isdisjoint(name) or os.path.lexists(name))


def suffix_format(path: str) -> str | None:
    """The image format that a name announces."""
    return IMAGE_SUFFIXES.get(os.path.splitext(path)[1].lower())


class _Walker(NamedTuple):
    """Follows a link to a folder, unless it leads back to one that the walk is inside."""

    fence: set[Identity | None]  # folders to stay out of
    follow_links: bool

    def walk(self, root: str, excluded: Callable[[str], bool]) -> Iterator[tuple[str, list[Input]]]:
        """Each folder with its files, in sorted order."""
        start = len(os.path.join(root, ""))
        pending = [(root, self.fence | {identity(root)})]
        entered: set[Identity | None] = set()
        repeats = 0  # links that meet again can double the walk at each level
        while pending:
            folder, above = pending.pop()
            try:
                with os.scandir(folder) as scan:
                    entries = sorted(scan, key=lambda entry: entry.name)
            except OSError as error:
                reason = f"{str(error.strerror).lower()}; check the folder's permissions"
                yield folder, [Input(folder, root, reason)]
                continue
            files, below = [], []
            for entry in entries:
                path, link = entry.path, _is_link(entry)
                is_folder = os.path.isdir(path) if link else entry.is_dir()
                if excluded(path[start:] + "/" * is_folder):
                    continue
                if link and not self.follow_links and (is_folder or _is_image(path)):
                    files.append(Input(path, root, link=True))
                elif not is_folder:
                    if os.path.isfile(path) if link else entry.is_file():
                        files.append(Input(path, root))
                elif (known := identity(path)) not in above:
                    repeats += known in entered
                    entered.add(known)
                    below.append((path, above | {known}))
            if repeats > MAX_LINKS:
                raise InputError(
                    f"{root}: links lead into the same folders over {MAX_LINKS:,} times; "
                    "remove them, or leave them out with --exclude"
                )
            yield folder, files
            pending += reversed(below)


def _is_link(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":  # a junction links to a folder too
        tag = entry.stat(follow_symlinks=False).st_reparse_tag
        return tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)
    return entry.is_symlink()


def _is_image(path: str) -> bool:
    # macOS leaves the metadata of photo.png in ._photo.png on other systems' disks.
    return bool(suffix_format(path)) and not os.path.basename(path).startswith("._")


def _matcher(exclude: Sequence[str]) -> Callable[[str], bool]:
    if not exclude:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(exclude).match_file
    except ValueError as error:
        raise OptionError(f"--exclude takes patterns as in .gitignore ({error})") from error


def _expanded(pattern: str, walker: _Walker) -> list[str]:
    if not is_pattern(pattern):
        return [pattern]
    return sorted(set(_matches(pattern, walker))) or [pattern]


def _matches(pattern: str, walker: _Walker) -> Iterator[str]:
    """As `glob`, whose own `**` would follow links out of the tree and without end."""
    import glob

    parts = pattern.replace(os.sep, "/").split("/")
    if "**" not in parts:
        yield from glob.glob(pattern)
        return
    at = parts.index("**")
    start = "".join(f"{part}/" for part in parts[:at])
    rest = "/".join(part for part in parts[at + 1 :] if part != "**")
    for root in glob.glob(start) if start else [""]:
        if not rest:
            yield root or os.curdir
            continue
        base = os.path.join(root or os.curdir, "")
        for folder, _ in walker.walk(base, _is_hidden):
            yield from glob.glob(os.path.join(glob.escape(root + folder[len(base) :]), rest))


def _is_hidden(name: str) -> bool:
    return os.path.basename(name.rstrip("/")).startswith(".")
