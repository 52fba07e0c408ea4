cimport cython

cdef enum:
    FAR = 16000  # the coordinate of what must not be chosen


@cython.final
cdef class Palette:
    # The colour space, as `color.spaces.Space.tables` describes it.
    cdef const float[:, :, ::1] mix
    cdef const float[::1] curve
    cdef const float[:, ::1] axes
    cdef bint alpha

    # The entries. Tables of several dimensions are flat, as Cython's versions order them apart.
    cdef int k
    cdef float colors[1024]  # 256 × 4
    cdef float lows[4]
    cdef float highs[4]

    # The search for the nearest.
    cdef float ranked[1056]  # 4 × 264: the entries by their first coordinate, then far ones
    cdef unsigned char ranks[264]  # their indices
    cdef int below[258]  # for each 256th of that coordinate's range, how many lie lower
    cdef float steps  # such 256ths in a unit
    cdef int guess  # the rank that was nearest last time
    cdef unsigned int cached_pixels[16384]
    cdef short cached_indices[16384]  # plus one

    cdef void project(self, unsigned int pixel, float* color) noexcept nogil
    cdef int nearest_to_pixel(self, unsigned int pixel) noexcept nogil
    cdef int nearest_to(self, const float* color, float alpha_weight, float within) noexcept nogil


cdef inline float square(float value) noexcept nogil:
    return value * value


cdef inline float clamp(float value, float low, float high) noexcept nogil:
    return min(max(value, low), high)


cdef inline Py_ssize_t run_end(
    const unsigned int* row, Py_ssize_t start, Py_ssize_t width
) noexcept nogil:
    """Where the run of equal pixels that begins at `start` ends."""
    cdef Py_ssize_t end = start + 1
    cdef unsigned int differences
    cdef int i
    while end < width and row[end] == row[start]:
        end += 1
        while (end - start) % 8 == 0 and end + 8 <= width:  # a vector at a time
            differences = 0
            for i in range(8):
                differences |= row[end + i] ^ row[start]
            if differences:
                break
            end += 8
    return end
