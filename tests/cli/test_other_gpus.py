"""GPUs other than the one at hand, as far as that one can stand in for them."""

import subprocess

import pytest
from gpu_programs import FOLDER, usable
from program import PROGRAM, environment, gpufilter, write_images


@pytest.mark.parametrize("model", ["sm_75", "sm_86", "sm_120"])
@pytest.mark.parametrize(
    "command", ["differential looped unrolled fused", "differential tensor cuda", "arrays"]
)
def test_another_gpus_tiles_and_limits_give_the_same_pixels(model, command):
    name, *variants = command.split()
    result = subprocess.run(
        [usable(FOLDER / f"{name}-on-other-gpu"), *variants],
        env=environment(GPUFILTER_TEST_GPU=model, GPUFILTER_TEST_ROUNDS="100"),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0 and "not ok" not in result.stdout, result.stdout
    lacks_tensor_cores = "compute capability 8.0" in result.stdout
    assert lacks_tensor_cores or model != "sm_75" or "tensor" not in variants
    assert any("SKIP" not in line for line in result.stdout.splitlines() if line.startswith("ok"))


def test_a_gpu_without_machine_code_runs_when_it_is_asked_for():
    usable(PROGRAM)
    write_images("in.png")
    only_ptx = environment(CUDA_FORCE_PTX_JIT="1")
    assert b"no machine code" in gpufilter("--list-variants", env=only_ptx).stdout
    assert b"no machine code" not in gpufilter("--list-variants").stdout
    gpufilter("-k", "gauss5", "--looped", "in.png", "gpu.png", env=only_ptx)
    gpufilter("-k", "gauss5", "--device=cpu", "in.png", "cpu.png")
    assert subprocess.call(["cmp", "gpu.png", "cpu.png"]) == 0
