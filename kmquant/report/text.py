"""Text for people: safe, in colour where that is wanted, and in ASCII where it must be."""

from typing import NamedTuple

STOP_REASONS = {
    "tol": "the best run stopped when a pass gained less than --tol",
    "converged": "the best run stopped when its centres no longer moved",
    "max_iter": "the best run stopped at --max-iter",
    "merged": "clusters were merged by Ward's rule",
    "exact": "nothing was clustered, as the image's own colours fit the palette",
    "fixed": "nothing was clustered, as the palette was given",
}

_ESCAPES = {
    **{code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    # Line separators, and overrides that show a name backwards.
    **{code: f"\\u{code:04x}" for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A))},
    # How Python carries the bytes of a name that is not UTF-8.
    **{0xDC00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)},
}
_PAINTS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}


def safe(text: str) -> str:
    """Someone's text on one line, with nothing in it that a terminal would obey."""
    return text.translate(_ESCAPES)


def size_text(count: int) -> str:
    """Bytes to three figures, in the thousands that --max-size means by KB."""
    size = float(count)
    for unit in ("B", "KB", "MB"):
        if abs(size) < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} GB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Style(NamedTuple):
    """What the reader's screen can show."""

    color: bool = False
    unicode: bool = True
    width: int = 80

    def paint(self, text: str, paint: str) -> str:
        return f"\x1b[{_PAINTS[paint]}m{text}\x1b[0m" if self.color else text

    def swatch(self, hex: str, width: int = 2) -> str:
        """A block of a colour, or nothing where there is no colour."""
        red, green, blue = bytes.fromhex(hex[1:7])
        return f"\x1b[48;2;{red};{green};{blue}m{' ' * width}\x1b[0m" if self.color else ""
