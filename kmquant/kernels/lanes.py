"""Runs, and copies from the nearest rows above, all tried at once in int16 vectors.

A lane is a path that is in the middle of a copy from one fixed distance, or of a run. At each byte
it goes on, or starts afresh from the best path if that is cheaper. It carries its own diffusion
error, so its cost is that of the error it would really leave.
"""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.diffusion import LOCKED, PADDING, Strip
from cython.cimports.kmquant.kernels.lanes import (
    BIT,
    CAP,
    DEAD,
    RUNS,
    Path,
    Pixel,
    Terms,
    Token,
    cost_of,
    error_of,
    index_at,
    square_of,
)
from cython.cimports.kmquant.kernels.nearest import FAR, clamp
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memcmp

SHUT = cython.declare(cython.const[cython.short], 4000)  # a price that rules a lane out
FULL = cython.declare(cython.const[cython.int], 16383)  # an error times its gain that costs SHUT
WINDOW = cython.declare(cython.const[cython.int], 32768)

# What all lanes share as they cross one pixel.
Step = cython.struct(
    terms=Terms,
    color=cython.short[4],
    fresh=cython.short[4],  # the error that a fresh lane starts with
    base=cython.short,  # the best path's cost, which all others are counted from
    barrier=cython.short,  # against starting afresh within a byte
    number=cython.short,
    quartic=cython.short,
)


@cython.final
@cython.cclass
class Lanes:
    """The copies from `rows` up and `across` bytes about the middle; a multiple of 16 in all.

    `weights` are 4 × classes: the bits that a unit of squared error costs in each coordinate.
    A pixel whose squared error is worth s sixteenths of a bit is charged
    s + (s × `quartic` / 256)², with `quartic` at most 20.
    """

    def __init__(
        self,
        strip: Strip,
        weights: cython.const[cython.float][:, ::1],
        quartic: cython.short,
        per_byte: cython.int,
        rows: cython.int,
        across: cython.int,
    ) -> None:
        self.strip, self.quartic, self.per_byte = strip, quartic, per_byte
        self.rows, self.across, self.count = rows, across, rows * across
        slots = strip.out.shape[1] // per_byte * rows + self.count
        self.sources = np.full((per_byte, 4, slots), FAR, np.int16)
        self.runs = np.zeros(slots, np.int16)
        self.held = np.full(rows, -1, np.int32)
        self.state = np.full((7, self.count + RUNS), SHUT, np.int16)
        self.distances = np.ones(self.count + RUNS, np.int32)
        self._pixels = np.zeros((strip.out.shape[1], 2), np.int64)
        self.pixels = cython.cast(cython.pointer[Pixel], cython.address(self._pixels[0, 0]))
        _round_entries(self)

        kind: cython.int
        c: cython.int
        for kind in range(512):
            terms: cython.pointer[Terms] = self.terms + kind
            for c in range(4 if kind % 256 != PADDING else 0):
                terms.gain[c], terms.limit[c] = FULL, 1
                if kind % 256 != LOCKED and (c < 3 or kind < 256):
                    gain: cython.float = sqrtf(65536 * BIT * weights[c, kind % 256])
                    terms.gain[c] = cython.cast(cython.short, clamp(gain + 0.5, 2, FULL))
                    terms.limit[c] = FULL // terms.gain[c]
                    terms.carry[c] = cython.cast(cython.short, min(strip.right * 65536, 32767))
        for c in range(strip.width, strip.out.shape[1]):
            self.pixels[c].terms = self.terms + PADDING

    def begin_row(
        self,
        row: cython.p_const_uchar,
        stride: cython.Py_ssize_t,
        rows_above: cython.int,
        prices: cython.p_const_int,
        symbols: cython.p_const_uchar,
    ) -> cython.void:
        """`row` is in a stream of packed rows. `prices` are by the `symbols` of distances.

        The rows above lie in a ring, so which lane looks how far up changes from row to row.
        """
        up: cython.int
        across: cython.int
        self.row, self.run_price = row, prices[0]
        for up in range(1, self.rows + 1):
            y: cython.int = self.strip.y - up
            slot: cython.int = (y + self.rows) % self.rows
            if y >= 0 and self.held[slot] != y:
                self._hold(y, row - up * stride, stride - 1)
            for across in range(self.across):
                lane: cython.int = across * self.rows + slot
                distance: cython.int = up * stride - (across - self.across // 2)
                usable: cython.bint = up <= rows_above and 0 < distance <= WINDOW
                self.distances[lane] = distance
                self.state[0, lane] = prices[symbols[distance]] if usable else SHUT

    def _hold(
        self, y: cython.int, row: cython.p_const_uchar, length: cython.Py_ssize_t
    ) -> cython.void:
        """Put a finished row's colours and runs in the ring."""
        rows: cython.Py_ssize_t = self.rows
        plane: cython.Py_ssize_t = self.runs.shape[0]
        first: cython.Py_ssize_t = self.across // 2 * rows + y % rows
        per_byte: cython.int = self.per_byte
        runs: cython.p_short = cython.address(self.runs[first])
        run: cython.int = 0
        place: cython.int
        j: cython.Py_ssize_t
        c: cython.int
        self.held[y % rows] = y
        for j in range(length):
            runs[j * rows] = run = min((run & -(row[j] == row[j - 1])) + 1, 32767)
        for place in range(per_byte):
            indices: cython.p_const_uchar = cython.address(self.strip.out[y, place])
            source: cython.p_short = cython.address(self.sources[place, 0, first])
            for j in range(length):
                entry: cython.p_const_short = self.entries + 4 * indices[j * per_byte]
                for c in range(4):
                    source[c * plane + j * rows] = entry[c]

    def aim(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        """Work out what these pixels of the row ask for."""
        x: cython.Py_ssize_t
        c: cython.int
        self.strip.aim(start, end)
        for x in range(start, end):
            pixel: cython.pointer[Pixel] = self.pixels + x
            mark: cython.int = self.strip.marks[x]
            color: cython.p_const_float = self.strip.targets[x].color
            pixel.terms = self.terms + mark + 256 * (self.strip.targets[x].alpha_weight > 1)
            for c in range(4):
                pixel.color[c] = cython.cast(cython.short, color[c])
            if mark == LOCKED:
                for c in range(4):
                    pixel.color[c] = self.entries[4 * self.strip.chosen[x] + c]

    def close(self) -> cython.void:
        """End every lane's copy."""
        self.state[1, :] = DEAD

    def step(
        self,
        number: cython.int,
        j: cython.Py_ssize_t,
        length: cython.int,
        before: cython.pointer[cython.const[Path]],
        best: cython.pointer[Path],
    ) -> cython.void:
        """Take every lane across byte j, or `length` equal locked bytes, and report the best."""
        n: cython.int = self.count + RUNS
        at: cython.p_short = cython.address(self.state[0, 0])
        step = cython.declare(Step)
        least: cython.int = DEAD
        place: cython.int
        c: cython.int
        step.number, step.quartic = number, self.quartic
        step.base, step.barrier = max(before.cost, -CAP), 0
        for c in range(4):
            step.fresh[c] = before.error[c]
        _offer_run(self, before.token.byte, cython.address(step))
        for place in range(self.per_byte):
            pixel: cython.pointer[Pixel] = self.pixels + j * self.per_byte + place
            step.terms = pixel.terms[0]
            for c in range(4):
                step.color[c] = pixel.color[c]
            if self.strip.palette.alpha:  # as a constant, so that each call is compiled for its own
                least = _advance_all(self, j, place, length, step, True)
            else:
                least = _advance_all(self, j, place, length, step, False)
            step.base, step.barrier = 0, SHUT
        best.cost = least
        if least <= CAP:
            lane: cython.int = _find(at + n, n, least)
            distance: cython.int = self.distances[lane]
            is_run: cython.bint = lane >= self.count
            price: cython.int = self.run_price if is_run else at[lane]
            byte: cython.int = self.run_bytes[lane % RUNS] if is_run else self.row[j - distance]
            best.token = Token(distance, at[2 * n + lane], price, byte)
            for c in range(4):
                best.error[c] = at[(3 + c) * n + lane]

    def cheapest_entry(
        self, x: cython.Py_ssize_t, error: cython.p_const_short, within: cython.int
    ) -> cython.int:
        """The entry with the least literal price and error, or -1 if all are far off.

        Those whose error in the first coordinate alone costs more than `within` may be passed over.
        """
        costs = cython.declare(cython.short[256])
        terms: Terms = self.pixels[x].terms[0]
        pixel: Pixel = self.pixels[x]
        pixel.terms = cython.address(terms)
        light: cython.int = 1024 + pixel.color[0] + (error[0] * terms.carry[0] >> 16)
        reach: cython.int = cython.cast(cython.int, 256 * sqrtf(within) / terms.gain[0]) + 8
        first: cython.int = min(self.below[min(max(light - reach, 0) >> 3, 256)], 240)
        count: cython.int = self.below[min(max(light + reach, 0) >> 3, 256)] + 1 - first
        count = (max(count, 1) + 15) & ~15
        first = min(first, 256 - count)
        entries: cython.p_const_short = self.ranked + first
        prices: cython.p_const_short = self.ranked_prices + first
        quartic: cython.short = self.quartic
        least: cython.short = DEAD
        i: cython.int
        c: cython.int
        for i in range(count & ~15):
            squares: cython.short = 0
            for c in range(4):
                miss: cython.short = error_of(
                    cython.address(pixel), c, error[c], entries[256 * c + i]
                )
                squares += square_of(cython.address(pixel), c, miss)
            costs[i] = cost = cython.cast(cython.short, prices[i] + cost_of(squares, quartic))
            least = min(least, cost)
        if least >= 1024:  # what a clamped error costs
            return -1
        return self.ranks[first + _find(costs, count, least)]


@cython.cfunc
def _round_entries(lanes: Lanes) -> cython.void:
    """Round so that entries stay distinct, and only opaque ones have the opaque coordinate."""
    k: cython.int = lanes.strip.palette.k
    colors: cython.p_const_float = lanes.strip.palette.colors
    opaque: cython.float = lanes.strip.palette.highs[3]
    entries: cython.p_short = lanes.entries
    i: cython.int
    c: cython.int
    for i in range(k):
        entry: cython.p_short = entries + 4 * i
        for c in range(4):
            entry[c] = cython.cast(cython.short, colors[4 * i + c])
        if colors[4 * i + 3] < opaque:
            entry[3] = min(entry[3], cython.cast(cython.short, opaque) - 1)
        other: cython.int = 0
        while other < i:
            same: cython.bint = memcmp(entries + 4 * other, entry, 8) == 0
            entry[0] += same
            other = 0 if same else other + 1
    for i in range(256):
        lanes.ranks[i] = lanes.strip.palette.ranks[i] if i < k else 0
        for c in range(4):
            lanes.ranked[256 * c + i] = entries[4 * lanes.ranks[i] + c] if i < k else FAR
    c = 0
    for i in range(257):
        while c < k - 1 and lanes.ranked[c] < 8 * i - 1024:
            c += 1
        lanes.below[i] = c


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offer_run(lanes: Lanes, byte: cython.int, step: cython.pointer[Step]) -> cython.void:
    """Let the best path repeat its last byte, if that beats the run in that byte's lane."""
    n: cython.int = lanes.count + RUNS
    slot: cython.int = (byte + 3 * (byte >> 4)) % RUNS
    lane: cython.p_short = cython.address(lanes.state[0, lanes.count + slot])
    cost: cython.short = step.base + lanes.run_price
    place: cython.int
    c: cython.int
    # Across locked pixels, the best path's byte is the only one that can go on.
    if cost < lane[n] or lanes.run_bytes[slot] != byte:
        lane[n], lane[2 * n], lanes.run_bytes[slot] = cost, step.number, byte
        for c in range(4):
            lane[(3 + c) * n] = step.fresh[c]
        for place in range(lanes.per_byte):
            entry: cython.p_const_short = lanes.entries + 4 * index_at(byte, place, lanes.per_byte)
            for c in range(4):
                lanes.run_colors[64 * place + 16 * c + slot] = entry[c]


# The hot loops: branchless, unaliased and all in int16, so that they vectorise.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance_all(
    lanes: Lanes,
    j: cython.Py_ssize_t,
    place: cython.int,
    length: cython.int,
    step: Step,
    alpha: cython.bint,
) -> cython.int:
    """Take every lane across one pixel. Returns the least cost."""
    count: cython.int = lanes.count
    n: cython.Py_ssize_t = count + RUNS
    at: cython.p_short = cython.address(lanes.state[0, 0])
    source: cython.p_const_short = cython.address(lanes.sources[place, 0, j * lanes.rows])
    least: cython.int = _advance(
        count, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n, at + 5 * n, at + 6 * n,
        source, lanes.runs.shape[0], step, alpha,
    )  # fmt: skip
    if length > 1:
        runs: cython.p_const_short = cython.address(lanes.runs[(j + length - 1) * lanes.rows])
        least = _end_short_runs(count, at + n, runs, length)
    at += count
    return min(least, _advance(
        16, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n, at + 5 * n, at + 6 * n,
        lanes.run_colors + 64 * place, 16, step, alpha,
    ))  # fmt: skip


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance(
    count: cython.int,
    prices: cython.restrict[cython.p_const_short],
    costs: cython.restrict[cython.p_short],
    starts: cython.restrict[cython.p_short],
    errors0: cython.restrict[cython.p_short],
    errors1: cython.restrict[cython.p_short],
    errors2: cython.restrict[cython.p_short],
    errors3: cython.restrict[cython.p_short],
    source: cython.restrict[cython.p_const_short],
    plane: cython.Py_ssize_t,
    step: Step,
    alpha: cython.bint,
) -> cython.int:
    pixel = cython.declare(Pixel)
    pixel.color, pixel.terms = step.color, cython.address(step.terms)
    at: cython.pointer[Pixel] = cython.address(pixel)
    cap: cython.short = CAP
    dead: cython.short = DEAD
    least: cython.short = DEAD
    i: cython.int
    for i in range(count & ~15):
        going_on: cython.short = costs[i] - step.base
        afresh: cython.short = prices[i] + step.barrier
        fresh: cython.short = -cython.cast(cython.short, afresh < going_on)
        e0: cython.short = error_of(at, 0, _pick(fresh, step.fresh[0], errors0[i]), source[i])
        e1: cython.short = _pick(fresh, step.fresh[1], errors1[i])
        e2: cython.short = _pick(fresh, step.fresh[2], errors2[i])
        e1, e2 = error_of(at, 1, e1, source[plane + i]), error_of(at, 2, e2, source[2 * plane + i])
        errors0[i], errors1[i], errors2[i] = e0, e1, e2
        squares: cython.short = square_of(at, 0, e0) + square_of(at, 1, e1) + square_of(at, 2, e2)
        if alpha:
            e0 = _pick(fresh, step.fresh[3], errors3[i])
            errors3[i] = e0 = error_of(at, 3, e0, source[3 * plane + i])
            squares += square_of(at, 3, e0)
        cost: cython.short = min(afresh, going_on) + cost_of(squares, step.quartic)
        costs[i] = cost = dead if cost > cap else cost
        starts[i] = _pick(fresh, step.number, starts[i])
        least = min(least, cost)
    return least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pick(mask: cython.short, chosen: cython.short, other: cython.short) -> cython.short:
    return other ^ ((other ^ chosen) & mask)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _end_short_runs(
    count: cython.int,
    costs: cython.restrict[cython.p_short],
    runs: cython.restrict[cython.p_const_short],
    length: cython.short,
) -> cython.int:
    dead: cython.short = DEAD
    least: cython.short = DEAD
    i: cython.int
    for i in range(count & ~15):
        cost: cython.short = costs[i]
        costs[i] = cost = dead if runs[i] < length else cost
        least = min(least, cost)
    return least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(costs: cython.p_const_short, count: cython.int, cost: cython.short) -> cython.int:
    """The first place with this cost."""
    found: cython.ushort = 0xFFFF
    place: cython.ushort = 0
    i: cython.int
    for i in range(count & ~15):
        mark: cython.ushort = place | -cython.cast(cython.short, costs[i] != cost)
        found, place = min(found, mark), place + 1
    return found
