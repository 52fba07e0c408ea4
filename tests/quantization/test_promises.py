"""What holds for every image, in every mode."""

import numpy as np
import pytest
from pictures import decoded, icon, noise, page, photo, ramp, rgba

import kmquant

MODES = [
    {},
    {"classic": True},
    {"dither": "none"},
    {"dither": "diffusion"},
    {"dither": "ordered"},
    {"space": "srgb"},
    {"space": "mahalanobis"},
    {"method": "hierarchical"},
    {"effort": 1},
    {"effort": 5},
]
every_mode = pytest.mark.parametrize("mode", MODES, ids=str)


def random_image(rng):
    """Odd shapes, few or many colours, and any mix of clear, soft and opaque pixels."""
    height, width = rng.choice([1, 2, 7, 33, 50], 2)
    colors = rng.integers(0, rng.choice([4, 256]), (rng.choice([2, 6, 40, 3000]), 4), np.uint8)
    colors[:, 3] = rng.choice([[255] * 5, [0, 255, 255, 255, 255], [0, 1, 128, 254, 255]])[
        rng.integers(5, size=len(colors))
    ]
    run = rng.choice([1, 6])
    return colors[rng.integers(len(colors), size=(height, width))].repeat(run, 0).repeat(run, 1)


@every_mode
def test_random_images(mode):
    rng = np.random.default_rng(0)
    for _ in range(40):
        pixels, k = random_image(rng), int(rng.choice([3, 4, 5, 16, 17, 256]))
        result = kmquant.quantize(pixels, k, **mode)
        written, alpha = decoded(result), pixels[..., 3]
        wanted = pixels * (alpha[..., None] > 0)
        distinct = len(np.unique(wanted.reshape(-1, 4), axis=0))

        assert (written == result.palette.rgba[result.indices]).all()
        assert (written[alpha == 0, 3] == 0).all()
        assert (written[alpha == 255, 3] == 255).all()
        assert len(np.unique(written.reshape(-1, 4), axis=0)) == len(result.palette) <= k
        assert (np.diff(result.report.distortion_history) <= 0).all()
        if distinct <= k:
            assert (written * (alpha[..., None] > 0) == wanted).all()
        elif mode.get("classic"):
            assert len(result.palette) == k


@every_mode
@pytest.mark.parametrize("pixels", [photo(), icon()], ids=["photo", "icon"])
def test_a_second_pass_changes_no_pixel(pixels, mode):
    first = kmquant.quantize(pixels, 24, **mode)
    assert (decoded(kmquant.quantize(first.to_bytes(), 24, **mode)) == decoded(first)).all()


@every_mode
def test_threads_do_not_change_the_bytes(mode):
    pixels = photo(401, 800)
    one, many = (kmquant.quantize(pixels, 40, jobs=jobs, **mode).to_bytes() for jobs in (1, 5))
    assert one == many


def test_hidden_colours_have_no_say():
    plain, littered = icon(), icon()
    hidden = plain[..., 3] == 0
    littered[hidden, :3] = noise(96, 96)[hidden]
    assert kmquant.quantize(plain, 16).to_bytes() == kmquant.quantize(littered, 16).to_bytes()


def test_the_report_is_of_the_file_as_written():
    result = kmquant.quantize(photo(), 16)
    report = result.report
    mse = np.square(decoded(result).astype(float) - rgba(photo())).sum(axis=2).mean()
    assert report.mse == pytest.approx(mse)
    assert report.psnr == pytest.approx(10 * np.log10(255**2 / (mse / 3)))
    assert (report.theoretical_ratio, report.output_bytes) == (6, len(result.to_bytes()))
    assert len(report.restart_distortions) > 1


def test_error_with_alpha_is_the_mean_over_black_and_white():
    def over(ground, pixels):
        return ground + (pixels[..., :3] - ground) * (pixels[..., 3:] / 255)

    result = kmquant.quantize(icon(), 8)
    errors = [np.square(over(g, icon()) - over(g, decoded(result))) for g in (0.0, 255.0)]
    assert result.report.mse == pytest.approx(3 * np.mean(errors))


@pytest.mark.parametrize("k, depth", [(1, 1), (2, 1), (3, 2), (4, 2), (16, 4), (17, 8)])
def test_the_least_bit_depth(k, depth):
    assert kmquant.quantize(photo(), k, classic=True).to_bytes()[24] == depth


def test_classic_gives_each_pixel_its_nearest_colour():
    result = kmquant.quantize(photo(), 100, classic=True)
    errors = np.square(photo()[:, :, None].astype(int) - np.asarray(result.palette)).sum(axis=3)
    chosen = np.take_along_axis(errors, result.indices[..., None].astype(int), 2)[..., 0]
    assert (chosen == errors.min(axis=2)).all()
    assert result.report.mse == pytest.approx(result.report.distortion_history[-1], abs=0.5)


def test_classic_uses_k_colours_when_there_are_barely_more():
    assert len(kmquant.quantize(ramp(), 255, classic=True).palette) == 255
    assert len(kmquant.quantize(noise(40, 40) // 37, 256, classic=True).palette) == 256


@every_mode
def test_kept_colours_are_in_the_palette_even_if_unused(mode):
    palette = kmquant.quantize(photo(), 8, keep=["#00ff00", (1, 2, 255)], **mode).palette
    assert {"#00ff00", "#0102ff"} <= set(palette.hex)
    assert len(palette) <= 8


def test_no_room_for_transparency_names_the_remedy():
    with pytest.raises(kmquant.InputError, match="--background"):
        kmquant.quantize(icon(), 1)
    assert kmquant.quantize(icon(), 1, background="white").palette.opaque
    assert "soft edges" in kmquant.quantize(icon(), 2).report.notes[0]


def test_kept_colours_cannot_crowd_out_transparency():
    veil = np.dstack([photo(), np.full((200, 300), 128, np.uint8)])
    with pytest.raises(kmquant.InputError, match="--background"):
        kmquant.quantize(veil, 2, keep=["#000", "#fff"])


def test_cut_edges_count_as_error():
    shape = icon() * np.uint8([0, 0, 0, 1])
    assert kmquant.quantize(shape, 2).report.mse > 0


def test_numpy_integers_serve_as_options():
    plain = kmquant.quantize(photo(), 200, seed=1).to_bytes()
    assert kmquant.quantize(photo(), np.uint8(200), seed=np.int64(1)).to_bytes() == plain


def test_a_gif_cuts_soft_edges_and_says_so():
    result = kmquant.quantize(icon(), format="gif")
    assert ((decoded(result)[..., 3] == 255) == (icon()[..., 3] >= 128)).all()
    assert "soft edges" in result.report.notes[0]
    with pytest.raises(kmquant.OutputError, match="partial transparency"):
        kmquant.quantize(icon()).to_bytes("gif")


def test_save_goes_by_suffix_and_never_overwrites_unasked(tmp_path):
    result = kmquant.quantize(page(), 32)
    assert result.save(tmp_path / "a.GIF")
    assert not result.save(tmp_path / "a.GIF")
    assert (tmp_path / "a.GIF").read_bytes().startswith(b"GIF8")
    with pytest.raises(kmquant.OutputError, match="force"):
        kmquant.quantize(page(), 8).save(tmp_path / "a.GIF")
    with pytest.raises(kmquant.OptionError, match="indexed format"):
        result.save(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"k": 257},
        {"colours": 4},
        {"dither": "some"},
        {"quality": 101},
        {"max_size": "big"},
        {"keep": ["red", "blue"], "k": 1},
        {"background": "#ff000080"},
        {"classic": True, "space": "perceptual"},
    ],
    ids=str,
)
def test_impossible_options_are_refused(options):
    with pytest.raises(kmquant.OptionError):
        kmquant.quantize(photo(), **options)


@pytest.mark.parametrize("space", ["perceptual", "srgb", "mahalanobis"])
@pytest.mark.parametrize("k", [16, 256])
def test_opaque_pixels_stay_opaque_beside_nearly_opaque_ones(space, k):
    greys = photo()[..., 1:2] // 2 + noise(200, 300) // 86  # thin, so whitening shrinks alpha
    pixels = np.dstack([greys, 255 - noise(200, 300, 1, seed=1) // 128])
    written = decoded(kmquant.quantize(pixels, k, space=space))
    assert (written[pixels[..., 3] == 255, 3] == 255).all()
