"""Picking the palette that a designer would: exact flat colours, and distinct ones from photos."""

DEFAULT_K = 8
SORTS = ("share", "lightness", "hue")
