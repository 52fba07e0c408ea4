"""An animation as the rectangles that change: playing them into frames, and finding them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from kmquant.arrays import Bytes
from kmquant.images.picture import Indexed, Mask

Box = tuple[slice, slice]  # rows, columns
Disposal = Literal["keep", "erase", "undo"]

HURRIED_MS = 10  # browsers show a frame this short for 100 ms, so a sum would play otherwise
LONGEST_MS = 65_535  # what every format can count
LEAST_UNCHANGED = 0.05  # with a smaller share, holes only break up the runs


class Layer(NamedTuple):
    left: int
    top: int
    pixels: Bytes  # height × width × RGBA
    blend: bool  # drawn over the canvas, not in place of it
    disposal: Disposal  # what happens to its rectangle before the next frame


def play(layers: Iterable[Layer], frames: int, height: int, width: int) -> Bytes:
    from PIL import Image

    played = np.empty((frames, height, width, 4), np.uint8)
    canvas = np.zeros((height, width, 4), np.uint8)
    for frame, layer in zip(played, layers, strict=True):
        rows, columns, _ = layer.pixels.shape
        box = np.s_[layer.top : layer.top + rows, layer.left : layer.left + columns]
        under = canvas[box]
        drawn = layer.pixels[: under.shape[0], : under.shape[1]]
        if layer.blend and under.size:
            drawn = np.asarray(Image.alpha_composite(*map(Image.fromarray, (under, drawn))))
        frame[:] = canvas
        frame[box] = drawn
        if layer.disposal != "undo":
            under[:] = drawn if layer.disposal == "keep" else 0
    return played


@dataclass(frozen=True, eq=False)
class Patch:
    """The part of a frame that must be drawn."""

    left: int
    top: int
    indices: Bytes
    under: Bytes | None  # what the canvas holds there; None if nothing may show through
    duration: float
    erased: bool  # the rectangle is made clear before the next frame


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


def patches(
    indexed: Indexed, *, erase_to: int | None = None, align: tuple[int, int] = (1, 1)
) -> Iterator[Patch]:
    """The first frame whole, then what changes, with top and left on multiples of `align`.

    GIF cannot draw a clear pixel over an opaque one. Given its clear index as `erase_to`, the
    frame before grows to cover such pixels and is erased.
    """
    frames, durations = _distinct_frames(indexed)
    canvas = None
    for number, frame in enumerate(frames):
        draw = np.ones(frame.shape, bool) if canvas is None else frame != canvas
        erased = False
        if erase_to is not None:
            # The last frame looks to the first: some players keep the canvas when they loop.
            vanishing = (frames[(number + 1) % len(frames)] == erase_to) & (frame != erase_to)
            erased = bool(vanishing.any())
            draw |= vanishing
        box = _bounds(draw, align)
        under = None if canvas is None else canvas[box]
        yield Patch(box[1].start, box[0].start, frame[box], under, durations[number], erased)
        canvas = frame
        if erased and erase_to is not None:
            canvas = frame.copy()
            canvas[box] = erase_to


def smallest(
    patch: Patch, palette: Bytes, clear: int | None, compress: Callable[[Bytes], bytes], effort: int
) -> tuple[bytes, bool]:
    """The patch compressed, and whether it has holes, so must be blended over the canvas."""
    plain = compress(patch.indices)
    holed = map(compress, _with_holes(patch, palette, clear, effort))
    best = min([plain, *holed], key=len)
    return best, best is not plain


def _with_holes(patch: Patch, palette: Bytes, clear: int | None, effort: int) -> Iterator[Bytes]:
    """Other ways to draw the patch, with unchanged pixels left clear."""
    if clear is None or patch.under is None:
        return
    same = patch.indices == patch.under
    if np.count_nonzero(same) < LEAST_UNCHANGED * same.size:
        return
    if (palette[:, 3].take(patch.indices[~same]) < 255).any():
        return  # blending would mix these pixels with the old ones
    yield np.where(same, np.uint8(clear), patch.indices)
    if effort >= 3:
        yield np.where(_busy_runs(same, patch.indices), np.uint8(clear), patch.indices)


def _busy_runs(same: Mask, indices: Bytes) -> Mask:
    """The runs of unchanged pixels that hold several colours. A flat run is cheap as it is."""
    flat, colors = same.ravel(), indices.ravel()
    starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
    steps = np.concatenate(([False], colors[1:] != colors[:-1]))
    steps[starts] = False
    busy = np.logical_or.reduceat(steps, starts) & flat[starts]
    return np.repeat(busy, np.diff(starts, append=flat.size)).reshape(same.shape)


def _distinct_frames(indexed: Indexed) -> tuple[list[Bytes], list[float]]:
    """Frames and durations, with a repeated frame shown once for longer."""
    assert indexed.playback is not None
    frames: list[Bytes] = []
    durations: list[float] = []
    for frame, duration in zip(indexed.indices, indexed.playback.durations, strict=True):
        if (
            len(frames) > 1  # two frames stay, so that an animation remains one
            and min(duration, durations[-1]) > HURRIED_MS
            and duration + durations[-1] <= LONGEST_MS
            and np.array_equal(frame, frames[-1])
        ):
            durations[-1] += duration
        else:
            frames.append(frame)
            durations.append(duration)
    return frames, durations


def _bounds(mask: Mask, align: tuple[int, int]) -> Box:
    """The least box around the marked pixels; one pixel if there are none."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return slice(0, 1), slice(0, 1)
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    top, left = int(rows[0] - rows[0] % align[0]), int(columns[0] - columns[0] % align[1])
    return slice(top, int(rows[-1]) + 1), slice(left, int(columns[-1]) + 1)
