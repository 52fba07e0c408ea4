"""GIF's LZW, where no pixel may change: colours to indices, to codes, to bits."""

import cython
import numpy as np

CODES = cython.declare(cython.int, 4096)
SLOTS = cython.declare(cython.int, 16384)

Place = cython.struct(code=cython.int, end=cython.Py_ssize_t)


def parse(
    indices: cython.const[cython.uchar][::1],
    others: cython.const[cython.uchar][::1],
    bits: cython.int,
    most: cython.Py_ssize_t,
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` codes from a new dictionary that is never cleared, and where each one ends.

    A pixel may take its index or its other, whichever makes the longer phrase.
    """
    size: cython.Py_ssize_t = indices.shape[0]
    codes: cython.ushort[::1] = np.empty(min(size, most), np.uint16)
    ends: cython.longlong[::1] = np.empty(min(size, most), np.int64)
    table: cython.uint[::1] = np.zeros(SLOTS, np.uint32)  # (code, index) × 4096 + the longer code
    forks: cython.longlong[:, ::1] = np.empty((CODES, 2), np.int64)
    slots: cython.p_uint = cython.address(table[0])
    count: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t = 0
    new: cython.int = (1 << bits) + 1
    previous: cython.int = -1
    best = cython.declare(Place)
    turn: cython.int

    with cython.nogil:
        while start < size and count < most:
            best.end = start
            for turn in range(1 + (indices[start] != others[start])):
                first: cython.int = indices[start] if turn else others[start]
                # The entry that this phrase completes is already its own to use.
                key: cython.int = previous << 8 | first
                pending: cython.p_uint = cython.NULL
                if count and new < CODES:
                    pending = _slot(slots, key)
                    pending[0] = cython.cast(cython.uint, key) << 12 | new
                found: Place = _longest(slots, indices, others, Place(first, start + 1), forks)
                if pending:
                    pending[0] = 0
                if found.end > best.end:
                    best = found
                    learnt: cython.int = key
            if count and new < CODES:
                _slot(slots, learnt)[0] = cython.cast(cython.uint, learnt) << 12 | new
            codes[count], ends[count] = best.code, best.end
            previous, start, count, new = best.code, best.end, count + 1, min(new + 1, CODES)
    return np.asarray(codes[:count]), np.asarray(ends[:count])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _longest(
    slots: cython.p_uint,
    indices: cython.const[cython.uchar][::1],
    others: cython.const[cython.uchar][::1],
    place: Place,
    forks: cython.longlong[:, ::1],
) -> Place:
    """The longest phrase that continues `place`, by a depth-first search."""
    best: Place = place
    depth: cython.int = 0
    while True:
        while place.end < indices.shape[0]:
            code: cython.int = _slot(slots, place.code << 8 | others[place.end])[0] & 4095
            if indices[place.end] != others[place.end]:
                fork: cython.int = _slot(slots, place.code << 8 | indices[place.end])[0] & 4095
                if fork:
                    forks[depth, 0], forks[depth, 1] = fork, place.end + 1
                    depth += 1
            if not code:
                break
            place = Place(code, place.end + 1)
        if place.end > best.end:
            best = place
        if not depth:
            return best
        depth -= 1
        place = Place(forks[depth, 0], forks[depth, 1])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot(slots: cython.p_uint, key: cython.uint) -> cython.p_uint:
    """The slot that holds this key, or the empty one where it belongs."""
    golden: cython.uint = 0x9E3779B1
    slot: cython.uint = (key * golden) >> 18
    while slots[slot] and slots[slot] >> 12 != key:
        slot = (slot + 1) & (SLOTS - 1)
    return slots + slot


def look_up(
    table: cython.const[cython.uint][::1],
    pixels: cython.const[cython.uint][::1],
    out: cython.uchar[::1],
) -> None:
    """Each pixel's first index in a table of up to 256, or 0 if it has none."""
    numbers: cython.ushort[::1] = np.zeros(CODES, np.uint16)  # a hash table of indices plus one
    golden: cython.uint = 0x9E3779B1
    count: cython.Py_ssize_t = table.shape[0]
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(-count, pixels.shape[0]):  # the entries go in first
            color: cython.uint = table[count + i] if i < 0 else pixels[i]
            slot: cython.uint = (color * golden) >> 20
            while numbers[slot] and table[numbers[slot] - 1] != color:
                slot = (slot + 1) & (CODES - 1)
            if i >= 0:
                out[i] = max(numbers[slot] - 1, 0)
            elif not numbers[slot]:
                numbers[slot] = count + i + 1


def pack(codes: cython.const[cython.ushort][::1], bits: cython.int) -> bytes:
    """A GIF image's data: the code size, then these codes between a clear and an end code."""
    out: cython.uchar[::1] = np.zeros(codes.shape[0] * 8 // 5 + 16, np.uint8)
    clear: cython.int = 1 << bits
    width: cython.int = bits + 1
    new: cython.int = clear + 2
    held: cython.uint = clear
    count: cython.int = width
    size: cython.Py_ssize_t = 1
    block: cython.Py_ssize_t = 1  # where the current sub-block's length goes
    i: cython.Py_ssize_t
    with cython.nogil:
        out[0] = bits
        for i in range(codes.shape[0] + 1):
            code: cython.int = codes[i] if i < codes.shape[0] else clear + 1
            held |= code << count
            count += width + (7 if i == codes.shape[0] else 0)
            while count >= 8:
                if size & 255 == 1:
                    block, size = size, size + 1
                out[size], out[block] = held & 255, size - block
                held, count, size = held >> 8, count - 8, size + 1
            new += 1
            if code == clear:
                width, new = bits + 1, clear + 2
            elif new > 1 << width and width < 12:
                width += 1
    return np.asarray(out[: size + 1]).tobytes()
