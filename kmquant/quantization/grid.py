"""Palettes for screens with fewer than 8 bits a channel, such as RGB565."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kmquant.arrays import Bytes, Floats, as_packed, as_rgba
from kmquant.errors import OptionError
from kmquant.options import Options, Progress
from kmquant.quantization.constraints import kept_colors, union
from kmquant.quantization.design import Design, design_palette, in_order
from kmquant.quantization.error_model import nearest_entries
from kmquant.quantization.statistics import ColorStats

ROUNDS = 4  # of Lloyd's algorithm on the grid, from centres that have converged off it


def snap(colors: Bytes | Floats, bits: Sequence[int]) -> Bytes:
    """The nearest N × RGBA colours on the grid. Alpha is only rounded."""
    snapped = np.rint(colors).astype(np.uint8, order="C")
    for channel, depth in enumerate(bits):
        steps = np.arange(1 << depth)
        levels = steps << 8 - depth | steps >> 2 * depth - 8  # as a screen widens them
        between = (levels[1:] + levels[:-1]) / 2
        snapped[:, channel] = levels[np.searchsorted(between, colors[:, channel])]
    return snapped


def design_on_grid(
    stats: ColorStats, k: int, options: Options, progress: Progress | None
) -> Design:
    """Like `design_palette`, with distinct entries on the grid of `options.color_bits`."""
    bits, histogram, kept = options.channel_bits, stats.histogram, kept_colors(options)
    assert bits is not None
    for color, near in zip(as_rgba(kept), snap(as_rgba(kept), bits), strict=True):
        if (color != near).any():
            raise OptionError(
                f"#{color[:3].tobytes().hex()} is not on the grid of --color-bits "
                f"{options.color_bits}; keep #{near[:3].tobytes().hex()} instead"
            )
    cells = as_packed(snap(histogram.colors, bits))
    if (cells != histogram.packed).any():  # then even a few colours cannot be held exactly
        stats = stats._replace(histogram=replace(histogram, exact=False))
    design = design_palette(stats, k, options, progress)
    if design.lossless:
        return design

    space, alpha, size = design.space, design.alpha, len(design.colors)
    points = space.to_points(histogram.colors, alpha)
    cell_errors = np.square(points - space.to_points(as_rgba(cells), alpha)).sum(axis=1)
    entries = union(kept, as_packed(snap(design.colors, bits)))
    for turn in range(ROUNDS):
        labels = nearest_entries(histogram.packed, entries, space, alpha)
        centers = space.to_points(as_rgba(entries), alpha)
        # Centres that fell on one point are made up for where a new entry gains most.
        gains = histogram.weights * (np.square(points - centers[labels]).sum(axis=1) - cell_errors)
        spares, inverse = np.unique(cells[gains > 0], return_inverse=True)
        spares = spares[np.argsort(-np.bincount(inverse, gains[gains > 0]), kind="stable")[:size]]
        if turn < ROUNDS - 1:
            masses = np.bincount(labels, histogram.weights, len(entries))
            sums = [np.bincount(labels, histogram.weights * row, len(entries)) for row in points.T]
            free = (masses > 0) & (entries >> 24 == 255) & ~np.isin(entries, kept)
            means = space.to_colors((np.array(sums)[:, free] / masses[free]).T)
            entries[free] = as_packed(snap(means, bits)) | 0xFF000000
        entries = union(entries, spares)[:size]
    return design._replace(colors=in_order(as_rgba(entries)))
