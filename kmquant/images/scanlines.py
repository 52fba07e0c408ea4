"""Indices to the compressed pixel stream of a PNG."""

import deflate
import numpy as np

from kmquant.arrays import Bytes

NONE, SUB, UP, PAETH = 0, 1, 2, 4  # PNG's row filters
LEVELS = {1: 4, 2: 6, 3: 7, 4: 10, 5: 12}  # libdeflate's, by effort; from 10 it is 6 times slower
SAMPLE_BYTES = 1 << 13
SMALL_BYTES = 1 << 20
REPETITIVE = 6  # a stream that shrinks by this much gains from a deeper search for matches


def bit_depth(colors: int) -> int:
    """The least PNG bit depth that holds this many colours."""
    return next(depth for depth in (1, 2, 4, 8) if colors <= 1 << depth)


def pack_rows(indices: Bytes, depth: int) -> Bytes:
    """Pack height × width indices into bytes, the leftmost pixel in the highest bits."""
    per_byte = 8 // depth
    if per_byte == 1:
        return indices
    packed = np.zeros((len(indices), -(-indices.shape[1] // per_byte)), np.uint8)
    for slot in range(per_byte):
        column = indices[:, slot::per_byte]
        packed[:, : column.shape[1]] |= column << (8 - depth * (slot + 1))
    return packed


def compress_rows(indices: Bytes, depth: int, effort: int) -> bytes:
    """The zlib stream of an IDAT or fdAT chunk for height × width indices."""
    rows = pack_rows(indices, depth)
    level = LEVELS[effort]
    filters = [NONE]
    if effort > 1:
        sample = _sample(rows)
        sizes = {kind: len(_compress(sample, kind, 1)) for kind in (NONE, UP)}
        # Filters suit smooth ramps of indices. Dither defeats them all, which one trial shows.
        if sizes[UP] < 1.1 * sizes[NONE]:
            sizes |= {kind: len(_compress(sample, kind, 1)) for kind in (SUB, PAETH)}
            filters = sorted({NONE, min(sizes, key=sizes.__getitem__)})
        if rows.size < SMALL_BYTES and sample.size > REPETITIVE * sizes[NONE]:
            level = max(level, 9)
    return bytes(min((_compress(rows, kind, level) for kind in filters), key=len))


def _sample(rows: Bytes) -> Bytes:
    """Four evenly spread bands of rows."""
    height, width = rows.shape
    band = max(SAMPLE_BYTES // (4 * width), 4)
    if height <= 4 * band:
        return rows
    tops = [(height - band) * eighth // 8 for eighth in (1, 3, 5, 7)]
    return np.concatenate([rows[top : top + band] for top in tops])


def _compress(rows: Bytes, kind: int, level: int) -> bytearray:
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[:, 1:] = kind, rows
    if kind == UP:
        lines[1:, 1:] -= rows[:-1]
    elif kind == SUB:
        lines[:, 2:] -= rows[:, :-1]
    elif kind == PAETH:
        lines[:1, 2:] -= rows[:1, :-1]  # on the top and left edges, it is the one neighbour
        lines[1:, 1] -= rows[:-1, 0]
        step = max(SMALL_BYTES // rows.shape[1], 1)
        for top in range(1, len(rows), step):
            lines[top : top + step, 2:] -= _paeth(rows[top - 1 : top + step])
    return deflate.zlib_compress(lines.data, level)


def _paeth(rows: Bytes) -> Bytes:
    """For all but the first row and column, the neighbour nearest to left + up − corner."""
    left, up, corner = rows[1:, :-1], rows[:-1, 1:], rows[:-1, :-1]
    rise, run = up.astype(np.int16) - corner, left.astype(np.int16) - corner
    to_left, to_up, to_corner = abs(rise), abs(run), abs(rise + run)
    others = np.where(to_up <= to_corner, up, corner)
    return np.where((to_left <= to_up) & (to_left <= to_corner), left, others)
