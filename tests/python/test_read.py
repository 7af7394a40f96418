"""read() into host memory."""

import io
import mmap
import os
import re
import subprocess
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from PIL import Image, ImageOps
from samples import (
    IGNORE_CMYK,
    PROGRAM,
    Foreign,
    assert_same,
    by_pillow,
    by_program,
    converted,
    encoded,
    noise,
    resized,
    run_python,
    scene,
    varied_files,
    with_xmp,
)

pytestmark = IGNORE_CMYK

FILES = varied_files()
JPEG, PNG = FILES["sampling-2.jpg"], FILES["RGB.png"]


@pytest.mark.parametrize("name", FILES)
def test_the_pixels_are_pillows(name):
    expected = by_pillow(FILES[name])
    assert_same(gpufilter.read(FILES[name]), expected)
    smaller = resized(expected, 40, 30, Image.BICUBIC)
    assert_same(gpufilter.read(FILES[name], "resize:40x30,bicubic"), smaller)


@pytest.mark.parametrize("name", FILES)
def test_grey_is_the_luma_of_those(name):
    luma = (np.asarray(by_pillow(FILES[name])) @ [299, 587, 114] + 500) // 1000
    assert_same(gpufilter.read(FILES[name], gray=True), luma[..., None])
    assert_same(gpufilter.read(FILES[name], gray=True, axes="HW"), luma)


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
@pytest.mark.parametrize(
    ("stated", "orientation"),
    [
        ({"attributes": 'tiff:Orientation="6"'}, 6),
        ({"elements": "<tiff:Orientation>7</tiff:Orientation>"}, 7),
        ({"attributes": 'tiff:Orientation="9"'}, 1),
        ({"elements": "<tiff:Orientation></tiff:Orientation>"}, 1),
        ({"attributes": 'tiff:Orientation="6"', "orientation": 1}, 1),
        ({"attributes": 'tiff:Orientation="6"', "orientation": 3}, 3),
    ],
)
def test_xmp_turns_a_picture_unless_exif_has_an_orientation(format, stated, orientation):
    image = scene(21, 13)
    expected = by_pillow(encoded(image, format, orientation))
    assert_same(gpufilter.read(with_xmp(image, format, **stated)), expected)


def test_options_are_the_programs():
    flags = "-kgauss:2", "--border=wrap", "--linear", "--region=30x20+0+5"
    expected = by_program(np.asarray(by_pillow(JPEG)), *flags)
    result = gpufilter.read(JPEG, "gauss:2", border="wrap", linear=True, region="30x20+0+5")
    assert_same(result, expected)


def test_each_way_to_give_a_file():
    path = Path("caf\u00e9 \udcff.jpg")
    path.write_bytes(JPEG)
    with path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        sparse = np.repeat(np.frombuffer(JPEG, np.uint8), 2)[::2]
        ways = [
            path,
            str(path),
            JPEG,
            bytearray(JPEG),
            memoryview(b"  " + JPEG)[2:],
            sparse,
            mapped,
        ]
        for file in *ways, opened, io.BytesIO(JPEG):
            assert_same(gpufilter.read(file), by_pillow(JPEG))
        assert_same(gpufilter.read([*ways, io.BytesIO(JPEG)]), [by_pillow(JPEG)] * 8)


def test_bytes_in_another_librarys_array():
    tensor = Foreign(np.frombuffer(JPEG, np.uint8).copy())
    tensor.ndim = 1
    assert_same(gpufilter.read(tensor), by_pillow(JPEG))
    assert_same(gpufilter.read([tensor, tensor]), [by_pillow(JPEG)] * 2)


@pytest.mark.parametrize("stack", [False, True])
def test_pipes_by_their_names(stack):
    pipes = [os.pipe() for _ in range(2)]
    for _, writing in pipes:
        os.write(writing, JPEG)
        os.close(writing)
    images = gpufilter.read([f"/dev/fd/{reading}" for reading, _ in pipes], stack=stack)
    assert_same(list(images), [by_pillow(JPEG)] * 2)
    for reading, _ in pipes:
        os.close(reading)


def test_a_grey_out_needs_no_channel_axis():
    expected = gpufilter.read([JPEG, PNG], gray=True, stack=True)[..., 0]
    assert_same(gpufilter.read([JPEG, PNG], gray=True, out=np.empty_like(expected)), expected)
    assert_same(gpufilter.read(PNG, gray=True, out=np.empty_like(expected[1])), expected[1])


def test_each_way_to_give_several():
    Path("a.png").write_bytes(PNG)
    for files in ("a.png",), Path().glob("*.png"), np.array(["a.png"]), np.array(["a.png"], object):
        assert_same(gpufilter.read(files), [by_pillow(PNG)])
    assert gpufilter.read([]) == []


@pytest.mark.parametrize("threads", [1, 5])
def test_a_list_keeps_its_order(threads):
    files = list(FILES.values())
    assert_same(gpufilter.read(files, threads=threads), [by_pillow(file) for file in files])


@pytest.mark.parametrize("axes", ["NHWC", "NCHW", "WCNH"])
def test_a_batch(axes):
    files = list(FILES.values())
    expected = np.stack([resized(by_pillow(file), 24, 20, Image.BILINEAR) for file in files])
    expected = expected.transpose(["NHWC".index(axis) for axis in axes])
    batch = gpufilter.read(files, "resize:24x20,bilinear", stack=True, axes=axes)
    assert_same(batch, expected)
    assert batch.flags.c_contiguous
    out = np.empty(batch.shape[::-1], np.uint8).T
    assert gpufilter.read(files, "resize:24x20,bilinear", axes=axes, out=out) is out
    assert_same(out, expected)


def test_one_file_in_planes_or_as_a_batch():
    expected = np.asarray(by_pillow(JPEG))
    assert_same(gpufilter.read(JPEG, axes="CHW"), expected.transpose(2, 0, 1))
    assert_same(gpufilter.read(JPEG, stack=True), expected[None])


def test_out_is_one_array_or_a_list():
    files = [JPEG, FILES["turned-6.jpg"]]
    out = [np.empty((61, 83, 3), np.uint8), np.empty((83, 61, 3), np.uint8)[::-1]]
    assert gpufilter.read(files, out=out) is out
    assert_same(out, [by_pillow(file) for file in files])
    assert gpufilter.read(PNG, out=out[0]) is out[0]
    assert_same(out[0], by_pillow(PNG))


def test_a_batch_of_two_sizes_names_the_file_and_the_cure():
    Path("other.png").write_bytes(encoded(scene(20, 10), "PNG"))
    with pytest.raises(ValueError, match=r"other\.png: .*20x10.*cover.*crop"):
        gpufilter.read([JPEG, PNG, "other.png"], stack=True)


BAD_FILES = {
    "empty": b"",
    "text": b"These are no pixels.",
    "half a JPEG": JPEG[: len(JPEG) // 2],
    "half a PNG": PNG[: len(PNG) // 2],
    "huge": b"P5 1000000 1000000 255 ",
}


@pytest.mark.parametrize("stack", [False, True])
@pytest.mark.parametrize("data", BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_named(data, stack):
    Path("bad").write_bytes(data)
    with pytest.raises(OSError, match="'bad'") as caught:
        gpufilter.read([JPEG, PNG, Path("bad"), JPEG], stack=stack)
    assert caught.value.filename == "bad"
    with pytest.raises(OSError, match=re.escape("files[1]")):
        gpufilter.read([JPEG, data], stack=stack)
    assert_same(gpufilter.read([JPEG]), [by_pillow(JPEG)])


@pytest.mark.parametrize(
    ("path", "exception"),
    [("absent", FileNotFoundError), (".", IsADirectoryError), ("a.png/b", NotADirectoryError)],
)
def test_the_systems_causes_have_their_classes(path, exception):
    Path("a.png").write_bytes(PNG)
    with pytest.raises(exception) as caught:
        gpufilter.read(["a.png", path])
    assert caught.value.filename == path


@pytest.mark.parametrize("has_out", [False, True])
def test_errors_take_the_places_of_bad_files(has_out):
    files = ["absent", JPEG, BAD_FILES["half a PNG"], BAD_FILES["text"], PNG]
    steps = [None, "crop:9", None, None, "resize:9x9"]
    out = list(noise(5, 9, 9, 3)) if has_out else None
    results = gpufilter.read(files, steps, "crop:9", errors="return", out=out)
    types = FileNotFoundError, np.ndarray, OSError, OSError, np.ndarray
    assert tuple(map(type, results)) == types
    assert [results[n].filename for n in (2, 3)] == ["<bytes of files[2]>", "<bytes of files[3]>"]
    assert_same(results[1::3], [gpufilter.read(files[n], steps[n]) for n in (1, 4)])
    assert not has_out or results[4] is out[4]
    assert isinstance(gpufilter.read("absent", errors="return"), FileNotFoundError)


@pytest.mark.parametrize("stack", [False, True])
def test_a_warning_names_its_file_and_its_caller_once(stack):
    Path("ink.jpg").write_bytes(FILES["cmyk.jpg"])
    with pytest.warns(UserWarning) as caught:
        gpufilter.read(["ink.jpg", JPEG, FILES["cmyk.jpg"]], stack=stack)
        gpufilter.read(["absent", "ink.jpg"], errors="return")
    names = [str(warning.message).partition(": CMYK")[0] for warning in caught]
    assert names == ["ink.jpg", "<bytes of files[2]>", "ink.jpg"]
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("name", FILES)
def test_modes_with_alpha_keep_or_add_it(name):
    with Image.open(io.BytesIO(FILES[name])) as image:
        expected = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    assert_same(gpufilter.read(FILES[name], mode="RGBA"), expected)
    luma = gpufilter.read(FILES[name], mode="L")
    assert_same(luma, gpufilter.read(FILES[name], gray=True))
    assert_same(gpufilter.read(FILES[name], mode="LA"), np.dstack([luma, expected[..., 3]]))


@pytest.mark.parametrize("name", ["RGBA.png", "LA.png", "RGB.png", "turned.png"])
@pytest.mark.parametrize("colour", ["#20c0ff", (32, 192, 255)], ids=str)
def test_a_background_flattens_after_the_steps(name, colour):
    flat = converted(FILES[name], "-kfit:30", "-fppm", "--background=#20c0ff")
    assert_same(gpufilter.read(FILES[name], "fit:30", background=colour), by_pillow(flat))


def test_a_page():
    pages = [scene(20 + n, 10, seed=n) for n in range(3)]
    book = encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    assert_same(gpufilter.read(book), pages[0])
    assert_same(gpufilter.read(book, page=3), pages[2])


@pytest.mark.filterwarnings("ignore:.*8 bits")
def test_a_range():
    levels = noise(4, 5)
    deep = b"P5 5 4 65535 " + (levels.astype(int) * 4 + 7).astype(">u2").tobytes()
    for given in (7, 1027), "7,1027":
        assert_same(gpufilter.read(deep, range=given, gray=True, axes="HW"), levels)


def test_floating_point_needs_a_range_to_be_read_but_not_to_be_described():
    Image.fromarray(np.float32([[-2, -1, 3]])).save("floats.tif")
    assert gpufilter.info("floats.tif") == (3, 1, "tiff", "L", 1)
    with pytest.raises(OSError, match="range='auto'"):
        gpufilter.read("floats.tif")
    with pytest.warns(UserWarning, match="rounded to 8"):
        levels = gpufilter.read("floats.tif", range="auto", gray=True, axes="HW")
    assert levels.tolist() == [[0, 51, 255]]


def test_memory_does_not_follow_a_huge_picture():
    command = [PROGRAM, "--raw=12000x12000:gray", "-z1", "-", "huge.tif"]
    subprocess.run(command, input=bytes(12000**2), check=True)
    code = """if True:
        import gpufilter
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        before = peak()
        print(gpufilter.read("huge.tif", "fit:100", threads=2).size, peak() - before)
    """
    samples, kilobytes = map(int, run_python(code).split())
    assert samples == 100 * 100 * 3 and kilobytes * 1024 < 12000**2 / 2


@pytest.mark.parametrize(
    ("files", "options", "exception", "words"),
    [
        (3, {}, TypeError, "not int"),
        ([JPEG, None], {}, TypeError, "not NoneType"),
        (io.StringIO("text"), {}, TypeError, "binary file"),
        ([noise(4, 4, 3)], {}, TypeError, "not ndarray"),
        ("a\0.png", {}, ValueError, "null character"),
        ([], {"stack": True}, ValueError, "no files"),
        ([JPEG], {"axes": "NCHW"}, ValueError, "stack=True"),
        ([JPEG], {"axes": "CHW", "stack": True}, ValueError, "stack=True"),
        (JPEG, {"axes": "HW"}, ValueError, "gray=True"),
        (JPEG, {"out": noise(61, 80, 3)}, ValueError, "83x61"),
        (JPEG, {"out": noise(61, 83, 4)}, ValueError, "out has 4 channels, but the result has 3"),
        (io.TextIOWrapper(io.BytesIO(PNG)), {}, TypeError, "binary file"),
        (JPEG, {"out": np.broadcast_to(noise(3), (61, 83, 3))}, ValueError, "read-only"),
        (JPEG, {"out": [noise(61, 83, 3)]}, TypeError, "one array"),
        ([JPEG], {"out": noise(2, 61, 83, 3)}, ValueError, "2 items for 1 files"),
        (JPEG, {"mode": "P"}, ValueError, "choose from L, LA, RGB, RGBA"),
        (JPEG, {"mode": "RGBA", "gray": True}, ValueError, "'L' or 'LA'"),
        (JPEG, {"mode": "LA", "axes": "HW"}, ValueError, "without alpha"),
        (JPEG, {"errors": "skip"}, ValueError, "'raise' or 'return'"),
        ([JPEG], {"errors": "return", "stack": True}, ValueError, "needs a list"),
        (JPEG, {"page": 0}, ValueError, "from 1 up"),
        (JPEG, {"page": 1.0}, TypeError, "page must be a str or an int, not float"),
        (JPEG, {"background": (0, 0, 256)}, ValueError, "from 0 to 255"),
        (JPEG, {"max_pixels": 100}, OSError, "; max_pixels= changes it"),
        (JPEG, {"max_pixel": 100}, TypeError, "max_pixel"),
        ([JPEG], {"out": []}, ValueError, "0 arrays for 1"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_a_mistake_is_named(files, options, exception, words):
    with pytest.raises(exception, match=re.escape(words)):
        gpufilter.read(files, **options)
