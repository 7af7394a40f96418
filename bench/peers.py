#!/usr/bin/env python3
"""Times gpufilter on the CPU against vips, ImageMagick, GraphicsMagick, OpenCV, Pillow and Netpbm,
and checks that they computed the same picture. Prints Markdown. The targets are for 2 cores."""

import math
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import harness
import numpy as np
import PIL
from harness import Command, Failure, Options, ms, row, run, table, verdict
from PIL import Image, ImageOps

OURS, VIPS, TUNED_VIPS = "gpufilter", "vips", "tuned vips"
BINOMIAL = (1, 4, 6, 4, 1)  # gauss5
JPEG_QUALITY = 85  # the photo's own, which gpufilter keeps
# Root mean square difference from gpufilter's picture, in levels. A tool that truncates is 1 off on
# half the samples, which makes 0.71; JPEG's quantisation then enlarges small differences.
TOLERANCE = {".png": 1.0, ".jpg": 1.5}
THUMBNAIL_TOLERANCE = 2  # vips has Lanczos weights and a grid of its own
CAMERA_QUALITY = 92
EXIF_ORIENTATION, UPRIGHT, UPSIDE_DOWN, TURNED = 0x112, 1, 3, 6
OPENCV_SCRIPT = f"""
import sys, cv2
source, output, taps, sigma = sys.argv[1:]
blurred = cv2.GaussianBlur(
    cv2.imread(source), (int(taps), int(taps)), float(sigma), borderType=cv2.BORDER_REPLICATE)
settings = [cv2.IMWRITE_JPEG_QUALITY, {JPEG_QUALITY}] if output.endswith(".jpg") else []
cv2.imwrite(output, blurred, settings)
"""


def taps_and_sigma(text: str) -> tuple[int, float]:
    """As OpenCV takes them: a sigma of 0 stands for the binomial."""
    if text == "gauss5":
        return len(BINOMIAL), 0
    sigma = float(text.removeprefix("gauss:"))
    return 2 * math.ceil(3 * sigma) + 1, sigma


def vips_commands(text: str, source: Path, output: Path, options: Options) -> dict[str, Command]:
    sigma = taps_and_sigma(text)[1]
    if sigma:
        # A Gaussian falls to 0.011 at 3 sigma, where the other tools cut it.
        operation, arguments = "gaussblur", [str(sigma), "--min-ampl=0.011"]
    else:
        operation, arguments = "convsep", [options.vips_mask, "--precision=integer"]
    saving = {VIPS: f"[Q={JPEG_QUALITY}]"}
    if output.suffix == ".png":
        saving = {VIPS: "", TUNED_VIPS: "[compression=1,filter=sub]"}
    return {
        name: [options.vips, operation, source, f"{output}{settings}", *arguments]
        for name, settings in saving.items()
    }


def all_commands(text: str, source: Path, output: Path, options: Options) -> dict[str, Command]:
    taps, sigma = taps_and_sigma(text)
    if sigma:
        imagemagick = graphicsmagick = ["-blur", f"{taps // 2}x{sigma}"]
    else:
        weights = ",".join(str(tap / sum(BINOMIAL)) for tap in BINOMIAL)
        imagemagick = ["-morphology", "Convolve", f"5x1:{weights}"]
        imagemagick += ["-morphology", "Convolve", f"1x5:{weights}"]
        graphicsmagick = ["-convolve", ",".join(str(x * y) for y in BINOMIAL for x in BINOMIAL)]
    quality = ["-quality", str(JPEG_QUALITY)] if output.suffix == ".jpg" else []
    return {
        OURS: [options.gpufilter, "-k", text, source, output],
        **vips_commands(text, source, output, options),
        "OpenCV": [sys.executable, "-c", OPENCV_SCRIPT, source, output, str(taps), str(sigma)],
        "GraphicsMagick": [options.gm, "convert", source, *graphicsmagick, *quality, output],
        "ImageMagick": [options.convert, source, *imagemagick, *quality, output],
    }


def race(commands: dict[str, Command], output: Path, options: Options) -> dict[str, float]:
    """Times commands that all write the file or the folder `output`. What each wrote is left at
    kept(output, its name)."""

    def measure(name: str, is_folder: bool) -> float:
        seconds = harness.run_afresh(commands[name], output).seconds
        result = max(output.iterdir()) if is_folder else output
        result.replace(kept(output, name))
        return seconds

    measures = {name: partial(measure, name, output.is_dir()) for name in commands}
    return harness.medians(measures, options.runs, options.budget)


def kept(output: Path, name: str) -> Path:
    return output.with_stem(name)


def difference(first: Path, second: Path) -> float:
    a, b = (np.asarray(Image.open(path).convert("RGB"), np.float32) for path in (first, second))
    return math.sqrt(np.mean((a - b) ** 2)) if a.shape == b.shape else math.inf


def require_same(output: Path, name: str, source: Path) -> float:
    """The difference between a tool's picture and ours, which must be within the tolerance. The
    unfiltered source must not be, or the check would prove nothing."""
    ours, tolerance = kept(output, OURS), TOLERANCE[output.suffix]
    if name == OURS and difference(ours, source) <= tolerance:
        raise Failure(f"{source} itself is within the tolerance of gpufilter's result")
    found = difference(ours, kept(output, name))
    if found > tolerance:
        raise Failure(f"{name} computed another picture: it differs by {found:.2f} levels")
    return found


def lead_cells(lead: float, target: float | None) -> tuple[str, str]:
    return verdict(f"{lead:.2f}x", lead >= (target or 0)), f"{target}x" if target else ""


def photos(options: Options) -> dict[str, tuple[Path, str]]:
    """The photo and the extension for each format."""
    return {"PNG": (options.png, ".png"), "JPEG": (options.jpeg, ".jpg")}


def one_photo(kind: str, options: Options, folder: Path) -> None:
    source, suffix = photos(options)[kind]
    width, height = Image.open(source).size
    saving = "Tuned vips saves with `[compression=1,filter=sub]`, the others with their defaults."
    table(
        f"One photo, {kind} to {kind}",
        f"{width} x {height}. {saving if kind == 'PNG' else f'Quality {JPEG_QUALITY}.'} OpenCV's "
        "time includes starting Python. The difference from gpufilter's picture is the root mean "
        f"square in levels; the script fails above {TOLERANCE[suffix]}.",
        *("filter", "tool", "time", "gpufilter's lead", "target", "size", "difference"),
    )
    targets = {("PNG", "gauss5", TUNED_VIPS): 4}
    targets |= {("JPEG", text, VIPS): 2 for text in ("gauss5", "gauss:8")}
    outputs = {text: folder / f"{i}" / f"out{suffix}" for i, text in enumerate(options.filters)}
    for text, output in outputs.items():
        output.parent.mkdir()
        times = race(all_commands(text, source, output, options), output, options)
        for name, seconds in times.items():
            found = require_same(output, name, source)
            lead = lead_cells(seconds / times[OURS], targets.get((kind, text, name)))
            size = f"{kept(output, name).stat().st_size / 1e3:,.0f} kB"
            row(f"`{text}`", name, ms(seconds), *lead, size, f"{found:.2f}")
    if kind == "PNG":
        png_sizes(outputs, options)


def png_sizes(outputs: dict[str, Path], options: Options) -> None:
    table(
        "Size of the PNG",
        "gpufilter's file over the other's. libpng's default is `pnmtopng` on the same pixels.",
        *("filter", "over tuned vips (target: below 1)", "over libpng (target: at most 1.2)"),
    )
    for text, output in outputs.items():
        pixels, libpng = output.with_suffix(".ppm"), kept(output, "libpng")
        Image.open(kept(output, OURS)).save(pixels)
        run([options.pnmtopng, pixels], stdout=libpng)
        ours, vips, usual = (kept(output, n).stat().st_size for n in (OURS, TUNED_VIPS, "libpng"))
        smaller = verdict(f"{ours / vips:.2f}", ours < vips)
        row(f"`{text}`", smaller, verdict(f"{ours / usual:.2f}", ours <= 1.2 * usual))


def filter_alone(options: Options, _folder: Path) -> None:
    width, height = Image.open(options.png).size
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    blurred = np.empty_like(pixels)
    cv2.setNumThreads(1)
    runs = min(options.runs, 3)
    table(
        "The filter alone, on one thread",
        f"CPU time on {width} x {height} random RGB bytes in memory: the best variant in "
        f"`gpufilter-bench cpu`, against OpenCV's `GaussianBlur`. The median of {runs} turns, each "
        "the median of several calls.",
        *("filter", "gpufilter", "OpenCV", "gpufilter's lead", "target"),
    )

    def time_ours(text: str) -> float:
        listing = run([options.gpufilter_bench, "cpu", f"--size={width}x{height}", text]).stdout
        return min(float(r["ms"]) for r in harness.read_tsv(listing) if r["layout"] == "rgb") / 1e3

    def time_opencv(text: str) -> float:
        taps, sigma = taps_and_sigma(text)
        times = []
        for _ in range(9):
            start = time.thread_time()
            cv2.GaussianBlur(pixels, (taps, taps), sigma, blurred, sigma, cv2.BORDER_REPLICATE)
            times.append(time.thread_time() - start)
        return statistics.median(times)

    for text, target in {"gauss5": 1.5, "gauss:2.6": 2.5, "gauss:8": 4}.items():
        measures = {OURS: partial(time_ours, text), "OpenCV": partial(time_opencv, text)}
        ours, opencv = harness.medians(measures, runs, math.inf).values()
        row(f"`{text}`", ms(ours), ms(opencv), *lead_cells(opencv / ours, target))


def resize_alone(options: Options, _folder: Path) -> None:
    photo = Image.open(options.png).convert("RGB")
    size, runs = f"--size={photo.width}x{photo.height}", min(options.runs, 3)
    table(
        "Lanczos alone, on one thread",
        f"CPU time on {photo.width} x {photo.height} RGB in memory: `gpufilter-bench cpu`, whose "
        "time does not depend on the pixels, against Pillow's `resize` of the photo. The median of "
        f"{runs} turns, each the median of several calls. The target is for the best variant.",
        *("width", "variant", "gpufilter", "Pillow", "gpufilter's lead", "target"),
    )

    def time_pillow(width: int) -> float:
        start = time.thread_time()
        photo.resize((width, round(photo.height * width / photo.width)), Image.Resampling.LANCZOS)
        return time.thread_time() - start

    for width in 1600, 300:
        turns: dict[str, list[float]] = {}
        for _ in range(runs):
            listing = run([options.gpufilter_bench, "cpu", size, f"resize:{width}x"]).stdout
            for line in harness.read_tsv(listing):
                if line["layout"] == "rgb":
                    turns.setdefault(line["variant"], []).append(float(line["ms"]) / 1e3)
            calls = [time_pillow(width) for _ in range(9)]
            turns.setdefault("Pillow", []).append(statistics.median(calls))
        times = {name: statistics.median(values) for name, values in turns.items()}
        pillow = times.pop("Pillow")
        for variant, ours in times.items():
            lead = lead_cells(pillow / ours, 5 if ours == min(times.values()) else None)
            row(width, f"`{variant}`", ms(ours), ms(pillow), *lead)


def write_camera_jpeg(path: Path, size: str, orientation: int, options: Options) -> None:
    """A baseline 4:2:0 JPEG tiled from the photo."""
    pixels = path.with_suffix(".ppm")
    harness.write_tiled(options.gpufilter, options.png, size, pixels)
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = orientation
    Image.open(pixels).save(path, quality=CAMERA_QUALITY, exif=exif)
    pixels.unlink()


def thumbnail(options: Options, folder: Path) -> None:
    source, output, exact = folder / "in.jpg", folder / "out.jpg", folder / "exact.ppm"
    table(
        "A 12 MP JPEG to 1600 pixels",
        f"`-k fit:1600` from 4000 x 3000 at quality {CAMERA_QUALITY}, tiled from the photo, to "
        f"quality {JPEG_QUALITY}. The script checks that gpufilter's pixels are exactly Pillow's "
        f"before encoding, and that vips's file is within {THUMBNAIL_TOLERANCE} levels of ours.",
        *("orientation", "gpufilter", "`vipsthumbnail`", "lead", "target", "difference"),
    )
    ours = [options.gpufilter, "-k", "fit:1600", source]
    commands: dict[str, Command] = {
        OURS: [*ours, "-q", str(JPEG_QUALITY), output],
        VIPS: [options.vipsthumbnail, source, "-s", "1600", "-o", f"{output}[Q={JPEG_QUALITY}]"],
    }
    for orientation in UPRIGHT, TURNED:
        write_camera_jpeg(source, "4000x3000", orientation, options)
        times = race(commands, output, options)
        run([*ours, exact])
        result, upright = Image.open(exact), ImageOps.exif_transpose(Image.open(source))
        if result.tobytes() != upright.resize(result.size, Image.Resampling.LANCZOS).tobytes():
            raise Failure("gpufilter's pixels are not Pillow's")
        found = difference(kept(output, OURS), kept(output, VIPS))
        if found > THUMBNAIL_TOLERANCE:
            raise Failure(f"vips computed another picture: it differs by {found:.2f} levels")
        lead = lead_cells(times[VIPS] / times[OURS], 1.5)
        row(orientation, ms(times[OURS]), ms(times[VIPS]), *lead, f"{found:.2f}")


def run_for_memory(arguments: Command, output: Path, options: Options) -> tuple[float, float]:
    """gpufilter's seconds, and its highest resident size in megabytes."""
    command = [options.time, "-f", "%M", options.gpufilter, *arguments, output]
    finished = harness.run_afresh(command, output)
    return finished.seconds, int(finished.stderr.split()[-1]) * 1024 / 1e6


def shrinking_memory(options: Options, folder: Path) -> None:
    long, steps = f"8000x{10 * options.rows}", ("resize:50%", "fit:1600", "fit:300")
    table(
        "Memory while shrinking",
        "RGB pictures tiled from the photo, to the same format. The highest resident size of one "
        "run, by GNU time, at `-j2` / `-j16`. The turned pictures would take 144 MB whole; "
        "their results are held.",
        *("source", *(f"`{step}`" for step in steps), "target"),
    )
    sources = {f"{long} PNG": folder / "long.png", f"{long} JPEG": folder / "long.jpg"}
    for source in sources.values():
        harness.write_tiled(options.gpufilter, options.png, long, source)
    for orientation in UPSIDE_DOWN, TURNED:
        source = folder / f"{orientation}.jpg"
        write_camera_jpeg(source, "8000x6000", orientation, options)
        sources[f"8000x6000 JPEG, orientation {orientation}"] = source

    def cell(source: Path, step: str) -> str:
        output = source.with_stem("out")
        peaks = [
            run_for_memory([j, "-k", step, source], output, options)[1] for j in ("-j2", "-j16")
        ]
        return verdict("{:.1f} / {:.1f} MB".format(*peaks), max(peaks) <= 64)

    for name, source in sources.items():
        row(name, *(cell(source, step) for step in steps), "64 MB")


def tiny(options: Options, folder: Path) -> None:
    source, output, runs = folder / "in.png", folder / "out.png", 25 * options.runs
    table(
        "A 32 x 32 PNG",
        f"`gauss5` to a new PNG file, against `pngtopam` to a new file; the median of {runs} runs. "
        "`true` shows what starting any process costs. The dynamic linker's log tells whether the "
        "program looked for CUDA's driver.",
        *("gpufilter", "`pngtopam`", "`true`", "ratio (target: at most 3)", "CUDA (target: never)"),
    )
    Image.open(options.png).resize((32, 32)).save(source)
    command = [options.gpufilter, "-k", "gauss5", source, output]

    def measure(words: Command, stdout: Path | None = None) -> float:
        output.unlink(missing_ok=True)
        return run(words, stdout=stdout).seconds

    measures = {
        OURS: partial(measure, command),
        "pngtopam": partial(measure, [options.pngtopam, source], output),
        "true": partial(measure, ["true"]),
    }
    ours, netpbm, empty = harness.medians(measures, runs, math.inf).values()
    started = "libcuda.so" in run(["env", "LD_DEBUG=libs", *command]).stderr
    ratio = verdict(f"{ours / netpbm:.2f}", ours <= 3 * netpbm)
    cuda = verdict("started" if started else "never", not started)
    row(ms(ours), ms(netpbm), ms(empty), ratio, cuda)


def tall(options: Options, folder: Path) -> None:
    short, long = f"8000x{options.rows}", f"8000x{10 * options.rows}"
    runs = min(options.runs, 3)
    table(
        "Ten times the rows",
        "`gauss5` on RGB pictures tiled from the photo, to the same format; the JPEG is baseline. "
        f"The median time of {runs} runs, and the highest resident size in any, by GNU time.",
        *("format", short, long, "memory (target: at most 64 MB)", "ratio (target: at most 11)"),
    )
    megabytes: dict[Path, float] = {}

    def measure(source: Path) -> float:
        seconds, peak = run_for_memory(["-k", "gauss5", source], source.with_stem("out"), options)
        megabytes[source] = max(megabytes.get(source, 0), peak)
        return seconds

    for kind, (_, suffix) in photos(options).items():
        sources = {size: folder / f"{size}{suffix}" for size in (short, long)}
        for size, source in sources.items():
            harness.write_tiled(options.gpufilter, options.png, size, source)
        os.sync()
        measures = {size: partial(measure, source) for size, source in sources.items()}
        times = harness.medians(measures, runs, math.inf)
        cells = [f"{ms(times[size])}, {megabytes[sources[size]]:.1f} MB" for size in sources]
        peak, ratio = megabytes[sources[long]], times[long] / times[short]
        memory = verdict(f"{peak:.1f} MB", peak <= 64)
        row(kind, *cells, memory, verdict(f"{ratio:.1f}", ratio <= 11))


def batches(options: Options, folder: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    table(
        f"{options.count} photos",
        f"`gauss5` on copies of the photo: one gpufilter process, against `xargs -P{cores}` over "
        "vips (tuned vips for PNG).",
        *("format", "gpufilter", "vips", "gpufilter's lead", "target"),
    )
    for kind, rival, target in ("PNG", TUNED_VIPS, 4), ("JPEG", VIPS, 2):
        source, suffix = photos(options)[kind]
        inputs, outputs, names = folder / kind, folder / f"out{suffix}", folder / "names"
        copies = harness.link_copies(source, options.count, inputs)
        names.write_text("".join(f"{copy.stem}\n" for copy in copies))
        outputs.mkdir()
        each = vips_commands(
            "gauss5", copies[0].with_stem("{}"), outputs / f"{{}}{suffix}", options
        )
        commands: dict[str, Command] = {
            OURS: [options.gpufilter, "-k", "gauss5", "-d", outputs, *copies],
            rival: ["xargs", f"-P{cores}", "-a", names, "-I{}", *each[rival]],
        }
        times = race(commands, outputs, options)
        for name in commands:
            require_same(outputs, name, source)
        lead = lead_cells(times[rival] / times[OURS], target)
        row(kind, ms(times[OURS]), ms(times[rival]), *lead)


SECTIONS: dict[str, harness.Section] = {
    "png": partial(one_photo, "PNG"),
    "jpeg": partial(one_photo, "JPEG"),
    "filter": filter_alone,
    "resize": resize_alone,
    "thumbnail": thumbnail,
    "shrink": shrinking_memory,
    "tiny": tiny,
    "tall": tall,
    "batch": batches,
}


def main() -> None:
    parser = harness.new_parser(__doc__)
    add = parser.add_argument
    add("--folder", default=tempfile.gettempdir(), help="where to work; needs 2 GB")
    add("--png", type=Path, default=harness.PHOTO_PNG, help="the photo as PNG")
    add("--filters", type=str.split, default="gauss5 gauss:8", help="Gaussians, for one photo")
    add("--rows", type=int, default=4000, help="of the shorter picture in the section tall")
    add("--count", type=int, default=100, help="files in a batch")
    add("--budget", type=float, default=4, help="seconds after which a command is not repeated")
    peers = "vips", "vipsthumbnail", "convert", "gm", "pngtopam", "pnmtopng"
    for name in "gpufilter-bench", *peers, "time":
        harness.add_program(parser, name)
    options = harness.parse_sections(parser, SECTIONS)
    os.environ.pop("GPUFILTER_DEVICE", None)
    version = harness.version
    harness.paragraph(
        f"gpufilter {version(options.gpufilter, '--version')} on {harness.processor()}, against "
        f"vips {version(options.vips, '--version')}, OpenCV {cv2.__version__}, GraphicsMagick "
        f"{version(options.gm, 'version')}, ImageMagick {version(options.convert, '-version')}, "
        f"Netpbm {version(options.pngtopam, '-version')} and Pillow {PIL.__version__}. "
        f"The photo is `{options.png.name}`, and "
        f"`{options.jpeg.name}` as JPEG. Unless a table says otherwise: wall time of whole "
        f"processes that write new files, run in turn; the median of up to {options.runs} runs, "
        f"fewer once a command has taken {options.budget:g} s in all."
    )
    with tempfile.NamedTemporaryFile("w", suffix=".mat") as mask:
        print(len(BINOMIAL), 1, sum(BINOMIAL), 0, file=mask)  # width, height, divisor, offset
        print(*BINOMIAL, file=mask, flush=True)
        options.vips_mask = mask.name
        harness.run_sections(SECTIONS, options)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
