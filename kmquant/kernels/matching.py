"""LZ77 for deflate: find the repeats in a stream, then the cheapest way to spell it with them.

A repeat is a row (start, end, distance): each byte in that span equals the one `distance` before
it. Repeats are grown both ways as far as they hold, so a flat area is one row however long it is,
and the work follows an image's detail rather than its size.

A token is `distance << 16 | length` for a copy, or just the byte for a literal.
"""

import cython
import numpy as np

WINDOW = cython.declare(cython.const[cython.int], 32768)
SHORTEST = cython.declare(cython.const[cython.int], 3)
LONGEST = cython.declare(cython.const[cython.int], 258)
UNREACHED = cython.declare(cython.const[cython.longlong], 1 << 62)
SCATTER = cython.declare(cython.const[cython.ulonglong], 0x1E35A7BD9E3779B1)  # odd, of mixed bits
PADDING = 24  # bytes that must follow the data, which is read a word at a time


@cython.final
@cython.cclass
class Repeats:
    """The repeats of data[first:stop], in order of their starts. Earlier bytes are history."""

    buffer: cython.const[cython.uchar][::1]
    data: cython.p_const_uchar
    first: cython.int
    stop: cython.int
    rows: cython.int[:, ::1]
    count: cython.int
    latest: cython.int[:, ::1]  # by distance, the start and end of its last repeat
    reach: cython.int  # the furthest end so far

    def __init__(self, padded: cython.const[cython.uchar][::1], first: cython.int) -> None:
        self.buffer, self.data = padded, cython.address(padded[0])
        self.first, self.stop = first, padded.shape[0] - PADDING
        self.rows = np.empty((3 * (self.stop - first) + 64, 3), np.int32)
        self.latest = np.zeros((min(self.stop, WINDOW) + 1, 2), np.int32)

    def find(
        self,
        hints: cython.const[cython.ushort][::1],
        pixel: cython.int,
        row: cython.int,
        chains: cython.const[cython.int][:, ::1],
        lookahead: cython.int,
    ) -> None:
        """Try each byte's hint, if there are hints, and the distances of a `pixel` and a `row`.

        Then search hash chains, each given as (bytes hashed, depth), wherever the known repeats
        end within `lookahead` bytes of those hashed.
        """
        bits: cython.int = min(max(int(self.stop).bit_length(), 8), 15)
        heads: cython.int[:, ::1] = np.full((chains.shape[0], 1 << bits), -WINDOW - 1, np.int32)
        links: cython.int[:, ::1] = np.empty((chains.shape[0], WINDOW), np.int32)
        hinted: cython.bint = hints.shape[0] > 0
        at: cython.int = 0 if chains.shape[0] else self.first
        widest: cython.int = chains[chains.shape[0] - 1, 0] if chains.shape[0] else SHORTEST
        best = cython.declare(cython.int[2])
        chain: cython.Py_ssize_t
        with cython.nogil:
            while at < self.stop:
                word: cython.ulonglong = _word(self.data + at)
                run_end: cython.int = 0
                if at >= self.first:
                    if hinted:
                        self._follow(at, hints[at - self.first])
                    self._probe(at, pixel, word)
                    self._probe(at, row, word)
                    run_end = self.latest[1, 1] if pixel == 1 else 0
                    if run_end > at + widest:  # what ends later is found later, and grown back
                        at = run_end - widest
                        continue
                elif at and word == _word(self.data + at - 1):
                    at += 1
                    continue
                best[0], best[1] = at + 1, max(at + SHORTEST - 1, run_end)
                for chain in range(chains.shape[0]):
                    width: cython.int = chains[chain, 0]
                    if run_end >= at + width:
                        continue
                    key: cython.ulonglong = _hash(self.data + at, width)
                    head: cython.p_int = cython.address(heads[chain, key >> (64 - bits)])
                    link: cython.p_int = cython.address(links[chain, 0])
                    if at >= self.first and self.reach < at + width + lookahead:
                        self._search(at, head[0], link, chains[chain, 1], best)
                    link[at & (WINDOW - 1)], head[0] = head[0], at
                at += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _follow(self, at: cython.int, distance: cython.int) -> cython.void:
        if 0 < distance <= min(at, WINDOW) and self.latest[distance, 1] <= at:
            self._add(self._start(at, distance), self._end(at, distance), distance)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _probe(self, at: cython.int, distance: cython.int, word: cython.ulonglong) -> cython.void:
        if distance <= at and (word ^ _word(self.data + at - distance)) & 0xFFFFFF == 0:
            self._follow(at, distance)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _search(
        self,
        at: cython.int,
        source: cython.int,
        links: cython.p_int,
        depth: cython.int,
        best: cython.p_int,
    ) -> cython.void:
        """Nearest first, add each repeat that starts earlier or ends later than the `best`."""
        data: cython.p_const_uchar = self.data
        while depth and at - source <= WINDOW:
            distance: cython.int = at - source
            before: cython.int = max(best[0] - 1, distance)
            if (data[best[1]] == data[best[1] - distance]) | (
                data[before] == data[before - distance]
            ):
                start: cython.int = self.latest[distance, 0]
                end: cython.int = self.latest[distance, 1]
                if end <= at:
                    start, end = self._start(at, distance), self._end(at, distance)
                    if end >= at + SHORTEST and (end > best[1] or start < best[0]):
                        self._add(start, end, distance)
                if end >= at + SHORTEST:
                    best[0], best[1] = min(best[0], start), max(best[1], end)
                    if end > at + LONGEST:
                        return
            source, depth = links[source & (WINDOW - 1)], depth - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _start(self, at: cython.int, distance: cython.int) -> cython.int:
        data: cython.p_const_uchar = self.data
        limit: cython.int = max(self.first, distance, at - LONGEST)
        while at - 8 >= limit and _word(data + at - 8) == _word(data + at - 8 - distance):
            at -= 8
        while at > limit and data[at - 1] == data[at - 1 - distance]:
            at -= 1
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _end(self, at: cython.int, distance: cython.int) -> cython.int:
        while at < self.stop:
            change: cython.ulonglong = _word(self.data + at) ^ _word(self.data + at - distance)
            if change:  # count its low bytes that are zero, without a branch
                ones: cython.ulonglong = 0x0101010101010101
                at += ((((change - 1) & ~change) >> 7 & ones) * ones) >> 56
                break
            at += 8
        return min(at, self.stop)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add(self, start: cython.int, end: cython.int, distance: cython.int) -> cython.void:
        if end - start < SHORTEST or self.count == self.rows.shape[0]:
            return
        rows: cython.p_int = cython.address(self.rows[0, 0])
        slot: cython.int = 3 * self.count
        i: cython.int
        while slot and rows[slot - 3] > start:
            slot -= 3
            for i in range(slot, slot + 3):
                rows[i + 3] = rows[i]
        rows[slot], rows[slot + 1], rows[slot + 2] = start, end, distance
        self.latest[distance, 0], self.latest[distance, 1] = start, end
        self.count, self.reach = self.count + 1, max(self.reach, end)

    def greedy(self, hints: cython.const[cython.ushort][::1], shortest: cython.int) -> np.ndarray:
        """Tokens that follow the hints or else the repeat that goes furthest, if long enough."""
        tokens: cython.uint[::1] = np.empty(self.stop - self.first, np.uint32)
        count: cython.int = 0
        at: cython.int = self.first
        upcoming: cython.int = 0
        end: cython.int = 0
        distance: cython.uint = 0
        with cython.nogil:
            while at < self.stop:
                length: cython.int = self._hinted(hints, at) if hints.shape[0] else 0
                if length >= SHORTEST:
                    tokens[count] = cython.cast(cython.uint, hints[at - self.first]) << 16 | length
                else:
                    while upcoming < self.count and self.rows[upcoming, 0] <= at:
                        if self.rows[upcoming, 1] > end:
                            end, distance = self.rows[upcoming, 1], self.rows[upcoming, 2]
                        upcoming += 1
                    length = min(end - at, LONGEST)
                    tokens[count] = distance << 16 | length
                    if length < shortest:
                        tokens[count], length = self.data[at], 1
                at, count = at + length, count + 1
        return np.asarray(tokens)[:count]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _hinted(self, hints: cython.const[cython.ushort][::1], at: cython.int) -> cython.int:
        """For how many bytes the hint here stays the same, and is true."""
        hint: cython.p_const_ushort = cython.address(hints[at - self.first])
        here: cython.p_const_uchar = self.data + at
        most: cython.int = min(self.stop - at, LONGEST) if 0 < hint[0] <= min(at, WINDOW) else 0
        length: cython.int = 0
        while length < most and hint[length] == hint[0] and here[length] == here[length - hint[0]]:
            length += 1
        return length

    def cheapest(
        self,
        spans: cython.const[cython.int][::1],
        prices: cython.const[cython.int][:, ::1],
        distance_symbols: cython.const[cython.uchar][::1],
        shorter: cython.const[cython.int][::1],
        slack: cython.int,
    ) -> np.ndarray:
        """The tokens of the shortest path through the repeats.

        Each block of `spans[b]` bytes has `prices[b]`: of 256 literals, of lengths 0 to 258, then
        of the distance symbols. A copy is tried at its full length. If that comes within `slack`
        of the best way there, it is also tried at `shorter[length]`, and so on down.
        """
        size: cython.int = self.stop - self.first
        # The best way to each position: its price in the high half, its last token in the low.
        ways: cython.longlong[::1] = np.full(size + 1, UNREACHED, np.int64)
        way: cython.p_longlong = cython.address(ways[0]) - self.first
        active: cython.int[::1] = np.empty(self.count + 1, np.int32)
        rows: cython.p_int = cython.address(self.rows[0, 0])
        actives: cython.int = 0
        upcoming: cython.int = 0
        next_start: cython.int = rows[0] if self.count else self.stop
        at: cython.int = self.first
        block_end: cython.int = self.first
        block: cython.Py_ssize_t
        i: cython.int
        with cython.nogil:
            way[at] = 0
            for block in range(spans.shape[0]):
                price: cython.p_const_int = cython.address(prices[block, 0])
                block_end += spans[block]
                while at < block_end:
                    while next_start <= at:
                        active[actives], actives, upcoming = upcoming, actives + 1, upcoming + 1
                        next_start = rows[3 * upcoming] if upcoming < self.count else self.stop
                    paid: cython.longlong = way[at] >> 32
                    longest: cython.int = 0
                    kept: cython.int = 0
                    for i in range(actives):
                        repeat: cython.p_int = rows + 3 * active[i]
                        length: cython.int = min(repeat[1] - at, LONGEST)
                        if length < SHORTEST:
                            continue
                        active[kept], kept, longest = active[i], kept + 1, max(longest, length)
                        base: cython.longlong = paid + price[515 + distance_symbols[repeat[2]]]
                        if base + price[256 + length] >= (way[at + length] >> 32) + slack:
                            continue
                        base = base << 32 | cython.cast(cython.longlong, repeat[2]) << 16
                        # Stopping short can pay only where another repeat may take over.
                        least: cython.int = min(next_start - 1, repeat[1] - SHORTEST) - at
                        least = min(max(least, SHORTEST), length)
                        while length >= least:
                            offer: cython.longlong = price[256 + length]
                            way[at + length] = min(way[at + length], base + (offer << 32) + length)
                            length = shorter[length]
                    actives = kept
                    if longest < 8 or next_start - at <= 3:
                        paid += price[self.data[at]]
                        way[at + 1] = min(way[at + 1], paid << 32 | self.data[at])
                    at += 1
                    while way[at] == UNREACHED:
                        at += 1
        return _trace(ways)


def _trace(ways: cython.longlong[::1]) -> np.ndarray:
    at: cython.Py_ssize_t = ways.shape[0] - 1
    tokens: cython.uint[::1] = np.empty(at, np.uint32)
    first: cython.Py_ssize_t = at
    with cython.nogil:
        while at:
            token: cython.uint = cython.cast(cython.uint, ways[at])
            first -= 1
            tokens[first] = token
            at -= token & 0xFFFF if token >> 16 else 1
    return np.asarray(tokens)[first:].copy()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(at: cython.p_const_uchar, width: cython.int) -> cython.ulonglong:
    """Of `width` bytes, in its highest bits."""
    key: cython.ulonglong = 0
    while width > 8:
        key, at, width = (key + _word(at)) * SCATTER, at + 8, width - 8
        key ^= key >> 32
    return (key + (_word(at) << (64 - 8 * width))) * SCATTER


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(at: cython.p_const_uchar) -> cython.ulonglong:
    """Eight bytes, the first lowest. Compilers make one load of it."""
    return _half(at) | _half(at + 4) << 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _half(at: cython.p_const_uchar) -> cython.ulonglong:
    return at[0] | at[1] << 8 | at[2] << 16 | cython.cast(cython.uint, at[3]) << 24
