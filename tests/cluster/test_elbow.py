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


@pytest.mark.parametrize("seed", range(4))
def test_a_k_that_fits_worse_than_the_one_before_is_fitted_again(seed, monkeypatch):
    def bad_merge(centers, masses, k, pinned):
        return points[: 1 if k == 5 else k], None

    monkeypatch.setattr("kmquant.cluster.elbow.merge", bad_merge)
    points = np.random.default_rng(seed).normal(size=(500, 2))
    assert (np.diff(curve(points, 7)) < 0).all()


def test_larger_ks_continue_the_curve_and_change_none_of_it():
    points, ks = Points.of(np.random.default_rng(0).random((9000, 3))), range(1, 40)
    alone = sweep(points, ks, np.empty((0, 3)))
    longer = sweep(points, ks, np.empty((0, 3)), [40, 41, 90])
    assert (longer[:39] == alone).all() and (np.diff(longer) < 0).all()


def test_a_knee_must_be_sharp_as_well_as_steep():
    ks = np.arange(1.0, 20)
    assert find_knee(ks**-2) is None
    assert find_knee(np.minimum(ks, 5) ** -2 * ks**-0.2) == 4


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
