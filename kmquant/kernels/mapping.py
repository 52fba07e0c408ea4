"""Choosing each pixel's palette index: nearest, ordered, diffused, or diffused and size-aware.

Size-aware mapping finds, for each row, the sequence of deflate tokens with the least bits plus
weighted error, by the Viterbi algorithm. A *lane* is a path that is in the middle of a copy from
one fixed place in the rows above, or of a run. Each lane carries its own diffusion error, so a
path's cost is the error that it would really leave. With no lanes, every token is a literal and
this is plain error diffusion.

A pixel is one uint32 with red in its lowest byte. A colour is four float32 coordinates, scaled
to within ±1024 so that lanes can hold them as int16, sixteen to a vector.
"""

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf

GLYPH = cython.declare(cython.int, 254)  # from this class on, a pixel is locked: see `regions`
RUNS = cython.declare(cython.int, 16)  # lanes that repeat a byte; they follow the copy lanes
MARGIN = cython.declare(cython.int, 4)  # locked bytes that a search includes on either side

BIT = cython.declare(cython.int, 16)  # costs are whole numbers, this many to a bit
SHUT = cython.declare(cython.int, 4000)  # the cost of a lane that may not be used,
LITERAL_CAP = cython.declare(cython.int, 3000)  # which a literal always undercuts
FULL = cython.declare(cython.int, 16383)  # an error times its gain, at which it alone costs SHUT
EXACT = cython.declare(cython.float, 1e15)  # the weight that makes any difference too dear
FAR = cython.declare(cython.int, 16000)  # the coordinate of what must not be chosen

# What a pixel asks for: a colour, weights for its error, and shares of its neighbour's to take on.
Wish = cython.struct(
    color=cython.float[4],
    weight=cython.float,
    alpha_weight=cython.float,
    carry=cython.float,
    alpha_carry=cython.float,
)
# The same for the lanes. An error is clamped to `limit`, and costs (error × gain)² / 65536.
Terms = cython.struct(gain=cython.short, limit=cython.short, carry=cython.short)
Level = cython.struct(weight=cython.float, terms=Terms)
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
Distances = cython.union(values=cython.float[264], bits=cython.int[264])


@cython.final
@cython.cclass
class Mapper:
    """Maps pixels to one palette. Not to be shared between threads."""

    # The colour space, as `color.spaces.Space.tables` describes it.
    mix: cython.const[cython.float][:, :, ::1]
    curve: cython.const[cython.float][::1]
    axes: cython.const[cython.float][:, ::1]
    alpha: cython.bint

    # The palette. Tables of several dimensions are flat, as Cython's versions order them apart.
    k: cython.int
    palette: cython.float[1024]  # 256 × 4
    rounded: cython.short[1024]
    lows: cython.float[4]
    highs: cython.float[4]
    ranked: cython.float[1056]  # 4 × 264: the entries by their first coordinate, then FAR
    ranks: cython.uchar[264]  # their indices
    below: cython.int[258]  # for each 256th of that coordinate's range, how many lie lower
    steps: cython.float  # such 256ths in a unit
    guess: cython.int  # the rank that was nearest last time
    cached_pixels: cython.uint[4096]
    cached_indices: cython.short[4096]  # plus one

    # One row's search.
    per_byte: cython.int
    rows: cython.int
    copies: cython.int
    literal_price: cython.int
    run_price: cython.int
    levels: Level[256]  # by class
    wishes: cython.pointer[Wish]
    marks: (
        cython.p_uchar
    )  # the row's classes, with GLYPH for all that are locked, and 255 for padding
    chosen: cython.p_uchar
    sources: cython.short[:, :, ::1]  # colours above: place in byte × 4 × (byte, row slot)
    run_colors: cython.short[512]  # place in byte × 4 × run lane
    run_indices: cython.uchar[128]  # run lane × place in byte
    lanes: cython.short[:, ::1]  # each one's price, cost, first byte, alpha's cost and 4 errors
    offsets: cython.Py_ssize_t[::1]  # from a pixel to its source, for each copy lane
    tokens: cython.int[:, ::1]  # for each byte, the best token ending there: lane, first byte

    def __init__(
        self,
        colors: cython.const[cython.uint][::1],
        alpha: bool,
        mix: np.ndarray,
        curve: np.ndarray,
        axes: np.ndarray,
    ) -> None:
        k: cython.int = len(colors)
        index: cython.int
        rank: cython.int
        c: cython.int
        self.mix, self.curve, self.axes, self.alpha, self.k = mix, curve, axes, alpha, k
        self.lows, self.highs = [FAR, FAR, FAR, FAR], [-FAR, -FAR, -FAR, -FAR]
        for index in range(k):
            self._project(colors[index], self.palette + 4 * index)
            for c in range(4):
                value: cython.float = self.palette[4 * index + c]
                self.rounded[4 * index + c] = cython.cast(cython.short, value)
                self.lows[c], self.highs[c] = min(self.lows[c], value), max(self.highs[c], value)
            rank = index  # an insertion sort, as palettes come nearly in this order
            while rank and self.palette[4 * self.ranks[rank - 1]] > self.palette[4 * index]:
                self.ranks[rank], rank = self.ranks[rank - 1], rank - 1
            self.ranks[rank] = index
        for rank in range(264):
            for c in range(4):
                value = self.palette[4 * self.ranks[rank] + c] if rank < k else 1e3 * FAR
                self.ranked[264 * c + rank] = value
        self.steps, rank = 255 / max(self.highs[0] - self.lows[0], 1), 0
        for index in range(258):
            while rank < k and (self.ranked[rank] - self.lows[0]) * self.steps < index:
                rank += 1
            self.below[index] = rank

    def nearest(self, pixels: cython.const[cython.uint][::1], out: cython.uchar[::1]) -> None:
        """Each pixel's nearest entry. Opaque pixels get opaque entries."""
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(pixels.shape[0]):
                out[i] = self._nearest_to_pixel(pixels[i])

    def ordered(
        self,
        pixels: cython.const[cython.uint][:, ::1],
        thresholds: cython.const[cython.float][:, ::1],
        out: cython.uchar[:, ::1],
    ) -> None:
        """Mix each pixel's nearest entry with a second, where its share exceeds the threshold."""
        x: cython.Py_ssize_t
        y: cython.Py_ssize_t
        first: cython.int = 0
        second: cython.int = 0
        share: cython.float = 0
        threshold: cython.float
        with cython.nogil:
            for y in range(pixels.shape[0]):
                for x in range(pixels.shape[1]):
                    if x == 0 or pixels[y, x] != pixels[y, x - 1]:
                        first = self._nearest_to_pixel(pixels[y, x])
                        second = self._partner(pixels[y, x], first, cython.address(share))
                    threshold = thresholds[y % thresholds.shape[0], x % thresholds.shape[1]]
                    # One order for the pair, or the pattern would flip where the nearest changes.
                    threshold = threshold if first < second else 1 - threshold
                    out[y, x] = second if share > threshold else first

    def diffuse(
        self,
        pixels: cython.const[cython.uint][:, ::1],
        classes: cython.const[cython.uchar][:, ::1],
        lead: cython.int,
        plan: object,
        out: cython.uchar[:, ::1],
    ) -> None:
        """Error diffusion by a `reduction.plan.Diffusion`.

        The first `lead` rows only warm the error up, and are never copied from. The rows of
        `out` are padded to whole bytes.
        """
        width: cython.Py_ssize_t = pixels.shape[1]
        glyph_entries: cython.const[cython.uchar][::1] = plan.glyph_entries
        taps: cython.const[cython.float][::1] = plan.taps
        limit: cython.float = plan.limit
        prices: cython.const[cython.float][:, ::1] = plan.copy_prices(width)
        self._begin(plan, out.shape[1], prices.shape[0], prices.shape[1])
        wishes: cython.float[:, ::1] = np.zeros((out.shape[1], 8), np.float32)
        marks: cython.uchar[::1] = np.full(out.shape[1], 255, np.uint8)
        errors: cython.float[:, ::1] = np.zeros((width + 2, 4), np.float32)
        self.wishes = cython.cast(cython.pointer[Wish], cython.address(wishes[0, 0]))
        self.marks = cython.address(marks[0])
        y: cython.Py_ssize_t
        x: cython.Py_ssize_t
        first: cython.Py_ssize_t
        last: cython.Py_ssize_t
        index: cython.int = 0
        any_free: cython.bint
        was_free: cython.bint = False

        with cython.nogil:
            for y in range(pixels.shape[0]):
                self.chosen, any_free = cython.address(out[y, 0]), False
                for x in range(width):
                    marks[x] = min(classes[y, x], GLYPH)
                    if classes[y, x] < GLYPH:
                        any_free = True
                        continue
                    if x == 0 or pixels[y, x] != pixels[y, x - 1] or marks[x - 1] < GLYPH:
                        index = self._nearest_to_pixel(pixels[y, x])
                    out[y, x] = glyph_entries[index] if classes[y, x] == GLYPH else index
                if any_free:
                    self._price_lanes(prices, y, y if y < lead else y - lead, out.shape[1])
                    self._remember(y, width, out.shape[1], prices.shape[1] // 2, was_free)
                last = 0
                while any_free:
                    first = self._next_span(width, cython.address(last))
                    if first == last:
                        break
                    for x in range(first * self.per_byte, min(last * self.per_byte, width)):
                        self._wish(x, pixels[y, x], cython.address(errors[x + 1, 0]), taps[0])
                    self._search(first, last)
                    self._trace(first, last)
                if any_free or was_free:
                    self._pass_down(taps, limit, errors)
                was_free = any_free

    @cython.cfunc
    def _begin(
        self, plan: object, padded: cython.Py_ssize_t, rows: cython.int, across: cython.int
    ) -> cython.void:
        weights: cython.const[cython.float][::1] = plan.weights
        carry: cython.short = min(plan.taps[0] * 65536, 32767)
        level: cython.int
        self.per_byte, self.rows, self.copies = plan.per_byte, rows, rows * across
        self.literal_price = round(BIT * plan.literal_bits)
        self.run_price = round(BIT * plan.run_bits)
        for level in range(GLYPH):
            gain: cython.int = cython.cast(cython.int, sqrtf(65536 * BIT * weights[level]) + 0.5)
            gain = min(max(gain, 2), FULL)
            self.levels[level].weight = cython.cast(cython.float, gain * gain) / 65536
            self.levels[level].terms = Terms(gain, FULL // gain, carry)
        self.levels[GLYPH] = Level(EXACT, Terms(FULL, 1, 0))
        self.levels[255] = Level(0, Terms(0, 0, 0))

        length = padded // self.per_byte
        self.sources = np.full((self.per_byte, 4, length * rows + self.copies), FAR, np.int16)
        self.lanes = np.zeros((8, self.copies + RUNS), np.int16)
        self.offsets = np.zeros(self.copies, np.intp)
        self.tokens = np.zeros((length, 2), np.int32)

    # Colours

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _project(self, pixel: cython.uint, color: cython.p_float) -> cython.void:
        red: cython.p_const_float = cython.address(self.mix[0, pixel & 255, 0])
        green: cython.p_const_float = cython.address(self.mix[1, pixel >> 8 & 255, 0])
        blue: cython.p_const_float = cython.address(self.mix[2, pixel >> 16 & 255, 0])
        axes: cython.p_const_float = cython.address(self.axes[0, 0])
        opacity: cython.float = cython.cast(cython.int, pixel >> 24)
        bent = cython.declare(cython.float[3])
        result = cython.declare(cython.float[4])
        c: cython.int
        for c in range(3):
            place: cython.float = red[c] + green[c] + blue[c]
            step: cython.int = cython.cast(cython.int, place)
            bent[c] = self.curve[step] + (place - step) * (self.curve[step + 1] - self.curve[step])
        for c in range(4):
            result[c] = opacity * (
                axes[c] * bent[0] + axes[4 + c] * bent[1] + axes[8 + c] * bent[2] + axes[12 + c]
            )
        for c in range(4):
            color[c] = result[c]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _nearest_to_pixel(self, pixel: cython.uint) -> cython.int:
        golden: cython.uint = 0x9E3779B1
        slot: cython.uint = (pixel * golden) >> 20
        color = cython.declare(cython.float[4])
        if self.cached_pixels[slot] != pixel or not self.cached_indices[slot]:
            self._project(pixel, color)
            index: cython.int = self._nearest(color, EXACT if pixel >> 24 == 255 else 1, EXACT)
            self.cached_pixels[slot], self.cached_indices[slot] = pixel, index + 1
        return self.cached_indices[slot] - 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _nearest(
        self, color: cython.p_const_float, alpha_weight: cython.float, within: cython.float
    ) -> cython.int:
        """The nearest entry; but any, if none is `within` this squared distance.

        The last answer bounds the distance, and the bound rules out all but a slice of `ranked`.
        """
        distances = cython.declare(Distances)
        light: cython.float = color[0]
        a: cython.float = color[1]
        b: cython.float = color[2]
        opacity: cython.float = color[3]
        entries: cython.p_const_float = self.ranked
        first: cython.int = 0
        count: cython.int = self.k
        i: cython.int
        if count > 32:
            bound: cython.float = _distance(
                entries + self.guess, light, a, b, opacity, alpha_weight
            )
            reach: cython.float = sqrtf(min(bound, within)) * self.steps + 1
            place: cython.float = (light - self.lows[0]) * self.steps
            first = self.below[cython.cast(cython.int, _clamp(place - reach, 0, 255))]
            count = self.below[cython.cast(cython.int, _clamp(place + reach, 0, 256)) + 1] - first
            if count <= 0:
                return self.ranks[self.guess]
        entries, count = entries + first, (count + 7) & ~7  # whole vectors
        for i in range(count):
            distances.values[i] = _distance(entries + i, light, a, b, opacity, alpha_weight)
        self.guess = first + _least(cython.address(distances), count)
        return self.ranks[self.guess]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _partner(self, pixel: cython.uint, first: cython.int, share: cython.p_float) -> cython.int:
        """The entry that, mixed with `first`, comes nearest the pixel, and its share of the mix."""
        color = cython.declare(cython.float[4])
        shares = cython.declare(cython.float[256])
        distances = cython.declare(Distances)
        start: cython.p_const_float = self.palette + 4 * first
        barred: cython.float = EXACT if pixel >> 24 == 255 else 0  # from another alpha
        grain: cython.float = 0.015  # how much a pattern's contrast counts against its mean
        whole: cython.float = 0
        zero: cython.float = 0
        i: cython.int
        c: cython.int
        self._project(pixel, color)
        for c in range(4):
            color[c] -= start[c]
            whole += _square(color[c])
        for i in range(self.k):
            along: cython.float = 0
            span: cython.float = 1e-6
            for c in range(4):
                step: cython.float = self.ranked[264 * c + i] - start[c]
                along, span = along + step * color[c], span + step * step
            along = min(max(along, zero), span)
            shares[i] = along / span
            missed: cython.float = abs(whole - shares[i] * along)
            distances.values[i] = missed + grain * (along - along * shares[i]) + barred * abs(step)
        i = _least(cython.address(distances), self.k)
        share[0] = shares[i]
        return self.ranks[i]

    # Diffusion

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _wish(
        self,
        x: cython.Py_ssize_t,
        pixel: cython.uint,
        above: cython.p_const_float,
        carry: cython.float,
    ) -> cython.void:
        wish: cython.pointer[Wish] = self.wishes + x
        color = cython.declare(cython.float[4])
        c: cython.int
        if self.marks[x] == GLYPH:
            for c in range(4):
                wish.color[c] = self.palette[4 * self.chosen[x] + c]
            wish.weight, wish.alpha_weight, wish.carry, wish.alpha_carry = EXACT, 1, 0, 0
            return
        self._project(pixel, color)
        opaque: cython.float = color[3]
        for c in range(4):  # error beyond the palette's reach could never be paid back
            color[c] = _clamp(color[c], self.lows[c], self.highs[c]) + above[c]
        for c in range(4):
            wish.color[c] = color[c]
        wish.weight, wish.alpha_weight = self.levels[self.marks[x]].weight, 1
        wish.carry = wish.alpha_carry = carry
        if pixel >> 24 == 255:
            wish.color[3], wish.alpha_weight, wish.alpha_carry = opaque, EXACT, 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _pass_down(
        self,
        taps: cython.const[cython.float][::1],
        limit: cython.float,
        errors: cython.float[:, ::1],
    ) -> cython.void:
        """Replace `errors` with what the chosen row leaves for the next."""
        error = cython.declare(cython.float[4], [0, 0, 0, 0])
        row: cython.p_float = cython.address(errors[0, 0])
        left: cython.float = taps[1]
        down: cython.float = taps[2]
        right: cython.float = taps[3]
        width: cython.Py_ssize_t = errors.shape[0] - 2
        x: cython.Py_ssize_t
        c: cython.int
        # Each pixel's error goes two places to the right, so that the blend can work in place.
        for c in range(8):
            row[c] = 0
        for x in range(width):
            if self.marks[x] < GLYPH:
                self._leave(self.wishes + x, self.chosen[x], error)
            else:
                error[0] = error[1] = error[2] = error[3] = 0
            for c in range(4):
                row[4 * x + 8 + c] = _clamp(error[c], -limit, limit)
        for x in range(4 * width):
            row[x] = right * row[x] + down * row[x + 4] + left * row[x + 8]
        for x in range(4 * width, 4 * width + 4):
            row[x] = right * row[x] + down * row[x + 4]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _leave(
        self, wish: cython.pointer[Wish], index: cython.int, error: cython.p_float
    ) -> cython.void:
        """Turn the error that the pixel to the left leaves into what this one leaves."""
        c: cython.int
        for c in range(4):
            error[c] *= wish.alpha_carry if c == 3 else wish.carry
            error[c] += wish.color[c] - self.palette[4 * index + c]

    # The search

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
        while x < width and self.marks[x] >= GLYPH:
            x += 1
        if x >= width:
            return end[0]
        first: cython.Py_ssize_t = max(x // self.per_byte - MARGIN, end[0])
        gap: cython.Py_ssize_t = (2 * MARGIN + 2) * self.per_byte
        free: cython.Py_ssize_t = x
        while x < width and x - free < gap:
            free = x if self.marks[x] < GLYPH else free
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
            if self.copies:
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
                if self.marks[x + place] != GLYPH:  # padding too, which a run is traced from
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
            wish: cython.pointer[Wish] = self.wishes + x
            if self.marks[x] >= GLYPH:
                error[0] = error[1] = error[2] = error[3] = 0
                continue
            for c in range(4):
                color[c] = wish.color[c] + error[c] * (wish.alpha_carry if c == 3 else wish.carry)
            index = self._nearest(color, wish.alpha_weight, (most - cost) / wish.weight)
            self.chosen[x] = index
            self._leave(wish, index, error)
            squared: cython.float = _square(error[0]) + _square(error[1]) + _square(error[2])
            cost += wish.weight * (squared + wish.alpha_weight * _square(error[3]))
            if cost > most and rival < LITERAL_CAP:
                return False
        best.cost = cython.cast(cython.int, min(cost, LITERAL_CAP))
        for c in range(4):
            best.error[c] = cython.cast(cython.short, _clamp(error[c], -FAR, FAR))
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
            step.color[c] = cython.cast(cython.short, self.wishes[x].color[c])
            step.fresh[c] = best.error[c]
        step.terms = step.alpha_terms = self.levels[self.marks[x]].terms
        if self.wishes[x].alpha_weight > 1:
            step.alpha_terms = self.levels[GLYPH].terms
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
        if self.alpha:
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
                    if self.marks[x] < GLYPH:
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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least(distances: cython.pointer[Distances], count: cython.int) -> cython.int:
    """The place of the first least distance. Floats that are not negative order as their bits."""
    least: cython.int = 0x7FFFFFFF
    place: cython.int = count
    i: cython.int
    for i in range(count):
        least = min(least, distances.bits[i])
    for i in range(count):
        found: cython.int = i | cython.cast(cython.int, distances.bits[i] != least) << 9
        place = min(place, found)
    return place


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance(
    entry: cython.p_const_float,
    light: cython.float,
    a: cython.float,
    b: cython.float,
    opacity: cython.float,
    alpha_weight: cython.float,
) -> cython.float:
    """Squared, from a colour to an entry of `Mapper.ranked`."""
    distance: cython.float = _square(entry[0] - light) + _square(entry[264] - a)
    return distance + _square(entry[528] - b) + alpha_weight * _square(entry[792] - opacity)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _square(value: cython.float) -> cython.float:
    return value * value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clamp(value: cython.float, low: cython.float, high: cython.float) -> cython.float:
    return min(max(value, low), high)
