import numpy as np
import pytest
from pictures import photo
from sklearn.cluster import KMeans

import kmquant
from kmquant.cluster.points import Points


def blobs(count=3000, dims=3, groups=7, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, 6, (groups, dims))
    return centers[rng.integers(groups, size=count)] + rng.normal(size=(count, dims))


def distances(points, centers):
    return np.square(points[:, None] - centers).sum(axis=2)


def naive_kmeans(points, centers, passes):
    history = []
    for _ in range(passes):
        labels = distances(points, centers).argmin(axis=1)
        centers = np.array([points[labels == c].mean(axis=0) for c in range(len(centers))])
        history.append(distances(points, centers).min(axis=1).mean())
    return centers, history


def test_weighted_distinct_colours_give_the_naive_result_on_flattened_pixels():
    pixels = (photo(120, 80) & 0xF8).reshape(-1, 3).astype(np.float64)
    colors, counts = np.unique(pixels, axis=0, return_counts=True)
    start = colors[:: len(colors) // 8][:8] + np.random.default_rng(0).random((8, 3))
    fit = kmquant.kmeans(colors, 8, weights=counts, init=start, max_iter=12, tol=0)
    centers, history = naive_kmeans(pixels, start, 12)
    assert len(colors) < len(pixels) / 4
    np.testing.assert_allclose(fit.centers, centers)
    np.testing.assert_allclose(fit.history, history)
    assert fit.stop_reason == "max_iter"


@pytest.mark.parametrize("dims", [1, 2, 3, 4, 5, 17])
@pytest.mark.parametrize("init", ["auto", "kmeans++", "random", "split"])
def test_a_fit_is_consistent_with_brute_force(dims, init):
    points = blobs(dims=dims, seed=dims)
    weights = np.random.default_rng(1).integers(0, 5, len(points))
    fit = kmquant.kmeans(points, 9, weights=weights, init=init, restarts=3)
    table = distances(points, fit.centers)
    assert fit.centers.shape == (9, dims)
    assert (fit.labels == table.argmin(axis=1)).all()
    assert (fit.predict(points[:50]) == fit.labels[:50]).all()
    assert fit.distortion == pytest.approx(np.average(table.min(axis=1), weights=weights))
    assert fit.distortion == min(fit.restart_distortions)
    assert len(fit.restart_distortions) == 3
    assert all((np.diff(history) <= 0).all() for history in fit.histories)


@pytest.mark.parametrize("k", [4, 16, 48])
def test_less_error_than_scikit_learn(k):
    pixels = photo(150, 100).reshape(-1, 3).astype(float)
    theirs = KMeans(k, n_init=10, random_state=0).fit(pixels).inertia_ / len(pixels)
    assert kmquant.kmeans(pixels, k).distortion < 1.01 * theirs


@pytest.mark.parametrize("offset, scale", [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_far_and_tiny_points_cluster_as_well(offset, scale):
    points = blobs(8000)
    moved = kmquant.kmeans(points * scale + offset, 7).distortion / scale**2
    assert moved == pytest.approx(kmquant.kmeans(points, 7).distortion, rel=1e-3)


def test_one_outlier_does_not_blur_the_rest():
    points = blobs(8000)
    fit = kmquant.kmeans(np.vstack([points, [[1e7, 0, 0]]]), 8)
    assert fit.distortion == pytest.approx(kmquant.kmeans(points, 7).distortion, rel=1e-2)


def test_each_way_to_stop_is_named():
    points = np.random.default_rng(0).random((5000, 2))
    assert kmquant.kmeans(points, 20, tol=0.01).stop_reason == "tol"
    assert kmquant.kmeans(blobs(200), 3, tol=0).stop_reason == "converged"
    for passes in (1, 3, 12):
        fit = kmquant.kmeans(points, 20, tol=0, max_iter=passes)
        assert fit.stop_reason == "max_iter"
        assert max(map(len, fit.histories)) == passes


def test_an_empty_cluster_is_reseeded_or_dropped():
    points = np.array([[0.0], [1], [10], [11], [20], [21]])
    start = [[0.0], [15], [1000]]
    assert sorted(kmquant.kmeans(points, 3, init=start).centers.flat) == [0.5, 10.5, 20.5]
    assert len(kmquant.kmeans(points, 3, init=start, empty="drop").centers) == 2


@pytest.mark.parametrize("init", ["auto", "kmeans++", "random", "split"])
@pytest.mark.parametrize("distinct", [1, 2, 5])
def test_fewer_distinct_points_than_k(init, distinct):
    points = np.repeat(np.random.default_rng(0).random((distinct, 3)), 900, axis=0)
    fit = kmquant.kmeans(points, 8, init=init)
    assert len(fit.centers) == distinct
    assert fit.distortion == pytest.approx(0, abs=1e-20)


def test_one_cluster_is_the_mean():
    points = blobs()
    np.testing.assert_allclose(kmquant.kmeans(points, 1).centers, [points.mean(axis=0)], atol=1e-9)


def test_the_seed_decides_and_the_input_is_left_alone():
    points = blobs()
    points.flags.writeable = False
    first, again, other = (kmquant.kmeans(points, 20, seed=seed).centers for seed in (1, 1, 2))
    assert first.tobytes() == again.tobytes() != other.tobytes()


def test_bins_with_their_scatter_have_the_distortion_of_their_points():
    points = Points.of(blobs(20_000))
    center = np.ones((1, 3))
    bins = points.coarsen(500)
    assert len(bins) <= 501
    assert bins.assign(center).distortion == pytest.approx(points.assign(center).distortion)


@pytest.mark.parametrize(
    "arguments",
    [
        {"points": [[np.nan]]},
        {"points": [1, 2, 3]},
        {"points": np.empty((0, 2))},
        {"points": [["a"]]},
        {"k": 0},
        {"k": 1.5},
        {"weights": [1, -1]},
        {"weights": [1]},
        {"init": "best"},
        {"init": [[0, 0]]},
        {"init": [[0], [1]], "k": 1},
        {"restarts": 0},
    ],
)
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(kmquant.OptionError):
        kmquant.kmeans(**{"points": [[0], [1]], "k": 1, **arguments})
