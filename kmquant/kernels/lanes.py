"""Copies from the nearest rows above, all tried at once in int16 vectors.

A lane is a path that is in the middle of a copy from one fixed distance. At each byte it goes on,
or starts afresh from the best path if that is cheaper. It carries its own diffusion error, so its
cost is that of the error it would really leave.
"""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.diffusion import LOCKED, PADDING, Strip
from cython.cimports.kmquant.kernels.lanes import BIT, CAP, OPAQUE, Path, Terms, Token, kind_of
from cython.cimports.kmquant.kernels.nearest import FAR, clamp
from cython.cimports.libc.math import sqrtf

SHUT = cython.declare(cython.const[cython.short], 4000)  # a price that rules a lane out,
DEAD = cython.declare(cython.const[cython.short], 8000)  # and a cost that no step brings back
FULL = cython.declare(cython.const[cython.int], 16383)  # an error times its gain that costs SHUT
WINDOW = cython.declare(cython.const[cython.int], 32768)

# One pixel, as the lanes cross it.
Step = cython.struct(
    color=cython.short[4],
    fresh=cython.short[4],  # the error that a fresh lane starts with
    gain=cython.short[4],
    limit=cython.short[4],
    carry=cython.short[4],
    base=cython.short,  # the best path's cost, which all others are counted from
    barrier=cython.short,  # against starting afresh within a byte
    number=cython.short,
    quartic=cython.short,
)


@cython.final
@cython.cclass
class Lanes:
    """The copies from `rows` up and `across` bytes about the middle; a multiple of 16 in all.

    For each class of pixel, `hue_weights` stands in for the strip's weights in the second and third
    coordinates. A pixel whose squared error is worth s sixteenths of a bit is charged
    s + (s × `quartic` / 256)², with `quartic` at most 20.
    """

    def __init__(
        self,
        strip: Strip,
        hue_weights: cython.const[cython.float][::1],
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
        self.state = np.zeros((7, self.count), np.int16)
        self.distances = np.zeros(self.count, np.int32)
        _round_entries(strip, self.entries)

        kind: cython.int
        c: cython.int
        for kind in range(2 * OPAQUE):
            mark: cython.int = kind % OPAQUE
            terms: cython.pointer[Terms] = self.terms + kind
            for c in range(4 if mark != PADDING else 0):
                if mark == LOCKED or (c == 3 and kind >= OPAQUE):
                    terms.weight[c], terms.gain[c], terms.limit[c] = 1e15, FULL, 1
                    continue
                weight: cython.float = hue_weights[mark] if c in (1, 2) else strip.weights[mark]
                gain: cython.int = cython.cast(
                    cython.int, clamp(sqrtf(65536 * BIT * weight) + 0.5, 2, FULL)
                )
                # The floats are rounded as the lanes are, so that all tokens compete fairly.
                terms.weight[c], terms.share[c] = gain * gain / 65536.0, strip.right
                terms.gain[c], terms.limit[c] = gain, FULL // gain
                terms.carry[c] = cython.cast(cython.short, min(strip.right * 65536, 32767))

    def begin_row(
        self,
        row: cython.p_const_uchar,
        stride: cython.Py_ssize_t,
        rows_above: cython.int,
        prices: cython.p_const_float,
        symbols: cython.p_const_uchar,
    ) -> cython.void:
        """`row` is in a stream of packed rows. `prices` are by the `symbols` of distances.

        The rows above lie in a ring, so which lane looks how far up changes from row to row.
        """
        up: cython.int
        across: cython.int
        for up in range(1, self.rows + 1):
            y: cython.int = self.strip.y - up
            slot: cython.int = (y + self.rows) % self.rows
            if y >= 0 and self.held[slot] != y:
                self._hold(y, row - up * stride, stride - 1)
            for across in range(self.across):
                lane: cython.int = across * self.rows + slot
                distance: cython.int = up * stride - (across - self.across // 2)
                self.distances[lane], self.state[0, lane] = distance, SHUT
                if up <= rows_above and 0 < distance <= WINDOW:
                    self.state[0, lane] = cython.cast(cython.short, prices[symbols[distance]])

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
            runs[j * rows] = run = min(run + 1, 32767) if row[j] == row[j - 1] else 1
        for place in range(per_byte):
            indices: cython.p_const_uchar = cython.address(self.strip.out[y, place])
            source: cython.p_short = cython.address(self.sources[place, 0, first])
            for j in range(length):
                entry: cython.p_const_short = self.entries + indices[j * per_byte]
                for c in range(4):
                    source[c * plane + j * rows] = entry[256 * c]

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
        n: cython.int = self.count
        at: cython.p_short = cython.address(self.state[0, 0])
        plane: cython.Py_ssize_t = self.runs.shape[0]
        step = cython.declare(Step)
        least: cython.int = DEAD
        place: cython.int
        c: cython.int
        step.number, step.quartic = number, self.quartic
        for place in range(self.per_byte):
            _prepare(self, j * self.per_byte + place, before, cython.address(step))
            step.base = 0 if place else cython.cast(cython.short, max(before.cost, -CAP))
            step.barrier = SHUT if place else 0
            source: cython.p_const_short = cython.address(self.sources[place, 0, j * self.rows])
            if self.strip.palette.alpha:  # as a constant, so that each call is compiled for its own
                least = _advance(n, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n, at + 5 * n,
                                 at + 6 * n, source, plane, step, True)  # fmt: skip
            else:
                least = _advance(n, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n, at + 5 * n,
                                 at + 6 * n, source, plane, step, False)  # fmt: skip
        if length > 1:
            runs: cython.p_const_short = cython.address(self.runs[(j + length - 1) * self.rows])
            least = _end_short_runs(n, at + n, runs, length)
        best.cost = least if least <= CAP else 1e30
        if least <= CAP:
            lane: cython.int = _find(at + n, n, least)
            best.token = Token(self.distances[lane], at[2 * n + lane], at[lane], 0)
            for c in range(4):
                best.error[c] = at[(3 + c) * n + lane]

    def cheapest_entry(
        self, x: cython.Py_ssize_t, before: cython.pointer[cython.const[Path]]
    ) -> cython.int:
        """The entry with the least literal price and error, or -1 if all are far off."""
        costs = cython.declare(cython.short[256])
        entries: cython.p_const_short = self.entries
        count: cython.int = (self.strip.palette.k + 15) & ~15
        least: cython.short = DEAD
        step = cython.declare(Step)
        i: cython.int
        _prepare(self, x, before, cython.address(step))
        step.quartic = self.quartic
        for i in range(count):
            squares: cython.short = _cost(_error(0, -1, entries[i], 0, step), 0, step)
            squares += _cost(_error(0, -1, entries[256 + i], 1, step), 1, step)
            squares += _cost(_error(0, -1, entries[512 + i], 2, step), 2, step)
            squares += _cost(_error(0, -1, entries[768 + i], 3, step), 3, step)
            costs[i] = cost = cython.cast(
                cython.short, self.literal_prices[i] + _with_quartic(squares, step)
            )
            least = min(least, cost)
        return _find(costs, count, least) if least < 1024 else -1  # a clamped error costs that


@cython.cfunc
def _round_entries(strip: Strip, entries: cython.p_short) -> cython.void:
    """Round so that entries stay distinct, and only opaque ones have the opaque coordinate."""
    colors: cython.p_const_float = strip.palette.colors
    opaque: cython.float = strip.palette.highs[3]
    i: cython.int
    c: cython.int
    for i in range(1024):
        entries[i] = FAR
    for i in range(strip.palette.k):
        for c in range(4):
            entries[256 * c + i] = cython.cast(cython.short, colors[4 * i + c])
        if colors[4 * i + 3] < opaque:
            entries[768 + i] = min(entries[768 + i], cython.cast(cython.short, opaque) - 1)
        other: cython.int = 0
        while other < i:
            same: cython.bint = True
            for c in range(4):
                same &= entries[256 * c + other] == entries[256 * c + i]
            entries[i] += same
            other = 0 if same else other + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _prepare(
    lanes: Lanes,
    x: cython.Py_ssize_t,
    before: cython.pointer[cython.const[Path]],
    step: cython.pointer[Step],
) -> cython.void:
    terms: cython.pointer[Terms] = lanes.terms + kind_of(lanes.strip, x)
    color: cython.p_const_float = lanes.strip.targets[x].color
    c: cython.int
    for c in range(4):
        step.color[c] = cython.cast(cython.short, color[c])
        step.fresh[c] = cython.cast(cython.short, before.error[c])
    for c in range(4):
        step.gain[c], step.limit[c], step.carry[c] = terms.gain[c], terms.limit[c], terms.carry[c]
    if lanes.strip.marks[x] == LOCKED:
        for c in range(4):
            step.color[c] = lanes.entries[256 * c + lanes.strip.chosen[x]]


# The hot loops: branchless, unaliased and all in int16, so that they vectorise.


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
    cap: cython.short = CAP
    dead: cython.short = DEAD
    least: cython.short = DEAD
    i: cython.int
    for i in range(count & ~15):
        going_on: cython.short = costs[i] - step.base
        afresh: cython.short = prices[i] + step.barrier
        fresh: cython.short = -cython.cast(cython.short, afresh < going_on)
        e0: cython.short = _error(errors0[i], fresh, source[i], 0, step)
        e1: cython.short = _error(errors1[i], fresh, source[plane + i], 1, step)
        e2: cython.short = _error(errors2[i], fresh, source[2 * plane + i], 2, step)
        errors0[i], errors1[i], errors2[i] = e0, e1, e2
        squares: cython.short = _cost(e0, 0, step) + _cost(e1, 1, step) + _cost(e2, 2, step)
        if alpha:
            errors3[i] = e0 = _error(errors3[i], fresh, source[3 * plane + i], 3, step)
            squares += _cost(e0, 3, step)
        cost: cython.short = min(afresh, going_on) + _with_quartic(squares, step)
        costs[i] = cost = dead if cost > cap else cost
        starts[i] ^= (starts[i] ^ step.number) & fresh
        least = min(least, cost)
    return least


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
def _error(
    last: cython.short, fresh: cython.short, source: cython.short, c: cython.int, step: Step
) -> cython.short:
    last ^= (last ^ step.fresh[c]) & fresh
    carried: cython.short = (cython.cast(cython.int, last) * step.carry[c]) >> 16
    error: cython.short = carried + step.color[c] - source
    floor: cython.short = -step.limit[c]
    return min(max(error, floor), step.limit[c])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cost(error: cython.short, c: cython.int, step: Step) -> cython.short:
    scaled: cython.short = error * step.gain[c]
    return (cython.cast(cython.int, scaled) * scaled) >> 16


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _with_quartic(squares: cython.short, step: Step) -> cython.short:
    most: cython.short = 1023
    scaled: cython.short = min(squares, most) * step.quartic
    return squares + cython.cast(cython.short, (cython.cast(cython.int, scaled) * scaled) >> 16)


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
