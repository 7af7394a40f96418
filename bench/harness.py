"""What the benchmark scripts share: options, timing whole processes, inputs and Markdown."""

import argparse
import contextlib
import csv
import os
import platform
import re
import shlex
import shutil
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

BUILD = Path(__file__).resolve().parent.parent / "build"
# From Debian's libjxl-testdata.
PHOTO_PNG = Path("/usr/share/libjxl-testdata/jxl/flower/flower.png")
PHOTO_JPEG = PHOTO_PNG.with_name("flower.png.im_q85_420.jpg")

Options = argparse.Namespace
Command = Sequence[str | Path]
Section = Callable[[Options, Path], None]


class Failure(Exception):
    """A command failed, or its result is wrong."""


class TimedOut(Failure):
    pass


@dataclass(frozen=True)
class Finished:
    seconds: float
    stdout: str
    stderr: str


def run(command: Command, timeout: float = 600, stdout: Path | None = None) -> Finished:
    """Runs a command to its end. After `timeout` seconds it is killed, with its children. The
    time includes creating the file `stdout`, as a shell would."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        with stdout.open("wb") if stdout else contextlib.nullcontext(out) as sink:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=sink, stderr=err, start_new_session=True
            )

        def kill() -> None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        # wait(timeout) polls, and so would add up to 50 ms.
        timer = threading.Timer(timeout, kill)
        timer.start()
        try:
            status = process.wait()
            seconds = time.perf_counter() - start
        except KeyboardInterrupt:
            kill()
            raise
        finally:
            timer.cancel()
        out.seek(0)
        err.seek(0)
        printed, stderr = (stream.read().decode(errors="replace") for stream in (out, err))
    if status == 0:
        return Finished(seconds, printed, stderr)
    shown = textwrap.shorten(shlex.join(words), 300)
    if seconds >= timeout:
        raise TimedOut(f"{shown}: stopped after {timeout:g} s")
    raise Failure(f"{shown}: exit status {status}\n{stderr[-1500:].rstrip()}")


def remove_folder(folder: Path) -> None:
    """On several threads, since one takes longer to free a batch's outputs than we to make them."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(Path.unlink, [path for path in folder.rglob("*") if not path.is_dir()]))
    shutil.rmtree(folder)


def run_afresh(command: Command, output: Path, timeout: float = 600) -> Finished:
    """Runs a command that writes `output`, with the file removed or the folder emptied first."""
    if output.is_dir():
        remove_folder(output)
        output.mkdir()
    else:
        output.unlink(missing_ok=True)
    return run(command, timeout)


def medians(
    contenders: Mapping[str, Callable[[], float]], runs: int, budget: float
) -> dict[str, float]:
    """Measures the contenders in turn, so that all meet the same noise. One that has taken
    `budget` seconds in all is not repeated."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    spent = dict.fromkeys(contenders, 0.0)
    for _ in range(runs):
        for name, measure in contenders.items():
            if not samples[name] or spent[name] < budget:
                start = time.perf_counter()
                samples[name].append(measure())
                spent[name] += time.perf_counter() - start
    return {name: statistics.median(values) for name, values in samples.items()}


def read_tsv(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def sigma_for(radius: int) -> float:
    """A sigma that gives this radius whether 3 sigma is rounded up or to the nearest."""
    return round((radius - 0.01) / 3, 4)


def time_gaussians(bench: str, size: str, layout: str, radii: list[int]) -> list[dict[str, str]]:
    """The rows of `gpufilter-bench gpu` for the variant that `auto` picks, one for each radius."""
    command = [bench, "gpu", "--tsv", "--variant=auto", f"--size={size}", f"--layout={layout}"]
    rows = read_tsv(run(command + [f"gauss:{sigma_for(radius)}" for radius in radii]).stdout)
    return [row | {"size": size, "radius": str(r)} for row, r in zip(rows, radii, strict=True)]


def write_tiled(gpufilter: str, photo: Path, size: str, output: Path) -> None:
    """Streams copies of the photo into a picture of any size, in the format that `output` names.
    Copies that are side by side start at different rows, or deflate would find the repeats."""
    width, height = map(int, size.split("x"))
    pixels = np.asarray(Image.open(photo).convert("RGB"))
    rows, across = len(pixels), -(-width // pixels.shape[1])
    tiles = [np.roll(pixels, rows * i // across, axis=0) for i in range(across)]
    band = np.ascontiguousarray(np.hstack(tiles)[:, :width])
    command = [gpufilter, "--device=cpu", "-k", "identity", f"--raw={size}:rgb", "-", str(output)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.stdin
        for top in range(0, height, rows):
            process.stdin.write(band[: height - top].data)
    if process.returncode:
        raise Failure(f"could not make {output}")


def display_p3_profile() -> bytes:
    """Pillow's sRGB, with the primaries of Display P3."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.51512, 0.2412, -0.00105),
        b"gXYZ": (0.29198, 0.69225, 0.04189),
        b"bXYZ": (0.1571, 0.06657, 0.78407),
    }
    for tag, xyz in primaries.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(value * 65536) for value in xyz))
    profile[24:36] = bytes(12)  # the date, which would make each a profile of its own
    return bytes(profile)


def link_copies(photo: Path, count: int, folder: Path) -> list[Path]:
    """Makes a folder with `count` hard links to one copy of the photo."""
    folder.mkdir()
    names = [folder / f"{i:05}{photo.suffix}" for i in range(count)]
    shutil.copyfile(photo, names[0])
    for name in names[1:]:
        name.hardlink_to(names[0])
    return names


def paragraph(text: str) -> None:
    print(f"\n{textwrap.fill(text, 100, break_on_hyphens=False)}", flush=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title: str, method: str, *columns: str) -> None:
    """Starts a table, which row() continues."""
    print(f"\n### {title}")
    paragraph(method)
    print()
    row(*columns)
    row(*["---"] * len(columns))


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f} ms"


def verdict(reached: str, is_met: bool) -> str:
    return reached if is_met else f"**{reached}, missed**"


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"


def graphics_card() -> str:
    query = "--query-gpu=name,driver_version"
    try:
        listing = run(["nvidia-smi", "--id=0", query, "--format=csv,noheader"]).stdout
    except (Failure, OSError):
        return "no GPU that nvidia-smi lists"
    return listing.strip().replace(", ", " with driver ")


def version(*command: str) -> str:
    """The first dotted number that the command prints."""
    finished = run(command)
    number = re.search(r"\d+(\.\d+)+", finished.stdout + finished.stderr)
    return number[0] if number else "of unknown version"


def new_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )


def add_program(parser: argparse.ArgumentParser, name: str) -> None:
    """Adds --NAME, the path of a program that is otherwise taken from build/ or from PATH."""
    default = shutil.which(name, path=BUILD) or name
    parser.add_argument(f"--{name}", default=default, metavar="PATH", help="the program")


def parse_sections(parser: argparse.ArgumentParser, sections: Iterable[str]) -> Options:
    """Parses the command line of a script that is made of sections."""
    names = list(sections)
    parser.add_argument("sections", nargs="*", default=names, metavar="SECTION", help="what to run")
    parser.add_argument("--runs", type=int, default=9, help="most runs of a command")
    parser.add_argument("--jpeg", type=Path, default=PHOTO_JPEG, help="the photo as JPEG")
    add_program(parser, "gpufilter")
    options = parser.parse_args()
    if not set(options.sections) <= set(names):
        parser.error(f"the sections are {', '.join(names)}")
    return options


@contextlib.contextmanager
def exit_on_failure() -> Iterator[None]:
    try:
        yield
    except (Failure, OSError) as failure:
        sys.exit(f"FAILED: {failure}")


def run_sections(sections: Mapping[str, Section], options: Options) -> None:
    """Runs each chosen section in an empty folder. A failure ends its section only."""
    failed = []
    for name in options.sections:
        try:
            with tempfile.TemporaryDirectory(dir=options.folder) as folder:
                sections[name](options, Path(folder))
        except (Failure, OSError) as failure:
            print(f"\nFAILED: {name}: {failure}", file=sys.stderr)
            failed.append(name)
    if failed:
        raise Failure(", ".join(failed))
