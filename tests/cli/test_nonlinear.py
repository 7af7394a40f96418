"""Ranks, thresholds and the bilateral filter give what the manual defines, under every option."""

from fractions import Fraction

import numpy as np
import pytest
from model import source_index
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps
from program import apply, file_bytes, gpufilter, opened, random_pixels, refusal

borders = pytest.mark.parametrize(
    "border", ["replicate", "reflect", "reflect101", "wrap", "constant:200"]
)
RANKS = {"median": np.median, "erode": np.min, "dilate": np.max}
STEPS = [
    "median:5,3",
    "erode:1,7",
    "close:9,3",
    "threshold:99",
    "bilateral:1.5,60",
    "adaptive:5,2",
]
PIXELS = random_pixels(71, 23, 3)


def windows(pixels, width, height, border="replicate"):
    """Indexed by row, column, channel, and then the window's row and column."""
    mode, _, level = border.partition(":")
    padded = np.pad(pixels, ((0, 1), (0, 1), (0, 0)), constant_values=int(level or 0))
    rows = source_index(mode, pixels.shape[0], height // 2, height // 2)
    columns = source_index(mode, pixels.shape[1], width // 2, width // 2)
    return sliding_window_view(padded[rows][:, columns].astype(int), (height, width), (0, 1))


def ranked(pixels, name, width, height, border="replicate"):
    return RANKS[name](windows(pixels, width, height, border), axis=(3, 4))


def bilateral(pixels, sigma, spread, border="replicate"):
    radius = max(1, round(1.5 * sigma))
    taps = windows(pixels, 2 * radius + 1, 2 * radius + 1, border)
    squares = (np.mgrid[-radius : radius + 1, -radius : radius + 1] ** 2).sum(0)
    colours = 1 if pixels.shape[2] < 3 else 3
    distances = abs(taps - pixels[..., None, None])[:, :, :colours].sum(2, keepdims=True)
    weights = np.exp(-squares / (2 * sigma**2) - distances**2 / (2 * spread**2))
    weights *= squares <= radius**2
    return (weights * taps).sum((3, 4)) / weights.sum((3, 4))


@borders
@pytest.mark.parametrize("name", RANKS)
def test_ranks(name, border):
    for width, height in (1, 1), (3, 3), (7, 7), (9, 3), (1, 15), (17, 27):
        for pixels in PIXELS, random_pixels(2, 3, 1):
            result = apply(pixels, "-k", f"{name}:{width},{height}", "-b", border)
            expected = ranked(pixels, name, width, height, border)
            assert np.array_equal(result, expected), (width, height)


def test_open_removes_light_specks_and_close_dark_ones():
    page = np.full((20, 30, 1), 128, np.uint8)
    page[2:9, 20:27] = 250
    light, dark = page.copy(), page.copy()
    light[14:16, 5:7], dark[14:16, 5:7] = 255, 0
    assert np.array_equal(apply(light, "-k", "open:3"), page)
    assert np.array_equal(apply(dark, "-k", "close:3"), page)
    assert np.array_equal(apply(dark, "-k", "open:3"), dark)


@pytest.mark.parametrize("level", [0, 100, 127.5, 254, 255])
def test_threshold(level):
    assert np.array_equal(apply(PIXELS, "-k", f"threshold:{level}"), (level < PIXELS) * 255)


@borders
def test_adaptive(border):
    pixels = PIXELS // 16 + 190  # so that many samples equal their bound
    for side, text in (1, "0"), (3, "0"), (5, "-2"), (3, "0.5"), (15, "-1.25"), (51, "3"), (7, ""):
        offset = Fraction(text or 10)
        sums = windows(pixels, side, side, border).sum((3, 4))
        excess = (pixels.astype(int) * side**2 - sums) * offset.denominator
        result = apply(pixels, "-k", f"adaptive:{side},{text}".rstrip(","), "-b", border)
        assert np.array_equal(result, (excess > -offset.numerator * side**2) * 255), (side, text)


def test_adaptive_takes_any_offset():
    assert apply(PIXELS, "-k", "adaptive:4097,1e30").min() == 255
    assert apply(PIXELS, "-k", "adaptive:4097,-1e30").max() == 0


@borders
@pytest.mark.parametrize("sigma, spread", [(0.2, 500), (1, 10), (2, 25), (3, 150)])
def test_bilateral(sigma, spread, border):
    for pixels in PIXELS, PIXELS // 8, random_pixels(3, 2, 1):
        result = apply(pixels, "-k", f"bilateral:{sigma},{spread}", "-b", border)
        assert abs(result - bilateral(pixels, sigma, spread, border)).max() < 1


@pytest.mark.parametrize("channels", [2, 4])
def test_bilateral_gives_straight_alpha_the_weights_of_the_colours(channels):
    pixels = random_pixels(40, 17, channels)
    result = apply(pixels, "-k", "bilateral:2,90", "--alpha=straight")
    assert abs(result - bilateral(pixels, 2, 90)).max() < 1


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_copied_unless_straight(step, channels):
    pixels = random_pixels(37, 19, channels)
    colours, alpha = pixels[..., :-1], pixels[..., -1:]
    expected = apply(colours, "-k", step)
    for mode in "weighted", "keep":
        result = apply(pixels, "-k", step, f"--alpha={mode}")
        assert np.array_equal(result, np.dstack([expected, alpha]))
    if not step.startswith("bilateral"):
        result = apply(pixels, "-k", step, "--alpha=straight")
        assert np.array_equal(result, np.dstack([expected, apply(alpha, "-k", step)]))


@pytest.mark.parametrize("step", STEPS)
def test_linear_changes_nothing(step):
    assert np.array_equal(apply(PIXELS, "-k", step, "--linear"), apply(PIXELS, "-k", step))


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("orientation", [3, 6])
def test_windows_lie_in_the_displayed_picture(step, orientation):
    def displayed(file):
        return np.array(ImageOps.exif_transpose(opened(file)))

    exif = Image.Exif()
    exif[0x112] = orientation
    file = file_bytes(PIXELS, exif=exif.tobytes())
    result = displayed(gpufilter("-k", step, "-", "-", input=file).stdout)
    difference = abs(result.astype(int) - apply(displayed(file), "-k", step))
    assert difference.max() <= step.startswith("bilateral")


@pytest.mark.parametrize("step", STEPS)
def test_a_region_sees_the_pixels_around_it(step):
    expected = PIXELS.copy()
    expected[5:15, 30:50] = apply(PIXELS, "-k", step)[5:15, 30:50]
    assert np.array_equal(apply(PIXELS, "-k", step, "--region=20x10+30+5"), expected)


@pytest.mark.parametrize("step", [*STEPS, "median:31", "open:201"])
def test_many_threads_equal_scalar_on_one(step):
    pixels = random_pixels(900, 400, 3)
    expected = apply(pixels, "-k", step, "--variant=scalar", "-j1")
    assert np.array_equal(apply(pixels, "-k", step, "-j5"), expected)


@pytest.mark.parametrize(
    "step, shown",
    [
        ("median:5,3", "the median of 5 x 3 pixels"),
        ("Open: 7", "the minimum, and then the maximum, of 7 x 7 pixels"),
        ("threshold:127.5", "255 where p > 127.5"),
        ("adaptive:51", "(the mean of 51 x 51 pixels) - 10,"),
        ("adaptive:3,-1/2", "(the mean of 3 x 3 pixels) + 0.5,"),
        ("bilateral:0.1,9", "radius 1,"),
        ("bilateral:1,9", "radius 2,"),
        ("bilateral:3,9", "radius 4,"),
        ("bilateral:20.99,9", "radius 31,"),
    ],
)
def test_show(step, shown):
    assert shown in gpufilter("--show", step).stdout.decode()


@pytest.mark.parametrize(
    "step, limits",
    [
        ("median:4", "odd sides from 1 to 255"),
        ("dilate:4099", "odd sides from 1 to 4097"),
        ("threshold:300", "from 0 to 255"),
        ("adaptive:0", "odd side from 1 to 4097"),
        ("bilateral:40,9", "above 0 and below 21"),
    ],
)
def test_a_bad_argument_is_told_the_range(step, limits):
    assert limits in refusal("-k", step, "-", "-", input=file_bytes(PIXELS))
