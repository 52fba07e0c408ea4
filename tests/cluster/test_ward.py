import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

import kmquant
from kmquant.cluster.ward import merge


def groups(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in set(labels)}


def scatter(points, weights):
    return weights @ np.square(points - np.average(points, axis=0, weights=weights)).sum(axis=1)


@pytest.mark.parametrize("seed", range(20))
def test_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(2, 1500), rng.integers(1, 7)))
    k = int(rng.integers(1, min(len(points), 40)))
    fit = kmquant.hierarchical(points, k)
    assert groups(fit.labels) == groups(fcluster(linkage(points, "ward"), k, "maxclust"))
    means = np.array([points[fit.labels == label].mean(axis=0) for label in range(k)])
    assert fit.centers == pytest.approx(means)
    assert fit.history == pytest.approx([np.square(points - means[fit.labels]).sum() / len(points)])


@pytest.mark.parametrize("seed", range(5))
def test_weighted_merges_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(14, 3)), rng.uniform(0.1, 20, 14)

    def rise(pair):
        whole, *parts = (scatter(points[at], weights[at]) for at in (pair[0] + pair[1], *pair))
        return whole - sum(parts)

    clusters = [[i] for i in range(14)]
    while len(clusters) > 1:
        a, b = min(itertools.combinations(clusters, 2), key=rise)
        clusters = [other for other in clusters if other not in (a, b)] + [a + b]
        fit = kmquant.hierarchical(points, len(clusters), weights=weights)
        assert groups(fit.labels) == set(map(frozenset, clusters))


def test_ties_and_repeats():
    grid = np.indices((9, 9)).reshape(2, -1).T.repeat(3, axis=0)
    for k in (1, 7, 81):
        assert len(set(kmquant.hierarchical(grid, k).labels)) == k
    fit = kmquant.hierarchical(grid, 200)
    assert (len(fit.centers), fit.distortion) == (81, 0)
    assert kmquant.hierarchical([[1, 2]], 3).centers.tolist() == [[1, 2]]


def test_weightless_points_have_no_say_and_inputs_are_untouched():
    points = np.array([[0.0], [2], [10], [1000]])
    fit = kmquant.hierarchical(points, 2, weights=[1, 1, 1, 0])
    assert (fit.centers.tolist(), fit.labels.tolist()) == ([[1], [10]], [0, 0, 1, 1])
    assert points.ravel().tolist() == [0, 2, 10, 1000]


def test_pinned_points_stay_put_and_apart():
    points = np.array([[0.0], [0.1], [1], [50], [52]])
    assert merge(points, np.ones(5), 3, pinned=2)[0].tolist() == [[0], [0.1], [51]]
    assert merge(points, np.ones(5), 2, pinned=2)[0].tolist() == [[0], [0.1]]


@pytest.mark.parametrize(("points", "k"), [([[np.nan]], 1), ([1, 2], 1), ([[1]], 0)])
def test_bad_arguments(points, k):
    with pytest.raises(kmquant.OptionError):
        kmquant.hierarchical(points, k)


def test_an_image_keeps_its_pins_and_transparency_and_comes_near_kmeans():
    pixels = np.random.default_rng(0).integers(0, 256, (140, 140, 4), np.uint8)
    pixels[..., 3] = np.where(np.arange(140) < 5, 0, 255)
    shared = {"k": 12, "classic": True, "keep": ["#123456"]}
    result = kmquant.quantize(pixels, method="hierarchical", **shared)
    assert len(set(result.palette.hex)) == 12 and "#123456" in result.palette.hex
    assert (result.palette.rgba[result.indices][..., 3] == pixels[..., 3]).all()
    assert result.report.stop_reason == "merged"
    assert result.report.mse < 1.25 * kmquant.quantize(pixels, **shared).report.mse
