#!/usr/bin/env python3
"""Times whole jobs with --device=auto, cpu and gpu, on a machine with a GPU. Prints Markdown."""

import math
import re
import shlex
import sys
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness
from harness import Command, Failure, Options, ms, row, table, verdict

DEVICES = ("auto", "cpu", "gpu")
AUTO_SLACK = 1.15
AUTO_COLUMNS = (*DEVICES, f"auto / better (target: at most {AUTO_SLACK})", "auto's forecast")
SIZE_200_MP = "16384x12288"
FRAME_SIZE = "3840x2160"
FAILED = "failed"


@dataclass
class Contender:
    """A command whose failure shows in its own cell and leaves the rest of the row to run."""

    command: Command
    output: Path
    timeout: float
    seconds: float = math.inf
    log: str = ""  # what --verbose said in the last run
    problem: str = ""

    def measure(self) -> float:
        if self.problem:
            return math.inf
        try:
            finished = harness.run_afresh(self.command, self.output, self.timeout)
        except harness.TimedOut:
            self.problem = f"over {self.timeout:g} s"
        except Failure as failure:
            self.problem = FAILED
            print(f"FAILED: {failure}", file=sys.stderr)
        else:
            self.log = finished.stderr
            return finished.seconds
        return math.inf

    def cell(self, figure: str = "") -> str:
        """The time or another figure, and the variants that ran, counted if there are several."""
        counts = Counter(re.findall(r"variant=([\w+]+)", self.log))
        variants = [f"{n} {name}" if len(counts) > 1 else name for name, n in counts.items()]
        return self.problem or ", ".join([figure or ms(self.seconds), *variants])

    def forecast(self) -> str:
        """The first reason given for a variant, cut down to its figures if it is a forecast."""
        reason = re.search(r"variant=\S+ \((.*)\)", self.log)
        if not reason:
            return "-"
        figures = re.search(r"([\d.]+ m?s) on the CPU, against ([\d.]+ m?s)", reason[1])
        return f"CPU {figures[1]}, GPU {figures[2]}" if figures else reason[1]


def race(contenders: dict[str, Contender], options: Options) -> None:
    measures = {name: contender.measure for name, contender in contenders.items()}
    for name, seconds in harness.medians(measures, options.runs, options.budget).items():
        contender = contenders[name]
        contender.seconds = math.inf if contender.problem else seconds
        options.failures += contender.problem == FAILED
        for warning in re.findall(r".*warning: .*", contender.log)[:3]:
            print(warning, file=sys.stderr)


def ratio(dividend: float, divisor: float, least: float = 0, most: float = math.inf) -> str:
    if math.inf in (dividend, divisor):
        return "-"
    return verdict(f"{dividend / divisor:.2f}", least <= dividend / divisor <= most)


def race_devices(arguments: Command, output: Path, timeout: float, options: Options) -> list[str]:
    """The cells under AUTO_COLUMNS for one job."""
    contenders = {
        device: Contender(
            [options.gpufilter, "-v", f"--device={device}", *arguments], output, timeout
        )
        for device in DEVICES
    }
    race(contenders, options)
    auto, cpu, gpu = contenders.values()
    # A device that ran out of time was the slower; one that failed may not have been.
    better = math.inf if FAILED in (cpu.problem, gpu.problem) else min(cpu.seconds, gpu.seconds)
    lag = ratio(auto.seconds, better, most=AUTO_SLACK)
    return [auto.cell(), cpu.cell(), gpu.cell(), lag, auto.forecast()]


def one_file(suffix: str, options: Options, folder: Path, size: str = "") -> None:
    method = f"RGB, tiled from the photo, `.{suffix}` to `.{suffix}`."
    table(f"One {suffix.upper()} file", method, "size", "filter", *AUTO_COLUMNS)
    source, output = folder / f"in.{suffix}", folder / f"out.{suffix}"
    for each in [size] if size else options.sizes.split(","):
        harness.write_tiled(options.gpufilter, options.jpeg, each, source)
        for text in options.filters.split():
            cells = race_devices(["-k", text, source, output], output, options.timeout, options)
            row(each, f"`{text}`", *cells)


def prepare_batch(text: str, count: int, options: Options, folder: Path) -> tuple[Command, Path]:
    """The arguments that filter `count` copies of the photo, and the folder that they fill."""
    harness.link_copies(options.jpeg, count, folder / "in")
    return ["-k", text, "-d", folder / "out", "-r", folder / "in"], folder / "out"


def batch(options: Options, folder: Path) -> None:
    count = options.count or 1000
    table("A batch with a wide blur", "Copies of the photo, `gauss:50`.", "JPEGs", *AUTO_COLUMNS)
    arguments, output = prepare_batch("gauss:50", count, options, folder)
    row(f"{count:,}", *race_devices(arguments, output, options.long_timeout, options))


def frames(options: Options, folder: Path) -> None:
    count, target = options.count or 120, 0.7
    table(
        "Raw frames through pipes",
        f"`cat FRAME... | COMMAND | cat >/dev/null` on {count} RGB frames of {FRAME_SIZE}, "
        "`gauss5`, start-up included.",
        *("command", "frames a second", f"share of `cat`'s rate (target: at least {target})"),
    )
    picture, frame = folder / "frame.ppm", folder / "frame.rgb"
    harness.write_tiled(options.gpufilter, options.jpeg, FRAME_SIZE, picture)
    frame.write_bytes(picture.read_bytes()[-3 * math.prod(map(int, FRAME_SIZE.split("x"))) :])

    def between_pipes(*command: str) -> Contender:
        script = f'cat "$@" | {shlex.join(command)} | cat >/dev/null'
        shell: Command = ["bash", "-o", "pipefail", "-c", script, "bash", *[frame] * count]
        return Contender(shell, folder / "nothing", options.long_timeout)

    ours = options.gpufilter, "-v", "-k", "gauss5", f"--raw={FRAME_SIZE}:rgb"
    contenders = {"cat": between_pipes("cat")}
    for choice in (f"--device={device}" for device in DEVICES):
        contenders[choice] = between_pipes(*ours, choice, "-", "-")
    race(contenders, options)
    for name, contender in contenders.items():
        share = ratio(contenders["cat"].seconds, contender.seconds, least=target)
        row(f"`{name}`", contender.cell(f"{count / contender.seconds:.1f}"), share)


SECTIONS: dict[str, harness.Section] = {
    "pnm": partial(one_file, "pnm"),
    "jpeg": partial(one_file, "jpeg"),
    "pnm-200mp": partial(one_file, "pnm", size=SIZE_200_MP),
    "jpeg-200mp": partial(one_file, "jpeg", size=SIZE_200_MP),
    "batch": batch,
    "frames": frames,
}


def main() -> None:
    parser = harness.new_parser(__doc__)
    add = parser.add_argument
    add("--folder", default="/dev/shm", help="where to work; needs 2 GB")
    add("--sizes", default="160x120,2268x1512,6000x4000", help="for the sections pnm and jpeg")
    add("--filters", default="gauss5 gauss:8 gauss:50 gauss:300", help="for one file")
    add("--count", type=int, help="files or frames, in place of each section's own number")
    add("--budget", type=float, default=0.25, help="seconds after which a command is not repeated")
    add("--timeout", type=float, default=4, help="seconds allowed for one file")
    add("--long-timeout", type=float, default=20, help="seconds allowed for a batch or stream")
    parser.set_defaults(failures=0)
    options = harness.parse_sections(parser, SECTIONS)
    # Listing the variants starts CUDA, so that no timed run has to load it from disk.
    harness.run([options.gpufilter, "--list-variants"])
    harness.paragraph(
        f"gpufilter {harness.version(options.gpufilter, '--version')} on {harness.processor()} and "
        f"{harness.graphics_card()}, with files in `{options.folder}`. Wall time of whole "
        f"processes, run in turn: the median of up to {options.runs} runs, fewer once a command "
        f"has taken {options.budget:g} s in all. After each figure is the variant that ran."
    )
    harness.run_sections(SECTIONS, options)
    if options.failures:
        raise Failure(f"{options.failures} of the commands")


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
