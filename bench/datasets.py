#!/usr/bin/env python3
"""Times the Loader beside PyTorch's DataLoader, and tar shards beside --device=cpu, on a GPU
machine. Prints Markdown. The package must be installed, or on PYTHONPATH."""

import functools
import os
import tarfile
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import batches
import gpufilter
import harness
import PIL
from harness import Failure, Options, row, verdict
from PIL import Image

BATCH, SIDE, FEW_CORES = 256, 224, 4
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BASELINE = batches.Files(20_000, 500, 375, distinct=1000)
WEB_MIX = replace(batches.WEB_MIX, count=20_000, width=500, height=375)
SHARDS, SHARD_IMAGES = 20, 10_000


def new_loader(paths: list[Path], device: str) -> gpufilter.Loader:
    order = ",pillow13" if int(PIL.__version__.split(".")[0]) >= 13 else ""
    return gpufilter.Loader(
        paths,
        f"resize:{SIDE}x{SIDE},bilinear{order}",
        batch_size=BATCH,
        shuffle=True,
        seed=1,
        random_crop=True,
        random_flip=True,
        device=device,
        axes="NCHW",
        dtype="float16",
        mean=MEAN,
        std=STD,
    )


def check_first_batch(paths: list[Path]) -> None:
    import torch
    from torchvision.transforms import functional

    batch = next(iter(new_loader(paths, "cuda")))
    images = torch.from_dlpack(batch.images).cpu()
    for ours, index, crop, flips in zip(
        images, batch.indices, batch.crops, batch.flips, strict=True
    ):
        x, y, width, height = crop.tolist()
        image = functional.resized_crop(Image.open(paths[index]), y, x, height, width, [SIDE, SIDE])
        image = functional.to_tensor(functional.hflip(image) if flips else image)
        if not torch.equal(ours, functional.normalize(image, MEAN, STD).half()):
            raise Failure(f"{paths[index]}: the samples are not torchvision's")


def rate_of(tensors: Iterable[Any]) -> float:
    """Images a second, where a kernel reads each."""
    import torch

    count, start = 0, time.perf_counter()
    for images in tensors:
        images.cuda(non_blocking=True).amax()
        count += len(images)
    torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


def our_rate(paths: list[Path], device: str, runs: int) -> float:
    import torch

    loader = new_loader(paths, device)

    def epoch() -> float:
        return rate_of(torch.from_dlpack(batch.images) for batch in loader)

    return harness.medians({"": epoch}, runs, budget=4)[""]


def pytorch_rate(paths: list[Path]) -> float:
    """Of bytes, which is quicker than of floats. Starting the workers does not count."""
    import torch
    from torchvision import transforms

    steps = (
        transforms.RandomResizedCrop(SIDE),
        transforms.RandomHorizontalFlip(),
        transforms.PILToTensor(),
    )
    transform = transforms.Compose(steps)

    def collate(some: list[Path]) -> Any:
        return torch.stack([transform(Image.open(path).convert("RGB")) for path in some])

    workers = len(os.sched_getaffinity(0))
    loader = torch.utils.data.DataLoader(
        paths[: 3 * workers * BATCH],
        BATCH,
        num_workers=workers,
        collate_fn=collate,
        pin_memory=True,
        persistent_workers=True,
    )
    rate_of(loader)
    return rate_of(loader)


def hold_to_cores(cores: Iterable[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)


def loader(name: str, files: batches.Files, target: float, options: Options, folder: Path) -> None:
    batches.write_files(files, options, folder / "in")
    paths, cores = sorted((folder / "in").iterdir()), sorted(os.sched_getaffinity(0))
    check_first_batch(paths)
    harness.table(
        f"Loading {name} of about 500 x 375",
        f"Images a second over whole epochs from the page cache, in batches of {BATCH} with random "
        f"crops and flips. Ours are float16. The targets are {target:g} times PyTorch's rate, "
        f"and 40% of that on {FEW_CORES} cores.",
        *("loader", "images a second", "against the target"),
    )
    theirs, ours = pytorch_rate(paths), our_rate(paths * 5, "cuda", options.runs)
    row(f"PyTorch's, with {len(cores)} Pillow workers", f"{theirs:,.0f}", "")
    row(
        "ours, on the GPU",
        f"{ours:,.0f}",
        verdict(f"{ours / theirs:.1f}x", ours >= target * theirs),
    )
    hold_to_cores(cores[:FEW_CORES])
    held = our_rate(paths * 2, "cuda", options.runs)
    hold_to_cores(cores)
    row(
        f"the same, on {FEW_CORES} cores",
        f"{held:,.0f}",
        verdict(f"{held / ours:.0%}", held >= 0.4 * ours),
    )
    row("ours, on the CPU", f"{our_rate(paths[:10_000], 'cpu', 1):,.0f}", "")


def write_shard(pictures: list[Path], count: int, folder: Path, number: int) -> None:
    """Each picture has a label beside it."""
    with open(folder / f"{number:03}.tar", "wb") as shard:
        for index in range(number * count, (number + 1) * count):
            data = pictures[index % len(pictures)].read_bytes()
            for extension, content in ("jpg", data), ("cls", b"%d" % (index % 1000)):
                header = tarfile.TarInfo(f"{index:07}.{extension}")
                header.size = len(content)
                shard.write(header.tobuf() + content + bytes(-len(content) % tarfile.BLOCKSIZE))
        shard.write(bytes(2 * tarfile.BLOCKSIZE))


def shards(options: Options, folder: Path) -> None:
    batches.write_files(replace(BASELINE, count=BASELINE.distinct), options, folder / "pictures")
    pictures, count = sorted((folder / "pictures").iterdir()), round(SHARD_IMAGES * options.scale)
    (folder / "in").mkdir()
    with ProcessPoolExecutor() as pool:
        list(
            pool.map(functools.partial(write_shard, pictures, count, folder / "in"), range(SHARDS))
        )
    harness.run([options.gpufilter, "--list-variants"])  # so that CUDA comes from the page cache

    def measure(device: str) -> float:
        command = [
            options.gpufilter,
            "-kcover:256",
            "-kcrop:256",
            f"--device={device}",
            "-d",
            folder / device,
        ]
        return harness.run_afresh(
            [*command, *sorted((folder / "in").iterdir())], folder / device
        ).seconds

    contenders = {device: functools.partial(measure, device) for device in ("cpu", "auto")}
    cpu, default = harness.medians(contenders, options.runs, budget=8).values()
    batches.check_same(folder / "cpu", folder / "auto")
    harness.table(
        f"{SHARDS} shards of {count:,} JPEGs of about 500 x 375, each with a label",
        "Seconds for whole processes, from tar to tar through `-k cover:256 -k crop:256`. "
        "The target is 6 times the CPU's speed.",
        *("`--device=cpu`", "default", "speed-up"),
    )
    row(f"{cpu:.2f}", f"{default:.2f}", verdict(f"{cpu / default:.1f}x", cpu >= 6 * default))


SECTIONS: dict[str, harness.Section] = {
    "baseline": functools.partial(loader, "baseline JPEGs", BASELINE, 20),
    "web-mix": functools.partial(loader, "the web mix", WEB_MIX, 10),
    "shards": shards,
}


def main() -> None:
    parser = harness.new_parser(f"{__doc__} The sections are {', '.join(SECTIONS)}.")
    add = parser.add_argument
    add("--folder", default="/dev/shm", help="where to work; needs 20 GB for the shards")
    add("--png", type=Path, default=harness.PHOTO_PNG, help="the photo")
    add("--scale", type=float, default=1, help="multiplies the number of images in a shard")
    options = harness.parse_sections(parser, SECTIONS)
    harness.paragraph(f"{harness.processor()}; {harness.graphics_card()}.")
    harness.run_sections(SECTIONS, options)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
