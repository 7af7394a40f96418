"""Pictures and files for the tests, and what the program and Pillow make of them."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

SOURCE_ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GPUFILTER", SOURCE_ROOT / "build/gpufilter")).resolve()
PACKAGE_FOLDER = Path(gpufilter.__file__).resolve().parent
ORIENTATION = 0x112
# For tests of the pixels of varied_files().
IGNORE_CMYK = pytest.mark.filterwarnings("ignore:.*CMYK becomes RGB")


def why_no_gpu():
    try:
        gpufilter.apply(np.zeros((1, 1), np.uint8), device="cuda")
    except RuntimeError as error:
        return str(error)


MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def normalised(pixels, mean, std):
    return (np.asarray(pixels, np.float32) / 255 - np.float32(mean)) / np.float32(std)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def scene(width, height, seed=0):
    """Smooth colours with some grain, which a JPEG codes as it does a photo."""
    colours = Image.fromarray(noise(9, 12, 3, seed=seed)).resize((width, height), Image.BICUBIC)
    return Image.fromarray(np.asarray(colours) ^ (noise(height, width, 3, seed=seed) & 15))


def encoded(image, format, orientation=None, **options):
    if orientation:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        options["exif"] = exif.tobytes()
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def with_xmp(image, format, attributes="", elements="", orientation=None):
    """Old versions of Pillow cannot write it to a JPEG."""
    packet = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" {attributes}>{elements}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    if format == "PNG":
        texts = PngImagePlugin.PngInfo()
        texts.add_itxt("XML:com.adobe.xmp", packet)
        return encoded(image, format, orientation, pnginfo=texts)
    file = encoded(image, format, orientation)
    segment = f"http://ns.adobe.com/xap/1.0/\0{packet}".encode()
    return file[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2, "big") + segment + file[2:]


def varied_files():
    """The bytes of each kind of 8-bit PNG and JPEG, by name."""
    rgb = scene(83, 61)
    rgba = Image.merge("RGBA", (*rgb.split(), Image.fromarray(noise(61, 83))))
    cmyk = Image.merge("CMYK", rgba.split())
    return {
        **{
            f"{mode}.png": encoded(rgba.convert(mode), "PNG") for mode in ("L", "LA", "RGB", "RGBA")
        },
        "1.png": encoded(rgb.convert("1"), "PNG"),
        "palette.png": encoded(rgb.quantize(200), "PNG"),
        "palette-4-bits.png": encoded(rgb.quantize(16), "PNG", bits=4),
        "palette-key.png": encoded(rgb.quantize(16), "PNG", transparency=3),
        "rgb-key.png": encoded(rgb, "PNG", transparency=rgb.getpixel((0, 0))),
        "turned.png": encoded(rgba, "PNG", orientation=6),
        "turned-by-xmp.png": with_xmp(rgb, "PNG", 'tiff:Orientation="8"'),
        **{f"sampling-{n}.jpg": encoded(rgb, "JPEG", subsampling=n) for n in range(3)},
        "grey.jpg": encoded(rgb.convert("L"), "JPEG"),
        "grey-turned.jpg": encoded(rgb.convert("L"), "JPEG", orientation=8),
        "cmyk.jpg": encoded(cmyk, "JPEG"),
        "progressive.jpg": encoded(rgb, "JPEG", progressive=True),
        "optimized.jpg": encoded(scene(200, 301), "JPEG", optimize=True, quality=95),
        **{f"turned-{n}.jpg": encoded(rgb, "JPEG", orientation=n) for n in range(1, 9)},
    }


def by_pillow(file):
    with Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def resized(image, width, height, method):
    """Rows first, as Pillow did for these sizes until version 13."""
    return image.resize((width, image.height), method).resize((width, height), method)


def by_program(image, *arguments):
    """What the command makes of a (height, width, channels) array."""
    height, width, channels = image.shape
    kind = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][channels - 1]
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL 255\nTUPLTYPE {kind}\n"
    file = f"{header}ENDHDR\n".encode() + image.tobytes()
    command = [PROGRAM, "--device=cpu", "-fpng", *arguments, "-", "-"]
    result = Image.open(io.BytesIO(subprocess.check_output(command, input=file)))
    return np.asarray(result).reshape(result.height, result.width, -1)


def converted(file, *arguments):
    """The bytes that the command makes of a file's."""
    command = [PROGRAM, "--device=cpu", "--quiet", *arguments, "-", "-"]
    return subprocess.check_output(command, input=file)


def assert_same(actual, expected):
    """Takes arrays, Pillow's images, or lists of them."""
    if isinstance(expected, list):
        assert isinstance(actual, list) and len(actual) == len(expected)
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other)
        return
    assert isinstance(actual, np.ndarray) and actual.dtype == np.uint8
    assert actual.shape == np.shape(expected)
    np.testing.assert_array_equal(actual, expected)


def run_python(code):
    """What a new interpreter prints, having ended well and without complaint."""
    path = os.pathsep.join(map(str, [PACKAGE_FOLDER.parent, Path(__file__).parent]))
    environment = {**os.environ, "PYTHONPATH": path}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def examples_in(page, language):
    text = (SOURCE_ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_manual(on_gpu):
    """Runs the examples of docs/python.md as one program, and returns its variables."""
    examples = examples_in("docs/python.md", "python")
    variables = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(SOURCE_ROOT)
        exec("".join(code for code in examples if on_gpu or "cuda" not in code), variables)
    return variables


class Foreign:
    """An array of a library that gpufilter does not know, from before DLPack had versions."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __setitem__(self, index, value):
        self.array[index] = value
