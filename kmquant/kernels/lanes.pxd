cimport cython

from kmquant.kernels.diffusion cimport Strip

cdef enum:
    BIT = 16  # costs are counted in parts of a bit, this many to one
    CAP = 3000  # no step may cost more, and a literal is charged no more
    OPAQUE = 256  # added to a pixel's class, it gives the `Terms` for an opaque pixel

# What a class of pixel charges for an error in each coordinate, and how much it takes on from its
# left. In int16, an error is clamped to `limit` and costs (error × gain)² / 65536.
cdef struct Terms:
    float weight[4]
    float share[4]
    short gain[4]
    short limit[4]
    short carry[4]

cdef struct Token:
    int distance  # 0 for a literal
    int start  # the number of its first step
    float price
    unsigned char byte  # of a literal

cdef struct Path:
    float error[4]  # what its last pixel leaves
    float cost  # over that of the best path one step shorter
    Token token  # its last


@cython.final
cdef class Lanes:
    cdef Strip strip
    cdef int per_byte, rows, across, count
    cdef short quartic
    cdef Terms terms[512]
    cdef short entries[1024]  # 4 × 256: the palette, rounded
    cdef short literal_prices[256]
    cdef short[:, ::1] state  # for each lane: price, cost, first step and 4 errors
    cdef int[::1] distances
    cdef short[:, :, ::1] sources  # place in byte × 4 × (byte, row slot): the colours above
    cdef short[::1] runs  # (byte, row slot): how many equal bytes end there
    cdef int[::1] held  # the row in each slot

    cdef void begin_row(
        self, const unsigned char* row, Py_ssize_t stride, int rows_above, const float* prices,
        const unsigned char* symbols
    ) noexcept nogil
    cdef void _hold(self, int y, const unsigned char* row, Py_ssize_t length) noexcept nogil
    cdef void close(self) noexcept nogil
    cdef void step(
        self, int number, Py_ssize_t j, int length, const Path* before, Path* best
    ) noexcept nogil
    cdef int cheapest_entry(self, Py_ssize_t x, const Path* before) noexcept nogil


cdef inline int kind_of(Strip strip, Py_ssize_t x) noexcept nogil:
    """Which `Terms` apply to a pixel of the current row."""
    return strip.marks[x] + OPAQUE * (strip.targets[x].alpha_weight > 1)
