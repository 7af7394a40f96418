"""The steps that change the size give Pillow's pixels, and say how a bad size is spelt."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from program import (
    apply,
    file_bytes,
    gpufilter,
    opened,
    pixels_of,
    random_pixels,
    refusal,
    resized_by_pillow,
)

METHODS = ["lanczos", "bicubic", "bilinear", "box", "nearest"]
methods = pytest.mark.parametrize("method", METHODS)
PIXELS = random_pixels(83, 51, 3)


def resized(pixels, size, method="lanczos"):
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return np.atleast_3d(resized_by_pillow(image, size, getattr(Image, method.upper())))


def each_resized(pixels, size, method="lanczos"):
    return np.dstack([resized(plane, size, method) for plane in np.dsplit(pixels, pixels.shape[2])])


def steps(*texts):
    return [f"-k{text}" for text in texts]


def turned(pixels, orientation):
    """A file with that orientation, and its pixels as they are displayed."""
    exif = Image.Exif()
    exif[0x112] = orientation
    file = file_bytes(pixels, exif=exif.tobytes(), compress_level=0)
    return file, np.atleast_3d(ImageOps.exif_transpose(opened(file)))


@methods
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pixels_are_pillows(method, channels):
    pixels = random_pixels(97, 61, channels)
    for width, height in (40, 23), (97, 9), (5, 61), (301, 150), (200, 7), (1, 1), (97, 61):
        result = apply(pixels, "-k", f"resize:{width}x{height},{method}")
        assert np.array_equal(result, resized(pixels, (width, height), method)), (width, height)


@pytest.mark.parametrize(
    ("size", "begins_with_columns"),
    [((80, 27), False), ((80, 26), True), ((120, 60), True), ((120, 62), False), ((9, 5), False)],
)
@pytest.mark.parametrize("orientation", [1, 5])
def test_pillow13_orders_the_passes(size, begins_with_columns, orientation):
    file, pixels = turned(random_pixels(*[(97, 61), (61, 97)][orientation == 5], 3), orientation)
    between = (97, size[1]) if begins_with_columns else (size[0], 61)
    for method, words in ("bilinear", "bilinear, pillow13"), ("lanczos", "pillow13"):
        result = gpufilter("-k", "resize:{}x{},{}".format(*size, words), "-", "-", input=file)
        expected = resized(resized(pixels, between, method), size, method)
        assert np.array_equal(pixels_of(result.stdout), expected)


@methods
def test_one_row_or_column(method):
    for pixels in random_pixels(1, 1, 3), random_pixels(50, 1, 4), random_pixels(1, 50, 1):
        result = apply(pixels, "-k", f"resize:7x9,{method}")
        assert np.array_equal(result, resized(pixels, (7, 9), method))


@methods
def test_ink_is_resized_as_pillow_does(method):
    """JPEG alone holds ink, and even at its best moves a sample by a level or two."""
    Image.frombytes("CMYK", (90, 70), random_pixels(90, 70, 4).tobytes()).save("in.jpg")
    gpufilter("-k", f"resize:40x33,{method}", "-q100", "in.jpg", "out.jpg")
    expected = resized_by_pillow(Image.open("in.jpg"), (40, 33), getattr(Image, method.upper()))
    assert Image.open("out.jpg").mode == "CMYK"
    assert np.abs(pixels_of("out.jpg") - np.asarray(expected, int)).max() <= 2


@pytest.mark.parametrize("size", [(300, 410), (2100, 1900), (1500, 11)])
def test_threads_and_variants_do_not_show(size):
    pixels = random_pixels(1500, 1203, 3)
    source, expected = file_bytes(pixels, "PPM"), resized(pixels, size)
    lines = [line.split() for line in gpufilter("--list-variants").stdout.decode().splitlines()]
    variants = [f"--variant={words[0]}" for words in lines if words[2] == "yes"]
    for option in "-j1", "-j5", *variants:
        result = gpufilter("-k", "resize:{}x{}".format(*size), option, "-", "-", input=source)
        assert np.array_equal(pixels_of(result.stdout), expected), option


@pytest.mark.parametrize(
    ("step", "size"),
    [
        ("resize:40x", (40, 25)),
        ("resize:x20", (33, 20)),
        ("resize:50%", (42, 26)),
        ("resize:0.1%", (1, 1)),
        ("RESIZE: 30 X 20", (30, 20)),
        ("fit:40", (40, 25)),
        ("fit:900x20", (33, 20)),
        ("fit:x20", (33, 20)),
        ("fit:900", (83, 51)),
        ("cover:20", (32, 20)),
        ("cover:200x10", (200, 122)),
    ],
)
def test_derived_sizes(step, size):
    assert np.array_equal(apply(PIXELS, "-k", step), resized(PIXELS, size))


@pytest.mark.parametrize(
    ("step", "part"),
    [
        ("crop:20x10+7+3", np.s_[3:13, 7:27]),
        ("crop:99x99+80+50", np.s_[50:, 80:]),
        ("crop:20x10-5-3", np.s_[:7, :15]),
        ("crop:20", np.s_[16:36, 32:52]),
        ("crop:22", np.s_[14:36, 30:52]),
        ("crop:11x999", np.s_[:, 36:47]),
        ("crop:999", np.s_[:]),
    ],
)
def test_crops(step, part):
    assert np.array_equal(apply(PIXELS, "-k", step), PIXELS[part])


def test_a_crop_that_misses_fails():
    arguments = [*steps("fit:40", "crop:5x5+40+0"), "-", "out.png"]
    result = gpufilter(*arguments, input=file_bytes(PIXELS), status=1)
    assert b"outside the 40x25 image" in result.stderr and not Path("out.png").exists()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["png", "pnm"])
def test_steps_see_the_upright_picture(orientation, format):
    file, upright = turned(random_pixels(1100, 700, 3), orientation)
    for texts, expected in [
        (["resize:90x310"], resized(upright, (90, 310))),
        (["resize:90x310,nearest"], resized(upright, (90, 310), "nearest")),
        (["crop:300x200+7+450"], upright[450:650, 7:307]),
        (["fit:2000"], upright),
        (["emboss", "crop:600x650+9+0"], apply(upright, "-k", "emboss")[:650, 9:609]),
    ]:
        result = gpufilter(*steps(*texts), "-j3", "-f", format, "-", "-", input=file).stdout
        assert np.array_equal(pixels_of(result), expected), texts
        assert opened(result).getexif().get(0x112, 1) == 1


@pytest.mark.parametrize("mode", ["keep", "straight"])
@pytest.mark.parametrize("channels", [2, 4])
def test_unweighted_alpha_resizes_each_channel_alone(mode, channels):
    pixels = random_pixels(83, 51, channels)
    result = apply(pixels, "-k", "resize:30x70", f"--alpha={mode}")
    assert np.array_equal(result, each_resized(pixels, (30, 70)))


@pytest.mark.parametrize("method", ["bilinear", "box"])
def test_linear_resizes_light(method):
    level = PIXELS / 255
    light = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    light = each_resized(light.astype(np.float32), (30, 20), method)
    level = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    result = apply(PIXELS, "-k", f"resize:30x20,{method}", "--linear")
    assert np.abs(result - 255 * level).max() < 1


@pytest.mark.parametrize("options", [[], ["--linear"]])
def test_hidden_colour_stays_hidden(options):
    pixels = np.full((40, 40, 4), (0, 255, 0, 0), np.uint8)
    pixels[11:29, 11:29] = 255, 0, 0, 255
    result = apply(pixels, "-k", "resize:13x13", *options)
    assert not result[..., 1].any() and result[6, 6].tolist() == [255, 0, 0, 255]


@pytest.mark.parametrize("border", ["wrap", "constant:200", "transparent"])
def test_the_border_plays_no_part(border):
    assert np.array_equal(apply(PIXELS, "-k", "fit:40", "-b", border), resized(PIXELS, (40, 25)))


@pytest.mark.parametrize("border", ["replicate", "reflect101", "wrap", "constant:9"])
@pytest.mark.parametrize(
    "texts",
    [
        ["gauss5", "fit:500", "crop:200x300+10+5", "sharpen"],
        ["crop:600x900+50+70", "gauss:3", "resize:150%,bicubic"],
        ["resize:40x", "box:9", "resize:500x1500,nearest", "emboss", "cover:30"],
    ],
    ids=["shrink", "enlarge", "both"],
)
def test_a_chain_equals_separate_runs(texts, border):
    expected = pixels = random_pixels(700, 1100, 4)
    for text in texts:
        expected = apply(expected, "-k", text, "-b", border)
    assert np.array_equal(apply(pixels, *steps(*texts), "-j3", "-b", border), expected)


def test_gray_comes_first_and_flattening_last():
    pixels = random_pixels(83, 51, 4)
    grey = apply(pixels, "-k", "identity", "--gray")
    assert np.array_equal(apply(pixels, "-k", "fit:40", "--gray"), resized(grey, (40, 25)))
    gpufilter("-k", "fit:40", "-", "a.ppm", input=file_bytes(pixels))
    gpufilter("-k", "identity", "-", "b.ppm", input=file_bytes(resized(pixels, (40, 25))))
    assert Path("a.ppm").read_bytes() == Path("b.ppm").read_bytes()


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_regions_apply_to_the_steps_before_the_new_size(orientation):
    file, upright = turned(PIXELS, orientation)
    region = "--region=20x25+5+10"
    result = gpufilter(*steps("gauss5", "resize:30x40", "sharpen"), region, "-", "-", input=file)
    expected = apply(resized(apply(upright, "-k", "gauss5", region), (30, 40)), "-k", "sharpen")
    assert np.array_equal(pixels_of(result.stdout), expected)


@pytest.mark.parametrize("first", ["fit:40", "crop:40"])
def test_regions_need_such_a_step(first):
    Path("a.png").write_bytes(file_bytes(PIXELS))
    assert "crop:" in refusal(*steps(first, "gauss5"), "--region=9x9+0+0", "a.png", "b.png")


@pytest.mark.parametrize("format", ["PPM", "PNG"])
def test_each_frame_of_a_stream_gets_its_own_size(format):
    sizes = {(90, 60): (30, 20), (20, 10): (20, 10), (300, 900): (10, 30)}
    frames = {size: random_pixels(*size, 3) for size in sizes}
    stream = b"".join(file_bytes(frame, format) for frame in frames.values())
    expected = b"".join(file_bytes(resized(frames[old], new), "PPM") for old, new in sizes.items())
    assert gpufilter("-k", "fit:30", "-fpnm", "-", "-", input=stream * 2).stdout == expected * 2


def test_raw_frames():
    result = gpufilter("-k", "fit:40", "--raw=83x51:rgb", "-", "-", input=PIXELS.tobytes() * 3)
    assert result.stdout == resized(PIXELS, (40, 25)).tobytes() * 3


def test_a_batch_goes_on_past_a_picture_that_a_crop_misses():
    Path("large.png").write_bytes(file_bytes(PIXELS))
    Path("small.png").write_bytes(file_bytes(PIXELS[:9, :9]))
    arguments = [*steps("crop:40x40+10+10", "fit:20"), "-dout", "--report=-"]
    lines = gpufilter(*arguments, "small.png", "large.png", status=1).stdout.splitlines()
    rows = {row["input"]: row for row in map(json.loads, lines)}
    assert rows["small.png"]["status"] == "failed" and "outside" in rows["small.png"]["error"]
    assert rows["large.png"]["status"] == "ok" and rows["large.png"]["variant"]
    assert np.array_equal(pixels_of("out/large.png"), resized(PIXELS[10:50, 10:50], (20, 20)))


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [
        (["-kresize:900000x900000"], b"--max-pixels"),
        (["-kresize:900000x900000", "-kcrop:5"], b"--max-pixels"),
        (["-kresize:100x100", "--max-pixels=9999"], b"--max-pixels"),
        (["-kcover:1000000"], b"1000000"),
        (["-kresize:70000x2", "-fjpeg"], b"65500"),
    ],
)
def test_limits_hold_for_every_result(arguments, limit):
    result = gpufilter(*arguments, "-", "out", input=file_bytes(PIXELS), status=1, timeout=20)
    assert limit in result.stderr and not Path("out").exists()


ADVICE = {
    "fit:1600px": "fit:1600?",
    "resize:800px x 600px": "resize:800x600?",
    "resize:800*600": "resize:800x600?",
    "resize:800,600": "resize:800x600?",
    "resize:(800, 600)": "resize:800x600?",
    "resize:800:600": "resize:800x600?",
    "resize:800:-1": "resize:800x?",
    "resize:-2:600": "resize:x600?",
    "resize:800xauto": "resize:800x?",
    "resize:0x600": "resize:x600?",
    "resize:800x600>": "fit:800x600?",
    "resize:800x600^": "cover:800x600?",
    "fit:800x600!": "resize:800x600?",
    "resize:0.5": "resize:50%?",
    "resize:1/4,box": "resize:25%,box?",
    "resize:1.5x": "resize:150%?",
    "fit:50%": "resize:50%?",
    "crop:100,100": "crop:100x100?",
    "fit:1600,cubic": "fit:1600,bicubic?",
    "fit:1600:area": "fit:1600,box?",
    "fit:1600,method=linear": "fit:1600,bilinear?",
    "resize=800x600": "resize:800x600?",
    "fit1600": "fit:1600?",
    "thumbnail:200": "did you mean fit?",
    "scale:50%": "did you mean resize?",
    "centercrop:224": "did you mean crop?",
    "800x600": "resize:, fit:, cover: or crop:",
    "resize:800": "resize:800x is the width",
    "resize": "resize:WxH",
    "resize:0%": "resize:50%",
    "resize:800x600<": "resize:WxH",
    "resize:2000000x1": "1000000",
    "fit:0": "fit:N or fit:WxH",
    "fit:1600.5": "whole pixels",
    "fit:1,600": "no commas",
    "fit:10,cubicle": "lanczos, bicubic, bilinear, box or nearest",
    "fit:1600,unsharp": "a -k of its own",
    "fit:1600,box,unsharp": "a -k of its own",
    "crop:16:9": "crop:WxH+X+Y",
    "crop:50%": "crop:WxH+X+Y",
    "crop:10,10,90,90": "crop:WxH+X+Y",
    "crop:5+1": "WxH+X+Y",
}


@pytest.mark.parametrize("step", ADVICE)
def test_a_bad_size_is_shown_its_spelling(step):
    Path("a.png").write_bytes(file_bytes(PIXELS))
    assert ADVICE[step] in refusal("-k", step, "a.png", "b.png")


def test_a_step_given_as_an_option_is_shown_its_spelling():
    assert "-k resize:WxH" in refusal("--resize=800x600", "a.png", "b.png")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("fit:300x200,box", ["300 x 200", "method box"]),
        ("fit:x200", ["height of 200", "method lanczos"]),
        ("resize:300x", ["width of 300"]),
        ("crop:30x20+4+5", ["30 x 20", "column 4 and row 5"]),
    ],
)
def test_show_describes_the_step(step, words):
    text = gpufilter("--show", step).stdout.decode()
    assert all(each in text for each in [*words, "not a kernel file"])


def test_list_has_the_steps_and_methods():
    text = gpufilter("--list").stdout.decode()
    assert all(each in text for each in ["\nresize:", "\nfit:", "\ncover:", "\ncrop:", *METHODS])


def test_verbose_tells_both_sizes_as_displayed():
    file, _ = turned(PIXELS, 6)
    assert b"51x83 rgb to 25x40" in gpufilter("-v", "-kfit:40", "-", "-", input=file).stderr
