cimport cython

cdef enum:
    CODES = 4096

cdef struct Phrase:
    float promise  # what its continuations are likely to save
    unsigned short edges  # where the phrases one index longer are listed, as code × 256 + index
    unsigned short children
    unsigned short length
    short parent
    unsigned short descendants
    unsigned char first
    unsigned char last


@cython.final
cdef class Dictionary:
    cdef Phrase phrases[4096]
    cdef unsigned int edges[16384]
    cdef int edge_count
    cdef int clear, new  # the clear code, and the next code to be learnt
    cdef int favorite
    cdef const float[::1] promises

    cdef void learn(self, int code, int index) noexcept nogil
    cdef void forget(self) noexcept nogil


cdef inline int child(const Phrase* phrase, const unsigned int* edges, int index) noexcept nogil:
    """The code of the phrase that goes on with this index, or -1."""
    cdef int j
    for j in range(phrase.edges, phrase.edges + phrase.children):
        if edges[j] & 255 == index:
            return edges[j] >> 8
    return -1
