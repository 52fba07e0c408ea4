cimport cython

from kmquant.kernels.diffusion cimport Strip

cdef enum:
    BIT = 16  # costs are counted in parts of a bit, this many to one
    CAP = 3000  # no step may cost more, and a literal is charged no more
    DEAD = 8000  # the cost of a copy that has ended
    RUNS = 16  # lanes that repeat a byte; they follow those that copy from above

# What a class of pixel charges for an error in each coordinate, and how much it takes on from its
# left. An error is clamped to `limit`, and costs (error × gain)² / 65536.
cdef struct Terms:
    short gain[4]
    short limit[4]
    short carry[4]

cdef struct Pixel:
    short color[4]  # what it should come out as
    const Terms* terms

cdef struct Token:
    int distance  # 0 for a literal
    int start  # the number of its first step
    int price
    int byte  # its last

cdef struct Path:
    short error[4]  # what its last pixel leaves
    int cost  # over that of the best path one step shorter
    Token token  # its last


@cython.final
cdef class Lanes:
    cdef Strip strip
    cdef int per_byte, rows, across, count
    cdef short quartic
    cdef Terms terms[512]  # by class, and then again for opaque pixels
    cdef short entries[1024]  # 256 × 4: the palette, rounded
    cdef short ranked[1024]  # 4 × 256: the same, by their first coordinate
    cdef unsigned char ranks[256]  # their indices,
    cdef short ranked_prices[256]  # and their prices as literals
    cdef unsigned char below[257]  # for each step of 8 in that coordinate, about how many are lower
    cdef Pixel* pixels  # of the current row
    cdef const unsigned char* row
    cdef short run_price
    cdef short run_colors[512]  # place in byte × 4 × run lane
    cdef unsigned char run_bytes[16]
    cdef short[:, ::1] state  # for each lane: price, cost, first step and 4 errors
    cdef int[::1] distances
    cdef short[:, :, ::1] sources  # place in byte × 4 × (byte, row slot): the colours above
    cdef short[::1] runs  # (byte, row slot): how many equal bytes end there
    cdef int[::1] held  # the row in each slot
    cdef long long[:, ::1] _pixels

    cdef void begin_row(
        self, const unsigned char* row, Py_ssize_t stride, int rows_above, const int* prices,
        const unsigned char* symbols
    ) noexcept nogil
    cdef void _hold(self, int y, const unsigned char* row, Py_ssize_t length) noexcept nogil
    cdef void aim(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef void close(self) noexcept nogil
    cdef void step(
        self, int number, Py_ssize_t j, int length, const Path* before, Path* best
    ) noexcept nogil
    cdef int cheapest_entry(self, Py_ssize_t x, const short* error, int within) noexcept nogil


cdef inline short error_of(const Pixel* pixel, int c, short carried, short source) noexcept nogil:
    """In one coordinate, where the pixel before left `carried` and this one gets `source`."""
    cdef short error = <short>((<int>carried * pixel.terms.carry[c]) >> 16) + pixel.color[c] - source
    cdef short limit = pixel.terms.limit[c]
    cdef short floor = -limit
    return min(max(error, floor), limit)


cdef inline short square_of(const Pixel* pixel, int c, short error) noexcept nogil:
    cdef short scaled = error * pixel.terms.gain[c]
    return (<int>scaled * scaled) >> 16


cdef inline short cost_of(short squares, short quartic) noexcept nogil:
    cdef short most = 1023
    cdef short scaled = min(squares, most) * quartic
    return squares + <short>((<int>scaled * scaled) >> 16)


cdef inline int index_at(int byte, int place, int per_byte) noexcept nogil:
    cdef int depth = 8 >> (per_byte // 2 - per_byte // 8)  # 8 / per_byte, without dividing
    return byte >> (8 - depth * (place + 1)) & ((1 << depth) - 1)
