#!/usr/bin/env python3
"""Measures Gaussian blurs of every size on the GPU, beside NPP and a copy, and plots them."""

import csv
from itertools import pairwise
from pathlib import Path

import harness
from harness import Options

# Both sides of each radius at which another kernel takes over, and a spread between and beyond.
RADII = [1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 20, 24, 25, 32, 40, 41, 48, 55, 56]
RADII += [66, 67, 90, 128, 179, 180, 225, 300]
LAYOUTS = {"gray": "grey", "rgb": "RGB", "rgba": "RGBA"}
# The column, label, colour and dashes of each line. The colours differ to colour-blind readers.
LINES = [
    ("npp_us", "NPP", "#d55e00", "-"),
    ("us", "gpufilter", "#0072b2", "-"),
    ("copy_us", "device copy", "#666666", "--"),
]

Rows = list[dict[str, str]]


def measure(options: Options) -> None:
    """Saves each layout as soon as it is measured."""
    rows: Rows = []
    for layout in options.layouts:
        rows += harness.time_gaussians(options.gpufilter_bench, options.size, layout, options.radii)
        with options.tsv.open("w") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter="\t", lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


def series(rows: Rows, column: str) -> dict[int, float]:
    """Microseconds by ascending radius, where there is a figure."""
    return dict(sorted((int(r["radius"]), float(r[column])) for r in rows if r[column] != "-"))


def draw(panels: dict[str, Rows], title: str, output: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(all_axes, panels.items(), strict=True):
        for column, label, colour, dashes in LINES:
            times = series(rows, column)
            style = {"color": colour, "linestyle": dashes, "marker": "." if dashes == "-" else ""}
            axes.loglog(list(times), list(times.values()), label=label, markersize=4, **style)
        axes.set(title=name, xlabel="radius in pixels")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 3)))
            axis.set_major_formatter("{x:,g}")
        axes.minorticks_off()
        axes.grid(color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
    all_axes[0].set_ylabel("microseconds (lower is faster)")
    all_axes[0].legend(frameon=False, loc="upper left")
    figure.suptitle(title)
    figure.savefig(output, metadata={"Date": None})


def smallest_lead(rows: Rows) -> str:
    ours = series(rows, "us")
    leads = [(us / ours[radius], radius) for radius, us in series(rows, "npp_us").items()]
    return "{:.2f}x at radius {}".format(*min(leads)) if leads else "-"


def largest_jump(rows: Rows, widest_gap: int) -> str:
    ours = series(rows, "us")
    jumps = [(ours[b] / ours[a], a, b) for a, b in pairwise(ours) if b - a <= widest_gap]
    return "{:.2f}x from radius {} to {}".format(*max(jumps)) if jumps else "-"


def plot(options: Options) -> None:
    rows = harness.read_tsv(options.tsv.read_text())
    if not rows:
        raise harness.Failure(f"{options.tsv} holds no measurements")
    panels: dict[str, Rows] = {}
    for row in rows:
        panels.setdefault(LAYOUTS[row["layout"]], []).append(row)
    title = f"Gaussian blur of {rows[0]['size'].replace('x', ' x ')} pixels, {rows[0]['gpu']}"
    if options.svg:
        draw(panels, title, options.svg)
    radii = list(series(rows, "us"))
    harness.table(
        "Time against radius",
        f"{title}: {len(radii)} radii from {radii[0]} to {radii[-1]}, the variant that `auto` "
        "picks, random bytes already on the device, timed by CUDA events.",
        "layout",
        "smallest lead over NPP",
        "largest jump in time between neighbouring radii",
        "between radii 1 apart",
    )
    for name, panel in panels.items():
        harness.row(
            name, smallest_lead(panel), largest_jump(panel, radii[-1]), largest_jump(panel, 1)
        )


def main() -> None:
    parser = harness.new_parser(__doc__)
    modes = parser.add_subparsers(required=True, dest="mode")
    measuring = modes.add_parser("measure", help="run the benchmark, on a machine with a GPU")
    measuring.set_defaults(act=measure)
    measuring.add_argument("tsv", type=Path, help="the file to write")
    measuring.add_argument("--size", default="8192x8192", help="default: %(default)s")
    measuring.add_argument("--radii", type=int, nargs="+", default=RADII)
    measuring.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    harness.add_program(measuring, "gpufilter-bench")
    plotting = modes.add_parser("plot", help="print a summary in Markdown, and draw the plot")
    plotting.set_defaults(act=plot)
    plotting.add_argument("tsv", type=Path, help="what `measure` wrote")
    plotting.add_argument("svg", type=Path, nargs="?", help="the plot to write; needs matplotlib")
    options = parser.parse_args()
    options.act(options)


if __name__ == "__main__":
    with harness.exit_on_failure():
        main()
