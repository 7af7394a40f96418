"""Builds of the program whose GPU is a fake, or fails as tests/faults/gpu_faults.h describes."""

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from program import PROGRAM, environment, gpufilter

FOLDER = Path(os.environ.get("GPUFILTER_CHECK_PROGRAMS", PROGRAM.parent / "tests")).resolve()
FAKE_GPU, FAILING_CUDA = FOLDER / "gpufilter-fake-gpu", FOLDER / "gpufilter-failing-cuda"


@functools.cache
def has_gpu():
    return b" gpu yes " in gpufilter("--list-variants").stdout


@functools.cache
def why_no_nvjpeg():
    """The program's reason for refusing --codec=gpu, or an empty string."""
    command = [PROGRAM, "-k", "identity", "--codec=gpu", "-", "-"]
    result = subprocess.run(command, input=b"", capture_output=True, check=False)
    absent = not has_gpu() or b"without nvJPEG" in result.stderr or b"cannot load" in result.stderr
    return result.stderr.decode().strip() if absent else ""


def usable(program, nvjpeg=False):
    """`program`, or the test is skipped."""
    if program != FAKE_GPU and not has_gpu():
        pytest.skip("needs a GPU")
    if program != FAKE_GPU and nvjpeg and why_no_nvjpeg():
        pytest.skip(why_no_nvjpeg())
    if not program.exists():
        pytest.skip(f"needs {program}, which make check builds")
    return program


@dataclass
class Batch:
    status: int
    stderr: str
    report: dict  # by the input's name
    outputs: dict  # bytes by name

    def named(self, status):
        return {name for name, line in self.report.items() if line["status"] == status}

    def lines(self, text):
        return [line for line in self.stderr.splitlines() if text in line]

    def by_nvjpeg(self):
        return {Path(line.split(": ")[1]).name for line in self.lines("with nvJPEG")}


def run_batch(program, *arguments, meanwhile=None, **variables):
    """Filters into a new folder. `meanwhile` is called with the process once it has started."""
    folder = Path(f"out{len(list(Path().glob('out*.jsonl')))}")
    report = folder.with_suffix(".jsonl")
    report.touch()
    command = [program, "-v", "-d", folder, f"--report={report}", *map(str, arguments)]
    variables = {name: str(value) for name, value in variables.items()}
    env = environment(GPUFILTER_DEVICE=None, **variables)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            if meanwhile:
                meanwhile(process)
            stderr = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    print(*command, variables, f"\nexit {process.returncode}\n{stderr}")  # shown after a failure
    lines = [json.loads(line) for line in report.read_text().splitlines()]
    by_input = {Path(line["input"]).name: line for line in lines}
    assert len(by_input) == len(lines)
    outputs = {path.name: path.read_bytes() for path in folder.glob("*")}
    return Batch(process.returncode, stderr, by_input, outputs)
