"""Loader, on the CPU and on any GPU. test_gpu_loader.py has what needs PyTorch."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
import weakref
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from PIL import Image, ImageOps
from samples import (
    IGNORE_CMYK,
    MEAN,
    STD,
    assert_same,
    by_pillow,
    encoded,
    noise,
    normalised,
    resized,
    run_python,
    scene,
    varied_files,
)

FILES = [encoded(scene(40 + n, 50 - n, n), "JPEG" if n % 4 else "PNG") for n in range(22)]
RESIZE = "resize:24x16,bilinear"


def loader(files=FILES, **keywords):
    usual = {"batch_size": 4, "shuffle": True, "random_crop": True, "random_flip": True}
    return gpufilter.Loader(files, RESIZE, **usual | keywords)


def expected_images(files, batch):
    for index, (x, y, width, height), flips in zip(
        batch.indices, batch.crops, batch.flips, strict=True
    ):
        part = by_pillow(files[index]).crop((x, y, x + width, y + height))
        image = resized(part, 24, 16, Image.BILINEAR)
        yield ImageOps.mirror(image) if flips else image


def check_batch(files, batch):
    assert_same(list(np.asarray(batch.images)), list(expected_images(files, batch)))


def draws(source):
    return [
        (int(index), *crop.tolist(), bool(flip))
        for batch in source
        for index, crop, flip in zip(batch.indices, batch.crops, batch.flips, strict=True)
    ]


def indices(source):
    return [batch.indices.tolist() for batch in source]


def thread_count():
    return len(os.listdir("/proc/self/task"))


def settles_at(count):
    """A thread that has been joined may be listed for a moment more."""
    deadline = time.monotonic() + 10
    while thread_count() > count and time.monotonic() < deadline:
        time.sleep(0.001)
    return thread_count() <= count


@IGNORE_CMYK
def test_every_kind_of_file_is_pillows(device):
    for name, data in varied_files().items():
        Path(name).write_bytes(data)
    files = sorted(Path().iterdir()) * 3
    batches = list(loader(files, batch_size=16, device=device))
    assert sorted(sum(indices(batches), [])) == list(range(len(files)))
    for batch in batches:
        check_batch(files, batch)


def test_floats_in_planes(device):
    for batch in loader(device=device, axes="NCHW", dtype="float16", mean=MEAN, std=STD):
        exact = normalised(np.stack(list(expected_images(FILES, batch))), MEAN, STD)
        assert batch.images.dtype == np.float16
        assert np.array_equal(batch.images, exact.astype(np.float16).transpose(0, 3, 1, 2))


def test_by_default_it_is_read_in_order():
    source = gpufilter.Loader(FILES, "cover:32", "crop:30", batch_size=5, gray=True, axes="NHW")
    batches = list(source)
    assert [len(batch.images) for batch in batches] == [5, 5, 5, 5, 2] and len(source) == 5
    expected = gpufilter.read(FILES, "cover:32", "crop:30", gray=True, stack=True, axes="NHW")
    assert_same(np.concatenate([batch.images for batch in batches]), expected)
    assert draws(batches) == [(n, 0, 0, 40 + n, 50 - n, False) for n in range(22)]


def test_a_draw_follows_the_seed_the_epoch_and_the_index(device):
    source = loader(device=device)
    first = draws(source)
    assert draws(source) == draws(loader(threads=1, batch_size=7, prefetch=1)) == first
    assert sorted(first) == draws(loader(shuffle=False)) != first
    source.set_epoch(1)
    for other in draws(source), draws(loader(seed=1)):
        assert [draw[0] for draw in other] != [draw[0] for draw in first]
        assert len(set(other) & set(first)) < 3


@pytest.mark.parametrize("count", [0, 1, 2, 10, 11, 12])
@pytest.mark.parametrize("shuffle", [False, True])
def test_ranks_share_as_a_distributed_sampler_does(count, shuffle):
    order = sum(indices(loader(FILES[:count], shuffle=shuffle)), [])
    padded = (order * 5)[: -(-count // 5) * 5]
    for rank in range(5):
        share = padded[rank::5]
        for drop_last in False, True:
            keywords = {"rank": rank, "world_size": 5, "batch_size": 2, "drop_last": drop_last}
            source = loader(FILES[:count], shuffle=shuffle, **keywords)
            expected = [share[n : n + 2] for n in range(0, len(share) - drop_last, 2)]
            assert indices(source) == expected and len(source) == len(expected)


def many_draws(width, height, count, **keywords):
    file = encoded(Image.new("L", (width, height)), "PPM")
    return np.array(draws(loader([file] * count, batch_size=count, gray=True, **keywords)))


def test_crops_and_flips_have_torchvisions_distribution():
    count, side = 4000, 100
    dice = np.random.default_rng(0)
    areas = side * side * dice.uniform(0.08, 1, 50 * count)
    aspects = np.exp(dice.uniform(np.log(3 / 4), np.log(4 / 3), 50 * count))
    sides = np.rint(np.sqrt([areas * aspects, areas / aspects])).astype(int)
    sides = sides[:, sides.max(axis=0) <= side]
    model = np.concatenate([dice.integers(side - sides + 1), sides])
    _, *crops, flips = many_draws(side, side, count).T
    for ours, theirs in zip(crops, model, strict=True):
        shares = [
            np.bincount(one, minlength=side + 1).cumsum() / len(one) for one in (ours, theirs)
        ]
        assert np.abs(shares[0] - shares[1]).max() < 0.03
    assert abs(flips.mean() - 0.5) < 0.03
    assert abs(many_draws(2, 2, 2000, random_flip=0.1)[:, 5].mean() - 0.1) < 0.03


def test_a_crop_that_never_fits_is_central():
    assert many_draws(900, 9, 1)[0, 1:5].tolist() == [444, 0, 12, 9]
    assert many_draws(9, 900, 1)[0, 1:5].tolist() == [0, 444, 9, 12]
    for bounds in ((0.25, 0.25), (4, 4)), {"ratio": (4, 4), "scale": (0.25, 0.25)}:
        assert (many_draws(40, 40, 9, random_crop=bounds)[:, 3:5] == (40, 10)).all()


def test_a_bad_file_raises_or_shortens_its_batch(device):
    files = ["missing.jpg", b"", b"junk", FILES[1][:-200], *FILES[:3], "gone.png", FILES[3]]
    with pytest.raises(FileNotFoundError) as caught:
        list(loader(files, shuffle=False, device=device))
    assert caught.value.filename == "missing.jpg"
    with pytest.warns(UserWarning) as warned:
        batches = list(loader(files, shuffle=False, batch_size=3, errors="skip", device=device))
    assert indices(batches) == [[], [4, 5], [6, 8]]
    names = ["missing.jpg", *(f"<bytes of files[{n}]>" for n in (1, 2, 3)), "gone.png"]
    assert [str(one.message).split(": skipped: ")[0] for one in warned] == names
    assert batches[0].images.shape == (0, 16, 24, 3)
    for batch in batches:
        check_batch(files, batch)


def test_warnings_name_their_file():
    Path("ink.jpg").write_bytes(varied_files()["cmyk.jpg"])
    with pytest.warns(UserWarning, match="^ink.jpg: CMYK becomes RGB") as warned:
        list(loader(["ink.jpg", *FILES]))
    assert len(warned) == 1 and warned[0].filename == __file__


def test_results_of_several_sizes_are_never_skipped():
    with pytest.raises(ValueError, match=r"files\[1\].*a batch has one size"):
        list(gpufilter.Loader(FILES, batch_size=4, errors="skip"))


def test_the_file_whose_size_is_rare_is_blamed():
    odd, usual = (encoded(Image.fromarray(noise(side, side, 3)), "PNG") for side in (90, 40))
    with pytest.raises(ValueError, match=r"files\[0\].*a batch has one size"):
        list(gpufilter.Loader([odd, usual, usual], batch_size=3))


def test_batches_outlast_their_loader_and_loops_may_nest(device):
    source = loader(device=device)
    pairs = list(zip(source, source, strict=True))
    del source
    gc.collect()
    list(loader(seed=5, device=device))
    for one, other in pairs:
        assert draws([one]) == draws([other])
        check_batch(FILES, one)
        check_batch(FILES, other)


def leave_early(source):
    for _ in source:
        break


def fail_in_the_loop(source):
    with pytest.raises(ZeroDivisionError):
        for batch in source:
            len(batch.images) / 0


@pytest.mark.parametrize("end", [leave_early, fail_in_the_loop, iter, list])
def test_any_end_of_a_loop_ends_its_threads(end):
    before, source = thread_count(), loader(FILES * 20, threads=3)
    end(source)
    assert settles_at(before)
    assert len(draws(source)) == 20 * len(FILES)


def test_ctrl_c_does_not_wait_for_the_batch(request):
    former = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, former))
    slow = encoded(scene(600, 400), "JPEG")
    before = thread_count()
    source = gpufilter.Loader([slow] * 100_000, "median:31", "resize:1x1", batch_size=100_000)
    alarm = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        alarm.start()
        list(source)  # which would take hours
    alarm.join()
    assert settles_at(before)


def test_a_loop_frees_its_batches_where_ctrl_c_is_heard(monkeypatch):
    callers, free = [], gpufilter._library.batch_free

    def note_caller(pointer):
        frame = sys._getframe()
        while frame.f_code.co_filename != weakref.__file__:
            frame = frame.f_back
        callers.append(frame.f_back.f_code.co_name)
        free(pointer)

    monkeypatch.setattr(gpufilter._library, "batch_free", note_caller)
    for _ in loader(batch_size=1):
        pass
    assert callers[:20] == ["_batches"] * 20


def test_numpys_booleans_are_pythons():
    assert draws(loader(random_crop=np.True_, random_flip=np.True_)) == draws(loader())


def test_memory_stays_flat_however_loops_end():
    code = """if True:
        import gpufilter, resource
        def peak():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        files = [b"P5 1 1 255 x"] * 9
        for turn in range(40):
            for batch in gpufilter.Loader(files, "pad:1000", batch_size=2, prefetch=2):
                if batch.indices[0] == turn % 10:
                    break
            early = peak() if turn == 9 else early if turn > 9 else 0
        print(peak() - early < 30)
    """
    assert run_python(code) == "True\n"


def test_the_interpreter_may_end_or_fork_in_a_loop():
    code = """if True:
        import gpufilter, os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        source = gpufilter.Loader([b"P5 1 1 255 x"] * 5000, "pad:99", batch_size=5)
        loop = iter(source)
        kept = next(loop)
        if os.fork() == 0:
            del loop
            print(sum(len(batch.images) for batch in source), flush=True)
            os._exit(0)
        os.wait()
        print(next(loop).indices[0])
    """
    assert run_python(code) == "5000\n5\n"


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"batch_size": 0}, "batch_size is 0"),
        ({"rank": 2, "world_size": 2}, "no rank 2"),
        ({"errors": "return"}, "choose 'raise' or 'skip'"),
        ({"axes": "HWNC"}, "'NHWC' or 'NCHW'"),
        ({"random_crop": (0.5, 1)}, "a scale and a ratio"),
        ({"random_crop": {"size": (1, 2)}}, "a scale and a ratio"),
        ({"random_crop": {"scale": (1, 0.5)}}, "the lesser first"),
        ({"random_flip": 2}, "from 0 to 1"),
        ({"mean": (1, 2)}, "mean has 2 numbers"),
    ],
)
def test_mistakes_are_named_at_once(keywords, words):
    with pytest.raises(ValueError, match=words):
        loader(**keywords)


def test_what_is_no_list_or_cannot_travel_is_refused():
    with pytest.raises(TypeError, match="a list of files"):
        gpufilter.Loader("folder")
    with pytest.raises(TypeError, match="none can be a list"):
        gpufilter.Loader(FILES, [RESIZE] * len(FILES))
    with pytest.raises(TypeError, match="make one in each process"):
        pickle.dumps(loader())
