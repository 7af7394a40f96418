#!/usr/bin/env python3
"""Counts the instructions that an ARM build's `neon` and `scalar` execute for a sample, under qemu.
That compares them where no ARM processor is at hand, but is not their speed."""

import subprocess
import tempfile
from pathlib import Path

import harness
from PIL import Image

STEPS = (
    *("gauss5", "gauss:2.6", "gauss:8", "sharpen", "sobel", "box:101", "gauss:30"),
    *("resize:50%", "median:3", "median:7", "dilate:3", "dilate:31", "bilateral:1,25"),
)
WIDTH, FEW_ROWS, MANY_ROWS = 512, 32, 64


def instructions(command: list[str]) -> int:
    """qemu lists each block of code as it translates it, and names it each time that it runs."""
    sizes: dict[int, int] = {}
    total, block = 0, None
    qemu = ["qemu-aarch64", "-d", "in_asm,exec,nochain", "-D", "/dev/stdout"]
    with subprocess.Popen(qemu + command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        for line in process.stdout:
            if line.startswith(b"Trace"):
                total += sizes[int(line.split(b"/", 2)[1], 16)]
                block = None
            elif line.startswith(b"0x"):
                if block is None:
                    block = int(line.partition(b":")[0], 16)
                    sizes[block] = 0
                sizes[block] += 1
    if process.returncode != 0:
        raise harness.Failure(f"{' '.join(command)}: exit status {process.returncode}")
    return total


def per_sample(program: str, variant: str, step: str, folder: Path) -> float:
    """The difference between two heights leaves out starting and planning."""
    command = [program, "-j1", f"--variant={variant}", "-k", step]
    few, many = (
        instructions([*command, f"{folder}/{rows}.ppm", f"{folder}/{variant}.ppm"])
        for rows in (FEW_ROWS, MANY_ROWS)
    )
    return (many - few) / (3 * WIDTH * (MANY_ROWS - FEW_ROWS))


def main() -> None:
    parser = harness.new_parser(__doc__)
    parser.add_argument("program", help="a gpufilter that is built for aarch64")
    parser.add_argument("steps", nargs="*", default=STEPS, metavar="STEP")
    options = parser.parse_args()
    method = f"Rows of {WIDTH} RGB pixels from the photo, reading and writing PPM included."
    harness.table("Instructions a sample", method, "step", "`scalar`", "`neon`", "ratio")
    with harness.exit_on_failure(), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in FEW_ROWS, MANY_ROWS:
            Image.open(harness.PHOTO_PNG).crop((0, 0, WIDTH, rows)).save(folder / f"{rows}.ppm")
        for step in options.steps:
            scalar, neon = (
                per_sample(options.program, variant, step, folder) for variant in ("scalar", "neon")
            )
            if (folder / "scalar.ppm").read_bytes() != (folder / "neon.ppm").read_bytes():
                raise harness.Failure(f"{step}: the variants differ")
            harness.row(f"`{step}`", f"{scalar:,.0f}", f"{neon:.1f}", f"{scalar / neon:.0f}x")


if __name__ == "__main__":
    main()
