#!/usr/bin/env python3
"""Times batches with default options beside --device=cpu, on a GPU machine. Prints Markdown."""

import math
import random
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Failure, Options, row, table, verdict
from PIL import Image, ImageDraw, ImageFont

LEAST_RATIO = 1 / 1.1  # for jobs that a GPU cannot win
LOGO = Path(__file__).resolve().parent.parent / "test-images/logo.png"


@dataclass(frozen=True)
class Files:
    """Pictures cut from the photo, whose sides vary by a fifth either way."""

    count: int
    width: int = 2268
    height: int = 1512
    suffix: str = ".jpg"
    sampling: str = "4:2:0"
    own_tables: bool = False
    progressive: bool = False
    content: str = "photo"  # or "screenshot", "flat" or "noise", at exactly that size
    distinct: int = 500  # the rest are copies, since making each takes longer than the job
    is_web_mix: bool = False  # of eight files, two are progressive and one is a PNG
    is_display_p3: bool = False

    def like(self, index: int) -> "Files":
        if not self.is_web_mix:
            return self
        place = index % self.distinct % 8
        return replace(self, progressive=place in (1, 5), suffix=".png" if place == 7 else ".jpg")


def cut_photo(photo: Path, files: Files, dice: random.Random) -> Image.Image:
    size = [round(side * dice.uniform(0.8, 1.2)) for side in (files.width, files.height)]
    with Image.open(photo) as whole:
        width = min(whole.width, size[0] * 3)
        height = whole.height * width // whole.width
        left, top = dice.randint(0, whole.width - width), dice.randint(0, whole.height - height)
        box = left, top, left + width, top + height
        return whole.resize((size[0], size[1]), Image.Resampling.BICUBIC, box)


def draw_screenshot(photo: Path, files: Files, dice: random.Random) -> Image.Image:
    """A bar, lines of text, and one photo."""
    picture = Image.new("RGB", (files.width, files.height), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    words = (harness.BUILD.parent / "README.md").read_text().split()
    draw.rectangle((0, 0, files.width, 48), fill=(40, 70, 120))
    for top in range(70, files.height - 20, 22):
        line = " ".join(dice.choices(words, k=dice.randint(0, 30)))
        draw.text((40, top), line, font=font, fill=(30, 30, 30))
    inset = cut_photo(photo, replace(files, width=560, height=380), dice)
    picture.paste(inset, (files.width - 720, dice.randint(80, files.height // 2)))
    return picture


def fill_flat(photo: Path, files: Files, dice: random.Random) -> Image.Image:
    return Image.new("RGB", (files.width, files.height), dice.getrandbits(24))


def fill_noise(photo: Path, files: Files, dice: random.Random) -> Image.Image:
    generator = np.random.default_rng(dice.getrandbits(32))
    return Image.fromarray(generator.integers(256, size=(files.height, files.width, 3), dtype="u1"))


PAINTERS = {
    "photo": cut_photo,
    "screenshot": draw_screenshot,
    "flat": fill_flat,
    "noise": fill_noise,
}


def write_picture(photo: Path, files: Files, folder: Path, index: int) -> None:
    files = files.like(index)
    picture = PAINTERS[files.content](photo, files, random.Random(index))
    picture.save(
        folder / f"{index:05}{files.suffix}",
        quality=85,
        subsampling=files.sampling,
        optimize=files.own_tables,
        progressive=files.progressive,
        icc_profile=harness.display_p3_profile() if files.is_display_p3 else None,
    )


def write_files(files: Files, options: Options, folder: Path) -> None:
    photo, distinct = folder.with_suffix(".ppm"), min(files.distinct, files.count)
    Image.open(options.png).convert("RGB").save(photo)
    folder.mkdir()
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_picture, photo, files, folder), range(distinct), chunksize=4))
    names = [folder / f"{i:05}{files.like(i).suffix}" for i in range(files.count)]
    with ThreadPoolExecutor() as copiers:
        originals = (names[i % distinct] for i in range(distinct, files.count))
        list(copiers.map(shutil.copyfile, originals, names[distinct:]))


def check_same(one: Path, other: Path) -> None:
    names = sorted(path.name for path in one.iterdir())
    with ThreadPoolExecutor() as pool:
        same = pool.map(
            lambda name: (one / name).read_bytes() == (other / name).read_bytes(), names
        )
        if not names or not all(same):
            raise Failure("the two devices' outputs differ")


def race(name: str, arguments: str, target: float, options: Options, folder: Path) -> None:
    def measure(device: str) -> float:
        command = [
            options.baseline if device == "cpu" and options.baseline else options.gpufilter,
            *(word.replace(LOGO.name, str(LOGO)) for word in arguments.split()),
            "-r",
            "-d",
            folder / device,
            folder / "in",
        ]
        choice = [] if device == "default" else [f"--device={device}"]
        return harness.run_afresh([*command, *choice], folder / device).seconds

    contenders = {device: partial(measure, device) for device in ("cpu", "default")}
    cpu, default = harness.medians(contenders, options.runs, options.budget).values()
    check_same(folder / "cpu", folder / "default")
    ratio = verdict(f"{cpu / default:.2f}", cpu / default >= target)
    row(name, f"`{arguments}`", f"{cpu:.3f}", f"{default:.3f}", ratio, f"{target:.2g}")
    for device in contenders:
        harness.remove_folder(folder / device)


def section(
    name: str, files: Files, jobs: dict[str, float], options: Options, folder: Path
) -> None:
    files = replace(files, count=max(round(files.count * options.scale), 1))
    write_files(files, options, folder / "in")
    for arguments, target in jobs.items():
        race(f"{files.count:,} {name}", arguments, target, options, folder)


def srgb(options: Options, folder: Path) -> None:
    """Its last row sets the default run with --srgb beside the default run without."""
    files = Files(max(round(4000 * options.scale), 1), distinct=64, is_display_p3=True)
    write_files(files, options, folder / "in")
    name, job = f"{files.count:,} Display P3 photos", "-k fit:1600"
    race(name, f"{job} --srgb", LEAST_RATIO, options, folder)

    def measure(*more: str) -> float:
        paths = "-r", "-d", folder / "out", folder / "in"
        command = [options.gpufilter, *job.split(), *more, *paths]
        return harness.run_afresh(command, folder / "out").seconds

    contenders = {"without": partial(measure), "with": partial(measure, "--srgb")}
    plain, converting = harness.medians(contenders, options.runs, math.inf).values()
    added = verdict(f"{converting / plain - 1:+.1%}", converting <= 1.15 * plain)
    times = f"{plain:.3f} without, {converting:.3f} with"
    row(name, f"`{job}`, and what `--srgb` adds", "", times, added, "+15% at most")


BLUR, THUMBNAIL = "-k gauss5", "-k fit:640 -k unsharp"
SHOP = "-k contain:1000 -k pad:1000 -k overlay:logo.png,southeast,24 -f jpeg"
PNG = Files(1, suffix=".png", distinct=64)
SCREEN = replace(PNG, width=1920, height=1080, content="screenshot")
PROGRESSIVE = Files(4000, progressive=True, distinct=64)
WEB_MIX = Files(30_000, 900, 600, distinct=256, is_web_mix=True)
WEB_JOBS: dict[str, float] = {"-k fit:1600 --optimize": 6, "-k fit:1600 --progressive": 6}
HIDE = "-k gauss:10% --region=300x300+500+400"
BATCHES: dict[str, tuple[str, Files, dict[str, float]]] = {
    "photos": ("photos", Files(10_000), {BLUR: 8, THUMBNAIL: 8}),
    "422": ("photos at 4:2:2", Files(2000, sampling="4:2:2", distinct=200), {BLUR: 3}),
    "small": ("small JPEGs", Files(50_000, 500, 375, own_tables=True, distinct=2000), {BLUR: 4}),
    "one": ("photo", Files(1), {BLUR: LEAST_RATIO}),
    "hundred": ("photos", Files(100), {BLUR: LEAST_RATIO}),
    "break-even": ("photos", Files(400, distinct=100), {BLUR: LEAST_RATIO}),
    "progressive": ("progressive photos", PROGRESSIVE, {BLUR: 4}),
    "few-progressive": ("progressive photos", replace(PROGRESSIVE, count=200), {BLUR: LEAST_RATIO}),
    "web-mix": ("of the web mix", WEB_MIX, {"-k fit:256 -f jpeg": 4}),
    "web-jobs": ("photos", Files(4000, distinct=64), WEB_JOBS),
    "hide": ("photos", Files(4000, distinct=64), {HIDE: 3}),
    "shop": ("photos", Files(4000, distinct=200), {SHOP: 6}),
    "to-png": ("photos", Files(1000, distinct=100), {f"{BLUR} -f png": LEAST_RATIO}),
    "png": ("PNG photos", replace(PNG, count=3000), {BLUR: 4, "-k fit:640 -f jpeg": 4}),
    "screenshots": ("screenshots", replace(SCREEN, count=10_000), {BLUR: 3}),
    "small-png": ("small PNGs", replace(PNG, count=30_000, width=500, height=375), {BLUR: 2.5}),
    "one-png": ("PNG photo", PNG, {BLUR: LEAST_RATIO}),
    "hundred-png": ("PNG photos", replace(PNG, count=100), {BLUR: LEAST_RATIO}),
    "break-even-png": ("PNG photos", replace(PNG, count=300), {BLUR: LEAST_RATIO}),
    "flat": ("flat PNGs", replace(SCREEN, count=3000, content="flat"), {BLUR: LEAST_RATIO}),
    "noise": ("PNGs of noise", replace(SCREEN, count=1500, content="noise"), {BLUR: LEAST_RATIO}),
    "ppm": ("PPMs", Files(1000, suffix=".ppm", distinct=32), {f"{BLUR} -f jpg": LEAST_RATIO}),
}


def main() -> None:
    parser = harness.new_parser(__doc__)
    add = parser.add_argument
    add("--folder", default="/dev/shm", help="where to work; needs 40 GB")
    add("--png", type=Path, default=harness.PHOTO_PNG, help="the photo")
    add("--baseline", type=Path, help="another build, such as a release, for --device=cpu")
    add("--scale", type=float, default=1, help="multiplies the number of files")
    add("--budget", type=float, default=4, help="seconds after which a command is not repeated")
    sections: dict[str, harness.Section] = {
        key: partial(section, *batch) for key, batch in BATCHES.items()
    }
    sections["srgb"] = srgb
    options = harness.parse_sections(parser, sections)
    # Listing the variants starts CUDA, so that no timed run has to load it from disk.
    harness.run([options.gpufilter, "--list-variants"])
    table(
        "Batches",
        f"Seconds for whole processes on {harness.processor()} and {harness.graphics_card()}: the "
        f"median of up to {options.runs} runs, fewer once a command took {options.budget:g} s.",
        *("files", "job", "`--device=cpu`", "default", "speed-up", "target"),
    )
    harness.run_sections(sections, options)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
