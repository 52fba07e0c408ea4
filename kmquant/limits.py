"""Limits that the command line shows in its help, so this module imports nothing."""

MAX_PIXELS = 300_000_000  # frames included; a "200-megapixel" phone photo passes with room
