"""Builds of the program whose GPU is a fake, or fails as tests/faults/gpu_faults.h describes, and
running them beside the CPU."""

import contextlib
import functools
import json
import os
import random
import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from program import PROGRAM, environment, files_below, gpufilter

FOLDER = Path(os.environ.get("GPUFILTER_CHECK_PROGRAMS", PROGRAM.parent / "tests")).resolve()
FAKE_GPU, FAILING_CUDA = FOLDER / "gpufilter-fake-gpu", FOLDER / "gpufilter-failing-cuda"
LOG = Path("faults.log")
BOTH, DECODED, ENCODED = "JPEG decoded and encoded", "JPEG decoded", "JPEG encoded"
PNG_BOTH, PNG_DECODED, PNG_ENCODED = "PNG decoded and encoded", "PNG decoded", "PNG encoded"
PNG_TO_JPEG, JPEG_TO_PNG = "PNG decoded and JPEG encoded", "JPEG decoded and PNG encoded"


@functools.cache
def has_gpu():
    return b" gpu yes " in gpufilter("--list-variants").stdout


def usable(program):
    """`program`, or the test is skipped."""
    if program != FAKE_GPU and not has_gpu():
        pytest.skip("needs a GPU")
    if not program.exists():
        pytest.skip(f"needs {program}, which make check builds")
    return program


def write_files(files):
    """Returns their names."""
    for name, content in files.items():
        Path(name).write_bytes(content)
    return list(files)


@dataclass
class Batch:
    status: int
    stderr: str
    report: dict  # by the input's name
    outputs: dict  # bytes by name
    dates: dict  # of modification, likewise

    def named(self, status):
        return {name for name, line in self.report.items() if line["status"] == status}

    def lines(self, text):
        return [line for line in self.stderr.splitlines() if text in line]

    def halves(self):
        """What the GPU's codecs did, by the name of each input that they took."""
        pattern = r"^gpufilter: (.*?): .*\(((?:JPEG|PNG) .*) on the GPU\)"
        return dict(re.findall(pattern, self.stderr, re.MULTILINE))

    def coded_on_gpu(self):
        return set(self.halves())

    def messages(self):
        """The lines about each file in their order, less what only -v says."""
        by_file = {}
        for line in self.stderr.splitlines():
            if not re.search(r"[ (]\d[\d.]* m?s\b", line):
                by_file.setdefault(Path(line.split(": ")[1]).stem, []).append(line)
        return by_file

    def verdicts(self):
        fields = "output", "status", "error"
        return {name: [line[field] for field in fields] for name, line in self.report.items()}


def run_batch(program, *arguments, meanwhile=None, preexec_fn=None, **variables):
    """Filters into out/, or in place if told to, and takes out/ away again. `meanwhile` is called
    with the process once it has started."""
    in_place = "--in-place" in arguments
    folder, report = Path("." if in_place else "out"), Path("report.jsonl")
    report.write_text("")
    command = [program, "-v", *["-dout"] * (not in_place), f"--report={report}", *arguments]
    variables = {name: str(value) for name, value in variables.items()}
    options = {"env": environment(GPUFILTER_DEVICE=None, **variables), "preexec_fn": preexec_fn}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            if meanwhile:
                meanwhile(process)
            stderr = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    print(*command[:40], variables, f"\nexit {process.returncode}\n{stderr[-9000:]}")  # if it fails
    lines = [json.loads(line) for line in report.read_text().splitlines()]
    report.unlink()
    by_input = {Path(line["input"]).name: line for line in lines}
    assert len(by_input) == len(lines)
    outputs = files_below(folder)
    dates = {name: (folder / name).stat().st_mtime for name in outputs}
    shutil.rmtree("out", ignore_errors=True)
    return Batch(process.returncode, stderr, by_input, outputs, dates)


def differing(one, other):
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def check_same(gpu, cpu):
    assert gpu.status == cpu.status
    assert not differing(gpu.outputs, cpu.outputs)
    assert gpu.verdicts() == cpu.verdicts()
    assert gpu.messages() == cpu.messages()


def compare_codecs(
    program, files, *options, on_gpu=("--codec=gpu",), steps=("-k", "gauss5"), before=None, **how
):
    """Checks that nothing tells the GPU's run from the CPU's, and returns the former. Each begins
    with `files` written and `before` called."""
    batches = []
    for executable, device in (program, on_gpu), (PROGRAM, ["--device=cpu"]):
        write_files(files)
        if before:
            before()
        batches.append(run_batch(executable, *device, *steps, *options, *files, **how))
    check_same(*batches)
    return batches[0]


def events():
    return LOG.read_text().split() if LOG.exists() else []


def is_asleep(process):
    with contextlib.suppress(OSError):  # a thread has just ended
        threads = Path(f"/proc/{process.pid}/task").glob("*/stat")
        return all(path.read_text().rpartition(")")[2].split()[0] == "S" for path in threads)
    return False


def hold_until_gpu_is_open(name):
    """Turns a file into a pipe, and returns a `meanwhile` that keeps it empty until the GPU has
    been opened and every thread has seen that. With -j1, later files then find the GPU ready."""
    content = Path(name).read_bytes()
    os.remove(name)
    os.mkfifo(name)

    def feed(process):
        deadline = time.monotonic() + 60
        while process.poll() is None:
            if "opened" in events() and is_asleep(process) and is_asleep(process):
                with contextlib.suppress(OSError):  # until the program opens its end
                    descriptor = os.open(name, os.O_WRONLY | os.O_NONBLOCK)
                    os.set_blocking(descriptor, True)
                    with open(descriptor, "wb") as pipe:
                        pipe.write(content)
                    return
            assert time.monotonic() < deadline, "no GPU was started"
            time.sleep(0.01)

    return feed


def compare_codecs_on_damage(program, sound, damage, extension, count):
    """Of `count` files, every tenth is one of `sound`, and the rest are what `damage` makes."""
    generator = random.Random(1)
    names = [f"{i}.{extension}" for i in range(count)]
    files = {name: damage(generator.choice(sound), generator) for name in names}
    spared = {name: generator.choice(sound) for name in names[::10]}
    batch = compare_codecs(program, files | spared, "--max-pixels=100000")
    assert batch.coded_on_gpu() >= spared.keys()
    assert len(batch.coded_on_gpu() - spared.keys()) > 200
    assert len(batch.named("failed")) > 500
    assert batch.lines("warning")
