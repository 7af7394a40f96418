"""Builds wheels and source distributions with Autotools, as PEP 517 asks.

The setting `configure`, or else the variable GPUFILTER_CONFIGURE, holds arguments for configure:

    pip install . --config-settings configure='--without-cuda CFLAGS=-O3'
"""

import base64
import contextlib
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Settings = Mapping[str, str | list[str]] | None

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
[VERSION] = re.findall(r"AC_INIT\(\[\w+\], \[(.+?)\]", (ROOT / "configure.ac").read_text("utf-8"))
STEM = f"{PROJECT['name']}-{VERSION}"
DIST_INFO = f"{STEM}.dist-info"
# ctypes ties the package to no version of Python.
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

_leftovers = shutil.ignore_patterns(
    ".*", "*.o", "*.lo", "*.la", "config.status", "autom4te.cache", "__pycache__"
)


def _not_source(folder: str, names: list[str]) -> set[str]:
    """What other builds have left, and virtual environments."""
    ignored = {name for name in names if os.path.exists(f"{folder}/{name}/pyvenv.cfg")}
    if Path(folder) == ROOT:
        ignored |= {name for name in names if name.startswith("build") and name != "build-aux"}
        ignored.add("dist")
    return ignored | _leftovers(folder, names)


def _run(folder: Path, *command: str) -> None:
    if not shutil.which(command[0]):
        sys.exit(f"building gpufilter needs {command[0]}; docs/python.md lists the packages")
    if subprocess.run(command, cwd=folder).returncode:
        sys.exit(f"`{shlex.join(command)}` failed; docs/python.md lists the packages it needs")


def _level_times(folder: Path) -> None:
    """Unpacking may lose the order of modification times, as uv's does. make would then take the
    generated files for stale, and need autoconf and automake."""
    now = folder.parent.stat().st_mtime
    for path in folder.rglob("*"):
        os.utime(path, (now, now), follow_symlinks=False)


@contextlib.contextmanager
def _made(target: str, arguments: list[str]) -> Iterator[Path]:
    """A build folder in which `target` has been made. Autotools writes beside the sources too, so
    it gets a copy of them."""
    with tempfile.TemporaryDirectory() as scratch:
        source, build = Path(scratch, "source"), Path(scratch, "build")
        shutil.copytree(ROOT, source, symlinks=True, ignore=_not_source)
        build.mkdir()
        if not (source / "configure").exists():
            _run(source, "autoreconf", "--install")
        elif not (ROOT / ".git").exists():
            _level_times(source)
        _run(build, "sh", "../source/configure", *arguments)
        _run(build, "make", f"--jobs={len(os.sched_getaffinity(0))}", target)
        yield build


def _configure_arguments(settings: Settings) -> list[str]:
    given = (settings or {}).get("configure", os.environ.get("GPUFILTER_CONFIGURE", ""))
    return shlex.split(given if isinstance(given, str) else " ".join(given))


def _metadata() -> str:
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", PROJECT["name"]),
        ("Version", VERSION),
        ("Summary", PROJECT["description"]),
        ("License-Expression", PROJECT["license"]),
        *(("License-File", name) for name in PROJECT["license-files"]),
        ("Requires-Python", PROJECT["requires-python"]),
        *(("Requires-Dist", requirement) for requirement in PROJECT["dependencies"]),
        ("Description-Content-Type", "text/markdown"),
    ]
    head = "".join(f"{name}: {value}\n" for name, value in fields)
    return f"{head}\n{(ROOT / PROJECT['readme']).read_text('utf-8')}"


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    folder = Path(metadata_directory, DIST_INFO)
    (folder / "licenses").mkdir(parents=True)
    for name in PROJECT["license-files"]:
        shutil.copyfile(ROOT / name, folder / "licenses" / name)
    (folder / "METADATA").write_text(_metadata(), "utf-8")
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: {STEM}\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    )
    return DIST_INFO


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    name = f"{STEM}-{TAG}.whl"
    # The last one counts, so the user's own --with-cuda-arch overrides this.
    arguments = ["--with-cuda-arch=native", *_configure_arguments(config_settings)]
    with _made("python-package", arguments) as build:
        site = build / "site"
        prepare_metadata_for_build_wheel(str(site))
        # The format asks for the metadata to come last.
        paths = sorted(site.rglob("*"), key=lambda path: (DIST_INFO in path.parts, path))
        record = ""
        with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
            for path in filter(Path.is_file, paths):
                member, data = path.relative_to(site), path.read_bytes()
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
                record += f"{member},sha256={digest.decode()},{len(data)}\n"
                wheel.write(path, member)
            wheel.writestr(f"{DIST_INFO}/RECORD", f"{record}{DIST_INFO}/RECORD,,\n")
    return name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """The tarball of `make dist`, with PKG-INFO added."""
    name = f"{STEM}.tar.gz"
    with _made("distdir", _configure_arguments(config_settings)) as build:
        (build / STEM / "PKG-INFO").write_text(_metadata(), "utf-8")
        with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
            archive.add(build / STEM, STEM)
    return name
