"""The error and speed of `classic=True` beside scikit-learn, faiss and Pillow."""

import statistics
import sys
import time
from pathlib import Path

import faiss
import numpy as np
from common import cached, chosen, geomean, header, images, rgba, row
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

import kmquant

STRIDES = {4: 1, 16: 1, 64: 2, 256: 4}  # ten runs of scikit-learn at k=256 take a minute a photo


def error(pixels: np.ndarray, centers: np.ndarray) -> float:
    _, distances = pairwise_distances_argmin_min(pixels.reshape(-1, 3) * 1.0, centers.round() * 1.0)
    return float(np.mean(distances**2))


def best_of_ten(pixels: np.ndarray, k: int) -> float:
    colors, counts = np.unique(pixels.reshape(-1, 3), axis=0, return_counts=True)
    model = KMeans(k, n_init=10, random_state=0).fit(colors * 1.0, sample_weight=counts)
    return error(pixels, model.cluster_centers_)


def by_faiss(pixels: np.ndarray, k: int) -> np.ndarray:
    points = pixels.reshape(-1, 3).astype(np.float32)
    model = faiss.Kmeans(3, k, min_points_per_centroid=1)
    model.train(points)
    model.assign(points)
    return model.centroids


def by_pillow(pixels: np.ndarray, k: int) -> np.ndarray:
    return np.reshape(Image.fromarray(pixels).quantize(k).getpalette(), (-1, 3))


def by_one_run(pixels: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, n_init=1, random_state=0).fit(pixels.reshape(-1, 3) * 1.0).cluster_centers_


def by_kmquant(pixels: np.ndarray, k: int) -> np.ndarray:
    return np.asarray(kmquant.quantize(pixels, k, classic=True).palette)


METHODS = {
    "kmquant": by_kmquant,
    "scikit-learn, one run": by_one_run,
    "faiss": by_faiss,
    "Pillow's default": by_pillow,
}


def trial(path: Path, k: int) -> np.ndarray:
    """For each method, its MSE over that of scikit-learn's ten runs, and its seconds."""
    pixels = np.ascontiguousarray(rgba(path)[..., :3])
    reference = cached(f"sklearn{k}", path, lambda: best_of_ten(pixels, k))
    found = []
    for method in METHODS.values():
        time.sleep(0.3)  # the last method's idle threads go on spinning for a while
        start = time.perf_counter()
        centers = method(pixels, k)
        seconds = time.perf_counter() - start
        found.append((error(pixels, centers) / reference, seconds))
    return np.array(found)


def main() -> None:
    ks = [int(name[1:]) for name in chosen(f"k{k}" for k in STRIDES)]
    paths = sorted({*Path(sys.argv[1]).glob("bird*.png"), *images("photos")})
    by_kmquant(rgba(paths[0]), 2)  # loads the library
    header("k", "Images", "Method", "MSE ratio", "Worst", "Median ms", "Faster than one run")
    for k in ks:
        found = np.array([trial(path, k) for path in paths[:: STRIDES[k]]])
        for name, (ratios, seconds) in zip(METHODS, found.transpose(1, 2, 0), strict=True):
            speed = statistics.median(found[:, 1, 1] / seconds)
            row(
                *(k, len(found), name, f"{geomean(ratios):.4f}", f"{ratios.max():.3f}"),
                *(f"{1000 * np.median(seconds):.0f}", f"{speed:.1f}×"),
            )


if __name__ == "__main__":
    main()
