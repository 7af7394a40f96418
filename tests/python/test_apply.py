"""apply() on numpy arrays."""

import itertools
import re
import subprocess
import sys
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from PIL import Image
from samples import (
    PROGRAM,
    assert_same,
    by_program,
    noise,
    resized,
    run_manual,
    run_python,
    why_no_gpu,
)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("steps", "options", "flags"),
    [
        (["gauss:2"], {}, []),
        (["median:3", "unsharp"], {"border": "reflect101"}, ["--border=reflect101"]),
        (["gauss5"], {"alpha": "straight", "linear": True}, ["--alpha=straight", "--linear"]),
        (["sobel"], {"gray": True}, ["--gray"]),
        (["box:5"], {"region": "9x8+3+4"}, ["--region=9x8+3+4"]),
        (
            ["box:5"],
            {"region": ["9x8+3+4", "5x5+30+20"]},
            ["--region=9x8+3+4", "--region=5x5+30+20"],
        ),
        (["cover:20,bilinear", "crop:17x15"], {}, []),
    ],
)
def test_steps_and_options_are_the_programs(channels, steps, options, flags):
    image = noise(37, 53, channels)
    expected = by_program(image, *(f"-k{step}" for step in steps), *flags)
    assert_same(gpufilter.apply(image, *steps, **options), expected)


def test_no_steps_make_a_copy():
    image = noise(5, 6, 3)
    result = gpufilter.apply(image)
    assert_same(result, image)
    assert not np.shares_memory(result, image)


def test_the_usual_axes():
    batch = noise(3, 20, 30, 3)
    expected = np.stack([by_program(image, "-kgauss5") for image in batch])
    assert_same(gpufilter.apply(batch, "gauss5"), expected)
    assert_same(gpufilter.apply(batch[1], "gauss5"), expected[1])
    assert_same(gpufilter.apply(batch[1, ..., 2], "gauss5"), expected[1, ..., 2])
    assert_same(gpufilter.apply(batch[..., 2], "gauss5", axes="NHW"), expected[..., 2])
    assert gpufilter.apply(batch[:0], "resize:7x5").shape == (0, 5, 7, 3)


@pytest.mark.parametrize("channels", [3, 4])
def test_every_order_of_axes_and_of_memory(channels):
    batch, steps = noise(2, 11, 14, channels), ["emboss", "resize:9x7"]
    expected = np.stack([by_program(image, "-kemboss", "-kresize:9x7") for image in batch])
    orders = list(itertools.permutations(range(4)))
    for named, stored in itertools.product(orders, orders):
        source = batch.transpose(stored).copy().transpose(np.argsort(stored)).transpose(named)
        result = gpufilter.apply(source, *steps, axes="".join("NHWC"[i] for i in named))
        assert_same(result, expected.transpose(named))
        assert result.transpose(np.argsort(named)).transpose(stored).flags.c_contiguous


VIEWS = {
    "upside down": lambda image: image[::-1],
    "mirrored": lambda image: image[:, ::-1],
    "BGR": lambda image: image[..., ::-1],
    "sparse": lambda image: image[3::2, 1::3],
    "two channels": lambda image: image[..., 1:],
    "one row": lambda image: image[4:5],
    "one column": lambda image: image[:, 4:5],
    "transposed": lambda image: image.transpose(1, 0, 2),
    "repeated rows": lambda image: np.broadcast_to(image[0], image.shape),
    "repeated channels": lambda image: np.broadcast_to(image[..., :1], image.shape),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_read_only_views(view):
    image = noise(31, 45, 3)
    image.flags.writeable = False
    assert_same(gpufilter.apply(view(image), "emboss"), by_program(view(image), "-kemboss"))


def test_a_broadcast_source_gives_an_ordinary_result():
    batch = np.broadcast_to(noise(8, 9, 3), (4, 8, 9, 3))
    assert gpufilter.apply(batch, "gauss5").flags.c_contiguous


def test_out_may_be_any_view_and_nothing_else_is_written():
    image, canvas = noise(10, 12, 3), noise(4, 30, 40, seed=1)
    expected = canvas.copy()
    out, part = (a[:3, 25:5:-2, 7:19].transpose(1, 2, 0) for a in (canvas, expected))
    part[:] = by_program(image, "-kemboss")
    assert gpufilter.apply(image, "emboss", out=out) is out
    assert_same(canvas, expected)


def test_lists():
    images = [noise(20 + 7 * i, 90 - 9 * i, 1 + i % 4, seed=i) for i in range(8)]
    expected = [by_program(image, "-kgauss:1.5") for image in images]
    assert_same(gpufilter.apply(images, "gauss:1.5"), expected)
    assert_same(gpufilter.apply(tuple(images[:1]), "gauss:1.5"), expected[:1])
    assert gpufilter.apply([], "gauss:1.5") == []
    out = [np.empty_like(image) for image in images]
    assert gpufilter.apply(images, "gauss:1.5", out=out) is out
    assert_same(out, expected)


def test_a_list_into_a_batch_is_resized_as_by_pillow():
    images = [noise(20 + 7 * i, 90 - 9 * i, 3, seed=i) for i in range(5)]
    batch = np.empty((5, 16, 24, 3), np.uint8)
    assert gpufilter.apply(images, "resize:24x16,bicubic", out=batch) is batch
    assert_same(list(batch), [resized(Image.fromarray(i), 24, 16, Image.BICUBIC) for i in images])


@pytest.mark.parametrize(
    "options",
    [{"threads": 1}, {"threads": 7}, {"variant": "scalar"}, {"device": "cpu"}, {"device": "auto"}],
    ids=str,
)
def test_where_it_runs_changes_no_pixel(options):
    image = noise(700, 500, 3)
    assert_same(gpufilter.apply(image, "gauss:2", **options), by_program(image, "-kgauss:2"))


@pytest.mark.parametrize(
    ("name", "step"),
    [("a.txt", "a.txt"), ("a", "@a"), ("a", Path("a")), ("a.txt", "a.txt:bias=0")],
    ids=str,
)
def test_a_kernel_file_is_never_stale(name, step):
    image = noise(9, 9)
    for weights, shift in ("1 0 0", 1), ("0 0 1", -1):
        Path(name).write_text(f"0 0 0\n{weights}\n0 0 0\n")
        result = gpufilter.apply(image, step, border="wrap", allow_files=isinstance(step, str))
        assert_same(result, np.roll(image, shift, axis=1))


@pytest.mark.parametrize(
    "steps",
    [
        ["a.txt"],
        ["@a.txt"],
        ["absent/a"],
        [Path("a.txt"), "a.txt"],
        ["a.txt", Path("a.txt")],
        [[Path("a.txt"), "@a.txt"]],
        [Path("a.txt"), [None, "@a.txt"]],
    ],
    ids=str,
)
def test_a_text_opens_no_file_unasked_even_beside_a_path(steps):
    Path("a.txt").write_text("1 2 1\n")
    images = [noise(9, 9)] * 2
    gpufilter.apply(images, "a.txt", allow_files=True)
    with pytest.raises(ValueError, match="pass allow_files=True"):
        gpufilter.apply(images, *steps)
    expected = gpufilter.apply(images, "sobel", "row:1,2,1", "gauss5")
    assert_same(gpufilter.apply(images, "sobel", Path("a.txt"), "gauss5"), expected)


def test_a_step_for_each_of_a_list():
    images = [noise(20 + i, 30, 1 + i, seed=i) for i in range(3)]
    expected = [
        by_program(images[0], "-kcrop:9", "-kgauss5"),
        by_program(images[1], "-kgauss5", "-ksobel"),
        by_program(images[2], "-kresize:7x5", "-kgauss5"),
    ]
    steps = ["crop:9", None, "resize:7x5"], "gauss5", (None, "sobel", None)
    assert_same(gpufilter.apply(images, *steps), expected)
    assert gpufilter.apply([], []) == []


@pytest.mark.parametrize("axes", ["NHWC", "NCHW", "HWNC"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_step_for_each_of_a_batch(axes, count):
    batch, order = noise(count, 20, 30, 3)[::-1], ["NHWC".index(axis) for axis in axes]
    steps = [f"crop:9x8+{n}+{2 * n}" for n in range(count)]
    items = [batch[n, 2 * n : 2 * n + 8, n : n + 9] for n in range(count)]
    expected = np.stack(items).transpose(order)
    assert_same(gpufilter.apply(batch.transpose(order), steps, axes=axes), expected)
    out = np.empty_like(expected)
    assert gpufilter.apply(batch.transpose(order), steps, axes=axes, out=out) is out
    assert_same(out, expected)
    assert gpufilter.apply(batch[:0], [], "crop:4").shape == (0, 4, 4, 3)


def test_a_doubtful_step_warns_its_caller_each_time():
    Path("doubtful.txt").write_text("-1 5 -1\n")
    for _ in range(2):
        with pytest.warns(UserWarning, match="change the brightness") as caught:
            gpufilter.apply(noise(9, 9), Path("doubtful.txt"))
            gpufilter.apply(noise(2, 9, 9, 1), [Path("doubtful.txt")] * 2)
        assert [warning.filename for warning in caught] == [__file__] * 2


IMAGE = noise(6, 8, 3)
FROZEN = np.broadcast_to(noise(6, 8, 3), IMAGE.shape)


@pytest.mark.parametrize(
    ("arguments", "options", "exception", "words"),
    [
        ([IMAGE.astype(np.int8)], {}, TypeError, "uint8, not int8"),
        ([IMAGE > 0], {}, TypeError, "uint8, not bool"),
        ([Image.fromarray(IMAGE)], {}, TypeError, "not Image; convert it with numpy.asarray()"),
        ([iter([IMAGE])], {}, TypeError, "make a list"),
        (["a.png"], {}, TypeError, "read() takes files"),
        ([IMAGE], {"out": [IMAGE]}, TypeError, "out must be uint8 arrays"),
        ([IMAGE], {"axes": list("HWC")}, TypeError, "axes must be a str"),
        ([IMAGE.tolist()], {}, TypeError, "not list"),
        ([[IMAGE, IMAGE / 2]], {}, TypeError, "images[1]: images must be uint8"),
        ([IMAGE[0, 0]], {}, ValueError, "2 to 4 axes"),
        ([IMAGE[:0]], {}, ValueError, "8x0"),
        ([IMAGE.transpose(2, 0, 1)], {}, ValueError, "8 channels"),
        ([np.broadcast_to(IMAGE[0, 0, 0], (1, 2**32 + 1))], {}, ValueError, "too large"),
        ([IMAGE], {"axes": "NCHW"}, ValueError, "the shape is (6, 8, 3)"),
        ([IMAGE], {"axes": "HWW"}, ValueError, "once each"),
        ([IMAGE], {"axes": "NHC"}, ValueError, "must name H, W"),
        ([IMAGE], {"axes": (0, 1, 2)}, TypeError, "axes must be a str"),
        ([IMAGE, "gaus:2"], {}, ValueError, "gauss"),
        ([IMAGE, "gauss5\0"], {}, ValueError, "null character"),
        ([IMAGE, ["gauss5"]], {}, TypeError, "a step must be a str, not list"),
        ([IMAGE, "absent.kernel"], {"allow_files": True}, ValueError, "absent.kernel"),
        ([IMAGE, "gauss5 sobel"], {}, ValueError, "an argument of its own"),
        ([IMAGE, None], {}, TypeError, "a step must be a str, not NoneType"),
        ([[IMAGE], ["gauss5", "sobel"]], {}, ValueError, "has 2 for 1 pictures"),
        ([[IMAGE], [["gauss5"]]], {}, TypeError, "one text or None"),
        ([[IMAGE] * 2, ["gauss5", "gaus"]], {}, ValueError, "the steps of picture 1: gaus"),
        ([np.stack([IMAGE] * 2), [None, "crop:2"]], {}, ValueError, "a batch has one size"),
        ([IMAGE, "crop:2x2+50+50"], {}, ValueError, "crop"),
        ([IMAGE], {"border": "mirror"}, ValueError, "reflect101"),
        ([IMAGE], {"alpha": 1}, TypeError, "alpha must be a str"),
        ([IMAGE], {"region": "2x2+50+50"}, ValueError, "region"),
        ([IMAGE], {"region": (1, 1, 2, 2)}, TypeError, "region must be a str"),
        ([IMAGE], {"region": []}, ValueError, "empty list"),
        ([IMAGE], {"region": [None]}, TypeError, "region must be a str"),
        ([IMAGE], {"variant": "quick"}, ValueError, "unknown variant"),
        ([IMAGE], {"variant": "looped", "device": "cpu"}, ValueError, "does not run on"),
        ([IMAGE], {"device": "tpu"}, ValueError, "unknown device"),
        ([IMAGE], {"threads": 0}, ValueError, "from 1 to"),
        ([IMAGE], {"threads": 2**32 + 1}, ValueError, "from 1 to"),
        ([IMAGE], {"threads": 1.5}, TypeError, "integer"),
        ([IMAGE], {"out": IMAGE}, ValueError, "overlap"),
        ([IMAGE], {"out": IMAGE[::-1]}, ValueError, "overlap"),
        ([IMAGE], {"out": FROZEN}, ValueError, "read-only"),
        ([IMAGE], {"out": np.empty((6, 8, 3))}, TypeError, "uint8"),
        ([IMAGE], {"out": noise(6, 8, 4)}, ValueError, "the result has (6, 8, 3)"),
        ([[FROZEN, FROZEN]], {"out": [IMAGE]}, ValueError, "1 arrays for 2 images"),
        ([[FROZEN, FROZEN]], {"out": [IMAGE, IMAGE]}, ValueError, "overlap"),
    ],
)
def test_a_mistake_is_named_and_does_no_harm(arguments, options, exception, words):
    with pytest.raises(exception, match=re.escape(words)):
        gpufilter.apply(*arguments, **options)
    assert_same(gpufilter.apply(IMAGE), noise(6, 8, 3))


def test_an_absent_gpu_is_a_runtime_error():
    with pytest.raises(RuntimeError, match="GPU|CUDA"):
        gpufilter.apply(IMAGE, device="cuda" if why_no_gpu() else "cuda:999")


def test_the_quick_address_is_numpys():
    for array in IMAGE, IMAGE[::-1, 3:], np.ma.array(IMAGE), np.frombuffer(b"bytes", np.uint8):
        assert gpufilter._kinds.address_of(array) == array.ctypes.data


def test_importing_brings_in_numpy_alone():
    code = """if True:
        import numpy, sys
        before = set(sys.modules)
        import gpufilter
        print(*set(sys.modules) - before)
    """
    packages = {name.partition(".")[0] for name in run_python(code).split()}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"gpufilter"}


def test_the_version_is_the_programs():
    assert (
        gpufilter.__version__ in subprocess.check_output([PROGRAM, "--version"], text=True).split()
    )


def test_the_manuals_examples():
    variables = run_manual(on_gpu=False)
    assert_same(variables["soft"], by_program(variables["image"], "-kgauss:2"))
    assert gpufilter.info(variables["thumbnail"]).format == "webp"
    assert [thumbnail.shape for thumbnail in variables["thumbnails"]] == [(64, 64, 3)] * 2


@pytest.mark.parametrize("step", ["autocontrast:1", "equalize", "clahe"])
def test_each_item_has_its_own_statistic(step):
    batch = np.stack([noise(40, 30, 3) // n for n in (1, 2, 5)])
    expected = np.stack([by_program(image, "-k", step) for image in batch])
    assert_same(gpufilter.apply(batch, step), expected)
    planes = np.ascontiguousarray(batch.transpose(0, 3, 1, 2))
    assert_same(gpufilter.apply(planes, step, axes="NCHW").transpose(0, 2, 3, 1), expected)


def test_threads_share_a_statistic_within_a_chain():
    image = noise(900, 700, 3)
    steps = "rotate:90", "gauss:2", "clahe", "fit:500"
    assert_same(
        gpufilter.apply(image, *steps, threads=3), gpufilter.apply(image, *steps, threads=1)
    )


def test_framing(tmp_path):
    image, logo = noise(40, 30, 3), tmp_path / "logo.png"
    assert gpufilter.apply(image, "pad:50", background=(1, 2, 3))[0, 0].tolist() == [1, 2, 3]
    assert gpufilter.apply(image, "pad:50,transparent").shape == (50, 50, 4)
    with pytest.raises(ValueError, match="add alpha"):
        gpufilter.apply(image[..., 0], "pad:50,transparent")
    Image.new("RGBA", (4, 4), "#ff000080").save(logo)
    with pytest.raises(ValueError, match="allow_files"):
        gpufilter.apply(image, f"overlay:{logo}")
    marked = gpufilter.apply(image, f"overlay:{logo}", allow_files=True)
    assert_same(marked, by_program(image, f"-koverlay:{logo}"))
    assert gpufilter.read(logo, "flatten")[0, 0].tolist() == [255, 127, 127]
    assert gpufilter.read(logo, "flatten", mode="RGBA")[0, 0].tolist() == [255, 127, 127, 255]
    assert gpufilter.read(logo, "pad:8,transparent")[0, 0].tolist() == [255, 255, 255]
