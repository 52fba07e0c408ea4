from libc.string cimport memcpy


cdef inline int log2(int count) noexcept nogil:
    """In 1024ths, of at least 1. A polynomial, as maths libraries differ in their last bits."""
    cdef float value = max(count, 1)
    cdef int bits
    memcpy(&bits, &value, 4)
    cdef double part = (bits & 0x7FFFFF) / 8388608.0
    part += part * (1 - part) * (0.43808 + part * (0.08031 * part - 0.23669))
    return ((bits >> 23) - 127) * 1024 + <int>(1024 * part + 0.5)
