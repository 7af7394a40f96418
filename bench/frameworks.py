#!/usr/bin/env python3
"""Times the Python package beside PyTorch, CuPy, Pillow and OpenCV, and checks its results. Prints
Markdown. The package must be installed, or on PYTHONPATH."""

import functools
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gpufilter
import harness
import numpy as np
from harness import Failure, Options, row, verdict
from PIL import Image

BATCH = 256
SIDE, COVERED_SIDE = 224, 256
TRANSFORM = f"cover:{COVERED_SIDE},bilinear", f"crop:{SIDE}"
SIGMA, TAPS = 2, 13
BLUR = f"gauss:{SIGMA}"
PILLOW_PROCESSES = 16
GPU_METHOD = (
    "Wall time of calls back to back and one wait for the GPU, divided by their number; the median "
    "of several such runs. Each call makes a new array, unless it has `out`."
)


def microseconds(
    work: Callable[[], object], runs: int, wait: Callable[[], object] = lambda: None
) -> float:
    """Of one call. A run makes as many calls as take about 20 ms."""

    def seconds_each(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        wait()
        return (time.perf_counter() - start) / calls

    work()
    calls = max(1, round(0.02 / seconds_each(2)))
    return 1e6 * statistics.median(seconds_each(calls) for _ in range(runs))


def gpu_timer(options: Options) -> Callable[[Callable[[], object]], float]:
    import torch

    return functools.partial(microseconds, runs=options.runs, wait=torch.cuda.synchronize)


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def check(name: str, result: Any, expected: Any, tolerance: int = 0) -> None:
    """Takes numpy arrays, and tensors on any device."""
    one, other = (np.asarray(a.cpu() if hasattr(a, "cpu") else a) for a in (result, expected))
    if one.shape != other.shape:
        raise Failure(f"{name}: the shape is {one.shape}, not {other.shape}")
    if (difference := (np.maximum(one, other) - np.minimum(one, other)).max()) > tolerance:
        raise Failure(f"{name}: the results differ by {difference} levels")


def lead(theirs: float, ours: float, target: float) -> str:
    return verdict(f"{theirs / ours:.1f}x", theirs >= target * ours)


def torchvision_blur(planes: Any, sigma: float = SIGMA, taps: int = TAPS) -> Any:
    from torchvision.transforms.v2.functional import gaussian_blur

    return gaussian_blur(planes, [taps, taps], [sigma, sigma])


def batch(options: Options, _: Path) -> None:
    import torch

    timed = gpu_timer(options)
    harness.table(
        f"`{BLUR}` on {BATCH} RGB images of {SIDE} x {SIDE}",
        f"{GPU_METHOD} The border is reflect101, as torchvision's. The target is 25 times "
        "torchvision's speed, and the aim twice a copy's time.",
        *("axes", "gpufilter, us", "with `out`", "a copy", "torchvision", "lead", "copies' time"),
    )

    def compare(axes: str, pixels: Any) -> None:
        source = torch.from_numpy(pixels).cuda()
        out, to_planes = torch.empty_like(source), [axes.index(axis) for axis in "NCHW"]
        planes = source.permute(to_planes)

        def blur(images: Any = source, out: Any = None) -> Any:
            return gpufilter.apply(images, BLUR, axes=axes, border="reflect101", out=out)

        check(axes, blur(), blur(pixels))
        check(f"{axes}, torchvision", blur().permute(to_planes), torchvision_blur(planes), 1)
        ours, with_out = timed(blur), timed(lambda: blur(out=out))
        copy, theirs = timed(lambda: out.copy_(source)), timed(lambda: torchvision_blur(planes))
        times = (f"{us:,.1f}" for us in (ours, with_out, copy, theirs))
        row(axes, *times, lead(theirs, ours, 25), f"{ours / copy:.2f}")

    compare("NCHW", noise(BATCH, 3, SIDE, SIDE))
    compare("NHWC", noise(BATCH, SIDE, SIDE, 3))


def unaligned(options: Options, _: Path) -> None:
    import torch

    timed, pixels = gpu_timer(options), noise(3001, 4099, 3)
    source = torch.from_numpy(pixels).cuda()
    out = torch.empty_like(source)
    check("gauss5", gpufilter.apply(source, "gauss5"), gpufilter.apply(pixels, "gauss5"))
    harness.table(
        "`gauss5` on 4099 x 3001 RGB",
        f"{GPU_METHOD} Rows begin at any address. The target is 60% of a copy's speed.",
        *("gpufilter, us", "with `out`", "a copy", "share of a copy's speed"),
    )
    ours = timed(lambda: gpufilter.apply(source, "gauss5"))
    with_out = timed(lambda: gpufilter.apply(source, "gauss5", out=out))
    copy = timed(lambda: out.copy_(source))
    share = verdict(f"{copy / ours:.0%}", copy >= 0.6 * ours)
    row(*(f"{us:,.1f}" for us in (ours, with_out, copy)), share)


def varied_sizes(count: int) -> list[tuple[int, int]]:
    """Widths and heights about 500 x 375, a quarter of them upright."""
    sizes = np.random.default_rng(0).integers((450, 325), (551, 426), (count, 2)).tolist()
    return [(w, h) if n % 4 else (h, w) for n, (w, h) in enumerate(sizes)]


def mixed(options: Options, _: Path) -> None:
    import torch
    from torchvision.transforms.v2.functional import center_crop, resize

    timed = gpu_timer(options)
    pixels = [noise(height, width, 3) for width, height in varied_sizes(BATCH)]
    images = [torch.from_numpy(image).cuda() for image in pixels]
    planes = [image.permute(2, 0, 1).contiguous() for image in images]
    harness.table(
        f"A list of {BATCH} RGB images of different sizes, about 500 x 375",
        f"{GPU_METHOD} torchvision takes one image at a time, in planes.",
        *("steps", "one call, us", "a call for each", "torchvision", "lead"),
    )

    def compare(steps: tuple[str, ...], rival: Callable[[Any], object]) -> None:
        results = gpufilter.apply(images, *steps)
        for result, expected in zip(results, gpufilter.apply(pixels, *steps), strict=True):
            check(" ".join(steps), result, expected)
        ours = timed(lambda: gpufilter.apply(images, *steps))
        looped = timed(lambda: [gpufilter.apply(image, *steps) for image in images])
        theirs = timed(lambda: list(map(rival, planes)))
        times = (f"{us:,.0f}" for us in (ours, looped, theirs))
        row(f"`{' '.join(steps)}`", *times, f"{theirs / ours:.1f}x")

    compare((BLUR,), torchvision_blur)
    compare(TRANSFORM, lambda image: center_crop(resize(image, [COVERED_SIDE]), [SIDE]))


def large(options: Options, _: Path) -> None:
    import cupy
    import torch
    from cupyx.scipy.ndimage import gaussian_filter

    timed, source = gpu_timer(options), torch.from_numpy(noise(8192, 8192, 3)).cuda()
    planes, array = source.permute(2, 0, 1).contiguous(), cupy.from_dlpack(source)
    harness.table(
        "Gaussians on 8192 x 8192 RGB",
        f"{GPU_METHOD} The radius is 3 sigma. CuPy's `gaussian_filter` has interleaved channels, "
        "and torchvision's `gaussian_blur` planes.",
        *("radius", "gpufilter, us", "CuPy", "torchvision"),
    )

    def compare(radius: int) -> None:
        sigma = harness.sigma_for(radius)
        ours = functools.partial(gpufilter.apply, source, f"gauss:{sigma}", border="reflect101")
        theirs = functools.partial(torchvision_blur, planes, sigma, 2 * radius + 1)
        check(f"radius {radius}", ours()[:512], theirs().permute(1, 2, 0)[:512], 1)
        by_cupy = functools.partial(gaussian_filter, array, (sigma, sigma, 0), truncate=3)
        row(radius, *(f"{timed(work):,.0f}" for work in (ours, by_cupy, theirs)))

    for radius in 2, 8, 24:
        compare(radius)


def write_crops(photo_path: Path, count: int, folder: Path) -> list[str]:
    with Image.open(photo_path) as opened:
        photo = opened.convert("RGB")
    if min(photo.size) < 550:
        raise Failure(f"{photo_path}: the photo needs 550 pixels on each side")
    random, paths = np.random.default_rng(0), [f"{folder}/{n}.jpg" for n in range(count)]
    for path, (width, height) in zip(paths, varied_sizes(count), strict=True):
        x, y = random.integers((photo.width - width + 1, photo.height - height + 1)).tolist()
        photo.crop((x, y, x + width, y + height)).save(path, quality=90)
    return paths


def load_with_pillow(path: str) -> Any:
    """What torchvision's Resize and CenterCrop ask of Pillow."""
    with Image.open(path) as opened:
        image = opened.convert("RGB")
    width, height = (COVERED_SIDE * side // min(image.size) for side in image.size)
    x, y = round((width - SIDE) / 2), round((height - SIDE) / 2)
    resized = image.resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(resized.crop((x, y, x + SIDE, y + SIDE)))


def decode_and_drop(paths: list[str]) -> None:
    for path in paths:
        load_with_pillow(path)


def read(options: Options, folder: Path) -> None:
    import torch
    from torchvision.io import ImageReadMode, decode_jpeg, read_file
    from torchvision.transforms.v2.functional import center_crop, resize

    timed, paths = gpu_timer(options), write_crops(options.jpeg, 4 * BATCH, folder)
    batches = [paths[start : start + BATCH] for start in range(0, len(paths), BATCH)]
    out = torch.empty((BATCH, 3, SIDE, SIDE), dtype=torch.uint8, device="cuda")

    def ours(files: list[str], device: str = "cuda") -> Any:
        pixels = gpufilter.read(files, *TRANSFORM, stack=True, axes="NCHW", device=device)
        return torch.from_dlpack(pixels)

    def into_out(files: list[str]) -> Any:
        return gpufilter.read(files, *TRANSFORM, axes="NCHW", out=out)

    def by_torchvision(files: list[str]) -> Any:
        images = decode_jpeg(list(map(read_file, files)), ImageReadMode.RGB, device="cuda")
        return torch.stack([center_crop(resize(image, [COVERED_SIDE]), [SIDE]) for image in images])

    def per_batch(load: Callable[[list[str]], object]) -> float:
        return timed(lambda: [load(files) for files in batches]) / len(batches)

    expected = np.stack(list(map(load_with_pillow, batches[0]))).transpose(0, 3, 1, 2)
    check("read", ours(batches[0]), expected)
    check("read with out", into_out(batches[0]), expected)
    check("read on the CPU", ours(batches[0], "cpu"), expected)
    error = np.abs(by_torchvision(batches[0]).cpu().numpy().astype(np.int16) - expected).mean()
    if error > 3:  # its decoder and its resize both round otherwise
        raise Failure(f"torchvision's pictures differ by {error:.1f} levels on average")

    with multiprocessing.get_context("spawn").Pool(PILLOW_PROCESSES) as pool:
        shares = [paths[start : start + 8] for start in range(0, len(paths), 8)]
        pillow = timed(lambda: pool.map(decode_and_drop, shares, 1)) / len(batches)
    theirs, mean_size = per_batch(by_torchvision), statistics.mean(map(os.path.getsize, paths))
    harness.table(
        f"Reading JPEGs of about 500 x 375 to {SIDE} x {SIDE}, in batches of {BATCH}",
        f"{len(paths)} crops of a photo at quality 90, {mean_size / 1e3:.0f} kB on average, from "
        f"the page cache, through `{' '.join(TRANSFORM)}`. Pillow's "
        "processes drop their pixels, and so pay nothing to gather or upload them. The targets "
        "are 5 times Pillow's speed and 3 times torchvision's.",
        *("reader", "ms a batch", "images a second", "lead over Pillow", "over torchvision"),
    )

    def report(name: str, us: float, *leads: str) -> None:
        row(name, f"{us / 1e3:,.2f}", f"{BATCH / us * 1e6:,.0f}", *(leads or ("", "")))

    for name, us in ("gpufilter", per_batch(ours)), ("with `out`", per_batch(into_out)):
        report(name, us, lead(pillow, us, 5), lead(theirs, us, 3))
    report("gpufilter on the CPU", per_batch(lambda files: ours(files, "cpu")))
    report(f"Pillow on {PILLOW_PROCESSES} processes", pillow)
    report("torchvision's `decode_jpeg` on the GPU, and its resize", theirs)


SIGMAS = 9, 11, 12.7, 13.3, 13.4, 16, 18.4, 18.5, 20, 22.1, 22.2, 29, 45, 59, 60, 100, 300
# For each picture: its shape, its alpha, options, and the targets in percent of a copy's speed.
CLIFFS: dict[str, tuple[tuple[int, ...], int | None, dict[str, Any], dict[str, int]]] = {
    "RGB": (
        (8192, 8192, 3),
        None,
        {},
        {"gauss5": 85, "gauss:2.6": 75, "gauss:8": 55, "unsharp": 65}
        | {f"gauss:{sigma}": 30 for sigma in SIGMAS},
    ),
    "RGB, linear": ((8192, 8192, 3), None, {"linear": True}, {"gauss:8": 25}),
    "RGBA, random alpha": (
        (8192, 8192, 4),
        None,
        {},
        {"gauss5": 60, "gauss:8": 35, "unsharp": 35, "resize:50%": 33},
    ),
    "RGBA, opaque": ((8192, 8192, 4), 255, {}, {"gauss5": 75, "unsharp": 50}),
    "RGB, 8191 x 6001": (
        (6001, 8191, 3),
        None,
        {},
        {"gauss:8": 40, "gauss:100": 35, "box:101": 28, "dilate:31": 33},
    ),
}


def cliffs(options: Options, _: Path) -> None:
    import torch

    timed = gpu_timer(options)
    harness.table(
        "Alpha, middling blurs, linear light and odd widths",
        f"{GPU_METHOD} Pictures are random, and 8192 x 8192 unless it says otherwise.",
        *("picture", "step", "gpufilter, us", "a copy", "target", "share of a copy's speed"),
    )
    for name, (shape, alpha, keywords, targets) in CLIFFS.items():
        source = torch.randint(256, shape, dtype=torch.uint8, device="cuda")
        if alpha is not None:
            source[..., -1] = alpha
        pixels = source.cpu().numpy()
        copy = timed(functools.partial(torch.empty_like(source).copy_, source))
        for step, target in targets.items():
            work = functools.partial(gpufilter.apply, source, step, **keywords)
            expected = gpufilter.apply(pixels, step, device="cpu", **keywords)
            if not torch.equal(work(), torch.from_numpy(expected).cuda()):
                raise Failure(f"{name}, {step}: the CPU gives other pixels")
            ours = timed(work)
            share = verdict(f"{copy / ours:.1%}", 100 * copy >= target * ours)
            row(name, f"`{step}`", f"{ours:,.0f}", f"{copy:,.0f}", f"{target}%", share)


def cpu(options: Options, _: Path) -> None:
    import cv2

    cv2.setNumThreads(1)
    image = noise(SIDE, SIDE, 3)
    contenders = {
        "ours": lambda: gpufilter.apply(image, BLUR, border="reflect101"),
        "alone": lambda: gpufilter.apply(image, BLUR, border="reflect101", threads=1),
        "theirs": lambda: cv2.GaussianBlur(image, (TAPS, TAPS), SIGMA),
    }
    # OpenCV's weights have 8 bits.
    check("OpenCV", contenders["ours"](), contenders["theirs"](), 2)
    timers = {name: functools.partial(microseconds, work, 1) for name, work in contenders.items()}
    times = harness.medians(timers, 3 * options.runs, budget=5)
    harness.table(
        f"`{BLUR}` on one RGB image of {SIDE} x {SIDE}, on the CPU",
        f"Whole calls that make a new array, against `GaussianBlur` of OpenCV {cv2.__version__} on "
        "one thread. The target is twice its speed.",
        *("gpufilter, us", "with `threads=1`", "OpenCV", "lead"),
    )
    row(*(f"{us:.1f}" for us in times.values()), lead(times["theirs"], times["ours"], 2))


SECTIONS = {
    section.__name__: section for section in (batch, unaligned, mixed, read, large, cliffs, cpu)
}


def main() -> None:
    parser = harness.new_parser(f"{__doc__} The sections are {', '.join(SECTIONS)}.")
    parser.add_argument("--folder", type=Path, help="where to write the JPEGs")
    options = harness.parse_sections(parser, SECTIONS)
    harness.paragraph(f"{harness.processor()}; {harness.graphics_card()}.")
    harness.run_sections(SECTIONS, options)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
