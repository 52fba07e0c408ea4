"""The flat ground around a logo or a product, as opposed to the same colour inside it."""

import numpy as np

from kmquant.arrays import Bytes
from kmquant.extraction import tuning
from kmquant.extraction.nearness import levels_apart
from kmquant.images.picture import Mask


def find_surround(pixels: Bytes, levels: int) -> Mask | None:
    """Which of frames × height × width pixels are the surround, if there is one and a mark in it.

    `levels` is how far a pixel of it may stray from its colour.
    """
    sides = pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]
    border = np.concatenate([side.reshape(-1, 4) for side in sides])
    color = np.median(border, axis=0).astype(np.uint8)

    def matches(rgba: Bytes) -> Mask:
        return np.asarray((levels_apart(rgba, color) <= levels) & (rgba[..., 3] > 0))

    if matches(border).mean() < tuning.SURROUND_BORDER:
        return None
    ground = matches(pixels)
    mark = np.count_nonzero(pixels[..., 3]) - np.count_nonzero(ground)
    if not mark:
        return None
    surround = np.stack([frame & _reached(frame) for frame in ground])
    inside = np.count_nonzero(ground) - np.count_nonzero(surround)
    return surround if inside >= tuning.SURROUND_REST * mark else ground


def _reached(ground: Mask) -> Mask:
    """Where a flood from the border gets, on a coarse grid and leaping over thin walls."""
    height, width = ground.shape
    cell = -(-max(height, width) // tuning.SURROUND_GRID)
    passable = ground
    for axis, length in enumerate(ground.shape):
        passable = np.logical_or.reduceat(passable, np.arange(0, length, cell), axis)
    for _ in range(tuning.SURROUND_LEAP):
        passable = _grown(passable)
    reached = passable.copy()
    reached[1:-1, 1:-1] = False
    while ((further := _grown(reached) & passable) != reached).any():
        reached = further
    return reached.repeat(cell, 0).repeat(cell, 1)[:height, :width]


def _grown(cells: Mask) -> Mask:
    grown = cells.copy()
    for target, source in ((grown, cells), (grown.T, cells.T)):
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown
