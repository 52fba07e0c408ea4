"""Choosing a strip's indices so that they deflate well.

For each row, the Viterbi algorithm finds the sequence of deflate tokens with the least bits plus
weighted error. A *lane* is a path that is in the middle of a copy from one fixed place in the rows
above, or of a run. Each lane carries its own diffusion error, so a path's cost is the error that
it would really leave. Lanes hold colours as int16, sixteen to a vector.
"""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.diffusion import EDGE, PADDING, Strip, Target, leave
from cython.cimports.kmquant.kernels.nearest import FAR, Palette, clamp, square
from cython.cimports.libc.math import sqrtf

RUNS = cython.declare(cython.int, 16)  # lanes that repeat a byte; they follow the copy lanes
MARGIN = cython.declare(cython.int, 4)  # locked bytes that a search includes on either side

BIT = cython.declare(cython.int, 16)  # costs are whole numbers, this many to a bit
SHUT = cython.declare(cython.int, 4000)  # the cost of a lane that may not be used,
LITERAL_CAP = cython.declare(cython.int, 3000)  # which a literal always undercuts
FULL = cython.declare(cython.int, 16383)  # an error times its gain, at which it alone costs SHUT
EXACT = cython.declare(cython.float, 1e15)  # the weight that makes any difference too dear

# A target's weight and carry in int16. An error is clamped to `limit`, and costs
# (error × gain)² / 65536.
Terms = cython.struct(gain=cython.short, limit=cython.short, carry=cython.short)
# One pixel, as the lanes cross it. A fresh lane starts from the best path's error, at `byte`.
Step = cython.struct(
    color=cython.short[4],
    fresh=cython.short[4],
    terms=Terms,
    alpha_terms=Terms,
    base=cython.short,  # the best path's cost, which all others are counted from
    barrier=cython.short,  # against starting afresh within a byte
    byte=cython.short,
)
Path = cython.struct(cost=cython.int, error=cython.short[4])


@cython.final
@cython.cclass
class Search:
    """Fills in a strip whose rows are padded to whole bytes. Not to be shared between threads.

    Prices are in bits. `copy_prices` has one for each row up and each byte across, the middle
    being straight up; their number is a multiple of 16.
    """

    strip: Strip
    palette: Palette
    rounded: cython.short[1024]  # its colours, 256 × 4
    terms: Terms[256]  # by class
    per_byte: cython.int
    literal_price: cython.int
    run_price: cython.int
    copy_prices: cython.const[cython.float][:, ::1]
    rows: cython.int
    copies: cython.int

    # One row's search.
    targets: cython.pointer[Target]
    marks: cython.p_uchar
    chosen: cython.p_uchar
    sources: cython.short[:, :, ::1]  # colours above: place in byte × 4 × (byte, row slot)
    run_colors: cython.short[512]  # place in byte × 4 × run lane
    run_indices: cython.uchar[128]  # run lane × place in byte
    lanes: cython.short[:, ::1]  # each one's price, cost, first byte, alpha's cost and 4 errors
    offsets: cython.Py_ssize_t[::1]  # from a pixel to its source, for each copy lane
    tokens: cython.int[:, ::1]  # for each byte, the best token ending there: lane, first byte

    def __init__(
        self,
        strip: Strip,
        per_byte: cython.int,
        literal_bits: cython.double,
        run_bits: cython.double,
        copy_prices: cython.const[cython.float][:, ::1],
    ) -> None:
        carry: cython.short = cython.cast(cython.short, min(strip.right * 65536, 32767))
        i: cython.int
        self.strip, self.palette, self.per_byte = strip, strip.palette, per_byte
        self.targets, self.marks, self.copy_prices = strip.targets, strip.marks, copy_prices
        self.rows, self.copies = copy_prices.shape[0], copy_prices.shape[0] * copy_prices.shape[1]
        self.literal_price, self.run_price = round(BIT * literal_bits), round(BIT * run_bits)
        for i in range(4 * self.palette.k):
            self.rounded[i] = cython.cast(cython.short, self.palette.colors[i])
        for i in range(EDGE):
            gain: cython.int = cython.cast(cython.int, sqrtf(65536 * BIT * strip.weights[i]) + 0.5)
            gain = min(max(gain, 2), FULL)
            self.terms[i] = Terms(gain, FULL // gain, carry)
            # Rounded as the lanes' are, so that literals and copies compete fairly.
            strip.weights[i] = cython.cast(cython.float, gain * gain) / (65536 * BIT)
        self.terms[cython.cast(cython.int, EDGE)] = Terms(FULL, 1, 0)
        self.terms[cython.cast(cython.int, PADDING)] = Terms(0, 0, 0)

        length = strip.out.shape[1] // per_byte
        self.sources = np.full((per_byte, 4, length * self.rows + self.copies), FAR, np.int16)
        self.lanes = np.zeros((8, self.copies + RUNS), np.int16)
        self.offsets = np.zeros(self.copies, np.intp)
        self.tokens = np.zeros((length, 2), np.int32)

    def run(self, lead: cython.int) -> None:
        """The first `lead` rows only warm the error up, and are never copied from."""
        width: cython.Py_ssize_t = self.strip.width
        stride: cython.Py_ssize_t = self.strip.out.shape[1]
        reach: cython.Py_ssize_t = self.copy_prices.shape[1] // 2
        y: cython.Py_ssize_t
        first: cython.Py_ssize_t
        last: cython.Py_ssize_t
        with cython.nogil:
            for y in range(self.strip.pixels.shape[0]):
                if self.strip.begin_row(y):
                    self.chosen, last = self.strip.chosen, 0
                    self._price_lanes(self.copy_prices, y, y if y < lead else y - lead, stride)
                    self._remember(y, width, stride, reach, self.strip.was_free)
                    first = self._next_span(width, cython.address(last))
                    while first < last:
                        self.strip.aim(first * self.per_byte, min(last * self.per_byte, width))
                        self._search(first, last)
                        self._trace(first, last)
                        first = self._next_span(width, cython.address(last))
                self.strip.end_row()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _price_lanes(
        self,
        prices: cython.const[cython.float][:, ::1],
        y: cython.Py_ssize_t,
        rows_above: cython.Py_ssize_t,
        stride: cython.Py_ssize_t,
    ) -> cython.void:
        """Row y's sources lie in a ring, so which lane looks how far up changes with y."""
        slot: cython.int
        across: cython.int
        lane: cython.int
        for slot in range(self.rows):
            up: cython.int = (y + self.rows - 1 - slot) % self.rows
            for across in range(prices.shape[1]):
                lane = across * self.rows + slot
                price: cython.float = prices[up, across] * BIT if up < rows_above else SHUT
                self.lanes[0, lane] = cython.cast(cython.short, min(price, SHUT))
                self.offsets[lane] = (across - prices.shape[1] // 2) * self.per_byte
                self.offsets[lane] -= (up + 1) * stride
        for lane in range(self.copies, self.copies + RUNS):
            self.lanes[0, lane] = SHUT

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _remember(
        self,
        y: cython.Py_ssize_t,
        width: cython.Py_ssize_t,
        stride: cython.Py_ssize_t,
        reach: cython.Py_ssize_t,
        current: cython.bint,
    ) -> cython.void:
        """Put the colours of the rows above y in the ring: only the last, if it was `current`."""
        rows: cython.Py_ssize_t = self.rows
        plane: cython.Py_ssize_t = self.sources.shape[2]
        up: cython.Py_ssize_t
        place: cython.int
        x: cython.Py_ssize_t
        c: cython.int
        for up in range(1, 1 + min(y, 1 if current else rows, rows)):
            above: cython.p_const_uchar = self.chosen - up * stride
            for place in range(self.per_byte):
                source: cython.p_short = cython.address(self.sources[place, 0, reach * rows])
                source, x = source + (y - up) % rows, place
                while x < width:
                    for c in range(4):
                        source[c * plane] = self.rounded[4 * above[x] + c]
                    source, x = source + rows, x + self.per_byte

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _next_span(self, width: cython.Py_ssize_t, end: cython.p_Py_ssize_t) -> cython.Py_ssize_t:
        """The next bytes from `end` on that hold free pixels. Returns the first; moves `end`."""
        x: cython.Py_ssize_t = end[0] * self.per_byte
        while x < width and self.marks[x] >= EDGE:
            x += 1
        if x >= width:
            return end[0]
        first: cython.Py_ssize_t = max(x // self.per_byte - MARGIN, end[0])
        gap: cython.Py_ssize_t = (2 * MARGIN + 2) * self.per_byte
        free: cython.Py_ssize_t = x
        while x < width and x - free < gap:
            free = x if self.marks[x] < EDGE else free
            x += 1
        end[0] = min(free // self.per_byte + 1 + MARGIN, self.tokens.shape[0])
        return first

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _search(self, first: cython.Py_ssize_t, last: cython.Py_ssize_t) -> cython.void:
        """For each byte, note the best token that ends there, and choose its last byte for now."""
        best = cython.declare(Path)
        per_byte: cython.int = self.per_byte
        cost: cython.int = SHUT
        lane: cython.int
        place: cython.int
        c: cython.int
        j: cython.Py_ssize_t

        best.cost, best.error = 0, [0, 0, 0, 0]
        for lane in range(self.copies + RUNS):
            self.lanes[1, lane], self.lanes[2, lane] = 2 * SHUT, first
        for j in range(first, last):
            x: cython.Py_ssize_t = j * per_byte
            if j > first:
                self._offer_run(j, cython.address(best))
            for place in range(per_byte):
                cost = self._extend(j, place, cython.address(best))
            if cost > self.literal_price and self._try_literal(x, cost, cython.address(best)):
                self.tokens[j, 0], self.tokens[j, 1] = -1, j
                continue
            lane = _find(cython.address(self.lanes[1, 0]), self.copies + RUNS, cost)
            best.cost = cost
            for c in range(4):
                best.error[c] = self.lanes[4 + c, lane]
            # Past 65535 bytes a lane forgets its start, and passes for a shorter token.
            self.tokens[j, 0], self.tokens[j, 1] = lane, j - ((j - self.lanes[2, lane]) & 0xFFFF)
            for place in range(per_byte):
                if self.marks[x + place] != EDGE:  # padding too, which a run is traced from
                    self.chosen[x + place] = (
                        self.chosen[x + place + self.offsets[lane]]
                        if lane < self.copies
                        else self.run_indices[8 * (lane - self.copies) + place]
                    )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _try_literal(
        self, start: cython.Py_ssize_t, rival: cython.int, best: cython.pointer[Path]
    ) -> cython.bint:
        """Extend the best path by a byte of nearest colours, unless `rival` costs less."""
        color = cython.declare(cython.float[4])
        error = cython.declare(cython.float[4])
        cost: cython.float = self.literal_price
        most: cython.float = EXACT if rival >= LITERAL_CAP else rival
        index: cython.int
        x: cython.Py_ssize_t
        c: cython.int
        for c in range(4):
            error[c] = best.error[c]
        for x in range(start, start + self.per_byte):
            target: cython.pointer[Target] = self.targets + x
            if self.marks[x] >= EDGE:
                error[0] = error[1] = error[2] = error[3] = 0
                continue
            weight: cython.float = BIT * target.weight
            for c in range(4):
                color[c] = target.color[c] + error[c] * (
                    target.alpha_carry if c == 3 else target.carry
                )
            index = self.palette.nearest_to(color, target.alpha_weight, (most - cost) / weight)
            self.chosen[x] = index
            leave(target, self.palette.colors + 4 * index, error)
            squared: cython.float = square(error[0]) + square(error[1]) + square(error[2])
            cost += weight * (squared + target.alpha_weight * square(error[3]))
            if cost > most and rival < LITERAL_CAP:
                return False
        best.cost = cython.cast(cython.int, min(cost, LITERAL_CAP))
        for c in range(4):
            best.error[c] = cython.cast(cython.short, clamp(error[c], -FAR, FAR))
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _offer_run(self, j: cython.Py_ssize_t, best: cython.pointer[Path]) -> cython.void:
        """Let the best path repeat its last byte, if that beats the run in that byte's lane."""
        byte: cython.p_const_uchar = self.chosen + (j - 1) * self.per_byte
        slot: cython.int = 0
        place: cython.int
        c: cython.int
        for place in range(self.per_byte):
            slot = (3 * slot + byte[place]) & 15
        lane: cython.int = self.copies + slot
        if best.cost + self.run_price < self.lanes[1, lane]:
            self.lanes[1, lane], self.lanes[2, lane] = best.cost + self.run_price, j
            for c in range(4):
                self.lanes[4 + c, lane] = best.error[c]
            for place in range(self.per_byte):
                self.run_indices[8 * slot + place] = byte[place]
                for c in range(4):
                    self.run_colors[64 * place + 16 * c + slot] = self.rounded[4 * byte[place] + c]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _extend(
        self, j: cython.Py_ssize_t, place: cython.int, best: cython.pointer[Path]
    ) -> cython.int:
        """Take every lane across a pixel. Returns the least cost, counted from the best path's."""
        x: cython.Py_ssize_t = j * self.per_byte + place
        step = cython.declare(Step)
        c: cython.int
        for c in range(4):
            step.color[c] = cython.cast(cython.short, self.targets[x].color[c])
            step.fresh[c] = best.error[c]
        step.terms = step.alpha_terms = self.terms[self.marks[x]]
        if self.targets[x].alpha_weight > 1:
            step.alpha_terms = self.terms[cython.cast(cython.int, EDGE)]
        step.base = 0 if place else best.cost
        step.barrier = SHUT if place else 0
        step.byte = j
        above: cython.p_const_short = cython.address(self.sources[place, 0, j * self.rows])
        return min(
            self._extend_some(0, self.copies, above, self.sources.shape[2], step),
            self._extend_some(self.copies, 16, self.run_colors + 64 * place, 16, step),
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _extend_some(
        self,
        first: cython.int,
        count: cython.int,
        source: cython.p_const_short,
        plane: cython.Py_ssize_t,
        step: Step,
    ) -> cython.int:
        at: cython.p_short = cython.address(self.lanes[0, first])
        n: cython.Py_ssize_t = self.lanes.shape[1]
        if self.palette.alpha:
            _step_alpha(count, at, at + n, at + 3 * n, at + 7 * n, source + 3 * plane, step)
        return _step(
            count, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n, at + 5 * n, at + 6 * n,
            source, plane, step,
        )  # fmt: skip

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _trace(self, first: cython.Py_ssize_t, last: cython.Py_ssize_t) -> cython.void:
        """Walk the best tokens back from the end, and fill in what each of them copies."""
        x: cython.Py_ssize_t
        while last > first:
            lane: cython.int = self.tokens[last - 1, 0]
            start: cython.Py_ssize_t = self.tokens[last - 1, 1]
            if lane >= 0:
                offset: cython.Py_ssize_t = (
                    self.offsets[lane] if lane < self.copies else self.per_byte
                )
                for x in range((last - 1) * self.per_byte - 1, start * self.per_byte - 1, -1):
                    if self.marks[x] < EDGE:
                        self.chosen[x] = self.chosen[x + offset]
            last = start


# The hot loops: branchless, unaliased and all in int16, so that they vectorise. At a byte's start,
# a lane begins afresh from the best path if that is cheaper than going on.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(
    count: cython.int,
    prices: cython.restrict[cython.p_const_short],
    costs: cython.restrict[cython.p_short],
    starts: cython.restrict[cython.p_short],
    alpha_costs: cython.restrict[cython.p_const_short],
    errors0: cython.restrict[cython.p_short],
    errors1: cython.restrict[cython.p_short],
    errors2: cython.restrict[cython.p_short],
    source: cython.restrict[cython.p_const_short],
    plane: cython.Py_ssize_t,
    step: Step,
) -> cython.int:
    cap: cython.short = LITERAL_CAP
    dead: cython.short = 2 * SHUT  # so dear that no later step brings it back under the cap
    least: cython.ushort = 0xFFFF
    i: cython.int
    for i in range(count & ~15):
        going_on: cython.short = costs[i] - step.base
        afresh: cython.short = prices[i] + step.barrier
        fresh: cython.short = -cython.cast(cython.short, afresh < going_on)
        e0: cython.short = _error(errors0[i], fresh, source[i], 0, step, step.terms)
        e1: cython.short = _error(errors1[i], fresh, source[plane + i], 1, step, step.terms)
        e2: cython.short = _error(errors2[i], fresh, source[2 * plane + i], 2, step, step.terms)
        errors0[i], errors1[i], errors2[i] = e0, e1, e2
        cost: cython.short = min(afresh, going_on) + alpha_costs[i] + _cost(e0, step.terms)
        cost = cost + _cost(e1, step.terms) + _cost(e2, step.terms)
        costs[i] = cost = dead if cost > cap else cost
        starts[i] ^= (starts[i] ^ step.byte) & fresh
        least = min(least, cython.cast(cython.ushort, cost))
    return least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step_alpha(
    count: cython.int,
    prices: cython.restrict[cython.p_const_short],
    costs: cython.restrict[cython.p_const_short],
    alpha_costs: cython.restrict[cython.p_short],
    errors: cython.restrict[cython.p_short],
    source: cython.restrict[cython.p_const_short],
    step: Step,
) -> cython.void:
    i: cython.int
    for i in range(count & ~15):
        going_on: cython.short = costs[i] - step.base
        afresh: cython.short = prices[i] + step.barrier
        fresh: cython.short = -cython.cast(cython.short, afresh < going_on)
        errors[i] = _error(errors[i], fresh, source[i], 3, step, step.alpha_terms)
        alpha_costs[i] = _cost(errors[i], step.alpha_terms)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _error(
    last: cython.short,
    fresh: cython.short,
    source: cython.short,
    c: cython.int,
    step: Step,
    terms: Terms,
) -> cython.short:
    last ^= (last ^ step.fresh[c]) & fresh
    carried: cython.short = (cython.cast(cython.int, last) * terms.carry) >> 16
    error: cython.short = carried + step.color[c] - source
    floor: cython.short = -terms.limit
    return min(max(error, floor), terms.limit)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cost(error: cython.short, terms: Terms) -> cython.short:
    scaled: cython.short = error * terms.gain
    return (cython.cast(cython.int, scaled) * scaled) >> 16


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(costs: cython.p_const_short, count: cython.int, cost: cython.short) -> cython.int:
    """The first lane with this cost."""
    found: cython.ushort = 0xFFFF
    lane: cython.ushort = 0
    i: cython.int
    for i in range(count & ~15):
        mark: cython.ushort = lane | -cython.cast(cython.short, costs[i] != cost)
        found, lane = min(found, mark), lane + 1
    return found
