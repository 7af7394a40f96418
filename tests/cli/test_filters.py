"""Every filter and pixel option against the float64 model, and the promises on accuracy."""

import io

import model
import numpy as np
import pytest
from model import Blur, Picture, Weights, rows_of
from PIL import Image, ImageOps
from program import SOURCE_ROOT, apply, file_bytes, gpufilter, pixels_of, random_pixels


def grainy_chart():
    """Smooth areas, edges and grain, as in a photograph."""
    chart = pixels_of(SOURCE_ROOT / "test-images/chart.png")[::4, ::4]
    grain = np.random.default_rng(1).normal(0, 4, chart.shape)
    return (chart + grain).clip(0, 255).astype(np.uint8)


PHOTO = grainy_chart()
MIXED = np.concatenate([PHOTO, random_pixels(PHOTO.shape[1], 20, 3)])
SOBEL, SCHARR = [1, 2, 1], [3, 10, 3]
SHARPEN = Weights(*rows_of([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]))
LOPSIDED = np.array([[1, 0, 0, 2], [0, 2, 0, 0], [0, 3, 1, 0]])
LOPSIDED_TEXT = "matrix:1,0,0,2;0,2,0,0;0,3,1,0"

# FILTER: (the model, its modifiers)
EXACT = {
    "identity": (Weights(([1], [1])), {}),
    **{f"gauss{taps}": (model.binomial(taps), {}) for taps in (3, 5, 7)},
    "sharpen": (SHARPEN, {}),
    "laplacian:abs": (Weights(*rows_of([[0, 1, 0], [1, -4, 1], [0, 1, 0]])), {"absolute": True}),
    "emboss": (Weights(*rows_of([[-2, -1, 0], [-1, 1, 1], [0, 1, 2]])), {}),
    "sobel-x": (model.derivatives(SOBEL)[0], {}),
    "sobel-y:bias=128": (model.derivatives(SOBEL)[1], {"bias": 128}),
    "scharr-x:abs,bias=-40": (model.derivatives(SCHARR)[0], {"absolute": True, "bias": -40}),
    "scharr-y": (model.derivatives(SCHARR)[1], {}),
}
CLOSE = {
    "gauss9": (model.binomial(9), {}),
    **{f"gauss:{sigma}": (model.gauss(sigma), {}) for sigma in (0.1, 0.4, 2.6, 8, 50)},
    "gauss:3,0": (model.gauss(3, 0), {}),
    "gauss:0.7,5": (model.gauss(0.7, 5), {}),
    "gauss:2,scale=32,bias=-4000": (model.gauss(2), {"scale": 32, "bias": -4000}),
    "box3": (model.box(3, 3), {}),
    "box5": (model.box(5, 5), {}),
    "box:6": (model.box(6, 6), {}),
    "box:31,2": (model.box(31, 2), {}),
    "unsharp": (model.unsharp(1, 1), {}),
    "unsharp:3,15": (model.unsharp(3, 15), {}),
    "unsharp:2,-0.7,scale=0.9,bias=9": (model.unsharp(2, -0.7), {"scale": 0.9, "bias": 9}),
    "dog:2,4,scale=16,bias=128": (model.dog(2, 4), {"scale": 16, "bias": 128}),
    "dog:0,1,abs": (model.dog(0, 1), {"absolute": True}),
    "sobel": (model.edge_strength(SOBEL), {}),
    "scharr:scale=-0.3,bias=255": (model.edge_strength(SCHARR), {"scale": -0.3, "bias": 255}),
    "row:1,2,3,5": (model.separable_blur([1, 2, 3, 5], [1]), {}),
    "column:-1.1,2.3,divisor=1": (Weights(([1], [-1.1, 2.3])), {}),
    "sep:-1,9,9,-2,divisor=sum": (Weights([np.array([-1, 9, 9, -2]) / 15] * 2), {}),
    "matrix:1,2;2,4;3,6": (model.separable_blur([1, 2], [1, 2, 3]), {}),
    LOPSIDED_TEXT: (Blur(*rows_of(LOPSIDED / 9)), {}),
    "matrix:0.7,-1.3;1/3,1.27": (Weights(*rows_of([[0.7, -1.3], [1 / 3, 1.27]])), {}),
}


def run(picture, *filters):
    return apply(picture.pixels, *picture.options, *(f"--kernel={text}" for text in filters))


def errors(picture, text, filter, **modifiers):
    return run(picture, text) - picture.levels(picture.result(filter, **modifiers))


def assert_close(error):
    """Within a level, nearly always correctly rounded, and with no drift."""
    assert abs(error).max() <= 1
    assert (abs(error) > 0.55).mean() < 0.02
    assert abs(error.mean()) < 0.03 + 1 / np.sqrt(error.size)


@pytest.mark.parametrize("text", EXACT)
def test_small_integer_filters_are_exact(text):
    filter, modifiers = EXACT[text]
    picture = Picture(MIXED)
    assert np.array_equal(run(picture, text), np.floor(picture.result(filter, **modifiers) + 0.5))


@pytest.mark.parametrize("text", CLOSE)
def test_other_filters_are_within_a_level(text):
    filter, modifiers = CLOSE[text]
    error = errors(Picture(MIXED), text, filter, **modifiers)
    assert abs(error).max() <= 1
    # Exact halves, which small denominators make common, round up by definition.
    assert_close(error[abs(abs(error) - 0.5) > 1e-6])


@pytest.mark.parametrize(
    "border", ["replicate", "reflect", "reflect101", "wrap", "constant:200", "transparent"]
)
@pytest.mark.parametrize("size", [(1, 2), (5, 3), (45, 37)])
def test_borders_repeat_as_often_as_needed(border, size):
    picture = Picture(random_pixels(*size, 4), border, "straight")
    taps = np.arange(1, 15)
    text = "sep:" + ",".join(map(str, taps))
    assert abs(errors(picture, text, model.separable_blur(taps))).max() < 0.55


def test_the_widest_gaussian_takes_a_small_image():
    assert_close(errors(Picture(PHOTO[:30, :40], "constant:99"), "gauss:682", model.gauss(682)))


@pytest.mark.parametrize("size", [(1_000_000, 1), (1, 1_000_000)])
def test_the_longest_sides(size):
    picture = Picture(random_pixels(*size, 1), "reflect")
    assert_close(errors(picture, "gauss:1", model.gauss(1)))


def test_the_largest_matrix():
    matrix = np.random.default_rng(2).integers(1, 10, (63, 63))
    text = "matrix:" + ";".join(",".join(map(str, row)) for row in matrix)
    picture = Picture(PHOTO[:40, :50, :1])
    assert_close(errors(picture, text, Blur(*rows_of(matrix / matrix.sum()))))


@pytest.mark.parametrize(
    ("text", "filter", "scale"),
    [
        ("identity", Weights(([1], [1])), 4096),
        ("sharpen", SHARPEN, -455),
        ("sobel", model.edge_strength(SOBEL), 256),
        ("unsharp:1,2047.5", model.unsharp(1, 2047.5), 1),
        ("row:-2048,2048", Weights(([-2048, 2048], [1])), 1),
    ],
)
def test_the_largest_gain_saturates_and_never_wraps(text, filter, scale):
    picture = Picture(random_pixels(60, 50, 1) // 128 * 255)
    text += f"{',' if ':' in text else ':'}scale={scale}"
    assert abs(errors(picture, text, filter, scale=scale)).max() <= 1


@pytest.mark.parametrize("width", [771, 4097])
@pytest.mark.parametrize("period", [2, 3])
def test_stripes_against_a_long_kernel_stay_in_bounds(width, period):
    stripes = (np.arange(5000) % period == 0).astype(np.uint8).reshape(1, -1, 1) * 255
    error = errors(Picture(stripes, "wrap"), f"box:{width},1", model.box(width, 1))
    assert abs(error).max() <= 1 + (width + 1) / 256


@pytest.mark.parametrize("options", [[], ["--linear"]])
@pytest.mark.parametrize("channels", [1, 4])
def test_blurs_leave_every_flat_level_alone(options, channels):
    frames = np.zeros((256, 2, 3, channels), np.uint8) + np.arange(256, dtype=np.uint8).reshape(
        -1, 1, 1, 1
    )
    frames[..., 3:] = 255
    blurs = ["gauss9", "gauss:0.3", "gauss:20", "box:7", "box:771,3", LOPSIDED_TEXT]
    raw = f"--raw=3x2:{'gray' if channels == 1 else 'rgba'}"
    # The frames of a stream share one process; the steps cannot undo each other's drift.
    steps = [f"--kernel={text}" for text in blurs]
    result = gpufilter(raw, *options, *steps, "-", "-", input=frames.tobytes())
    assert result.stdout == frames.tobytes()


def test_unsharp_takes_either_branch_only_near_its_threshold():
    picture = Picture(MIXED)
    result = run(picture, "unsharp:2,1.5,6")
    lower, upper = (picture.result(model.unsharp(2, 1.5, limit)) for limit in (5.9, 6.1))
    assert np.minimum(abs(result - lower), abs(result - upper)).max() <= 1


ALPHA_FILTERS = {
    "gauss:2": model.gauss(2),
    LOPSIDED_TEXT: CLOSE[LOPSIDED_TEXT][0],
    "unsharp": model.unsharp(1, 1),
    "sobel": model.edge_strength(SOBEL),
    "row:1,2,divisor=4": Weights(([0.25, 0.5], [1])),
    "row:1,0": Weights(([1, 0], [1])),
}


@pytest.mark.parametrize(("alpha", "channels"), [("weighted", 4), ("keep", 4), ("straight", 2)])
@pytest.mark.parametrize("text", ALPHA_FILTERS)
def test_alpha_modes(alpha, channels, text):
    picture = Picture(random_pixels(45, 30, channels), alpha=alpha)
    assert abs(errors(picture, text, ALPHA_FILTERS[text])).max() <= 1


@pytest.mark.parametrize("border", ["constant:90", "transparent"])
def test_weighted_colour_is_accurate_where_it_shows(border):
    logo = pixels_of(SOURCE_ROOT / "test-images/logo.png")[::2, ::2]
    picture = Picture(logo, border)
    result, truth = run(picture, "gauss:4"), picture.result(model.gauss(4))
    assert abs(result - truth)[..., 3].max() <= 1
    assert (abs(result - truth)[..., :3] * truth[..., 3:] / 255).max() <= 1
    assert not result[result[..., 3] == 0].any()


@pytest.mark.parametrize("options", [{}, {"border": "constant:90"}, {"linear": True}])
def test_opaque_rgba_gives_the_colours_of_rgb(options):
    opaque = np.dstack([MIXED, np.full(MIXED.shape[:2], 255, np.uint8)])
    steps = "gauss5", "unsharp:2,3", LOPSIDED_TEXT, "gauss:1.3", "box:4", "sobel"
    result = run(Picture(opaque, **options), *steps)
    assert np.array_equal(result[..., :3], run(Picture(MIXED, **options), *steps))
    assert (result[..., 3] == 255).all()


@pytest.mark.parametrize("text", ["gauss:2.6", "unsharp", "sobel", "dog:2,4,scale=16,bias=128"])
@pytest.mark.parametrize("channels", [3, 4])
def test_linear_light_is_within_a_level_of_light(text, channels):
    filter, modifiers = CLOSE[text]
    picture = Picture(random_pixels(45, 30, channels), "constant:90", linear=True)
    result, truth = run(picture, text), picture.result(filter, **modifiers)
    # The byte stands for all the light that rounds to it, which near white spans 2 levels.
    assert (picture.light(result - 0.5) - 1 <= truth).all()
    assert (truth <= picture.light(result + 0.5) + 1).all()
    assert (abs(result - picture.levels(truth)) > 1).mean() < 0.02


def test_gray_comes_first_and_keeps_alpha():
    pixels = random_pixels(45, 30, 4)
    luma = (pixels[..., :3] @ np.array([299, 587, 114]) + 500) // 1000
    expected = Picture(np.dstack([luma, pixels[..., 3]])).result(SHARPEN)
    assert np.array_equal(apply(pixels, "--gray", "-k", "sharpen"), expected)


@pytest.mark.parametrize("border", ["reflect101", "wrap", "constant:30"])
def test_a_chain_equals_separate_runs(border):
    steps = "box:4,9", "sobel", "gauss:1.4"
    pixels = MIXED
    for step in steps:
        pixels = run(Picture(pixels, border), step)
    assert np.array_equal(run(Picture(MIXED, border), *steps), pixels)


@pytest.mark.parametrize("border", ["replicate", "wrap"])
def test_regions_show_the_whole_result_and_leave_the_rest(border):
    steps = "-k", "gauss:3", "-k", "emboss", "-b", border, "--gray"
    whole, expected = apply(MIXED, *steps), apply(MIXED, "-k", "identity", "--gray")
    regions = {
        "30x20+10+25": np.s_[25:45, 10:40],
        "30x20+25+35": np.s_[35:55, 25:55],
        "9x9-4-2": np.s_[:7, :5],
        "999x999+100+70": np.s_[70:, 100:],
    }
    for area in regions.values():
        expected[area] = whole[area]
    assert np.array_equal(apply(MIXED, *steps, *(f"--region={r}" for r in regions)), expected)


def test_a_region_that_misses_fails_the_image():
    arguments = "-k", "gauss5", "--region=5x5+0+0", f"--region=5x5+{PHOTO.shape[1]}+0", "-", "-"
    assert b"region" in gpufilter(*arguments, input=file_bytes(PHOTO), status=1).stderr


@pytest.mark.parametrize("step", ["gauss:8", "column:" + ",".join(map(str, range(20, 41)))])
def test_a_blur_is_the_same_upside_down(step):
    exif = Image.Exif()
    exif[0x0112] = 3
    pixels = random_pixels(60, 80, 3)
    result = gpufilter("-k", step, "-", "-", input=file_bytes(pixels[::-1, ::-1], exif=exif)).stdout
    displayed = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(result))))
    assert np.array_equal(displayed, apply(pixels, "-k", step))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_directions_and_regions_follow_the_displayed_picture(orientation):
    def displayed(file):
        return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))

    exif = Image.Exif()
    exif[0x0112] = orientation
    source = file_bytes(random_pixels(30, 20, 3), exif=exif)
    # Exact filters, since the order of the passes follows the stored layout.
    steps = "-k", "matrix:1,0,0,2;0,-3,1,0", "-k", "row:1,3", "--region=9x7+2+10"
    result = gpufilter(*steps, "-", "-", input=source).stdout
    assert np.array_equal(displayed(result), apply(displayed(source), *steps))
