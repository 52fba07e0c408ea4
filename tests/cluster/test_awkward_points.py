"""Outliers, extreme scales and masks, in k-means, Ward's method and PCA alike."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

import kmquant

methods = pytest.mark.parametrize("method", [kmquant.kmeans, kmquant.hierarchical])


def cloud(count=1000, seed=1):
    return np.random.default_rng(seed).normal(size=(count, 3)) @ [[3, 1, 0], [0, 2, 1], [0, 0, 1]]


@pytest.mark.parametrize("far", [-1e9, 1e9, -1e14, 1e40])
@pytest.mark.parametrize(
    ("method", "count"), [(kmquant.kmeans, 20_000), (kmquant.hierarchical, 900)]
)
def test_beside_an_outlier_the_distortion_is_that_of_the_centres(method, count, far):
    points = np.random.default_rng(1).normal(size=(count, 2))
    points[0] = far
    fit = method(points, 3)
    real = np.square(points - fit.centers[fit.labels]).sum(axis=1).mean()
    assert fit.distortion == pytest.approx(real, rel=1e-9)
    assert fit.distortion == pytest.approx(method(points[1:], 2).distortion, rel=0.02)


@pytest.mark.parametrize("far", [-1e9, 1e12])
def test_an_outlier_does_not_hide_the_other_components(far):
    points = cloud()
    points[0] = far
    oracle, model = PCA(3, svd_solver="full").fit(points), kmquant.pca(points, 3)
    np.testing.assert_allclose(model.explained_variance, oracle.explained_variance_, rtol=1e-3)
    np.testing.assert_allclose(abs(model.components), abs(oracle.components_), atol=1e-3)


@methods
@pytest.mark.parametrize("scale", [2.0**-565, 2.0**-1000, 2.0**180])
def test_the_scale_of_points_and_weights_changes_no_cluster(method, scale):
    points, weights = cloud(), np.arange(1000) % 4
    usual = method(points, 4, weights=weights)
    fit = method(points * scale, 4, weights=weights * scale)
    np.testing.assert_allclose(fit.centers / scale, usual.centers)
    assert (fit.labels == usual.labels).all()
    assert (fit.predict(points * scale) == usual.predict(points)).all()


@methods
def test_tiny_differences_count_beside_a_large_coordinate_or_are_refused(method):
    points = np.column_stack([np.ones(1000), cloud() * 1e-170])
    assert len(method(points, 4).centers) == 4
    with pytest.raises(kmquant.OptionError, match="too close"):
        method(points * [1e50, 1e-100, 1e-100, 1e-100], 4)


def test_given_centres_are_scaled_with_the_points():
    points = cloud()
    usual, tiny = (kmquant.kmeans(data, 3, init=data[:3]) for data in (points, points * 1e-170))
    np.testing.assert_allclose(tiny.trail[0] * 1e170, usual.trail[0])


@pytest.mark.parametrize(
    ("scale", "standardize"), [(1e-170, False), (1e-170, True), ([1e-170, 1, 1e50], True)]
)
def test_the_scale_changes_no_component(scale, standardize):
    usual = kmquant.pca(cloud(), 2, standardize=standardize)
    model = kmquant.pca(cloud() * scale, 2, standardize=standardize)
    np.testing.assert_allclose(model.components, usual.components)
    assert model.retained_variance == pytest.approx(usual.retained_variance)


def test_masked_values_are_refused_wherever_points_go_in():
    points = cloud(50)
    masked = np.ma.masked_greater(points, 2)
    fit, model = kmquant.kmeans(points, 2), kmquant.pca(points, 3)
    for call in (
        lambda: kmquant.kmeans(masked, 2),
        lambda: kmquant.kmeans(list(masked), 2),
        lambda: kmquant.kmeans(points, 50, init=masked),
        lambda: kmquant.hierarchical(masked, 2),
        lambda: kmquant.hierarchical(points, 2, weights=abs(masked[:, 0])),
        lambda: kmquant.pca(masked),
        lambda: fit.predict(masked),
        lambda: model.transform(masked),
        lambda: model.inverse_transform(masked),
    ):
        with pytest.raises(kmquant.OptionError, match="masked"):
            call()
    assert (kmquant.kmeans(np.ma.masked_greater(points, 99), 2).centers == fit.centers).all()
