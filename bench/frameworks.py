#!/usr/bin/env python3
"""Times Gaussian blurs of an RGB image on the GPU against CuPy and torchvision. Prints Markdown."""

import statistics

import harness

Timings = tuple[str, list[float]]  # a framework's name and version, and microseconds by radius


def time_cupy(width: int, height: int, radii: list[int], runs: int) -> Timings:
    import cupy
    from cupyx.profiler import benchmark
    from cupyx.scipy.ndimage import gaussian_filter

    source = cupy.random.randint(0, 256, (height, width, 3), dtype=cupy.int32).astype(cupy.uint8)
    settings = {"output": cupy.empty_like(source), "mode": "nearest", "truncate": 3}
    times = []
    for sigma in map(harness.sigma_for, radii):
        arguments = source, (sigma, sigma, 0)
        result = benchmark(gaussian_filter, arguments, settings, n_repeat=runs, n_warmup=1)
        times.append(1e6 * statistics.median(result.gpu_times[0].tolist()))
    return f"CuPy {cupy.__version__}", times


def time_torchvision(width: int, height: int, radii: list[int], runs: int) -> Timings:
    import torch
    import torchvision
    from torchvision.transforms.v2.functional import gaussian_blur

    source = torch.randint(0, 256, (3, height, width), dtype=torch.uint8, device="cuda")

    def time_once(radius: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        gaussian_blur(source, [2 * radius + 1] * 2, [harness.sigma_for(radius)] * 2)
        end.record()
        end.synchronize()
        return 1e3 * float(start.elapsed_time(end))

    times = []
    for radius in radii:
        time_once(radius)
        times.append(statistics.median(time_once(radius) for _ in range(runs)))
    return f"torchvision {torchvision.__version__}", times


FRAMEWORKS = {"cupy": time_cupy, "torchvision": time_torchvision}


def main() -> None:
    parser = harness.new_parser(__doc__)
    parser.add_argument("--only", choices=FRAMEWORKS, help="leave the other framework out")
    parser.add_argument("--size", default="8192x8192", help="of the image")
    parser.add_argument("--radii", type=int, nargs="+", default=[2, 8, 24], help="of the blurs")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of a framework's call")
    harness.add_program(parser, "gpufilter-bench")
    options = parser.parse_args()
    width, height = map(int, options.size.split("x"))

    rows = harness.time_gaussians(options.gpufilter_bench, options.size, "rgb", options.radii)
    harness.table(
        "Against CuPy and torchvision",
        f"{rows[0]['gpu']}, {width} x {height} random RGB bytes already on the device, a Gaussian "
        "whose radius is 3 sigma. Microseconds by CUDA events, and how many times gpufilter's "
        f"time that is. A framework's figure is the median of {options.runs} runs after an untimed "
        "one: CuPy's `gaussian_filter` on interleaved channels, torchvision's `gaussian_blur` "
        "(v2) on planes.",
        "library",
        *(f"radius {radius}" for radius in options.radii),
    )
    ours = [float(row["us"]) for row in rows]
    harness.row("gpufilter", *(f"{us:,.0f}" for us in ours))
    for framework in [options.only] if options.only else FRAMEWORKS:
        name, times = FRAMEWORKS[framework](width, height, options.radii, options.runs)
        pairs = zip(times, ours, strict=True)
        harness.row(name, *(f"{theirs:,.0f} ({theirs / us:.1f}x)" for theirs, us in pairs))


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
