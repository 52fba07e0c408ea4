"""An animation as the rectangles that change: playing them into frames, and finding them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes
from kmquant.images.picture import Indexed, Mask, Playback
from kmquant.images.reader import Reader

Box = tuple[slice, slice]  # rows, columns
Disposal = Literal["keep", "erase", "undo"]
Timed = TypeVar("Timed", bound=Any)  # a named tuple with a duration

HURRIED_MS = 10  # browsers show a frame this short for 100 ms, so a sum would play otherwise
LONGEST_MS = 65_535  # what every format can count
LEAST_UNCHANGED = 0.05  # with a smaller share, holes only break up the runs
UNDO_SHARE = 0.6  # of the pixels that the next frame would otherwise draw


class Frame(NamedTuple):
    pixels: NDArray[Any]  # height × width, of packed colours or of indices
    duration: float  # milliseconds
    number: int = 0  # its place in the source, where that matters


class Layer(NamedTuple):
    left: int
    top: int
    pixels: Bytes  # height × width × RGBA
    blend: bool  # drawn over the canvas, not in place of it
    disposal: Disposal  # what happens to its rectangle before the next frame
    duration: float


def play(layers: Iterable[Layer], height: int, width: int) -> Iterator[tuple[Bytes, float]]:
    """A new array for each frame as it is shown, and its duration."""
    from PIL import Image

    canvas = np.zeros((height, width, 4), np.uint8)
    for layer in layers:
        rows, columns, _ = layer.pixels.shape
        box = np.s_[layer.top : layer.top + rows, layer.left : layer.left + columns]
        under = canvas[box]
        drawn = layer.pixels[: under.shape[0], : under.shape[1]]
        if layer.blend and under.size:
            drawn = np.asarray(Image.alpha_composite(*map(Image.fromarray, (under, drawn))))
        frame = canvas.copy()
        frame[box] = drawn
        if layer.disposal != "undo":
            under[:] = drawn if layer.disposal == "keep" else 0
        yield frame, layer.duration


def stack(reader: Reader) -> Bytes:
    """All that `each_frame` gives, in one array. The reader learns its `playback`."""
    pixels = np.empty((reader.frames, reader.height, reader.width, 4), np.uint8)
    durations = []
    for place, (frame, duration) in zip(pixels, reader.each_frame(), strict=True):
        place[:] = frame
        durations.append(duration)
    reader.playback = Playback(tuple(durations), reader.plays)
    return pixels


class Patch(NamedTuple):
    """The part of a frame that must be drawn."""

    left: int
    top: int
    pixels: NDArray[Any]
    under: NDArray[Any] | None  # what the canvas holds there; None if nothing may show through
    duration: float
    disposal: Disposal
    number: int


def clear_index(palette: Bytes) -> int | None:
    return None if palette[:, 3].all() else int(palette[:, 3].argmin())


def with_clear_entry(palette: Bytes) -> Bytes:
    """The palette, with a clear entry added last if it has none and there is room."""
    if clear_index(palette) is None and len(palette) < 256:
        return np.pad(palette, ((0, 1), (0, 0)))
    return palette


def with_and_without_holes(
    own: Bytes, animate: Callable[[Bytes], bytes], bits: Callable[[int], int]
) -> bytes:
    """The file from a palette with a clear entry, unless that costs more bits than it saves."""
    palette = with_clear_entry(own)
    rivals = [own, palette] if bits(len(palette)) > bits(len(own)) else [palette]
    return min(map(animate, rivals), key=len)


def frames_of(indexed: Indexed) -> Iterator[Frame]:
    assert indexed.playback is not None
    return map(Frame, indexed.indices, indexed.playback.durations)


def joined(items: Iterable[Timed], repeats: Callable[[Timed, Timed], bool]) -> Iterator[Timed]:
    """What `repeats` the last only makes it longer. Two stay, so that an animation remains one."""
    items = iter(items)
    held, alone, spare = next(items), True, None
    for item in items:
        total = held.duration + item.duration
        adds_up = min(held.duration, item.duration) > HURRIED_MS and total <= LONGEST_MS
        if adds_up and repeats(held, item):
            held, spare = held._replace(duration=total), item
        else:
            yield held
            held, alone = item, False
    if alone and spare:
        yield held._replace(duration=held.duration - spare.duration)
        held = spare
    yield held


def distinct(frames: Iterable[Frame]) -> Iterator[Frame]:
    return joined(frames, lambda last, frame: np.array_equal(last.pixels, frame.pixels))


def patches(
    frames: Iterable[Frame],
    *,
    erase_to: int | None = None,
    undo: bool = False,
    align: tuple[int, int] = (1, 1),
) -> Iterator[Patch]:
    """The first frame whole, then what changes, with top and left on multiples of `align`.

    GIF cannot draw a clear pixel over an opaque one. Given the clear value as `erase_to`, the
    frame before grows to cover such pixels and is erased. With `undo`, a frame is taken back where
    the next is more like what it covered.
    """
    frames = distinct(frames)
    first, canvas = next(frames), None
    # The last frame looks to the first: some players keep the canvas when they loop.
    for (frame, duration, number), following in pairwise(chain([first], frames, [first])):
        draw = np.ones(frame.shape, bool) if canvas is None else frame != canvas
        disposal: Disposal = "keep"
        clear = following.pixels == erase_to if erase_to is not None else np.False_
        if undo and canvas is not None and following is not first:
            kept, undone = (following.pixels != ground for ground in (frame, canvas))
            closer = np.count_nonzero(undone) < UNDO_SHARE * np.count_nonzero(kept)
            disposal = "undo" if closer and not (clear & undone).any() else disposal
        if disposal == "keep" and clear.any() and (vanishing := clear & (frame != erase_to)).any():
            disposal, draw = "erase", draw | vanishing
        box = bounds(draw, align) or np.s_[0:1, 0:1]
        under = None if canvas is None else canvas[box]
        yield Patch(box[1].start, box[0].start, frame[box], under, duration, disposal, number)
        if disposal == "erase":
            canvas = frame.copy()
            canvas[box] = erase_to
        elif disposal == "keep":
            canvas = frame


def smallest(
    patch: Patch, palette: Bytes, clear: int | None, compress: Callable[[Bytes], bytes], effort: int
) -> tuple[bytes, bool]:
    """The patch compressed, and whether it has holes, so must be blended over the canvas."""
    plain = compress(patch.pixels)
    holed = map(compress, _with_holes(patch, palette, clear, effort))
    best = min([plain, *holed], key=len)
    return best, best is not plain


def _with_holes(patch: Patch, palette: Bytes, clear: int | None, effort: int) -> Iterator[Bytes]:
    """Other ways to draw the patch, with unchanged pixels left clear."""
    if clear is None or patch.under is None:
        return
    same = patch.pixels == patch.under
    if np.count_nonzero(same) < LEAST_UNCHANGED * same.size:
        return
    if (palette[:, 3].take(patch.pixels[~same]) < 255).any():
        return  # blending would mix these pixels with the old ones
    yield np.where(same, np.uint8(clear), patch.pixels)
    if effort >= 3:
        yield np.where(busy_runs(same, patch.pixels), np.uint8(clear), patch.pixels)


def busy_runs(same: Mask, indices: Bytes) -> Mask:
    """The runs of unchanged pixels that hold several colours. A flat run is cheap as it is."""
    flat, colors = same.ravel(), indices.ravel()
    starts = _run_starts(flat)
    steps = np.concatenate(([False], colors[1:] != colors[:-1]))
    steps[starts] = False
    busy = np.logical_or.reduceat(steps, starts) & flat[starts]
    return np.repeat(busy, np.diff(starts, append=flat.size)).reshape(same.shape)


def long_runs(same: Mask, least: int) -> Mask:
    """The runs of at least so many unchanged pixels."""
    flat = same.ravel()
    starts = _run_starts(flat)
    lengths = np.diff(starts, append=flat.size)
    return np.repeat(flat[starts] & (lengths >= least), lengths).reshape(same.shape)


def _run_starts(flat: Mask) -> NDArray[np.intp]:
    return np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))


def without_leads(same: Mask, indices: Bytes) -> Mask:
    """The unchanged pixels, less those that only prolong the colour of a changed one."""
    flat, colors = same.ravel(), indices.ravel()
    breaks = ~flat | np.concatenate(([True], colors[1:] != colors[:-1]))
    starts = np.flatnonzero(breaks)
    return np.repeat(flat[starts], np.diff(starts, append=flat.size)).reshape(same.shape)


def bounds(mask: NDArray[Any], align: tuple[int, int] = (1, 1)) -> Box | None:
    """The least box around the pixels that are not zero, if there are any."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return None
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    top, left = int(rows[0] - rows[0] % align[0]), int(columns[0] - columns[0] % align[1])
    return slice(top, int(rows[-1]) + 1), slice(left, int(columns[-1]) + 1)
