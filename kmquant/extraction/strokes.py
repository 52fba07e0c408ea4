"""Inks of text and lines too thin to have a flat inside: what no blend of the others explains."""

import numpy as np

from kmquant.arrays import Bytes, Floats
from kmquant.color.spaces import transform
from kmquant.extraction import tuning
from kmquant.extraction.sample import Sample

# JPEG's luma and chroma, of sRGB levels.
TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])


def find_strokes(inks: Bytes, sample: Sample) -> Bytes | None:
    """N × RGBA further inks, or None if no few of them account for the picture's detail."""
    detail = sample.count(sample.wide > tuning.CALM)
    points, noisy = _ycc(detail.colors), sample.noisy
    least = max(tuning.LEAST_PIXELS, tuning.STROKE_AREA * sample.edges)
    known = _ycc(inks)
    apart = np.full(len(detail), np.inf)
    for count in range(len(known)):
        apart = np.minimum(apart, _off_blends(points, known[count], known[: count + 1], noisy))

    strokes = inks[:0]
    for _ in range(tuning.MOST_STROKES + 1):
        strange = detail.weights * (apart > tuning.STROKE_GAP[noisy])
        if strange.sum() < least:
            return strokes
        # A stroke's pixels run from its ground out to its ink, so look at the far end.
        order = np.argsort(-apart, kind="stable")
        tip = order[np.searchsorted(np.cumsum(strange[order]), least / 4)]
        close = np.square(points - points[tip]).sum(axis=1) <= (apart[tip] / 4) ** 2
        color = typical_color(detail.colors[close], detail.weights[close])[None]
        grown = np.vstack([known, _ycc(color)])
        apart = np.minimum(apart, _off_blends(points, grown[-1], grown, noisy))
        if strange[apart <= tuning.STROKE_GAP[noisy]].sum() >= least:
            known, strokes = grown, np.vstack([strokes, color])
    return None


def typical_color(colors: Floats, weights: Floats) -> Bytes:
    """The colour that stands out among these, or else their mean."""
    exact = weights.max() >= tuning.EXACT_SHARE * weights.sum()
    color = colors[weights.argmax()] if exact else np.average(colors, axis=0, weights=weights)
    return np.asarray(color.round(), np.uint8)


def _ycc(colors: Bytes | Floats) -> Floats:
    return transform(TO_YCC, colors[:, :3].astype(np.float64))


def _off_blends(points: Floats, ink: Floats, others: Floats, noisy: bool) -> Floats:
    """Each point's distance from the nearest blend of `ink` with one of the others.

    A JPEG blurs chroma more than luma, so there each may be blended in its own proportion.
    """
    squares = np.zeros((len(others), len(points)))
    for axes in (slice(0, 1), slice(1, 3)) if noisy else (slice(0, 3),):
        offsets, spans = (points - ink).T[axes, None], (others - ink).T[axes, :, None]
        along = (offsets * spans).sum(axis=0) / (np.square(spans).sum(axis=0) + 1e-9)
        squares += np.square(offsets - along.clip(0, 1) * spans).sum(axis=0)
    return np.asarray(np.sqrt(squares.min(axis=0)))
