"""Choosing a GIF frame's indices and its LZW codes together.

Every phrase in LZW's dictionary costs one code, however long it is. A beam search walks the
dictionary along the pixels, for the phrases with the fewest codes plus weighted error. Each path
carries its own diffusion error. The transparent index is one more colour: whatever the canvas
shows there. A phrase is written a few pixels after it ends, and then the dictionary learns from it.

Costs are in codes. A pixel is one uint32 with red in its lowest byte.
"""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.dictionary import CODES, Dictionary, Phrase, child
from cython.cimports.kmquant.kernels.diffusion import LOCKED, PADDING, Strip
from cython.cimports.kmquant.kernels.nearest import Palette, square
from cython.cimports.libc.string import memcpy

NEVER = cython.declare(cython.float, 1e30)
CLEAR = cython.declare(cython.float, 1e6)  # the lightness of a clear pixel: no colour comes near
MARGIN = cython.declare(cython.int, 6)  # unchanged pixels that are searched, beside changed ones

# A path ends in part of a phrase, and ranks by its cost less that phrase's promise.
Path = cython.struct(error=cython.float[4], cost=cython.float, rank=cython.float, code=cython.long)
# A pixel's lightness, and the weights of its error with and without what is diffused to it.
Pixel = cython.struct(light=cython.float, weight=cython.float, grain=cython.float)
Beam = cython.struct(
    paths=cython.int,  # at most 64
    slack=cython.float,  # how far a path may rank behind the first
    starts=cython.int,  # how many indices near a pixel's colour may start a phrase; at most 16
    lag=cython.int,  # pixels from a phrase's end until it is written
    waste=cython.float,  # the cost of teaching the dictionary a phrase that it has
)


@cython.final
@cython.cclass
class Search:
    """Draws a strip on a canvas of the same size, which may be a view. For one thread.

    The strip's pixels of class PADDING are to stay as the canvas has them. A pixel's `scales`
    multiply its class's `weights`: for the diffused error, for its own error in lightness, and for
    a change of lightness from the canvas. `hole` is the transparent index, or 256 for none.
    """

    strip: Strip
    palette: Palette
    canvas: cython.uint[:, :]
    scales: cython.const[cython.float][:, :]
    weights: cython.const[cython.float][:, ::1]
    table: cython.const[cython.uint][::1]
    hole: cython.int
    colors: cython.float[1028]  # 257 × 4, with the current pixel's canvas in the hole's place
    neighbors: cython.uchar[4096]  # 256 × 16
    has_neighbors: cython.uchar[256]
    seen: cython.uint[1024]  # a cache of pixels, with a bit flipped so that 0 is none,
    sights: cython.float[4096]  # and their colours
    cells: cython.uint[16384]  # a cache: a small cube of colours × 256 + an entry near it

    dictionary: Dictionary
    phrases: cython.pointer[Phrase]  # the dictionary's
    edges: cython.p_uint

    beam: Beam
    paths: Path[65]
    offers: Path[1024]
    count: cython.int
    best: Path  # the cheapest, were all phrases to end here
    wasteful: cython.Py_ssize_t[256]  # for each index, the last pixel where `best` could take it

    ends: cython.ushort[::1]  # for each pixel, the code of `best`
    codes: cython.ushort[::1]
    calm: cython.int[::1]  # for each pixel of a row, how many from it on need no drawing
    shown: cython.float[:, ::1]  # the row of the canvas, as colours
    written: cython.Py_ssize_t  # codes,
    covered: cython.Py_ssize_t  # and the pixels that they stand for
    searched: cython.Py_ssize_t  # rows,
    painted: cython.Py_ssize_t  # and those that are on the canvas

    def __init__(
        self,
        strip: Strip,
        table: np.ndarray,
        hole: int,
        bits: int,
        canvas: np.ndarray,
        scales: np.ndarray,
        weights: np.ndarray,
        promises: np.ndarray,
        beam: dict[str, float],
    ) -> None:
        self.strip, self.palette, self.table, self.hole = strip, strip.palette, table, hole
        self.canvas, self.scales, self.weights = canvas, scales, weights
        self.dictionary, self.beam = Dictionary(bits, hole, promises), beam
        self.phrases, self.edges = self.dictionary.phrases, self.dictionary.edges
        self.beam.starts = min(self.beam.starts, self.palette.k)
        memcpy(self.colors, self.palette.colors, 4096)
        self.ends = np.empty(canvas.size, np.uint16)
        self.codes = np.empty(canvas.size + canvas.size // 1024 + 1, np.uint16)
        self.calm = np.full(strip.width + 1, MARGIN, np.int32)
        self.shown = np.empty((strip.width, 4), np.float32)

    def advance(self, rows: cython.Py_ssize_t) -> int:
        """Search until this many rows are done. Returns how many of them are on the canvas."""
        x: cython.Py_ssize_t
        with cython.nogil:
            while self.searched < rows:
                self._row(self.searched)
                self.searched += 1
            if rows == self.canvas.shape[0]:
                self._write(self.ends.shape[0], 0)
            while (self.painted + 1) * self.strip.width <= self.covered:
                indices: cython.p_uchar = cython.address(self.strip.out[self.painted, 0])
                canvas: cython.p_uint = cython.address(self.canvas[self.painted, 0])
                for x in range(self.strip.width):
                    canvas[x] = canvas[x] if indices[x] == self.hole else self.table[indices[x]]
                self.painted += 1
        return self.painted

    def result(self) -> np.ndarray:
        return np.asarray(self.codes[: self.written])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _row(self, y: cython.Py_ssize_t) -> cython.void:
        width: cython.Py_ssize_t = self.strip.width
        pixels: cython.p_uint = cython.cast(cython.p_uint, cython.address(self.strip.pixels[y, 0]))
        classes: cython.p_const_uchar = cython.address(self.strip.classes[y, 0])
        canvas: cython.p_uint = cython.address(self.canvas[y, 0])
        calm: cython.p_int = cython.address(self.calm[0])
        start: cython.Py_ssize_t = y * width
        run: cython.int = MARGIN
        x: cython.Py_ssize_t
        c: cython.int
        for x in range(width - 1, -1, -1):
            kept: cython.bint = classes[x] == LOCKED and pixels[x] == canvas[x]
            run = run + 1 if kept or classes[x] == PADDING else 0
            calm[x] = run
        for x in range(width):  # which spares the strip a search for their entries
            pixels[x] = 0 if classes[x] == PADDING else pixels[x]
        free: cython.bint = self.strip.begin_row(y)
        x = 0
        while x < width:
            if self.hole < 256 and calm[max(x - MARGIN, 0)] > MARGIN + min(x, MARGIN):
                end: cython.Py_ssize_t = min(x + calm[x] - MARGIN, width)
                self._leave_alone(start + x, start + end)
                x = end
                continue
            pixel: cython.uint = canvas[x] if classes[x] == PADDING else pixels[x]
            self._step(x, start + x, self._aim(x, y, pixel, canvas[x], classes[x]))
            self.ends[start + x] = self.best.code
            x += 1
            if (start + x) & 3 == 0:
                self._write(start + x, self.beam.lag)
        if free:
            self._preview(start, start + width)
            for x in range(width):  # diffusion knows the hole only as an entry of the palette
                if self.strip.chosen[x] == self.hole and classes[x] < LOCKED:
                    target: cython.p_float = self.strip.targets[x].color
                    for c in range(3):
                        target[c] += self.palette.colors[4 * self.hole + c] - self.shown[x, c]
        self.strip.end_row()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _aim(
        self,
        x: cython.Py_ssize_t,
        y: cython.Py_ssize_t,
        pixel: cython.uint,
        under: cython.uint,
        kind: cython.int,
    ) -> Pixel:
        """Set a pixel's target. It may lie outside the palette's range, since the canvas may."""
        target: cython.p_float = self.strip.targets[x].color
        shown: cython.p_float = cython.address(self.shown[x, 0])
        scale: cython.float = self.scales[y, x]
        c: cython.int
        self._see(under, shown)
        if pixel == under:
            memcpy(target, shown, 16)
        else:
            self._see(pixel, target)
        memcpy(self.colors + 4 * self.hole, shown, 16)
        aim: Pixel = Pixel(target[0], scale * self.weights[kind, 0], scale * self.weights[kind, 1])
        if self.weights[kind, 2] and under:  # two squares add up to one, about their weighted mean
            steady: cython.float = scale * self.weights[kind, 2]
            aim.grain += steady
            aim.light += (shown[0] - aim.light) * steady / aim.grain
        self.strip.targets[x].carry = self.strip.right if kind < LOCKED else 0
        if kind < LOCKED:
            for c in range(4):
                target[c] += self.strip.errors[x, c]
        return aim

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _see(self, pixel: cython.uint, color: cython.p_float) -> cython.void:
        golden: cython.uint = 0x9E3779B1
        slot: cython.uint = (pixel * golden) >> 22
        if self.seen[slot] != pixel ^ 1:
            self.seen[slot] = pixel ^ 1
            self.palette.project(pixel, self.sights + 4 * slot)
            self.sights[4 * slot] = self.sights[4 * slot] if pixel else CLEAR
        memcpy(color, self.sights + 4 * slot, 16)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _leave_alone(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        """Amid unchanged pixels there is one path, and it takes the hole."""
        code: cython.int = self.best.code
        now: cython.Py_ssize_t
        self.best.error = [0, 0, 0, 0]
        for now in range(start, end):
            code = child(self.phrases + code, self.edges, self.hole) if self.count else -1
            code = self.hole if code < 0 else code
            self.ends[now], self.count = code, 1
            if now & 3 == 3 and (now < start + 4 or self.phrases[code].length < self.beam.lag + 8):
                self.best.code = self.paths[0].code = code
                self._write(now + 1, self.beam.lag)
        self.best.code = code
        self.paths[0] = self.best

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _step(self, x: cython.Py_ssize_t, now: cython.Py_ssize_t, pixel: Pixel) -> cython.void:
        """Take the beam across a pixel: phrases go on, or one starts after the best has ended."""
        wanted = cython.declare(cython.float[4])
        target: cython.p_float = self.strip.targets[x].color
        carry: cython.float = self.strip.targets[x].carry
        slack: cython.float = self.beam.slack
        offers: cython.pointer[Path] = self.offers
        offer: cython.pointer[Path] = offers
        least: cython.float = NEVER
        edges: cython.p_uint
        i: cython.int
        j: cython.int
        c: cython.int
        for i in range(self.count):
            path: cython.pointer[Path] = self.paths + i
            phrase: cython.pointer[Phrase] = self.phrases + path.code
            before: cython.float = path.cost - self.best.cost
            for c in range(4):
                wanted[c] = target[c] + carry * path.error[c]
            edges = self.edges + phrase.edges
            for j in range(phrase.children):
                self._offer(offer, edges[j] >> 8, edges[j] & 255, before, wanted, pixel)
                least = min(least, offer.rank)
                offer += offer.rank <= least + slack
            if offer - offers > 700:
                break

        if least + slack > 1 - self.dictionary.promises[255]:
            if self.count:
                edges = self.edges + self.phrases[self.best.code].edges
                for j in range(self.phrases[self.best.code].children):
                    self.wasteful[edges[j] & 255] = now
            for c in range(4):
                wanted[c] = target[c] + carry * self.best.error[c]
            starts: cython.p_uchar = self._starts(x, wanted, pixel)
            for j in range(self.beam.starts):
                before = 1 + self.beam.waste * (self.wasteful[starts[j]] == now)
                self._offer(offer, starts[j], starts[j], before, wanted, pixel)
                least = min(least, offer.rank)
                offer += offer.rank <= least + slack
        self._select(offer - offers, least)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _offer(
        self,
        path: cython.pointer[Path],
        code: cython.int,
        index: cython.int,
        cost: cython.float,
        wanted: cython.p_float,
        pixel: Pixel,
    ) -> cython.void:
        color: cython.p_float = self.colors + 4 * index
        error = cython.declare(cython.float[4])
        c: cython.int
        for c in range(4):
            error[c] = wanted[c] - color[c]
        cost += pixel.grain * square(pixel.light - color[0])
        cost += pixel.weight * (square(error[0]) + square(error[1]) + square(error[2]))
        memcpy(path.error, error, 16)
        path.cost, path.rank, path.code = cost, cost - self.phrases[code].promise, code

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _select(self, count: cython.int, least: cython.float) -> cython.void:
        """Note the cheapest offer, and keep as paths those that rank first and can go on."""
        offers: cython.pointer[Path] = self.offers
        slack: cython.float = self.beam.slack
        cheapest: cython.float = NEVER
        found: cython.int = 0
        kept: cython.int
        i: cython.int
        for i in range(count):
            # Of equals, the youngest phrase wins: it let the one before it run to its end.
            cost: cython.float = 16 * offers[i].cost + offers[i].rank
            found, cheapest = i if cost <= cheapest else found, min(cost, cheapest)
        self.best = offers[found]
        while True:
            kept = 0
            for i in range(count):
                self.paths[min(kept, self.beam.paths)] = offers[i]
                kept += (offers[i].rank <= least + slack) & (offers[i].rank < offers[i].cost)
            if kept <= self.beam.paths or 64 * slack < 1:
                break
            slack *= cython.cast(cython.float, self.beam.paths) / kept
        self._keep(min(kept, self.beam.paths))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep(self, count: cython.int) -> cython.void:
        if not count:
            self.paths[0] = self.best
        self.count = max(count, 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _starts(self, x: cython.Py_ssize_t, wanted: cython.p_float, pixel: Pixel) -> cython.p_uchar:
        """The hole, and the entries around the one that suits the pixel best."""
        color = cython.declare(cython.float[4])
        entry: cython.int = self.strip.chosen[x]
        if self.strip.classes[self.searched, x] != LOCKED:
            memcpy(color, wanted, 16)
            color[0] += (pixel.light - color[0]) * pixel.grain / (pixel.weight + pixel.grain)
            cell: cython.uint = _cell(color[0]) << 16 | _cell(color[1]) << 8 | _cell(color[2])
            golden: cython.uint = 0x9E3779B1
            slot: cython.p_uint = self.cells + ((cell * golden) >> 18)
            if slot[0] >> 8 != cell:
                slot[0] = cell << 8 | self.palette.nearest_to(color, 0, NEVER)
            entry = slot[0] & 255
        if not self.has_neighbors[entry]:
            self._find_neighbors(entry)
        return self.neighbors + 16 * entry

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_neighbors(self, entry: cython.int) -> cython.void:
        distances = cython.declare(cython.float[17])
        nearest = cython.declare(cython.uchar[17])
        colors: cython.p_float = self.palette.colors
        count: cython.int = 0
        i: cython.int
        c: cython.int
        for i in range(self.palette.k):  # an insertion sort
            distance: cython.float = 0
            for c in range(3):
                distance += square(colors[4 * i + c] - colors[4 * entry + c])
            distance = -1 if i == self.hole else distance
            place: cython.int = count
            while place and distances[place - 1] > distance:
                distances[place], nearest[place] = distances[place - 1], nearest[place - 1]
                place -= 1
            distances[place], nearest[place], count = distance, i, min(count + 1, self.beam.starts)
        memcpy(self.neighbors + 16 * entry, nearest, count)
        self.has_neighbors[entry] = True

    # Writing

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write(self, now: cython.Py_ssize_t, lag: cython.int) -> cython.void:
        """Write the best path's phrases that ended `lag` pixels ago; all, if the table fills."""
        while self.covered + lag < now:
            code: cython.int = self.ends[now - 1]
            following: cython.int = -1
            end: cython.Py_ssize_t = now
            while end - self.phrases[code].length > self.covered:
                end -= self.phrases[code].length
                following, code = code, self.ends[end - 1]
            if end + lag > now:
                return
            self._spell(code, self.covered, end)
            self.codes[self.written], self.covered = code, end
            self.written += 1
            if following >= 0:
                self.dictionary.learn(code, self.phrases[following].first)
                self._drop_other_paths(now, self.phrases[following].first)
                lag = lag if self.dictionary.new < CODES else 0
            elif now < self.ends.shape[0]:
                self.codes[self.written] = self.dictionary.clear
                self.written += 1
                self.dictionary.forget()
                self.count = 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _drop_other_paths(self, now: cython.Py_ssize_t, index: cython.int) -> cython.void:
        """Keep those that follow what is written with a phrase that starts with this index."""
        kept: cython.int = 0
        i: cython.int
        for i in range(self.count):
            code: cython.int = self.paths[i].code
            start: cython.Py_ssize_t = now - self.phrases[code].length
            while start > self.covered:
                code = self.ends[start - 1]
                start -= self.phrases[code].length
            self.paths[kept] = self.paths[i]
            kept += (start == self.covered) & (self.phrases[code].first == index)
        self._keep(kept)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _preview(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        """Give the pixels that are not yet written the best path's indices."""
        start = max(start, self.covered)
        while end > start:
            self._spell(self.ends[end - 1], start, end)
            end -= self.phrases[self.ends[end - 1]].length

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _spell(
        self, code: cython.int, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.void:
        indices: cython.p_uchar = cython.address(self.strip.out[0, 0])
        while code >= 0 and end > start:
            end -= 1
            indices[end], code = self.phrases[code].last, self.phrases[code].parent


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cell(coordinate: cython.float) -> cython.uint:
    return (cython.cast(cython.int, coordinate) + 2048) >> 4 & 255
