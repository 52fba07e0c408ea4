cimport cython

from kmquant.kernels.nearest cimport Palette

# A pixel's class picks the weight of its error, unless it is one of these.
cdef enum:
    LOCKED = 254  # from this on, it gets its nearest entry and passes on no error
    PADDING = 255  # in `marks` only: it is past the row's end

# What a pixel should come out as, before it takes on its share of the error to its left.
cdef struct Target:
    float color[4]
    float weight  # the cost of a unit of squared error,
    float alpha_weight  # and a factor on that for alpha
    float carry  # the share,
    float alpha_carry  # and the share in alpha


@cython.final
cdef class Strip:
    cdef Palette palette
    cdef const unsigned int[:, ::1] pixels
    cdef const unsigned char[:, ::1] classes
    cdef unsigned char[:, ::1] out
    cdef Py_ssize_t width
    cdef float weights[256]  # by class
    cdef float right, two_right, down_left, down, down_right, two_down, limit

    # The current row. `targets`, `marks` and `chosen` are as long as a row of `out`.
    cdef Py_ssize_t y
    cdef Target* targets
    cdef unsigned char* marks  # the classes, with LOCKED for all from that on
    cdef unsigned char* chosen
    cdef bint free, was_free  # whether it, and the row above, have a pixel that is not locked
    cdef float[:, ::1] errors  # width × 4, and three spare: what it takes on from above
    cdef float[:, ::1] deferred  # width × 4: what the row above leaves for the row below
    cdef float[:, ::1] _targets
    cdef unsigned char[::1] _marks

    cdef bint begin_row(self, Py_ssize_t y) noexcept nogil
    cdef void aim(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef void end_row(self) noexcept nogil
    cdef int nearest_byte(self, Py_ssize_t j, int per_byte, float* error) noexcept nogil
    cdef void _choose_nearest(self) noexcept nogil
    cdef inline int _nearest(self, Py_ssize_t x, float* error) noexcept nogil


cdef inline void leave(const Target* target, const float* entry, float* error) noexcept nogil:
    """Turn the error that the pixel to the left leaves into what this one leaves."""
    cdef int c
    for c in range(4):
        error[c] *= target.alpha_carry if c == 3 else target.carry
        error[c] += target.color[c] - entry[c]
