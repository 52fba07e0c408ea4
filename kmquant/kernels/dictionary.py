"""LZW's dictionary as a tree, in which a search can list the ways that a phrase may go on."""

# Names that seem undefined are declared in dictionary.pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, has-type"

import cython
from cython.cimports.libc.string import memcpy


@cython.final
@cython.cclass
class Dictionary:
    """For indices of `bits` bits. The `favorite` index is found first among a phrase's children.

    `promises` gives each phrase's promise by the number of its descendants, up to 255.
    """

    def __init__(self, bits: int, favorite: int, promises: cython.const[cython.float][::1]) -> None:
        self.clear, self.favorite, self.promises = 1 << bits, favorite, promises
        self.forget()

    def learn(self, code: cython.int, index: cython.int) -> cython.void:
        """As a decoder will, which spends a code even on a phrase that it has."""
        new: cython.int = self.new
        phrase: cython.pointer[Phrase] = self.phrases + code
        self.new += 1
        if new >= CODES or child(phrase, self.edges, index) >= 0:
            return
        self.phrases[new] = Phrase(0, 0, 0, phrase.length + 1, code, 0, phrase.first, index)
        if phrase.children & (phrase.children - 1) == 0:  # its list is full, and moves to grow
            memcpy(self.edges + self.edge_count, self.edges + phrase.edges, 4 * phrase.children)
            phrase.edges = self.edge_count
            self.edge_count += max(2 * phrase.children, 1)
        edges: cython.p_uint = self.edges + phrase.edges
        edges[phrase.children] = new << 8 | index
        if index == self.favorite:
            edges[0], edges[phrase.children] = edges[phrase.children], edges[0]
        phrase.children += 1
        while code >= 0 and self.phrases[code].descendants < 255:
            phrase = self.phrases + code
            phrase.descendants += 1
            phrase.promise, code = self.promises[phrase.descendants], phrase.parent

    def forget(self) -> cython.void:
        index: cython.int
        for index in range(self.clear):
            self.phrases[index] = Phrase(0, 0, 0, 1, -1, 0, index, index)
        self.new, self.edge_count = self.clear + 2, 0
