"""Choosing a strip's indices together with the deflate tokens that will code them.

For each row, the Viterbi algorithm finds the literals and copies with the least bits plus weighted
error. Runs and copies from nearby are all tried, by `lanes`. Copies from anywhere in deflate's
window, which a hash of the source pixels proposes, are followed here, a few at a time. Prices come
from the tokens chosen so far.

A step of the search is one byte, or half of a long run of locked bytes.
"""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.diffusion import LOCKED
from cython.cimports.kmquant.kernels.lanes import (
    BIT,
    CAP,
    DEAD,
    Lanes,
    Path,
    Pixel,
    Token,
    cost_of,
    error_of,
    index_at,
    square_of,
)
from cython.cimports.kmquant.kernels.logarithm import log2
from cython.cimports.kmquant.kernels.viterbi import Copy
from cython.cimports.libc.string import memcmp, memcpy

WINDOW = cython.declare(cython.const[cython.int], 32768)
SEGMENT = cython.declare(cython.const[cython.int], 16384)  # bytes, so that steps fit in int16
LONG_RUN = cython.declare(cython.const[cython.int], 8)  # each half of it makes a copy
REPRICE = cython.declare(cython.const[cython.int], 200)  # tokens from one pricing to the next
GOLDEN = cython.declare(cython.const[cython.uint], 0x9E3779B1)
SYMBOLS = 256 + 30  # literals, then deflate's distance symbols


@cython.final
@cython.cclass
class Search:
    """Fills in a strip whose rows are padded to whole bytes. Not to be shared between threads.

    counts: of each of SYMBOLS, as expected; those that the search uses are added.
    symbols: deflate's symbol for each distance. length_bits: charged for a copy's length,
    and run_bits: on top of that for a run.
    key_mask: the bits of a pixel that are hashed. depth: how many proposals to try, where the best
    path costs over `search_bits` a byte. most: copies to follow at once, up to 32.
    doubt_bits: a proposal is dropped if its first three bytes err by more.
    literal_bits: a literal is tried only where it could save more than this.
    """

    def __init__(
        self,
        lanes: Lanes,
        counts: cython.int[::1],
        symbols: cython.const[cython.uchar][::1],
        length_bits: cython.float,
        run_bits: cython.float,
        key_mask: cython.uint,
        depth: cython.int,
        search_bits: cython.float,
        most: cython.int,
        doubt_bits: cython.float,
        literal_bits: cython.float,
    ) -> None:
        self.lanes, self.strip, self.per_byte = lanes, lanes.strip, lanes.per_byte
        self.counts, self.symbols, self.length_price = counts, symbols, round(BIT * length_bits)
        self.run_price, self.literal_gain = round(BIT * run_bits), round(BIT * literal_bits)
        self.key_mask, self.depth, self.most = key_mask, depth, most
        self.search_cost, self.doubt_cost = round(BIT * search_bits), round(BIT * doubt_bits)
        self.unpriced, self.stride = REPRICE, 1 + self.strip.out.shape[1] // self.per_byte
        self.stream = np.zeros((self.strip.out.shape[0], self.stride), np.uint8)
        self.heads = np.zeros(1 << 15, np.int32)
        self.earlier = np.empty(WINDOW, np.int32)
        self.locked = np.zeros(self.stride, np.uint8)
        self.keys = np.zeros(self.stride + 8, np.uint32)
        steps = min(self.stride, SEGMENT) + 1
        self.places, self.pending = np.zeros(steps, np.int32), np.zeros(steps, np.int32)
        self.shown, self._tokens = np.zeros((steps, 2), np.int32), np.zeros((steps, 4), np.int32)
        self.tokens = cython.cast(cython.pointer[Token], cython.address(self._tokens[0, 0]))
        i: cython.int
        for i in range(32):
            self.copies[i].pattern = self.patterns + 256 * i

    def run(self, lead: cython.int, distances: cython.ushort[:, ::1]) -> None:
        """Also note in `distances`, zeros in the stream's shape, where each byte is copied from.

        The first `lead` rows only warm the error up, and the rest never copy from them.
        """
        y: cython.int
        first: cython.int
        with cython.nogil:
            for y in range(self.stream.shape[0]):
                self.row, self.offset = cython.address(self.stream[y, 1]), y * self.stride + 1
                self.origin = 1 if y < lead else lead * self.stride + 1
                free: cython.bint = self.strip.begin_row(y)
                self._pack()
                if free:
                    self._begin_row(y if y < lead else y - lead)
                    for first in range(0, self.stride - 1, 16384):
                        steps: cython.int = self._search(
                            first, min(first + SEGMENT, self.stride - 1)
                        )
                        self._record(steps, cython.address(distances[y, 1]))
                    self._unpack()
                self.strip.end_row()

    # Rows

    def _pack(self) -> cython.void:
        chosen: cython.p_const_uchar = self.strip.chosen
        j: cython.int
        x: cython.int
        if self.per_byte == 1:
            memcpy(self.row, chosen, self.stride - 1)
            return
        for j in range(self.stride - 1):
            byte: cython.int = 0
            for x in range(j * self.per_byte, (j + 1) * self.per_byte):
                byte = byte << 8 // self.per_byte | chosen[x]
            self.row[j] = byte

    def _unpack(self) -> cython.void:
        j: cython.int
        place: cython.int
        if self.per_byte == 1:
            memcpy(self.strip.chosen, self.row, self.stride - 1)
            return
        for j in range(self.stride - 1):
            for place in range(self.per_byte):
                index: cython.int = index_at(self.row[j], place, self.per_byte)
                self.strip.chosen[j * self.per_byte + place] = index

    def _begin_row(self, rows_above: cython.int) -> cython.void:
        pixels: cython.p_const_uint = cython.address(self.strip.pixels[self.strip.y, 0])
        marks: cython.p_const_uchar = self.strip.marks
        keys: cython.p_uint = cython.address(self.keys[0])
        locked: cython.p_uchar = cython.address(self.locked[0])
        mask: cython.uint = self.key_mask
        width: cython.int = self.strip.width
        x: cython.int
        if self.per_byte == 1:
            for x in range(width):
                keys[x] = pixels[x] & mask
            for x in range(width):
                locked[x] = marks[x] == LOCKED
        else:
            self.keys[:] = 0
            self.locked[:] = 1
            for x in range(width):
                keys[x // self.per_byte] = _mix(keys[x // self.per_byte], pixels[x] & mask)
                locked[x // self.per_byte] &= marks[x] == LOCKED
        if self.unpriced >= REPRICE:
            self._price()
        self.lanes.begin_row(
            self.row, self.stride, rows_above, self.copy_prices, cython.address(self.symbols[0])
        )

    def _price(self) -> cython.void:
        """What each token would cost in an ideal code for the counts so far."""
        total: cython.int = 0
        i: cython.int
        for i in range(256 + 30):
            total += self.counts[i]
        total, self.unpriced, self.least_literal_price = log2(3 * total + 1), 0, DEAD
        for i in range(256):
            price: cython.int = BIT * (total - log2(3 * self.counts[i] + 1)) // 1024
            self.literal_prices[i] = price
            self.least_literal_price = min(self.least_literal_price, price)
        for i in range(256):
            self.lanes.ranked_prices[i] = self.literal_prices[self.lanes.ranks[i]]
        for i in range(30):
            price = BIT * (total - log2(3 * self.counts[256 + i] + 1)) // 1024
            self.copy_prices[i] = price + BIT * max(i // 2 - 1, 0) + self.length_price
        self.copy_prices[0] += self.run_price

    def _record(self, steps: cython.int, distances: cython.p_ushort) -> cython.void:
        """Count the best path's tokens, and note their distances."""
        j: cython.int
        while steps:
            token: Token = self.tokens[steps - 1]
            start: cython.int = self.places[token.start]
            end: cython.int = self.places[steps]
            if end - start < 3:
                for j in range(start, end):
                    self.counts[self.row[j]] += 1
            else:
                self.counts[256 + self.symbols[token.distance]] += 1
                for j in range(start, end):
                    distances[j] = token.distance
            steps, self.unpriced = token.start, self.unpriced + 1

    # The search

    def _search(self, first: cython.int, last: cython.int) -> cython.int:
        """Choose these bytes of the row. Returns the number of steps."""
        paths = cython.declare(Path[2])
        before: cython.pointer[Path] = paths
        best: cython.pointer[Path] = paths + 1
        number: cython.int = 0
        j: cython.int = first
        aimed: cython.int = first
        middle: cython.int = first
        end: cython.int = first
        best.cost, best.error, self.live = 0, [0, 0, 0, 0], 0
        best.token.byte = self.row[first - 1]
        self.lanes.close()
        while j < last:
            length: cython.int = 1
            if j < end:
                length = (middle if j < middle else end) - j
            elif self.locked[j]:
                run: cython.int = j + 1
                while run < last and self.locked[run] and self.row[run] == self.row[j]:
                    run += 1
                if run - j >= LONG_RUN:  # in halves, so that one copy can hand over to another
                    middle, end = (j + run) // 2, run
            if aimed < j + 3:  # a little ahead, as proposals are; never the depths of a long run
                start: cython.int = max(aimed, j) * self.per_byte
                aimed = j + (3 if j < end else 16)
                self.lanes.aim(start, min(aimed * self.per_byte, self.strip.width))
            before, best = best, before
            self.places[number], self.places[number + 1] = j, j + length
            self._step(number, j, length, before, best)
            self.tokens[number], self.shown[number, 1] = best.token, -1
            number, j = number + 1, j + length
        self._show(number - 1)
        return number

    def _step(
        self,
        number: cython.int,
        j: cython.int,
        length: cython.int,
        before: cython.pointer[Path],
        best: cython.pointer[Path],
    ) -> cython.void:
        """Find the best path through one more step. New tokens are tried only if they could win."""
        i: cython.int
        self.lanes.step(number, j, length, before, best)
        for i in range(self.live):
            self.copies[i].entry_cost = self.copies[i].path.cost - before.cost
            self._follow(self.copies + i, j, length, best)
        if length == 1 and self.depth:
            self._look_up(number, j, before, best)
        if length == 1 and best.cost > self.least_literal_price + self.literal_gain:
            self._try_literal(number, j, before, best)
        for i in range(self.live - 1, -1, -1):
            path: cython.pointer[Path] = cython.address(self.copies[i].path)
            if path.cost > best.cost + path.token.price:  # starting it again would be cheaper
                self.live -= 1
                self.copies[i], self.copies[self.live] = self.copies[self.live], self.copies[i]

    def _try_literal(
        self,
        number: cython.int,
        j: cython.int,
        before: cython.pointer[Path],
        best: cython.pointer[Path],
    ) -> cython.void:
        error = cython.declare(cython.float[4])
        path: Path = before[0]
        byte: cython.int = self.row[j] if self.locked[j] else -1
        c: cython.int
        if byte < 0 and self.per_byte == 1:
            within: cython.int = best.cost - self.least_literal_price - self.literal_gain
            byte = self.lanes.cheapest_entry(j, before.error, within)
            if byte < 0 and best.cost <= 1024:
                return
        plain: cython.bint = byte < 0
        if plain:
            for c in range(4):
                error[c] = before.error[c]
            byte = self.strip.nearest_byte(j, self.per_byte, error)
        price: cython.int = self.literal_prices[byte]
        path.cost = min(price + self._cross(j, byte, path.error), CAP)
        for c in range(4 if plain else 0):  # too large, perhaps, for the lanes' clamps
            path.error[c] = cython.cast(cython.short, error[c])
        if path.cost < best.cost:
            path.token = Token(0, number, price, byte)
            best[0] = path

    def _look_up(
        self,
        number: cython.int,
        j: cython.int,
        before: cython.pointer[Path],
        best: cython.pointer[Path],
    ) -> cython.void:
        """Enter this place in the hash tables, and propose earlier ones with similar pixels."""
        keys: cython.p_const_uint = cython.address(self.keys[j])
        here: cython.int = self.offset + j
        i: cython.int
        if self.locked[j] and j and keys[0] == self.keys[j - 1]:
            return  # inside a flat area, every place is alike
        short_key: cython.uint = _mix(_mix(_mix(0, keys[0]), keys[1]), keys[2])
        long_key: cython.uint = short_key
        for i in range(3, 8):
            long_key = _mix(long_key, keys[i])
        heads: cython.p_int = cython.address(self.heads[0])
        place: cython.int = heads[short_key >> 18]
        far: cython.int = heads[long_key >> 18 | 1 << 14]
        self.earlier[here % WINDOW] = place
        heads[short_key >> 18] = heads[long_key >> 18 | 1 << 14] = here
        if best.cost <= self.search_cost:
            return
        oldest: cython.int = max(self.origin, here - WINDOW + 1)
        if number and max(far, place) >= oldest:
            self._show(number - 1)
        if far >= oldest and far != place:
            self._propose(here - far, number, j, before, best)
        for _ in range(self.depth):
            if place < oldest:
                break
            self._propose(here - place, number, j, before, best)
            place = self.earlier[place % WINDOW]

    def _propose(
        self,
        distance: cython.int,
        number: cython.int,
        j: cython.int,
        before: cython.pointer[Path],
        best: cython.pointer[Path],
    ) -> cython.void:
        """Start to follow a copy from the best path, unless it is poor or followed already."""
        source: cython.p_const_uchar = self.row + j - distance
        path: Path = before[0]
        cost: cython.int = 0
        i: cython.int
        for i in range(min(3, self.stride - 1 - j)):
            cost += self._cross(j + i, source[i if i < distance else i % distance], path.error)
            if cost > self.doubt_cost:
                return

        # If it also gives what the path's last tokens gave, it saves their price.
        price: cython.int = self.copy_prices[self.symbols[distance]]
        cost = price
        while number and self._repeats(self.tokens + number - 1, number, distance, j):
            cost, number = cost - self.tokens[number - 1].price, self.tokens[number - 1].start

        slot: cython.int = self.live
        worst: cython.int = 0
        for i in range(self.live):
            slot = i if self.copies[i].path.token.distance == distance else slot
            worst = i if self.copies[i].entry_cost > self.copies[worst].entry_cost else worst
        slot = worst if slot == self.most else slot
        copy: cython.pointer[Copy] = self.copies + slot
        if slot < self.live and copy.entry_cost <= cost:
            return
        self.live = max(self.live, slot + 1)
        copy.path, copy.entry_cost, copy.born = before[0], cost, j
        copy.path.token = Token(distance, number, price, 0)
        if distance < self.stride:
            memcpy(copy.pattern, source, min(distance, 256))
        self._follow(copy, j, 1, best)

    def _repeats(
        self, token: cython.pointer[Token], end: cython.int, distance: cython.int, j: cython.int
    ) -> cython.bint:
        """Whether a copy from `distance` would give the bytes of a token that stops at `end`."""
        first: cython.int = self.places[token.start]
        last: cython.int = self.places[end] - 1
        return (
            token.distance != distance
            and j - first <= 258
            and self.offset + first - distance >= self.origin
            and self.row[last] == self.row[last - distance]
            and memcmp(self.row + first, self.row + first - distance, last - first) == 0
        )

    def _follow(
        self,
        copy: cython.pointer[Copy],
        j: cython.int,
        length: cython.int,
        best: cython.pointer[Path],
    ) -> cython.void:
        """Take a copy across a step, and make it the best path if it is."""
        distance: cython.int = copy.path.token.distance
        source: cython.p_const_uchar = self.row + j - distance
        at: cython.int = 0
        i: cython.int
        copy.path.cost = 2 * DEAD
        if distance < self.stride:
            source, at = copy.pattern, j - copy.born
            if distance > 256 and at + length > 256:
                return
            at = at if at < distance else at % distance
        byte: cython.int = source[at]
        for i in range(1, min(length, distance)):
            if source[at + i if at + i < distance else at + i - distance] != byte:
                return
        copy.path.cost = copy.entry_cost + self._cross(j, byte, copy.path.error)
        copy.path.token.byte = byte
        if (
            copy.path.cost < min(best.cost, CAP)
            and j + length - self.places[copy.path.token.start] >= 3
        ):
            best[0] = copy.path

    def _cross(self, j: cython.int, byte: cython.int, error: cython.p_short) -> cython.int:
        """The cost of the error that `byte` makes at j. `error` is carried across its pixels."""
        cost: cython.int = 0
        place: cython.int
        c: cython.int
        for place in range(self.per_byte):
            pixel: cython.pointer[Pixel] = self.lanes.pixels + j * self.per_byte + place
            index: cython.int = byte if self.per_byte == 1 else index_at(byte, place, self.per_byte)
            squares: cython.short = 0
            for c in range(4):
                error[c] = error_of(pixel, c, error[c], self.lanes.entries[4 * index + c])
                squares += square_of(pixel, c, error[c])
            cost += cost_of(squares, self.lanes.quartic)
        return cost

    def _show(self, number: cython.int) -> cython.void:
        """Make `row` hold the best path through this step, from where it leaves the last one."""
        shown: cython.p_int = cython.address(self.shown[0, 0])
        token: cython.pointer[Token] = self.tokens + number
        count: cython.int = 1
        first: cython.int = number
        step: cython.int
        self.pending[0] = number
        while first and not (
            first > token.start
            and shown[2 * first - 2] == token.distance
            and shown[2 * first - 1] == token.start
        ):
            if first > token.start:
                first = token.start
                continue
            token = self.tokens + first - 1
            if shown[2 * first - 2] == token.distance and shown[2 * first - 1] == token.start:
                break
            self.pending[count], count = first - 1, count + 1
        while count:
            count -= 1
            token = self.tokens + self.pending[count]
            for step in range(first, self.pending[count] + 1):
                j: cython.int = self.places[step]
                shown[2 * step], shown[2 * step + 1] = token.distance, token.start
                if not self.locked[j]:
                    self.row[j] = self.row[j - token.distance] if token.distance else token.byte
            first = self.pending[count] + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(key: cython.uint, value: cython.uint) -> cython.uint:
    return ((key >> 15 ^ key) + (value >> 4 ^ value)) * GOLDEN
