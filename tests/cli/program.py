"""The program under test, named by $GPUFILTER, and pictures to give it."""

import ctypes
import functools
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SOURCE_ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GPUFILTER", SOURCE_ROOT / "build/gpufilter")).resolve()


def gpufilter(*arguments, status=0, **options):
    """Runs the program and checks its exit status; `options` go to subprocess.run."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
    result = subprocess.run([PROGRAM, *map(str, arguments)], check=False, **options)
    assert result.returncode == status, result.stderr
    return result


def peak_memory(*arguments, status=0):
    """The most bytes that a run holds. A small process starts it, whose own it would inherit."""
    script = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "_, status, used = os.wait4(child, 0);"
        "print(os.waitstatus_to_exitcode(status), used.ru_maxrss)"
    )
    command = [sys.executable, "-c", script, PROGRAM, "--device=cpu", *arguments]
    # AddressSanitizer would hold on to what has been freed.
    env = environment(ASAN_OPTIONS=os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1")
    done = subprocess.run(command, capture_output=True, check=True, timeout=120, env=env)
    found, kilobytes = map(int, done.stdout.split())
    assert found == status, done.stderr
    return kilobytes << 10


def needing(format):
    """The arguments and the input of a run that needs the library for a format, or for "icc"."""
    if format == "gif":
        return ["-fpng"], file_bytes(random_pixels(1, 1, 1), "GIF")
    if format == "icc":
        return ["--srgb"], file_bytes(random_pixels(1, 1, 1), "JPEG", icc_profile=b"any")
    return ["--raw=1x1:gray", "-f", format], b"0"


@functools.cache
def is_built_with(format):
    arguments, file = needing(format)
    command = [PROGRAM, "--device=cpu", "-kidentity", *arguments, "-", "-"]
    return b"built without" not in subprocess.run(command, input=file, capture_output=True).stderr


def require_formats(*formats):
    """Skips the test in a build that lacks the library for one of them."""
    for format in {"tif", "tiff", "webp", "avif", "gif", "icc"} & set(formats):
        if not is_built_with(format):
            pytest.skip(f"built without {format}")


@functools.cache
def has_libarchive():
    result = subprocess.run([PROGRAM, "-", "-"], input=b"\x1f\x8b", capture_output=True)
    return b"built without" not in result.stderr


def require_libarchive():
    if not has_libarchive():
        pytest.skip("built without libarchive")


def written_as(file, format, *options, status=0):
    """The finished run of `identity`, and any other steps, on these bytes."""
    return gpufilter("-kidentity", "-f", format, *options, "-", "-", input=file, status=status)


def failure(file, *options, output="out.png"):
    """The one line with which a file fails, having written nothing."""
    Path("in").write_bytes(file)
    [line] = gpufilter("-kidentity", *options, "in", output, status=1).stderr.decode().splitlines()
    assert not Path(output).exists()
    return line


def check_loss(file, cause, *options):
    """It is told of, and keeps the file from being replaced unless that is forced."""
    Path("in").write_bytes(file)
    arguments = "-kidentity", *options, "--in-place", "in"
    refused = gpufilter(*arguments, status=1).stderr.decode()
    assert cause in refused and "--force" in refused
    assert Path("in").read_bytes() == file
    assert cause in gpufilter(*arguments, "--force").stderr.decode()
    assert not gpufilter(*arguments).stderr


def resized_by_pillow(image, size, method):
    """Rows first, whichever pass this release of Pillow would begin with. Colour stays weighted by
    alpha between the passes, as within one call."""
    weighted = {"LA": "La", "RGBA": "RGBa"}.get(image.mode)
    if weighted and method != Image.NEAREST and size != image.size:
        return resized_by_pillow(image.convert(weighted), size, method).convert(image.mode)
    return image.resize((size[0], image.height), method).resize(size, method)


def random_pixels(width, height, channels, seed=0):
    return np.random.default_rng(seed).integers(256, size=(height, width, channels), dtype=np.uint8)


def file_bytes(pixels, format="PNG", **options):
    """Encodes a (height, width, channels) array with Pillow."""
    stream = io.BytesIO()
    plane_or_pixels = pixels[:, :, 0] if pixels.shape[2] == 1 else pixels
    Image.fromarray(plane_or_pixels).save(stream, format, **options)
    return stream.getvalue()


def opened(file):
    """Pillow's image of these bytes, loaded, so that what follows the pixels has been read too."""
    image = Image.open(io.BytesIO(file))
    image.load()
    return image


def pixels_of(file):
    """Decodes a path or bytes to a (height, width, channels) array with Pillow."""
    with Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as image:
        return np.array(image).reshape(image.height, image.width, -1)


def apply(pixels, *arguments):
    """The pixels after a run through pipes."""
    return pixels_of(gpufilter(*arguments, "-", "-", input=file_bytes(pixels)).stdout)


def write_images(*names):
    """Writes a different small picture to each name, making folders; returns their pixels."""
    images = {name: random_pixels(12, 9, 3, seed) for seed, name in enumerate(names)}
    for name, pixels in images.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        format = {".jpg": "JPEG", ".jpeg": "JPEG", ".ppm": "PPM"}.get(path.suffix.lower(), "PNG")
        path.write_bytes(file_bytes(pixels, format))
    return images


def files_below(folder="."):
    """The bytes of every file, hidden ones too, by its path from `folder`."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def refusal(*arguments, **options):
    """The one line with which a run is refused as bad usage, having changed no file."""
    before = files_below(), sorted(Path().rglob("*"))
    result = gpufilter(*arguments, status=2, **options)
    assert (files_below(), sorted(Path().rglob("*"))) == before
    assert not result.stdout
    [line] = result.stderr.decode().splitlines()
    assert line.startswith("gpufilter: ")
    return line


def environment(**changes):
    """This process's variables, with some changed, or removed by None."""
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}


def obey_permissions():
    """Takes from root, for the program about to start, its right to ignore a file's mode."""
    drop_capability, override_permissions, read_anything = 24, 1, 2
    for capability in override_permissions, read_anything:
        if os.geteuid() == 0 and ctypes.CDLL(None).prctl(drop_capability, capability):
            raise PermissionError


@functools.cache
def declared_options():
    """Each long option that --help lists, with its letter or an empty string."""
    text = gpufilter("--help").stdout.decode()
    rows = re.findall(r"^  (?:-(.),|   ) --([a-z-]+)[= ]", text, re.MULTILINE)
    options = {name: letter for letter, name in rows}
    assert options and len(options) == len(re.findall(r"^ {1,6}-", text, re.MULTILINE))
    return options
