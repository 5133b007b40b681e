"""What needs a GPU. With HALFWAY_RECORD=FILE, Triton's results are appended there, for data/recordings."""

import os

import halfway
import numpy as np
import pytest
from products import PRODUCTS, digest

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")

pytestmark = [
    pytest.mark.skipif(
        not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0), reason="no sm_90 GPU"
    ),
    pytest.mark.filterwarnings("default"),
]


@triton.jit
def multiply(a, b, c, depth, columns, TILE: tl.constexpr, STEP: tl.constexpr, PROMOTE: tl.constexpr):
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.load(c + row * columns + column)
    for start in range(0, depth, STEP):
        inner = start + tl.arange(0, STEP)
        left = tl.load(a + row * depth + inner[None, :], mask=inner[None, :] < depth, other=0.0)
        right = tl.load(b + inner[:, None] * columns + column, mask=inner[:, None] < depth, other=0.0)
        total = tl.dot(left, right, total, max_num_imprecise_acc=PROMOTE, out_dtype=total.dtype)
    tl.store(c + row * columns + column, total)


def on_gpu(matrix):
    words = torch.from_numpy(matrix.view(f"i{matrix.itemsize}").copy())
    return words.cuda().view(getattr(torch, matrix.dtype.name))


@pytest.mark.parametrize("product", PRODUCTS, ids=str)
def test_matmul_has_the_bits_of_triton(product):
    a, b, c = map(on_gpu, product.matrices())
    options = {"instruction": product.instruction, "promote_every": product.promote_every}
    ours = halfway.matmul(a, b, c, on="sm_90", **options)
    # Triton takes mma.sync for tiles of fewer than 64 rows.
    tile = 64 if product.instruction == "wgmma" else 32
    step = 128 if product.promote_every else 64
    grid = (product.rows // tile, product.columns // tile)
    kernel = multiply[grid](a, b, c, product.depth, product.columns, tile, step, product.promote_every)
    assert ("wgmma" in kernel.asm["ptx"]) == (product.instruction == "wgmma")
    theirs = c.cpu().numpy()
    if path := os.environ.get("HALFWAY_RECORD"):
        with open(path, "a") as recording:
            print(product, digest(theirs), sep="\t", file=recording)
    words = f"u{ours.itemsize}"
    np.testing.assert_array_equal(ours.view(words), theirs.view(words))


@triton.jit
def reciprocal(x, y, count):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + at, 1.0 / tl.load(x + at, mask=at < count), mask=at < count)


def test_a_triton_kernel_is_a_device():
    def launch(x):
        y = torch.empty_like(x)
        reciprocal[(triton.cdiv(len(x), 1024),)](x, y, len(x))
        return y

    # Its division is approximate.
    result = halfway.sweep(launch, signature="f32(f32 x)", spec="1 / x", ranges={"x": (1, 2)})
    assert "torch:cuda" in result.notices[0]
    assert result.answer == "found" and 0.5 < result.max_ulp < 2


@pytest.mark.parametrize("library", ["torch:cuda", "cupy", "jax"])
def test_each_library_s_cast_to_half_is_correctly_rounded(library):
    pytest.importorskip(library.split(":")[0])

    def cast(x):
        assert type(x).__module__.startswith(library.split(":")[0])
        return x.half() if library == "torch:cuda" else x.astype("float16")

    result = halfway.sweep(cast, signature="f16(f32 x)", spec="x", ranges={"x": (1, 2)}, arrays=library)
    assert (result.answer, result.inputs) == ("none-exists", 2**23)


def test_cupy_s_exp_is_cuda_s():
    cupy = pytest.importorskip("cupy")
    source = "float f(float x) { return expf(x); }"
    result = halfway.sweep(source, on=cupy.exp, against="sm_90+nvrtc", ranges={"x": (1, 2)})
    assert result.on.startswith("python+cupy:") and result.answer == "none-exists"
