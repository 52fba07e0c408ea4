"""Deflate's blocks (RFC 1951): where to cut the tokens, what each symbol costs, and the bits.

Tokens are those of `matching`. A block's counts and code lengths are 316 numbers: 286 for
literals, the end mark and lengths, then 30 for distances. All arithmetic is in integers.
"""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.logarithm import log2

END = cython.declare(cython.const[cython.int], 256)
DISTANCES = cython.declare(cython.const[cython.int], 286)
SYMBOLS = cython.declare(cython.const[cython.int], 316)
BIT = 64  # prices are in these parts of a bit

_LENGTH_BITS = np.array([0] * 4 + [bits for bits in range(6) for _ in range(4)])
_DISTANCE_BITS = np.array([0] * 2 + [bits for bits in range(14) for _ in range(2)])
DISTANCE_SYMBOLS = np.repeat(np.arange(30, dtype=np.uint8), 1 << _DISTANCE_BITS)
DISTANCE_SYMBOLS = np.concatenate([DISTANCE_SYMBOLS[:1], DISTANCE_SYMBOLS])
LENGTH_SYMBOLS = np.r_[0, 0, 0, np.repeat(np.arange(257, 285), 1 << _LENGTH_BITS)[:255], 285]

length_symbols = cython.declare(cython.int[259], LENGTH_SYMBOLS.tolist())
distance_symbols = cython.declare(cython.uchar[::1], DISTANCE_SYMBOLS)
extra_bits = cython.declare(cython.int[316], [0] * 257 + [*_LENGTH_BITS, 0, *_DISTANCE_BITS])
fixed_lengths = cython.declare(
    cython.int[316], [8] * 144 + [9] * 112 + [7] * 24 + [8] * 6 + [5] * 30
)
header_order = cython.declare(
    cython.int[19], [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]
)
header_extra_bits = cython.declare(cython.int[19], [0] * 16 + [2, 3, 7])


def split(
    tokens: cython.const[cython.uint][::1], step: cython.int, header: cython.int, entry: cython.int
) -> tuple[np.ndarray, np.ndarray]:
    """Cut at multiples of `step` tokens, wherever new codes save more than their table takes.

    A table is taken to cost `header` bits and `entry` more for each symbol in use. Gives each
    block's counts, and its numbers of tokens and of bytes.
    """
    parts: cython.int = (tokens.shape[0] + step - 1) // step
    totals: cython.int[:, ::1] = np.zeros((parts + 1, SYMBOLS + 2), np.int32)
    cuts: cython.uchar[::1] = np.ones(parts + 1, np.uint8)
    part: cython.int
    i: cython.Py_ssize_t
    with cython.nogil:
        for part in range(parts):
            total: cython.p_int = cython.address(totals[part + 1, 0])
            for i in range(SYMBOLS):
                total[i] = totals[part, i]
            stop: cython.Py_ssize_t = min((part + 1) * step, tokens.shape[0])
            span: cython.int = totals[part, SYMBOLS + 1]
            for i in range(part * step, stop):
                low: cython.int = tokens[i] & 0xFFFF
                copy: cython.int = tokens[i] >> 16 != 0
                total[low + copy * (length_symbols[low] - low)] += 1
                total[DISTANCES + distance_symbols[tokens[i] >> 16]] += copy
                span += 1 + copy * (low - 1)
            total[SYMBOLS], total[SYMBOLS + 1] = stop, span
        _join(totals, cuts, header, entry)
    edges = np.asarray(totals)[np.asarray(cuts).view(bool)]
    blocks = np.diff(edges, axis=0)
    blocks[:, END] = 1
    return blocks[:, :SYMBOLS].copy(), blocks[:, SYMBOLS:].T.copy()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _join(
    totals: cython.int[:, ::1], cuts: cython.uchar[::1], header: cython.int, entry: cython.int
) -> cython.void:
    """Keep the cuts of the cheapest partition, by dynamic programming over at most 256 parts."""
    best = cython.declare(cython.longlong[257])
    previous = cython.declare(cython.int[257])
    starts = cython.declare(cython.int[257])
    offers = cython.declare(cython.longlong[257])
    count: cython.int = 0
    last: cython.int = totals.shape[0] - 1
    end: cython.int
    i: cython.int
    best[0] = 0
    for end in range(1, last + 1):
        starts[count], count, cuts[end] = end - 1, count + 1, 0
        table: cython.longlong = 0
        for i in range(count):
            low: cython.p_int = cython.address(totals[starts[i], 0])
            high: cython.p_int = cython.address(totals[end, 0])
            used: cython.int = 0
            offers[i] = best[starts[i]] + _entropy(low, high, 0, DISTANCES, cython.address(used))
            offers[i] += _entropy(low, high, DISTANCES, SYMBOLS, cython.address(used))
            table = max(table, 1024 * (header + entry * used))
            offers[i] += 1024 * (header + entry * used)
            if i == 0 or offers[i] < best[end]:
                best[end], previous[end] = offers[i], starts[i]
        # A start that is half a table behind seldom catches up.
        kept: cython.int = 0
        for i in range(count):
            if offers[i] <= best[end] + table // 2:
                starts[kept], kept = starts[i], kept + 1
        count = kept
    while last:
        cuts[last], last = 1, previous[last]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _entropy(
    low: cython.p_int, high: cython.p_int, first: cython.int, stop: cython.int, used: cython.p_int
) -> cython.longlong:
    """In 1024ths of a bit, for the counts high − low. No code is shorter than one bit."""
    total: cython.longlong = 0
    most: cython.longlong = 0
    bits: cython.longlong = 0
    symbols: cython.int = 0
    i: cython.int
    for i in range(first, stop):
        count: cython.int = high[i] - low[i]
        total, most, symbols = total + count, max(most, count), symbols + (count > 0)
        bits -= cython.cast(cython.longlong, count) * log2(count)
    used[0] += symbols
    if 2 * most > total:
        return bits + most * log2(most) + (total - most) * log2(total - most) + 1024 * total
    return bits + total * log2(total)


def prices(counts: cython.int[:, ::1]) -> np.ndarray:
    """For each block, what `Repeats.cheapest` takes. An unused symbol counts as half a use."""
    table: cython.int[:, ::1] = np.zeros((counts.shape[0], 256 + 259 + 30), np.int32)
    price = cython.declare(cython.int[316])
    bit: cython.int = BIT
    block: cython.Py_ssize_t
    i: cython.int
    for block in range(counts.shape[0]):
        count: cython.p_int = cython.address(counts[block, 0])
        tokens: cython.int = 0
        copies: cython.int = 30
        for i in range(DISTANCES):
            tokens += count[i]
            copies += count[i] * (i > END)
        for i in range(SYMBOLS):
            total: cython.int = log2(tokens if i < DISTANCES else copies)
            own: cython.int = log2(count[i]) if count[i] else -1024
            price[i] = min(max(total - own, 1024), 15 * 1024) * bit // 1024
            price[i] += extra_bits[i] * bit
        for i in range(256):
            table[block, i] = price[i]
        for i in range(3, 259):
            table[block, 256 + i] = price[length_symbols[i]]
        for i in range(30):
            table[block, 515 + i] = price[DISTANCES + i]
    return np.asarray(table)


@cython.final
@cython.cclass
class Writer:
    """Writes blocks one after another, which need not end on whole bytes."""

    out: cython.p_uchar
    pending: cython.ulonglong
    pending_bits: cython.int
    # The header of the block at hand: its code lengths as run-length symbols, and their own code.
    literals: cython.int
    distances: cython.int
    runs: cython.int[320]  # symbol | extra << 8
    run_count: cython.int
    run_lengths: cython.int[19]
    run_symbols: cython.int

    def write(
        self,
        tokens: cython.const[cython.uint][::1],
        counts: cython.int[:, ::1],
        sizes: cython.int[::1],
        smoothings: cython.int,
        last: cython.bint,
    ) -> bytes:
        """The whole bytes of the blocks that `split` gave, or all that is left if `last`."""
        room: cython.uchar[::1] = np.empty(6 * tokens.shape[0] + 600 * sizes.shape[0], np.uint8)
        token: cython.p_const_uint = cython.address(tokens[0])
        lengths = cython.declare(cython.int[316])
        block: cython.Py_ssize_t
        with cython.nogil:
            self.out = cython.address(room[0])
            for block in range(sizes.shape[0]):
                self._put(last and block == sizes.shape[0] - 1, 1)
                fixed: cython.bint = self._choose(
                    cython.address(counts[block, 0]), smoothings, lengths
                )
                self._put(1 if fixed else 2, 2)
                if not fixed:
                    self._put_header(lengths)
                self._put_tokens(token, sizes[block], lengths, fixed)
                token += sizes[block]
            if last:
                self._put(0, 7)
        return np.asarray(room)[: self.out - cython.address(room[0])].tobytes()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose(
        self, counts: cython.p_int, smoothings: cython.int, best: cython.p_int
    ) -> cython.bint:
        """Find the code lengths that cost least with their header. True if the fixed ones win."""
        smooth = cython.declare(cython.int[316])
        lengths = cython.declare(cython.int[316])
        least: cython.longlong = _bits(counts, fixed_lengths)
        fixed: cython.bint = True
        tolerance: cython.int
        i: cython.int
        for i in range(SYMBOLS):
            best[i] = fixed_lengths[i]
        for tolerance in range(smoothings + 1):
            _smooth(counts, tolerance * tolerance, smooth)
            _code_lengths(smooth, DISTANCES, 15, lengths)
            _code_lengths(smooth + DISTANCES, 30, 15, lengths + DISTANCES)
            bits: cython.longlong = _bits(counts, lengths) + self._plan_header(lengths)
            if bits < least:
                least, fixed = bits, False
                for i in range(SYMBOLS):
                    best[i] = lengths[i]
        return fixed

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _plan_header(self, lengths: cython.p_int) -> cython.int:
        """Its bits. The runs are chosen at guessed prices, and again at those of their code."""
        listed = cython.declare(cython.int[316])
        counts = cython.declare(cython.int[19])
        i: cython.int
        self.literals, self.distances, self.run_symbols = DISTANCES, 30, 19
        while not lengths[self.literals - 1]:
            self.literals -= 1
        while not lengths[DISTANCES + self.distances - 1]:
            self.distances -= 1
        for i in range(self.literals + self.distances):
            listed[i] = lengths[i if i < self.literals else i - self.literals + DISTANCES]
        for i in range(19):
            self.run_lengths[i] = 3
        for _ in range(2):
            self._choose_runs(listed, self.literals + self.distances)
            for i in range(19):
                counts[i] = 0
            for i in range(self.run_count):
                counts[self.runs[i] & 255] += 1
            _code_lengths(counts, 19, 7, self.run_lengths)
        while not self.run_lengths[header_order[self.run_symbols - 1]] and self.run_symbols > 4:
            self.run_symbols -= 1
        bits: cython.int = 14 + 3 * self.run_symbols
        for i in range(19):
            bits += counts[i] * (self.run_lengths[i] + header_extra_bits[i])
        return bits

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose_runs(self, listed: cython.p_int, count: cython.int) -> cython.void:
        """Symbol 16 repeats the last length 3–6 times; 17 and 18 give 3–10 and 11–138 zeros."""
        rest = cython.declare(cython.int[317])  # the bits from here on << 16 | step << 8 | symbol
        price = cython.declare(cython.int[19])
        same: cython.int = 0
        at: cython.int
        step: cython.int
        symbol: cython.int
        for symbol in range(19):
            price[symbol] = (self.run_lengths[symbol] or 8) + header_extra_bits[symbol]
        rest[count] = 0
        for at in range(count - 1, -1, -1):
            same = same + 1 if same and listed[at] == listed[at + 1] else 1
            rest[at] = ((rest[at + 1] >> 16) + price[listed[at]]) << 16 | 1 << 8 | listed[at]
            if at and listed[at] == listed[at - 1]:
                for step in range(3, min(same, 6) + 1):
                    rest[at] = min(
                        rest[at], ((rest[at + step] >> 16) + price[16]) << 16 | step << 8 | 16
                    )
            if same >= 3 and not listed[at]:
                step = min(same, 138)
                symbol = 17 if step <= 10 else 18
                rest[at] = min(
                    rest[at], ((rest[at + step] >> 16) + price[symbol]) << 16 | step << 8 | symbol
                )
        at, self.run_count = 0, 0
        while at < count:
            step, symbol = rest[at] >> 8 & 255, rest[at] & 255
            self.runs[self.run_count] = symbol | max(step - (11 if symbol == 18 else 3), 0) << 8
            at, self.run_count = at + step, self.run_count + 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _put_header(self, lengths: cython.p_int) -> cython.void:
        codes = cython.declare(cython.int[19])
        i: cython.int
        self._plan_header(lengths)
        self._put(
            self.literals - 257 | (self.distances - 1) << 5 | (self.run_symbols - 4) << 10, 14
        )
        for i in range(self.run_symbols):
            self._put(self.run_lengths[header_order[i]], 3)
        _codes(self.run_lengths, 19, 0, codes)
        for i in range(self.run_count):
            symbol: cython.int = self.runs[i] & 255
            self._put(codes[symbol], self.run_lengths[symbol])
            self._put(self.runs[i] >> 8, header_extra_bits[symbol])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _put_tokens(
        self,
        tokens: cython.p_const_uint,
        count: cython.int,
        lengths: cython.p_int,
        fixed: cython.bint,
    ) -> cython.void:
        codes = cython.declare(cython.int[316])
        i: cython.int
        _codes(lengths, DISTANCES, 2 * fixed, codes)
        _codes(lengths + DISTANCES, 30, 0, codes + DISTANCES)
        for i in range(count):
            low: cython.int = tokens[i] & 0xFFFF
            distance: cython.int = tokens[i] >> 16
            if distance:
                self._put_symbol(length_symbols[low], low - 3, codes, lengths)
                self._put_symbol(
                    DISTANCES + distance_symbols[distance], distance - 1, codes, lengths
                )
            else:
                self._put(codes[low], lengths[low])
        self._put(codes[END], lengths[END])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put_symbol(
        self, symbol: cython.int, value: cython.int, codes: cython.p_int, lengths: cython.p_int
    ) -> cython.void:
        """A symbol's range starts at a multiple of its size, so the extra bits are the low ones."""
        extra: cython.int = value & ((1 << extra_bits[symbol]) - 1)
        self._put(codes[symbol] | extra << lengths[symbol], lengths[symbol] + extra_bits[symbol])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put(self, value: cython.ulonglong, bits: cython.int) -> cython.void:
        """Up to 28 bits. Eight bytes are always stored, and the whole ones kept."""
        out: cython.p_uchar = self.out
        i: cython.int
        value, bits = self.pending | value << self.pending_bits, self.pending_bits + bits
        for i in range(8):
            out[i] = value >> 8 * i & 255
        self.out = out + (bits >> 3)
        self.pending, self.pending_bits = value >> (bits & ~7), bits & 7


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _bits(counts: cython.p_int, lengths: cython.p_int) -> cython.longlong:
    bits: cython.longlong = 0
    i: cython.int
    for i in range(SYMBOLS):
        bits += counts[i] * lengths[i]
    return bits


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _smooth(counts: cython.p_int, tolerance: cython.int, out: cython.p_int) -> cython.void:
    """Level each stretch of like counts, as equal code lengths make a shorter header.

    A count joins a stretch if twice its squared gap from the mean is under `tolerance` means.
    """
    first: cython.int = 0
    i: cython.int
    while first < SYMBOLS:
        total: cython.longlong = counts[first]
        size: cython.int = 1
        while total and first + size < SYMBOLS and first + size != DISTANCES:
            count: cython.longlong = counts[first + size]
            gap: cython.longlong = count * size - total
            if 2 * gap * gap >= tolerance * total * size:
                break
            if not count and first + size + 1 < SYMBOLS and not counts[first + size + 1]:
                break
            total, size = total + count, size + 1
        if size < 4:
            total, size = counts[first], 1
        for i in range(first, first + size):
            out[i] = (4 * total + size - 1) // size
        first += size


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _code_lengths(
    counts: cython.p_int, symbols: cython.int, limit: cython.int, lengths: cython.p_int
) -> cython.void:
    """Huffman's lengths. While one passes `limit`, the rarest symbols count as commoner."""
    leaves = cython.declare(cython.longlong[286])  # count << 9 | symbol, ascending
    weights = cython.declare(cython.longlong[572])
    parents = cython.declare(cython.int[572])
    size: cython.int = 0
    floor: cython.longlong = 1
    i: cython.int
    for i in range(symbols):
        lengths[i] = 0
        # Some decoders refuse a code of under two symbols.
        if counts[i] or size + symbols - i <= 2:
            leaves[size], size = cython.cast(cython.longlong, counts[i]) << 9 | i, size + 1
    _sort(leaves, size)
    while True:
        leaf: cython.int = 0
        node: cython.int = size
        for i in range(size):
            weights[i] = max(leaves[i] >> 9, floor)
        for i in range(size, 2 * size - 1):
            weights[i] = 0
            for _ in range(2):
                if leaf < size and (node == i or weights[leaf] <= weights[node]):
                    weights[i], parents[leaf], leaf = weights[i] + weights[leaf], i, leaf + 1
                else:
                    weights[i], parents[node], node = weights[i] + weights[node], i, node + 1
        parents[2 * size - 2] = 0
        for i in range(2 * size - 3, -1, -1):  # each parent gives way to a depth
            parents[i] = parents[parents[i]] + 1
        if parents[0] <= limit:
            break
        floor += floor // 2 + 1
    for i in range(size):
        lengths[leaves[i] & 511] = parents[i]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort(values: cython.p_longlong, size: cython.int) -> cython.void:
    """Shell's sort."""
    gap: cython.int = 40
    i: cython.int
    while gap:
        for i in range(gap, size):
            value: cython.longlong = values[i]
            slot: cython.int = i
            while slot >= gap and values[slot - gap] > value:
                values[slot], slot = values[slot - gap], slot - gap
            values[slot] = value
        gap //= 3


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _codes(
    lengths: cython.p_int, symbols: cython.int, unused: cython.int, codes: cython.p_int
) -> cython.void:
    """The canonical codes, with their bits reversed. The fixed code has `unused` ones of 8 bits."""
    following = cython.declare(cython.int[17])
    i: cython.int
    bit: cython.int
    for i in range(17):
        following[i] = unused if i == 9 else 0
    for i in range(symbols):
        following[lengths[i] + 1] += lengths[i] > 0
    for i in range(1, 17):
        following[i] = (following[i] + following[i - 1]) << 1
    for i in range(symbols):
        code: cython.int = following[lengths[i]]
        following[lengths[i]], codes[i] = code + 1, 0
        for bit in range(lengths[i]):
            codes[i] = codes[i] << 1 | code >> bit & 1
