#!/usr/bin/env python3
"""Times TIFF, WebP and phones' photos on the CPU against vips, and measures memory and JPEG's
sizes. Prints Markdown. The targets are for 2 cores."""

import math
import os
import resource
import statistics
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Command, Failure, Options, ms, row, run, table, verdict
from PIL import Image

OURS, VIPS = "gpufilter", "vips"
GAUSS5_MASK = "5 1 16 0\n1 4 6 4 1\n"  # width, height, divisor and offset, and then the taps
# Root mean square differences in levels. vips rounds between its passes, and has Lanczos weights
# and a much milder sharpening of its own; a WebP that is one row out of place differs by 11.
TIFF_TOLERANCE, WEBP_TOLERANCE = 1, 7


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race(jobs: Mapping[str, tuple[Command, Path]], runs: int) -> dict[str, tuple[float, float]]:
    """The median seconds on the clock and on the processors, for commands and their outputs."""
    used: dict[str, list[float]] = {name: [] for name in jobs}

    def measure(name: str) -> float:
        before = processor_seconds()
        seconds = harness.run_afresh(*jobs[name]).seconds
        used[name].append(processor_seconds() - before)
        return seconds

    times = harness.medians({name: partial(measure, name) for name in jobs}, runs, math.inf)
    return {name: (times[name], statistics.median(used[name])) for name in jobs}


def require_alike(first: Path, second: Path, tolerance: float) -> None:
    a, b = (np.asarray(Image.open(path).convert("RGB"), np.float32) for path in (first, second))
    if a.shape != b.shape or math.sqrt(np.mean((a - b) ** 2)) > tolerance:
        raise Failure(f"{first} and {second} are different pictures")


def kilobytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e3:,.0f} kB"


def tiff(options: Options, folder: Path) -> None:
    table(
        "Deflate TIFF to deflate TIFF",
        "`gauss5` on the photo, which vips has saved with `[compression=deflate]`, as it does its "
        f"result. The results are within {TIFF_TOLERANCE} level.",
        *("tool", "time", "CPU", "size", "lead (target: 2)", "over its size (target: 1.1)"),
    )
    source, mask = folder / "in.tif", folder / "gauss5.mat"
    ours = folder / "ours.tif"
    mask.write_text(GAUSS5_MASK)
    run([options.vips, "copy", options.png, f"{source}[compression=deflate]"])
    jobs: dict[str, tuple[Command, Path]] = {
        OURS: ([options.gpufilter, "-k", "gauss5", source, ours], ours)
    }
    rivals = {VIPS: "compression=deflate", "vips at level 1": "compression=deflate,level=1"}
    for name, saving in rivals.items():
        output = folder / f"{len(jobs)}.tif"
        blur = [options.vips, "convsep", source, f"{output}[{saving}]", mask]
        jobs[name] = [*blur, "--precision=integer"], output
    times = race(jobs, options.runs)
    row(OURS, *map(ms, times[OURS]), kilobytes(ours), "", "")
    for name in rivals:
        theirs = jobs[name][1]
        require_alike(ours, theirs, TIFF_TOLERANCE)
        lead, size = times[name][0] / times[OURS][0], ours.stat().st_size / theirs.stat().st_size
        verdicts = verdict(f"{lead:.2f}x", lead >= 2), verdict(f"{size:.2f}", size <= 1.1)
        row(name, *map(ms, times[name]), kilobytes(theirs), *verdicts)


def webp(options: Options, folder: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    table(
        f"{options.count} photos for the web",
        f"`-k fit:1600 -k unsharp -f webp` on copies of the JPEG, against `xargs -P{cores}` over "
        "`vips thumbnail` and `vips sharpen`, and over the first alone. All save at quality 80 "
        f"and effort 4. The results are within {WEBP_TOLERANCE} levels.",
        *("tool", "time", "CPU", "size of one", "gpufilter's lead", "target"),
    )
    copies = harness.link_copies(options.jpeg, options.count, folder / "in")
    names, source = folder / "names", copies[0].with_stem("{}")
    names.write_text("".join(f"{copy.stem}\n" for copy in copies))
    outputs = {name: folder / f"{i}" for i, name in enumerate([OURS, VIPS, "vips, unsharpened"])}
    for output in outputs.values():
        output.mkdir()
    ours, sharp, plain = outputs.values()
    each: Command = ["xargs", f"-P{cores}", "-a", names, "-I{}"]
    both = '"$0" thumbnail "$1" "$2.v" 1600 && "$0" sharpen "$2.v" "$2.webp[Q=80]" && rm "$2.v"'
    commands: list[Command] = [
        [options.gpufilter, "--quiet", "-kfit:1600", "-kunsharp", "-fwebp", "-d", ours, *copies],
        [*each, "sh", "-c", both, options.vips, source, sharp / "{}"],
        [*each, options.vips, "thumbnail", source, plain / "{}.webp[Q=80]", "1600"],
    ]
    jobs = {name: (c, outputs[name]) for name, c in zip(outputs, commands, strict=True)}
    times = race(jobs, min(options.runs, 3))
    for name, output in outputs.items():
        require_alike(max(ours.iterdir()), max(output.iterdir()), WEBP_TOLERANCE)
        lead, has_target = times[name][0] / times[OURS][0], name == VIPS
        cells = verdict(f"{lead:.2f}x", lead >= 1 or not has_target), "1x" * has_target
        row(name, *map(ms, times[name]), kilobytes(max(output.iterdir())), *cells)


def phone(options: Options, folder: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    job = "-k fit:1600 -k unsharp --srgb --metadata=rights -f jpeg"
    table(
        f"{options.count} photos from a phone",
        f"`{job}` on copies of a Display P3 picture of 4032 x 3024, tiled from the photo, against "
        f"`xargs -P{cores}` over `vips thumbnail --output-profile srgb` and `vips sharpen`, and "
        f"over the first alone. All save at quality 90. The results are within {WEBP_TOLERANCE} "
        "levels.",
        *("files", "tool", "time", "CPU", "gpufilter's lead", "target"),
    )
    tiled, jpeg, heic = (folder / f"photo.{suffix}" for suffix in ("ppm", "jpg", "heic"))
    harness.write_tiled(options.gpufilter, options.png, "4032x3024", tiled)
    Image.open(tiled).save(jpeg, quality=90, icc_profile=harness.display_p3_profile())
    run([options.heif_enc, "-q", "50", "-p", "preset=ultrafast", jpeg, "-o", heic])
    shrink = '"$0" thumbnail "$1" "$2.%s" 1600 --output-profile srgb'
    saving = "jpg[Q=90,subsample-mode=on,keep=none]"
    scripts = {
        VIPS: f'{shrink % "v"} && "$0" sharpen "$2.v" "$2.{saving}" && rm "$2.v"',
        "vips, unsharpened": shrink % saving,
    }
    for kind, photo, target in ("HEIC", heic, 1), ("JPEG", jpeg, 2):
        copies = harness.link_copies(photo, options.count, folder / kind)
        names, ours = folder / "names", folder / OURS
        names.write_text("".join(f"{copy.stem}\n" for copy in copies))
        command = [options.gpufilter, *job.split(), "--subsample=420", "-d", ours, *copies]
        jobs: dict[str, tuple[Command, Path]] = {OURS: (command, ours)}
        for name, script in scripts.items():
            each: Command = ["xargs", f"-P{cores}", "-a", names, "-I{}", "sh", "-c", script]
            paths = copies[0].with_stem("{}"), folder / name / "{}"
            jobs[name] = [*each, options.vips, *paths], folder / name
        for _, output in jobs.values():
            output.mkdir(exist_ok=True)
        times = race(jobs, min(options.runs, 3))
        unsharpened = folder / "unsharpened.jpg"
        run([options.gpufilter, "-kfit:1600", "--srgb", photo, "-o", unsharpened])
        for name, (_, output) in jobs.items():
            like = unsharpened if name.endswith("unsharpened") else max(ours.iterdir())
            require_alike(like, max(output.iterdir()), WEBP_TOLERANCE)
            lead, has_target = times[name][0] / times[OURS][0], name == VIPS
            reached = verdict(f"{lead:.2f}x", lead >= target or not has_target)
            row(kind, name, *map(ms, times[name]), reached, f"{target}x" * has_target)


def tall(options: Options, folder: Path) -> None:
    size = f"8000x{options.rows}"
    table(
        "A tall TIFF",
        f"`gauss5` on {size} RGB, tiled from the photo and stored by vips, to TIFF. The highest "
        "resident size of one run, by GNU time.",
        *("source", "`-j2`", "`-j16`", "target"),
    )
    tiled, source, output = folder / "tiled.tif", folder / "in.tif", folder / "out.tif"
    harness.write_tiled(options.gpufilter, options.png, size, tiled)
    layouts = {
        "plain strips of 128 rows": "",
        "LZW strips of 128 rows": "compression=lzw",
        "deflate tiles of 512 x 512": "compression=deflate,level=1,tile,"
        "tile-width=512,tile-height=512",
        "JPEG tiles of 128 x 128": "compression=jpeg,tile",
    }
    for name, layout in layouts.items():
        run([options.vips, "copy", f"{tiled}[access=sequential]", f"{source}[{layout}]"])
        peaks = []
        for threads in "-j2", "-j16":
            job = [options.gpufilter, threads, "-k", "gauss5", source, output]
            finished = harness.run_afresh([options.time, "-f", "%M", *job], output)
            peaks.append(int(finished.stderr.split()[-1]) * 1024 / 1e6)
        row(name, *(verdict(f"{peak:.0f} MB", peak <= 96) for peak in peaks), "96 MB")


def web_jpeg(options: Options, folder: Path) -> None:
    table(
        "JPEG for the web",
        "`-k fit:1600 -q 60 --strip` on the photo as a JPEG of 4:4:4.",
        *("options", "time", "CPU", "size"),
    )
    source = folder / "in.jpg"
    Image.open(options.png).save(source, quality=95, subsampling="4:4:4")
    job = [options.gpufilter, "-k", "fit:1600", "-q60", "--strip", source]
    choices = ["", "--subsample=420", "--subsample=420 --optimize", "--subsample=420 --progressive"]
    outputs = {choice: folder / f"{i}.jpg" for i, choice in enumerate(choices)}
    jobs = {choice: ([*job, *choice.split(), path], path) for choice, path in outputs.items()}
    for choice, times in race(jobs, options.runs).items():
        row(f"`{choice}`" if choice else "none", *map(ms, times), kilobytes(outputs[choice]))


def other_formats(options: Options, folder: Path) -> None:
    if not options.without:
        harness.paragraph("The cost to PNG and JPEG jobs is measured only with `--without`.")
        return
    runs = 25 * options.runs
    table(
        "What other jobs pay",
        f"`gauss5` on one file, beside a build without TIFF and WebP; the median of {runs} runs.",
        *("file", "time", "without", "ratio (target: at most 1.05)", "ratio of CPU"),
    )
    tiny = folder / "32x32.png"
    Image.open(options.png).resize((32, 32)).save(tiny)
    for source in tiny, options.png, options.jpeg:
        output = folder / f"out{source.suffix}"
        programs = {OURS: options.gpufilter, "without": options.without}
        jobs = {name: ([p, "-k", "gauss5", source, output], output) for name, p in programs.items()}
        (ours, our_work), (theirs, their_work) = race(jobs, runs).values()
        ratio = verdict(f"{ours / theirs:.3f}", ours <= 1.05 * theirs)
        row(source.name, ms(ours), ms(theirs), ratio, f"{our_work / their_work:.3f}")


SECTIONS: dict[str, harness.Section] = {
    "tiff": tiff,
    "webp": webp,
    "phone": phone,
    "tall": tall,
    "jpeg": web_jpeg,
    "others": other_formats,
}


def main() -> None:
    parser = harness.new_parser(__doc__)
    add = parser.add_argument
    add("--folder", default=tempfile.gettempdir(), help="where to work; needs 2 GB")
    add("--png", type=Path, default=harness.PHOTO_PNG, help="the photo as PNG")
    add("--rows", type=int, default=40000, help="of the tall TIFF")
    add("--count", type=int, default=40, help="files in a batch")
    add("--without", metavar="PATH", help="a gpufilter that has neither TIFF nor WebP")
    for name in "vips", "time", "heif-enc":
        harness.add_program(parser, name)
    options = harness.parse_sections(parser, SECTIONS)
    os.environ["GPUFILTER_DEVICE"] = "cpu"
    harness.paragraph(
        f"gpufilter {harness.version(options.gpufilter, '--version')} on {harness.processor()}, "
        f"against vips {harness.version(options.vips, '--version')}. Times are of whole processes "
        f"that write new files, run in turn: the median of up to {options.runs} runs."
    )
    harness.run_sections(SECTIONS, options)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
