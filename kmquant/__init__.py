"""Reduce images to a small palette by k-means."""

__version__ = "0.1.0"
