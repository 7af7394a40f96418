"""Loader on a GPU, beside PyTorch's streams and torchvision's transforms."""

import gc

import gpufilter
import PIL
import pytest
from samples import MEAN, STD, by_pillow, encoded, scene, why_no_gpu

if reason := why_no_gpu():
    pytest.skip(reason, allow_module_level=True)
torch = pytest.importorskip("torch")
transforms = pytest.importorskip("torchvision.transforms.functional")

KINDS = [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("JPEG", {"orientation": 6})]
FILES = [
    encoded(scene(500 - 13 * n, 200 + 17 * n, n), KINDS[n % 4][0], **KINDS[n % 4][1])
    for n in range(24)
]
ORDER = ",pillow13" if int(PIL.__version__.split(".")[0]) >= 13 else ""
CYCLES_A_SECOND = 2_000_000_000


def loader(files=FILES, **keywords):
    usual = {"batch_size": 8, "shuffle": True, "random_crop": True, "random_flip": True}
    floats = {"device": "cuda", "axes": "NCHW", "dtype": torch.float16, "mean": MEAN, "std": STD}
    return gpufilter.Loader(files, f"resize:224x224,bilinear{ORDER}", **usual | floats | keywords)


def by_torchvision(index, crop, flips):
    x, y, width, height = crop.tolist()
    image = transforms.resized_crop(by_pillow(FILES[index]), y, x, height, width, [224, 224])
    tensor = transforms.to_tensor(transforms.hflip(image) if flips else image)
    return transforms.normalize(tensor, MEAN, STD)


@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_batches_on_a_side_stream_are_torchvisions(dtype, device):
    copies, draws = [], []
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in loader(dtype=dtype, device=device):
            torch.cuda._sleep(CYCLES_A_SECOND // 50)
            copies.append(torch.from_dlpack(batch.images).clone())
            draws += zip(batch.indices, batch.crops, batch.flips, strict=True)
        images = torch.cat(copies).cpu()
    expected = torch.stack([by_torchvision(*draw) for draw in draws]).to(dtype)
    assert images.dtype == dtype
    assert torch.equal(images.view(torch.uint8), expected.view(torch.uint8))


def test_a_busy_stream_neither_holds_the_loop_up_nor_loses_its_batches():
    first, source, side = loader(FILES * 10), loader(FILES * 10, prefetch=2), torch.cuda.Stream()
    for _ in source:  # CUDA waits for the device while a loader sets itself up
        pass
    expected = torch.cat([torch.from_dlpack(batch.images) for batch in first])
    copies = torch.zeros_like(expected)
    copies[:8].copy_(expected[8:16])
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(CYCLES_A_SECOND)
    for number, batch in enumerate(source):
        images = torch.from_dlpack(batch.images)  # which names another stream than uses it
        with torch.cuda.stream(side):
            copies[8 * number : 8 * number + 8].copy_(images)
    del batch, images
    assert not side.query()
    side.synchronize()
    assert torch.equal(copies, expected)


def test_a_graph_may_be_captured_while_it_works_ahead():
    loop = iter(loader(FILES * 200, batch_size=256))
    static = torch.from_dlpack(next(loop).images).clone()
    for _ in range(3):
        graph, batch = torch.cuda.CUDAGraph(), next(loop)
        with torch.cuda.graph(graph):
            following = None
            for _ in range(2000):
                following = static + 1
            del batch
        graph.replay()
        assert torch.equal(following, static + 1)


def free_bytes():
    gc.collect()
    torch.cuda.synchronize()
    return torch.cuda.mem_get_info()[0]


def test_memory_is_used_again_and_comes_back():
    list(loader())
    before = free_bytes()
    source = loader(FILES * 1000, batch_size=256, dtype=torch.float32)  # 14 GB of batches
    for batch in source:
        torch.from_dlpack(batch.images).amax()
    assert before - free_bytes() < 7 << 30  # up to 4 GB of that are scratch memory
    for _ in range(3):
        kept = next(iter(loader(FILES * 100, batch_size=256)))
    del source, batch, kept
    assert before - free_bytes() < 32 << 20


def test_read_fills_a_tensor_of_floats():
    out = torch.zeros(2, 3, 30, 40, dtype=torch.bfloat16, device="cuda")
    keywords = {"axes": "NCHW", "dtype": torch.bfloat16, "mean": MEAN, "std": STD}
    gpufilter.read(FILES[:2], "resize:40x30", out=out, **keywords)
    expected = gpufilter.read(FILES[:2], "resize:40x30", stack=True, **keywords)
    assert torch.equal(out.cpu(), torch.from_dlpack(expected))
