"""What each frame has to draw, and how much that is worth.

A pixel that will stay is aimed at its mean over that time, which removes noise, and its error
counts for more. A pixel that is still close to what it was last aimed at is left alone. None of
this depends on what is in fact drawn, so it runs ahead of the drawing.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.animation import tuning
from kmquant.animation.streams import ahead, windows
from kmquant.arrays import Bytes, Packed
from kmquant.images.frames import Box, Frame, bounds
from kmquant.kernels import motion
from kmquant.quantization.error_model import classify, texture
from kmquant.quantization.phrases import VISIBILITY

Least = tuple[float, float]  # as a rule, and where there is no texture

NO_FLATS = np.empty(0, np.uint32)
ANY_CHANGE = 1e-4, 1e-4
OPAQUE = 255 << 24
CHANGE_UNIT, NEIGHBORS = 10, 5  # the kernels' changes are this many times a level's, and are summed


class Area(NamedTuple):
    """A box of a frame, and arrays of its size."""

    box: Box
    targets: Packed
    textures: Bytes
    scales: NDArray[np.float32]  # the root of how many frames a pixel will stay
    changes: Bytes  # in least changes, and 0 where it is to be left alone

    def within(self, box: Box) -> "Area":
        """The part in a box whose corner is counted from this one's."""
        rows, columns = (
            slice(outer.start + inner.start, outer.start + inner.stop)
            for outer, inner in zip(self.box, box, strict=True)
        )
        arrays: list[Any] = [np.ascontiguousarray(array[box]) for array in self[1:]]
        return Area((rows, columns), *arrays)


class Change(NamedTuple):
    frame: Frame
    area: Area | None  # None if nothing is to be drawn
    erased: bool = False  # the box is cleared before the next frame


def find_changes(
    frames: Iterable[Frame],
    least: Least | None,
    pool: Executor,
    depth: int,
    *,
    erase: bool = False,
    flats: Packed = NO_FLATS,
) -> Iterator[Change]:
    """`least` is the change that is worth drawing; with None, any is, and targets are not averaged.

    An area that returns to one of the `flats` is drawn however little it changes.
    With `erase`, pixels turn clear as in GIF: by clearing the box of the frame before.
    """
    frames = iter(frames)
    first = next(frames)
    size = max(
        min(tuning.LOOKS[-1] + 1, tuning.WINDOW_PIXELS // first.pixels.size), tuning.LEAST_WINDOW
    )

    def tasks() -> Iterator[partial[tuple[Frame, Packed, Area | None]]]:
        previous = None
        for window in windows(chain([first], frames), size):
            # The last frame looks to the first: some players keep the canvas when they loop.
            following = (*window, first)[1].pixels
            yield partial(
                _look_ahead, previous, window, following, len(window) == size, bool(least)
            )
            previous = window[0].pixels

    weights = _weights(*least or ANY_CHANGE)
    aimed, start = np.zeros_like(first.pixels), True
    for frame, following, area in ahead(pool, tasks(), depth):
        erased = False
        if area:
            motion.compare(area.targets, aimed[area.box], *area[2:4], weights, area.changes)
            if len(flats):
                _restore_flats(area, np.ascontiguousarray(frame.pixels[area.box]), aimed, flats)
            drawn = area.changes
            if erase and not following.all():
                vanishing = (following[area.box] == 0) & (area.targets != 0)
                erased, drawn = bool(vanishing.any()), drawn | vanishing
            if not start:
                area = area.within(box) if (box := bounds(drawn)) else None
        if area and erased:
            aimed[area.box] = 0
        yield Change(frame, area, erased)
        start = False


def _restore_flats(area: Area, pixels: Packed, aimed: Packed, flats: Packed) -> None:
    flat = classify(pixels, flats, NO_FLATS, graded=False) > 0
    np.copyto(area.targets, pixels, where=flat)
    area.changes[flat & (aimed[area.box] != pixels)] = 1
    np.copyto(aimed[area.box], pixels, where=flat)


def _weights(change: float, smooth_change: float) -> NDArray[np.float32]:
    """By texture: what brings such a change to 1."""
    changes = np.where(np.arange(len(VISIBILITY)), change, smooth_change)
    return (VISIBILITY / (CHANGE_UNIT * changes)).astype(np.float32)


def _look_ahead(
    previous: Packed | None, window: tuple[Frame, ...], following: Packed, more: bool, mean: bool
) -> tuple[Frame, Packed, Area | None]:
    frame = window[0]
    height, width = frame.pixels.shape
    box: Box | None = np.s_[0:height, 0:width]
    # Where there is transparency, erasing may take away pixels that have not changed.
    if previous is not None and min(it.min() for it in (frame.pixels, following)) >= OPAQUE:
        box = bounds(frame.pixels != previous)
    if box is None:
        return frame, following, None
    pixels = np.ascontiguousarray(frame.pixels[box])
    textures, targets = texture(pixels), np.empty_like(pixels)
    scales = np.empty(pixels.shape, np.float32)
    lengths = np.array([later.duration for later in window]) / tuning.GLANCE_MS
    chosen = sorted({min(offset, len(window) - 1) for offset in tuning.LOOKS})
    lengths = np.diff(lengths.clip(1, tuning.LONGEST).cumsum()[chosen], prepend=0)
    motion.look_ahead(
        [window[offset].pixels[box] for offset in chosen],
        lengths.astype(np.float32),
        textures,
        _weights(*tuning.NOISE) / NEIGHBORS,
        tuning.DRIFT * CHANGE_UNIT * NEIGHBORS / 9**2,
        tuning.TAIL * more,
        targets,
        scales,
    )
    targets = targets if mean else pixels.copy()
    return frame, following, Area(box, targets, textures, scales, np.empty_like(textures))
