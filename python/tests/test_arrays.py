"""`evaluate`, `matmul` and `vectors`."""

import halfway
import numpy as np
import pytest
from products import PRODUCTS, Product, digest

DOT = "float f(const __half a[40], const __half b[40], float c) { return __mma_dot(a, b, c); }"


def test_evaluate_agrees_with_numpy_on_every_half_and_broadcasts():
    a = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    b = np.array([3, -0.1], np.float16)
    with np.errstate(all="ignore"):
        wanted = a / b
    for on in ("ieee", "exact"):
        got = halfway.evaluate("__half f(__half a, __half b) { return a / b; }", a, b, on=on)
        assert got.dtype == np.float16
        np.testing.assert_array_equal(got, wanted)


def test_evaluate_takes_bit_patterns_and_tells_devices_apart():
    assert halfway.evaluate("reference", 0xF8A6, 0x3B09, [0xB944], bits=True).tolist() == [0xF816]
    assert halfway.evaluate("reference", 0xF8A6, 0x3B09, 0xB944, bits=True, on="exact") == 0xF817
    x = 1 + 2.0**-23
    assert [halfway.evaluate("mad", x, x, -1 - 2.0**-22, on=on) for on in ("ieee", "sm_90")] == [0, 2.0**-46]


def test_evaluate_rounds_other_types_once_and_says_so(caplog):
    pytest.importorskip("ml_dtypes")
    # Through float, this would land on the tie and go down.
    got = halfway.evaluate("__nv_bfloat16 f(__nv_bfloat16 x) { return x; }", [1 + 2.0**-8 + 2.0**-40, 2])
    assert got.astype(float).tolist() == [1 + 2.0**-7, 2]
    assert "1 value of `x` had to be rounded to bf16" in caplog.text


def test_evaluate_reads_any_byte_order_and_strides_and_no_rows():
    swapped = np.arange(6, dtype=">f4")[::-2]
    assert halfway.evaluate("mad", swapped, 2, 0).tolist() == [10, 6, 2]
    assert halfway.evaluate("mad", np.empty((0, 3), np.float32), 1, 1).shape == (0, 3)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ((1, 2), {}, "takes 3 arrays, not 2"),
        (([1, 2], [1, 2, 3], 0), {}, "do not broadcast"),
        ((1j, 1, 1), {}, "complex128"),
        (("1", 1, 1), {}, "give floats or integers"),
        ((1e300, 1, 1), {}, "f32"),
        ((1.5, 1, 1), {"bits": True}, "must be integers"),
        ((2**40, 1, 1), {"bits": True}, "no bit pattern of f32"),
    ],
)
def test_evaluate_refuses_bad_arrays(values, options, message):
    with pytest.raises(halfway.InputError, match=message):
        halfway.evaluate("mad", *values, **options)


def test_evaluate_names_the_first_input_with_no_result():
    with pytest.raises(halfway.UndefinedError, match="input 0x00000001 0x00000020"):
        halfway.evaluate("unsigned f(unsigned a, int b) { return a << b; }", 1, np.arange(100_000))


@pytest.mark.parametrize("product", PRODUCTS, ids=str)
def test_matmul_has_the_bits_that_triton_gave_on_a_gpu(product, root):
    lines = (root / "data/recordings/triton_products.tsv").read_text().splitlines()
    recorded = dict(line.split("\t") for line in lines)
    options = {"instruction": product.instruction, "promote_every": product.promote_every}
    assert digest(halfway.matmul(*product.matrices(), **options)) == recorded[str(product)]


@pytest.mark.parametrize("on", ["sm_70", "sm_80", "sm_90", "gfx90a", "gfx942"])
def test_each_element_of_matmul_is_the_chip_s_dot_product(on):
    a, b, c = Product("float16", 5, 40, 7).matrices()
    wanted = halfway.evaluate(DOT, a[:, None, :], b.T[None, :, :], c, on=on)
    assert halfway.matmul(a, b, c, on=on).tobytes() == wanted.tobytes()
    np.testing.assert_allclose(wanted, a.astype(float) @ b.astype(float) + c, atol=1e-4)


def test_matmul_starts_from_zero_and_takes_empty_matrices():
    ones = np.ones((2, 3), np.float16)
    assert halfway.matmul(ones, ones.T).tolist() == [[3, 3], [3, 3]]
    assert halfway.matmul(ones[:, :0], ones.T[:0], np.float32(7)).tolist() == [[7, 7], [7, 7]]
    assert halfway.matmul(ones[:0], ones.T).shape == (0, 2)
    assert halfway.matmul(np.eye(2), np.eye(2)).dtype == np.float64


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.ones((2, 3)), np.ones((2, 3))), {}, "not those of a matrix product"),
        ((np.eye(2), np.eye(2), np.ones(3)), {}, "`c` has the shape"),
        ((np.eye(2, dtype=int), np.eye(2, dtype=int)), {}, "takes i64"),
        ((np.eye(2), np.eye(2)), {"on": "ieee"}, "no matrix unit"),
        ((np.eye(2, dtype="f4"), np.eye(2, dtype="f4")), {"on": "sm_70"}, "sm_80"),
        ((np.eye(2), np.eye(2)), {"promote_every": 1000}, "at most 128"),
    ],
)
def test_matmul_refuses_what_no_unit_does(arguments, options, message):
    with pytest.raises(halfway.Error, match=message):
        halfway.matmul(*arguments, **options)


def test_vectors_are_typed_arrays_with_the_right_results():
    table = halfway.vectors("div", "f32", count=500)
    assert (table.dtype.names, len(table)) == (("a", "b", "want", "flags"), 500)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(table["a"] / table["b"], table["want"])
    lines = halfway.vectors("div", "f32", count=500, form="testfloat").splitlines()
    patterns = halfway.vectors("div", "f32", count=500, bits=True)
    assert patterns.tolist() == [tuple(int(word, 16) for word in line.split()) for line in lines]
