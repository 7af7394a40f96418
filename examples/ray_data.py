"""Converts the images in and below a folder on a Ray cluster, and keeps the folders' structure.

    python ray_data.py -k cover:256 -k crop:256 --extension=jpg photos small

Every node needs gpufilter, and both folders at the same paths. There is an actor for each GPU, or
without GPUs for every few cores. A bad file does not stop the others, and makes the exit status 1.
"""

import argparse
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import gpufilter
import ray

EXTENSIONS = {".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
BATCH_FILES = 4096  # a GPU needs many in one call


class Converter:
    """Names travel as bytes, since Ray's tables hold no text but UTF-8."""

    def __init__(self, steps: list[str], device: str, threads: int) -> None:
        self.steps, self.device, self.threads = steps, device, threads

    def __call__(self, batch: Mapping[str, Iterable[bytes]]) -> dict[str, list[bytes]]:
        results = gpufilter.convert(
            map(os.fsdecode, batch["input"]),
            *self.steps,
            out=map(os.fsdecode, batch["output"]),
            errors="return",
            device=self.device,
            threads=self.threads,
        )
        errors = [result for result in results if isinstance(result, OSError)]
        return {"failure": [os.fsencode(f"{one.filename}: {one.strerror}") for one in errors]}


def inputs_by_output(source: Path, destination: Path, extension: str | None) -> dict[Path, Path]:
    if source.is_relative_to(destination) or destination.is_relative_to(source):
        sys.exit("neither folder may be within the other")
    inputs: dict[Path, Path] = {}
    for path in sorted(source.rglob("[!.]*")):
        if path.suffix.lower() in EXTENSIONS and not path.is_dir():
            output = destination / path.relative_to(source)
            output = output.with_suffix(f".{extension}") if extension else output
            if inputs.setdefault(output, path) != path:
                sys.exit(f"{inputs[output]} and {path} would both become {output}")
    return inputs or sys.exit(f"{source}: found no images")


def count_actors(cores: int, on_gpus: bool) -> int:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    needs = {"CPU": cores, "GPU": 1} if on_gpus else {"CPU": cores}
    count = sum(min(int(node.get(name, 0)) // needs[name] for name in needs) for node in nodes)
    return count or sys.exit(f"no node has {cores} cores for an actor; give fewer --cores")


def main() -> int:
    parser = argparse.ArgumentParser(description="Convert a folder of images on a Ray cluster.")
    parser.add_argument("-k", dest="steps", action="append", default=[], metavar="FILTER")
    parser.add_argument("--extension", choices=sorted(name[1:] for name in EXTENSIONS))
    parser.add_argument("--cores", type=int, default=8, help="for each actor (default: 8)")
    parser.add_argument("source", type=Path)
    parser.add_argument("destination", type=Path)
    options = parser.parse_args()
    gpufilter.convert([], *options.steps)  # refuses a wrong step before there is a cluster
    inputs = inputs_by_output(
        options.source.resolve(), options.destination.resolve(), options.extension
    )

    ray.init()
    on_gpus = "GPU" in ray.cluster_resources()
    actors = count_actors(options.cores, on_gpus)
    for folder in {output.parent for output in inputs}:
        folder.mkdir(parents=True, exist_ok=True)
    rows = [{"input": bytes(path), "output": bytes(output)} for output, path in inputs.items()]
    files = ray.data.from_items(rows, override_num_blocks=max(actors, len(rows) // BATCH_FILES))
    failures = files.map_batches(
        Converter,
        fn_constructor_args=(options.steps, "cuda" if on_gpus else "cpu", options.cores),
        batch_size=None,  # a block
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=options.cores,
        num_gpus=int(on_gpus),
    )
    failed = 0
    for row in failures.iter_rows():
        print(os.fsdecode(row["failure"]), file=sys.stderr)
        failed += 1
    print(f"converted {len(rows) - failed} of {len(rows)} files")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
