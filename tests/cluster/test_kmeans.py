import numpy as np
import pytest
from pictures import photo
from sklearn.cluster import KMeans

import kmquant
from kmquant.cluster.kmeans import Run, Search, Settings, find_clusters, lloyd
from kmquant.cluster.points import Points
from kmquant.options import Options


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


@pytest.mark.parametrize("offset, scale", [(1e9, 1), (0, 1e-100), (0, 1e50)])
def test_far_and_tiny_points_cluster_as_well(offset, scale):
    points = blobs(8000)
    moved = kmquant.kmeans(points * scale + offset, 7).distortion / scale**2
    assert moved == pytest.approx(kmquant.kmeans(points, 7).distortion, rel=1e-3)


def test_one_outlier_does_not_blur_the_rest():
    points = blobs(8000)
    fit = kmquant.kmeans(np.vstack([points, [[1e7, 0, 0]]]), 8)
    assert fit.distortion == pytest.approx(kmquant.kmeans(points, 7).distortion, rel=1e-2)


@pytest.mark.parametrize("seed", range(12))
def test_every_recorded_distortion_is_real_and_none_rises(seed):
    """A pass on bins records an upper bound. Tight clusters far out leave only rounding to gain."""
    rng = np.random.default_rng(seed)
    points = blobs(30_000, 2, 3, seed) * 1e-3 + [0, 1e4][seed % 2]
    points += rng.integers(0, 2, (len(points), 1)) * 10.0 ** (seed % 5)
    fit = kmquant.kmeans(points, 2 + seed % 3, tol=0)
    assert all((np.diff(history) <= 0).all() for history in fit.histories)
    real = [distances(points, centers).min(axis=1).mean() for centers in fit.trail]
    assert (np.array(fit.history) >= np.array(real) * (1 - 1e-9)).all()
    assert fit.distortion == pytest.approx(real[-1], rel=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_no_distortion_rises_where_coordinates_have_few_digits_to_spare(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(30_000, 2)) + rng.integers(0, 3, (30_000, 1)) * 50 + 1e12
    assert (np.diff(kmquant.kmeans(points, 3).history) <= 0).all()


def test_relocation_escapes_a_minimum_that_lloyd_stays_in():
    grid = np.indices((5, 5)).reshape(2, -1).T.repeat(40, axis=0)
    points = Points.of(grid + np.random.default_rng(0).normal(0, 0.03, grid.shape))
    stuck, moved = (
        find_clusters(points, 25, Options(init="random"), Search(1, relocations, 1e-4, 64))
        for relocations in (0, 12)
    )
    assert moved.distortion < 2 * 0.03**2 < stuck.distortion / 5
    assert kmquant.kmeans(points.coords.T, 25, init="random", restarts=1).distortion < 0.01


def test_pinned_centres_stay():
    points, pinned = Points.of(blobs(9000)), np.array([[1.0, 2, 3], [90, 90, 90]])
    fit = find_clusters(points, 9, Options(), Search(2, 4, 1e-3, 64), pinned)
    assert len(fit.centers) == 9 and (fit.centers[:2] == pinned).all()


@pytest.mark.parametrize("init", ["kmeans++", "split"])
def test_a_careful_start_finds_every_small_cluster_at_once(init):
    spots = np.indices((3, 3)).reshape(2, -1).T * [1.0, 1.3]
    points = spots.repeat([900] + [8] * 8, axis=0)
    points += np.random.default_rng(0).normal(0, 0.003, points.shape)
    assert kmquant.kmeans(points, 9, init=init, restarts=1, max_iter=1).distortion < 1e-4


def test_a_split_cuts_across_the_long_axis():
    points = np.random.default_rng(0).uniform(-1, 1, (2000, 6)) * [1, 1, 1, 1, 1, 4]
    for seed in range(5):
        fit = kmquant.kmeans(points, 2, init="split", restarts=1, max_iter=1, seed=seed)
        assert abs(fit.centers[:, :5]).max() < 0.08


def test_stepping_past_the_mean_saves_passes():
    points = np.random.default_rng(0).normal(size=(9000, 2))
    tiled = Points.of(points)
    quick, plain = (
        lloyd(tiled, Run(tiled.assign(points[:30])), 300, Settings(0, overrelax=overrelax)).history
        for overrelax in (True, False)
    )
    assert quick[10] < plain[15]


def test_an_outlier_leaves_the_bins_of_the_rest_compact():
    points = blobs(20_000)
    usual = Points.of(points).coarsen(500).scatter
    points[0] = -1e9
    assert Points.of(points).coarsen(500).scatter < 3 * usual


def test_a_huge_k_gives_each_point_its_centre():
    assert len(kmquant.kmeans(blobs(20), 10**12).centers) == 20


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
    bins = points.coarsen(3000).coarsen(500)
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
        {"restarts": 10**9},
    ],
)
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(kmquant.OptionError):
        kmquant.kmeans(**{"points": [[0], [1]], "k": 1, **arguments})
