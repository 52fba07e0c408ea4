cimport cython

from kmquant.kernels.diffusion cimport Strip
from kmquant.kernels.lanes cimport Lanes, Path, Token

# A copy that is being followed. The current row changes with the best path, so a copy that reads
# from it keeps what it saw there as its `pattern`.
cdef struct Copy:
    Path path
    int entry_cost  # its cost as the current step began
    int born  # the byte at which it was proposed
    unsigned char* pattern


@cython.final
cdef class Search:
    cdef Strip strip
    cdef Lanes lanes
    cdef int per_byte
    cdef unsigned int key_mask
    cdef int depth
    cdef int most
    cdef int search_cost
    cdef int doubt_cost

    cdef int[::1] counts
    cdef const unsigned char[::1] symbols
    cdef int length_price
    cdef int run_price
    cdef int literal_prices[256]
    cdef int least_literal_price, literal_gain
    cdef int copy_prices[30]
    cdef int unpriced

    cdef unsigned char[:, ::1] stream  # the rows as a PNG has them, each after its filter's byte
    cdef int stride
    cdef int[::1] heads  # by the hash of 3 bytes' pixels, then of 8: where it was last seen
    cdef int[::1] earlier  # a ring: for each place, the one before it with that hash of 3
    cdef int origin  # nothing is copied from before this place

    # The current row.
    cdef unsigned char* row
    cdef int offset  # its place in the stream
    cdef unsigned char[::1] locked  # whether all of a byte's pixels are
    cdef unsigned int[::1] keys
    cdef int[::1] places  # each step's first byte
    cdef Token* tokens  # for each step, the last token of the best path through it
    cdef int[:, ::1] shown  # and the distance and start of the token that `row` holds there
    cdef int[::1] pending
    cdef Copy copies[32]
    cdef unsigned char patterns[8192]
    cdef int live
    cdef int[:, ::1] _tokens

    cdef void _pack(self) noexcept nogil
    cdef void _unpack(self) noexcept nogil
    cdef void _begin_row(self, int rows_above) noexcept nogil
    cdef void _price(self) noexcept nogil
    cdef void _record(self, int steps, unsigned short* distances) noexcept nogil
    cdef int _search(self, int first, int last) noexcept nogil
    cdef inline void _step(
        self, int number, int j, int length, Path* before, Path* best
    ) noexcept nogil
    cdef inline void _try_literal(self, int number, int j, Path* before, Path* best) noexcept nogil
    cdef inline void _look_up(self, int number, int j, Path* before, Path* best) noexcept nogil
    cdef void _propose(
        self, int distance, int number, int j, Path* before, Path* best
    ) noexcept nogil
    cdef inline bint _repeats(self, Token* token, int end, int distance, int j) noexcept nogil
    cdef inline void _follow(self, Copy* copy, int j, int length, Path* best) noexcept nogil
    cdef inline int _cross(self, int j, int byte, short* error) noexcept nogil
    cdef inline void _show(self, int number) noexcept nogil
