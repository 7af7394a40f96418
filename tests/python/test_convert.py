"""convert(), encode() and info(), against the command."""

import contextlib
import ctypes
import gc
import io
import os
import re
import subprocess
import threading
import warnings
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from samples import (
    PROGRAM,
    Foreign,
    assert_same,
    by_pillow,
    converted,
    encoded,
    noise,
    scene,
    varied_files,
)

FILES = varied_files()
JPEG, PNG, ALPHA = FILES["turned-6.jpg"], FILES["RGB.png"], FILES["RGBA.png"]
BOOK = encoded(scene(20, 10), "TIFF", save_all=True, append_images=[scene(8, 9)])
DEEP = b"P5 5 4 65535 " + (noise(4, 5).astype(int) * 4).astype(">u2").tobytes()
GAMMA_OF_1 = PngImagePlugin.PngInfo()
GAMMA_OF_1.add(b"gAMA", (100000).to_bytes(4, "big"))
LINEAR = encoded(scene(20, 10), "PNG", pnginfo=GAMMA_OF_1)
LARGE = [encoded(Image.fromarray(noise(300, 200 + n, 3, seed=n)), "PPM") for n in range(6)]


def flags_of(options):
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]


@pytest.mark.filterwarnings("ignore:<bytes of")
@pytest.mark.parametrize(
    ("file", "options"),
    [
        (JPEG, {}),
        (JPEG, {"quality": 40, "subsample": 444, "strip": True, "codec": "cpu"}),
        (JPEG, {"progressive": True}),
        (FILES["turned-by-xmp.png"], {"metadata": "rights"}),
        (JPEG, {"region": "30x20+5+7", "grow": "25%"}),
        (JPEG, {"optimize": True, "region": "30x20+5+7", "border": "wrap", "linear": True}),
        (JPEG, {"format": "png", "compression": 0}),
        (JPEG, {"format": "tiff", "gray": True, "bilevel": True}),
        (ALPHA, {"format": "webp", "lossless": True, "alpha": "straight"}),
        (ALPHA, {"format": "jpeg", "background": "#102030"}),
        (LINEAR, {"srgb": True}),
        (LINEAR, {"format": "avif", "quality": 30}),
        (BOOK, {}),
        (BOOK, {"format": "png", "page": 2}),
        (DEEP, {"range": "0,1023"}),
        (noise(2, 4, 5, 3).tobytes(), {"raw": "5x4:rgb"}),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_the_bytes_are_the_commands(file, options):
    expected = converted(file, "-kgauss5", *flags_of(options))
    assert gpufilter.convert(file, "gauss5", **options) == expected
    if "region" not in options:  # which needs a step
        expected = converted(file, *flags_of(options))
        assert gpufilter.convert([io.BytesIO(file)], **options) == [expected]


def test_read_converts_colours_only_if_it_is_asked_to():
    assert_same(gpufilter.read(LINEAR), scene(20, 10))
    result = gpufilter.read(LINEAR, srgb=True)
    assert_same(result, Image.open(io.BytesIO(converted(LINEAR, "--srgb"))))
    assert result.mean() > np.mean(scene(20, 10)) + 20


@pytest.mark.parametrize("format", ["gif", "bmp"])
def test_a_format_that_is_only_read_becomes_png(format):
    file = encoded(scene(20, 10), format)
    assert gpufilter.info(file).format == format
    assert gpufilter.info(gpufilter.convert(file)).format == "png"
    with pytest.raises(ValueError, match="cannot write"):
        gpufilter.convert(file, out=f"out.{format}")


def test_none_and_false_are_no_options():
    assert gpufilter.convert(JPEG, quality=None, progressive=False) == converted(JPEG)


def test_a_step_for_each_file():
    expected = [converted(JPEG, "-kfit:20", "-kunsharp"), converted(PNG, "-kunsharp")]
    assert gpufilter.convert([JPEG, PNG], ["fit:20", None], "unsharp") == expected
    assert gpufilter.convert([]) == gpufilter.convert([], out=[]) == []


def test_files_are_written_kept_and_dated():
    Path("in.jpg").write_bytes(JPEG)
    os.utime("in.jpg", (1e9, 1e9))
    out = ["a.png", Path("b.jpg")]
    assert gpufilter.convert(["in.jpg", PNG], "fit:20", out=out, preserve_date=True) == out
    assert Path("a.png").read_bytes() == converted(JPEG, "-kfit:20", "-fpng")
    assert Path("b.jpg").read_bytes() == converted(PNG, "-kfit:20", "-fjpeg")
    assert os.stat("a.png").st_mtime == 1e9
    assert gpufilter.convert([PNG] * 2, out=["a.png", "-"], no_clobber=True) == [None, "-"]
    assert Path("-").read_bytes() == converted(PNG) != Path("a.png").read_bytes()


def test_a_loss_in_place_needs_force():
    Path("book.tif").write_bytes(BOOK)
    with pytest.raises(OSError, match="pass force=True"):
        gpufilter.convert("book.tif", out="book.tif", page=2)
    assert Path("book.tif").read_bytes() == BOOK
    assert gpufilter.convert("book.tif", out="book.tif", page=2, force=True) == "book.tif"
    assert gpufilter.info("book.tif") == (8, 9, "tiff", "RGB", 1)


def test_a_bad_file_leaves_no_output_and_spares_the_rest():
    files, out = [PNG[:-900], PNG, PNG], ["cut.png", "absent/a.png", "good.png"]
    with pytest.raises(OSError, match=re.escape("files[0]")):
        gpufilter.convert(files, out=out)
    assert os.listdir() == ["good.png"]
    cut, absent, good = gpufilter.convert(files, out=out, errors="return")
    assert (type(cut), type(absent), good) == (OSError, FileNotFoundError, "good.png")
    assert absent.filename2 == "absent/a.png"


def test_warnings_are_the_commands():
    header = b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 65535\nTUPLTYPE CMYK\nENDHDR\n"
    Path("deep.pam").write_bytes(header + b"abcdefgh")
    Path("ink.jpg").write_bytes(FILES["cmyk.jpg"])
    names = ["deep.pam", "ink.jpg"]
    command = [PROGRAM, "-j1", "-fpng", "-d", "out", *names]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    expected = [re.sub("^gpufilter: |warning: ", "", line) for line in said.splitlines()]
    with pytest.warns(UserWarning) as caught:
        gpufilter.convert(names, format="png")
    assert [str(warning.message) for warning in caught] == expected and len(expected) >= 3
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("caller", ["main", "other", "main, with no thread to be had"])
def test_large_outputs_are_filled_by_the_librarys_threads(caller, monkeypatch):
    sizes, new_bytes, results = [], gpufilter._jobs._new_bytes, []

    def spy(data, size):
        if data is None:
            assert threading.current_thread() is not threading.main_thread()
            sizes.append(size)
        return new_bytes(data, size)

    def work():
        results.extend(gpufilter.convert([*LARGE, LARGE[0][:-1]], "sobel", errors="return"))

    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(gpufilter._jobs, "_new_bytes", spy)
    if caller == "other":
        (thread := threading.Thread(target=work)).start()
        thread.join()
    else:
        if caller != "main":
            monkeypatch.setattr(threading.Thread, "start", refuse)
        work()
    assert isinstance(results.pop(), OSError)
    assert results == [converted(file, "-ksobel") for file in LARGE]
    assert sorted(sizes) == (list(map(len, results)) if "," not in caller else [])


def test_an_output_that_cannot_be_allocated_is_a_memory_error(monkeypatch):
    new_bytes = gpufilter._jobs._new_bytes
    monkeypatch.setattr(gpufilter._jobs, "_new_bytes", lambda data, _: new_bytes(data, 2**62))
    for files in LARGE, PNG:
        with pytest.raises(MemoryError):
            gpufilter.convert(files, errors="return")


class HeapInfo(ctypes.Structure):
    _fields_ = [("_", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t)]
    _fields_ += [("__", ctypes.c_size_t * 2), ("used", ctypes.c_size_t * 3)]


@pytest.mark.parametrize("files", [LARGE, [PNG] * 6], ids=["large", "small"])
@pytest.mark.parametrize("last", [PNG, PNG[:-900], FILES["cmyk.jpg"]], ids=["ok", "bad", "warns"])
def test_no_path_leaks_its_outputs(files, last):
    heap_info = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("needs mallinfo2")
    heap_info.restype = HeapInfo

    def bytes_in_use_after(calls):
        for _ in range(calls):
            with warnings.catch_warnings(), contextlib.suppress(OSError, UserWarning):
                warnings.simplefilter("error")
                gpufilter.convert([*files, last], format="png", threads=1)
        gc.collect()
        return heap_info().mapped + heap_info().used[0]

    before = bytes_in_use_after(3)
    assert bytes_in_use_after(20) - before < 4 * sum(map(len, files))


@pytest.mark.parametrize(
    ("files", "options", "exception", "words"),
    [
        (JPEG, {"qualty": 70}, TypeError, "convert() got an unexpected keyword argument 'qualty'"),
        (JPEG, {"keep_alpha": True}, TypeError, "keep_alpha"),
        (JPEG, {"quality": 0}, ValueError, "from 1 to 100"),
        (JPEG, {"quality": True}, TypeError, "quality must be a str or an int, not bool"),
        (JPEG, {"format": "doc"}, ValueError, "png, jpeg"),
        (JPEG, {"format": "jpeg", "lossless": True}, ValueError, "cannot be lossless"),
        (JPEG, {"format": "pgm"}, OSError, ", or pass gray=True"),
        (JPEG, {"format": "pbm"}, ValueError, ", or pass bilevel=True"),
        (BOOK, {"format": "png"}, OSError, "choose one with page="),
        (b"1234", {"raw": "3x1:gray"}, OSError, "raw= has the wrong size"),
        (JPEG, {"codec": "gpu", "device": "cpu"}, ValueError, "the codec 'gpu'"),
        (JPEG, {"region": "9x9+0+0"}, ValueError, "would hide nothing"),
        (JPEG, {"out": "a.doc"}, ValueError, "cannot write a .doc"),
        (JPEG, {"out": ["a.png"]}, TypeError, "out must be a path"),
        ([JPEG], {"out": "a.png"}, TypeError, "out must be a list"),
        ([JPEG], {"out": []}, ValueError, "0 paths for 1"),
        ([JPEG] * 2, {"out": ["a.png", "./a.png"], "errors": "return"}, ValueError, "also the"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_and_writes_nothing(files, options, exception, words):
    with pytest.raises(exception, match=re.escape(words)):
        gpufilter.convert(files, **options)
    assert not os.listdir()


def test_an_open_file_is_not_replaced_with_less():
    Path("book.tif").write_bytes(BOOK)
    with open("book.tif", "rb") as file, pytest.raises(OSError, match="other pages are left out"):
        gpufilter.convert(file, page=1, out="book.tif")
    assert Path("book.tif").read_bytes() == BOOK
    Path("packed").write_bytes(b"header" + JPEG)
    with open("packed", "rb") as file:
        file.seek(6)
        gpufilter.convert(file, out="a.jpg")
    assert Path("a.jpg").read_bytes() == gpufilter.convert(JPEG)


@pytest.mark.filterwarnings("ignore:images")
@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "tiff", "pnm"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_encode_gives_the_commands_bytes_from_any_axes(format, channels):
    batch = noise(3, 21, 34, channels)
    files = [encoded(Image.fromarray(image.squeeze()), "PNG") for image in batch]
    expected = [converted(file, f"-f{format}", "-q70") for file in files]
    for images, axes in (
        (batch, None),
        (list(batch), None),
        ([Foreign(batch[0]), batch[1:]], None),
        (batch.transpose(0, 3, 1, 2).copy(), "NCHW"),
        (batch[::-1, ::-1].copy()[::-1, ::-1].transpose(2, 3, 0, 1), "WCNH"),
    ):
        assert gpufilter.encode(images, format, quality=70, axes=axes) == expected
    assert gpufilter.encode(batch[1].squeeze(), format=format, quality=70) == expected[1]


def test_encode_takes_steps_and_writes_files():
    batch = noise(2, 21, 34, 3)
    assert gpufilter.encode(batch, "png", ["crop:5", None], out=["a", "b"]) == ["a", "b"]
    assert_same(gpufilter.read(["a", "b"]), [gpufilter.apply(batch[0], "crop:5"), batch[1]])
    assert gpufilter.encode(batch[:0], "png") == gpufilter.encode([], "png") == []
    with pytest.raises(FileNotFoundError):
        gpufilter.encode(batch[0], "png", out="absent/a")
    with pytest.raises(TypeError, match="encode.*'page'"):
        gpufilter.encode(batch, "png", page=1)
    with pytest.raises(TypeError, match="format must be a str"):
        gpufilter.encode(batch, None)
    with pytest.raises(TypeError, match="uint8"):
        gpufilter.encode(batch / 2, "png")


@pytest.mark.filterwarnings("error")
def test_info():
    infos = dict(zip(FILES, gpufilter.info(FILES.values()), strict=True))
    for name, about in infos.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert (about.height, about.width, 3) == gpufilter.read(FILES[name]).shape
        assert (about.format, about.pages) == ("png" if name.endswith("png") else "jpeg", 1)
    names = "L.png", "LA.png", "palette.png", "palette-key.png", "cmyk.jpg"
    assert [infos[name].mode for name in names] == ["L", "LA", "RGB", "RGBA", "CMYK"]
    assert gpufilter.info(DEEP) == (5, 4, "pnm", "L", 1)


def test_info_counts_pages():
    assert gpufilter.info(BOOK, page=2)[:2] == (8, 9)
    assert gpufilter.info(BOOK) == gpufilter.Info(20, 10, "tiff", "RGB", 2)


def test_info_reads_only_the_header():
    absent, cut = gpufilter.info(["absent", PNG[:200]], errors="return")
    assert isinstance(absent, FileNotFoundError) and cut[:2] == by_pillow(PNG).size
    with pytest.raises(OSError, match="max_pixels"):
        gpufilter.info(b"P5 100000 100000 255 ")
    assert gpufilter.info(b"P5 100000 100000 255 ", max_pixels=10**10).width == 100000


def test_a_file_whose_own_format_cannot_take_the_options_fails_alone():
    png = gpufilter.convert(JPEG, format="png")
    refused, converted = gpufilter.convert([JPEG, png], lossless=True, errors="return")
    assert isinstance(refused, OSError) and "cannot be lossless" in str(refused)
    assert converted == gpufilter.convert(png, lossless=True)


def test_an_array_too_large_for_the_format_is_a_wrong_argument():
    with pytest.raises(ValueError, match="65500"):
        gpufilter.encode(np.zeros((1, 70000), np.uint8), "jpeg")
