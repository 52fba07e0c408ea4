"""The colours under clear pixels. No one sees them until a filter, such as a game's scaling of a
texture, mixes them into the visible edge."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Packed, as_packed, as_rgba
from kmquant.images.picture import Mask, Pins
from kmquant.images.reader import spans, strips

LEAST_VISIBLE = 1 << 24  # the least packed pixel whose alpha is not 0
REACH = 2  # pixels from the edge
NEAR = 24  # levels, in each channel: a hidden colour this near a visible neighbour continues it
CONTINUING = 0.25  # the share of the edge that must be continued; noise reaches 0.02


def erase(pixels: Bytes) -> None:
    """Make every clear pixel (0, 0, 0, 0)."""
    if as_packed(pixels).min() < LEAST_VISIBLE:
        for strip in map(as_packed, strips(pixels)):
            strip *= strip >= LEAST_VISIBLE


def survey(pixels: Bytes, fringe: bool) -> tuple[tuple[int, ...] | None, Pins | None]:
    """The colour for a clear entry; with `fringe`, also the hidden pixels that continue an edge."""
    words = as_packed(pixels)
    least = words.min()
    if least >= LEAST_VISIBLE:
        return None, None
    # After this subtraction, the least hidden colour wraps round to become the greatest number.
    others = ((strip - least - np.uint32(1)).min() for strip in map(as_packed, strips(pixels)))
    if all(other >= LEAST_VISIBLE - 1 - least for other in others):
        return tuple(int(least).to_bytes(3, "little")), None
    tall = words.reshape(-1, words.shape[-1])  # the frames, one under another
    total, count = np.zeros(3, np.int64), 0
    for part, own, _ in _bands(tall):
        clear = part < LEAST_VISIBLE
        edge = as_rgba(part[own][(_grown(clear) & ~clear)[own]])
        total, count = total + edge[:, :3].sum(axis=0, dtype=np.int64), count + len(edge)
    mean = tuple(((total + count // 2) // max(count, 1)).tolist())
    return mean, _fringe(tall) if fringe and count and len(pixels) == 1 else None


def _fringe(words: Packed) -> Pins | None:
    positions: list[NDArray[np.intp]] = []
    touching = continuing = 0
    for part, own, top in _bands(words):
        clear = part < LEAST_VISIBLE
        beside = _grown(~clear)
        positions.append(np.flatnonzero((_grown(beside) & clear)[own]) + top * words.shape[1])
        rows, columns = np.nonzero((beside & clear)[own])
        rows += own.start
        color = as_rgba(part[rows, columns])[:, :3].astype(np.int16)
        continues = np.zeros(len(rows), bool)
        for down, across in np.ndindex(3, 3):
            y = (rows + down - 1).clip(0, len(part) - 1)
            neighbours = as_rgba(part[y, (columns + across - 1).clip(0, part.shape[1] - 1)])
            near = np.abs(neighbours[:, :3] - color).max(axis=1) <= NEAR
            continues |= near & (neighbours[:, 3] > 0)
        touching, continuing = touching + len(rows), continuing + int(continues.sum())
    if continuing < CONTINUING * touching:
        return None
    where = np.concatenate(positions)
    return Pins(where, as_rgba(words.take(where)))


def _bands(words: Packed) -> Iterator[tuple[Packed, slice, int]]:
    """Strips with a margin above and below, the rows that are each one's own, and their top."""
    for rows in spans(len(words), words.shape[1] // 4):
        top = max(rows.start - REACH, 0)
        yield words[top : rows.stop + REACH], slice(rows.start - top, rows.stop - top), rows.start


def _grown(mask: Mask) -> Mask:
    """The marked pixels and their eight neighbours."""
    tall = mask.copy()
    tall[1:] |= mask[:-1]
    tall[:-1] |= mask[1:]
    grown = tall.copy()
    grown[:, 1:] |= tall[:, :-1]
    grown[:, :-1] |= tall[:, 1:]
    return grown
