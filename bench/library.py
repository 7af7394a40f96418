#!/usr/bin/env python3
"""Times the Python package's calls on files beside Pillow, pyvips, the command and torchvision,
and checks their results. Prints Markdown. The package must be installed, or on PYTHONPATH."""

import functools
import importlib.util
import io
import multiprocessing
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import batches
import frameworks
import gpufilter
import harness
import numpy as np
from frameworks import BATCH, SIDE, check, lead
from harness import Failure, Options, row, verdict
from PIL import Image

THUMBNAIL_SIDE, QUALITY = 200, 90
MOST_MEGABYTES = 32
PHOTOS = 10_000


def seconds_of(work: Callable[[], object]) -> float:
    """Without freeing the result."""
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    del result
    return seconds


def by_gpufilter(data: bytes) -> bytes:
    return gpufilter.convert(data, f"fit:{THUMBNAIL_SIDE}", quality=QUALITY, threads=1)


def by_pillow(data: bytes) -> bytes:
    image, file = Image.open(io.BytesIO(data)), io.BytesIO()
    width, height = (round(THUMBNAIL_SIDE * side / max(image.size)) for side in image.size)
    image.resize((width, height), Image.Resampling.LANCZOS).save(file, "JPEG", quality=QUALITY)
    return file.getvalue()


@functools.cache
def load_pyvips() -> Any:
    import pyvips

    pyvips.cache_set_max(0)
    pyvips.concurrency_set(1)
    return pyvips


def by_pyvips(data: bytes) -> bytes:
    image = load_pyvips().Image.thumbnail_buffer(data, THUMBNAIL_SIDE)
    return bytes(image.jpegsave_buffer(Q=QUALITY, subsample_mode="on"))


def megabytes_of(shrink: Callable[[bytes], bytes], path: Path) -> float:
    """By which a first call raises the peak of a process that holds the input."""

    def resident(field: str) -> int:
        [kilobytes] = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
        return 1024 * int(kilobytes)

    if shrink is by_pyvips:
        load_pyvips()
    data, before = path.read_bytes(), resident("VmRSS")
    shrink(data)
    return (resident("VmHWM") - before) / 1e6


def thumbnail(options: Options, folder: Path) -> None:
    path = folder / "photo.jpg"
    with Image.open(options.png) as photo:
        tiles = np.tile(np.asarray(photo.convert("RGB")), (2, 2, 1))
    Image.fromarray(tiles[:3000, :4000]).save(path, quality=QUALITY)
    data = path.read_bytes()
    contenders = {"gpufilter": by_gpufilter, f"Pillow {Image.__version__}": by_pillow}
    if importlib.util.find_spec("pyvips"):
        contenders[f"libvips {load_pyvips().version(0)}.{load_pyvips().version(1)}"] = by_pyvips
    expected = gpufilter.read(by_pillow(data))
    check("convert", gpufilter.read(by_gpufilter(data)), expected)
    for name, shrink in contenders.items():
        if np.abs(gpufilter.read(shrink(data)).astype(np.int16) - expected).mean() > 5:
            raise Failure(f"{name} makes another picture")

    timers = {
        name: functools.partial(seconds_of, functools.partial(shrink, data))
        for name, shrink in contenders.items()
    }
    times = harness.medians(timers, 3 * options.runs, budget=10)
    about, (ours, pillow, *_) = gpufilter.info(data), times.values()
    harness.table(
        f"A thumbnail from the bytes of a JPEG of {about.width} x {about.height}, on one thread",
        f"{len(data) / 1e6:.1f} MB of copies of a photo, through `fit:{THUMBNAIL_SIDE}` to a JPEG. "
        "Pillow decodes it whole and resizes with Lanczos, to the same pixels. pyvips' "
        "`thumbnail_buffer` shrinks as it decodes, to other pixels. The targets are twice Pillow's "
        f"speed, and under {MOST_MEGABYTES} MB beside the input.",
        *("library", "time", "lead over Pillow", "memory"),
    )
    for name, shrink in contenders.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            megabytes = pool.apply(megabytes_of, (shrink, path))
        speed, memory = f"{pillow / times[name]:.1f}x", f"{megabytes:.1f} MB"
        if shrink is by_gpufilter:
            speed, memory = lead(pillow, ours, 2), verdict(memory, megabytes < MOST_MEGABYTES)
        row(name, harness.ms(times[name]), speed, memory)


def photos(options: Options, folder: Path) -> None:
    count, inputs, outputs = max(round(PHOTOS * options.scale), 1), folder / "in", folder / "out"
    batches.write_files(batches.Files(count), options, inputs)
    paths = sorted(inputs.iterdir())
    files = [path.read_bytes() for path in paths]
    command = [options.gpufilter, "-k", "gauss5", "-r", "-d", outputs, inputs]
    harness.run([options.gpufilter, "--list-variants"])  # so that CUDA comes from the page cache

    def convert() -> list[bytes]:
        return gpufilter.convert(files, "gauss5")

    contenders = {
        "command": lambda: harness.run_afresh(command, outputs).seconds,
        "convert": lambda: seconds_of(convert),
    }
    first = seconds_of(convert)
    theirs, ours = harness.medians(contenders, options.runs, budget=8).values()
    for path, data in zip(paths, convert(), strict=True):
        if data != (outputs / path.name).read_bytes():
            raise Failure(f"{path.name}: the bytes are not the command's")
    harness.table(
        f"`gauss5` on {count:,} photos, {sum(map(len, files)) / 1e9:.1f} GB",
        f"`convert` goes from bytes to bytes, and the command from and to files in "
        f"{options.folder}. Both choose their device. The command starts CUDA each time, and "
        "`convert` in its first call. The target is the command's speed.",
        *("the command", "`convert`'s first call", "lead", "later calls", "lead"),
    )
    row(
        *(harness.ms(theirs), harness.ms(first), lead(theirs, first, 1)),
        *(harness.ms(ours), lead(theirs, ours, 1)),
    )


def encode(options: Options, folder: Path) -> None:
    import torch
    from torchvision.io import encode_jpeg

    timed, paths = (
        frameworks.gpu_timer(options),
        frameworks.write_crops(options.jpeg, BATCH, folder),
    )
    pixels = gpufilter.read(paths, f"crop:{SIDE}", stack=True, axes="NCHW")
    planes = torch.from_numpy(pixels).cuda()
    images, interleaved = list(planes), planes.permute(0, 2, 3, 1).contiguous()

    def ours(batch: Any, axes: str = "NCHW", device: str | None = None) -> Any:
        return gpufilter.encode(batch, "jpeg", quality=QUALITY, axes=axes, device=device)

    if not ours(planes) == ours(interleaved, "NHWC") == ours(pixels, device="cpu"):
        raise Failure("the GPU's bytes are not the CPU's")
    files = [file.cpu().numpy() for file in encode_jpeg(images, QUALITY)]
    if np.abs(gpufilter.read(files, stack=True, axes="NCHW").astype(np.int16) - pixels).mean() > 5:
        raise Failure("torchvision's files hold other pictures")

    theirs = timed(lambda: encode_jpeg(images, QUALITY))
    harness.table(
        f"Encoding {BATCH} RGB images of {SIDE} x {SIDE} in GPU memory as JPEG",
        f"Crops of a photo, at quality {QUALITY}. torchvision leaves its files on the GPU, and "
        "gpufilter brings them to the host. The target is 3 times torchvision's speed.",
        *("encoder", "ms a batch", "lead"),
    )
    for axes, batch in ("NCHW", planes), ("NHWC", interleaved):
        us = timed(functools.partial(ours, batch, axes))
        row(f"gpufilter, {axes}", f"{us / 1e3:,.2f}", lead(theirs, us, 3))
    row("torchvision's `encode_jpeg`", f"{theirs / 1e3:,.2f}", "")


def read(name: str, files: batches.Files, target: float, options: Options, folder: Path) -> None:
    import torch

    files = replace(files, count=8 * BATCH, width=500, height=375)
    batches.write_files(files, options, folder / "in")
    paths, timed = sorted((folder / "in").iterdir()), frameworks.gpu_timer(options)
    lists = [paths[start : start + BATCH] for start in range(0, len(paths), BATCH)]

    def rate(steps: tuple[str, ...], device: str) -> float:
        def read_all() -> None:
            for files in lists:
                gpufilter.read(files, *steps, stack=bool(steps), device=device)

        return len(paths) / timed(read_all) * 1e6

    harness.table(
        f"Reading {name} of about 500 x 375, in batches of {BATCH}",
        f"Images a second, from the page cache. The target is {target:g} times the CPU's speed.",
        *("steps", "on the CPU", "into GPU memory", "lead"),
    )
    for steps in (), frameworks.TRANSFORM:
        arrays = (gpufilter.read(lists[0], *steps, device=device) for device in ("cuda", "cpu"))
        for on_gpu, on_cpu in zip(*arrays, strict=True):
            check("read", torch.from_dlpack(on_gpu), on_cpu)
        cpu, gpu = rate(steps, "cpu"), rate(steps, "cuda")
        row(" ".join(steps) or "none", f"{cpu:,.0f}", f"{gpu:,.0f}", lead(gpu, cpu, target))


SECTIONS: dict[str, Callable[[Options, Path], None]] = {
    "thumbnail": thumbnail,
    "photos": photos,
    "encode": encode,
    "png": functools.partial(read, "PNGs", batches.PNG, 2.5),
    "web-mix": functools.partial(read, "the web mix", batches.WEB_MIX, 2),
}


def main() -> None:
    parser = harness.new_parser(f"{__doc__} The sections are {', '.join(SECTIONS)}.")
    add = parser.add_argument
    add("--folder", default="/dev/shm", help="where to work; needs 15 GB for the photos")
    add("--png", type=Path, default=harness.PHOTO_PNG, help="the photo")
    add("--scale", type=float, default=1, help="multiplies the number of photos")
    options = harness.parse_sections(parser, SECTIONS)
    harness.paragraph(f"{harness.processor()}; {harness.graphics_card()}.")
    harness.run_sections(SECTIONS, options)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
