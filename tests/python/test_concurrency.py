"""Threads, forks, and the handles that are kept between calls."""

import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gpufilter
import numpy as np
import pytest
from gpufilter import _capture, _filters, _handles
from samples import assert_same, by_pillow, encoded, noise, run_python, scene


def test_threads_with_many_filters_and_sizes():
    def work(n):
        image = scene(40 + n % 13, 30 + n % 7, seed=n)
        filtered = gpufilter.apply(np.asarray(image), f"gauss:{1 + n / 200}", threads=1 + n % 3)
        return [filtered, gpufilter.read(encoded(image, "JPEG"), "gauss5")]

    jobs = range(2 * _filters._FILTERS_KEPT)
    with ThreadPoolExecutor(8) as pool:
        assert_same(list(pool.map(work, jobs)), list(map(work, jobs)))


def test_a_call_releases_the_gil():
    """The call cannot end until another thread has written to the pipe that it reads."""
    Path("a.png").write_bytes(encoded(scene(9, 7), "PNG"))
    os.mkfifo("pipe")
    code = """if True:
        import gpufilter, numpy, pathlib, threading
        data = pathlib.Path("a.png").read_bytes()
        threading.Timer(0.1, pathlib.Path("pipe").write_bytes, [data]).start()
        image = gpufilter.read("pipe", out=numpy.empty((7, 9, 3), numpy.uint8))
        print((image == gpufilter.read(data)).all())
    """
    assert run_python(code) == "True\n"


def test_the_arrays_of_a_list_that_is_emptied_outlast_the_call(monkeypatch):
    images = [noise(9, 9), noise(8, 8)]
    expected, watch = gpufilter.apply(images, "gauss5"), weakref.ref(images[0])
    apply_arrays = gpufilter._apply.apply_arrays

    def empty_and_apply(*arguments):
        images.clear()
        assert watch() is not None
        return apply_arrays(*arguments)

    monkeypatch.setattr(gpufilter._apply, "apply_arrays", empty_and_apply)
    assert_same(gpufilter.apply(images, "gauss5"), expected)


def test_contexts_are_kept_but_bounded():
    first = weakref.ref(_handles.context_for("cpu"))
    second = weakref.ref(_handles.context_for("cpu", stream=1))
    for stream in range(2, 2 + _handles._CONTEXTS_KEPT):
        assert _handles.context_for("cpu") is first()
        _handles.context_for("cpu", stream)
    assert first() and not second()
    gpufilter.release()
    assert not first()


def test_nothing_of_a_gpus_is_freed_during_a_capture(monkeypatch):
    freed, owner, later = [], set(), set()
    cuda = SimpleNamespace(is_initialized=lambda: True, is_current_stream_capturing=lambda: True)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    _capture.free_with(owner, freed.append, 1)
    _capture.free_with(later, freed.append, 2)
    del owner
    gpufilter.release()
    assert not freed
    with pytest.raises(RuntimeError, match="cannot capture"):
        _handles.context_for("cpu").wait(0)
    cuda.is_current_stream_capturing = lambda: False
    del later
    assert sorted(freed) == [1, 2]


@pytest.mark.parametrize("function", ["read", "convert"])
def test_ctrl_c_ends_a_long_list(function):
    """The call is held at its first pipe until it has been told. Were it to go on, it would wait
    for ever at the last."""
    Path("a.png").write_bytes(encoded(scene(9, 7), "PNG"))
    os.mkfifo("first")
    os.mkfifo("last")
    code = f"""if True:
        import gpufilter, numpy, pathlib, signal, threading
        data, is_told = pathlib.Path("a.png").read_bytes(), threading.Event()
        interrupt = gpufilter._library.interrupt
        gpufilter._library.interrupt = lambda context: (interrupt(context), is_told.set())

        def handle(*_):
            print(gpufilter.{function}(data, threads=1) is not None)
            raise KeyboardInterrupt

        def press():
            with open("first", "wb") as pipe:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                is_told.wait()
                pipe.write(data)

        signal.signal(signal.SIGINT, handle)
        threading.Thread(target=press).start()
        files = ["first", *[data] * 1000, "last"]
        out = numpy.empty((len(files), 7, 9, 3), "u1") if "{function}" == "read" else None
        try:
            gpufilter.{function}(files, threads=1, out=out)
        except KeyboardInterrupt:
            print(len(gpufilter.{function}(files[1:-1], threads=1)))
    """
    assert run_python(code) == "True\n1000\n"


def test_a_thread_has_its_own_context_until_it_ends():
    seen = []
    ours = _handles.context_for("cpu")
    thread = threading.Thread(target=lambda: seen.append(weakref.ref(_handles.context_for("cpu"))))
    thread.start()
    thread.join()
    assert seen[0]() is None and _handles.context_for("cpu") is ours


def test_forks_and_an_exit_while_other_threads_filter():
    code = """if True:
        import gpufilter, os, threading, warnings
        from samples import encoded, noise, scene
        warnings.simplefilter("ignore", DeprecationWarning)
        image, files = noise(600, 600, 3), [encoded(scene(64, 48), f) for f in ("PNG", "JPEG")]

        def work():
            blurred = gpufilter.apply(image, "gauss:3", threads=3)
            return blurred.tobytes() + gpufilter.read(files, "fit:32", stack=True).tobytes()

        def keep_busy():
            while True:
                work()

        expected = work()
        for _ in range(2):
            threading.Thread(target=keep_busy, daemon=True).start()
        for _ in range(10):
            if not os.fork():
                os._exit(work() != expected)
            print(os.wait()[1])
    """
    assert run_python(code).split() == ["0"] * 10


def test_forks_while_another_thread_builds_tables_for_profiles():
    code = """if True:
        import gpufilter, itertools, os, signal, struct, threading, time, warnings
        from PIL import PngImagePlugin
        from samples import encoded, scene
        warnings.simplefilter("ignore", DeprecationWarning)

        def with_gamma(gamma):
            chunks = PngImagePlugin.PngInfo()
            chunks.add(b"gAMA", struct.pack(">I", gamma))
            return encoded(scene(2, 2), "PNG", pnginfo=chunks)

        def keep_busy():
            for gamma in itertools.count(60000):
                gpufilter.read(with_gamma(gamma), srgb=True, threads=1)

        expected = gpufilter.read(with_gamma(100000), srgb=True).tobytes()
        threading.Thread(target=keep_busy, daemon=True).start()
        for _ in range(10):
            time.sleep(0.01)
            if not os.fork():
                signal.alarm(10)
                os._exit(gpufilter.read(with_gamma(100000), srgb=True).tobytes() != expected)
            assert os.wait()[1] == 0
        print("done")
    """
    assert run_python(code) == "done\n"


def test_a_child_frees_nothing_of_its_parents():
    code = """if True:
        import gpufilter, os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        owner = set()
        gpufilter._library.free_with(owner, lambda _: os.write(1, name), 1)
        name = b"parent" if os.fork() and os.wait() else b"child"
        del owner
    """
    assert run_python(code) == "parent"


@pytest.mark.filterwarnings("ignore:This (DataLoader will create|process .* is multi-threaded)")
def test_dataloader_workers():
    torch = pytest.importorskip("torch")
    files = [encoded(scene(50, 40, seed), "JPEG") for seed in range(8)]
    gpufilter.apply(noise(600, 600, 3), "gauss:3")
    loader = torch.utils.data.DataLoader(
        files,
        batch_size=2,
        num_workers=2,
        multiprocessing_context="fork",
        collate_fn=lambda batch: gpufilter.apply(gpufilter.read(batch, stack=True), "gauss5"),
    )
    expected = gpufilter.apply(np.stack([by_pillow(file) for file in files]), "gauss5")
    assert_same(np.concatenate(list(loader)), expected)
