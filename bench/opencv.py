#!/usr/bin/env python3
"""Times ranks, tones, the bilateral filter and wide blurs in memory, on one CPU thread,
against OpenCV and Pillow, and checks that they computed the same picture. Prints Markdown."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import cv2
import harness
import numpy as np
import numpy.typing as npt
import PIL
from harness import Failure, Options, ms, row, table, verdict
from PIL import Image, ImageFilter, ImageOps

Pixels: TypeAlias = npt.NDArray[np.uint8]
Work = Callable[[], object]

# How many times as quick as its peer each step should be, on the RGB photo.
TARGETS = {
    "median:3": 1,
    "median:5": 2,
    "median:7": 15,
    "median:15": 3,
    "median:31": 1.5,
    "dilate:3": 1,
    "dilate:101": 2,
    "bilateral:2,25": 2,
    "adaptive:51": None,
    "box:301": 1,
    "gauss:100": 5,
    "gauss:300": 5,
    "levels:10,240": 1,
    "autocontrast:1": 3,
    "equalize": None,
    "clahe": 1.5,
    "tophat:31": 1,
}
GRAY_STEPS = ("clahe", "threshold:otsu")  # of which OpenCV takes no colour
LAYOUTS = {"gray": "L", "rgb": "RGB", "rgba": "RGBA"}
EDGE = cv2.BORDER_REPLICATE


class ImageStruct(ctypes.Structure):
    _fields_ = [
        ("pixels", ctypes.c_void_p),
        ("stride", ctypes.c_size_t),
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
        ("layout", ctypes.c_int),
    ]


class ErrorStruct(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 1020)]


def image_struct(pixels: Pixels) -> ImageStruct:
    height, width, channels = pixels.shape
    return ImageStruct(pixels.ctypes.data, pixels.strides[0], width, height, channels - 1)


def our_work(options: Options, step: str, source: Pixels, result: Pixels) -> Work:
    """Alpha is filtered like a colour, as the peers do."""
    library, error = ctypes.CDLL(str(options.library)), ErrorStruct()

    def call(name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(library, f"gpufilter_{name}")
        function.restype = ctypes.c_void_p
        returned = function(*arguments, ctypes.byref(error))
        if error.status:
            raise Failure(error.message.decode())
        return ctypes.c_void_p(returned)

    context = call("context_new", b"cpu", options.variant and options.variant.encode())
    steps = call("filter_new", step.encode())
    call("filter_add_option", steps, b"alpha", b"straight")
    images = (ctypes.byref(image_struct(pixels)) for pixels in (source, result))
    return partial(call, "apply", context, steps, *images)


@dataclass(frozen=True)
class Peer:
    name: str
    work: Work  # returns its picture
    tolerance: float = 0  # the mean difference from our picture, in levels


def adaptive_planes(source: Pixels, side: int, offset: float) -> object:
    mean, above = cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY
    planes = cv2.split(source)
    return cv2.merge([cv2.adaptiveThreshold(p, 255, mean, above, side, offset) for p in planes])


def tone_peer_for(step: str, source: Pixels) -> Peer | None:
    name, _, arguments = step.partition(":")
    result, image = np.empty_like(source), Image.fromarray(source.squeeze())
    if source.shape[2] == 4:  # whose alpha we copy
        return None
    if step == "threshold:otsu":
        return Peer("OpenCV", lambda: cv2.threshold(source, 0, 255, cv2.THRESH_OTSU, result)[1])
    numbers = [float(word) for word in arguments.split(",") if word]
    if name == "levels" and len(numbers) == 2:
        table = np.floor(np.interp(np.arange(256), numbers, (0, 255)) + 0.5 + 1e-9)
        return Peer("OpenCV", partial(cv2.LUT, source, table.astype(np.uint8), result))
    if name == "autocontrast":
        cut = numbers[0] if numbers else 0
        return Peer("Pillow", partial(ImageOps.autocontrast, image, cut, preserve_tone=True))
    if name == "equalize":
        return Peer("Pillow", partial(ImageOps.equalize, image))
    if step == "clahe":
        return Peer("OpenCV", partial(cv2.createCLAHE(2, (8, 8)).apply, source, result), 0.1)
    return None


def peer_for(step: str, source: Pixels) -> Peer | None:
    """None where neither library has the filter."""
    name, _, arguments = step.partition(":")
    if step in GRAY_STEPS or name in ("levels", "autocontrast", "equalize"):
        return tone_peer_for(step, source)
    numbers = [float(word) for word in arguments.split(",") if word]
    if not numbers:
        return None
    first, last, result = numbers[0], numbers[-1], np.empty_like(source)
    width, height = int(first), int(last)
    if name == "median" and width == height:
        return Peer("OpenCV", partial(cv2.medianBlur, source, width, result))
    if name in ("erode", "dilate", "open", "close") or (
        name.endswith("hat") and source.shape[2] < 4
    ):
        operation, shape = getattr(cv2, f"MORPH_{name.upper()}"), np.ones((height, width), np.uint8)
        return Peer("OpenCV", partial(cv2.morphologyEx, source, operation, shape, result))
    if name == "threshold":
        above = cv2.THRESH_BINARY
        return Peer("OpenCV", lambda: cv2.threshold(source, first, 255, above, result)[1])
    if name == "adaptive":
        # OpenCV rounds the mean, which turns a few samples in a hundred from 0 to 255 or back.
        offset = last if len(numbers) > 1 else 10
        return Peer("OpenCV", partial(adaptive_planes, source, width, offset), 5)
    if name == "bilateral" and source.shape[2] < 4:
        bilateral = partial(cv2.bilateralFilter, source, 0, last, first, result, EDGE)
        return Peer("OpenCV", bilateral, 0.02)
    if name == "box":
        blur = partial(cv2.blur, source, (width, height), result, borderType=EDGE)
        return Peer("OpenCV", blur, 0.1)
    if name == "gauss" and first == last:
        # Three boxes stand for the Gaussian, and each repeats the edge anew.
        image = Image.fromarray(source.squeeze())
        return Peer("Pillow", partial(image.filter, ImageFilter.GaussianBlur(first)), 4)
    return None


def thread_seconds(work: Work) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start


def compare(options: Options, step: str, source: Pixels, target: float | None) -> None:
    if step in GRAY_STEPS:
        source = np.atleast_3d(np.array(Image.fromarray(source.squeeze()).convert("L")))
    result = np.empty_like(source)
    works, peer = {"gpufilter": our_work(options, step, source, result)}, peer_for(step, source)
    works["gpufilter"]()
    if peer:
        works[peer.name] = peer.work
        theirs = np.asarray(peer.work()).reshape(source.shape)
        difference = np.abs(theirs.astype(np.int16) - result).mean()
        if difference > peer.tolerance:
            raise Failure(f"{step}: {peer.name}'s picture differs by {difference:.3f} levels")
    measures = {name: partial(thread_seconds, work) for name, work in works.items()}
    seconds = harness.medians(measures, options.runs, options.budget)
    cells = [""] * 3
    if peer:
        lead = seconds[peer.name] / seconds["gpufilter"]
        cells = [peer.name, ms(seconds[peer.name]), verdict(f"{lead:.1f}x", lead >= (target or 0))]
    label = f"`{step}`, grey" if step in GRAY_STEPS else f"`{step}`"
    row(label, ms(seconds["gpufilter"]), *cells, f"{target}x" if target else "")


def main() -> None:
    parser = harness.new_parser(__doc__)
    parser.add_argument("steps", nargs="*", default=list(TARGETS), metavar="STEP")
    parser.add_argument("--png", type=Path, default=harness.PHOTO_PNG, help="the picture")
    parser.add_argument("--layout", choices=LAYOUTS, default="rgb", help="to convert it to")
    parser.add_argument("--variant", help="of gpufilter; the quickest if left out")
    parser.add_argument("--runs", type=int, default=21, help="most runs of a filter")
    parser.add_argument("--budget", type=float, default=1, help="seconds after which runs stop")
    parser.add_argument(
        "--library", type=Path, default=harness.BUILD / ".libs/libgpufilter.so", help="ours"
    )
    options = parser.parse_args()

    cv2.setNumThreads(1)
    source = np.atleast_3d(np.array(Image.open(options.png).convert(LAYOUTS[options.layout])))
    has_targets = options.png == harness.PHOTO_PNG and options.layout == "rgb"
    table(
        "One thread against OpenCV and Pillow",
        f"{source.shape[1]} x {source.shape[0]} {options.layout} in memory; median thread time on "
        f"one of {harness.processor()}. OpenCV {cv2.__version__}, Pillow {PIL.__version__}.",
        *("step", "gpufilter", "peer", "its time", "gpufilter's lead", "target"),
    )
    for step in options.steps:
        compare(options, step, source, TARGETS.get(step) if has_targets else None)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
