"""Presses Tab in real shells."""

import os
import pty
import re
import select
import shutil
from pathlib import Path

import pytest
from program import PROGRAM, SOURCE_ROOT, declared_options, environment, gpufilter, write_images

FOLDER = SOURCE_ROOT / "completion"
SHELLS = {
    "bash": (["--norc"], f"source '{FOLDER}/gpufilter'; bind 'set completion-query-items -1'"),
    "zsh": (["-f"], f"fpath=('{FOLDER}' $fpath); autoload compinit; compinit -uD; bindkey -e"),
}


class Shell:
    def __init__(self, name):
        options, set_up = SHELLS[name]
        path = f"{PROGRAM.parent}:{os.environ['PATH']}"
        env = environment(PATH=path, TERM="dumb", HISTFILE=os.devnull, INPUTRC=os.devnull)
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execvpe(name, [name, *options], env)
        self.type(f"{set_up}; LISTMAX=999; stty cols 200 rows 200")

    def type(self, keys):
        """Types a line, and returns all that the shell shows until it has run."""
        os.write(self.terminal, f"{keys}\necho FINI''SHED\n".encode())
        shown = b""
        while b"FINISHED" not in shown:
            assert select.select([self.terminal], [], [], 30)[0], shown
            shown += os.read(self.terminal, 65536)
        return shown.decode()

    def complete(self, text):
        """The arguments after a Tab, and an X that shows whether a space was added."""
        shown = self.type(f"gpufilter {text}\tX\x01printf '<%s>' ")
        return " ".join(re.findall(r"<([^%<>]+)>", shown)[1:])

    def choices(self, text):
        return set(re.findall(r"[\w-]+", self.type(f"gpufilter {text}\t\t\t\x01: ")))

    def close(self):
        os.close(self.terminal)
        os.waitpid(self.pid, 0)


@pytest.fixture(params=SHELLS)
def shell(request, scratch_folder):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    write_images("my photo.png", "outputs/a.png", "outline.png")
    Path("weights.kernel").write_text("1 2 1")
    shell = Shell(request.param)
    yield shell
    shell.close()


def test_a_unique_word_is_finished(shell):
    for typed, expected in {
        "--in-p": "--in-place X",
        "--bor": "--border=X",
        "--border=wr": "--border=wrap X",
        "--border tr": "--border transparent X",
        "-b wr": "-b wrap X",
        "-fjp": "-fjpeg X",
        "--alpha=st": "--alpha=straight X",
        "--unmatched=i": "--unmatched=ignore X",
        "--range=f": "--range=full X",
        "--device=g": "--device=gpu X",
        "--codec=a": "--codec=auto X",
        "--codec=c": "--codec=cpu X",
        "--progress=n": "--progress=never X",
        "--variant=sca": "--variant=scalar X",
        "-k lap": "-k laplacian X",
        "-vk uns": "-vk unsharp X",
        "--kernel=do": "--kernel=dog:X",
        "-k cov": "-k cover:X",
        "-k fit:1600,bic": "-k fit:1600,bicubic X",
        "--kernel=resize:80x,n": "--kernel=resize:80x,nearest X",
        "--show emb": "--show emboss X",
        "-k wei": "-k weights.kernel X",
        "-k @wei": "-k @weights.kernel X",
        "-k gauss:2 my": "-k gauss:2 my photo.png X",
        "-d out": "-d outputs/X",
        "--output-dir=out": "--output-dir=outputs/X",
        "--report=wei": "--report=weights.kernel X",
        "--suffix=my": "--suffix=myX",
        "-- --in-p": "-- --in-pX",
    }.items():
        assert shell.complete(typed) == expected


def test_every_option_is_offered(shell):
    assert {f"--{name}" for name in declared_options()} <= shell.choices("--")


def test_every_filter_and_variant_is_offered(shell):
    for query, typed in ("--list", "-k "), ("--list-variants", "--variant "):
        names = set(re.findall(r"^[\w-]+", gpufilter(query).stdout.decode(), re.MULTILINE))
        assert len(names) > 4 and names <= shell.choices(typed)
