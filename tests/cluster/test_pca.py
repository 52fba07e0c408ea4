import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import kmquant
from kmquant.cluster.pca import Decomposition


def cloud(count, dims, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, dims)) * rng.uniform(0.1, 5, dims) + 1000


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shape", [(200, 6), (12, 300), (9, 9), (70_000, 8), (8, 70_000)])
def test_matches_scikit_learn(shape, standardize):
    points = cloud(*shape)
    scaler = StandardScaler(with_std=standardize).fit(points)
    oracle = PCA(4, svd_solver="full").fit(scaled := scaler.transform(points))
    model = kmquant.pca(points, components=4, standardize=standardize)
    signs = np.sign((model.components * oracle.components_).sum(axis=1))
    np.testing.assert_allclose(model.components * signs[:, None], oracle.components_, atol=1e-7)
    np.testing.assert_allclose(model.explained_variance, oracle.explained_variance_)
    assert model.retained_variance == pytest.approx(oracle.explained_variance_ratio_.sum())
    z = oracle.transform(scaled)
    np.testing.assert_allclose(model.transform(points) * signs, z, atol=1e-6)

    restored = scaler.inverse_transform(oracle.inverse_transform(z))
    np.testing.assert_allclose(model.inverse_transform(z * signs), restored)
    for part, block in Decomposition(points, standardize).restore(4):
        np.testing.assert_allclose(block, restored[part])


@pytest.mark.parametrize("variance", [0.3, 0.9, 0.99])
def test_variance_takes_the_fewest_components(variance):
    points = cloud(100, 20)
    model = kmquant.pca(points, variance=variance)
    assert len(model.components) == PCA(variance).fit(points).n_components_


def test_all_the_variance_takes_only_the_rank():
    assert len(kmquant.pca(np.hstack([cloud(50, 2)] * 3), variance=1).components) == 2


@pytest.mark.parametrize("points", [np.full((7, 3), 0.1), np.full((3, 7), 0.1), [[1.0, 2.0]]])
def test_points_without_variance(points):
    count = min(np.shape(points))
    model = kmquant.pca(points, count, standardize=True)
    assert model.retained_variance == 1 and not model.explained_variance.any()
    assert model.components @ model.components.T == pytest.approx(np.eye(count))
    assert (model.inverse_transform(model.transform(points)) == points).all()


@pytest.mark.parametrize(
    "asked",
    [{"components": 0}, {"components": 4}, {"variance": 99}, {"components": 1, "variance": 0.5}],
)
def test_bad_requests(asked):
    with pytest.raises(kmquant.OptionError):
        kmquant.pca(cloud(10, 3), **asked)
