import numpy as np
import pytest
from sklearn.cluster import KMeans

from kmquant.cluster.elbow import find_knee, sweep
from kmquant.cluster.points import Points


def curve(points, most=30):
    return sweep(Points.of(points), range(1, most + 1), points[:0])


@pytest.mark.parametrize("count", [2, 3, 6, 11, 20])
def test_the_knee_counts_blobs_of_unequal_sizes(count):
    rng = np.random.default_rng(count)
    centers = rng.permutation(np.indices((3, 3, 3)).reshape(3, -1).T)[:count]
    points = centers.repeat(rng.integers(100, 900, count), axis=0)
    assert find_knee(curve(points + rng.normal(0, 0.05, points.shape))) + 1 == count


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("shape", ["uniform", "normal"])
def test_one_blob_has_no_knee_and_its_curve_never_rises(shape, dims):
    distortions = curve(getattr(np.random.default_rng(0), shape)(size=(9000, dims)), 68)
    assert find_knee(distortions) is None
    assert (np.diff(distortions) <= 0).all()


def test_the_sweep_is_close_to_separate_fits():
    points = np.random.default_rng(0).normal(size=(6000, 3)) * (3, 2, 1)
    distortions = curve(points)
    assert distortions[0] == pytest.approx(points.var(axis=0).sum())
    for k in (2, 5, 16, 30):
        best = KMeans(k, n_init=2, random_state=0).fit(points).inertia_ / len(points)
        assert distortions[k - 1] == pytest.approx(best, rel=0.08)


def test_few_distinct_points():
    assert find_knee(curve(np.zeros((5, 2)))) == 0
    assert find_knee(curve(np.eye(4))) == 3
