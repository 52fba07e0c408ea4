"""Choosing each pixel's palette index: nearest, ordered, diffused, or diffused and size-aware.

Size-aware mapping finds, for each row, the sequence of deflate tokens with the least bits plus
weighted error, by the Viterbi algorithm. A *lane* is a path that is in the middle of a copy from
one fixed place in the rows above, or of a run. Each lane carries its own diffusion error, so a
path's cost is the error that it would really leave. With no lanes, every token is a literal and
this is plain error diffusion.

A pixel is one uint32 with red in its lowest byte. A colour is four float32 coordinates.
"""

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf

GLYPH = cython.declare(cython.int, 254)  # a pixel's class: its texture, this, or 255 for "nearest"
RUNS = cython.declare(cython.int, 8)  # lanes that repeat a byte; they follow the copy lanes
MARGIN = cython.declare(cython.int, 4)  # locked bytes that a search includes on either side
CACHE_BITS = cython.declare(cython.int, 13)

# A cost is an int: 64ths of a bit above, and the lane's number below, so a minimum names its lane.
LANE_BITS = cython.declare(cython.int, 10)
BIT = cython.declare(cython.int, 64)
SHUT = cython.declare(cython.int, 2048 * 64)  # dearer than any byte of literals
LITERAL_CAP = cython.declare(cython.int, 200 * 64)
EXACT = cython.declare(cython.float, 1e15)  # the weight that makes any difference too dear
FAR = cython.declare(cython.float, 1e7)  # the coordinate of what must not be copied

# What a pixel asks for: a colour, weights for its error, and shares of its neighbour's to take on.
Wish = cython.struct(
    color=cython.float[4],
    weight=cython.float,
    alpha_weight=cython.float,
    carry=cython.float,
    alpha_carry=cython.float,
)
Path = cython.struct(cost=cython.int, error=cython.float[4])
Distances = cython.union(values=cython.float[264], bits=cython.int[264])


@cython.final
@cython.cclass
class Mapper:
    """Maps one strip of rows to a palette. Not to be shared between threads."""

    # The colour space, as `color.spaces.Space.tables` describes it.
    mix: cython.const[cython.float][:, :, ::1]
    curve: cython.const[cython.float][::1]
    axes: cython.const[cython.float][:, ::1]
    palette: cython.float[:, ::1]  # 4 × k
    lows: cython.float[4]
    highs: cython.float[4]
    ranked: cython.float[1056]  # 4 × 264: the palette by its first coordinate, then far padding
    ranks: cython.uchar[264]  # and their indices
    below: cython.int[258]  # for 256 steps of that coordinate, how many entries lie lower
    steps: cython.float  # in a unit of it
    guess: cython.int
    alpha: cython.bint
    cache: cython.uint[:, ::1]  # a pixel, and its nearest index plus one

    # One row's search.
    per_byte: cython.int
    rows: cython.int
    copies: cython.int
    literal_price: cython.int
    run_price: cython.int
    wishes: cython.pointer[Wish]
    sources: cython.float[:, :, ::1]  # colours above: place in byte × 4 × (byte, row slot)
    run_colors: cython.float[256]  # place in byte × 4 × run lane
    run_indices: cython.uchar[64]  # run lane × place in byte
    lane_ints: cython.int[:, ::1]  # each lane's price, cost and first byte
    lane_errors: cython.float[:, ::1]
    tokens: cython.int[:, ::1]  # for each byte, the best token ending there: lane, first byte
    offsets: cython.Py_ssize_t[::1]  # from a pixel to its source, for each copy lane

    def __init__(
        self,
        colors: cython.const[cython.uint][::1],
        alpha: bool,
        mix: np.ndarray,
        curve: np.ndarray,
        axes: np.ndarray,
    ) -> None:
        color = cython.declare(cython.float[4])
        k: cython.int = len(colors)
        index: cython.int
        c: cython.int
        self.mix, self.curve, self.axes, self.alpha = mix, curve, axes, alpha
        self.palette = np.empty((4, k), np.float32)
        self.cache = np.zeros((1 << CACHE_BITS, 2), np.uint32)
        for index in range(k):
            self._project(colors[index], color)
            for c in range(4):
                self.palette[c, index] = color[c]
        palette = np.asarray(self.palette)
        order = palette[0].argsort(kind="stable")
        lows, highs = palette.min(axis=1), palette.max(axis=1)
        self.lows, self.highs = lows.tolist(), highs.tolist()
        self.steps = 255 / max(highs[0] - lows[0], 1)
        below: cython.Py_ssize_t[::1] = np.searchsorted(
            (palette[0, order] - lows[0]) * np.float32(self.steps), np.arange(258)
        )
        ranks: cython.Py_ssize_t[::1] = order
        for index in range(264):
            self.ranks[index] = ranks[min(index, k - 1)]
            self.below[min(index, 257)] = below[min(index, 257)]
            for c in range(4):
                self.ranked[264 * c + index] = self.palette[c, ranks[index]] if index < k else FAR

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
                    out[y, x] = second if share > max(threshold, 0) else first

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
        weights: cython.const[cython.float][::1] = plan.weights
        glyph_entries: cython.const[cython.uchar][::1] = plan.glyph_entries
        taps: cython.const[cython.float][::1] = plan.taps
        limit: cython.float = plan.limit
        prices: cython.const[cython.float][:, ::1] = plan.copy_prices(width)
        self.per_byte, self.rows = plan.per_byte, prices.shape[0]
        self.copies = prices.shape[0] * prices.shape[1]
        self.literal_price = round(BIT * plan.literal_bits)
        self.run_price = round(BIT * plan.run_bits)

        length: cython.Py_ssize_t = (width + self.per_byte - 1) // self.per_byte
        wishes: cython.float[:, ::1] = np.zeros((length * self.per_byte, 8), np.float32)
        self.wishes = cython.cast(cython.pointer[Wish], cython.address(wishes[0, 0]))
        shape = self.per_byte, 4, length * self.rows + self.copies
        self.sources = np.full(shape, FAR, np.float32)
        self.lane_ints = np.zeros((3, self.copies + RUNS), np.int32)
        self.lane_errors = np.zeros((4, self.copies + RUNS), np.float32)
        self.tokens = np.zeros((length, 2), np.int32)
        self.offsets = np.zeros(self.copies, np.intp)
        errors: cython.float[:, ::1] = np.zeros((width + 2, 4), np.float32)
        locks: cython.int[::1] = np.full(length * self.per_byte, 0, np.int32)
        chosen: cython.uchar[::1] = np.zeros(length * self.per_byte, np.uint8)
        y: cython.Py_ssize_t
        x: cython.Py_ssize_t
        first: cython.Py_ssize_t
        last: cython.Py_ssize_t
        index: cython.int

        with cython.nogil:
            for y in range(pixels.shape[0]):
                for x in range(width):
                    locks[x] = -1
                    if classes[y, x] >= GLYPH:
                        index = self._nearest_to_pixel(pixels[y, x])
                        index = glyph_entries[index] if classes[y, x] == GLYPH else index
                        locks[x] = chosen[x] = index
                self._price_lanes(prices, y, y if y < lead else y - lead, out.shape[1])
                last = 0
                while True:
                    first = _next_span(locks, self.per_byte, cython.address(last))
                    if first == last:
                        break
                    for x in range(first * self.per_byte, min(last * self.per_byte, width)):
                        self._wish(
                            cython.address(self.wishes[x]),
                            pixels[y, x],
                            locks[x],
                            cython.address(errors[x + 1, 0]),
                            weights[classes[y, x]] * BIT,
                            taps[0],
                        )
                    self._search(first, last, locks, chosen, cython.address(out[y, 0]))
                    self._trace(first, last, chosen, cython.address(out[y, 0]))
                for x in range(width):
                    out[y, x] = chosen[x]
                self._pass_down(chosen, locks, taps, limit, errors)
                self._remember(chosen, width, y, prices.shape[1] // 2)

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
        opacity: cython.float = cython.cast(cython.float, pixel >> 24) / 255
        bent = cython.declare(cython.float[3])
        place: cython.float
        step: cython.int
        c: cython.int
        for c in range(3):
            place = red[c] + green[c] + blue[c]
            step = cython.cast(cython.int, place)
            bent[c] = self.curve[step] + (place - step) * (self.curve[step + 1] - self.curve[step])
        for c in range(4):
            color[c] = opacity * (
                axes[c] * bent[0] + axes[4 + c] * bent[1] + axes[8 + c] * bent[2] + axes[12 + c]
            )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _nearest_to_pixel(self, pixel: cython.uint) -> cython.int:
        golden: cython.uint = 0x9E3779B1
        slot: cython.uint = (pixel * golden) >> (32 - CACHE_BITS)
        color = cython.declare(cython.float[4])
        if self.cache[slot, 0] != pixel or not self.cache[slot, 1]:
            self._project(pixel, color)
            self.cache[slot, 0] = pixel
            self.cache[slot, 1] = 1 + self._nearest(
                color, EXACT if pixel >> 24 == 255 else 1, EXACT
            )
        return self.cache[slot, 1] - 1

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
        i: cython.int = self.guess
        entries: cython.p_const_float = self.ranked
        bound: cython.float = _distance(entries + i, light, a, b, opacity, alpha_weight)
        reach: cython.float = sqrtf(max(min(bound, within), 0)) * self.steps + 1
        place: cython.float = (light - self.lows[0]) * self.steps
        first: cython.int = self.below[cython.cast(cython.int, min(max(place - reach, 0), 255))]
        end: cython.int = self.below[cython.cast(cython.int, min(max(place + reach, 0), 256)) + 1]
        count: cython.int = (end - first + 7) & ~7  # whole vectors
        if count <= 0:
            return self.ranks[i]
        entries += first
        for i in range(count):
            distances.values[i] = _distance(entries + i, light, a, b, opacity, alpha_weight)
        self.guess = first + _least(cython.address(distances), count)
        return self.ranks[self.guess]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _partner(self, pixel: cython.uint, first: cython.int, share: cython.p_float) -> cython.int:
        """The entry that, mixed with `first`, comes nearest the pixel, and its share of the mix."""
        k: cython.int = self.palette.shape[1]
        entries: cython.p_const_float = cython.address(self.palette[0, 0])
        color = cython.declare(cython.float[4])
        shares = cython.declare(cython.float[256])
        distances = cython.declare(Distances)
        self._project(pixel, color)
        alpha_weight: cython.float = EXACT if pixel >> 24 == 255 else 1
        grain: cython.float = 0.015  # how much the contrast of a pattern counts against its mean
        tiny: cython.float = 1e-12
        whole: cython.float = 0
        along: cython.float
        span: cython.float
        step: cython.float
        i: cython.int
        c: cython.int
        for c in range(4):
            color[c] -= entries[c * k + first]
            whole += _square(color[c])
        for i in range(k):
            along, span = 0, tiny
            for c in range(4):
                step = entries[c * k + i] - entries[c * k + first]
                along += step * color[c]
                span += step * step * (alpha_weight if c == 3 else 1)
            shares[i] = max(along, 0) / span
            distances.values[i] = abs(whole - shares[i] * along) + grain * max(along, 0) * (
                1 - shares[i]
            )
            if alpha_weight > 1 and step != 0:
                distances.values[i] = EXACT
        i = _least(cython.address(distances), k)
        share[0] = shares[i]
        return i

    # Diffusion

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _wish(
        self,
        wish: cython.pointer[Wish],
        pixel: cython.uint,
        lock: cython.int,
        above: cython.p_const_float,
        weight: cython.float,
        carry: cython.float,
    ) -> cython.void:
        color = cython.declare(cython.float[4])
        c: cython.int
        if lock >= 0:
            for c in range(4):
                wish.color[c] = self.palette[c, lock]
            wish.weight, wish.alpha_weight, wish.carry, wish.alpha_carry = EXACT, 1, 0, 0
            return
        self._project(pixel, color)
        for c in range(4):  # error beyond the palette's reach could never be paid back
            color[c] = min(max(color[c], self.lows[c]), self.highs[c]) + above[c]
        for c in range(4):
            wish.color[c] = color[c]
        wish.weight, wish.alpha_weight = weight, 1
        wish.carry = wish.alpha_carry = carry
        if pixel >> 24 == 255:
            wish.color[3], wish.alpha_weight, wish.alpha_carry = self.axes[3, 3], EXACT, 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _pass_down(
        self,
        chosen: cython.uchar[::1],
        locks: cython.int[::1],
        taps: cython.const[cython.float][::1],
        limit: cython.float,
        errors: cython.float[:, ::1],
    ) -> cython.void:
        """Replace `errors` with what the chosen row leaves for the next."""
        error = cython.declare(cython.float[4], [0, 0, 0, 0])
        last = cython.declare(cython.float[4], [0, 0, 0, 0])
        before = cython.declare(cython.float[4], [0, 0, 0, 0])
        left: cython.float = taps[1]
        down: cython.float = taps[2]
        right: cython.float = taps[3]
        width: cython.Py_ssize_t = errors.shape[0] - 2
        held: cython.float
        x: cython.Py_ssize_t
        c: cython.int
        for x in range(width + 1):
            if x < width and locks[x] < 0:
                self._leave(cython.address(self.wishes[x]), chosen[x], error)
            else:
                error[:] = [0, 0, 0, 0]
            for c in range(4):
                held = min(max(error[c], -limit), limit)
                errors[x, c] = left * held + down * last[c] + right * before[c]
                before[c], last[c] = last[c], held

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
            error[c] += wish.color[c] - self.palette[c, index]

    # The search

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _price_lanes(
        self,
        prices: cython.const[cython.float][:, ::1],
        y: cython.Py_ssize_t,
        rows_above: cython.Py_ssize_t,
        width: cython.Py_ssize_t,
    ) -> cython.void:
        """Row y's sources lie in a ring, so which lane looks how far up changes with y."""
        lane: cython.int
        up: cython.int
        across: cython.int
        price: cython.int
        for lane in range(self.copies + RUNS):
            price = SHUT
            if lane < self.copies:
                up, across = (y + self.rows - 1 - lane % self.rows) % self.rows, lane // self.rows
                if up < rows_above:
                    price = cython.cast(cython.int, min(prices[up, across] * BIT, SHUT))
                across -= prices.shape[1] // 2
                self.offsets[lane] = across * self.per_byte - (up + 1) * width
            self.lane_ints[0, lane] = price << LANE_BITS | lane

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _remember(
        self,
        chosen: cython.uchar[::1],
        width: cython.Py_ssize_t,
        y: cython.Py_ssize_t,
        reach: cython.Py_ssize_t,
    ) -> cython.void:
        """Put a finished row's colours in the ring that later rows copy from."""
        rows: cython.Py_ssize_t = self.rows
        source: cython.p_float
        entries: cython.p_const_float
        place: cython.int
        j: cython.Py_ssize_t
        c: cython.int
        for place in range(self.per_byte if rows else 0):
            for c in range(3 + self.alpha):
                source = cython.address(self.sources[place, c, reach * rows + y % rows])
                entries = cython.address(self.palette[c, 0])
                for j in range((width - place + self.per_byte - 1) // self.per_byte):
                    source[j * rows] = entries[chosen[j * self.per_byte + place]]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _search(
        self,
        first: cython.Py_ssize_t,
        last: cython.Py_ssize_t,
        locks: cython.int[::1],
        chosen: cython.uchar[::1],
        row: cython.p_const_uchar,
    ) -> cython.void:
        """For each byte, note the best token that ends there, and put its last byte in `chosen`."""
        best = cython.declare(Path)
        literal = cython.declare(Path)
        per_byte: cython.int = self.per_byte
        cost: cython.int
        lane: cython.int
        place: cython.int
        c: cython.int
        j: cython.Py_ssize_t
        x: cython.Py_ssize_t

        best.cost, best.error = 0, [0, 0, 0, 0]
        for lane in range(self.copies + RUNS):
            self.lane_ints[1, lane], self.lane_ints[2, lane] = SHUT << LANE_BITS | lane, first
        for j in range(first, last):
            x = j * per_byte
            cost = SHUT << LANE_BITS
            if self.copies:
                if j > first:
                    self._offer_run(cython.address(chosen[x - per_byte]), j, cython.address(best))
                cost = self._extend_all(j, cython.address(best))
            lane, cost = cost & ((1 << LANE_BITS) - 1), cost >> LANE_BITS

            if cost > self.literal_price:  # else no literal can win, whatever its error
                literal = best
                literal.cost = self.literal_price
                for place in range(per_byte):
                    chosen[x + place] = self._literal(
                        x + place,
                        locks,
                        EXACT if cost > LITERAL_CAP else cost,
                        cython.address(literal),
                    )
                if literal.cost <= cost:
                    best = literal
                    self.tokens[j, 0], self.tokens[j, 1] = -1, j
                    continue
            best.cost = cost
            for c in range(4):
                best.error[c] = self.lane_errors[c, lane]
            self.tokens[j, 0], self.tokens[j, 1] = lane, self.lane_ints[2, lane]
            for place in range(per_byte):
                chosen[x + place] = (
                    row[x + place + self.offsets[lane]]
                    if lane < self.copies
                    else self.run_indices[8 * (lane - self.copies) + place]
                )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _literal(
        self,
        x: cython.Py_ssize_t,
        locks: cython.int[::1],
        rival: cython.float,
        path: cython.pointer[Path],
    ) -> cython.int:
        """Extend a path by the nearest colour to pixel x, or any if none can beat `rival`."""
        wish: cython.pointer[Wish] = cython.address(self.wishes[x])
        color = cython.declare(cython.float[4])
        index: cython.int = locks[x]
        c: cython.int
        if index < 0:
            for c in range(4):
                color[c] = wish.color[c] + path.error[c] * (
                    wish.alpha_carry if c == 3 else wish.carry
                )
            index = self._nearest(color, wish.alpha_weight, (rival - path.cost) / wish.weight)
        self._leave(wish, index, path.error)
        error: cython.float = _square(path.error[0]) + _square(path.error[1])
        error += _square(path.error[2]) + wish.alpha_weight * _square(path.error[3])
        path.cost += cython.cast(cython.int, min(wish.weight * error, LITERAL_CAP))
        return index

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _offer_run(
        self, byte: cython.p_const_uchar, j: cython.Py_ssize_t, best: cython.pointer[Path]
    ) -> cython.void:
        """Let the best path repeat its last byte, if that beats the run in that byte's lane."""
        slot: cython.int = 0
        place: cython.int
        c: cython.int
        for place in range(self.per_byte):
            slot = (3 * slot + byte[place]) & (RUNS - 1)
        lane: cython.int = self.copies + slot
        cost: cython.int = (best.cost + self.run_price) << LANE_BITS | lane
        if cost < self.lane_ints[1, lane]:
            self.lane_ints[1, lane], self.lane_ints[2, lane] = cost, j
            for c in range(4):
                self.lane_errors[c, lane] = best.error[c]
            for place in range(self.per_byte):
                self.run_indices[8 * slot + place] = byte[place]
                for c in range(4):
                    self.run_colors[32 * place + 8 * c + slot] = self.palette[c, byte[place]]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _extend_all(self, j: cython.Py_ssize_t, best: cython.pointer[Path]) -> cython.int:
        """Take every lane across byte j. Returns the least cost, counted from the best path's."""
        least: cython.int = 0
        place: cython.int
        for place in range(self.per_byte):
            least = _step(
                self.copies,
                cython.address(self.lane_ints[0, 0]),
                cython.address(self.lane_ints[1, 0]),
                cython.address(self.lane_ints[2, 0]),
                cython.address(self.lane_errors[0, 0]),
                cython.address(self.lane_errors[1, 0]),
                cython.address(self.lane_errors[2, 0]),
                cython.address(self.lane_errors[3, 0]),
                cython.address(self.sources[place, 0, j * self.rows]),
                self.sources.shape[2],
                cython.address(self.run_colors[32 * place]),
                self.wishes[j * self.per_byte + place],
                best[0],
                j,
                place == 0,
                self.alpha,
            )
        return least

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _trace(
        self,
        first: cython.Py_ssize_t,
        last: cython.Py_ssize_t,
        chosen: cython.uchar[::1],
        row: cython.p_const_uchar,
    ) -> cython.void:
        """Walk the best tokens back from the end, and fill in what each of them copies."""
        lane: cython.int
        start: cython.Py_ssize_t
        x: cython.Py_ssize_t
        while last > first:
            lane, start = self.tokens[last - 1, 0], self.tokens[last - 1, 1]
            for x in range((last - 1) * self.per_byte - 1, start * self.per_byte - 1, -1):
                if lane < self.copies:
                    chosen[x] = row[x + self.offsets[lane]]
                else:
                    chosen[x] = chosen[x + self.per_byte]
            last = start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(
    copies: cython.int,
    prices: cython.restrict[cython.p_const_int],
    costs: cython.restrict[cython.p_int],
    starts: cython.restrict[cython.p_int],
    errors0: cython.restrict[cython.p_float],
    errors1: cython.restrict[cython.p_float],
    errors2: cython.restrict[cython.p_float],
    errors3: cython.restrict[cython.p_float],
    above: cython.restrict[cython.p_const_float],
    above_stride: cython.Py_ssize_t,
    runs: cython.restrict[cython.p_const_float],
    wish: Wish,
    best: Path,
    j: cython.int,
    new_byte: cython.bint,
    alpha: cython.bint,
) -> cython.int:
    """Take lanes across one pixel. The hot loop: branchless and unaliased, so that it vectorises.

    At a byte's start, a lane begins afresh from the best path if that is cheaper than going on.
    """
    # Cython's literals are C longs and doubles, which would halve the vectors' width.
    base: cython.int = best.cost << LANE_BITS if new_byte else 0
    barrier: cython.int = 0 if new_byte else 6 * SHUT << LANE_BITS
    whole: cython.int = -1 << LANE_BITS
    weight: cython.float = wish.weight * (1 << LANE_BITS)
    cap: cython.float = SHUT << LANE_BITS
    fresh0: cython.float = best.error[0]
    fresh1: cython.float = best.error[1]
    fresh2: cython.float = best.error[2]
    fresh3: cython.float = best.error[3]
    leasts = cython.declare(cython.int[8])
    extra = cython.declare(cython.float[8])
    source: cython.p_const_float
    stride: cython.Py_ssize_t
    block: cython.Py_ssize_t
    i: cython.Py_ssize_t
    lane: cython.Py_ssize_t
    for i in range(8):
        leasts[i], extra[i] = 0x7FFFFFFF, 0
    for block in range(0, copies + 8, 8):
        source, stride = above + block, above_stride
        if block == copies:
            source, stride = runs, 8
        if alpha:
            for i in range(8):
                lane = block + i
                e3: cython.float = errors3[lane]
                e3 = (
                    fresh3 if prices[lane] + barrier < costs[lane] - base else e3
                ) * wish.alpha_carry
                errors3[lane] = e3 = e3 + (wish.color[3] - source[3 * stride + i])
                extra[i] = wish.alpha_weight * e3 * e3
        for i in range(8):
            lane = block + i
            going_on: cython.int = costs[lane] - base
            afresh: cython.int = prices[lane] + barrier
            fresh: cython.bint = afresh < going_on
            e0: cython.float = errors0[lane]
            e1: cython.float = errors1[lane]
            e2: cython.float = errors2[lane]
            e0 = (fresh0 if fresh else e0) * wish.carry + (wish.color[0] - source[i])
            e1 = (fresh1 if fresh else e1) * wish.carry + (wish.color[1] - source[stride + i])
            e2 = (fresh2 if fresh else e2) * wish.carry + (wish.color[2] - source[2 * stride + i])
            errors0[lane], errors1[lane], errors2[lane] = e0, e1, e2
            error: cython.float = (e0 * e0 + e1 * e1) + (e2 * e2 + extra[i])
            cost: cython.int = cython.cast(cython.int, min(error * weight, cap)) & whole
            cost += min(afresh, going_on)
            costs[lane] = cost
            starts[lane] += (j - starts[lane]) & -cython.cast(cython.int, fresh)
            leasts[i] = min(leasts[i], cost)
    least: cython.int = 0x7FFFFFFF
    for i in range(8):
        least = min(least, leasts[i])
    return least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least(distances: cython.pointer[Distances], count: cython.int) -> cython.int:
    """The place of the first least distance. Floats that are not negative order as their bits."""
    least: cython.int = 0x7FFFFFFF
    place: cython.int = count
    found: cython.int
    i: cython.int
    for i in range(count):
        least = min(least, distances.bits[i])
    for i in range(count):
        found = i | cython.cast(cython.int, distances.bits[i] != least) << 9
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
@cython.nogil
@cython.exceptval(check=False)
def _next_span(
    locks: cython.int[::1], per_byte: cython.int, end: cython.p_Py_ssize_t
) -> cython.Py_ssize_t:
    """The next bytes from `end` on that hold free pixels. Returns the first, and moves `end`."""
    size: cython.Py_ssize_t = locks.shape[0]
    x: cython.Py_ssize_t = end[0] * per_byte
    while x < size and locks[x] >= 0:
        x += 1
    if x == size:
        return end[0]
    first: cython.Py_ssize_t = max(x // per_byte - MARGIN, end[0])
    free: cython.Py_ssize_t = x
    while x < size and x - free < (2 * MARGIN + 2) * per_byte:
        free = x if locks[x] < 0 else free
        x += 1
    end[0] = min(free // per_byte + 1 + MARGIN, size // per_byte)
    return first
