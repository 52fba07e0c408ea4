"""What an output must carry from its input, and whether it can take the input's place.

A stand-in is an output that will be used wherever its input was, so it may differ only by a small
change of colour. Readers list what else a file holds (`Picture.found`), each format says what it
can carry, and this module alone decides between writing and keeping the original.
"""

import os
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kmquant.arrays import Bytes, as_packed, as_rgba
from kmquant.cluster.kmeans import kmeans
from kmquant.errors import KmquantError
from kmquant.formats import CREDITS, OUTPUT_FORMATS
from kmquant.images import Extra, Indexed, Picture, Source, UnconvertibleError, encode, read_picture
from kmquant.images.metadata import credits_in, upright
from kmquant.images.picture import Pins
from kmquant.options import MAX_COLORS, Options

NINE_PATCH_MARKS = np.array([(0, 0, 0, 255), (255, 0, 0, 255), (255, 255, 255, 255)], np.uint8)
# Hidden colours get as few entries as bring their mean error, in levels, down to CLOSE. They may
# take a quarter of the palette, and the original is kept if that leaves them further than FAR.
CLOSE, FAR = 5, 16
HIDDEN_SHARE = 4
FEW = 16  # so few stay exact


class KeepOriginal(KmquantError):
    """No stand-in can be made. The message names the cause, and the option that overrules it."""


def load(
    source: Source,
    options: Options,
    *,
    stand_in: bool = False,
    fewer_bytes: bool = False,
    palette: Bytes | None = None,
    name: str | None = None,
    streamed: bool = False,
) -> tuple[Picture, Options]:
    """The picture to quantize, with all that its output must carry, and the options to do it with.

    `palette` is the one that it will be mapped to, if that is given. Raises KeepOriginal only for
    a stand-in, and only once the file has been decoded.
    """
    stand_in = stand_in and options.resize is None
    faithful = stand_in and not options.convert
    try:
        picture = read_picture(
            source,
            max_pixels=options.max_pixels,
            as_stored=faithful,
            resizing=options,
            streamed=streamed,
        )
    except UnconvertibleError as error:
        if stand_in:
            raise KeepOriginal(str(error)) from error
        raise
    format = options.format or ("gif" if picture.format == "gif" else "png")
    options = replace(options, format=format)
    try:
        picture = _with_extras(picture, format, options.metadata, stand_in, faithful)
    except KeepOriginal:
        _read_through(picture)
        raise
    if palette is not None and not palette[:, 3].all():
        picture = replace(picture, hidden=None)  # a given entry stays as it is
    if palette is None and (stored := _own_table(picture, options)):
        return replace(picture, stored=stored, pins=None), options
    # A profile or a background colour holds for one type of PNG, so the writer may not choose.
    bound = any(extra.block[4:8] in (b"iCCP", b"bKGD") for extra in picture.extras)
    free = fewer_bytes and palette is None and not bound
    picture, options = _with_hidden_edge(
        replace(picture, stored=None, any_layout=free), options, palette
    )
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else name or ""
    if path.lower().endswith(".9.png") and (stand_in or (palette is None and not options.resize)):
        return _with_nine_patch(picture, options, palette)
    return picture, options


def verify(source: Source, options: Options) -> None:
    """Raise InputError if an original that is about to be kept is damaged."""
    with suppress(UnconvertibleError):
        picture = read_picture(
            source, max_pixels=options.max_pixels, draft_pixels=1, as_stored=True, streamed=True
        )
        _read_through(picture)


def _read_through(picture: Picture) -> None:
    for _ in picture.stream.read() if picture.stream else ():
        pass


def carried(picture: Picture, format: str, metadata: str | None) -> tuple[Extra, ...]:
    """The metadata for a new file that is no stand-in."""
    return _with_extras(picture, format, metadata, stand_in=False, faithful=False).extras


def _with_extras(
    picture: Picture, format: str, metadata: str | None, stand_in: bool, faithful: bool
) -> Picture:
    """Choose what is to be carried, and keep the original if some of that cannot be."""
    carries = OUTPUT_FORMATS[format].carries
    extras: list[Extra] = []
    passed_over: list[Extra] = []
    notes = []
    for extra in sorted(picture.found, key=lambda extra: not extra.vital):
        wanted = metadata == "all" or (metadata != "none" and extra.kind in CREDITS)
        if not wanted and not (extra.vital and faithful):
            passed_over.append(extra)
        elif extra.block and picture.format == format:
            extras.append(extra)
        elif extra.kind in carries:
            if extra.kind in CREDITS or all(extra.kind != other.kind for other in extras):
                extras.append(upright(extra._replace(block=b"", late=False)))
        elif extra.vital and faithful:
            raise KeepOriginal(
                f"it has {extra.name}, which the result would lose; use --convert to allow that"
            )
        elif metadata == "all" and not extra.vital and extra.kind not in ("colors", "srgb"):
            problem = f"{extra.name}, which cannot be carried into an indexed {format.upper()}"
            if stand_in:
                raise KeepOriginal(f"it has {problem}; use --metadata credits to drop it")
            passed_over.append(extra)
            notes.append(f"left out {problem}")
    if metadata != "none":
        named = {extra.kind for extra in extras}
        extras += [
            it for it in credits_in(passed_over) if it.kind in carries and it.kind not in named
        ]
    return replace(picture, extras=tuple(extras), notes=(*picture.notes, *notes))


def _own_table(picture: Picture, options: Options) -> Indexed | None:
    """The file's own table and indices, unless the options ask for less or for other colours."""
    if picture.stored is None or options.format is None or options.k == "auto":
        return None
    indices, table = picture.stored.indices, picture.stored.palette[: options.k]
    stored = Indexed(indices, table, dpi=picture.dpi, extras=picture.extras)
    if indices.max() >= len(table) or (options.quality is not None and options.quality < 100):
        return None
    flattened = options.background is not None and stored.shows(table[:, 3] < 255)
    if options.keep or options.color_bits or flattened:
        return None
    if (
        options.max_bytes
        and len(encode(stored, options.format, options.effort)) > options.max_bytes
    ):
        return None
    return stored


def _with_hidden_edge(
    picture: Picture, options: Options, palette: Bytes | None
) -> tuple[Picture, Options]:
    """Give the hidden colours that continue the edge a few clear entries of their own."""
    if picture.pins is None or options.background is not None:
        return replace(picture, pins=None), options
    words, choices, counts = np.unique(
        as_packed(picture.pins.colors), return_inverse=True, return_counts=True
    )
    colors = as_rgba(words)[:, :3].astype(float)
    most = (MAX_COLORS if options.k == "auto" else options.k) // HIDDEN_SHARE
    most = min(most, MAX_COLORS - 1 - len(palette)) if palette is not None else most

    def error(shown: Bytes) -> float:
        return float(np.average(abs(colors - shown).mean(axis=1), weights=counts))

    # The palette's own clear entry may be close enough.
    shown, count = np.array(picture.hidden or (0, 0, 0), np.uint8), 0
    if error(shown) > CLOSE and len(colors) <= min(most, FEW):
        shown, count = colors.astype(np.uint8), len(colors)
    while error(shown) > CLOSE and count < most:
        count = min(max(2 * count, 2), most)
        fit = kmeans(colors, count, weights=counts, effort=1, restarts=1)
        shown = fit.centers.round().astype(np.uint8)[fit.labels]
    if error(shown) > FAR:
        raise KeepOriginal(
            "the palette has no room for the colours hidden along its edges, as in a texture; "
            "use --convert to drop them"
        )
    if not count:
        return replace(picture, pins=None), options
    pins = Pins(picture.pins.positions, np.pad(shown, ((0, 0), (0, 1)))[choices])
    k = options.k if options.k == "auto" or palette is not None else options.k - count
    return replace(picture, pins=pins), replace(options, k=k)


def _with_nine_patch(
    picture: Picture, options: Options, palette: Bytes | None
) -> tuple[Picture, Options]:
    """Android reads the stretch marks in the outermost pixels, which must stay exact."""
    words = as_packed(picture.pixels[0])
    marked = np.isin(words, as_packed(NINE_PATCH_MARKS))
    marked[1:-1, 1:-1] = False
    pins = Pins(np.flatnonzero(marked), as_rgba(words[marked]))
    marks = [
        tuple(mark) for mark in NINE_PATCH_MARKS.tolist() if (pins.colors == mark).all(1).any()
    ]
    if picture.pins is not None:
        pins = Pins(
            np.append(picture.pins.positions, pins.positions),
            np.vstack([picture.pins.colors, pins.colors]),
        )
    if palette is None:
        return replace(picture, pins=pins), replace(options, keep=(*options.keep, *marks))
    needed = {0, *as_packed(pins.colors).tolist()} - set(as_packed(palette).tolist())
    if len(palette) + len(needed) > MAX_COLORS:
        raise KeepOriginal("the palette has no room for its nine-patch marks; drop a colour")
    return replace(picture, pins=pins), options
