import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import kmquant
from kmquant.color.spaces import space_named


def correlated(seed):
    rng = np.random.default_rng(seed)
    levels = 128 + rng.normal(size=(48, 48, 1)) * 35 + rng.normal(size=(48, 48, 3)) * (9, 3, 5)
    return levels.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_distance_matches_scipy(seed):
    rgba = np.pad(correlated(seed)[0], ((0, 0), (0, 1)), constant_values=255).astype(float)
    weights = np.random.default_rng(seed).integers(1, 9, len(rgba))
    space = space_named("mahalanobis", rgba, weights.astype(float))
    points = space.to_points(rgba, alpha=False)
    inverse = np.linalg.inv(np.cov(rgba[:, :3].T, fweights=weights, bias=True))
    assert pdist(points) == pytest.approx(pdist(rgba[:, :3], "mahalanobis", VI=inverse))
    assert (space.to_colors(points) == rgba).all()


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_each_pixel_gets_its_nearest_colour(method):
    image = correlated(0)
    result = kmquant.quantize(image, 8, space="mahalanobis", dither="none", method=method)
    pixels = image.reshape(-1, 3)
    inverse = np.linalg.inv(np.cov(pixels.T, bias=True))
    distances = cdist(pixels, result.palette.rgba[:, :3], "mahalanobis", VI=inverse)
    chosen = distances[np.arange(len(pixels)), result.indices.ravel()]
    assert chosen == pytest.approx(distances.min(axis=1), abs=1e-3)
    assert result.report.distortion_history[-1] == pytest.approx(np.mean(chosen**2), rel=0.05)


@pytest.mark.parametrize("dither", ["auto", "none", "diffusion", "ordered"])
@pytest.mark.parametrize("channels", [(1, 1, 1), (1, 0, 0)])
def test_a_singular_covariance_gives_even_steps_along_the_one_axis(channels, dither):
    ramp = (np.indices((16, 256))[1][..., None] * channels).astype(np.uint8)
    result = kmquant.quantize(ramp, 4, space="mahalanobis", dither=dither)
    colors = result.palette.rgba[:, :3]
    assert (colors == colors[:, :1] * channels).all()
    assert sorted(colors[:, 0].tolist()) == pytest.approx([32, 96, 160, 224], abs=4)


@pytest.mark.parametrize("color", [(9, 80, 200, 255), (9, 80, 200, 99), (0, 0, 0, 0)])
def test_a_flat_image_is_kept(color):
    result = kmquant.quantize(np.full((3, 3, 4), color, np.uint8), 4, space="mahalanobis")
    assert result.palette.rgba.tolist() == [list(color)]


def test_clear_and_opaque_pixels_stay_so():
    alpha = np.broadcast_to(np.linspace(-99, 400, 48).clip(0, 255).astype(np.uint8), (48, 48))
    result = kmquant.quantize(np.dstack([correlated(0), alpha]), 16, space="mahalanobis")
    given = result.palette.rgba[result.indices][..., 3]
    assert (given[alpha == 0] == 0).all() and (given[alpha == 255] == 255).all()
